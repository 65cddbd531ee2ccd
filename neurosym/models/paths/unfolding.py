"""Which messages go where. Nothing here depends on how entities are named or numbered."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.data.facts import Ids, Triples

MOST_MESSAGES = 4096  # for one source in one layer


class Links:
    """True facts, read in both directions. All those from one entity to another are one link."""

    def __init__(self, facts: Triples) -> None:
        self.size, directed = len(facts.vocabulary.entities), 2 * len(facts.vocabulary.relations)
        senders, relations, receivers = facts.both_ways().T
        keys, link = np.unique(senders * self.size + receivers, return_inverse=True)
        self.starts, self.receivers = keys.searchsorted(np.arange(self.size + 1) * self.size), keys % self.size
        self.degrees = np.diff(self.starts)
        held = sparse.csr_array((np.ones(len(link), np.int64), (link, relations)), (len(keys), directed))
        hashes: Ids = np.asarray(held @ np.random.default_rng(0).integers(2**63, size=directed))
        _, examples, self.kind = np.unique(hashes, return_index=True, return_inverse=True)
        self.kinds = held[examples]
        """(kinds, directed relations): each set of relations that some link holds."""
        self.profiles = sparse.csr_array((np.ones(len(link)), (senders, relations)), (self.size, directed))
        """How many facts each entity has of each directed relation."""


@dataclass(frozen=True, eq=False)
class Layer:
    senders: Ids
    kinds: Ids
    receivers: Ids
    rows: int
    """How many there are once its messages have arrived."""


@dataclass(frozen=True, eq=False)
class Unfolded:
    """A row for each source and each entity that it reaches. The sources' own rows come first."""

    sources: Ids
    """Of each row, as a position in the batch."""
    entities: Ids
    layers: list[Layer]
    row_of: np.ndarray
    """(sources, entities); -1 where there is no path."""


def unfold(links: Links, given: Ids, depth: int) -> Unfolded:
    sources, entities, layers = np.arange(len(given)), given, []
    row_of = np.full(len(given) * links.size, -1, dtype=np.int32)
    row_of[sources * links.size + entities] = sources
    for _ in range(depth):
        degrees = _affordable(links.degrees[entities], sources, len(given))
        senders = np.repeat(np.arange(len(degrees)), degrees)
        used = np.arange(len(senders)) + (links.starts[entities] - degrees.cumsum() + degrees)[senders]
        cells = sources[senders] * links.size + links.receivers[used]
        new = pd.unique(cells[row_of[cells] < 0])
        row_of[new] = len(entities) + np.arange(len(new))
        sources, entities = np.append(sources, new // links.size), np.append(entities, new % links.size)
        layers.append(Layer(senders, links.kind[used], row_of[cells].astype(np.int64), len(entities)))
    return Unfolded(sources, entities, layers, row_of.reshape(len(given), -1))


def _affordable(degrees: Ids, sources: Ids, batch: int) -> Ids:
    """The messages that each row sends. Over budget, hubs fall silent, and those of one degree do so together."""
    if np.bincount(sources, degrees).max() <= MOST_MESSAGES:
        return degrees
    levels, level = np.unique(degrees[batch:], return_inverse=True)
    cells = sources[batch:] * len(levels) + level
    spent = np.bincount(cells, degrees[batch:], batch * len(levels)).reshape(batch, len(levels)).cumsum(axis=1)
    return np.append(degrees[:batch], degrees[batch:] * (spent.ravel()[cells] <= MOST_MESSAGES))
