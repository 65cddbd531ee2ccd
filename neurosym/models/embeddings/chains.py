"""A loss on the rules themselves, for those of the form h(X,Z) :- a(X,Y), b(Y,Z).

Wherever a(x,y) holds, such a rule makes every answer of (y, b, ?) an answer of (x, h, ?). So a candidate that scores
higher for the first query than for the second costs the square of the difference.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from neurosym.data.facts import Facts, Ids, Mask, Triples
from neurosym.models.embeddings.batches import Batch
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.gradients import Leaves, backward
from neurosym.models.embeddings.lessons import Lessons
from neurosym.models.embeddings.optimisers import Use
from neurosym.models.embeddings.recipes import Recipe

WEIGHT = 300.0  # of all candidates together, against 1 for a fact
MOST_CANDIDATES = 128
WARM_UP = 0.15  # of all epochs: scores that are all 0 meet every chain, and the full weight would hold them there


@dataclass(frozen=True, eq=False)
class ChainLoss:
    train: Facts
    lessons: Lessons
    recipe: Recipe

    @cached_property
    def _premises(self) -> Ids:
        """The true facts in both directions, sorted by relation."""
        every = Facts.join([self.train, self.lessons.facts])
        ids = every[every.labels].both_ways()
        return ids[np.argsort(ids[:, 1], kind="stable")]

    @cached_property
    def _spans(self) -> tuple[Ids, Ids]:
        """For each chain, its first row among the premises, and how many it has."""
        relations, firsts = self._premises[:, 1], self.lessons.chains.firsts
        starts = relations.searchsorted(firsts)
        return starts, relations.searchsorted(firsts, "right") - starts

    def gradients(self, embedding: Embedding, batch: Batch, weights: Tensor, random: np.random.Generator) -> list[Use]:
        """Of as many premises as the batch has facts that a chain could conclude. `weights` is by replica."""
        (starts, sizes), chains = self._spans, self.lessons.chains
        length = batch.examples.shape[1] if self.recipe.by_relation else 1
        runs = np.count_nonzero(np.isin(batch.examples[..., 1], chains.heads[sizes > 0])) // length
        if not runs:
            return []
        drawn = random.choice(len(sizes), (runs, 1), p=sizes / sizes.sum())
        x, _, y = np.moveaxis(self._premises[starts[drawn] + random.integers(sizes[drawn], size=(runs, length))], -1, 0)
        candidates = random.permutation(batch.candidates[0])[:MOST_CANDIDATES]
        # The runs of the queries (x, h, ?) come first, and then those of (y, b, ?).
        queries = np.concatenate([x, y]), np.concatenate([chains.heads[drawn], chains.seconds[drawn]])
        subjects, relations = (embedding.tensor(ids[..., None]) for ids in queries)
        indices = embedding.cells(subjects, relations, embedding.tensor(candidates)[None, None]).by_role()
        leaves = [Leaves.of(embedding, index) for index in indices]
        scores = embedding.formula(*(each.rows for each in leaves)) * self.recipe.loss.sharpness
        concluded, premised = scores.detach().chunk(2, dim=1)
        counts = self._counts(x, chains.heads[drawn], candidates) * chains.confidence[drawn, None]
        slope = (premised - concluded).clamp_(min=0) * embedding.tensor(counts).float()
        slope *= weights.view(-1, 1, 1, 1) * WEIGHT / len(candidates)
        return backward([scores], [torch.cat([-slope, slope], dim=1)], leaves)

    def _counts(self, subjects: Ids, heads: Ids, candidates: Ids) -> Mask:
        """No conclusion that is withheld is pushed up. Nor is a loop, which many rules exclude."""
        vocabulary = self.train.vocabulary
        is_reciprocal, relations = np.divmod(heads[..., None], len(vocabulary.relations))
        given, relations, asked = np.broadcast_arrays(subjects[..., None], relations, candidates)
        ends = np.where(is_reciprocal, asked, given), np.where(is_reciprocal, given, asked)
        conclusions = Triples(vocabulary, np.stack([ends[0], relations, ends[1]]).reshape(3, -1).T)
        return np.asarray(~self.lessons.is_withheld(conclusions).reshape(given.shape) & (given != asked))
