"""The tables that every format shows, as text cells."""

from dataclasses import dataclass

import pandas as pd

from neurosym.comparison.metrics import LOGIC
from neurosym.comparison.run import Run
from neurosym.report.summary import measure_name, number

OVERALL = "overall"


@dataclass(frozen=True)
class Cell:
    text: str
    gap: float | None = None

    @property
    def gap_text(self) -> str:
        return "" if self.gap is None else f"{round(self.gap, 2) + 0.0:+.2f}"

    def __str__(self) -> str:
        return self.text + (f" ({self.gap_text})" if self.gap_text else "")


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    has_total: bool = False

    def texts(self) -> list[list[str]]:
        """The header, then the rows."""
        return [self.columns, *([str(cell) for cell in row] for row in self.rows)]


def relation_table(run: Run, metric: str, subset: str) -> Table:
    counts, values, gaps = run.counts(), run.table(metric, subset), run.gaps(metric, subset)
    rows = []
    for row, relation in enumerate(values.index):
        cells = [Cell(OVERALL if relation is None else relation)]
        cells += [Cell(f"{counts[name].iloc[row]:,}") for name in ("facts", "deducible")]
        cells.append(Cell(number(values[LOGIC].iloc[row], ".2f")))
        for model in run.models:
            gap = gaps[model].iloc[row]
            cells.append(Cell(number(values[model].iloc[row], ".2f"), None if pd.isna(gap) else gap))
        rows.append(cells)
    title = f"Test {measure_name(metric, subset)}, and each model's gap to logic"
    return Table(title, ["relation", "facts", "deducible", LOGIC, *run.models], rows, has_total=True)


def model_table(run: Run) -> Table:
    """What validation chose for each model."""
    settings = pd.DataFrame.from_dict(run.record["models"], orient="index", dtype=object).dropna(axis=1, how="all")
    rows = [[Cell(str(name)), *(Cell(_setting(value)) for value in row)] for name, row in settings.iterrows()]
    return Table("Models", ["model", *(name.replace("_", " ") for name in settings.columns)], rows)


def _setting(value: object) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:.4g}"
    return "" if value is None else str(value)
