"""Train one model: a short race among its plans, whose winner on validation goes on to the end."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from neurosym.errors import UserError
from neurosym.evaluation.fingerprints import plain_attributes
from neurosym.evaluation.learner import Fitted
from neurosym.evaluation.validation import DIVERGED
from neurosym.models.embeddings.descent import Descent, Regime, Trial
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.model import Model
from neurosym.models.embeddings.optimisers import Optimiser
from neurosym.models.embeddings.plans import Material, Plan, plans
from neurosym.models.embeddings.recipes import Recipe, Settings
from neurosym.models.popularity import Popular
from neurosym.progress import Advance
from neurosym.storage.records import Choices

CLEAR_LEAD = 1.2  # times popularity's MRR. A leader below that is joined by the floor
FLOOR_SHARE = 0.5  # of the time that is left


@dataclass(eq=False)
class Attempts:
    """The state of a race, from which it can be resumed."""

    planned_budget: float | None = None
    """The time budget that the plans were made for, which a resumed race keeps."""
    descents: dict[int, Descent] = field(default_factory=dict)
    """By the number of the plan: the leader's, the floor's, and the one whose heat it is."""
    heats: int = 0
    """How many are over."""
    seconds: float = 0.0
    cut_short: bool = False


def fit(
    model: Model,
    material: Material,
    how: Settings,
    seed: int,
    advance: Advance = lambda share, status: None,
    attempts: Attempts | None = None,
    save: Callable[[], None] = lambda: None,
) -> Fitted[Embedding]:
    """`save` is called at every check, and `attempts` resumes from what it was given."""
    attempts = attempts or Attempts(how.time_budget)
    entrants = plans(model, material, replace(how, time_budget=attempts.planned_budget))
    try:
        return _Race(entrants, material, seed, attempts, how.time_budget or math.inf, advance, save).run()
    except torch.OutOfMemoryError as error:
        raise UserError("the device ran out of memory. Lower --rank, or use --device cpu.") from error


@dataclass(eq=False)
class _Race:
    plans: list[Plan]
    material: Material
    seed: int
    attempts: Attempts
    budget: float
    advance: Advance
    save: Callable[[], None]

    def __post_init__(self) -> None:
        self.began = time.monotonic() - self.attempts.seconds
        first = self.plans[0].recipe
        self.validation = self.material.validation(first.validated)
        self.regimes: dict[int, Regime] = {}
        self.seconds_per_check: float | None = None
        self.heat_share = (first.race or first.epochs) / first.epochs  # of a whole training
        self.length = 1 + self.heat_share * (sum(not plan.recipe.is_floor for plan in self.plans) - 1)

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self.began

    @property
    def _leader(self) -> int:
        descents = self.attempts.descents
        return max((n for n in descents if not self.plans[n].recipe.is_floor), key=lambda n: descents[n].best.quality)

    def run(self) -> Fitted[Embedding]:
        attempts = self.attempts
        for number in range(attempts.heats, len(self.plans)):
            if not self.plans[number].recipe.is_floor:
                self._heat(number)
            elif number in attempts.descents or self._needs_floor():
                seconds = self._elapsed + FLOOR_SHARE * (self.budget - self._elapsed)
                self._train(number, self.plans[number].recipe.epochs, seconds, None)
            attempts.heats += 1
        self._train(self._leader, None, self.budget, self.length - 1)
        winner = max(attempts.descents, key=lambda number: attempts.descents[number].best.quality)
        best = attempts.descents[winner].best
        if best.quality == DIVERGED:
            raise UserError("training diverged: the scores are not finite numbers. Try another --rank or --seed.")
        choices = chosen(best, self._regime(winner).recipe, taught=self.material.lessons is not None)
        return self.validation.concluded(best.embedding, choices, best.quality[0], self._elapsed, attempts.cut_short)

    def _heat(self, number: int) -> None:
        share = (number + 1) * self.heat_share / self.length
        self._train(number, self.plans[number].recipe.race or None, share * self.budget, number * self.heat_share)
        for loser in set(self.attempts.descents) - {self._leader}:
            del self.attempts.descents[loser]
            self.regimes.pop(loser, None)

    def _needs_floor(self) -> bool:
        if self._elapsed >= self.budget:
            return False
        popularity = self.validation.quality(Popular(self.material.train))[0]
        lead = 1 if self.validation.labelled else CLEAR_LEAD  # on labelled data, every heat is a whole training
        is_behind = self.attempts.descents[self._leader].best.quality[0] < lead * popularity
        return is_behind and self._elapsed < self.budget

    def _regime(self, number: int) -> Regime:
        if number not in self.regimes:
            embedding = self.attempts.descents[number].optimiser.embedding
            self.regimes[number] = self.plans[number].regime(self.material, self.validation, embedding)
        return self.regimes[number]

    def _descent(self, number: int) -> Descent:
        if number not in self.attempts.descents:
            start = self.plans[number].start(self.material.train, self.seed)
            self.regimes[number] = self.plans[number].regime(self.material, self.validation, start)
            if self.seconds_per_check is None and self.budget < math.inf:
                self._rehearse(self.regimes[number], start)
            self.attempts.descents[number] = Descent.starting(start, self.regimes[number].recipe)
        return self.attempts.descents[number]

    def _rehearse(self, regime: Regime, start: Embedding) -> None:
        """A step that changes nothing, so that compiling is not charged to the budget, and a timed validation."""
        before, recipe = time.monotonic(), regime.recipe
        resting = Optimiser(start, replace(recipe, rate=0))
        next(regime.epoch(resting, recipe.weightings, np.random.default_rng(0)))
        stepped = time.monotonic()
        self.validation.quality(start.replica(0))
        self.began += stepped - before
        self.seconds_per_check = (time.monotonic() - stepped) * len(recipe.weightings)

    def _train(self, number: int, until: int | None, seconds: float, done: float | None) -> None:
        """Up to an epoch, and within the first so many seconds of the race. `done` counts the trainings before it."""
        descent, regime = self._descent(number), self._regime(number)

        def advance(share: float, status: str) -> None:
            by_work = 0 if done is None else (done + share) / self.length
            self.advance(min(max(by_work, self._elapsed / self.budget), 1), status)

        def checked() -> None:
            self.attempts.seconds = self._elapsed
            self.save()

        deadline = self.began + seconds - (self.seconds_per_check or 0)
        self.attempts.cut_short |= not descent.run(regime, self.seed, deadline, advance, checked, until)


def chosen(trial: Trial, recipe: Recipe, taught: bool) -> Choices:
    model = trial.embedding.model
    return {
        "rank": trial.embedding.rank,
        "lambda": trial.weighting.penalty if model.penalised else None,
        **plain_attributes(model),
        "regime": recipe.regime,
        **({"recipe": recipe.name} if recipe.name else {}),
        **({"relation_prediction": recipe.relation_prediction} if recipe.relation_prediction else {}),
        "epochs": trial.epochs,
        **({"rule_weight": trial.weighting.rules} if taught else {}),
    }
