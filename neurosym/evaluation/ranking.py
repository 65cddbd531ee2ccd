"""Filtered ranks: both sides, all entities, ties at their mean rank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosym.data.facts import Ids, Mask, Scores, Triples
from neurosym.data.groups import members
from neurosym.data.types import Signatures
from neurosym.evaluation.predictor import SIDES, Predictor, Queries, Ranker, Side, candidate_scores
from neurosym.evaluation.typed import FIGURES, typed_figures

SCORES_AT_ONCE = 2**24
TRIPLES_AT_ONCE = 2**21  # for a predictor that needs each candidate spelt out


class Answers:
    """Finds the entities that complete a query among some triples."""

    def __init__(self, triples: Triples) -> None:
        self.triples = triples

    @cached_property
    def _keys(self) -> dict[Side, Ids]:
        return {side: np.sort(self.triples.asking_for(side).keys) for side in SIDES}

    def to(self, queries: Queries) -> Iterator[Ids]:
        keys, size = self._keys[queries.side], len(self.triples.vocabulary.entities)
        firsts = (queries.relation * size + queries.anchors) * size
        for first, start, end in zip(firsts, keys.searchsorted(firsts), keys.searchsorted(firsts + size), strict=True):
            yield keys[start:end] - first


@dataclass(frozen=True, eq=False)
class Ranking:
    ranks: Scores
    """(facts, 2): of the subject and of the object."""
    entailed_ranks: Scores
    """The same, without the rivals that the rules prove."""
    rivals: Ids
    """(facts, 2, kept): the best candidates that outscore the answer, then -1."""
    rival_scores: Scores
    typed: Scores
    """(facts, 2, figures), if there are signatures."""


def filtered_ranks(name: str, predictor: Predictor, facts: Triples, known: Answers) -> Scores:
    return ranking(name, predictor, facts, known).ranks


def ranking(
    name: str,
    predictor: Predictor,
    facts: Triples,
    known: Answers,
    kept: int = 0,
    proven: Answers | None = None,
    entailed: Mask | None = None,
    signatures: Signatures | None = None,
) -> Ranking:
    """Known answers are no rivals. Nor are the `proven` ones, of which none is known, for the `entailed` facts."""
    shape = (len(facts), 2)
    typed = np.empty((*shape, len(FIGURES)))
    fitting = lru_cache(1)(signatures.candidates) if signatures else None
    found = Ranking(np.empty(shape), np.empty(shape), np.full((*shape, kept), -1), np.zeros((*shape, kept)), typed)
    filters = [known, proven] if proven else [known]
    for row, column, scores, filtered in _scored_queries(name, predictor, facts, filters):
        answer = facts.ids[row, 2 * column]
        if fitting:
            typed[row, column] = typed_figures(scores, answer, filtered[0], fitting(facts.ids[row, 1], SIDES[column]))
        own = scores[answer]
        above, tied = scores > own, np.count_nonzero(scores == own) - 1
        tied -= _struck_out(filtered[0], answer, scores, above)
        count = np.count_nonzero(above)
        found.ranks[row, column] = 1 + count + tied / 2
        if proven and (entailed is None or entailed[row]):
            tied -= _struck_out(filtered[1], answer, scores, above)
            count = np.count_nonzero(above)
        found.entailed_ranks[row, column] = 1 + count + tied / 2
        if kept and count:
            best = np.flatnonzero(above)
            best = best[np.argpartition(-scores[best], kept)[:kept]] if count > kept else best
            best = best[np.argsort(-scores[best], kind="stable")]
            found.rivals[row, column, : len(best)], found.rival_scores[row, column, : len(best)] = best, scores[best]
    return found


def _struck_out(others: Ids, answer: int, scores: NDArray[np.floating[Any]], above: Mask) -> int:
    """Take them out of `above`, and count those that tie with the answer."""
    above[others] = False
    return int(np.count_nonzero(scores[others[others != answer]] == scores[answer]))


def _scored_queries(
    name: str, predictor: Predictor, facts: Triples, filters: Sequence[Answers]
) -> Iterator[tuple[int, int, NDArray[np.floating[Any]], Sequence[Ids]]]:
    """For each fact and side: its row and column, the score of every candidate, and the answers of each filter."""
    budget = SCORES_AT_ONCE if isinstance(predictor, Ranker) else TRIPLES_AT_ONCE
    for rows, column, queries, places in query_batches(facts, budget):
        scores = candidate_scores(name, predictor, queries)
        answers = list(zip(*(each.to(queries) for each in filters), strict=True))
        for row, place in zip(rows.tolist(), places.tolist(), strict=True):
            yield row, column, scores[place], answers[place]


def query_batches(
    facts: Triples, budget: int = SCORES_AT_ONCE, sides: Sequence[Side] = SIDES
) -> Iterator[tuple[Ids, int, Queries, Ids]]:
    """Some rows of the facts, the side as 0 or 1, their distinct queries, and each row's place among those."""
    at_once = max(budget // len(facts.vocabulary.entities), 1)
    for of_relation in filter(len, members(facts.relations)):
        for column in map(SIDES.index, sides):
            anchors, places = np.unique(facts.ids[of_relation, 2 - 2 * column], return_inverse=True)
            for piece, rows in enumerate(members(places // at_once)):
                chosen, relation = anchors[piece * at_once :][:at_once], int(facts.relations[of_relation[0]])
                queries = Queries(facts.vocabulary, relation, chosen, SIDES[column])
                yield of_relation[rows], column, queries, places[rows] % at_once


def chance_mrr(facts: Triples, known: Answers) -> float:
    return float(chances(facts, [known]).mean())


def chances(facts: Triples, filters: Sequence[Answers]) -> Scores:
    """The reciprocal rank that random scores are expected to give each fact. It is in just one of the filters."""
    size = len(facts.vocabulary.entities)
    candidates = np.full((len(facts), 2), size + 1)
    for relation, rows in enumerate(members(facts.relations)):
        for (column, side), known in product(enumerate(SIDES), filters):
            queries = Queries(facts.vocabulary, relation, facts.ids[rows, 2 - 2 * column], side)
            candidates[rows, column] -= np.fromiter(map(len, known.to(queries)), np.int64)
    harmonic_means = np.cumsum(1 / np.arange(1, size + 2)) / np.arange(1, size + 2)
    return np.asarray(harmonic_means[candidates - 1].mean(axis=1))
