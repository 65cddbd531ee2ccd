"""Fit small models in processes of their own, ahead of their turn. Their steps are too short to share among threads."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from neurosym.data.facts import Facts
from neurosym.evaluation.learner import Fitted, Learner, Task
from neurosym.models.embeddings.devices import device_for, thread_count
from neurosym.models.embeddings.learner import EmbeddingLearner
from neurosym.models.paths.learner import Paths
from neurosym.studies.sweep.workers import local_pool
from neurosym.studies.transfer.plan import Plan

MOST_FACTS = 100_000
MOST_WORKERS = 8  # about the fits of one fold

Starter = Callable[[Facts, Facts, Iterable[Learner]], Task]  # from train, valid, and the learners that will be asked


@dataclass(frozen=True, eq=False)
class _Started(Task):
    fits: Mapping[str, "Future[Fitted[Any]]"] = field(default_factory=dict)

    def fitted(self, learner: Learner, share: float = 1.0) -> Fitted[Any]:
        if (fit := self.fits.get(learner.fingerprint())) is None:
            return super().fitted(learner, share)
        with self.progress(learner.name, measured=False):
            return fit.result()


def _fit(learner: Learner, train: Facts, valid: Facts, seed: int) -> Fitted[Any]:
    task = Task(train, valid, seed, may_avoid_links=False)
    return replace(task, progress=lambda *_, **__: nullcontext(lambda share, status: None)).fitted(learner)


def _suits_one_core(learner: Learner) -> bool:
    """A time budget is meant for the whole machine."""
    if isinstance(learner, EmbeddingLearner):
        return learner.time_budget is None and device_for(learner.device).type == "cpu"
    return isinstance(learner, Paths) and learner.time_budget is None


@contextmanager
def starting_ahead(plan: Plan, seed: int) -> Iterator[Starter]:
    """A single fold has too few fits to pay for the processes."""
    workers = min(thread_count(), MOST_WORKERS)
    if workers == 1 or len(plan.folds) == 1 or len(plan.source) > MOST_FACTS:
        yield lambda train, valid, learners: Task(train, valid, seed, may_avoid_links=False)
        return
    pool = local_pool(workers)

    def started(train: Facts, valid: Facts, learners: Iterable[Learner]) -> Task:
        suited = {learner.fingerprint(): learner for learner in learners if _suits_one_core(learner)}
        fits = {key: pool.submit(_fit, learner, train, valid, seed) for key, learner in suited.items()}
        return _Started(train, valid, seed, may_avoid_links=False, fits=fits)

    try:
        yield started
    finally:
        pool.shutdown(kill_workers=True)
