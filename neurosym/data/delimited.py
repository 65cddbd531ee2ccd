"""Facts as delimited text: subject, relation, object and an optional label on each line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

import pandas as pd

from neurosym.data.facts import COLUMNS
from neurosym.errors import Place, UserError, count
from neurosym.files import read_text, write_text

LABELS = {"1": True, "+1": True, "1.0": True, "true": True}
LABELS |= {"0": False, "-1": False, "−1": False, "0.0": False, "-1.0": False, "false": False}

_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
_COLUMN_NAMES = (
    {"subject", "head", "source", "from", "s", "h"},
    {"relation", "predicate", "type", "property", "rel", "r", "p"},
    {"object", "tail", "target", "to", "o", "t"},
)
_LABEL_NAMES = {"label", "labels", "truth", "true", "is_true", "value", "y", "class", "sign"}
_SAMPLE_ROWS = 200
_FEWEST_TO_SPOT_A_HEADER = 20
_REMARK = re.compile(r"#( |$)")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')

Row = tuple[int, list[str]]  # line number, cells


def read_delimited(path: Path, default_label: bool = True) -> pd.DataFrame:
    """The facts of a file. A row without a label gets `default_label`."""
    text = read_text(path)
    separator = _separator(text, path)
    rows = _rows(text, separator, path)
    if header := _header(list(islice(_rows(text, separator, path), _SAMPLE_ROWS))):
        rows = _below_header(header, rows, path)

    def fault(line: int, message: str) -> UserError:
        return UserError(message, Place(str(path), line, text.split("\n", line)[line - 1]))

    subjects, relations, objects, labels = [], [], [], []
    stated: set[bool] = set()
    first_blank_label = 0
    for line, cells in rows:
        if len(cells) < 3 or any(cells[4:]):
            found = f"{count(len(cells), 'cell')} between {_SEPARATORS[separator]}"
            raise fault(line, f"found {found}. A fact has a subject, a relation, an object and an optional label.")
        if not (cells[0] and cells[1] and cells[2]):
            raise fault(line, f"the {COLUMNS[cells.index('')]} is empty. Fill it in, or remove the row.")
        label = default_label
        if len(cells) > 3 and cells[3]:
            if cells[3].lower() not in LABELS:
                mend = "Write 1 or true, or -1, 0 or false; if this column holds no labels, remove it"
                raise fault(line, f'unknown label "{cells[3]}". {mend}.')
            label = LABELS[cells[3].lower()]
            stated.add(label)
        elif len(cells) > 3:
            first_blank_label = first_blank_label or line
        subjects.append(cells[0])
        relations.append(cells[1])
        objects.append(cells[2])
        labels.append(label)
    if first_blank_label and len(stated) == 2:
        raise fault(first_blank_label, "the label is empty. Write 1 or -1, or remove the row if neither is known.")
    names = pd.DataFrame(dict(zip(COLUMNS, (subjects, relations, objects), strict=True)), dtype=str)
    if not header and _may_be_header(subjects, relations, objects):
        raise fault(
            next(_rows(text, separator, path))[0],
            "cannot tell whether this row is a header or a fact. If a header, name the columns subject, relation "
            "and object. If a fact, put such a header above it.",
        )
    return names.assign(label=pd.Series(labels, dtype=bool))


def _may_be_header(*columns: list[str]) -> bool:
    """The first row shares no label with another, and either names a column or is alone in that."""
    subjects, relations, objects = columns
    if len(relations) < 2 or relations.count(relations[0]) > 1:
        return False
    if any(subjects.count(end) + objects.count(end) > 1 for end in (subjects[0], objects[0])):
        return False
    firsts = [column[0].lower() for column in columns]
    named = any(len(first) > 2 and first in names for first, names in zip(firsts, _COLUMN_NAMES, strict=True))
    return named or (len(relations) >= _FEWEST_TO_SPOT_A_HEADER and 1 not in Counter(relations[1:]).values())


def write_delimited(facts: pd.DataFrame, path: Path) -> None:
    """Write tab-separated rows with no header, labelled 1 or -1, that `read_delimited` reads back."""
    lines = facts["label"].map({True: "1\n", False: "-1\n"}).astype(str)
    for name in COLUMNS[::-1]:
        cells = facts[name].astype(str)
        awkward = cells.str.contains(r'^["#]|[\t\n]')
        lines = (cells.mask(awkward, cells[awkward].map(_cell)) if awkward.any() else cells) + "\t" + lines
    write_text(path, "".join(lines.tolist()))


def _cell(label: str) -> str:
    if "\t" in label or "\n" in label:
        raise UserError(f"the label {label!r} holds a tab or line break, which a tab-separated file cannot.")
    return '"' + label.replace('"', '""') + '"' if _QUOTED.fullmatch(label) or _REMARK.match(label) else label


def _rows(text: str, separator: str, path: Path) -> Iterator[Row]:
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
                cells = [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(cell)) else cell for cell in cells]
            if reader.line_num > line and not tabs:
                raise csv.Error("a quote opens a cell and is not closed on the same line")
            if any(cells) and not (raw[0].startswith(("#", "sep=")) and _is_remark(cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{error}.", Place(str(path), line)) from error


def _is_remark(cells: list[str]) -> bool:
    """A comment, or Excel's `sep=;` line. A fact about `#hashtag` is neither."""
    return bool(_REMARK.match(cells[0])) or not any(cells[1:])


def _separator(text: str, path: Path) -> str:
    """The separator that turns most of the first lines into facts."""
    lines = [line for line in text[: 2**20].split("\n") if line.strip()][:_SAMPLE_ROWS]
    shares = {}
    for separator in _SEPARATORS:
        rows = [row for line in lines for row in _rows(line[:10_000], separator, path)]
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


def _below_header(header: Row, rows: Iterator[Row], path: Path) -> Iterator[Row]:
    """The rows under a header, in the standard order."""
    header_line, names = header
    positions = column_positions(names)
    others = [i for i, name in enumerate(names) if name and i not in positions]
    for role, position, synonyms in zip(COLUMNS, positions, _COLUMN_NAMES, strict=True):
        if any(names[i].lower() in ({role} if names[position].lower() == role else synonyms) for i in others):
            message = f'cannot tell which column holds the {role}. Name that one, and no other, "{role}".'
            raise UserError(message, Place(str(path), header_line, ", ".join(names)))
    if others:
        labels = [i for i in others if names[i].lower() in (_LABEL_NAMES if len(others) == 1 else {"label"})]
        if len(labels) != 1:
            message = f'cannot tell whether "{names[others[0]]}" holds the labels. Name the column that does "label"'
            raise UserError(f"{message}, or remove the extra ones.", Place(str(path), header_line, ", ".join(names)))
        others = labels
    named = max(i for i, name in enumerate(names) if name) + 1
    for line, cells in rows:
        if line > header_line and cells != names:
            picked = [cells[i] if i < len(cells) else "" for i in positions]
            yield (
                line,
                picked + ([cells[i] for i in others if i < len(cells)] or [""] * bool(others)) + cells[named:],
            )
