"""Facts that look like consequences but do not follow. Each is as popular and as close in the graph as its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.consequences.premises import lacking_a_premise
from neurosym.data.facts import Facts, Ids, Triples
from neurosym.data.groups import entity_groups, members
from neurosym.data.splits import Split
from neurosym.errors import UserError
from neurosym.evaluation.predictor import SIDES, Queries
from neurosym.evaluation.ranking import Answers
from neurosym.models.logic import Logic
from neurosym.models.popularity import answer_counts
from neurosym.models.taught.syllabus import is_set_aside
from neurosym.progress import part, tracked
from neurosym.reasoning.derivations import Derivations

FARTHEST = 7  # steps in the graph; all that is farther counts as this
POPULARITY_WEIGHT, DEGREE_WEIGHT, NOISE = 2.0, 0.25, 0.1  # of the logarithms, beside 1 for each step
GOOD_MATCH = 0.75  # with a worse one, the other end is tried too
MOST_PER_PREMISE, MOST_LACKING = 400, 4000  # candidates
_SEARCHES_AT_ONCE = 64  # the bits of an integer
_COLUMNS = ["subject", "relation", "object", "of", "lacks"]

Miss = tuple[Any, ...]  # subject, relation, object, the row of its consequence, and what it lacks


def near_misses(
    drawn: Derivations, logic: Logic, split: Split, seed: int, set_aside: bool = False
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """For each consequence, one with an end swapped and, if its rule allows, one that lacks a premise."""
    if not len(drawn):
        return pd.DataFrame([], columns=_COLUMNS), ()
    every, closure = split.facts, logic.derived.facts.within(split.train.vocabulary)
    # A false fact of train or valid is barred too, since a model could tell it from memory.
    barred = Facts.join([split.train, split.valid, every[every.labels], closure[closure.labels]]).triples
    matching, notes = _Matching(drawn.facts, split.train, barred, seed, set_aside), []
    with part(0.7):
        misses = list(matching.swapped(entity_groups(split.train) if logic.theory.independent_groups else None))
    try:
        misses += matching.lacking(drawn, *lacking_a_premise(drawn, logic, seed))
    except UserError:
        notes.append(
            "Logic could not list the facts that lack only one premise of a rule, so every near miss is a "
            "consequence with its subject or object replaced."
        )
    return pd.DataFrame(misses, columns=_COLUMNS), tuple(notes)


@dataclass(frozen=True, eq=False)
class _Matching:
    consequences: Triples
    train: Facts
    barred: Triples
    seed: int
    set_aside: bool
    """Whether a near miss must be in the tenth that teaching sets aside."""

    @cached_property
    def _popularity(self) -> sparse.csr_array:
        counts = answer_counts(self.train[self.train.labels])
        return sparse.csr_array((np.log1p(counts.data, dtype=np.float32), counts.indices, counts.indptr), counts.shape)

    @cached_property
    def _barred(self) -> Answers:
        return Answers(self.barred)

    @cached_property
    def _links(self) -> sparse.csr_array:
        """With a loop at every entity."""
        size = len(self.train.vocabulary.entities)
        ends = np.concatenate(
            [self.train[self.train.labels].both_ways()[:, ::2], np.arange(size).repeat(2).reshape(-1, 2)]
        )
        return sparse.csr_array((np.ones(len(ends), dtype=bool), tuple(ends.T)), (size, size))

    def _distances(self, sources: Ids) -> Iterator[np.ndarray]:
        """From each source to every entity. The searches run side by side, a bit for each."""
        size, ends, starts = self._links.shape[0], self._links.indices.astype(np.intp), self._links.indptr[:-1]
        for chosen in tracked(np.split(sources, range(_SEARCHES_AT_ONCE, len(sources), _SEARCHES_AT_ONCE))):
            reached = np.zeros((FARTHEST, size), dtype="<u8")  # within 0, 1, 2… steps
            np.bitwise_or.at(reached[0], chosen, np.uint64(1) << np.arange(len(chosen), dtype=np.uint64))
            for step in range(1, FARTHEST):
                reached[step] = np.bitwise_or.reduceat(reached[step - 1].take(ends), starts)
            for search in range(len(chosen)):
                byte, bit = divmod(search, 8)
                if not bit:
                    of_eight = np.ascontiguousarray(reached.view(np.uint8)[:, byte::8])
                yield (of_eight & (1 << bit) == 0).view(np.int8).sum(axis=0, dtype=np.int8)

    def swapped(self, groups: Ids | None) -> Iterator[Miss]:
        """With `groups`, the new end is of the same one."""
        facts, hashes = self.consequences, self.consequences.hashes(self.seed + 1)
        sides = (hashes & np.uint64(1)).astype(np.int64)
        with part(0.8):
            costs, ends = self._best_swaps(np.arange(len(facts)), sides, hashes, groups)
        poor = np.flatnonzero(costs > GOOD_MATCH)
        with part(0.2):
            other_costs, other_ends = self._best_swaps(poor, 1 - sides[poor], hashes[poor], groups)
        better = other_costs < costs[poor]
        rows = poor[better]
        costs[rows], ends[rows], sides[rows] = other_costs[better], other_ends[better], 1 - sides[rows]
        ids = facts.ids.copy()
        ids[np.arange(len(ids)), 2 * sides] = ends
        for row in np.flatnonzero(np.isfinite(costs)).tolist():
            yield (*ids[row], row, "its subject" if sides[row] == 0 else "its object")

    def _best_swaps(self, rows: Ids, sides: Ids, hashes: np.ndarray, groups: Ids | None) -> tuple[np.ndarray, Ids]:
        vocabulary, ids, known = self.consequences.vocabulary, self.consequences.ids[rows], self._barred
        places, size = np.arange(len(rows)), len(vocabulary.entities)
        anchors, answers = ids[places, 2 - 2 * sides], ids[places, 2 * sides]
        directed = ids[:, 1] + len(vocabulary.relations) * (1 - sides)
        degrees = DEGREE_WEIGHT * np.log(np.diff(self._links.indptr), dtype=np.float32)
        noise = NOISE * np.random.default_rng(self.seed).random(2 * size, np.float32)
        costs, ends = np.empty(len(rows)), np.empty(len(rows), dtype=np.int64)
        for row, distances in enumerate(self._distances(anchors)):
            anchor, answer, start = anchors[row], answers[row], int(hashes[row] >> np.uint64(1)) % size
            popularity = POPULARITY_WEIGHT * self._popularity[[directed[row]]].toarray()[0]
            cost = abs(popularity - popularity[answer]) + abs(degrees - degrees[answer]) + noise[start : start + size]
            cost += abs(distances - distances[answer])
            query = Queries(vocabulary, ids[row, 1], anchors[row : row + 1], SIDES[sides[row]])
            [barred] = known.to(query)
            cost[barred] = cost[anchor] = np.inf
            if self.set_aside:
                cost[~is_set_aside(query.triples())] = np.inf
            if groups is not None:
                cost[groups != groups[anchor]] = np.inf
            ends[row] = cost.argmin()
            costs[row] = cost[ends[row]]
        return costs, ends

    def _traits(self, triples: Triples) -> np.ndarray:
        """(triples, 3): the popularity of each end, and the distance between them."""
        directed, popularity = triples.both_ways(), self._popularity
        ends = POPULARITY_WEIGHT * popularity[directed[:, 1], directed[:, 2]].reshape(2, -1)
        sources, source = np.unique(triples.subjects, return_inverse=True)
        distances = np.empty(len(triples))
        for rows, found in zip(members(source), self._distances(sources), strict=True):
            distances[rows] = found[triples.objects[rows]]
        return np.column_stack([*ends, distances])

    def lacking(self, drawn: Derivations, weakened: pd.DataFrame, numbers: Ids, found: Triples) -> Iterator[Miss]:
        """Each of `found` follows by the rule with its number in `weakened`. A consequence takes one by its rules."""
        table = pd.DataFrame({"number": numbers, "row": np.arange(len(found)), "hash": found.hashes(self.seed)})
        table = table[~found.among(self.barred) & (is_set_aside(found) | (not self.set_aside))].sort_values(
            ["hash", "number"]
        )
        most = min(MOST_PER_PREMISE, max(MOST_LACKING // max(table["number"].nunique(), 1), 1))
        if (table := table.groupby("number").head(most)).empty:
            return
        candidates, numbers = found[table["row"].to_numpy()], table["number"].to_numpy()
        columns, traits = weakened["column"].to_numpy()[numbers], self._traits(candidates)
        own_traits, hashes = self._traits(drawn.facts), drawn.facts.hashes(self.seed + 2)
        for row in range(len(drawn)):
            own_columns = drawn.by.indices[drawn.by.indptr[row] : drawn.by.indptr[row + 1]]
            fitting = np.isin(columns, own_columns) & (candidates.relations == drawn.facts.relations[row])
            if fitting.any():
                random = np.random.default_rng(hashes[row])
                rows = np.flatnonzero(fitting & (numbers == (number := random.choice(np.unique(numbers[fitting])))))
                cost = abs(traits[rows] - own_traits[row]).sum(axis=1) + random.random(len(rows))
                yield (*candidates.ids[rows[cost.argmin()]], row, weakened["premise"][number])
