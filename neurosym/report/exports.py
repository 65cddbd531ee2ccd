"""A run in the formats that other tools read. Labels stay text in each."""

import json
import re
from collections.abc import Mapping

import pandas as pd

from neurosym.report.document import Document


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


def as_json(whole: Mapping[str, object]) -> str:
    """A frame becomes a list of rows."""

    def records(frame: pd.DataFrame) -> object:
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    return json.dumps(whole, indent=2, ensure_ascii=False, default=records) + "\n"
