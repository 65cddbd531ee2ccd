"""A report as plain data, which each format renders in its own way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

OVERALL = "overall"
FEW = "†"


def _is_missing(value: float) -> bool:
    import pandas as pd  # a table of plain text, as in `rules list`, starts without it

    return bool(pd.isna(value))


def number(value: float, form: str = ".3f") -> str:
    return "n/a" if _is_missing(value) else format(value, form)


def signed(value: float, digits: int = 2) -> str:
    return "n/a" if _is_missing(value) else f"{round(value, digits) + 0.0:+.{digits}f}"


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """What a column of numbers is sorted by."""
    gap: float | None = None
    aside: str = ""
    """In smaller print, such as an interval."""
    detail: str = ""
    """Opens below the text, as a proof does."""
    lines: Sequence[str] = ()
    """The figures behind a judgement, which every format shows."""
    tone: str = ""
    """Of a judgement: good, fair or poor."""

    @classmethod
    def of(cls, value: float, form: str = ".3f") -> "Cell":
        return cls(number(value, form), float("nan") if _is_missing(value) else float(value))

    @classmethod
    def of_mean(cls, mean: float, deviation: float) -> "Cell":
        return cls(number(mean) + ("" if _is_missing(deviation) else f" ± {deviation:.3f}"), mean)

    @property
    def gap_text(self) -> str:
        return "" if self.gap is None else signed(self.gap)

    def __str__(self) -> str:
        small = ", ".join(self.lines) or " ".join(filter(None, (self.gap_text, self.aside)))
        return f"{self.text} ({small})" if small else self.text


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    has_total: bool = False
    is_main: bool = True
    """The others start closed on the page, and are left out of Markdown and LaTeX."""
    note: str = ""
    counts: int = 0
    """This many columns after the first hold counts, which a narrow screen does without."""
    unlisted: "pd.DataFrame | None" = field(default=None, compare=False)
    """The names of the subject, relation and object of the facts that it has no room for. The page searches them."""

    @property
    def numeric(self) -> list[bool]:
        return [any(row[column].value is not None for row in self.rows) for column in range(len(self.columns))]

    @property
    def judged(self) -> list[bool]:
        return [any(row[column].lines for row in self.rows) for column in range(len(self.columns))]

    @property
    def with_gaps(self) -> list[bool]:
        return [any(row[column].gap is not None for row in self.rows) for column in range(len(self.columns))]

    def texts(self) -> list[list[str]]:
        """The header, then the rows."""
        return [list(self.columns), *([str(cell) for cell in row] for row in self.rows)]


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    charts: Sequence[str] = ()
    """Names among the document's charts. One that it lacks is passed over."""
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Document:
    title: str
    sentences: Sequence[str]
    protocol: Mapping[str, str]
    notes: Sequence[str]
    sections: Sequence[Section]
    charts: Mapping[str, Callable[[], "Figure"]]
    versions: Mapping[str, str] = field(default_factory=dict)
    folded: Sequence[str] = ()
    """Those of the sentences that the page shows on request."""

    @property
    def main_tables(self) -> list[Table]:
        return [table for section in self.sections for table in section.tables if table.is_main and table.rows]
