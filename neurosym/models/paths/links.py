"""The graph as messages travel it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurosym.data.facts import Ids, Mask, Triples, distinct


@dataclass(frozen=True, eq=False)
class Links:
    """True facts, read in both directions. Those that leave one entity by one directed relation are a bundle."""

    first_bundle: Ids
    """Of each entity, and then the number of bundles."""
    relations: Ids
    """Of each bundle."""
    first_link: Ids
    """Of each bundle, and then the number of links."""
    receivers: NDArray[np.int32]
    facts: Ids
    """The fact that each link is a reading of."""

    @classmethod
    def of(cls, facts: Triples) -> Self:
        size, directed = len(facts.vocabulary.entities), 2 * len(facts.vocabulary.relations)
        senders, relations, receivers = facts.both_ways().T
        order = np.argsort(keys := senders * directed + relations, kind="stable")
        bundles = distinct(keys)
        first_link = np.append(keys[order].searchsorted(bundles), len(order))
        first_bundle = bundles.searchsorted(np.arange(size + 1) * directed)
        return cls(
            first_bundle, bundles % directed, first_link, receivers[order].astype(np.int32), order % max(len(facts), 1)
        )

    def without(self, hidden: Mask) -> Self:
        """`hidden` is by fact. A bundle may be left empty."""
        gone = hidden[self.facts]
        first_link = self.first_link - np.flatnonzero(gone).searchsorted(self.first_link)
        return replace(self, first_link=first_link, receivers=self.receivers[~gone], facts=self.facts[~gone])

    @property
    def size(self) -> int:
        return len(self.first_bundle) - 1

    @cached_property
    def counts(self) -> Ids:
        """The links of each bundle."""
        return np.diff(self.first_link)

    @cached_property
    def log_degrees(self) -> NDArray[np.float32]:
        return np.asarray(np.log(np.diff(self.first_link[self.first_bundle]).clip(1), dtype=np.float32))

    @cached_property
    def crowding(self) -> NDArray[np.float32]:
        """(2, bundles): the logarithms of its links, and of all those of its entity."""
        of_entity = np.repeat(self.log_degrees, np.diff(self.first_bundle))
        return np.stack([np.log(self.counts.clip(1), dtype=np.float32), of_entity])

    @cached_property
    def kinds(self) -> Ids:
        """Entities are of one kind if they have as many links of each directed relation."""
        codes = np.random.default_rng(0).integers(2**63, size=self.relations.max(initial=0) + 1)
        hashes = np.diff(np.append(0, (codes[self.relations] * self.counts).cumsum())[self.first_bundle])
        return np.asarray(pd.factorize(hashes)[0])

    @cached_property
    def examples(self) -> Ids:
        """An entity of each kind."""
        examples = np.empty(self.kinds.max() + 1, dtype=np.int64)
        examples[self.kinds] = np.arange(self.size)
        return examples
