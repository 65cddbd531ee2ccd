"""The baseline that knows only how common each answer is."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from neurosym.data.facts import Facts, Ids, Scores, Vocabulary
from neurosym.data.groups import members
from neurosym.evaluation.candidates import Sparse
from neurosym.evaluation.labels import ByLabel
from neurosym.evaluation.learner import Fitted, Learner, Saved, Task
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.validation import Validation
from neurosym.progress import part
from neurosym.rules.confidence import labelled_relations
from neurosym.settings import POPULARITY


def answer_counts(facts: Facts) -> sparse.csr_array:
    """(directed relations, entities): how often each entity is the object and, in the second half, the subject."""
    (_, relations, answers), vocabulary = facts.both_ways().T, facts.vocabulary
    shape = (2 * len(vocabulary.relations), len(vocabulary.entities))
    return sparse.csr_array((np.ones(len(answers)), (relations, answers)), shape)


@dataclass(frozen=True, eq=False)
class Popular(ByLabel):
    """How often a candidate answers the relation or, where that has false facts, its share of true ones."""

    evidence: Facts

    @property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return self.evidence.vocabulary

    @cached_property
    def _counts(self) -> tuple[sparse.csr_array, sparse.csr_array, np.ndarray]:
        facts, every = self.evidence, answer_counts(self.evidence)
        return answer_counts(facts[facts.labels]) if facts.has_false else every, every, labelled_relations(facts)

    def _of_candidates(self, relation: int, for_subject: bool) -> Scores:
        *counts, labelled = self._counts
        directed = relation + len(labelled) if for_subject else relation
        true, every = (each[[directed]].toarray()[0] for each in counts)
        return np.asarray(
            np.where(every > 0, true / every.clip(min=1), true.sum() / every.sum()) if labelled[relation] else true
        )

    def score_ids(self, ids: Ids) -> Scores:
        """That of the object."""
        scores = np.empty(len(ids))
        for rows in filter(len, members(ids[:, 1])):
            scores[rows] = self._of_candidates(ids[rows[0], 1], for_subject=False)[ids[rows, 2]]
        return scores

    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> Scores:
        scores = self._of_candidates(relation, for_subject)
        return np.broadcast_to(scores, (len(anchors), len(scores)))

    def sparse_scores(self, queries: Queries) -> Sparse | None:
        if queries.vocabulary is not self.vocabulary:
            return None
        shared = self._of_candidates(queries.relation, queries.side == "head")
        return Sparse(len(queries.anchors), shared, np.zeros(0, dtype=np.int64), np.zeros(0))

    def given(self, evidence: Facts, same_entities: bool) -> Self:
        return replace(self, evidence=evidence)

    def save(self, folder: Path) -> None:
        """The folder's facts are all that it needs."""


class Popularity(Learner):
    name = POPULARITY
    inductive = True

    def fit(self, task: Task) -> Fitted[Popular]:
        start, predictor = time.monotonic(), Popular(task.train)
        with task.progress(self.name, measured=False):
            with part(0.4):
                validation = Validation(task.train, task.valid)
            with part(0.6):
                value = validation.quality(predictor)[0]
        fitted = validation.concluded(predictor, {}, value, time.monotonic() - start)
        return replace(fitted, notes=())  # a baseline is expected to be near chance

    def whole(self, task: Task, fitted: Fitted[Popular], facts: Facts) -> Fitted[Popular]:
        return replace(fitted, predictor=Popular(facts))

    def load(self, saved: Saved) -> Popular:
        return Popular(saved.train)
