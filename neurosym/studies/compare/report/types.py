"""How often each model prefers an entity of the wrong type, and how it ranks among those of the right one."""

from collections.abc import Iterator

import pandas as pd

from neurosym.errors import count
from neurosym.report.document import Cell, Section, Table
from neurosym.report.naming import Naming
from neurosym.settings import LOGIC
from neurosym.studies.compare.results import Run

_TEXT = (
    "An entity is of the wrong type if it has types, and they do not fit the relation's domain or range. "
    "Those are declared in the rules, or else inferred from train."
)
_NOTE = "Over the subject and the object of each test fact, without the other known answers."
_COLUMNS = {
    "wrong_type@1": ("wrong type in top 1", ".1%"),
    "wrong_type@10": ("wrong type in top 10", ".1%"),
    "mrr": ("MRR", ".3f"),
    "typed_mrr": ("MRR, right type", ".3f"),
    "hits@10": ("Hits@10", ".3f"),
    "typed_hits@10": ("Hits@10, right type", ".3f"),
}


def _figures(run: Run) -> pd.DataFrame:
    """A row for each ranked predictor but logic, which ranks what it cannot prove by chance."""
    rows = run.metrics[run.metrics["relation"].isna() & (run.metrics["subset"] == "all")]
    table = rows.pivot(index="predictor", columns="metric", values="value")
    return table.reindex([name for name in run.predictors if name != LOGIC], columns=list(_COLUMNS)).dropna()


def type_tables(run: Run) -> list[Table]:
    rows = [
        [Cell(str(name)), *(Cell.of(figures[metric], form) for metric, (_, form) in _COLUMNS.items())]
        for name, figures in _figures(run).iterrows()
    ]
    columns = ["model", *(title for title, _ in _COLUMNS.values())]
    return [Table("Types of the best candidates", columns, rows, note=_NOTE)] if rows else []


def type_sections(run: Run) -> list[Section]:
    if not (typing := run.record["types"]):
        return []
    naming = Naming(run.names)
    rows = [[Cell(naming(relation)), *map(Cell, ends)] for relation, ends in typing["signatures"].items()]
    signatures = Table("Domains and ranges", ["relation", "domain", "range"], rows, is_main=False)
    return [Section("Types", _TEXT, tables=[*type_tables(run), signatures])]


def type_sentences(run: Run) -> Iterator[str]:
    figures = _figures(run)
    figures = figures[figures.index.isin(run.models)]
    if len(figures):
        name, worst = next(figures.sort_values("wrong_type@10", ascending=False).iterrows())
        yield (
            f"{worst['wrong_type@10']:.1%} of the top 10 of {name} is of the wrong type. "
            f"Among candidates of the right type, its MRR goes from {worst['mrr']:.3f} to {worst['typed_mrr']:.3f}."
        )
    if (typing := run.record["types"]) and typing["misfits"]:
        misfits = count(typing["misfits"], "true test fact")
        yield f"The domains and ranges may be too narrow, since they rule out {misfits}."
