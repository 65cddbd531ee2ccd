"""Train on a source, and test on a target that shares none of its entities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neurosym.comparison.metrics import measure
from neurosym.comparison.scoring import Examination
from neurosym.comparison.transfers import CONTROL, SOURCE, TARGET
from neurosym.data.facts import Facts
from neurosym.data.splits import Split, carved
from neurosym.errors import UserError
from neurosym.evaluation.fitted import Fitted
from neurosym.evaluation.predictor import Predictor
from neurosym.mining.patterns import detect
from neurosym.predictors.fitting import Fitter, Lesson
from neurosym.predictors.logic import reasoned
from neurosym.predictors.names import INDUCTIVE
from neurosym.settings import LOGIC, Validating


@dataclass(frozen=True, eq=False)
class Fold:
    source: Split
    targets: Mapping[float, Split]
    """By p, from the lowest."""
    share_in_train: float
    """Of the source, where that is known."""


@dataclass(eq=False)
class Transfer:
    """Gathers the scored facts and the metrics of every fold."""

    models: Mapping[str, str | Fitted[Any]]
    """A model's name, or one without an entity table that is already trained."""
    lesson: Lesson
    validating: Validating
    facts: list[pd.DataFrame] = field(default_factory=list)
    metrics: list[pd.DataFrame] = field(default_factory=list)
    choices: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    estimate: bool = False

    def add(self, number: int, fold: Fold) -> None:
        stage = _Stage(self, fold)
        for p, target in fold.targets.items():
            for facts, subset in stage.scored(target):
                metrics = measure(facts).query("subset == 'all'")
                true = facts.groupby("relation")["label"].sum()
                sizes = metrics["relation"].map(true).fillna(true.sum()).astype(int)
                self.metrics.append(metrics.assign(subset=subset, true=sizes, fold=number, p=p))
                if p == min(fold.targets):
                    self.facts.append(facts.assign(subset=subset, fold=number))


@dataclass(eq=False)
class _Stage:
    transfer: Transfer
    fold: Fold

    @cached_property
    def patterns(self) -> pd.DataFrame:
        return detect(self.fold.source.train, self.transfer.lesson.given.reasoning, self.fold.share_in_train)

    @cached_property
    def on_source(self) -> Fitter:
        return Fitter(self.fold.source.train, self.fold.source.valid, self.transfer.lesson)

    def scored(self, target: Split) -> Iterator[tuple[pd.DataFrame, str]]:
        """Each predictor's test facts, with their subset."""
        transfer, source = self.transfer, self.fold.source
        logic = reasoned(transfer.lesson.given, target, lambda: self.patterns)
        transfer.notes |= dict.fromkeys(logic.notes)
        transfer.estimate |= logic.bound.theory.estimate
        there, here = (
            Examination(target, logic.bound.verdicts),
            Examination(source, np.full(len(source.test), "unknown")),
        )
        yield there.of(LOGIC, logic.bound.predictor).facts, TARGET
        jointly, controls = self._jointly(target), self._controls(target)
        for name, model in transfer.models.items():
            is_inductive = not isinstance(model, str) or model in INDUCTIVE
            fitted = (self.on_source if is_inductive else jointly).fitted(model) if isinstance(model, str) else model
            transfer.choices.setdefault(name, fitted.choices | {"fitted on": SOURCE if is_inductive else "both"})
            transfer.notes |= dict.fromkeys(f"{name} {note}" for note in fitted.notes)
            moved = fitted.predictor.given(target.train, same_entities=False) if is_inductive else fitted.predictor
            yield here.of(name, fitted.predictor).facts, SOURCE
            yield there.of(name, moved).facts, TARGET
            if control := self._control(controls, name, model):
                yield there.of(name, control).facts, CONTROL

    def _jointly(self, target: Split) -> Fitter:
        source = self.fold.source
        vocabulary = source.train.vocabulary.including(*target.train.vocabulary.axes[:2])
        train = Facts.join([part.over(vocabulary) for part in (source.train, target.train)]).sorted()
        return Fitter(
            train,
            (target if self.transfer.validating == TARGET else source).valid.over(vocabulary),
            self.transfer.lesson,
        )

    def _controls(self, target: Split) -> Fitter | None:
        """None where the evidence is too little to train on."""
        train, valid = (
            (target.train, target.valid)
            if self.transfer.validating == TARGET
            else carved(target.train, self.transfer.lesson.seed)
        )
        try:
            return Fitter(train, valid, self.transfer.lesson) if len(train) else None
        except UserError:
            return None

    def _control(self, controls: Fitter | None, name: str, model: str | Fitted[Any]) -> Predictor | None:
        kind = model if isinstance(model, str) else model.choices["model"]
        if controls is None or (kind in INDUCTIVE and not controls.train.labels.any()):
            self.transfer.notes[f"{name} has no control where the target's evidence is too little to train on."] = None
            return None
        predictor: Any = controls.fitted(kind).predictor
        return predictor  # type: ignore[no-any-return]
