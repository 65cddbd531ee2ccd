"""Entity groups: the sets of entities that facts link, such as families."""

import numpy as np

from neurosym.data.facts import Ids, Triples


def entity_groups(*linking: Triples) -> Ids:
    """The group number of each entity. A false fact links its entities as a true one does."""
    from scipy.sparse import coo_array, csgraph

    size, ends = len(linking[0].vocabulary.entities), np.concatenate([triples.ids[:, ::2] for triples in linking])
    links = coo_array((np.ones(len(ends), dtype=bool), tuple(ends.T)), (size, size))
    return np.asarray(csgraph.connected_components(links, directed=False)[1], dtype=np.int64)


def members(groups: Ids, size: int = 0) -> list[Ids]:
    """For each group number, the positions that hold it."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups, minlength=size))[:-1])


def spans(starts: Ids, stops: Ids) -> tuple[Ids, Ids]:
    """Every position in these ranges, each with the number of its range."""
    sizes = stops - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (stops - sizes.cumsum())[owners]
