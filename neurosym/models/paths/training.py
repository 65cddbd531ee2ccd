"""The training loop of the path model."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from neurosym.data.facts import Facts, Ids
from neurosym.errors import UserError
from neurosym.evaluation.learner import Fitted, Note, Task
from neurosym.evaluation.validation import DIVERGED, MOST_VALIDATED, Validation
from neurosym.models.embeddings.memory import check_memory
from neurosym.models.embeddings.threads import side_by_side
from neurosym.models.paths import sizes
from neurosym.models.paths.descent import Descent
from neurosym.models.paths.hiding import Hiding
from neurosym.models.paths.learner import Paths
from neurosym.models.paths.network import Network, Shape
from neurosym.models.paths.predictor import PathModel

RATE, DECAY = 0.01, 0.01
CHECKS, VALIDATED_PER_SECOND, FEWEST_VALIDATED = 4, 5, 100  # the second is of a time budget
SHARDS = 2  # of a step that ranks, for threads to work on side by side
UPDATE_SHARE = 0.15  # of the usual steps and rate: the least where an earlier network is trained on
AVERAGED_SPANS = 20  # the result is a running average over about this part of the steps
_SEEDING = threading.Lock()  # torch's layers draw from one generator, which a worker's threads share


@dataclass(frozen=True, eq=False)
class Course:
    """One training, with the sizes that follow from its task."""

    task: Task
    how: Paths
    shape: Shape
    avoids_links: bool

    @classmethod
    def of(cls, task: Task, how: Paths) -> Self:
        train, valid = task.train, task.valid
        shape = task.start.predictor.network.shape if task.start else sizes.shape_for(train, valid, how)
        return cls(task, how, shape, task.avoids_links)

    @cached_property
    def _hiding(self) -> Hiding:
        return Hiding(self.task.train, self.task.valid, self.avoids_links)

    @cached_property
    def _new(self) -> Ids:
        """The examples that no earlier network has learned."""
        true, start = self._hiding.true, self.task.start
        is_old = true.among(start.facts.within(true.vocabulary)) if start else np.zeros(len(true), dtype=bool)
        return np.flatnonzero(np.tile(~is_old, 2))

    @cached_property
    def _order(self) -> Ids:
        """Of the examples. The new ones are repeated, up to half of all, but only a few times."""
        every, new = np.arange(len(self._hiding.examples)), self._new
        repeats = min((len(every) - len(new)) // max(len(new), 1) - 1, sizes.MOST_REPEATS)
        return np.random.default_rng(self.task.seed).permutation(np.append(every, np.tile(new, max(repeats, 0))))

    @cached_property
    def _batch(self) -> int:
        return self.how.batch or sizes.queries_per_step(len(self._order), not self.shape.conditioned)

    @cached_property
    def _share(self) -> float:
        """Of a whole training."""
        if not (self.task.start and self.shape.conditioned):
            return UPDATE_SHARE if self.task.start else 1
        return min(max(2 * np.isin(self._order, self._new).mean(), UPDATE_SHARE), 1)

    @cached_property
    def steps(self) -> int:
        per_epoch = (len(self._order) if self.shape.conditioned else self._hiding.links.size) / self._batch
        if self.how.epochs:
            return self.how.epochs * math.ceil(per_epoch)
        return math.ceil(self._share * self.how.effort * sizes.usual_steps(per_epoch, not self.shape.conditioned))

    def _first(self) -> Descent:
        shape, task, links = self.shape, self.task, self._hiding.links
        rows = self._batch * min(shape.depth * shape.kept, links.size) + links.size
        check_memory(8 * shape.depth * shape.width * (3 * shape.width + rows), f"paths at rank {shape.width}")
        with _SEEDING, torch.random.fork_rng([]):
            torch.manual_seed(task.seed)
            network = Network(len(task.train.vocabulary.relations), shape)
        if task.start:
            earlier: PathModel = task.start.predictor
            relations = task.train.vocabulary.ids_in(earlier.vocabulary)[1]
            network.take_over(earlier.network, np.where(earlier.learned[relations], relations, -1))
        return Descent.starting(network, DECAY if self.how.penalty is None else self.how.penalty)

    def _gradients(self, descent: Descent, shard: int) -> tuple[Tensor, ...]:
        network, random = descent.network, np.random.default_rng([self.task.seed, descent.steps, shard])
        if self.shape.conditioned:
            places = descent.steps * self._batch + np.arange(shard, self._batch, SHARDS)
            loss = self._hiding.ranking_loss(network, self._order[places % len(self._order)], random)
        else:
            loss = self._hiding.labelled_loss(network, self._batch, random)
        return torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)

    def _stepping(self, descent: Descent, steps: int, clock: Callable[[], float]) -> Iterator[float]:
        """Yields the share that is done: of the steps or, by the `clock`, of the time. The rate falls with it."""
        shards = min(SHARDS, self._batch) if self.shape.conditioned else 1
        with side_by_side(shards) as each:
            done = min(max(descent.steps / steps, clock()), 1 - 1e-9)
            while done < 1:
                rate = self._share * (self.how.rate or RATE) * min(1, 0.1 + 30 * done, 1.5 * (1 - done))
                gradients = list(each(partial(self._gradients, descent), range(shards)))
                descent.step(gradients, rate, min(AVERAGED_SPANS * done / max(descent.steps, 1), 1))
                done = min(max(descent.steps / steps, clock()), 1)
                yield done

    def trained(self, name: str) -> Fitted[PathModel]:
        task, descent, notes, budget = self.task, self._first(), [], self.how.time_budget or math.inf
        if task.checkpoint and task.checkpoint.is_resumable():
            descent.unpack(*task.checkpoint.load())
            notes.append(Note(f"was resumed after step {descent.steps:,}."))
        most = int(max(min(budget * VALIDATED_PER_SECOND, MOST_VALIDATED * min(self.how.effort, 1)), FEWEST_VALIDATED))
        validation, checks = Validation(task.train, task.valid, most), max(round(CHECKS * self._share), 1)
        with task.progress(name) as advance:
            self._gradients(descent, 0)  # so that compiling is not charged to the budget
            began = time.monotonic() - descent.seconds
            for done in self._stepping(descent, self.steps, lambda: (time.monotonic() - began) / budget):
                advance(done, f"validation {validation.metric} {descent.quality[0]:.3f}" if descent.checks else "")
                if done * checks >= descent.checks + 1:
                    descent.checks = math.floor(done * checks)
                    descent.note(validation.quality(self._model(descent.average, exact=False)))
                descent.seconds = time.monotonic() - began
                if task.checkpoint and done < 1:
                    task.checkpoint.save(descent.packed)
        if descent.quality == DIVERGED:
            raise UserError(
                "training diverged: the scores are not finite numbers. Try a lower rate, or another --seed."
            )
        choices = {
            "rank": self.shape.width,
            "layers": self.shape.depth,
            "regime": "hidden facts",
            "steps": descent.steps,
        }
        choices |= {"avoids_links": True} if self.avoids_links else {}
        model, cut_short = self._model(descent.best), descent.steps < self.steps
        fitted = validation.concluded(model, choices, descent.quality[0], descent.seconds, cut_short)
        return replace(fitted, notes=(*notes, *fitted.notes))

    def repeated(self, steps: int, facts: Facts, name: str) -> PathModel:
        """On other facts, for so many steps, whatever valid says."""
        course = replace(self, task=replace(self.task, train=facts))
        descent = course._first()
        with self.task.progress(name) as advance:
            for done in course._stepping(descent, steps, lambda: 0):
                advance(done, "")
        return course._model(descent.average)

    def _model(self, network: Network, exact: bool = True) -> PathModel:
        return PathModel.of(network, self.task.train, self.avoids_links, exact)
