"""Train on a source, and test on a target that shares none of its entities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neurosym.comparison.metrics import measure
from neurosym.comparison.scoring import Examination
from neurosym.comparison.transfers import CONTROL, SOURCE, TARGET
from neurosym.data.facts import Facts
from neurosym.data.folds import Fold
from neurosym.data.splits import Split, carved
from neurosym.errors import UserError
from neurosym.evaluation.fitted import Fitted
from neurosym.evaluation.predictor import Predictor
from neurosym.mining.patterns import detect
from neurosym.predictors.fitting import Fitter, Lesson
from neurosym.predictors.logic import reasoned
from neurosym.predictors.names import INDUCTIVE
from neurosym.settings import LOGIC, Training, Validating


@dataclass(frozen=True, eq=False)
class Saved:
    """A model without an entity table that is already trained."""

    name: str
    fitted: Fitted[Any]
    training: Training
    """For its control."""


@dataclass(eq=False)
class Transfer:
    """Gathers the scored facts and the metrics of every fold."""

    models: Mapping[str, str | Saved]
    lesson: Lesson
    validating: Validating
    p: float
    """The one at which the scored facts are kept."""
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
                if p == self.p:
                    self.facts.append(facts.assign(subset=subset, fold=number))


@dataclass(eq=False)
class _Stage:
    transfer: Transfer
    fold: Fold
    at_home: dict[Fitted[Any], pd.DataFrame] = field(default_factory=dict)
    """The source's scored facts, for the models that serve every p."""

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
        jointly = self._jointly(target)
        for name, model in transfer.models.items():
            is_inductive = isinstance(model, Saved) or model in INDUCTIVE
            fitted = (
                model.fitted
                if isinstance(model, Saved)
                else (self.on_source if is_inductive else jointly).fitted(model)
            )
            transfer.choices.setdefault(name, fitted.choices | {"fitted on": SOURCE if is_inductive else "both"})
            transfer.notes |= dict.fromkeys(f"{name} {note}" for note in fitted.notes)
            if is_inductive and fitted not in self.at_home:
                self.at_home[fitted] = here.of(name, fitted.predictor).facts
            yield self.at_home[fitted] if is_inductive else here.of(name, fitted.predictor).facts, SOURCE
            moved = fitted.predictor.given(target.train, same_entities=False) if is_inductive else fitted.predictor
            yield there.of(name, moved).facts, TARGET
            try:
                yield there.of(name, self._control(model, target)).facts, CONTROL
            except UserError:
                transfer.notes[f"{name} has no control where the target's evidence is too little to train on."] = None

    def _jointly(self, target: Split) -> Fitter:
        source = self.fold.source
        vocabulary = source.train.vocabulary.including(*target.train.vocabulary.axes[:2])
        train = Facts.join([part.over(vocabulary) for part in (source.train, target.train)]).sorted()
        return Fitter(
            train,
            (target if self.transfer.validating == TARGET else source).valid.over(vocabulary),
            self.transfer.lesson,
        )

    def _control(self, model: str | Saved, target: Split) -> Predictor:
        """It learns from the target alone, so it takes no rules from a file."""
        lesson, on_target = replace(self.transfer.lesson, weighted=None), self.transfer.validating == TARGET
        name, lesson = (
            (model.name, replace(lesson, how=model.training)) if isinstance(model, Saved) else (model, lesson)
        )
        train, valid = (target.train, target.valid) if on_target else carved(target.train, lesson.seed)
        if not len(train):
            raise UserError("no fact is left to train on.")
        predictor = Fitter(train, valid, lesson).fitted(name).predictor
        control: Predictor = predictor.given(target.train, same_entities=True) if name in INDUCTIVE else predictor
        return control
