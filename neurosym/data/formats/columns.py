"""Which columns of a sheet hold the subject, the relation, the object, and perhaps one value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neurosym.data.facts import COLUMNS
from neurosym.data.formats.exports import direction_position, export_positions
from neurosym.data.formats.headers import ROLE_NAMES, header_row, is_wide, plain_names, role_positions
from neurosym.data.formats.sheet import Sheet, is_filled
from neurosym.errors import UserError, count, unknown

Value = Literal["label", "score"]
Columns = str | Sequence[str] | None  # as --columns takes them

_VALUE_NAMES = {
    "label": {"label", "labels", "truth", "true", "is_true", "value", "y", "class", "sign"},
    "score": {"score", "scores", "value", "confidence", "probability", "prob", "logit", "prediction"},
}
_OR_COLUMNS = {"label": " Or choose the columns with --columns.", "score": ""}


@dataclass(frozen=True, eq=False)
class Layout:
    rows: Sheet
    """Without the header and the titles. Its `names` are those of the header."""
    positions: list[int]
    """Of the subject, the relation, the object and, if there is one, the value."""
    width: int | None = None
    """No row may have anything past this."""
    is_settled: bool = True
    """A header or `--columns` says that the first row is a fact."""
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
    return triples, cells[3] if len(cells) > 3 else pa.repeat("", len(rows)), layout


def _wrong_width(rows: Sheet, row: int, value: Value) -> str:
    found = f"found {count(int(rows.widths[row]), 'cell')}"
    if rows.between:
        found += f" between {rows.between}"
    if rows.widths[row] > 4 and rows.between == "spaces":
        return f"{found}, so the row cannot be split at its relation. Put ids with spaces in quotes, or use tabs."
    last = "an optional label" if value == "label" else "a score"
    message = f"{found}. A row has a subject, a relation, an object and {last}."
    return message + _OR_COLUMNS[value] if rows.widths[row] > 4 else message


def _headed(sheet: Sheet, header: int | None) -> tuple[Sheet, tuple[str, ...]]:
    """The facts under that header's names, and notes on its titles. Joined files may repeat a header."""
    if header is None or sheet.names is not None:
        return sheet, ()
    names = sheet.row(header)
    is_dropped, notes = np.ones(len(sheet), dtype=bool), []
    for position in sorted(range(len(names)), key=lambda position: not names[position]):
        is_dropped &= np.asarray(pc.equal(sheet.column(position), names[position]))
        if is_dropped.sum() == 1:
            break
    for number, cells in enumerate(sheet.sample[:header]):
        below = (row for row in sheet.sample[header + 1 :] if row != names)
        is_fact = is_wide(cells) and any(a == b and len(a) > 2 for row in below for a, b in zip(row, cells))  # noqa: B905
        is_dropped[number] = not is_fact
        if is_wide(cells) and not is_fact:
            notes.append(f'Took "{" ".join(cells).strip()}" for a title, since it stands above the header.')
    rows = replace(sheet[~is_dropped], names=names, header_line=int(sheet.lines[header]))
    if "_labels" in names and "_start" in names:  # APOC lists the nodes in the same table
        rows = rows[is_filled(rows.column(names.index("_start")))]
    return rows, tuple(notes)


def _usual(sheet: Sheet, value: Value) -> Layout:
    rows, notes = _headed(sheet, header_row(sheet.sample))
    if rows.names is None:
        return Layout(rows, [0, 1, 2, 3], 4, is_settled=False)

    def fault(message: str) -> UserError:
        return rows.fault_at(rows.header_line, message + _OR_COLUMNS[value])

    names = plain_names(rows.names)
    exported, is_gephi = export_positions(names, rows), direction_position(names, rows) is not None
    if is_gephi and not exported:
        raise fault('its Type column holds directions, not relations. Name the column of relations "relation".')
    if not (positions := exported or role_positions(names)):
        raise fault(f"its columns are {', '.join(rows.names[:12])}. Name three of them subject, relation and object.")
    others = [i for i, name in enumerate(names) if name not in ("", "id", "negated") and i not in positions]
    values = [i for i in others if names[i] in (_VALUE_NAMES[value] if len(others) == 1 else {value})]
    if exported:
        values = [i for i in values if not (is_gephi and names[i] == "label")][:1]
        if unread := [rows.names[i] for i in others if i not in values and not (is_gephi and names[i] == "type")]:
            notes += (f"Columns that are not read: {', '.join(unread)}.",)
        return Layout(rows, positions + values, len(names), notes=notes)
    for role, position, synonyms in zip(COLUMNS, positions, ROLE_NAMES, strict=True):
        if any(names[i] in ({role} if names[position] == role else synonyms) for i in others):
            raise fault(f'cannot tell which column holds the {role}. Name that one, and no other, "{role}".')
    if others and len(values) != 1:
        doubt = f'cannot tell whether "{rows.names[others[0]]}" holds the {value}s.'
        raise fault(f'{doubt} Name the column that does "{value}", or remove the extra ones.')
    named = max(i for i, name in enumerate(names) if name) + 1
    return Layout(rows, positions + (values or [named]), named if values else named + 1, notes=notes)


def _chosen(sheet: Sheet, columns: str | Sequence[str], value: Value) -> Layout:
    """By number, by the names in its header or, for a file without one, by the role of each column."""
    wanted = [str(name).strip().lower() for name in (columns.split(",") if isinstance(columns, str) else columns)]
    is_listed = len(wanted) in (3, 4) and len(set(wanted)) == len(wanted)
    is_from_pandas = "0" in wanted and sheet.row(0)[:3] == ["0", "1", "2"]  # there, numbers are the names
    is_numbered = all(name.isdecimal() for name in wanted) and not is_from_pandas
    named = (n for n, cells in enumerate(sheet.sample) if not is_numbered and set(wanted) <= set(map(str.lower, cells)))
    rows, notes = _headed(sheet, next(named, header_row(sheet.sample)))
    names, roles = [name.lower() for name in rows.names or ()], role_positions(wanted)
    are_roles = roles and set(wanted) <= {"_"}.union(_VALUE_NAMES[value], *ROLE_NAMES)
    if is_listed and set(wanted) <= set(names):
        positions = [names.index(name) for name in wanted]
    elif is_listed and is_numbered:
        positions = [int(name) - 1 for name in wanted]
    elif are_roles and (not names or roles == role_positions(plain_names(names))):
        positions = roles + [i for i, name in enumerate(wanted) if name in _VALUE_NAMES[value]][:1]
    elif is_listed:
        first = next((number for number, cells in enumerate(sheet.sample) if is_wide(cells)), 0)
        known, line = (rows.names, rows.header_line) if rows.names else (sheet.row(first), int(sheet.lines[first]))
        lacking = next(name for name in wanted if name not in map(str.lower, known))
        raise sheet.fault_at(line, "--columns: " + unknown("column", lacking, known))
    else:
        raise UserError(
            "--columns takes three or four different columns. "
            "Give those of the subject, the relation, the object and any label, as in --columns 1,2,3."
        )
    if not 0 <= min(positions) <= max(positions) < (widest := sheet.widths.max()):
        raise sheet.fault(0, f"--columns counts from 1 to {widest} here, so it cannot take {','.join(wanted)}.")
    return Layout(rows, positions, is_settled=bool(names) or not is_numbered, notes=notes)
