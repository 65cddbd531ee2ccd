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

    from neurosym.comparison.results import Results
    from neurosym.report.document import Cell, Document, Table

MOST_FINDINGS_SHOWN, MOST_RELATIONS_SHOWN = 5, 50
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


def show_run(run: "Results") -> None:
    """The conclusions come last, where the eye rests."""
    from neurosym.report.summary import conclusions, protocol
    from neurosym.report.tables import Figures, closing_tables, relation_table

    show_notes(run.record["notes"])
    for metric, subset in run.main_views:
        _show_relations(relation_table(Figures(run, metric), subset))
    for table in closing_tables(run):
        _show_table(table)
    show_findings(**run.record["findings"])
    if len(run.rule_errors):
        say("\nErrors of the rules:", "bold yellow")
    for fact in run.rule_errors.head(MOST_FINDINGS_SHOWN).itertuples():
        say(f"  {fact.relation}({fact.subject}, {fact.object}) is deduced {fact.verdict}, against its label")
    say("\n" + "\n".join(conclusions(run)) + "\n", "bold")
    for name, text in protocol(run).items():
        say(f"{name:<9}{text}", "dim")


def _show_table(table: "Table") -> None:
    say(f"\n{table.title}\n", "bold")
    numeric = [name for name, is_number in zip(table.columns, table.numeric, strict=True) if is_number]
    rows = [*table.rows[:-1][:MOST_RELATIONS_SHOWN], table.rows[-1]]
    show_grid(table.columns, ([_with_gap(cell) for cell in row] for row in rows), numeric, table.has_total)
    if len(rows) < len(table.rows):
        say(f"These are {len(rows)} of {len(table.rows)} rows. The report has all.", "dim")
    if table.note:
        say(table.note, "dim")


def show_document(document: "Document") -> None:
    show_notes(document.notes)
    for table in document.main_tables:
        _show_table(table)
    say("\n" + "\n".join(document.sentences) + "\n", "bold")
    for name, text in document.protocol.items():
        say(f"{name:<{max(map(len, document.protocol)) + 1}}{text}", "dim")


def _show_relations(table: "Table") -> None:
    *rows, overall = table.rows
    largest = sorted(range(len(rows)), key=lambda row: -(rows[row][1].value or 0))[:MOST_RELATIONS_SHOWN]
    kept = [column for column, name in enumerate(table.columns) if column > 4 or name not in ("undetermined", "unseen")]
    cells = ([_with_gap(row[column]) for column in kept] for row in [*(rows[i] for i in sorted(largest)), overall])
    say(f"\n{table.title}\n", "bold")
    show_grid([table.columns[column] for column in kept], cells, table.columns[1:], total=True)
    if len(rows) > len(largest):
        say(f"These are the {len(largest)} largest of {len(rows)} relations. The report has all.", "dim")
    if table.note:
        say(table.note, "dim")
