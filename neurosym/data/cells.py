"""Delimited text as rows of a subject, a relation, an object and perhaps one value."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

from neurosym.data.facts import COLUMNS
from neurosym.errors import Place, UserError, count
from neurosym.files import read_text

Value = Literal["label", "score"]
Row = tuple[int, list[str]]  # line number, cells

REMARK = re.compile(r"#( |$)")
QUOTED = re.compile(r'"((?:[^"]|"")*)"')

_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
_COLUMN_NAMES = (
    {"subject", "head", "head_label", "source", "from", "s", "h"},
    {"relation", "relation_label", "predicate", "type", "property", "rel", "r", "p"},
    {"object", "tail", "tail_label", "target", "to", "o", "t"},
)
_VALUE_NAMES = {
    "label": {"label", "labels", "truth", "true", "is_true", "value", "y", "class", "sign"},
    "score": {"score", "scores", "value", "confidence", "probability", "prob", "logit", "prediction"},
}
_SAMPLE_ROWS = 200


class TripleRows:
    """The rows of a file, in the standard order of columns and without the header."""

    def __init__(self, path: Path, value: Value, text: str | None = None) -> None:
        self.path, self.value, self.text = path, value, read_text(path) if text is None else text
        self.separator = _separator(self.text, path)
        self.header = _header(list(islice(split_rows(self.text, self.separator, path), _SAMPLE_ROWS)))

    def __iter__(self) -> Iterator[Row]:
        rows = split_rows(self.text, self.separator, self.path)
        for line, cells in _below_header(self.header, rows, self.path, self.value) if self.header else rows:
            if len(cells) < 3 or any(cells[4:]):
                found = f"found {count(len(cells), 'cell')} between {_SEPARATORS[self.separator]}"
                last = "an optional label" if self.value == "label" else "a score"
                raise self.fault(line, f"{found}. A row has a subject, a relation, an object and {last}.")
            if not (cells[0] and cells[1] and cells[2]):
                raise self.fault(line, f"the {COLUMNS[cells.index('')]} is empty. Fill it in, or remove the row.")
            yield line, cells

    def fault(self, line: int, message: str) -> UserError:
        return UserError(message, Place(str(self.path), line, self.text.split("\n", line)[line - 1]))


def split_rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    """The rows that hold something, without the spaces around their cells."""
    # In a tab-separated file a quote is an ordinary character, unless it wraps the whole cell.
    tabs = separator == "\t"
    quoting: Literal[0, 3] = csv.QUOTE_NONE if tabs else csv.QUOTE_MINIMAL
    reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, skipinitialspace=not tabs)
    unquote = tabs and '"' in text
    line = 1
    try:
        for raw in reader:
            cells = list(map(str.strip, raw))
            if unquote:
                cells = [m[1].replace('""', '"') if (m := QUOTED.fullmatch(cell)) else cell for cell in cells]
            if reader.line_num > line and not tabs:
                raise csv.Error("a quote opens a cell and is not closed on the same line")
            if any(cells) and not (raw[0].startswith(("#", "sep=")) and _is_remark(cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{error}.", Place(str(path), line)) from error


def _is_remark(cells: list[str]) -> bool:
    """A comment, or Excel's `sep=;` line. A fact about `#hashtag` is neither."""
    return bool(REMARK.match(cells[0])) or not any(cells[1:])


def _separator(text: str, path: Path) -> str:
    """The separator that turns most of the first lines into facts."""
    lines = [line for line in text[: 2**20].split("\n") if line.strip()][:_SAMPLE_ROWS]
    shares = {}
    for separator in _SEPARATORS:
        rows = [row for line in lines for row in split_rows(line[:10_000], separator, path)]
        if separator != " " and _header(rows):
            return separator
        widths = [len(cells) - cells.count("") for _, cells in rows]
        shares[separator] = sum(width in (3, 4) for width in widths) / max(len(widths), 1)
    if sum("\t" in line.strip() for line in lines) >= len(lines) / 2:
        return "\t"
    best = [mark for mark in ",;|" if shares[mark] == max(shares.values()) > 0]
    if len(best) > 1:
        raise UserError(
            f"cannot tell whether {_SEPARATORS[best[0]]} or {_SEPARATORS[best[1]]} separate the cells. "
            f"Add a first line such as subject{best[1]}relation{best[1]}object.",
            Place(str(path), 1, lines[0]),
        )
    return best[0] if best else " " if shares[" "] else max(",;|", key=lines[0].count)


def column_positions(cells: Sequence[str]) -> list[int]:
    """Where a header puts the subject, relation and object; empty for any other row."""
    found = [[i for i, cell in enumerate(cells) if cell.lower() in names] for names in _COLUMN_NAMES]
    exact = [[i for i in places if cells[i].lower() == name] for places, name in zip(found, COLUMNS, strict=True)]
    return [(best or places)[0] for best, places in zip(exact, found, strict=True)] if all(found) else []


def names_a_column(cells: Sequence[str]) -> bool:
    return any(len(cell) > 2 and cell.lower() in names for cell in cells for names in _COLUMN_NAMES)


def _header(rows: list[Row]) -> Row | None:
    """The header, which may stand below a title, but not below a fact."""
    for row in rows:
        cells = row[1]
        if positions := column_positions(cells):
            column = positions[1]
            is_fact = any(other != cells and other[column : column + 1] == [cells[column]] for _, other in rows)
            return None if is_fact else row
        if len(cells) - cells.count("") >= 3:
            break
    return None


def _below_header(header: Row, rows: Iterator[Row], path: Path, value: Value) -> Iterator[Row]:
    """The rows under a header, in the standard order."""
    header_line, names = header
    positions = column_positions(names)
    others = [i for i, name in enumerate(names) if name and i not in positions]
    for role, position, synonyms in zip(COLUMNS, positions, _COLUMN_NAMES, strict=True):
        if any(names[i].lower() in ({role} if names[position].lower() == role else synonyms) for i in others):
            message = f'cannot tell which column holds the {role}. Name that one, and no other, "{role}".'
            raise UserError(message, Place(str(path), header_line, ", ".join(names)))
    if others:
        values = [i for i in others if names[i].lower() in (_VALUE_NAMES[value] if len(others) == 1 else {value})]
        if len(values) != 1:
            message = (
                f'cannot tell whether "{names[others[0]]}" holds the {value}s. Name the column that does "{value}"'
            )
            raise UserError(f"{message}, or remove the extra ones.", Place(str(path), header_line, ", ".join(names)))
        others = values
    named = max(i for i, name in enumerate(names) if name) + 1
    for line, cells in rows:
        if line > header_line and cells != names:
            picked = [cells[i] if i < len(cells) else "" for i in positions]
            yield (
                line,
                picked + ([cells[i] for i in others if i < len(cells)] or [""] * bool(others)) + cells[named:],
            )
