"""The layers of the path model."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, linear, pad

from neurosym.data.facts import Ids
from neurosym.models.paths.unfolding import Links, Unfolded, unfold

MOST_SCORES_PER_TRIPLE = 32  # up to here, one matrix product for every relation beats a vector for each triple


class Network(nn.Module):
    """A pair's score comes from the paths between its ends, and from the relations that each end takes part in.

    A `conditioned` network is told which relation is asked for. Otherwise one pass serves every relation.
    """

    def __init__(self, relations: int, width: int, depth: int, conditioned: bool) -> None:
        super().__init__()
        directed, self.depth, self.conditioned = 2 * relations, depth, conditioned
        queries = directed if conditioned else 1
        self.roles = nn.Parameter(0.3 * torch.randn(directed, width))
        self.describe = nn.Sequential(nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width))
        self.start = nn.Parameter(torch.randn(queries, width))
        self.steps = nn.Parameter(0.5 * torch.randn(directed, depth * width))
        self.gates = nn.Parameter(torch.zeros(queries, depth, width))
        self.received, self.kept, self.own = (
            nn.ModuleList(nn.Linear(width, width) for _ in range(depth)) for _ in range(3)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(depth))
        self.read = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU())
        self.answers = nn.Parameter(0.1 * torch.randn(directed, 2 * width))
        self.wanted = nn.Parameter(torch.zeros(directed, 2, width))
        self.bias = nn.Parameter(torch.zeros(directed))

    def tensor(self, array: np.ndarray) -> Tensor:
        """On the network's device and, if not whole numbers, in its precision."""
        kind = self.bias.dtype if array.dtype.kind == "f" else torch.int64
        return torch.as_tensor(np.ascontiguousarray(array), dtype=kind, device=self.bias.device)

    def _summed(self, table: Tensor, counts: sparse.csr_array) -> Tensor:
        rows, starts, weights = map(self.tensor, (counts.indices, counts.indptr[:-1], np.log2(1.0 + counts.data)))
        return embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights)

    def profiles(self, links: Links) -> Tensor:
        """(entities, width)."""
        described: Tensor = self.describe(self._summed(self.roles, links.profiles))
        return described

    def _pairs(self, links: Links, profiles: Tensor, given: Ids, queries: Ids) -> tuple[Unfolded, Tensor]:
        """What the paths say of each source and each entity that it reaches: (rows, 2 × width)."""
        unfolded, asked = unfold(links, given, self.depth), self.tensor(queries)
        entities, query_of_row = self.tensor(unfolded.entities), asked[self.tensor(unfolded.sources)]
        steps = self._summed(self.steps, links.kinds).chunk(self.depth, dim=1)
        state = self.start.index_select(0, asked)
        for number, layer in enumerate(unfolded.layers):
            sent = state
            if self.conditioned:
                sent = state * (1 + self.gates[:, number]).index_select(0, query_of_row[: len(state)])
            weights = steps[number].contiguous().index_select(0, self.tensor(layer.kinds))
            messages = sent.index_select(0, self.tensor(layer.senders)) * weights
            summed = state.new_zeros(layer.rows, state.shape[1]).index_add_(0, self.tensor(layer.receivers), messages)
            state = pad(state, (0, 0, 0, layer.rows - len(state)))
            own = self.own[number](profiles).index_select(0, entities[: layer.rows])
            state = state + self.norms[number](self.received[number](summed) + self.kept[number](state) + own).relu()
        return unfolded, self.read(state)

    def _wanted(self, profiles: Tensor, given: Tensor, relations: Tensor) -> Tensor:
        """The profile that an answer should have."""
        always, alike = self.wanted.index_select(0, relations).unbind(1)
        return always + alike * profiles.index_select(0, given)

    def against_all(self, links: Links, profiles: Tensor, given: Ids, relations: Ids) -> Tensor:
        """(queries, entities)."""
        unfolded, pairs = self._pairs(links, profiles, given, relations * self.conditioned)
        asked, sources = self.tensor(relations), self.tensor(unfolded.sources)
        by_paths = (pairs * self.answers.index_select(0, asked[sources])).sum(1)
        scores = self._wanted(profiles, self.tensor(given), asked) @ profiles.T + self.bias[asked, None]
        cells = sources * links.size + self.tensor(unfolded.entities)
        return scores.flatten().index_add(0, cells, by_paths).view_as(scores)

    def of_triples(self, links: Links, profiles: Tensor, ids: Ids) -> Tensor:
        """One score for each row of (given, directed relation, candidate)."""
        queries, query = np.unique(ids[:, 0] * len(self.bias) + ids[:, 1] * self.conditioned, return_inverse=True)
        unfolded, pairs = self._pairs(links, profiles, *np.divmod(queries, len(self.bias)))
        cells, cell = np.unique(query * links.size + ids[:, 2], return_inverse=True)
        by_paths = pad(pairs, (0, 0, 1, 0)).index_select(0, self.tensor(unfolded.row_of.ravel()[cells] + 1))
        given = profiles.index_select(0, self.tensor(queries[cells // links.size] // len(self.bias)))
        candidates = profiles.index_select(0, self.tensor(cells % links.size))
        features = torch.cat([by_paths, candidates, given * candidates], dim=1)  # (cells, 4 × width)
        weights, asked = torch.cat([self.answers, self.wanted.flatten(1)], dim=1), self.tensor(ids[:, 1])
        if len(cells) * len(weights) <= MOST_SCORES_PER_TRIPLE * len(ids):
            scores = linear(features, weights, self.bias).flatten()
            return scores.index_select(0, self.tensor(cell * len(weights) + ids[:, 1]))
        products = features.index_select(0, self.tensor(cell)) * weights.index_select(0, asked)
        return products.sum(1) + self.bias.index_select(0, asked)
