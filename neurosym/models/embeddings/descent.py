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

RACE_SHARE = 0.9  # of the leader's metric, to stay in a race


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
        return cls(Optimiser(embedding, recipe.optimiser, recipe.rate), dict.fromkeys(recipe.weightings, 0))

    def is_finished(self, recipe: Recipe) -> bool:
        return not self.failures or self.epochs >= recipe.epochs

    def run(self, regime: Regime, seed: int, deadline: float, advance: Advance, checked: Callable[[], None]) -> None:
        """Train to the end or to the deadline, calling `checked` whenever this is in a state worth saving."""
        recipe, out_of_time = regime.recipe, bool(self.trials) and time.monotonic() > deadline
        while not self.is_finished(recipe) and not out_of_time:
            best = max((trial.quality[0] for trial in self.trials.values()), default=None)
            status = "" if best is None else f"validation {regime.validation.metric} {best:.3f}"
            for share in regime.epoch(self.optimiser, list(self.failures), np.random.default_rng([seed, self.epochs])):
                advance((self.epochs + share) / recipe.epochs, status)
                if out_of_time := time.monotonic() > deadline:
                    break
            self.epochs += 1
            if self.epochs % recipe.epochs_per_check == 0 or self.epochs == recipe.epochs or out_of_time:
                self._check(regime)
                checked()

    def _check(self, regime: Regime) -> None:
        recipe, embedding = regime.recipe, self.optimiser.embedding
        if recipe.averaging:
            self.average = self.average or {name: values.clone() for name, values in embedding.weights.items()}
            for name, values in embedding.weights.items():
                self.average[name].lerp_(values, 1 - recipe.averaging)
            embedding.constrain(self.average)
            embedding = replace(embedding, weights=self.average)
        for replica, weighting in enumerate(self.failures):
            candidate = embedding.replicas([replica])
            quality, best = regime.validation.quality(candidate), self.trials.get(weighting)
            better = best is None or quality > best.quality
            if best is not None and (recipe.least_progress or not recipe.keeps_best):
                progressed = quality[0] > best.quality[0] + recipe.least_progress
            else:
                progressed = better
            self.failures[weighting] = 0 if progressed else self.failures[weighting] + 1
            if better or not recipe.keeps_best:
                self.trials[weighting] = Trial(candidate, weighting, quality, self.epochs)
        self._stop(recipe)

    def _stop(self, recipe: Recipe) -> None:
        """Stop the replicas that make no progress, those far from the best λ and, in a race, those that trail."""
        leader = max(self.trials.values(), key=lambda trial: trial.quality)
        going = [weighting for weighting, failed in self.failures.items() if failed < recipe.patience]
        for epochs, places in recipe.narrowing:
            if self.epochs >= epochs:
                place = recipe.penalties.index
                going = [each for each in going if abs(place(each.penalty) - place(leader.weighting.penalty)) <= places]
        if recipe.race:
            going = [each for each in going if self.trials[each].quality[0] >= RACE_SHARE * leader.quality[0]]
            going = [each for each in going if self.epochs < recipe.race or each == leader.weighting]
            self.trials = {each: trial for each, trial in self.trials.items() if each in going or trial is leader}
        if len(going) < len(self.failures):
            replicas = [list(self.failures).index(weighting) for weighting in going]
            self.optimiser.keep(replicas)
            self.average = {name: values[replicas] for name, values in self.average.items()}
            self.failures = {weighting: self.failures[weighting] for weighting in going}
