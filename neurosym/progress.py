"""A progress bar on a terminal, and nothing anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float, str], None]  # the share that is done, and a status


@contextmanager
def progress(label: str, measured: bool = True) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield lambda share, status: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

    clock = [TimeRemainingColumn(), TextColumn("left at most")] if measured else [TimeElapsedColumn()]
    columns = [TextColumn("{task.description:<10}", markup=False), BarColumn(30), *clock]
    with Progress(*columns, TextColumn("{task.fields[status]}"), console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=1 if measured else None, status="")
        yield lambda share, status: bar.update(task, completed=share, status=status)
