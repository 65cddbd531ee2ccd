"""Files that give each label one more word: a readable name, its group, or its types."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.data.formats.sheet import Sheet, cell_text
from neurosym.data.formats.tabular import read_sheet
from neurosym.errors import Place, UserError
from neurosym.texts import plain_suffix, read_text

_HEADERS = {"entity": ("id", "entity"), "name": ("name",), "type": ("type", "kind", "class", "category")}


def read_names(path: Path, labels: Collection[str], kind: str = "name") -> dict[str, str]:
    """From rows of a label and its name, in either order, or from a JSON object."""
    names = _from_json(path) if plain_suffix(path) == ".json" else _from_rows(path, labels, kind)
    if names.keys().isdisjoint(labels):
        raise UserError(
            f"{path}: holds no id of the data. Write rows of an id, as the data spells it, and then its {kind}."
        )
    return names


def gives_names_and_types(path: Path, labels: Collection[str]) -> bool:
    return plain_suffix(path) != ".json" and _headed(_sheet(path, labels))[1].keys() == _HEADERS.keys()


def read_types(path: Path, entities: Collection[str]) -> list[tuple[str, str]]:
    """From rows of an entity and a type, from the columns that a header names, or from a JSON object."""
    if plain_suffix(path) == ".json":
        return listed_types(_json_object(path))
    return _types_in(_sheet(path, entities), entities)


def frame_types(frame: pd.DataFrame, entities: Collection[str]) -> list[tuple[str, str]]:
    return _types_in(Sheet.of_frame(frame, "the types"), entities) if frame.size else []


def listed_types(types: Mapping[Any, Any]) -> list[tuple[str, str]]:
    """Each value is a type, or several."""
    several = {entity: each if pd.api.types.is_list_like(each) else [each] for entity, each in types.items()}
    return [(cell_text(entity), cell_text(kind)) for entity in several for kind in several[entity] if pd.notna(kind)]


def _types_in(sheet: Sheet, entities: Collection[str]) -> list[tuple[str, str]]:
    rows, columns = _headed(sheet)
    if "type" in columns:
        keys, values = (rows.column(columns[role]).to_pylist() for role in ("entity", "type"))
    elif sheet.between != "spaces" and sheet.filled(2).any():
        cause = "cannot tell which column holds the types."
        mend = 'Name the columns "id" and "type" in a header, and give each type of an entity its own row.'
        raise sheet.fault(int((sheet.filled(2) > 0).argmax()), f"{cause} {mend}")
    else:
        keys, values = _two_columns(sheet, entities)
    return list(zip(keys, values, strict=True))


def _positions(header: Sequence[str]) -> dict[str, int]:
    cells = [cell.strip(' "').lower() for cell in header]
    found = {role: [cells.index(word) for word in words if word in cells] for role, words in _HEADERS.items()}
    return {role: positions[0] for role, positions in found.items() if positions} if found["entity"] else {}


def _headed(sheet: Sheet) -> tuple[Sheet, dict[str, int]]:
    """The rows below a header that names the entities' column, and the position of each column that it names."""
    if sheet.names is not None or not len(sheet):
        return sheet, _positions(sheet.names or ())
    columns = _positions(sheet.row(0))
    return (sheet[1:], columns) if len(columns) > 1 else (sheet, {})


def _json_object(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(read_text(path, in_lines=False))
    except json.JSONDecodeError as error:
        raise UserError(f"not valid JSON: {error.msg}.", Place(str(path), error.lineno)) from error
    return found if isinstance(found, dict) else {}


def _from_json(path: Path) -> dict[str, str]:
    items = _json_object(path).items()
    named = ((label, name.get("label", name.get("name")) if isinstance(name, dict) else name) for label, name in items)
    return {label: str(name) for label, name in named if name not in (None, "")}


def _sheet(path: Path, labels: Collection[str]) -> Sheet:
    def separator(text: str) -> str:
        """The one that divides the header, or else finds the most labels."""
        lines = [line.strip() for line in text.split("\n")]

        def found(mark: str) -> tuple[bool, int, int]:
            split = [line for line in lines if mark in line]
            firsts = sum(line.partition(mark)[0].strip(' "') in labels for line in split)
            lasts = sum(line.rpartition(mark)[2].strip(' "') in labels for line in split)
            return len(_positions(lines[0].split(mark))) > 1, firsts, 0 if mark == " " else lasts

        return max("\t;, ", key=found)

    return read_sheet(path, separator)


def _two_columns(sheet: Sheet, labels: Collection[str]) -> tuple[list[str], list[str]]:
    keys, values = (sheet.column(position).to_pylist() for position in (0, 1))
    if sheet.between == "spaces":
        return keys, [" ".join(sheet.row(row)[1:]).strip() for row in range(len(sheet))]
    return (keys, values) if any(key in labels for key in keys) else (values, keys)


def _from_rows(path: Path, labels: Collection[str], kind: str) -> dict[str, str]:
    sheet = _sheet(path, labels)
    rows, columns = _headed(sheet)
    if kind == "name" and columns.keys() == _HEADERS.keys():
        keys, values = (rows.column(columns[role]).to_pylist() for role in ("entity", "name"))
        sheet = rows
    else:
        keys, values = _two_columns(sheet, labels)
    names: dict[str, str] = {}
    for row, (label, name) in enumerate(zip(keys, values, strict=True)):
        if name and names.setdefault(label, name) != name:
            raise sheet.fault(row, f'"{label}" already has the {kind} "{names[label]}". Keep one.')
    return names
