"""Filtered ranks: both sides, all entities, ties at their mean rank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np

from neurosym.data.facts import Ids, Mask, Scores, Triples, distinct, is_among_sorted
from neurosym.data.groups import members, spans
from neurosym.data.types import Signatures
from neurosym.evaluation.candidates import Candidates, Dense, Values
from neurosym.evaluation.predictor import SIDES, Predictor, Queries, Ranker, Side, SparseRanker, candidate_scores
from neurosym.evaluation.typed import FIGURES, typed_figures
from neurosym.progress import part

SCORES_AT_ONCE = 2**24
TRIPLES_AT_ONCE = 2**21  # for a predictor that needs each candidate spelt out
FEWEST_QUERIES = 64  # at once: with fewer, an embedding spends its time on reading the entity table
_MOST_SCORES = 2**27  # at once, even if that is fewer queries
_SCORES_IN_CACHE = 2**20

Batch = tuple[Ids, int, Queries, Ids]  # rows of facts, the side as 0 or 1, their distinct queries, and each row's place


class Answers:
    """Finds the entities that complete a query among some triples. It keeps only their keys, to save memory."""

    def __init__(self, triples: Triples) -> None:
        self._vocabulary, self._size = triples.vocabulary, len(triples.vocabulary.entities)
        self._keys = {side: distinct(triples.asking_for(side).keys) for side in SIDES}

    @property
    def triples(self) -> Triples:
        """Sorted, and each once."""
        queries, objects = np.divmod(self._keys["tail"], self._size)
        relations, subjects = np.divmod(queries, self._size)
        return Triples(self._vocabulary, np.column_stack([subjects, relations, objects]))

    def holds(self, triples: Triples) -> Mask:
        return is_among_sorted(triples.keys, self._keys["tail"])

    def _ranges(self, queries: Queries) -> tuple[Ids, Ids]:
        keys, size = self._keys[queries.side], self._size
        firsts = (queries.relation * size + queries.anchors) * size
        return keys.searchsorted(firsts), keys.searchsorted(firsts + size)

    def to(self, queries: Queries) -> Iterator[Ids]:
        for start, end in zip(*self._ranges(queries), strict=True):
            yield self._keys[queries.side][start:end] % self._size

    def counts(self, queries: Queries) -> Ids:
        starts, ends = self._ranges(queries)
        return ends - starts

    def cells(self, queries: Queries) -> Ids:
        """Each answer as its query's place × entities + entity, in order."""
        places, positions = spans(*self._ranges(queries))
        return places * self._size + self._keys[queries.side][positions] % self._size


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

    def keep_rivals(self, rows: Ids, column: int, candidates: Candidates, places: Ids, own: Values) -> None:
        if kept := self.rivals.shape[-1]:
            best, scores = (each[places] for each in candidates.best(kept))
            self.rivals[rows, column] = np.where(scores > own[:, None], best, -1)
            self.rival_scores[rows, column] = scores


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
    """Known answers are no rivals. Nor are the `proven` ones, for the `entailed` facts.

    With `signatures`, the facts must be among the known ones.
    """
    shape, size = (len(facts), 2), len(facts.vocabulary.entities)
    typed = np.empty((*shape, len(FIGURES)))
    fitting = lru_cache(1)(signatures.candidates) if signatures else None
    found = Ranking(np.empty(shape), np.empty(shape), np.full((*shape, kept), -1), np.zeros((*shape, kept)), typed)
    for (rows, column, queries, places), candidates in _scored(name, predictor, facts):
        cells = places * size + facts.ids[rows, 2 * column]
        own = candidates.at(cells)
        candidates.strike(known.cells(queries))
        found.ranks[rows, column] = found.entailed_ranks[rows, column] = _ranks(candidates, places, cells, own)
        found.keep_rivals(rows, column, candidates, places, own)
        if fitting:
            typed[rows, column] = typed_figures(candidates, cells, own, fitting(queries.relation, queries.side))
        if proven and (again := proven.counts(queries)[places] > 0).any():
            again &= entailed is None or entailed[rows]
            if again.any():
                candidates.strike(proven.cells(queries))
                found.entailed_ranks[rows[again], column] = _ranks(candidates, places[again], cells[again], own[again])
                found.keep_rivals(rows[again], column, candidates, places[again], own[again])
    return found


def _ranks(candidates: Candidates, places: Ids, cells: Ids, own: Values) -> Scores:
    """An answer that is not struck out ties with itself."""
    above, level = candidates.counts(places, own)
    return np.asarray(1 + above + (level - np.isfinite(candidates.at(cells))) / 2)


def queries_at_once(entities: int, scores: int) -> int:
    """As many as make that many `scores`, or more in a large graph."""
    return max(scores // entities, min(FEWEST_QUERIES, _MOST_SCORES // entities), 1)


def _scored(name: str, predictor: Predictor, facts: Triples) -> Iterator[tuple[Batch, Candidates]]:
    size = len(facts.vocabulary.entities)
    at_once = queries_at_once(size, SCORES_AT_ONCE) if isinstance(predictor, Ranker) else TRIPLES_AT_ONCE // size
    is_sparse = isinstance(predictor, SparseRanker)
    for whole in _by_relation(facts, SIDES):
        if is_sparse and (sparse := predictor.sparse_scores(whole[2])):  # type: ignore[attr-defined]
            with part(len(whole[0]) / (2 * len(facts))):
                yield whole, sparse
            continue
        for _, batch in _pieces(whole, at_once):
            with part(len(batch[0]) / (2 * len(facts))):
                scores = candidate_scores(name, predictor, batch[2])
                for chosen, piece in _pieces(batch, _SCORES_IN_CACHE // size):
                    yield piece, Dense(scores[chosen].copy())  # the predictor may keep its array


def query_batches(facts: Triples, budget: int = SCORES_AT_ONCE, sides: Sequence[Side] = SIDES) -> Iterator[Batch]:
    """Each with at most `budget` candidates, or else with one query."""
    for whole in _by_relation(facts, sides):
        for _, batch in _pieces(whole, budget // len(facts.vocabulary.entities)):
            yield batch


def _by_relation(facts: Triples, sides: Sequence[Side]) -> Iterator[Batch]:
    for rows in filter(len, members(facts.relations)):
        for column in map(SIDES.index, sides):
            anchors, places = np.unique(facts.ids[rows, 2 - 2 * column], return_inverse=True)
            yield rows, column, Queries(facts.vocabulary, int(facts.relations[rows[0]]), anchors, SIDES[column]), places


def _pieces(batch: Batch, at_once: int) -> Iterator[tuple[slice, Batch]]:
    """Each with its range among the queries."""
    rows, column, queries, places = batch
    at_once = max(at_once, 1)
    if len(queries.anchors) <= at_once:
        yield slice(None), batch
        return
    for number, own in enumerate(members(places // at_once)):
        chosen = slice(number * at_once, (number + 1) * at_once)
        yield chosen, (rows[own], column, replace(queries, anchors=queries.anchors[chosen]), places[own] % at_once)


def chance_mrr(facts: Triples, known: Answers) -> float:
    return float(chances(facts, [known]).mean())


def chances(facts: Triples, filters: Sequence[Answers]) -> Scores:
    """The reciprocal rank that random scores are expected to give each fact. It is in just one of the filters."""
    size = len(facts.vocabulary.entities)
    candidates = np.full((len(facts), 2), size + 1)
    for (rows, column, queries, places), known in product(_by_relation(facts, SIDES), filters):
        candidates[rows, column] -= known.counts(queries)[places]
    harmonic_means = np.cumsum(1 / np.arange(1, size + 2)) / np.arange(1, size + 2)
    return np.asarray(harmonic_means[candidates - 1].mean(axis=1))
