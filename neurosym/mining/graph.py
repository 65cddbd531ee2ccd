"""Facts as one sparse matrix per relation, and how the pairs that a rule derives fare against them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from neurosym.data.facts import Facts, Ids, Mask, Scores, distinct, is_among_sorted
from neurosym.data.groups import members
from neurosym.rules.confidence import labelled_relations, tried

Matrix = sparse.csr_array
MOST_PATHS = 20_000_000  # in one product; above this, a fixed sample of the subjects stands in for all
ALL_PATHS, PATHS_PER_FACT = 40_000_000, 8  # in the products of all relations together: the larger applies


def luck(support: np.ndarray, cases: np.ndarray, rate: np.ndarray) -> Scores:
    """The chance of at least this support, if each case were right at this rate."""
    return np.asarray(bdtrc(np.maximum(support - 1, 0), cases.astype(np.int64), rate.clip(max=1)))


def matrix(subjects: Ids, objects: Ids, shape: tuple[int, int]) -> Matrix:
    return sparse.csr_array((np.ones(len(subjects), dtype=bool), (subjects, objects)), shape=shape)


def pairs(cells: Matrix) -> tuple[Ids, Ids]:
    subjects, objects = cells.nonzero()
    return subjects.astype(np.int64), objects.astype(np.int64)


def product(first: Matrix, second: Matrix, most: int) -> Matrix:
    """The pairs that a step of `first` and then a step of `second` connect, by at most so many paths."""
    paths = first @ np.diff(second.indptr).astype(np.int64)
    if paths.sum() > most:
        order = np.random.default_rng(0).permutation(len(paths))
        subjects, objects = pairs(first)
        sampled = np.isin(subjects, order[paths[order].cumsum() <= most])
        first = matrix(subjects[sampled], objects[sampled], first.shape)
    return sparse.csr_array(first @ second)


@dataclass(frozen=True, eq=False)
class Relation:
    """The observed cells of one relation. It keeps no matrix, since that would take memory for every entity."""

    facts: Facts
    labelled: bool
    share: float
    """Of its facts that are here, where the rest is known to be held out at random."""

    @property
    def _size(self) -> int:
        return len(self.facts.vocabulary.entities)

    @cached_property
    def _cells(self) -> dict[bool, Ids]:
        """By label: subject × entities + object, sorted."""
        cells = self.facts.subjects * self._size + self.facts.objects
        return {label: distinct(cells[self.facts.labels == label]) for label in (True, False)}

    def pairs(self, label: bool) -> tuple[Ids, Ids]:
        return np.divmod(self._cells[label], self._size)

    def steps(self) -> Matrix:
        """Without loops, which would make any rule seem to hold of a reflexive relation."""
        subjects, objects = self.pairs(True)
        return matrix(subjects[subjects != objects], objects[subjects != objects], (self._size, self._size))

    @property
    def visibility(self) -> float:
        """The chance that a true fact, if it counts at all, counts as true."""
        return 1.0 if self.labelled else self.share

    @cached_property
    def entities(self) -> Ids:
        return distinct(self.facts.ids[:, ::2])

    @cached_property
    def density(self) -> float:
        """How often a cell is true: among those observed or, without false facts, among those of its entities."""
        return len(self._cells[True]) / max(len(self.facts) if self.labelled else len(self.entities) ** 2, 1)

    def outcomes(self, subjects: Ids, objects: Ids) -> tuple[Mask, Mask]:
        """Which of the pairs are true, and which count as not true."""
        cells = subjects * self._size + objects
        true = is_among_sorted(cells, self._cells[True])
        return true, is_among_sorted(cells, self._cells[False]) if self.labelled else ~true


class Graph:
    def __init__(self, facts: Facts, share: float) -> None:
        self.names = facts.vocabulary.relations
        self.size = len(facts.vocabulary.entities)
        self.labelled, by_relation = labelled_relations(facts), members(facts.relations, len(self.names))
        self.relations = [Relation(facts[rows], self.labelled[r], share) for r, rows in enumerate(by_relation)]
        self.steps = facts[facts.labels & (facts.subjects != facts.objects)]
        self._pair_keys, pair = np.unique(facts.subjects * self.size + facts.objects, return_inverse=True)
        columns = facts.relations + len(self.names) * ~facts.labels
        self._observed = matrix(pair, columns, (len(self._pair_keys), 2 * len(self.names))).astype(np.int64)

    @cached_property
    def paths(self) -> Scores:
        """For each relation, how many paths of two steps start with it."""
        onward = np.bincount(self.steps.subjects, minlength=self.size)[self.steps.objects]
        return np.bincount(self.steps.relations, onward, len(self.names)).astype(float)

    @cached_property
    def most_paths(self) -> int:
        """In one product. The relations with few paths keep them all, and the others share what is left equally."""
        paths = np.sort(self.paths)
        left = max(ALL_PATHS, PATHS_PER_FACT * len(self.steps)) - (paths.cumsum() - paths)
        shares = left / np.arange(len(paths), 0, -1)
        return int(shares[shares < paths][:1].min(initial=MOST_PATHS))

    def agreement(self, rules: Ids, subjects: Ids, objects: Ids, count: int) -> tuple[Ids, Ids, Ids, Ids]:
        """From `count` rule bodies and the distinct pairs that each derives: the body, the head, the support and the
        number of pairs that count, for each body and head with any support."""
        keys = subjects * self.size + objects
        seen = is_among_sorted(keys, self._pair_keys)
        derived = matrix(rules[seen], self._pair_keys.searchsorted(keys[seen]), (count, len(self._pair_keys))).astype(
            np.int64
        )
        found = sparse.csr_array(derived @ self._observed)
        body, head = pairs(found[:, : len(self.names)])
        support, denied = (found[body, head + first] if len(body) else body for first in (0, len(self.names)))
        cases = tried(support, denied, np.bincount(rules, minlength=count)[body], self.labelled[head])
        return body, head, support, cases
