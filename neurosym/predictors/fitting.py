"""Fit any model by its name."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

from neurosym.data.facts import Facts
from neurosym.evaluation.fitted import Fitted
from neurosym.latent.checkpoints import Checkpoint
from neurosym.latent.embedding import Embedding
from neurosym.latent.paths.training import fit_paths
from neurosym.latent.training import blanks, check_trainable, device_for, fit
from neurosym.logic.given import GivenRules
from neurosym.logic.library import RuleFile, find_rules
from neurosym.predictors.names import embedding_model
from neurosym.progress import Advance, progress
from neurosym.settings import HYBRID, MINED_RULES, PATHS, Training

EMBEDDING_SHARE = 0.7  # of the hybrid's time budget; the rest is for mining


@dataclass(frozen=True, eq=False)
class Lesson:
    """Everything that models learn by, apart from the facts."""

    how: Training
    seed: int
    given: GivenRules = field(default_factory=GivenRules)
    weighted: RuleFile | None = None
    """The file that `how.rule_file` names."""

    @classmethod
    def of(cls, how: Training, seed: int, given: GivenRules) -> "Lesson":
        embedding_model(how.base)
        return cls(
            how, seed if how.seed is None else how.seed, given, find_rules(how.rule_file) if how.rule_file else None
        )


@dataclass(eq=False)
class Fitter:
    """Fits each model once, so that the hybrid shares its parts with those that are asked for by themselves."""

    train: Facts
    valid: Facts
    lesson: Lesson
    checkpoint: Checkpoint | None = None
    progress: Callable[[str], AbstractContextManager[Advance]] = progress
    _done: dict[str, Fitted[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_trainable(self.train, self.valid, self.lesson.how)

    def fitted(self, name: str, share: float = 1.0) -> Fitted[Any]:
        """`share` is of the time budget."""
        how = self.lesson.how
        if name == HYBRID and name not in self._done:
            self._done[name] = self._hybrid()
        elif name not in self._done:
            with self.progress(name) as advance:
                budget = how.time_budget and max(share * how.time_budget, 0.001)
                self._done[name] = self._fit(name, replace(how, time_budget=budget), advance)
        return self._done[name]

    def _fit(self, name: str, how: Training, advance: Advance) -> Fitted[Any]:
        if name == PATHS:
            return fit_paths(self.train, self.valid, how, self.lesson.seed, advance)
        if name == MINED_RULES:
            from neurosym.mining.predictor import fit_rules  # numba takes a while to load

            return fit_rules((self.train, self.valid), how, self.lesson.seed, advance, self.lesson.weighted)
        return self._embedding(name, how, advance)

    def _embedding(self, name: str, how: Training, advance: Advance) -> Fitted[Embedding]:
        model, facts, checkpoint, attempts, notes = (
            embedding_model(name),
            (self.train, self.valid),
            self.checkpoint,
            None,
            [],
        )
        if checkpoint and checkpoint.is_resumable():
            attempts = checkpoint.load(blanks(model, *facts, how), device_for(how.device))
            notes.append(f"was resumed after epoch {attempts.descents[-1].epochs}.")
        fitted = fit(model, facts, how, self.lesson.seed, advance, attempts, checkpoint.save if checkpoint else None)
        return replace(fitted, notes=(*notes, *fitted.notes))

    def _hybrid(self) -> Fitted[Any]:
        from neurosym.predictors.hybrid import fit_hybrid

        base = self.lesson.how.base.lower()
        self.lesson.given.theory(self.train.vocabulary)  # a faulty rule file fails before the training
        parts = self.fitted(base, EMBEDDING_SHARE), self.fitted(MINED_RULES, 1 - EMBEDDING_SHARE)
        with self.progress(HYBRID):
            fitted = fit_hybrid(*parts, self.lesson.given, self.train, self.valid)
        return replace(fitted, choices={"base": base, **fitted.choices})
