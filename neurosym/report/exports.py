"""A run in the formats that other tools read. Labels stay text in each."""

import json
import re
from collections.abc import Mapping

import pandas as pd

from neurosym.report.document import FEW, Document, Table

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
_LATEX |= {FEW: r"\dag{}", "±": r"$\pm$", "−": "$-$", '"': r"\textquotedbl{}", "\n": " "}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


def markdown(document: Document) -> str:
    def escaped(text: object) -> str:
        plain = re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", " ".join(str(text).split()))
        return plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    blocks = [
        f"# {escaped(document.title)}",
        " ".join(map(escaped, document.sentences)),
        "\n".join(f"- {name}: {escaped(text)}" for name, text in document.protocol.items()),
        *(f"Note: {escaped(note)}" for note in document.notes),
    ]
    for table in document.main_tables:
        header, *rows = ("| " + " | ".join(map(escaped, row)) + " |" for row in table.texts())
        rule = "|" + "".join("--:|" if numeric else ":--|" for numeric in table.numeric)
        blocks += [f"## {escaped(table.title)}", "\n".join([header, rule, *rows]), escaped(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def latex(document: Document) -> str:
    """A tabular for each main table. They need booktabs, and fontenc with T1."""
    return "\n".join(map(_tabular, document.main_tables))


def _tabular(table: Table) -> str:
    def escaped(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    def line(cells: list[str]) -> str:
        pairs = zip(cells, table.numeric, strict=True)
        signed = (re.sub(r"-(?=\d)", "−", cell) if numeric else cell for cell, numeric in pairs)
        return " & ".join(map(escaped, signed)) + r" \\"

    header, *rows = table.texts()
    body = list(map(line, rows))
    if table.has_total:
        body.insert(-1, r"\midrule")
    opening = rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in table.numeric)}}}"
    note = [rf"\multicolumn{{{len(header)}}}{{l}}{{\footnotesize {escaped(table.note)}}} \\"] if table.note else []
    lines = [f"% {escaped(table.title)}", opening, r"\toprule", " & ".join(map(escaped, header)) + r" \\", r"\midrule"]
    return "\n".join([*lines, *body, r"\bottomrule", *note, r"\end{tabular}", ""])


def as_json(whole: Mapping[str, object]) -> str:
    """A frame becomes a list of rows."""

    def records(frame: pd.DataFrame) -> object:
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    return json.dumps(whole, indent=2, ensure_ascii=False, default=records) + "\n"
