"""Filtered ranks: both sides, all entities, ties at their mean rank."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from neurosym.data.facts import Ids, Scores, Triples
from neurosym.data.groups import members
from neurosym.evaluation.predictor import SIDES, Predictor, Queries, Ranker, Side, candidate_scores

SCORES_AT_ONCE = 2**24
TRIPLES_AT_ONCE = 2**21  # for a predictor that needs each candidate spelt out


class Answers:
    """Finds the entities that complete a query among some triples."""

    def __init__(self, triples: Triples) -> None:
        self.triples = triples

    @cached_property
    def _keys(self) -> dict[Side, Ids]:
        turned = Triples(self.triples.vocabulary, self.triples.ids[:, ::-1])
        return {"tail": np.sort(self.triples.keys), "head": np.sort(turned.keys)}

    def to(self, queries: Queries) -> Iterator[Ids]:
        keys, size = self._keys[queries.side], len(self.triples.vocabulary.entities)
        firsts = (queries.relation * size + queries.anchors) * size
        for first, start, end in zip(firsts, keys.searchsorted(firsts), keys.searchsorted(firsts + size), strict=True):
            yield keys[start:end] - first


def filtered_ranks(name: str, predictor: Predictor, facts: Triples, known: Answers) -> Scores:
    """(facts, 2): the ranks of the subject and of the object. Known answers are no rivals."""
    ranks = np.empty((len(facts), 2))
    at_once = max((SCORES_AT_ONCE if isinstance(predictor, Ranker) else TRIPLES_AT_ONCE) // len(facts.vocabulary.entities), 1)
    for relation, of_relation in enumerate(members(facts.relations)):
        for rows in np.array_split(of_relation, math.ceil(len(of_relation) / at_once)) if len(of_relation) else ():
            for column, side in enumerate(SIDES):
                anchors, answers = facts.ids[rows, 2 - 2 * column], facts.ids[rows, 2 * column]
                queries = Queries(facts.vocabulary, relation, anchors, side)
                scores = candidate_scores(name, predictor, queries)
                ranks[rows, column] = list(map(_rank, scores, answers, known.to(queries)))
    return ranks


def _rank(scores: Scores, answer: int, known: Ids) -> float:
    own, filtered = scores[answer], scores[known[known != answer]]
    above = np.count_nonzero(scores > own) - np.count_nonzero(filtered > own)
    level = np.count_nonzero(scores == own) - np.count_nonzero(filtered == own)  # the answer is one of these
    return float(above + (level + 1) / 2)


def chance_mrr(facts: Triples, known: Answers) -> float:
    """The MRR that random scores are expected to get."""
    size = len(facts.vocabulary.entities)
    rivals = [
        size + 1 - len(answers)
        for relation, rows in enumerate(members(facts.relations))
        for column, side in enumerate(SIDES)
        for answers in known.to(Queries(facts.vocabulary, relation, facts.ids[rows, 2 - 2 * column], side))
    ]
    harmonic_means = np.cumsum(1 / np.arange(1, size + 2)) / np.arange(1, size + 2)
    return float(harmonic_means[np.array(rivals) - 1].mean())
