"""The results of a transfer: how each predictor fares on the source, on the target, and without the source."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

import pandas as pd

from neurosym.evaluation.sampling import SampleRecord
from neurosym.report.document import Document
from neurosym.settings import LOGIC, Validating
from neurosym.storage.records import Choices, Stored
from neurosym.studies.folders import RunFolder, with_overall

SOURCE, TARGET, ADAPTED, CONTROL = "source", "target", "adapted", "control"
FAILING_DROP = 0.25
FEWEST_TO_FAIL = 3  # true facts in the source and in the target


def over_folds(folds: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """The mean over the folds where a metric is defined. `n` and `true` are summed."""
    grouped = folds.groupby(["predictor", "relation", "subset", "metric", *keys], dropna=False, sort=False)
    columns = {"value": ("value", "mean"), "n": ("n", "sum"), "true": ("true", "sum"), "deviation": ("value", "std")}
    return grouped.agg(**columns).reset_index()


class _Graph(TypedDict):
    name: str
    sha256: str
    relations: NotRequired[list[str]]


class Groups(TypedDict):
    how: str
    groups: int
    cut: int
    """Facts between two folds. Each is left out whenever either fold is the target."""


class _Rules(TypedDict):
    files: list[str]
    estimate: bool


class TransferRecord(Stored):
    kind: Literal["transfer"]
    data: _Graph
    target: _Graph | None
    groups: Groups | None
    evidence: list[str]
    p: float
    """`metrics` and `facts` are those at this one."""
    fractions: list[float]
    sizes: list[dict[str, dict[str, int]]]
    """By fold, side and part."""
    metric: Literal["mrr", "ap"]
    validate: Validating
    seed: int
    rules: _Rules
    reasoning: dict[str, Any]
    training: dict[str, Any]
    models: dict[str, Choices]
    test_samples: NotRequired[dict[str, list[SampleRecord]]]
    """By source, target and control: one for each fold in which only a sample was ranked at `p`."""
    notes: list[str]
    versions: dict[str, str]
    files: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class TransferRun(RunFolder):
    KIND = "run of transfer"
    RECORD = TransferRecord
    record: TransferRecord
    folds: pd.DataFrame
    """The metrics of every fold and p."""

    def document(self) -> Document:
        from neurosym.studies.transfer.report import transfer_document

        return transfer_document(self)

    def as_table(self) -> pd.DataFrame:
        return self.metrics

    def as_mapping(self) -> Mapping[str, object]:
        return {**self.record, "metrics": self.metrics, "curve": self.curve()}

    @property
    def metric(self) -> str:
        return self.record["metric"]

    def table(self, model: str, metric: str | None = None) -> pd.DataFrame:
        """By relation: true target facts, source, target, drop, adapted, control and logic. The last row is overall."""
        rows = self.metrics[self.metrics["metric"] == (metric or self.metric)]
        own, logic = rows[rows["predictor"] == model], rows[(rows["predictor"] == LOGIC) & (rows["subset"] == TARGET)]
        relations = pd.Index(sorted(logic["relation"].dropna()))

        def column(chosen: pd.DataFrame, name: str = "value") -> list[float]:
            overall = chosen["relation"].isna()
            return [*chosen[~overall].set_index("relation")[name].reindex(relations), chosen.loc[overall, name].mean()]

        subsets = {subset: column(own[own["subset"] == subset]) for subset in (SOURCE, TARGET, ADAPTED, CONTROL)}
        table = pd.DataFrame({"true": column(logic, "true")} | subsets)
        table.insert(3, "drop", table[SOURCE] - table[TARGET])
        table[LOGIC] = column(logic)
        return with_overall(table.iloc[:-1].set_axis(relations), table.iloc[-1])

    def fewest_facts(self, model: str) -> pd.Series:
        """By relation, the true test facts of the source or of the target, whichever has fewer."""
        rows = self.metrics[(self.metrics["predictor"] == model) & (self.metrics["metric"] == self.metric)]
        return rows.groupby("relation")["true"].min()

    def failing(self, model: str) -> list[str]:
        """The relations that lose most of what the model had learned, the worst first."""
        table = self.table(model).iloc[:-1]
        fewest = self.fewest_facts(model).reindex(table.index)
        failed = table[(table["drop"] > FAILING_DROP) & (fewest >= FEWEST_TO_FAIL)]
        return list(failed.sort_values("drop", ascending=False, kind="stable").index)

    def curve(self) -> pd.DataFrame:
        """The overall metric at each p."""
        return over_folds(self.folds[self.folds["relation"].isna() & (self.folds["metric"] == self.metric)], "p")
