"""A run in the formats that other tools read. Labels stay text in each."""

import json
import re

import pandas as pd

from neurosym.comparison.run import Run
from neurosym.report.summary import conclusions, protocol
from neurosym.report.tables import relation_table

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


def markdown(run: Run) -> str:
    def escaped(text: object) -> str:
        plain = re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", " ".join(str(text).split()))
        return plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    table = relation_table(run, *run.headline)
    header, *rows = ("| " + " | ".join(map(escaped, row)) + " |" for row in table.texts())
    blocks = [
        f"# Learned and deduced: {escaped(run.record['data']['name'])}",
        " ".join(map(escaped, conclusions(run))),
        "\n".join(f"- {name}: {escaped(text)}" for name, text in protocol(run).items()),
        f"## {table.title}",
        "\n".join([header, "|:--|" + "--:|" * (len(table.columns) - 1), *rows]),
    ]
    return "\n\n".join(blocks) + "\n"


def latex(run: Run) -> str:
    """A tabular for the booktabs package."""
    table = relation_table(run, *run.headline)
    header, *rows, overall = (
        " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in table.texts()
    )
    opening = rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}"
    lines = [f"% {table.title}", opening, r"\toprule", header, r"\midrule", *rows, r"\midrule", overall]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def csv(run: Run) -> str:
    """Every metric. An apostrophe keeps a spreadsheet from running a label as a formula."""

    def inert(labels: pd.Series) -> pd.Series:
        return labels.str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)

    metrics = run.metrics.assign(predictor=inert(run.metrics["predictor"]), relation=inert(run.metrics["relation"]))
    return metrics.to_csv(index=False, lineterminator="\n")


def as_json(run: Run) -> str:
    metrics = run.metrics.astype(object).where(run.metrics.notna(), None).to_dict("records")
    return json.dumps({**run.record, "metrics": metrics}, indent=2, ensure_ascii=False) + "\n"
