"""Training on true facts: each object against other candidates, with reciprocal relations and any lessons."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from neurosym.data.facts import Facts, Ids
from neurosym.evaluation.validation import Validation
from neurosym.models.embeddings.batches import Batch, Batches
from neurosym.models.embeddings.chains import WARM_UP, ChainLoss
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.gradients import Guidance, gradients
from neurosym.models.embeddings.lessons import Lessons, Shield
from neurosym.models.embeddings.optimisers import Optimiser, TableUses
from neurosym.models.embeddings.recipes import Recipe, Weighting
from neurosym.models.embeddings.threads import side_by_side

_DENIALS_SHARE = 0.5  # of the number of true lessons that an epoch may have


@dataclass(frozen=True, eq=False)
class Contrastive:
    train: Facts
    validation: Validation
    recipe: Recipe
    lessons: Lessons | None = None

    @cached_property
    def _batches(self) -> Batches:
        return Batches(self.train, self.recipe)

    @cached_property
    def _shield(self) -> Shield:
        return Shield(self.train, self.lessons.facts if self.lessons else self.train[:0])

    @cached_property
    def _chain_loss(self) -> ChainLoss | None:
        return ChainLoss(self.train, self.lessons, self.recipe) if self.lessons else None

    def epoch(
        self, optimiser: Optimiser, weightings: Sequence[Weighting], random: np.random.Generator
    ) -> Iterator[float]:
        embedding, (batches, taught) = optimiser.embedding, self._drawn(random)
        penalties, rule_weights = embedding.tensor(np.array(weightings, dtype=np.float32)).T
        shards = self.recipe.shards if optimiser.is_compiled else 1
        steps = batches.shuffled(random, shards)

        def of_shard(runs: Ids, random: np.random.Generator) -> dict[str, TableUses]:
            batch = batches.batch(runs, random)
            guidance = self.guidance(embedding, batch, taught, rule_weights)
            uses = gradients(embedding, batch, penalties, self.recipe, random, guidance)
            if self._chain_loss:
                warmth = min(optimiser.steps / (WARM_UP * self.recipe.epochs * len(steps)), 1)
                uses += self._chain_loss.gradients(embedding, batch, warmth * rule_weights, random)
            return optimiser.joined(uses)

        streams = random.spawn(shards)
        with side_by_side(shards) as each:
            for done, pieces in enumerate(steps, start=1):
                optimiser.add(list(each(of_shard, pieces, streams)), each)
                yield done / len(steps)

    def _drawn(self, random: np.random.Generator) -> tuple[Batches, Ids]:
        """The facts of one epoch: all of the data, and then the lessons with these numbers."""
        if self.lessons is None:
            return self._batches, np.arange(0)
        most = self.recipe.lessons * len(self.train)
        true = self.lessons.drawn(math.ceil(most), random, label=True)
        taught = np.append(true, self.lessons.drawn(math.ceil(_DENIALS_SHARE * most), random, label=False))
        return Batches(Facts.join([self.train, self.lessons.facts[taught]]), self.recipe), taught

    def guidance(self, embedding: Embedding, batch: Batch, taught: Ids, rule_weights: Tensor) -> Guidance | None:
        if self.lessons is None:
            return None
        is_taught, confidence = batch.rows >= len(self.train), np.ones(batch.rows.shape, dtype=np.float32)
        confidence[is_taught] = self.lessons.confidence[taught[batch.rows[is_taught] - len(self.train)]]
        of_lessons = rule_weights.view(-1, 1, 1) * embedding.tensor(confidence)
        weights = torch.where(embedding.tensor(is_taught), of_lessons, 1)[..., None]
        run, place = map(embedding.tensor, np.nonzero(is_taught & (batch.signs < 0)))
        runs, places, answers = map(embedding.tensor, self._shield.covers(batch.examples, batch.candidates))
        return Guidance(weights, (run, place), (runs, places, answers))
