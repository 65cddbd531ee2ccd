"""Rows of cells, as text. Delimited files, Parquet, workbooks and frames all come to this one form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neurosym.data.facts import Ids, Mask, as_text
from neurosym.errors import UserError

SAMPLE_ROWS = 200


@dataclass(frozen=True, eq=False)
class Sheet:
    cells: pa.Array
    """Of all rows, end to end."""
    starts: Ids
    widths: Ids
    lines: Ids
    """Where each row stands in its source, from 0."""
    fault_at: Callable[[int, str], UserError]
    """The error for a line."""
    names: Sequence[str] | None = None
    """The header, where it is apart from the rows."""
    between: str = ""
    """What separates the cells of a text file."""
    header_line: int = -1

    @classmethod
    def of_rows(cls, rows: pa.Array, fault_at: Callable[[int, str], UserError], between: str = "") -> Self:
        """From a list of cells for each line. Spaces around a cell and rows with nothing in them are dropped."""
        offsets, cells = np.asarray(rows.offsets, dtype=np.int64), pc.utf8_trim_whitespace(rows.values)
        sheet = cls(cells, offsets[:-1], np.diff(offsets), np.arange(len(rows)), fault_at, between=between)
        return sheet[sheet.filled(0) > 0]

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, source: str) -> Self:
        """Its cells stay exactly as they are. A missing value is an empty cell."""

        def fault_at(line: int, message: str) -> UserError:
            return UserError(f"{source}: {message}" if line < 0 else f"row {frame.index[line]} of {source}: {message}")

        (size, width), rows = frame.shape, np.arange(len(frame))
        texts = [as_text(_column_text(column).mask(column.isna(), "")) for _, column in frame.items()]
        columns = pa.chunked_array(texts, pa.large_string()).combine_chunks()
        cells = columns.take(np.arange(size * width).reshape(width, size).T.ravel())
        names = None if frame.columns.equals(pd.RangeIndex(width)) else [str(name).strip() for name in frame.columns]
        return cls(cells, rows * width, np.full(size, width), rows, fault_at, names)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Mask | slice) -> Self:
        return replace(self, starts=self.starts[rows], widths=self.widths[rows], lines=self.lines[rows])

    def column(self, position: int) -> pa.Array:
        """Empty where a row is too short."""
        return self.cells.take(pa.array(self.starts + position, mask=self.widths <= position)).fill_null("")

    def filled(self, first: int) -> Ids:
        """How many cells of each row hold something, from this position on."""
        before = np.concatenate([[0], np.cumsum(is_filled(self.cells))])
        return np.asarray(before[self.starts + self.widths] - before[self.starts + np.minimum(first, self.widths)])

    def row(self, number: int) -> list[str]:
        cells: list[str] = self.cells[self.starts[number] : self.starts[number] + self.widths[number]].to_pylist()
        return cells

    @cached_property
    def sample(self) -> list[list[str]]:
        return list(map(self.row, range(min(len(self), SAMPLE_ROWS))))

    def fault(self, row: int, message: str) -> UserError:
        return self.fault_at(int(self.lines[row]), message)


def cell_text(cell: object) -> str:
    """A workbook stores 7 as 7.0, and so does a frame's column that once had a missing value."""
    return str(int(cell) if isinstance(cell, float | np.floating) and cell.is_integer() else cell)


def _column_text(column: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(column):
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        is_whole = (np.trunc(numbers) == numbers) & (np.abs(numbers) < 2.0**63)
        wholes = pd.Series(np.where(is_whole, numbers, 0).astype(np.int64), column.index)
        return wholes.astype(str).where(is_whole, column.astype(str).array)
    if pd.api.types.infer_dtype(column) in ("floating", "mixed", "mixed-integer", "mixed-integer-float", "categorical"):
        return column.astype(object).map(cell_text).astype(str)
    return column.astype(str)


def is_filled(cells: pa.Array) -> Mask:
    return np.asarray(pc.binary_length(cells)) > 0
