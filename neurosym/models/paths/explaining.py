"""The heaviest paths behind a score."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from neurosym.data.facts import Ids
from neurosym.models.paths.layer import Traffic
from neurosym.models.paths.network import Graph, Network

MOST_PATHS, BEAM = 3, 8


class Path(NamedTuple):
    weight: float
    """The product of the shares that its messages have in all that speaks for the score at their receivers."""
    entities: tuple[int, ...]
    relations: tuple[int, ...]
    """Directed, from the given end."""


def heaviest_paths(network: Network, graph: Graph, given: int, relation: int, candidates: Ids) -> Iterator[list[Path]]:
    """A message counts by its weight times the score's slope in that weight, as in Zhu et al. (2021)."""
    graph = graph._replace(crowding=graph.crowding.detach().requires_grad_())  # so that the weights have slopes
    with torch.enable_grad():
        _, scores, passed = network.scored(graph, np.array([given]), np.array([relation]))
    weights, entities = [each.weights for each in passed.traffic], passed.rows.entities
    for candidate in candidates:
        paths = []
        for row in np.flatnonzero(entities == candidate):
            chosen = torch.from_numpy(np.arange(len(scores)) == passed.kept[row]).to(scores.dtype)
            slopes = torch.autograd.grad(scores, weights, chosen, retain_graph=True)
            merits = [(slope * each.detach()).clamp(min=0).numpy() for slope, each in zip(slopes, weights, strict=True)]
            paths = _traced(passed.traffic, merits, int(row))
        yield [path._replace(entities=tuple(entities[list(path.entities)].tolist())) for path in paths]


def _traced(traffic: Sequence[Traffic], merits: Sequence[np.ndarray], row: int) -> list[Path]:
    """A beam search from the row back to the given end, which is row 0. Its paths are in rows, and have no circle."""
    layers = np.repeat(np.arange(len(traffic)), [len(each) for each in merits])
    senders, relations, receivers = (np.concatenate(each) for each in zip(*(one[:3] for one in traffic), strict=True))
    merit, ended = np.concatenate(merits), dict[tuple[tuple[int, ...], tuple[int, ...]], float]()
    beam = [(Path(1.0, (row,), ()), len(traffic))]  # each with the layer before which it has to go on
    while beam:
        longer = []
        for (weight, rows, steps), before in beam:
            arriving = np.flatnonzero((receivers == rows[0]) & (layers < before) & (merit > 0))
            arriving = arriving[~np.isin(senders[arriving], rows) | (senders[arriving] == 0)]
            shares = merit[arriving] / merit[arriving].sum()
            for best in np.argsort(-shares)[:BEAM]:
                message = arriving[best]
                path = Path(weight * shares[best], (int(senders[message]), *rows), (int(relations[message]), *steps))
                if path.entities[0] == 0:  # the same facts may carry it in other layers too
                    ended[path[1:]] = ended.get(path[1:], 0) + path.weight
                else:
                    longer.append((path, layers[message]))
        beam = sorted(longer, reverse=True)[:BEAM]
    return sorted((Path(weight, *route) for route, weight in ended.items()), reverse=True)[:MOST_PATHS]
