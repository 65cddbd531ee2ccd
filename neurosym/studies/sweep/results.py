"""The results of a sweep, and its folder: a plan, and a file for each finished trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

import pandas as pd

from neurosym.errors import UserError
from neurosym.report.document import Document
from neurosym.report.reportable import Reportable
from neurosym.settings import LOGIC
from neurosym.storage.files import PathLike
from neurosym.storage.manifests import TRIALS_FOLDER
from neurosym.storage.migrations import SWEEP_FILE
from neurosym.storage.records import Choices, Stored, read_record, write_record

SETTING = ["data", "split", "p", "logic"]
_LABELS = [*SETTING, "run", "model", "rank"]


class SweepRecord(Stored):
    title: str
    entailed_filter: bool
    """Whether deducible facts are ranked under it. In a sweep of version 0.2.0 they are not."""
    rules: list[str]
    notes: list[str]
    versions: dict[str, str]
    ran: NotRequired[int]
    """How many trials the call that returned it has run."""


class StoredSweep(SweepRecord):
    trials: list[dict[str, Any]]
    """The key and the settings of each."""


class Outcome(TypedDict, total=False):
    """Of one trial: an error, or else its results."""

    error: str
    seconds: float
    notes: list[str]
    metrics: list[tuple[str | None, str, str, float, int]]
    """relation, subset, metric, value and n."""
    choices: Choices
    had_verdicts: bool
    verdicts: str
    """A digit for each test fact."""
    proven: list[tuple[int, int, int]]
    """The ids of the proven facts that the data lacks, and that would be rivals of a deducible test fact."""
    estimate: bool


def write_outcome(folder: Path, key: str, labels: dict[str, Any], outcome: Outcome) -> None:
    write_record(folder / TRIALS_FOLDER / f"{key}.json", {"format": 1, **labels, **outcome}, compact=True)


def read_outcome(folder: Path, key: str) -> Outcome | None:
    """None if it is missing or damaged, and so has to be run."""
    try:
        return read_record(folder / TRIALS_FOLDER / f"{key}.json", "sweep", Outcome)
    except UserError:
        return None


@dataclass(frozen=True, eq=False, repr=False)
class SweepRun(Reportable):
    record: SweepRecord
    trials: pd.DataFrame
    """A row for each: its key and settings, `status`, `valid`, `test`, `metric`, `lambda`, `seconds` and `error`."""
    metrics: pd.DataFrame
    """key, relation, subset, metric, value, n."""

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Also of a sweep that is unfinished."""
        record, rows, metrics = read_record(Path(folder) / SWEEP_FILE, "sweep", StoredSweep), [], {}
        for planned in record.pop("trials"):  # type: ignore[misc]
            outcome = read_outcome(Path(folder), planned["key"])
            rows.append(planned | _summary(outcome))
            metrics[planned["key"]] = outcome.get("metrics", []) if outcome else []
        trials = pd.DataFrame(rows).astype({"rank": "Int64", "p": float, "valid": float, "test": float})
        columns = ["key", "relation", "subset", "metric", "value", "n"]
        measured = pd.DataFrame([(key, *row) for key in metrics for row in metrics[key]], columns=columns)
        return cls(record, trials, measured.astype({"value": float}))

    def document(self) -> Document:
        from neurosym.studies.sweep.report import sweep_document

        return sweep_document(self)

    def as_table(self) -> pd.DataFrame:
        return self.table()

    def as_mapping(self) -> Mapping[str, object]:
        return {**self.record, "trials": self.trials, "table": self.table()}

    def paths(self) -> list[str]:
        named = {name for _, column in self.trials.filter(["data", "rule_file"]).items() for name in column.dropna()}
        return [*named, *self.record["rules"]]

    @cached_property
    def _finished(self) -> pd.DataFrame:
        """A protocol is no choice for validation to make, so each has a series of its own."""
        done = self.trials[self.trials["status"] == "done"]
        is_paper = done.get("protocol", pd.Series(index=done.index, dtype=str)) == "paper"
        return done.assign(model=done["model"].mask(is_paper, done["model"] + " (paper)"))

    def chosen(self, by_rank: bool = False) -> pd.DataFrame:
        """For each setting, run and model, the trial that is best on validation; the first in the file among equals."""
        ordered = self._finished.sort_values("valid", ascending=False, kind="stable")
        return ordered.drop_duplicates(_LABELS if by_rank else _LABELS[:-1]).sort_index()

    def table(self, by_rank: bool = False, subset: str = "all", relation: str | None = None) -> pd.DataFrame:
        """The mean and the deviation over runs of the chosen trials' test metric, overall or for one relation."""
        rows = self.metrics[self.metrics["subset"] == subset]
        rows = rows[rows["relation"].isna() if relation is None else rows["relation"] == relation]
        chosen = self.chosen(by_rank).merge(rows[["key", "metric", "value"]], how="left", on=["key", "metric"])
        grouped = chosen.groupby(
            [*SETTING, "model", *(["rank"] if by_rank else []), "metric"], dropna=False, sort=False
        )
        return grouped["value"].agg(mean="mean", deviation="std", runs="count").reset_index()

    @property
    def failed(self) -> pd.DataFrame:
        return self.trials[self.trials["status"] == "failed"]

    @property
    def models(self) -> list[str]:
        return [name for name in self._finished["model"].unique() if name != LOGIC]


def _summary(outcome: Outcome | None) -> dict[str, Any]:
    status, outcome = "missing" if outcome is None else "failed" if "error" in outcome else "done", outcome or {}
    overall = {
        metric: value
        for relation, subset, metric, value, _ in outcome.get("metrics", [])
        if relation is None and subset == "all"
    }
    choices, metric = outcome.get("choices", {}), "mrr" if "mrr" in overall else "ap"
    return {
        "status": status,
        "metric": metric if overall else None,
        "valid": choices.get("valid_mrr", choices.get("valid_ap")),
        "test": overall.get(metric),
        "lambda": choices.get("lambda"),
        "seconds": outcome.get("seconds"),
        "notes": " ".join(outcome.get("notes", [])),
        "error": outcome.get("error"),
    }
