"""The path model: layers of messages that start at the given end of a query."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from neurosym.data.facts import Ids
from neurosym.data.groups import spans
from neurosym.models.paths import operations
from neurosym.models.paths.layer import Layer, Traffic
from neurosym.models.paths.links import Links
from neurosym.models.paths.operations import at
from neurosym.models.paths.selection import Cells, highest, spread

MOST_SCORES_PER_TRIPLE = 32  # up to here, one matrix product for every relation beats a vector for each triple
HUB_DISCOUNT = 0.5  # what an entity receives is divided by its degree to this power, when it competes to be kept
LAST_KEEPS = 2  # times as many entities as the other layers, since they need send nothing
MASS_SCALE = 10
_BY_RELATION = ("roles", "steps", "keys", "answers", "wanted", "bias", "reach")
_BY_QUERY = ("start", "gates", "asked")


@dataclass(frozen=True)
class Shape:
    width: int
    depth: int
    conditioned: bool
    """The network is told which relation is asked for. Otherwise one pass serves every relation."""
    kept: int
    """The most entities that a layer adds for a query."""
    messages: int
    """The most that a layer sends for a query, beside those of its given end."""


class Graph(NamedTuple):
    """Links, with what the network makes of them before any query."""

    links: Links
    crowding: Tensor
    profiles: Tensor
    """(kinds of entities, width), from the relations that each takes part in."""
    own: list[Tensor]
    """The same, as each layer reads it."""


class Passed(NamedTuple):
    """What the layers leave."""

    rows: Cells
    """The entities that were kept for each query. The given ends come first."""
    pairs: Tensor
    """(rows, 2 × width): what the paths say of each."""
    reached: Cells
    """The rows, and all else that the last layer reached."""
    kept: Ids
    """Where the rows are among those."""
    guesses: Tensor | None
    """The scores by which the last layer chose among them."""
    traffic: list[Traffic]


class Scored(NamedTuple):
    """An entity that no message reaches has the score of its kind."""

    of_kinds: Tensor
    """(queries, kinds)."""
    of_reached: Tensor
    passed: Passed


class Network(nn.Module):
    """A pair's score comes from the paths between its ends, and from the relations that each end takes part in."""

    def __init__(self, relations: int, shape: Shape) -> None:
        super().__init__()
        directed, width, self.shape = 2 * relations, shape.width, shape
        queries = directed if shape.conditioned else 1
        self.roles = nn.Parameter(0.3 * torch.randn(directed, width))
        self.describe = nn.Sequential(nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width))
        self.start = nn.Parameter(torch.randn(queries, width))
        self.layers = [Layer(directed, queries, width) for _ in range(shape.depth)]
        for number, layer in enumerate(self.layers):
            self.add_module(f"layer{number}", layer)
        self.read = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(inplace=True))
        self.answers = nn.Parameter(0.1 * torch.randn(directed, 2 * width))
        self.wanted = nn.Parameter(torch.zeros(directed, 2, width))
        self.bias = nn.Parameter(torch.zeros(directed))
        self.reach = nn.Parameter(torch.ones(directed))

    def take_over(self, earlier: "Network", relations: Ids) -> None:
        """Its weights. `relations` has its number for each of ours, or -1 for one that keeps its first weights."""
        directed = np.append(relations, np.where(relations < 0, -1, relations + len(earlier.bias) // 2))
        known, indexed = np.flatnonzero(directed >= 0), _BY_RELATION + _BY_QUERY * self.shape.conditioned
        for (name, own), old in zip(self.state_dict().items(), earlier.state_dict().values(), strict=True):
            if name.removeprefix("layer").lstrip("0123456789.") in indexed:
                own[known] = old[directed[known]].to(own.dtype)
            else:
                own.copy_(old)

    def graph(self, links: Links) -> Graph:
        examples, one = links.examples, self.bias.new_ones(1, self.shape.width)
        kinds, bundles = spans(links.first_bundle[examples], links.first_bundle[examples + 1])
        counts, first = torch.from_numpy(links.counts[bundles]).to(one.dtype), np.zeros_like(bundles)
        indices = (first, first, links.relations[bundles], kinds)
        profiles = self.describe(operations.messages(indices, len(examples), (1 + counts).log2(), one, self.roles, one))
        crowding = torch.from_numpy(links.crowding).to(one.dtype)
        return Graph(links, crowding, profiles, [layer.own(profiles) for layer in self.layers])

    def _passed(self, graph: Graph, given: Ids, asked: Ids, of_kinds: Tensor | None = None) -> Passed:
        """A layer keeps the new entities that receive most. With `of_kinds`, the last keeps the likeliest answers."""
        links, shape, traffic, guesses = graph.links, self.shape, [], None
        rows, state = Cells(np.arange(len(given)), given), at(self.start, asked)
        for layer, own in zip(self.layers, graph.own, strict=True):
            sent, weights = layer.sent(links, graph.crowding, rows, state, asked, shape.messages)
            reached, sendings, ends = spread(sent, links, rows, len(given))
            new, is_last = reached[len(rows) :], layer is self.layers[-1]
            if is_last and of_kinds is not None:
                mass = operations.arrivals((sendings, ends), len(reached), weights)
                reach = at(at(self.reach, asked), reached.queries)
                guesses = of_cells(of_kinds, reached, links) + reach * (1 + MASS_SCALE * mass).log()
                worth = guesses.detach().numpy()[len(rows) :]
            else:
                mass = operations.arrivals((sendings, ends), len(reached), weights.detach())
                worth = np.log(mass.numpy()[len(rows) :]) - HUB_DISCOUNT * links.log_degrees[new.entities]
            is_kept = np.ones(len(reached), dtype=bool)
            most = shape.kept * (LAST_KEEPS if is_last else 1)
            is_kept[len(rows) :] = highest(worth, np.ones_like(worth), new.queries, most)
            kept, arrived = np.flatnonzero(is_kept), np.flatnonzero(is_kept[ends])
            rows, sendings, receivers = reached[kept], sendings[arrived], (is_kept.cumsum() - 1)[ends[arrived]]
            relations = links.relations[sent.bundles[sendings]]
            traffic.append(Traffic(sent.senders[sendings], relations, receivers, at(weights, sendings)))
            state = layer(at(own, links.kinds[rows.entities]), rows, state, asked, traffic[-1])
        return Passed(rows, self.read(state), reached, kept, guesses, traffic)

    def scored(self, graph: Graph, given: Ids, relations: Ids) -> Scored:
        """Every entity, for each given end and directed relation."""
        always, alike = at(self.wanted, relations).unbind(1)
        wanted = always + alike * at(graph.profiles, graph.links.kinds[given])  # the profile of a good answer
        of_kinds = torch.addmm(at(self.bias, relations)[:, None], wanted, graph.profiles.T)
        conditioned = self.shape.conditioned
        passed = self._passed(graph, given, relations * conditioned, of_kinds if conditioned else None)
        rows, pairs, none = passed.rows, passed.pairs, passed.pairs.new_zeros(len(given), passed.pairs.shape[1])
        indices = (rows.queries, np.arange(len(rows)), rows.queries, relations)
        by_paths = operations.products(indices, pairs, none, self.answers, none[:, 0])
        guesses = of_cells(of_kinds, passed.reached, graph.links) if passed.guesses is None else passed.guesses
        return Scored(of_kinds, guesses.index_add(0, torch.from_numpy(passed.kept), by_paths), passed)

    def against_all(self, graph: Graph, given: Ids, relations: Ids) -> np.ndarray:
        """(queries, entities), in single precision."""
        of_kinds, of_reached, passed = self.scored(graph, given, relations)
        scores = of_kinds.detach().float().numpy().take(graph.links.kinds, axis=1)
        scores[passed.reached.queries, passed.reached.entities] = of_reached.detach().numpy()
        return scores

    def of_triples(self, graph: Graph, ids: Ids) -> Tensor:
        """One score for each row of (given, directed relation, candidate), if the network is not conditioned."""
        size, kinds = graph.links.size, graph.links.kinds
        sources, source = np.unique(ids[:, 0], return_inverse=True)
        passed = self._passed(graph, sources, np.zeros_like(sources))
        cells, cell = np.unique(source * size + ids[:, 2], return_inverse=True)
        row_of = np.zeros(len(sources) * size, dtype=np.int64)  # 0 where there is no path
        row_of[passed.rows.queries * size + passed.rows.entities] = 1 + np.arange(len(passed.rows))
        given, candidates = (at(graph.profiles, kinds[ends]) for ends in (sources[cells // size], cells % size))
        features = torch.cat([at(pad(passed.pairs, (0, 0, 1, 0)), row_of[cells]), candidates, given * candidates], 1)
        weights = torch.cat([self.answers, self.wanted.flatten(1)], dim=1)  # (directed relations, 4 × width)
        if len(cells) * len(weights) <= MOST_SCORES_PER_TRIPLE * len(ids):
            return at(linear(features, weights, self.bias).flatten(), cell * len(weights) + ids[:, 1])
        return (at(features, cell) * at(weights, ids[:, 1])).sum(1) + at(self.bias, ids[:, 1])


def of_cells(of_kinds: Tensor, cells: Cells, links: Links) -> Tensor:
    return at(of_kinds.flatten(), cells.queries * of_kinds.shape[1] + links.kinds[cells.entities])
