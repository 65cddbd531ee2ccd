"""One trial: all that a worker needs in order to run it, the key that it is stored under, and the running."""

import hashlib
import json
import time
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from neurosym.comparison.metrics import measure
from neurosym.comparison.scoring import Examination
from neurosym.data.splits import Split
from neurosym.errors import UserError
from neurosym.latent.model import Model
from neurosym.latent.training import one_thread
from neurosym.logic.given import GivenRules
from neurosym.mining.patterns import detect
from neurosym.predictors.fitting import Fitter, Lesson
from neurosym.predictors.logic import reasoned
from neurosym.predictors.names import register_model, source_of
from neurosym.progress import Advance
from neurosym.settings import LOGIC, VERSION

_VERDICTS = np.array(["conflict", "false", "true", "unknown"])

Outcome = dict[str, Any]


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Problem:
    """A split with its rules. Its trials share one run of logic."""

    split: Split
    given: GivenRules
    share_in_train: float

    @cached_property
    def key(self) -> str:
        """Of contents alone, never of names or times."""
        rules, reasoning = [file.text for file in self.given.files], asdict(self.given.reasoning)
        parts = [part.digest() for part in self.split.parts().values()]
        if rules:  # a cap can only make these fail, whereas detected patterns are thinned to fit it
            reasoning |= {"seconds": None, "megabytes": None}
        return _digest(VERSION, parts, rules, reasoning, self.share_in_train)


@dataclass(frozen=True, eq=False)
class Trial:
    labels: dict[str, Any]
    """Its row in the tables: data, split, p, run, model and the training settings."""
    problem: Problem
    lesson: Lesson | None
    """None for logic."""
    added: tuple[tuple[str, Model], ...] = ()
    """The models from outside the package that it uses, which a worker has never heard of."""

    @cached_property
    def key(self) -> str:
        if self.lesson is None:
            return self.problem.key
        settings = {name: value for name, value in asdict(self.lesson.how).items() if name != "rule_file"}
        texts = [self.lesson.weighted and self.lesson.weighted.text, *(source_of(model) for _, model in self.added)]
        return _digest(self.problem.key, self.labels["model"], self.lesson.seed, settings, texts)

    @property
    def takes_gpu(self) -> bool:
        """Only on request: left to choose, the workers of a machine would all crowd onto its one GPU."""
        return self.lesson is not None and self.lesson.how.device == "cuda"

    def fitter(self, advance: Advance) -> Fitter:
        assert self.lesson
        for name, model in self.added:
            register_model(name, model)
        split = self.problem.split
        lesson = replace(self.lesson, how=replace(self.lesson.how, device="cuda" if self.takes_gpu else "cpu"))
        return Fitter(split.train, split.valid, lesson, progress=lambda name: nullcontext(advance))


def run_trial(trial: Trial, verdicts: str | None) -> Outcome:
    """`verdicts` has a digit for each test fact, from logic's trial; None if that failed."""
    start = time.monotonic()
    try:
        with one_thread():  # so that a result is the same on any number of workers
            outcome = _logic(trial.problem) if trial.lesson is None else _model(trial, verdicts)
    except Exception as error:  # whatever goes wrong in one trial, the others go on
        outcome = {"error": str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"}
    return outcome | {"seconds": round(time.monotonic() - start, 3)}


def _logic(problem: Problem) -> Outcome:
    split, given = problem.split, problem.given
    logic = reasoned(given, split, lambda: detect(split.train, given.reasoning, problem.share_in_train))
    verdicts = "".join(map(str, _VERDICTS.searchsorted(logic.bound.verdicts).tolist()))
    metrics = _measured(Examination(split, logic.bound.verdicts), LOGIC, logic.bound.predictor)
    return {
        "verdicts": verdicts,
        "metrics": metrics,
        "notes": list(logic.notes),
        "estimate": logic.bound.theory.estimate,
    }


def _model(trial: Trial, verdicts: str | None) -> Outcome:
    split, name = trial.problem.split, trial.labels["model"]
    fitted = trial.fitter(lambda share, status: None).fitted(name)
    codes = np.frombuffer((verdicts or "3" * len(split.test)).encode(), np.uint8) - ord("0")
    metrics = _measured(Examination(split, _VERDICTS[codes]), name, fitted.predictor)
    metrics = metrics if verdicts else [row for row in metrics if row[1] == "all"]
    return {"choices": fitted.choices, "metrics": metrics, "notes": list(fitted.notes), "had_verdicts": bool(verdicts)}


def _measured(examination: Examination, name: str, predictor: Any) -> list[list[Any]]:
    """Rows of relation, subset, metric, value and n. A single relation gets only AP and MRR."""
    metrics = measure(examination.of(name, predictor).facts).dropna(subset="value")
    metrics = metrics[metrics["relation"].isna() | metrics["metric"].isin(["ap", "mrr"])].drop(columns="predictor")
    rows: list[list[Any]] = metrics.astype(object).where(metrics.notna(), None).to_numpy().tolist()
    return rows
