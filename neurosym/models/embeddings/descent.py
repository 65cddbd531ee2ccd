"""The training loop: a replica for each weighting, each stopped early on validation. It can be saved and resumed."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from neurosym.evaluation.validation import Quality, Validation
from neurosym.models.embeddings.embedding import Embedding, Weights
from neurosym.models.embeddings.optimisers import Optimiser
from neurosym.models.embeddings.recipes import Recipe, Weighting
from neurosym.progress import Advance

LEAST_FOR_NARROWING = 0.2  # of the validation metric. Near chance, the λ that leads says nothing


class Regime(Protocol):
    """A loss, with its batches and its validation metric."""

    @property
    def recipe(self) -> Recipe: ...

    @property
    def validation(self) -> Validation: ...

    def epoch(
        self, optimiser: Optimiser, weightings: Sequence[Weighting], random: np.random.Generator
    ) -> Iterator[float]:
        """Take the steps of one epoch, yielding the share that is done after each."""


@dataclass(frozen=True, eq=False)
class Trial:
    """The result for one weighting."""

    embedding: Embedding
    weighting: Weighting
    quality: Quality
    epochs: int


@dataclass(eq=False)
class Descent:
    """Everything that training needs to go on."""

    optimiser: Optimiser
    failures: dict[Weighting, int]
    """For each weighting still in training, the checks since it last made progress."""
    epochs: int = 0
    average: Weights = field(default_factory=dict)
    trials: dict[Weighting, Trial] = field(default_factory=dict)

    @classmethod
    def starting(cls, embedding: Embedding, recipe: Recipe) -> "Descent":
        return cls(Optimiser(embedding, recipe), dict.fromkeys(recipe.weightings, 0))

    @property
    def best(self) -> Trial:
        return max(self.trials.values(), key=lambda trial: trial.quality)

    def run(
        self,
        regime: Regime,
        seed: int,
        deadline: float,
        advance: Advance,
        checked: Callable[[], None],
        until: int | None = None,
    ) -> bool:
        """Train to the end or `until` an epoch, and tell whether that was before the deadline.

        `checked` is called whenever this is in a state worth saving.
        """
        recipe, out_of_time = regime.recipe, bool(self.trials) and time.monotonic() > deadline
        last, share = until or recipe.epochs, 1.0
        while self.failures and self.epochs < last and not out_of_time:
            status = f"validation {regime.validation.metric} {self.best.quality[0]:.3f}" if self.trials else ""
            for share in regime.epoch(self.optimiser, list(self.failures), np.random.default_rng([seed, self.epochs])):
                advance((self.epochs + share) / recipe.epochs, status)
                if out_of_time := time.monotonic() > deadline:
                    break
            self.epochs += 1
            self._average(recipe, share)
            if self.epochs % recipe.epochs_per_check == 0 or self.epochs == last or out_of_time:
                self._check(regime)
                checked()
        return share == 1 and (not self.failures or self.epochs >= last)

    def _average(self, recipe: Recipe, share: float) -> None:
        """Over a window that grows with the epochs (Shamir and Zhang, 2013). `share` of this epoch was trained."""
        if not recipe.averaging or self.epochs == 1:
            return
        embedding = self.optimiser.embedding
        self.average = self.average or {name: values.clone() for name, values in embedding.weights.items()}
        for name, values in embedding.weights.items():
            self.average[name].lerp_(values, share * recipe.averaging / (self.epochs + recipe.averaging - 1))
        embedding.constrain(self.average)

    def _check(self, regime: Regime) -> None:
        recipe, embedding = regime.recipe, self.optimiser.embedding
        embedding = replace(embedding, weights=self.average or embedding.weights)
        for replica, weighting in enumerate(self.failures):
            quality, best = regime.validation.quality(embedding.replica(replica)), self.trials.get(weighting)
            better = best is None or quality > best.quality
            if best is not None and (recipe.least_progress or not recipe.keeps_best):
                progressed = quality[0] > best.quality[0] + recipe.least_progress
            else:
                progressed = better
            self.failures[weighting] = 0 if progressed else self.failures[weighting] + 1
            if better or not recipe.keeps_best:
                self.trials[weighting] = Trial(embedding.replicas([replica]), weighting, quality, self.epochs)
        self._stop(recipe)

    def _stop(self, recipe: Recipe) -> None:
        """Stop the replicas that make no progress, and those far from the best λ."""
        leader = self.best
        going = [weighting for weighting, failed in self.failures.items() if failed < recipe.patience]
        for epochs, places in recipe.narrowing:
            if self.epochs >= epochs and leader.quality[0] >= LEAST_FOR_NARROWING:
                place = recipe.penalties.index
                going = [each for each in going if abs(place(each.penalty) - place(leader.weighting.penalty)) <= places]
        if len(going) < len(self.failures):
            replicas = [list(self.failures).index(weighting) for weighting in going]
            self.optimiser.keep(replicas)
            self.average = {name: values[replicas] for name, values in self.average.items()}
            self.failures = {weighting: self.failures[weighting] for weighting in going}
