"""The path model learns to restore facts that are hidden from it."""

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from neurosym.data.facts import Facts, Mask
from neurosym.data.groups import entity_groups
from neurosym.evaluation.validation import never_asked
from neurosym.models.paths.network import Network
from neurosym.models.paths.unfolding import Links

HIDDEN_SHARE = 0.15  # of labelled facts, one by one
DROPPING_IF_LABELLED, DROPPING_IF_RANKED = 0.7, 0.15  # of the groups, in one step


@dataclass(eq=False)
class Hiding:
    """Draws what a step may see. Unless whole relations are dropped, it leans on ones that a new graph lacks."""

    train: Facts
    valid: Facts
    random: np.random.Generator

    def __post_init__(self) -> None:
        self.groups = entity_groups(self.train)[self.train.subjects]
        self.asked = ~never_asked(self.valid)
        self.true = self.train[self.train.labels]
        self.examples = self.true.both_ways()

    def dropped(self, share: float) -> Mask:
        """In this share of the groups, the facts of a random set of the relations that valid asks about."""
        size = self.groups.max() + 1
        rates = np.minimum(1.3 * self.random.random(size), 1) * (self.random.random(size) < share)
        drawn = self.random.random((size, len(self.asked))) < rates[:, None] * self.asked
        return np.asarray(drawn[self.groups, self.train.relations])

    def labelled_loss(self, network: Network, sources: int) -> Tensor:
        singly = HIDDEN_SHARE * np.where(self.asked, 1, 0.1)[self.train.relations]
        hidden = self.dropped(DROPPING_IF_LABELLED) | (self.random.random(len(self.train)) < singly)
        hidden[self.random.integers(len(hidden))] = True
        links, asked = Links(self.train[self.train.labels & ~hidden]), self.train[hidden]
        ids, labels = asked.both_ways(), np.tile(asked.labels, 2).astype(float)
        chosen = np.isin(ids[:, 0], self.random.permutation(np.unique(ids[:, 0]))[:sources])
        scores = network.of_triples(links, network.profiles(links), ids[chosen])
        return binary_cross_entropy_with_logits(scores, network.tensor(labels[chosen]))

    def ranking_loss(self, network: Network, sources: int) -> Tensor:
        drawn = self.random.integers(len(self.examples), size=sources)
        hidden = self.dropped(DROPPING_IF_RANKED)[self.train.labels]
        hidden[drawn % len(self.true)] = True
        links, (given, relations, answers) = Links(self.true[~hidden]), self.examples[drawn].T
        scores = network.against_all(links, network.profiles(links), given, relations)
        keys = self.examples[:, 1] * links.size + self.examples[:, 0]
        known = np.flatnonzero(np.isin(keys, keys[drawn]))
        query, other = np.nonzero((keys[drawn, None] == keys[known]) & (answers[:, None] != self.examples[known, 2]))
        others = (network.tensor(query), network.tensor(self.examples[known[other], 2]))
        return cross_entropy(scores.index_put(others, scores.new_tensor(-math.inf)), network.tensor(answers))
