"""Results on a terminal. Users' text is never read as markup or as a control sequence."""

import re
import sys
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from neurosym.errors import counts

if TYPE_CHECKING:
    import pandas as pd

    from neurosym.report.document import Cell, Document, Table

MOST_FINDINGS_SHOWN, MOST_ROWS_SHOWN = 5, 50
_GUTTER, _LONGEST_WORD = 2, 48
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


def show_grid(
    columns: Sequence[str], rows: Iterable[Sequence[str | Text]], numeric: Container[str] = (), total: bool = False
) -> None:
    """A table too wide for the terminal goes on below, with its first column repeated."""
    console, headers = _console(), [Text(printable(name)) for name in columns]
    cells = [[Text(printable(cell)) if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [
        _least_width(column, name in numeric)
        for name, column in zip(columns, zip(headers, *cells, strict=True), strict=True)
    ]
    pages = [[0]]
    for column in range(1, len(columns)):
        if len(pages[-1]) > 1 and sum(widths[each] + _GUTTER for each in pages[-1]) + widths[column] > console.width:
            pages.append([0])
        pages[-1].append(column)
    for page in pages:
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1), collapse_padding=True)
        for column in page:
            is_number = columns[column] in numeric
            is_whole = widths[column] == max(row[column].cell_len for row in (headers, *cells))
            grid.add_column(
                headers[column], justify="right" if is_number else "left", overflow="fold", no_wrap=is_whole
            )
        for row in cells:
            grid.add_row(*(row[column] for column in page))
        if total:
            grid.rows[-1].style = "bold"
        with console.capture() as drawn:
            console.print(grid)
        print("\n" * (page is not pages[0]) + re.sub(r"(?m) +$", "", drawn.get()), end="")


def _least_width(column: Sequence[Text], is_number: bool) -> int:
    """Numbers are never broken, and words only if they are very long."""
    if is_number:
        return max(cell.cell_len for cell in column)
    return min(max((cell_len(word) for cell in column for word in cell.plain.split()), default=0), _LONGEST_WORD)


def show_frame(frame: "pd.DataFrame") -> None:
    def cell(value: object, missing: bool) -> str:
        if missing:
            return "n/a"
        return f"{value:.3f}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)

    rows = zip(frame.astype(object).to_numpy().tolist(), frame.isna().to_numpy().tolist(), strict=True)
    show_grid(list(frame.columns), (list(map(cell, *row)) for row in rows), frame.select_dtypes("number").columns)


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


def _with_gap(cell: "Cell") -> Text:
    text = Text(printable(cell.text))
    if cell.gap is not None:
        text.append(f" {cell.gap_text}", next(style for least, style in _GAP_STYLES if cell.gap >= least))
    return text


def show_table(table: "Table") -> None:
    """Of many rows, those with the most facts. Only the first two columns of counts are shown."""
    body, total = (table.rows[:-1], table.rows[-1:]) if table.has_total else (table.rows, [])
    by_size = sorted(range(len(body)), key=lambda row: -(body[row][1].value or 0)) if table.counts else range(len(body))
    rows = [*(body[row] for row in sorted(by_size[:MOST_ROWS_SHOWN])), *total]
    kept = [column for column in range(len(table.columns)) if not 2 < column <= table.counts]
    numeric = [name for name, is_number in zip(table.columns, table.numeric, strict=True) if is_number]
    say(f"\n{table.title}\n", "bold")
    cells = ([_with_gap(row[column]) for column in kept] for row in rows)
    show_grid([table.columns[column] for column in kept], cells, numeric, table.has_total)
    if len(body) > MOST_ROWS_SHOWN:
        which = "the largest" if table.counts else "the first"
        say(f"These are {which} {MOST_ROWS_SHOWN} of {len(body)} rows. The report has all.", "dim")
    if table.note:
        say(table.note, "dim")


def show_conclusions(document: "Document") -> None:
    """They come last, where the eye rests."""
    say("\n" + "\n".join(document.sentences) + "\n", "bold")
    for name, text in document.protocol.items():
        say(f"{name:<{max(map(len, document.protocol)) + 1}}{text}", "dim")


def show_document(document: "Document") -> None:
    show_notes(document.notes)
    for table in document.main_tables:
        show_table(table)
    show_conclusions(document)
