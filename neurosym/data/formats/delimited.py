"""Delimited text, read into cells and written from facts."""

import csv
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from neurosym.data.formats.headers import header_row
from neurosym.data.formats.sheet import SAMPLE_ROWS, Sheet
from neurosym.errors import Place, UserError
from neurosym.progress import part
from neurosym.texts import LONGEST_LINE, plain_suffix

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
_REMARK = re.compile(r"#( |$)")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_BREAK = "\0"  # between cells, since no text holds it
_KEPT_FROM_RUNNING = r"(^|\x00)'('*[=+@-])"  # the apostrophe before what a spreadsheet would take for a formula


def delimited_sheet(text: str, separator: str, path: Path) -> Sheet:
    with part(0.2):
        lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values

    def fault_at(line: int, message: str) -> UserError:
        return UserError(message, Place(str(path), line + 1, lines[line].as_py()))

    if separator == " ":
        marked = pc.replace_substring_regex(pc.utf8_ltrim(lines, " "), " +", _BREAK)
    else:
        marked = pc.replace_substring(lines, separator, _BREAK)
    if any(mark in text for mark in ('"', "#", "sep=")):
        is_special = pc.match_substring_regex(lines, '"|^#|^sep=')
        split = []
        numbers = np.flatnonzero(is_special).tolist()
        for line, special in zip(numbers, lines.filter(is_special).to_pylist(), strict=True):
            try:
                split.append(_BREAK.join(_cells(special, separator)))
            except csv.Error as error:
                raise fault_at(line, f"{error}.") from error
        marked = pc.replace_with_mask(marked, is_special, pa.array(split, pa.large_string()))
    if plain_suffix(path) == ".csv" and "'" in text:
        marked = pc.replace_substring_regex(marked, _KEPT_FROM_RUNNING, r"\1\2")
    return Sheet.of_rows(pc.split_pattern(marked, _BREAK), fault_at, SEPARATORS[separator])


def _cells(line: str, separator: str) -> list[str]:
    """Of a line with quotes, or that may be a comment or Excel's `sep=;`. A fact about `#hashtag` is neither."""
    if separator == "\t":  # here a quote is an ordinary character, unless it wraps the whole cell
        cells = list(map(_unquoted, line.split("\t")))
    elif _REMARK.match(line):
        return []
    else:
        cells = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True))
        if cells[-1].endswith("\n"):
            raise csv.Error("a quote opens a cell and is not closed on the same line. Close it, or remove it")
    is_remark = line.startswith(("#", "sep=")) and (_REMARK.match(cells[0].strip()) or not "".join(cells[1:]).strip())
    return [] if is_remark else cells


def _unquoted(cell: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(cell.strip())) else cell


def triple_separator(text: str, path: Path, is_wide: bool) -> str:
    """The one that turns most of the first lines into facts. Rows that are `wide` may have further columns."""
    lines = [line for line in text[: 2 * LONGEST_LINE].split("\n") if line.strip() and not _REMARK.match(line)]
    if not (lines := lines[:SAMPLE_ROWS]):
        return "\t"
    sample, shares = "\n".join(line[:10_000] for line in lines), {}
    for separator in SEPARATORS:
        try:
            sheet = delimited_sheet(sample, separator, path)
        except UserError:  # a quote that is out of place under this separator
            sheet = delimited_sheet(sample.replace('"', ""), separator, path)
        if separator != " " and header_row(sheet.sample) is not None:
            return separator
        widths = sheet.filled(0)
        is_fact = (widths >= 3) & ((widths <= 4) | (is_wide and (separator != " " or len(set(widths)) == 1)))
        shares[separator] = is_fact.sum() / max(len(widths), 1)
    if sum("\t" in line.strip() for line in lines) >= len(lines) / 2:
        return "\t"
    best = [mark for mark in ",;|" if shares[mark] == max(shares.values()) > 0]
    if len(best) > 1:
        raise UserError(
            f"cannot tell whether {SEPARATORS[best[0]]} or {SEPARATORS[best[1]]} separate the cells. "
            f"Add a first line such as subject{best[1]}relation{best[1]}object.",
            Place(str(path), 1, lines[0]),
        )
    if best or shares[" "]:
        return best[0] if best else " "
    if any(mark in lines[0] for mark in ",;|"):
        return max(",;|", key=lines[0].count)
    message = "cannot tell what separates the subject, the relation and the object. Put a tab or a comma between them."
    raise UserError(message, Place(str(path), text.count("\n", 0, text.index(lines[0])) + 1, lines[0]))
