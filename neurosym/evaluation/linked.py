"""A trait of some benchmarks, such as FB15k-237: no held-out fact is about two entities that train links."""

from typing import Protocol, runtime_checkable

import numpy as np

from neurosym.data.facts import Facts, Ids, Mask, Triples
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.ranking import Answers

FEWEST_EXPECTED = 20  # facts of valid with a linked pair, if it were drawn like train
PENALTY = 100.0  # on a logit
_ENDS: Ids = np.array([1, 0, 1])  # makes all relations the first


def pair_numbers(facts: Triples) -> Ids:
    """The same for all facts about two entities, in either direction."""
    ends = np.sort(facts.ids[:, ::2], axis=1)
    return np.unique(ends[:, 0] * len(facts.vocabulary.entities) + ends[:, 1], return_inverse=True)[1]


class Linked:
    """The candidates that a true fact links to the given entity, unless that is the very fact in question."""

    def __init__(self, evidence: Facts) -> None:
        true = evidence[evidence.labels]
        self._facts, self._pairs = Answers(true), Answers(Triples(true.vocabulary, true.both_ways() * _ENDS))

    def holds(self, triples: Triples) -> Mask:
        return self._pairs.holds(Triples(triples.vocabulary, triples.ids * _ENDS)) & ~self._facts.holds(triples)

    def cells(self, queries: Queries) -> Ids:
        """Each as its query's place × entities + entity."""
        every = self._pairs.cells(Queries(queries.vocabulary, 0, queries.anchors, "tail"))
        return np.setdiff1d(every, self._facts.cells(queries), assume_unique=True)


def avoids_links(train: Facts, valid: Facts) -> bool:
    """Whether valid has no linked pair, although many facts of train share their pair with another."""
    if valid.has_false and train.has_false:
        return False
    true, asked = train[train.labels], valid[valid.labels]
    pairs, relations = pair_numbers(true), len(train.vocabulary.relations)
    shared = np.bincount(true.relations, np.bincount(pairs)[pairs] > 1, relations)
    expected = (shared / np.bincount(true.relations, minlength=relations).clip(1))[asked.relations].sum()
    return bool(expected >= FEWEST_EXPECTED and not Linked(train).holds(asked).any())


@runtime_checkable
class Avoiding(Protocol):
    """A dataclass that puts linked candidates last, if `avoids_links` is set."""

    @property
    def avoids_links(self) -> bool: ...
