"""Predictors that number entities and relations in their own way. They are matched by label, never by position."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosym.data.facts import Ids, Scores, Triples, Vocabulary
from neurosym.evaluation.predictor import Queries

LOWEST_SCORE = float(np.finfo(np.float32).min)  # for what a predictor knows nothing of


class ByLabel(ABC):
    vocabulary: Vocabulary

    @abstractmethod
    def score_ids(self, ids: Ids) -> Scores: ...

    @abstractmethod
    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> NDArray[np.floating[Any]]:
        """(anchors, entities), in the predictor's own ids."""

    def score(self, triples: Triples) -> Scores:
        ids = triples.over(self.vocabulary).ids
        known, scores = (ids >= 0).all(axis=1), np.full(len(ids), LOWEST_SCORE)
        if known.any():
            scores[known] = self.score_ids(ids[known])
        return scores

    def score_candidates(self, queries: Queries) -> NDArray[np.floating[Any]]:
        if queries.vocabulary is self.vocabulary:
            return self.against_all(queries.anchors, queries.relation, queries.side == "head")
        entities, relations = queries.vocabulary.ids_in(self.vocabulary)
        anchors, relation = entities[queries.anchors], int(relations[queries.relation])
        scores = self.against_all(anchors.clip(0), max(relation, 0), queries.side == "head").take(entities, axis=1)
        scores[(anchors < 0) | (relation < 0)] = scores[:, entities < 0] = LOWEST_SCORE
        return scores
