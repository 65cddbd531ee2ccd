"""Entity groups: the sets of entities that facts link, such as families."""

import numpy as np

from neurosym.data.facts import Ids, Triples


def entity_groups(*linking: Triples) -> Ids:
    """The group number of each entity. A false fact links its entities as a true one does."""
    from networkx.utils import UnionFind

    size = len(linking[0].vocabulary.entities)
    pairs = np.unique(np.concatenate([triples.subjects * size + triples.objects for triples in linking]))
    components = UnionFind(range(size))
    for subject, object_ in zip((pairs // size).tolist(), (pairs % size).tolist(), strict=True):
        components.union(subject, object_)
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(components[e], len(numbers)) for e in range(size)], dtype=np.int64)


def members(groups: Ids, size: int = 0) -> list[Ids]:
    """For each group number, the positions that hold it."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups, minlength=size))[:-1])
