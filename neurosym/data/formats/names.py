"""Files that give each label one more word: a readable name, or its group."""

import json
from collections.abc import Collection
from pathlib import Path

from neurosym.data.formats.tabular import read_sheet
from neurosym.errors import Place, UserError
from neurosym.texts import plain_suffix, read_text


def read_names(path: Path, labels: Collection[str], kind: str = "name") -> dict[str, str]:
    """From rows of a label and its name, in either order, or from a JSON object."""
    names = _from_json(path) if plain_suffix(path) == ".json" else _from_rows(path, labels, kind)
    if names.keys().isdisjoint(labels):
        raise UserError(f"{path}: names no label of the data. A row is a label and then its {kind}.")
    return names


def _from_json(path: Path) -> dict[str, str]:
    try:
        found = json.loads(read_text(path, in_lines=False))
    except json.JSONDecodeError as error:
        raise UserError(f"not valid JSON: {error.msg}.", Place(str(path), error.lineno)) from error
    items = found.items() if isinstance(found, dict) else ()
    named = ((label, name.get("label", name.get("name")) if isinstance(name, dict) else name) for label, name in items)
    return {label: str(name) for label, name in named if name not in (None, "")}


def _from_rows(path: Path, labels: Collection[str], kind: str) -> dict[str, str]:
    def separator(text: str) -> str:
        """The one that finds the most labels."""
        lines = [line.strip() for line in text.split("\n")]

        def found(mark: str) -> tuple[int, int]:
            split = [line for line in lines if mark in line]
            firsts = sum(line.partition(mark)[0].strip(' "') in labels for line in split)
            lasts = sum(line.rpartition(mark)[2].strip(' "') in labels for line in split)
            return firsts, 0 if mark == " " else lasts

        return max("\t;, ", key=found)

    sheet = read_sheet(path, separator)
    keys, values = (sheet.column(position).to_pylist() for position in (0, 1))
    if sheet.between == "spaces":
        values = [" ".join(sheet.row(row)[1:]).strip() for row in range(len(sheet))]
    elif not any(key in labels for key in keys):
        keys, values = values, keys
    names: dict[str, str] = {}
    for row, (label, name) in enumerate(zip(keys, values, strict=True)):
        if name and names.setdefault(label, name) != name:
            raise sheet.fault(row, f'"{label}" already has the {kind} "{names[label]}". Keep one.')
    return names
