"""A learner from outside the package. It need only score triples in the ids of the facts that it was given."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from neurosym.data.facts import Facts, Ids, Scores, Triples, Vocabulary
from neurosym.errors import UserError
from neurosym.evaluation.fingerprints import plain_attributes, with_attributes
from neurosym.evaluation.labels import ByLabel
from neurosym.evaluation.learner import Fitted, Learner, Saved, Task
from neurosym.evaluation.predictor import Predictor, Queries, candidate_scores, checked_scores
from neurosym.evaluation.validation import Validation
from neurosym.reasoning.given import GivenRules
from neurosym.settings import Training


@dataclass(frozen=True, eq=False)
class _Matched(ByLabel):
    name: str
    predictor: Any
    vocabulary: Vocabulary

    def score_ids(self, ids: Ids) -> Scores:
        return checked_scores(self.name, self.predictor, Triples(self.vocabulary, ids))

    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> NDArray[np.floating[Any]]:
        queries = Queries(self.vocabulary, relation, anchors, "head" if for_subject else "tail")
        return candidate_scores(self.name, self.predictor, queries)

    def given(self, evidence: Facts, same_entities: bool) -> Self:
        evidence = evidence.within(evidence.vocabulary.with_relations_of(self.vocabulary))
        return replace(self, predictor=self.predictor.given(evidence, same_entities), vocabulary=evidence.vocabulary)

    def save(self, folder: Path) -> None:
        if hasattr(self.predictor, "save"):  # one that `load` rebuilds from the facts has nothing to save
            self.predictor.save(folder)


@dataclass(frozen=True, eq=False)
class PlugIn(Learner):
    label: str
    model: Learner

    @property
    def name(self) -> str:
        return self.label

    @property
    def inductive(self) -> bool:  # type: ignore[override]
        return self.model.inductive

    @property
    def settings(self) -> Collection[str]:
        return self.model.settings

    def configured(self, training: Training, rules: GivenRules) -> Self:
        return replace(self, model=self.model.configured(training, rules))

    def fit(self, task: Task) -> Fitted[ByLabel]:
        start, validation = time.monotonic(), Validation(task.train, task.valid)
        if not isinstance(found := self.model.fit(task), Predictor):
            raise UserError(
                f"the fit of {self.name} gave a {type(found).__name__}, which has no score(triples). "
                "Make fit return an object with that method."
            )
        predictor, choices = _Matched(self.name, found, task.train.vocabulary), plain_attributes(self.model)
        value = validation.quality(predictor)[0]
        return validation.concluded(predictor, choices | {"regime": "its own"}, value, time.monotonic() - start)

    def load(self, saved: Saved) -> ByLabel:
        return _Matched(self.name, with_attributes(self.model, saved.choices).load(saved), saved.train.vocabulary)
