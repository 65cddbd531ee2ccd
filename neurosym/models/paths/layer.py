"""One layer of the path model: attention chooses its messages, and each row is renewed by those that arrive."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from neurosym.data.facts import Ids
from neurosym.models.paths import operations
from neurosym.models.paths.links import Links
from neurosym.models.paths.operations import at
from neurosym.models.paths.selection import Cells, Sendings, highest

LOWEST_LOGIT = -30  # so that no weight is 0


class Traffic(NamedTuple):
    """The messages of one layer that arrived at a row."""

    senders: Ids
    relations: Ids
    receivers: Ids
    weights: Tensor


class Layer(nn.Module):
    def __init__(self, directed: int, queries: int, width: int) -> None:
        super().__init__()
        self.steps = nn.Parameter(0.5 * torch.randn(directed, width))
        self.gates = nn.Parameter(torch.zeros(queries, width))
        self.keys = nn.Parameter(0.1 * torch.randn(directed, width))
        self.asked = nn.Parameter(torch.randn(queries, width))
        self.crowding = nn.Parameter(torch.tensor([-1.0, 0.0]))  # at first, a large bundle says little of each link
        self.damping = nn.Parameter(torch.zeros(1))  # 0 sums a row's messages, and 1 nearly averages them
        self.level = nn.Parameter(0.2 * torch.randn(width))
        self.received, self.kept = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.own = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def sent(
        self, links: Links, crowding: Tensor, rows: Cells, state: Tensor, asked: Ids, budget: int
    ) -> tuple[Sendings, Tensor]:
        """The bundles with the most attention, and their weights. Those of the given end cost nothing."""
        every, keys = Sendings.of(rows, links), self.keys / state.shape[1] ** 0.5
        indices = (every.queries, every.senders, every.bundles, links.relations)
        logits = operations.products(indices, state, at(self.asked, asked), keys, self.crowding @ crowding)
        is_free = every.senders < len(asked)
        costs = np.where(is_free, 0, links.counts[every.bundles])
        chosen = np.flatnonzero(highest(logits.detach().numpy(), costs, every.queries, budget) | is_free)
        return every[chosen], 2 * at(logits, chosen).clamp(min=LOWEST_LOGIT).sigmoid()

    def forward(self, own: Tensor, rows: Cells, state: Tensor, asked: Ids, traffic: Traffic) -> Tensor:
        senders, relations, receivers, weights = traffic
        level = weights.new_ones(len(rows)).index_add_(0, torch.from_numpy(receivers), weights).log()
        damped = weights * at(torch.exp(-self.damping * level), receivers)
        indices, gates = (rows.queries[senders], senders, relations, receivers), 1 + at(self.gates, asked)
        summed = operations.messages(indices, len(rows), damped, state, self.steps, gates)
        news = own.addr_(level, self.level).addmm_(summed, self.received.weight.T)
        return operations.renewed(news, self.kept(state), state, self.norm.weight, self.norm.bias)
