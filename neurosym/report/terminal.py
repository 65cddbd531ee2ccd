"""Results on a terminal. Users' text is never read as markup or as a control sequence."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Table as Grid
from rich.text import Text

from neurosym.errors import counts
from neurosym.report.document import Cell, Document, Table

if TYPE_CHECKING:
    import pandas as pd

MOST_FINDINGS_SHOWN, MOST_ROWS_SHOWN = 5, 50
_GUTTER, _LONGEST_WORD = 2, 48
_TONES = {"good": "bold green", "fair": "bold yellow", "poor": "bold red"}
_GAP_STYLES = ((0.5, "bold red"), (0.05, "yellow"), (-0.005, "dim"), (-1, "cyan"))


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 1000, highlight=False)


def say(text: object = "", style: str = "") -> None:
    _console().print(Text(printable(str(text)), style), soft_wrap=True)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(note, "yellow")


def print_table(table: Table) -> None:
    """A table too wide for the terminal goes on below, with its first column repeated."""
    console, numeric = _console(), table.numeric
    rows = [[Text(printable(name)) for name in table.columns], *(list(map(_styled, row)) for row in table.rows)]
    widths = list(map(_least_width, zip(*rows, strict=True), numeric))
    pages = [[0]]
    for column in range(1, len(widths)):
        if len(pages[-1]) > 1 and sum(widths[each] + _GUTTER for each in pages[-1]) + widths[column] > console.width:
            pages.append([0])
        pages[-1].append(column)
    texts = []
    for page in pages:
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1), collapse_padding=True)
        for column in page:
            is_whole = widths[column] == max(_width(row[column]) for row in rows)
            justify: JustifyMethod = "right" if numeric[column] and not table.judged[column] else "left"
            grid.add_column(rows[0][column], justify=justify, overflow="fold", no_wrap=is_whole)
        for row in rows[1:]:
            grid.add_row(*(row[column] for column in page))
        if table.has_total:
            grid.rows[-1].style = "bold"
        with console.capture() as drawn:
            console.print(grid)
        texts.append(re.sub(r"(?m) +$", "", drawn.get()))
    print("\n".join(texts), end="")


def _width(cell: Text) -> int:
    return max(map(cell_len, cell.plain.split("\n")))


def _least_width(column: Sequence[Text], is_number: bool) -> int:
    """Numbers are never broken, and words only if they are very long."""
    if is_number:
        return max(map(_width, column))
    return min(max((cell_len(word) for cell in column for word in cell.plain.split()), default=0), _LONGEST_WORD)


def show_frame(frame: "pd.DataFrame") -> None:
    def cells(column: "pd.Series") -> list[Cell]:
        if column.dtype.kind in "iuf":
            return [Cell.of(value, ".3f" if column.dtype.kind == "f" else ",") for value in column.tolist()]
        return list(map(Cell, column.astype(str).mask(column.isna(), "n/a")))

    rows = list(zip(*(cells(column) for _, column in frame.items()), strict=True))
    print_table(Table("", list(frame.columns), rows))


def show_findings(totals: Mapping[str, int], listed: Sequence[Mapping[str, Any]]) -> None:
    if totals:
        say(f"\nFindings: {counts(totals)}.", "bold yellow")
    for kind, total in totals.items():
        shown = [finding for finding in listed if finding["kind"] == kind][:MOST_FINDINGS_SHOWN]
        for finding in shown:
            say(f"  {kind}: {finding['summary']}")
            if finding["witnesses"]:
                say(f"    {', '.join(finding['witnesses'])}", "dim")
        if total > len(shown):
            say(f"  … and {total - len(shown):,} more.")


def _styled(cell: Cell) -> Text:
    text = Text(printable(cell.text), _TONES.get(cell.tone, ""))
    if cell.lines:
        return Text("\n").join([text, *map(Text, cell.lines)])
    if cell.gap is not None:
        text.append(f" {cell.gap_text}", next(style for least, style in _GAP_STYLES if cell.gap >= least))
    return text


def show_table(table: Table) -> None:
    """Of many rows, those with the most facts. Only the first two columns of counts are shown."""
    body, total = (table.rows[:-1], table.rows[-1:]) if table.has_total else (table.rows, [])
    by_size = sorted(range(len(body)), key=lambda row: -(body[row][1].value or 0)) if table.counts else range(len(body))
    rows = [*(body[row] for row in sorted(by_size[:MOST_ROWS_SHOWN])), *total]
    kept = [column for column in range(len(table.columns)) if not 2 < column <= table.counts]
    say(f"\n{table.title}\n", "bold")
    columns = [table.columns[column] for column in kept]
    print_table(replace(table, columns=columns, rows=[[row[column] for column in kept] for row in rows]))
    if len(body) > MOST_ROWS_SHOWN:
        which = "the largest" if table.counts else "the first"
        say(f"These are {which} {MOST_ROWS_SHOWN} of {len(body)} rows. The report has all.", "dim")
    if table.note:
        say(table.note, "dim")


def show_conclusions(document: Document) -> None:
    """They come last, where the eye rests."""
    say("\n" + "\n".join(document.sentences) + "\n", "bold")
    for name, text in document.protocol.items():
        say(f"{name:<{max(map(len, document.protocol)) + 1}}{text}", "dim")


def show_document(document: Document) -> None:
    show_notes(document.notes)
    for table in document.main_tables:
        show_table(table)
    show_conclusions(document)
