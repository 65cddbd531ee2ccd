"""The best candidates of many queries, without scoring the queries that cannot hold one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from neurosym.data.facts import Ids, Mask, Scores, Triples
from neurosym.data.types import Signatures
from neurosym.evaluation.comparable import Block, Comparable
from neurosym.evaluation.predictor import Queries, Side
from neurosym.evaluation.ranking import Answers
from neurosym.progress import Advance

PROVEN_GAIN = 1000.0  # as in the hybrid's own scores
ROUND = math.log(2)  # how far the bounds fall in one
_ROUNDING = 1e-4
_UNBOUNDED = np.finfo(float).max


@dataclass(frozen=True, eq=False)
class Scored:
    triples: Triples
    scores: Scores

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Ids | Mask | slice) -> "Scored":
        return Scored(self.triples[rows], self.scores[rows])

    def least(self, top: int) -> float:
        """What a candidate must score to be among the best."""
        return float(self.scores[-1]) if len(self) == top else -math.inf

    def merged(self, ids: Ids, scores: Scores, top: int) -> "Scored":
        """The best of both. Equal scores go by relation, subject and object."""
        triples = Triples(self.triples.vocabulary, np.concatenate([self.triples.ids, ids]))
        both = Scored(triples, np.concatenate([self.scores, scores]))
        return both[np.lexsort((triples.keys, -both.scores))[:top]]


@dataclass(frozen=True, eq=False)
class Search:
    model: Comparable
    relations: Sequence[int]
    known: Answers
    signatures: Signatures | None
    proven: Triples
    """These come before all others."""

    def fitting(self, relation: int, side: Side) -> Mask:
        if self.signatures is None:
            return np.ones(len(self.proven.vocabulary.entities), dtype=bool)
        return self.signatures.candidates(relation, side)

    def best(self, top: int, advance: Advance) -> Scored:
        """Exactly those that scoring every new fact of the right types would give.

        Queries are asked in rounds, those with the highest bounds first, until none is left that could make the list.
        """
        found, proven, asked = Scored(self.proven[:0], np.empty(0)), Answers(self.proven), 0
        done = dict.fromkeys(self.relations, math.inf)  # each relation's queries with at least this bound
        tallies = {relation: np.unique(self._bounds(relation), return_counts=True) for relation in self.relations}
        waiting = {relation: levels[-1] for relation, (levels, _) in tallies.items()}
        unasked = _Unasked.of(tallies.values())
        while (highest := max(waiting.values())) > -math.inf and highest >= found.least(top):
            level = highest - ROUND
            for relation in [each for each, bound in waiting.items() if bound >= max(level, found.least(top))]:
                bounds, is_wrong = self._bounds(relation), ~self.fitting(relation, self.model.side(relation))
                is_due = (bounds >= max(level, found.least(top))) & (bounds < done[relation])
                for queries, block in self.model.blocks(relation, np.flatnonzero(is_due)):
                    scores = self._of_new_facts(queries, block, proven)
                    np.copyto(scores, -np.inf, where=is_wrong)
                    found, asked = _with_block(found, queries, scores, top), asked + len(scores)
                    unasked.remove(bounds[queries.anchors])
                    advance(asked / (asked + unasked.reaching(found.least(top))), f"{asked:,} queries")
                done[relation], waiting[relation] = level, bounds[bounds < level].max(initial=-math.inf)
        return found

    def _bounds(self, relation: int) -> Scores:
        side, bounds = self.model.side(relation), self.model.bounds(relation) + _ROUNDING
        bounds[self.proven[self.proven.relations == relation].asking_for(side).subjects] += PROVEN_GAIN
        bounds[~self.fitting(relation, "head" if side == "tail" else "tail")] = -np.inf
        return bounds.clip(max=_UNBOUNDED)

    def _of_new_facts(self, queries: Queries, scores: Block, proven: Answers) -> Block:
        if len(self.proven):
            scores = scores.astype(float)
        for row, known, certain in zip(scores, self.known.to(queries), proven.to(queries), strict=True):
            row[certain] += PROVEN_GAIN
            row[known] = -np.inf
        return scores


@dataclass(frozen=True, eq=False)
class _Unasked:
    """How many queries with each bound are left, which tells how long the search can take at the most."""

    bounds: Scores
    counts: Ids

    @classmethod
    def of(cls, tallies: Iterable[tuple[Scores, Ids]]) -> Self:
        every, counts = map(np.concatenate, zip(*tallies, strict=True))
        bounds, places = np.unique(every, return_inverse=True)
        return cls(bounds, np.bincount(places, counts).astype(np.int64))

    def remove(self, bounds: Scores) -> None:
        np.subtract.at(self.counts, self.bounds.searchsorted(bounds), 1)

    def reaching(self, least: float) -> int:
        return int(self.counts[(self.bounds >= least) & (self.bounds > -math.inf)].sum())


def _with_block(found: Scored, queries: Queries, scores: Block, top: int) -> Scored:
    flat = scores.ravel()
    places = np.flatnonzero(flat >= max(found.least(top), float(np.finfo(flat.dtype).min)))
    if len(places) > top:
        places = places[flat[places] >= np.partition(flat[places], -top)[-top]]
    rows, candidates = np.divmod(places, scores.shape[1])
    ids = np.column_stack([queries.anchors[rows], np.full(len(rows), queries.relation), candidates])
    return found.merged(ids if queries.side == "tail" else ids[:, ::-1], flat[places].astype(float), top)
