"""The losses of the path model: it learns to restore facts that are hidden from it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from neurosym.data.facts import Facts, Ids, Mask
from neurosym.data.groups import entity_groups, spans
from neurosym.evaluation.linked import pair_numbers
from neurosym.evaluation.validation import never_asked
from neurosym.models.paths.links import Links
from neurosym.models.paths.network import Network, Scored, of_cells
from neurosym.models.paths.operations import at
from neurosym.models.paths.selection import Cells

HIDDEN_SHARE = 0.15  # of labelled facts, one by one
DROPPING_IF_LABELLED, DROPPING_IF_RANKED = 0.7, 0.15  # of the groups, in one step
HOPELESS, HOPEFUL_SHARE = 0.01, 0.7  # this share of the loss ignores an answer that is less likely, as MRR does


@dataclass(eq=False)
class Hiding:
    """Draws what a step may see. Unless whole relations are dropped, it leans on ones that a new graph lacks."""

    train: Facts
    valid: Facts
    avoids_links: bool
    """All facts about an asked pair are then hidden, and no linked entity is a rival."""

    def __post_init__(self) -> None:
        self.groups = entity_groups(self.train)[self.train.subjects]
        self.asked = ~never_asked(self.valid)
        self.true = self.train[self.train.labels]
        self.links, self.examples = Links.of(self.true), self.true.both_ways()
        self.together = pair_numbers(self.true) if self.avoids_links else np.arange(len(self.true))

    def _dropped(self, share: float, random: np.random.Generator) -> Mask:
        """In this share of the groups, the facts of a random set of the relations that valid asks about."""
        size = self.groups.max() + 1
        rates = np.minimum(1.3 * random.random(size), 1) * (random.random(size) < share)
        drawn = random.random((size, len(self.asked))) < rates[:, None] * self.asked
        return np.asarray(drawn[self.groups, self.train.relations])

    def labelled_loss(self, network: Network, sources: int, random: np.random.Generator) -> Tensor:
        singly = HIDDEN_SHARE * np.where(self.asked, 1, 0.1)[self.train.relations]
        hidden = self._dropped(DROPPING_IF_LABELLED, random) | (random.random(len(self.train)) < singly)
        hidden[random.integers(len(hidden))] = True
        asked = self.train[np.flatnonzero(hidden)]
        ids, labels = asked.both_ways(), np.tile(asked.labels, 2).astype(np.float32)
        drawn = random.permutation(np.flatnonzero(np.bincount(ids[:, 0])))[:sources]
        chosen = np.flatnonzero(np.isin(ids[:, 0], drawn))
        scores = network.of_triples(network.graph(self.links.without(hidden[self.train.labels])), ids[chosen])
        return binary_cross_entropy_with_logits(scores, torch.from_numpy(labels[chosen]))

    def ranking_loss(self, network: Network, drawn: Ids, random: np.random.Generator) -> Tensor:
        """For these examples, a softmax over all entities but the other known answers."""
        is_asked = np.zeros(len(self.true), dtype=bool)
        is_asked[self.together[drawn % len(self.true)]] = True
        hidden = is_asked[self.together] | self._dropped(DROPPING_IF_RANKED, random)[self.train.labels]
        links, (given, relations, answers) = self.links.without(hidden), self.examples[drawn].T
        scored = network.scored(network.graph(links), given, relations)
        log_chances = _log_chances(scored, links, answers, self._known(given, relations))
        hopeful = torch.logaddexp(log_chances, torch.tensor(HOPELESS).log())
        return -log_chances.lerp(hopeful, HOPEFUL_SHARE).mean()

    def _known(self, given: Ids, relations: Ids) -> Cells:
        """The entities that are no rivals, among them each answer."""
        links = self.links
        queries, bundles = spans(links.first_bundle[given], links.first_bundle[given + 1])
        chosen = self.avoids_links | (links.relations[bundles] == relations[queries])
        owners, found = spans(links.first_link[bundles[chosen]], links.first_link[bundles[chosen] + 1])
        return Cells(*np.divmod(np.unique(queries[chosen][owners] * links.size + links.receivers[found]), links.size))


def _log_chances(scored: Scored, links: Links, answers: Ids, known: Cells) -> Tensor:
    """Of each answer against its rivals. Those that no message reached are counted by their kinds."""
    (of_kinds, of_reached, passed), (batch, kinds) = scored, scored.of_kinds.shape
    reached, is_known = passed.reached, np.zeros((batch, links.size), dtype=bool)
    is_known[known.queries, known.entities] = True
    places = np.flatnonzero(~is_known[reached.queries, reached.entities])
    rivals, of_rivals = reached[places], at(of_reached, places)
    counted = np.concatenate([each.queries * kinds + links.kinds[each.entities] for each in (rivals, known)])
    others = np.bincount(links.kinds) - np.bincount(counted, minlength=batch * kinds).reshape(batch, kinds)
    found = np.flatnonzero(reached.entities == answers[reached.queries])
    own = of_cells(of_kinds, Cells(np.arange(batch), answers), links)
    own = own.index_copy(0, torch.from_numpy(reached.queries[found]), at(of_reached, found))
    queries = torch.from_numpy(rivals.queries)
    top = torch.maximum(of_kinds.amax(1), own).detach().scatter_reduce(0, queries, of_rivals.detach(), "amax")
    total = ((of_kinds - top[:, None]).exp() * torch.from_numpy(others).to(own.dtype)).sum(1) + (own - top).exp()
    return own - top - total.index_add(0, queries, (of_rivals - at(top, rivals.queries)).exp()).clamp(min=1e-30).log()
