"""Training on true and false facts: logistic loss and an L2 penalty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from neurosym.data.facts import Facts
from neurosym.evaluation.validation import Validation
from neurosym.models.embeddings.batches import Batch, listed
from neurosym.models.embeddings.embedding import Embedding, Weights
from neurosym.models.embeddings.optimisers import Optimiser
from neurosym.models.embeddings.penalties import add_binary, add_l2, add_nuclear
from neurosym.models.embeddings.recipes import Recipe


@dataclass(frozen=True, eq=False)
class Logistic:
    train: Facts
    validation: Validation
    recipe: Recipe
    blocks: Sequence[Batch] = ()

    def epoch(self, optimiser: Optimiser, penalties: Tensor, random: np.random.Generator) -> Iterator[float]:
        size, embedding = len(self.train), optimiser.embedding
        number = len(self.blocks) or max(size // self.recipe.batch, 1)
        if self.blocks:
            batches = (self.blocks[i] for i in random.permutation(number))
        else:
            order = random.choice(size, size, replace=self.recipe.with_replacement)
            batches = (listed(embedding, self.train, rows) for rows in np.array_split(order, number))
        for done, batch in enumerate(batches, start=1):
            gathered = {name: rows.requires_grad_() for name, rows in optimiser.gather(batch.touched).items()}
            found = gradients(embedding, gathered, batch, penalties, self.recipe.binary_penalty)
            optimiser.step(batch.touched, gathered, _clipped(found, self.recipe.largest_gradient))
            yield done / number


def gradients(
    embedding: Embedding, gathered: Weights, batch: Batch, penalties: Tensor, binary_penalty: float
) -> Weights:
    """Of mean log(1 + exp(-y·score)) + λ·mean(row²), for each replica. Neither term needs its value."""
    scores = embedding.scores(batch.cells, gathered)
    slope = scores.detach().sigmoid().sub_(batch.labels).mul_(batch.weight)
    found = dict(zip(gathered, torch.autograd.grad(scores, list(gathered.values()), slope), strict=True))
    for name, table in embedding.tables.items():
        values, usage = gathered[name].detach(), batch.usage[table.axis]
        usage = torch.nn.functional.pad(usage, (0, values.shape[1] - len(usage)))
        found[name] = found[name].contiguous()
        if table.binary:
            add_binary(found[name], values, binary_penalty * usage[None])
        if table.axis == "entity" and embedding.model.penalises_matrix:
            add_nuclear(found[name], values, penalties)
        elif not table.start:
            add_l2(found[name], values, table, torch.outer(penalties, usage))
    return found


def _clipped(found: Weights, largest: float | None) -> Weights:
    if largest is None:
        return found
    norms = torch.linalg.vector_norm(torch.cat([gradient.flatten(1) for gradient in found.values()], dim=1), dim=1)
    shrink = (largest / norms).clamp(max=1)
    return {name: gradient * shrink.view(-1, *[1] * (gradient.dim() - 1)) for name, gradient in found.items()}
