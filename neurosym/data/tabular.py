"""Tables in any format, and the facts in them."""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from neurosym.data.columns import Columns, triple_table
from neurosym.data.delimited import delimited_sheet, triple_separator
from neurosym.data.sheet import Sheet
from neurosym.errors import Place, UserError
from neurosym.texts import check_size, plain_suffix, read_text

MOST_CELLS = 200_000_000
_NOT_READ = dict.fromkeys((".json", ".jsonl", ".ndjson", ".xls", ".ods"), "Save its rows as CSV, Parquet or xlsx")
_NOT_READ |= dict.fromkeys((".zip", ".tar", ".tgz", ".bz2", ".xz"), "Unpack it first")
_LABELS = {"yes": True, "no": False} | {
    "1.0": True,
    "true": True,
    "0.0": False,
    "-0.0": False,
    "-1.0": False,
    "false": False,
}


def read_sheet(path: Path, separator: Callable[[str], str], text: str | None = None) -> Sheet:
    """`separator` finds that of a text file."""
    if mend := _NOT_READ.get(plain_suffix(path)):
        raise UserError(f"{path}: this format is not read. {mend}.")
    if not is_text(path):
        return _parquet(path) if plain_suffix(path) == ".parquet" else _workbook(path)
    text = read_text(path) if text is None else text
    return delimited_sheet(text, separator(text), path)


def is_text(path: Path) -> bool:
    return plain_suffix(path) not in (".parquet", ".xlsx")


def _check_cells(path: Path, cells: int) -> None:
    if cells > MOST_CELLS:
        raise UserError(
            f"{path}: spans {cells:,} cells, and {MOST_CELLS:,} is the most. Remove stray cells, or divide it."
        )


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
    typed = [list(map(_as_typed, row)) for rows in sheets.values() for row in rows]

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


def _as_typed(cell: object) -> str:
    """A workbook stores 7 as 7.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def read_table(path: Path, columns: Columns = None, default_label: bool = True) -> pd.DataFrame:
    sheet = read_sheet(path, lambda text: triple_separator(text, path, bool(columns)))
    return sheet_facts(sheet, columns, default_label)


def sheet_facts(sheet: Sheet, columns: Columns = None, default_label: bool = True) -> pd.DataFrame:
    """With the `line` of each. A row without a label gets `default_label`."""
    if not len(sheet):
        columns = None
    triples, cells, layout = triple_table(sheet, "label", columns)
    encoded, rows = cells.dictionary_encode(), layout.rows
    words, word = encoded.dictionary.to_pylist(), np.asarray(encoded.indices)
    meanings = []
    for number, text in enumerate(words):
        meanings.append(_label(text))
        if text and meanings[-1] is None:
            mend = "Write 1 or true, or -1, 0 or false; if this column holds no labels, leave it out of --columns"
            raise rows.fault(int(np.argmax(word == number)), f'unknown label "{text}". {mend}.')
    is_named = layout.has_header and layout.has_value
    if "" in words and ({True, False} <= set(meanings) or (is_named and not rows.between)):
        for row in np.flatnonzero((word == words.index("")) & (is_named | (rows.widths > layout.positions[3])))[:1]:
            raise rows.fault(row, "the label is empty. Write 1 or -1, or remove the row if neither is known.")
    labels = np.array([default_label if meaning is None else meaning for meaning in meanings], dtype=bool)
    return triples.assign(label=labels[word], line=rows.lines + 1)


def _label(cell: str) -> bool | None:
    with suppress(ValueError):
        cell = str(float(re.sub(r",0?0$", "", cell.replace("−", "-"))))
    return _LABELS.get(cell.lower())
