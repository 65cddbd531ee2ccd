"""Tables in any format, and the facts in them."""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from neurosym.data.facts import COLUMNS, Mask
from neurosym.data.formats.columns import Columns, Layout, triple_table
from neurosym.data.formats.delimited import delimited_sheet, triple_separator
from neurosym.data.formats.exports import direction_position, id_space, with_undirected
from neurosym.data.formats.headers import plain_names
from neurosym.data.formats.sheet import SAMPLE_ROWS, Sheet, cell_text, is_filled
from neurosym.errors import Place, UserError
from neurosym.progress import part
from neurosym.texts import check_size, plain_suffix, read_text

MOST_CELLS = 200_000_000
_FEWEST_TO_SEEM_SWAPPED = 20
_IF_HEADER = (
    "If it is a header, give --columns the names of the subject, relation, object and any label column, in that order."
)
_NOT_READ = dict.fromkeys((".json", ".jsonl", ".ndjson", ".xls", ".ods"), "Save its rows as CSV, Parquet or xlsx")
_NOT_READ |= dict.fromkeys((".zip", ".tar", ".tgz", ".bz2", ".xz"), "Unpack it first")
_LABELS = dict.fromkeys(("1.0", "true", "yes"), True) | dict.fromkeys(("0.0", "-0.0", "-1.0", "false", "no"), False)


def read_sheet(path: Path, separator: Callable[[str], str], text: str | None = None) -> Sheet:
    """`separator` finds that of a text file."""
    if mend := _NOT_READ.get(plain_suffix(path)):
        raise UserError(f"{path}: this format is not read. {mend}.")
    if not is_text(path):
        return _parquet(path) if plain_suffix(path) == ".parquet" else _workbook(path)
    with part(0.1):
        text = read_text(path) if text is None else text
        mark = separator(text)
    with part(0.8):
        return delimited_sheet(text, mark, path)


def is_text(path: Path) -> bool:
    return plain_suffix(path) not in (".parquet", ".xlsx")


def _check_cells(path: Path, cells: int) -> None:
    if cells > MOST_CELLS:
        mend = "Remove stray cells, or divide it."
        raise UserError(f"{path}: spans {cells:,} cells, and {MOST_CELLS:,} is the most. {mend}")


def _parquet(path: Path) -> Sheet:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            _check_cells(path, file.metadata.num_rows * file.metadata.num_columns)
            check_size(path, sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
            frame = file.read().to_pandas(integer_object_nulls=True)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise UserError(f"{path}: cannot be read as Parquet: {error}") from error
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    for partition in takewhile(lambda folder: "=" in folder.name, path.parents):  # as in relation=knows/part-0.parquet
        name, _, value = map(unquote, partition.name.partition("="))
        if name not in frame and name != "split":
            frame[name] = None if value == "__HIVE_DEFAULT_PARTITION__" else value
    return Sheet.of_frame(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), str(path))


def _workbook(path: Path) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_workbook(path)
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: rows
                for name in book.sheet_names
                if (rows := book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False))
            }
    except (OSError, zipfile.BadZipFile, CalamineError) as error:
        raise UserError(f"{path}: cannot be read as an Excel workbook: {error}.") from error
    if len(sheets) > 1:
        raise UserError(f"{path}: cannot tell which sheet is meant: {', '.join(sheets)}. Save that one by itself.")
    typed = [list(map(cell_text, row)) for rows in sheets.values() for row in rows]

    def fault_at(line: int, message: str) -> UserError:
        return UserError(message, Place(str(path), line + 1, ", ".join(typed[line])))

    return Sheet.of_rows(pa.array(typed, pa.list_(pa.large_string())), fault_at)


def _check_workbook(path: Path) -> None:
    """The reader holds every cell up to the last one, and ends the process if they do not fit."""
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                if extent := re.search(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', sheet.read(2**12)):
                    width = sum((letter - 64) * 26**place for place, letter in enumerate(extent[1][::-1]))
                    _check_cells(path, width * int(extent[2]))


def read_table(path: Path, columns: Columns = None, default_label: bool = True) -> pd.DataFrame:
    sheet = read_sheet(path, lambda text: triple_separator(text, path, bool(columns)))
    return sheet_facts(sheet, columns, default_label)


def sheet_facts(sheet: Sheet, columns: Columns = None, default_label: bool = True) -> pd.DataFrame:
    """With the `line` of each. A row without a label gets `default_label`.

    `attrs["question"]` is what to ask if the first row turns out to look like a header.
    """
    if not len(sheet):
        sheet, columns = replace(sheet, names=None), None
    triples, cells, layout = triple_table(sheet, "label", columns)
    rows, names = layout.rows, plain_names(layout.rows.names or ())
    labels = np.full(len(rows), default_label)
    if len(layout.positions) > 3 and names[layout.positions[3] :][:1] != ["negated"]:
        labels = _labels(cells, layout, default_label)
    if "negated" in names:
        labels &= ~_truths(rows.column(names.index("negated")), rows, False, 'Under "negated", write true or false.')
    if not default_label and labels.any():
        cause = "this row is labelled true, but its file is named as one of false facts."
        raise rows.fault(int(labels.argmax()), f'{cause} Correct the label, or take "neg" out of the name.')
    facts = triples.assign(label=labels, line=rows.lines + 1)
    direction = direction_position(names, rows)
    if direction is not None and direction not in layout.positions[:3]:
        facts = with_undirected(facts, rows, direction)
    headers = dict(enumerate(rows.names or ()))
    ends = {"subject": layout.positions[0], "object": layout.positions[2]}
    facts.attrs["spaces"] = {end: id_space(headers.get(position, "")) for end, position in ends.items()}
    facts.attrs["notes"] = list(layout.notes)
    if len(rows) and not layout.is_settled:
        has_labels = bool(is_filled(cells).any())
        facts.attrs["question"] = str(rows.fault(0, _header_question(layout.positions, has_labels)))
        if not columns and _seem_swapped(facts):
            facts.attrs["notes"].append(
                "The third column has far fewer values than the second. If it holds the relations, "
                f"give --columns {'1,3,2,4' if has_labels else '1,3,2'}."
            )
    return facts


def _header_question(positions: list[int], has_labels: bool) -> str:
    roles = dict(zip(positions, [*COLUMNS, "label"] if has_labels else COLUMNS, strict=False))
    as_fact = ",".join(roles.get(position, "_") for position in range(max(roles) + 1))
    doubt = "cannot tell whether this row is a header or a fact."
    return f"{doubt} If it is a fact, give --columns {as_fact}. {_IF_HEADER}"


def _seem_swapped(facts: pd.DataFrame) -> bool:
    for rows, fewest in ((facts[:SAMPLE_ROWS], _FEWEST_TO_SEEM_SWAPPED), (facts, 0)):  # the sample is quick to refute
        if rows["relation"].nunique() <= max(4 * rows["object"].nunique(), fewest):
            return False
    return True


def _labels(cells: pa.Array, layout: Layout, default: bool) -> Mask:
    rows, position = layout.rows, layout.positions[3]
    mend = "Write 1 or true, or -1, 0 or false. If this column holds no labels, choose the other three with --columns."
    if len(rows) and not layout.is_settled and cells[0].as_py() and _label(cells[0].as_py()) is None:
        mend += f" {_IF_HEADER}"
    labels, is_given = _truths(cells, rows, default, mend), is_filled(cells)
    is_named = any((rows.names or ())[position : position + 1])
    if len(np.unique(labels[is_given])) == 2 or (is_named and not rows.between):
        for row in np.flatnonzero(~is_given & (is_named | (rows.widths > position)))[:1]:
            raise rows.fault(row, "the label is empty. Write 1 or -1, or remove the row if neither is known.")
    return labels


def _truths(cells: pa.Array, rows: Sheet, default: bool, mend: str) -> Mask:
    encoded = cells.dictionary_encode()
    meanings, word = [], np.asarray(encoded.indices)
    for number, text in enumerate(encoded.dictionary.to_pylist()):
        meanings.append(_label(text) if text else default)
        if meanings[-1] is None:
            raise rows.fault(int(np.argmax(word == number)), f'unknown label "{text}". {mend}')
    return np.array(meanings, dtype=bool).take(word)


def _label(cell: str) -> bool | None:
    with suppress(ValueError):
        cell = str(float(re.sub(r",0?0$", "", cell.replace("−", "-"))))
    return _LABELS.get(cell.lower())
