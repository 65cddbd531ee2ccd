"""The scores of all candidates for some queries, dense or sparse, and all that ranking asks of them.

A `place` is a query's position, and a `cell` is place × entities + candidate. One that is struck out scores −∞.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from neurosym.data.facts import Ids, Mask
from neurosym.data.groups import spans

Values = NDArray[np.floating[Any]]


class Candidates(Protocol):
    def at(self, cells: Ids) -> Values: ...

    def strike(self, cells: Ids) -> None: ...

    def counts(self, places: Ids, values: Values, among: Mask | None = None) -> Ids:
        """(2, places): how many candidates score above each value, and how many score just that."""

    def best(self, number: int) -> tuple[Ids, Values]:
        """Each (queries, number): the best candidates, with the lowest id first among equals, and their scores."""


@dataclass(eq=False)
class Dense:
    scores: Values
    """(queries, entities). It is written to."""

    def at(self, cells: Ids) -> Values:
        return self.scores.take(cells)

    def strike(self, cells: Ids) -> None:
        self.scores.put(cells, -np.inf)

    def counts(self, places: Ids, values: Values, among: Mask | None = None) -> Ids:
        # Row by row, since NumPy counts along an axis several times as slowly.
        rows, count = list(self.scores if among is None else self.scores.compress(among, axis=1)), np.count_nonzero
        pairs = zip(places.tolist(), values, strict=True)
        return np.array([(count(rows[place] > value), count(rows[place] == value)) for place, value in pairs]).T

    def best(self, number: int) -> tuple[Ids, Values]:
        """A few passes of argmax take less time than one partition."""
        rows, found, scores = np.arange(len(self.scores)), [], []
        for _ in range(number):
            found.append(self.scores.argmax(axis=1))
            scores.append(self.scores[rows, found[-1]])
            self.scores[rows, found[-1]] = -np.inf
        for entities, values in zip(found[::-1], scores[::-1], strict=True):
            self.scores[rows, entities] = values
        return np.stack(found, axis=1), np.stack(scores, axis=1)


@dataclass(eq=False)
class Sparse:
    """Every query gives the `shared` scores, except in a few cells."""

    queries: int
    shared: Values
    """(entities,)."""
    cells: Ids
    """Sorted and distinct."""
    scores: Values

    def dense(self) -> Values:
        scores = np.tile(self.shared, (self.queries, 1))
        scores.put(self.cells, self.scores)
        return scores

    def at(self, cells: Ids) -> Values:
        scores = self.shared[cells % len(self.shared)]
        rows, is_listed = self._rows(cells)
        scores[is_listed] = self.scores[rows[is_listed]]
        return scores

    def _rows(self, cells: Ids) -> tuple[Ids, Mask]:
        rows = self.cells.searchsorted(cells)
        return rows, np.append(self.cells, -1)[rows] == cells

    def strike(self, cells: Ids) -> None:
        rows, is_listed = self._rows(cells)
        self.scores[rows[is_listed]] = -np.inf
        self.cells = np.insert(self.cells, rows[~is_listed], cells[~is_listed])
        self.scores = np.insert(self.scores, rows[~is_listed], -np.inf)

    @cached_property
    def _sorted(self) -> Values:
        return np.sort(self.shared)

    def counts(self, places: Ids, values: Values, among: Mask | None = None) -> Ids:
        shared = self._sorted if among is None else np.sort(self.shared[among])
        listed = slice(None) if among is None else among[self.cells % len(self.shared)]
        owners, entities = np.divmod(self.cells[listed], len(self.shared))
        counts = _above_and_equal(shared, values, len(shared))
        counts -= _counts_by_owner(owners, self.shared[entities], places, values)
        return counts + _counts_by_owner(owners, self.scores[listed], places, values)

    @cached_property
    def _order(self) -> Ids:
        return np.argsort(-self.shared, kind="stable")

    def best(self, number: int) -> tuple[Ids, Values]:
        size = len(self.shared)
        needed = (number + np.bincount(self.cells // size, minlength=self.queries)).clip(max=size)
        owners, positions = spans(np.zeros_like(needed), needed)
        unlisted = owners * size + self._order[positions]
        cells = np.append(self.cells, unlisted[~self._rows(unlisted)[1]])
        cells = cells[self.at(cells) > -np.inf]
        cells = cells[np.lexsort((cells, -self.at(cells), cells // size))]
        owners = cells // size
        positions = np.arange(len(cells)) - owners.searchsorted(owners)
        found, scores = np.zeros((self.queries, number), np.int64), np.full((self.queries, number), -np.inf)
        kept = positions < number
        found[owners[kept], positions[kept]] = cells[kept] % size
        scores[owners[kept], positions[kept]] = self.at(cells[kept])
        return found, scores


def _above_and_equal(ordered: NDArray[Any], values: NDArray[Any], ends: Ids | int) -> Ids:
    before, after = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
    return np.stack([ends - after, after - before])


def _counts_by_owner(owners: Ids, scores: Values, places: Ids, values: Values) -> Ids:
    """Each owner and score make one integer, which keeps how the score compares with each of the values."""
    levels = np.unique(values)
    width = 2 * len(levels) + 1

    def keys(queries: Ids, found: Values) -> Ids:
        return queries * width + levels.searchsorted(found, "left") + levels.searchsorted(found, "right")

    ordered = np.sort(keys(owners, scores))
    return _above_and_equal(ordered, keys(places, values), ordered.searchsorted((places + 1) * width))
