"""Which columns of a sheet hold the subject, the relation, the object, and perhaps one value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neurosym.data.facts import COLUMNS
from neurosym.data.sheet import SAMPLE_ROWS, Sheet, is_filled
from neurosym.errors import UserError, count, unknown

Value = Literal["label", "score"]
Columns = str | Sequence[str] | None  # as --columns takes them

_ROLE_NAMES = (
    {"subject", "head", "head_label", "source", "from", "s", "h"},
    {"relation", "relation_label", "predicate", "type", "property", "rel", "r", "p"},
    {"object", "tail", "tail_label", "target", "to", "o", "t"},
)
_VALUE_NAMES = {
    "label": {"label", "labels", "truth", "true", "is_true", "value", "y", "class", "sign"},
    "score": {"score", "scores", "value", "confidence", "probability", "prob", "logit", "prediction"},
}
_OR_COLUMNS = {"label": " Or choose the columns with --columns.", "score": ""}
_MOST_TITLE_ROWS = 2  # with as many cells as a fact
_FEWEST_TO_SPOT_A_HEADER = 20


@dataclass(frozen=True, eq=False)
class Layout:
    rows: Sheet
    """Without the header, and whatever stands above it."""
    positions: list[int]
    """Of the subject, the relation, the object and, if there is one, the value."""
    width: int | None
    """No row may have anything past this."""
    has_header: bool
    has_value: bool = False
    """A column was named or chosen for it."""
    notes: tuple[str, ...] = ()


def triple_table(sheet: Sheet, value: Value, columns: Columns = None) -> tuple[pd.DataFrame, pa.Array, Layout]:
    """The triples, the value cells, which are empty where there is none, and where they come from."""
    layout = _chosen(sheet, columns, value) if columns else _usual(sheet, value)
    rows, cells = layout.rows, [layout.rows.column(position) for position in layout.positions]
    is_misshapen = rows.widths <= max(layout.positions[:3])
    if layout.width is not None and rows.widths.max(initial=0) > layout.width:
        is_misshapen |= rows.filled(layout.width) > 0
    is_empty = ~np.stack(list(map(is_filled, cells[:3])))
    for row in np.flatnonzero(is_misshapen | is_empty.any(axis=0))[:1]:
        if is_misshapen[row]:
            raise rows.fault(row, _wrong_width(rows, row, value))
        raise rows.fault(row, f"the {COLUMNS[is_empty[:, row].argmax()]} is empty. Fill it in, or remove the row.")
    triples = pd.DataFrame({name: column.to_pandas() for name, column in zip(COLUMNS, cells, strict=False)})
    triples.attrs["notes"] = layout.notes
    if not layout.has_header and _may_be_header(cells[:3]):
        message = "cannot tell whether this row is a header or a fact. If a fact, put a header above it."
        names = f", or give --columns {','.join(triples.iloc[0])}" * (value == "label")
        raise rows.fault(0, f"{message} If a header, name the columns subject, relation and object{names}.")
    if not (layout.has_header or columns) and _seem_swapped(*cells[1:3]):
        triples.attrs["notes"] = [
            "The third column has far fewer values than the second. If it holds the relations, give --columns 1,3,2."
        ]
    return triples, cells[3] if len(cells) > 3 else pa.repeat("", len(rows)), layout


def _seem_swapped(relations: pa.Array, objects: pa.Array) -> bool:
    distinct = [len(column[:SAMPLE_ROWS].unique()) for column in (relations, objects)]
    return distinct[0] > max(4 * distinct[1], _FEWEST_TO_SPOT_A_HEADER) and len(relations.unique()) > 4 * len(
        objects.unique()
    )


def _wrong_width(rows: Sheet, row: int, value: Value) -> str:
    found = f"found {count(int(rows.widths[row]), 'cell')}" + f" between {rows.between}" * bool(rows.between)
    mend = f"A row has a subject, a relation, an object and {'an optional label' if value == 'label' else 'a score'}."
    if rows.widths[row] > 4 and rows.between == "spaces":
        return f"{found}, so the row cannot be split at its relation. Put labels with spaces in quotes, or use tabs."
    return f"{found}. {mend}" + _OR_COLUMNS[value] * bool(rows.widths[row] > 4)


def role_positions(cells: Sequence[str]) -> list[int]:
    """Where a header puts the subject, relation and object; empty for any other row."""
    found = [[i for i, cell in enumerate(cells) if cell.lower() in names] for names in _ROLE_NAMES]
    exact = [[i for i in places if cells[i].lower() == name] for places, name in zip(found, COLUMNS, strict=True)]
    return [(best or places)[0] for best, places in zip(exact, found, strict=True)] if all(found) else []


def header_row(rows: list[list[str]]) -> int | None:
    """The header may stand below a title, but not below a fact."""
    for number, cells in enumerate(rows):
        if positions := role_positions(cells):
            above = {cell for row in rows[:number] if _is_wide(row) for cell in row if len(cell) > 2}
            (subject, relation, object_), others = (cells[i] for i in positions), [row for row in rows if row != cells]
            below = {cell for row in rows[number:] if row != cells for cell in row}
            is_plain = min(map(len, (subject, relation, object_))) > 1 and below.isdisjoint({subject, object_} | above)
            is_fact = any(row[positions[1] :][:1] == [relation] for row in others) or any(map(_is_wide, rows[:number]))
            return number if is_plain or not is_fact else None
        if sum(map(_is_wide, rows[: number + 1])) > _MOST_TITLE_ROWS:
            break
    return None


def _is_wide(cells: list[str]) -> bool:
    return len(cells) - cells.count("") >= 3


def _below(sheet: Sheet, header: int) -> Sheet:
    """The header may be repeated, where files were joined."""
    names, rows = sheet.row(header), sheet[header + 1 :]
    first = next(position for position, name in enumerate(names) if name)
    repeats = np.asarray(pc.equal(rows.column(first), names[first]))
    for position, name in enumerate(names if repeats.any() else ()):
        repeats = repeats & np.asarray(pc.equal(rows.column(position), name))
    return rows[~repeats]


def _usual(sheet: Sheet, value: Value) -> Layout:
    if sheet.names is not None:
        names, rows, line, titles = list(sheet.names), sheet, -1, []
    elif (header := header_row(sheet.sample)) is not None:
        names, rows, line = sheet.row(header), _below(sheet, header), int(sheet.lines[header])
        titles = list(filter(_is_wide, sheet.sample[:header]))
    else:
        return Layout(sheet, [0, 1, 2, 3], 4, has_header=False)
    if not (positions := role_positions(names)):
        listed = f"its columns are {', '.join(names[:12])}. Name three of them subject, relation and object."
        raise sheet.fault_at(line, listed + _OR_COLUMNS[value])
    others = [i for i, name in enumerate(names) if name and i not in positions]
    for role, position, synonyms in zip(COLUMNS, positions, _ROLE_NAMES, strict=True):
        if rows.between and any(
            names[i].lower() in ({role} if names[position].lower() == role else synonyms) for i in others
        ):
            message = f'cannot tell which column holds the {role}. Name that one, and no other, "{role}".'
            raise sheet.fault_at(line, message + _OR_COLUMNS[value])
    values = [i for i in others if names[i].lower() in (_VALUE_NAMES[value] if len(others) == 1 else {value})]
    if others and len(values) != 1:
        message = f'cannot tell whether "{names[others[0]]}" holds the {value}s. Name the column that does "{value}"'
        raise sheet.fault_at(line, f"{message}, or remove the extra ones.{_OR_COLUMNS[value]}")
    named = max(i for i, name in enumerate(names) if name) + 1
    notes = tuple(
        f'Took "{" ".join(title).strip()}" for a title, since it stands above the header.' for title in titles
    )
    return Layout(rows, positions + (values or [named]), named + (not values), True, bool(values), notes)


def _chosen(sheet: Sheet, columns: str | Sequence[str], value: Value) -> Layout:
    """By number, by the names in its header or, for a file without one, by the role of each column."""
    wanted = [str(name).strip().lower() for name in (columns.split(",") if isinstance(columns, str) else columns)]
    usual = None if sheet.names is not None else header_row(sheet.sample)
    has_header, rows = sheet.names is not None or usual is not None, sheet if usual is None else _below(sheet, usual)
    is_role = [name in ("_", *_VALUE_NAMES[value]) or any(name in names for names in _ROLE_NAMES) for name in wanted]
    is_listed = len(wanted) in (3, 4) and len(set(wanted)) == len(wanted)
    for header, cells in [(-1, sheet.names)] if sheet.names is not None else enumerate(sheet.sample):
        folded = [cell.lower() for cell in cells]
        if is_listed and set(wanted) <= set(folded) and (header < 0 or not "".join(wanted).isdecimal()):
            below = sheet if header < 0 else _below(sheet, header)
            return Layout(below, list(map(folded.index, wanted)), None, True, len(wanted) > 3)
    if is_listed and "".join(wanted).isdecimal():
        positions = [int(name) - 1 for name in wanted]
    elif not has_header and all(is_role) and (roles := role_positions(wanted)):
        positions = roles + [i for i, name in enumerate(wanted) if name in _VALUE_NAMES[value]][:1]
    elif is_listed:
        first = usual or next((row for row, cells in enumerate(sheet.sample) if _is_wide(cells)), 0)
        names = sheet.names or sheet.row(first)
        lacking = next(name for name in wanted if name not in map(str.lower, names))
        raise sheet.fault_at(
            -1 if sheet.names else int(sheet.lines[first]), "--columns: " + unknown("column", lacking, names)
        )
    else:
        raise UserError(
            "--columns takes different columns for the subject, the relation, the object and perhaps the label."
        )
    if not 0 <= min(positions) <= max(positions) < sheet.widths.max():
        raise sheet.fault(
            0, f"--columns counts from 1 to {sheet.widths.max()} here, so it cannot take {','.join(wanted)}."
        )
    return Layout(rows, positions, None, has_header, len(positions) > 3)


def _may_be_header(columns: list[pa.Array]) -> bool:
    """The first row shares no label with another, and either names a column or is alone in that."""
    subjects, relations, objects = columns

    def times(label: pa.Scalar, *among: pa.Array) -> int:
        return sum(pc.sum(pc.equal(column, label)).as_py() for column in among)

    if len(relations) < 2 or times(relations[0], relations) > 1:
        return False
    if any(times(end[0], subjects, objects) > 1 for end in (subjects, objects)):
        return False
    firsts = [column[0].as_py().lower() for column in columns]
    if any(len(cell) > 2 and cell in names for cell in firsts for names in _ROLE_NAMES):
        return True
    return (
        len(relations) >= _FEWEST_TO_SPOT_A_HEADER and pc.min(relations[1:].value_counts().field("counts")).as_py() > 1
    )
