"""A progress bar on a terminal, and nothing anywhere else.

A step opens a bar with `progress`. Whatever it calls may divide its own stretch of that bar by `part` and `tracked`.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

Advance = Callable[[float, str], None]  # the share that is done, and a status
Item = TypeVar("Item")
_LONGEST = 1e9  # seconds; a cap may be more than a timedelta holds


@dataclass(eq=False)
class _Bar:
    display: "Progress"
    task: "TaskID"
    measured: bool
    start: float = field(default_factory=time.monotonic)
    done: float = 0.0
    seconds: float = 0.0
    """How long the whole step is expected to take."""
    stretch: float = 1.0
    """The share of the step that the code which is running stands for."""
    end: float = 1.0
    """Of that stretch."""
    deadline: float | None = None

    def advance(self, share: float, status: str = "") -> None:
        if share > self.done:
            self.done = share
            self.seconds = (time.monotonic() - self.start) / share
        self.display.update(self.task, total=1 if share else None, completed=share, status=status)

    def __str__(self) -> str:
        """The time so far and, while there is an estimate, the time left."""
        elapsed = time.monotonic() - self.start
        if self.seconds > elapsed:
            return f"{_clock(elapsed)}, {'at most' if self.measured else 'about'} {_clock(self.seconds - elapsed)} left"
        if self.deadline:
            return f"{_clock(elapsed)}, at most {_clock(self.deadline - time.monotonic())} left for this search"
        return _clock(elapsed)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(max(seconds, 0), _LONGEST))))


_OPEN: ContextVar[_Bar | None] = ContextVar("open bar", default=None)


@contextmanager
def progress(label: str, measured: bool = True) -> Iterator[Advance]:
    """A `measured` step says itself how far it is, and its parts do not move its bar."""
    if not sys.stderr.isatty():
        yield lambda share, status: None
        return
    outer = _OPEN.get()
    with nullcontext(outer.display) if outer else _display() as display:
        bar = _Bar(display, display.add_task(label, total=None, status="", clock=""), measured)
        display.update(bar.task, clock=bar)
        token = _OPEN.set(bar)
        try:
            yield bar.advance
        finally:
            _OPEN.reset(token)
            display.remove_task(bar.task)


def _display() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    label = TextColumn("{task.description:<12}", markup=False)
    figures = TextColumn("{task.fields[clock]} {task.fields[status]}")
    return Progress(label, BarColumn(30), figures, console=Console(stderr=True), transient=True)


@contextmanager
def part(share: float) -> Iterator[None]:
    """The block is about this share of the work of the code around it."""
    bar = _OPEN.get()
    if bar is None or bar.measured:
        yield
        return
    stretch, end = bar.stretch, bar.end
    bar.stretch = share * stretch
    bar.end = reached = min(bar.done + bar.stretch, end)
    try:
        yield
    finally:
        bar.stretch, bar.end = stretch, end
    bar.advance(reached)


@contextmanager
def limited(seconds: float) -> Iterator[None]:
    """The block is a search that cannot tell how far it is, and is stopped after this long."""
    bar = _OPEN.get()
    if bar is None:
        yield
        return
    bar.deadline = time.monotonic() + seconds
    try:
        yield
    finally:
        bar.deadline = None


def tracked(items: Sequence[Item], costs: Iterable[float] | None = None) -> Iterator[Item]:
    """Each item as a `part`. They are of equal size, unless they have `costs`."""
    sizes = [1.0] * len(items) if costs is None else list(costs)
    total = sum(sizes) or 1
    for item, size in zip(items, sizes, strict=True):
        with part(size / total):
            yield item
