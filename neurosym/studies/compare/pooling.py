"""Several runs on one test set: side by side, and pooled where only the seed differs."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS
from neurosym.errors import UserError
from neurosym.evaluation.predictor import SIDES
from neurosym.report.document import Document
from neurosym.report.reportable import Reportable
from neurosym.storage.files import PathLike
from neurosym.storage.migrations import POOL_FILE, newest_format
from neurosym.storage.records import Stored, read_record, write_record
from neurosym.studies.compare.results import Run


class _PoolRecord(Stored):
    runs: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Pool(Reportable):
    runs: Mapping[str, Run]
    metrics: pd.DataFrame
    """Every run's metrics, with `run`. Predictors whose settings differ get different names."""
    summary: pd.DataFrame
    """predictor, relation, subset, metric, mean, deviation, seeds."""
    scorecard: pd.DataFrame
    """Every run's, likewise, without those of a predictor that only repeats itself."""
    disagreement: pd.DataFrame
    """For each model with several seeds: of `n` test queries or facts, the share that they answer differently."""

    @classmethod
    def load(cls, folder: PathLike) -> "Pool":
        """That of `compare --runs`."""
        names = read_record(Path(folder, POOL_FILE), "pool", _PoolRecord)["runs"]
        return pool({name: Run.load(Path(folder, name)) for name in names})

    @staticmethod
    def announce(folder: Path, runs: list[str]) -> None:
        """Record that these folders in it hold the runs."""
        write_record(folder / POOL_FILE, {"format": newest_format(POOL_FILE), "kind": "runs", "runs": runs})

    def shareable(self) -> "Pool":
        return pool({name: run.shareable() for name, run in self.runs.items()})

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
        return {"runs": records, "metrics": self.metrics, "summary": self.summary, "disagreement": self.disagreement}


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
    cards, answers = [], defaultdict(list)
    for name, run in runs.items():
        for predictor, metrics in run.metrics.groupby("predictor", sort=False):
            shown = names[name, str(predictor)]
            identity = (shown, run.facts.loc[run.facts["predictor"] == predictor, "score"].to_numpy().tobytes())
            pieces.append(metrics.assign(predictor=shown, run=name, repeated=identity in seen))
            if identity not in seen and len(run.scorecard):
                cards.append(run.scorecard[run.scorecard["predictor"] == predictor].assign(predictor=shown, run=name))
            if identity not in seen and predictor in run.models:
                answers[shown].append(_best_answers(run, str(predictor)))
            seen.add(identity)
    metrics = pd.concat(pieces, ignore_index=True)
    grouped = metrics[~metrics.pop("repeated")].groupby(
        ["predictor", "relation", "subset", "metric"], dropna=False, sort=False
    )
    summary = grouped["value"].agg(mean="mean", deviation="std", seeds="count").reset_index()
    return Pool(runs, metrics, summary, pd.concat(cards) if cards else pd.DataFrame(), _disagreement(answers))


def _best_answers(run: Run, model: str) -> pd.Series:
    """The top candidate of each ranked test query, with "" for the right one. Or else the yes or no for each fact."""
    facts = run.facts[run.facts["predictor"] == model].set_index(COLUMNS)
    if "head_rank" not in facts:
        return facts["accepted"].dropna()
    ranked = pd.concat({side: facts["head_rank"].dropna() for side in SIDES}).index
    rivals = run.rivals[(run.rivals["predictor"] == model) & (run.rivals["rank"] == 1)]
    return rivals.set_index(["side", *COLUMNS])["rival"].reindex(ranked, fill_value="")


def _disagreement(answers: Mapping[str, list[pd.Series]]) -> pd.DataFrame:
    """`any` is the share on which not all seeds agree, and `pair` that on which two of them differ, in the mean."""
    rows = []
    for model, of_seeds in answers.items():
        table = pd.concat(of_seeds, axis=1, join="inner").to_numpy()
        if len(of_seeds) > 1 and len(table):
            pairs = [np.mean(one != other) for one, other in combinations(table.T, 2)]
            rows.append((model, len(of_seeds), len(table), (table != table[:, :1]).any(axis=1).mean(), np.mean(pairs)))
    return pd.DataFrame(rows, columns=["predictor", "seeds", "n", "any", "pair"])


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
