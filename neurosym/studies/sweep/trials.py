"""One trial: all that a worker needs in order to run it, the key that it is stored under, and the running."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from neurosym.data.facts import Triples
from neurosym.data.splits import Split
from neurosym.errors import UserError
from neurosym.evaluation.evaluate import Evaluation, Evaluator, evaluate
from neurosym.evaluation.fingerprints import fingerprint
from neurosym.evaluation.learner import Learner, Task
from neurosym.evaluation.metrics import weights_of
from neurosym.evaluation.predictor import SIDES
from neurosym.evaluation.sampling import sampling_interval
from neurosym.mining.found import Found
from neurosym.models.bound import detected_rules, logic_bound
from neurosym.models.embeddings.devices import one_thread
from neurosym.models.logic import Logic
from neurosym.progress import Advance
from neurosym.reasoning.given import GivenRules
from neurosym.settings import LOGIC, VERSION, SampleSize
from neurosym.studies.sweep.results import Outcome

_VERDICTS = np.array(["conflict", "false", "true", "unknown"])
_MEASURES = "entailed filter"  # a part of every key, so that no trial with another filter is taken for done


@dataclass(frozen=True, eq=False)
class Problem:
    """A split with its rules. Its trials share one run of logic."""

    split: Split
    given: GivenRules
    share_in_train: float
    seed: int
    test_facts: SampleSize = None

    def evaluator(self, verdicts: np.ndarray | None = None, proven: Triples | None = None) -> Evaluator:
        return Evaluator(self.split, verdicts, proven, test_facts=self.test_facts, seed=self.seed)

    @cached_property
    def key(self) -> str:
        """Of contents alone, never of names or times."""
        parts = [part.digest() for part in self.split.parts().values()]
        rules = [self.given, self.split.found_rules, self.split.premises and self.split.premises.digest()]
        # A cap can only make given rules fail, whereas found rules are thinned to fit it.
        caps = ("seconds", "megabytes") if self.given.files else ()
        weights = self.evaluator().weights
        sample = [int(np.count_nonzero(weights)), self.seed] if weights.max() > 1 else []
        return fingerprint([VERSION, _MEASURES, parts, rules, self.share_in_train, *sample], ignoring=caps)

    def task(self, advance: Advance = lambda share, status: None) -> Task:
        train, valid = self.split.train, self.split.valid
        detected = partial(detected_rules, self.split, self.given.reasoning, self.share_in_train)
        return Task(train, valid, self.seed, progress=lambda *_, **__: nullcontext(advance), detected=detected)


@dataclass(frozen=True, eq=False)
class Trial:
    labels: dict[str, Any]
    """Its row in the tables: data, split, p, run, model and the training settings."""
    problem: Problem
    learner: Learner | None
    """None for logic."""

    @cached_property
    def key(self) -> str:
        if self.learner is None:
            return self.problem.key
        return fingerprint([self.problem.key, self.problem.seed, self.learner])


def run_trial(trial: Trial, logic: Outcome) -> Outcome:
    """`logic` is the outcome of logic's trial on the same problem, which has no verdicts if it failed."""
    start = time.monotonic()
    try:
        with one_thread():  # so that a result is the same on any number of workers
            outcome = _model(trial.learner, trial.problem, logic) if trial.learner else _logic(trial.problem)
    except Exception as error:  # whatever goes wrong in one trial, the others go on
        outcome = {"error": str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"}
    return outcome | {"seconds": round(time.monotonic() - start, 3)}


def _logic(problem: Problem) -> Outcome:
    split, given = problem.split, problem.given
    bound = logic_bound(given, split, Found(split, given.reasoning, problem.share_in_train))
    proven = _proven_rivals(bound.logic, split)
    evaluation = evaluate(LOGIC, bound.learner, problem.task(), problem.evaluator(bound.logic.verdicts, proven))
    return {
        "verdicts": "".join(map(str, _VERDICTS.searchsorted(bound.logic.verdicts).tolist())),
        "proven": proven.ids.tolist(),
        "metrics": _rows(evaluation.metrics),
        "notes": [*split.notes, *bound.notes, *_sampled(evaluation)],
        "estimate": bound.logic.theory.estimate,
    }


def _sampled(evaluation: Evaluation) -> Iterator[str]:
    if sample := evaluation.sample:
        margin = sampling_interval(0.5, weights_of(evaluation.facts))[1] - 0.5  # it is widest there
        yield (
            f"The ranks are of a sample of {sample['ranked']:,} of the {sample['of']:,} true test facts, drawn by "
            f"relation. The 95% interval of an MRR on all of them is at most ±{margin:.3f}; metrics.parquet has each "
            "as mrr_low and mrr_high. To rank more, set test_facts."
        )


def _proven_rivals(logic: Logic, split: Split) -> Triples:
    """All that the entailed filter needs, which is often little of all that is proven."""
    if not logic.ranked:
        return split.test.triples[:0]
    proven, size = logic.proven[~logic.proven.among(split.facts)], len(split.test.vocabulary.entities)
    deducible = split.test[np.isin(logic.verdicts, ("true", "false"))]
    shared = [np.isin(proven.asking_for(side).keys // size, deducible.asking_for(side).keys // size) for side in SIDES]
    return proven[np.any(shared, axis=0)]


def _model(learner: Learner, problem: Problem, logic: Outcome) -> Outcome:
    verdicts = logic.get("verdicts")
    proven = Triples(problem.split.test.vocabulary, np.array(logic.get("proven", []), np.int64).reshape(-1, 3))
    words = _VERDICTS[np.frombuffer(verdicts.encode(), np.uint8) - ord("0")] if verdicts else None
    evaluator = replace(problem.evaluator(words, proven), signatures=problem.given.signatures(problem.split.train))
    evaluation = evaluate(learner.name, learner, problem.task(), evaluator)
    return {
        "choices": evaluation.fitted.choices,
        "metrics": _rows(evaluation.metrics if verdicts else evaluation.metrics.query("subset == 'all'")),
        "notes": [note.text for note in evaluation.notes],
        "had_verdicts": bool(verdicts),
    }


def _rows(metrics: pd.DataFrame) -> list[Any]:
    """A single relation gets only AP and MRR."""
    metrics = metrics.dropna(subset="value").drop(columns="predictor")
    metrics = metrics[metrics["relation"].isna() | metrics["metric"].isin(["ap", "mrr"])]
    return list(metrics.astype(object).where(metrics.notna(), None).to_numpy().tolist())
