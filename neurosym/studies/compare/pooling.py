"""Several runs on one test set: side by side, and pooled where only the seed differs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from neurosym.data.facts import COLUMNS
from neurosym.errors import UserError
from neurosym.report.document import Document
from neurosym.report.reportable import Reportable
from neurosym.studies.compare.results import Run


@dataclass(frozen=True, eq=False, repr=False)
class Pool(Reportable):
    runs: Mapping[str, Run]
    metrics: pd.DataFrame
    """Every run's metrics, with `run`. Predictors whose settings differ get different names."""
    summary: pd.DataFrame
    """predictor, relation, subset, metric, mean, deviation, seeds."""

    @property
    def first(self) -> Run:
        return next(iter(self.runs.values()))

    def document(self) -> Document:
        from neurosym.studies.compare.report.several import pool_document

        return pool_document(self)

    def as_table(self) -> pd.DataFrame:
        return self.summary

    def as_mapping(self) -> Mapping[str, object]:
        records = {name: run.record for name, run in self.runs.items()}
        return {"runs": records, "metrics": self.metrics, "summary": self.summary}


def training_seed(run: Run) -> int:
    seed = run.record["training"]["seed"]
    return int(run.record["seed"] if seed is None else seed)


def pool(runs: Mapping[str, Run]) -> Pool:
    first, *others = runs
    tests = {name: run.test[[*COLUMNS, "label"]].reset_index(drop=True) for name, run in runs.items()}
    if differing := [name for name in others if not tests[name].equals(tests[first])]:
        raise UserError(
            f"{first} and {differing[0]} have different test sets, so they cannot be pooled. "
            "To vary only the training, keep the data, the split and --seed, and change --training-seed."
        )
    names, pieces, seen = _predictor_names(runs), [], set()
    for name, run in runs.items():
        for predictor, metrics in run.metrics.groupby("predictor", sort=False):
            shown = names[name, str(predictor)]
            identity = (shown, run.facts.loc[run.facts["predictor"] == predictor, "score"].to_numpy().tobytes())
            pieces.append(metrics.assign(predictor=shown, run=name, repeated=identity in seen))
            seen.add(identity)
    metrics = pd.concat(pieces, ignore_index=True)
    grouped = metrics[~metrics.pop("repeated")].groupby(
        ["predictor", "relation", "subset", "metric"], dropna=False, sort=False
    )
    return Pool(runs, metrics, grouped["value"].agg(mean="mean", deviation="std", seeds="count").reset_index())


def _settings(run: Run, predictor: str) -> dict[str, Any]:
    """What has to agree for two results to be pooled. The rules decide which facts are deducible."""
    record, model = run.record, run.record["models"].get(predictor, {})
    training = {name: value for name, value in record["training"].items() if name not in ("seed", "device")}
    own = {"rank": model.get("rank"), "protocol": model.get("protocol", training["protocol"])}
    of_model = {} if predictor not in run.models else training | own
    seen = record["data"]["sha256"]["train" if record["split"] else "train+valid"]  # a seed may carve out valid
    rules = [
        sorted(record["rules"]["files"].values()),
        *map(record["reasoning"].get, ("min_confidence", "min_support")),
    ]
    shared = {"logic sees": record["reasoning"]["sees"], "rules": [rules], "data": [seen]}
    shared["test facts"] = record["test_sample"]["ranked"] if record["test_sample"] else "all"
    return of_model | shared | {"filter": "entailed" if record["entailed_filter"] else "usual"}


def _predictor_names(runs: Mapping[str, Run]) -> dict[tuple[str, str], str]:
    """For each run and predictor, its name with the settings that set it apart."""
    names = {}
    for predictor in dict.fromkeys(each for run in runs.values() for each in run.predictors):
        settings = {name: _settings(run, predictor) for name, run in runs.items() if predictor in run.predictors}
        for name, own in settings.items():
            apart = [key for key in own if len({json.dumps(other.get(key)) for other in settings.values()}) > 1]
            words = []
            for key in apart:
                earliest = next(other for other in settings if settings[other].get(key) == own[key])
                value = f"of {earliest}" if isinstance(own[key], list) else own[key]
                words.append(f"{key.replace('_', ' ')} {'none' if value is None else value}")
            names[name, predictor] = f"{predictor} ({', '.join(words)})" if words else predictor
    return names
