"""The results of a sweep, and its folder: a plan, and a file for each finished trial."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from neurosym.errors import UserError
from neurosym.files import PathLike, read_record, write_record
from neurosym.settings import LOGIC

FORMAT = 1
RECORD_FILE, TRIALS_FOLDER = "sweep.json", "trials"
SETTING = ["data", "split", "p", "logic"]
_REQUIRED = ("title", "rules", "notes", "versions", "trials")
_LABELS = [*SETTING, "run", "model", "rank"]


def write_outcome(folder: Path, key: str, labels: dict[str, Any], outcome: dict[str, Any]) -> None:
    write_record(folder / TRIALS_FOLDER / f"{key}.json", {"format": FORMAT, **labels, **outcome}, compact=True)


def read_outcome(folder: Path, key: str) -> dict[str, Any] | None:
    """None if it is missing or damaged, and so has to be run."""
    try:
        return read_record(folder / TRIALS_FOLDER / f"{key}.json", "sweep", FORMAT)
    except UserError:
        return None


@dataclass(frozen=True, eq=False, repr=False)
class SweepResults:
    record: dict[str, Any]
    trials: pd.DataFrame
    """A row for each: its key and settings, `status`, `valid`, `test`, `metric`, `lambda`, `seconds` and `error`."""
    metrics: pd.DataFrame
    """key, relation, subset, metric, value, n."""

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Also of a sweep that is unfinished."""
        record, rows, metrics = read_record(Path(folder) / RECORD_FILE, "sweep", FORMAT, _REQUIRED), [], {}
        for planned in record.pop("trials"):
            outcome = read_outcome(Path(folder), planned["key"])
            rows.append(planned | _summary(outcome))
            metrics[planned["key"]] = (outcome or {}).get("metrics", [])
        trials = pd.DataFrame(rows).astype({"rank": "Int64", "p": float, "valid": float, "test": float})
        columns = ["key", "relation", "subset", "metric", "value", "n"]
        return cls(
            record,
            trials,
            pd.DataFrame([(key, *row) for key in metrics for row in metrics[key]], columns=columns).astype(
                {"value": float}
            ),
        )

    @property
    def paths(self) -> list[str]:
        """The files and folders that it names."""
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

    def table(self, by_rank: bool = False, subset: str = "all") -> pd.DataFrame:
        """The mean and the deviation over runs of the chosen trials' test metric."""
        overall = self.metrics[self.metrics["relation"].isna() & (self.metrics["subset"] == subset)]
        chosen = self.chosen(by_rank).merge(overall[["key", "metric", "value"]], how="left", on=["key", "metric"])
        grouped = chosen.groupby([*SETTING, "model", *["rank"] * by_rank, "metric"], dropna=False, sort=False)
        return grouped["value"].agg(mean="mean", deviation="std", runs="count").reset_index()

    @property
    def failed(self) -> pd.DataFrame:
        return self.trials[self.trials["status"] == "failed"]

    @property
    def models(self) -> list[str]:
        return [name for name in self._finished["model"].unique() if name != LOGIC]


def _summary(outcome: dict[str, Any] | None) -> dict[str, Any]:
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
