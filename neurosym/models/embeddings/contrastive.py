"""Training on true facts: each object against other candidates, with reciprocal relations, and the N3 penalty."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from neurosym.data.facts import Facts, Ids
from neurosym.data.groups import members
from neurosym.evaluation.validation import Validation
from neurosym.models.embeddings.embedding import Embedding, Index, Weights
from neurosym.models.embeddings.losses import add_binary, add_n3, add_nuclear
from neurosym.models.embeddings.optimisers import Optimiser
from neurosym.models.embeddings.recipes import Recipe

_DEGREE_POWER = 0.75
_NATIVE_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@dataclass(frozen=True, eq=False)
class Contrastive:
    train: Facts
    validation: Validation
    recipe: Recipe

    @cached_property
    def _examples(self) -> Ids:
        """Each fact in both directions: subject, relation, object, and 1 if it is true or -1 if false."""
        return np.column_stack([self.train.both_ways(), np.tile(np.where(self.train.labels, 1, -1), 2)])

    @cached_property
    def _proposal(self) -> tuple[np.ndarray, np.ndarray]:
        """How likely each entity is to be drawn as a negative, and the running total of that."""
        degrees = np.bincount(self._examples[:, 2], minlength=len(self.train.vocabulary.entities))
        shares = (degrees + 1.0) ** _DEGREE_POWER
        return shares / shares.sum(), np.cumsum(shares / shares.sum())[:-1]

    def epoch(self, optimiser: Optimiser, penalties: Tensor, random: np.random.Generator) -> Iterator[float]:
        runs = self._runs(random)
        batches = np.array_split(runs, min(math.ceil(runs[..., 0].size / self.recipe.batch), len(runs)))
        for done, batch in enumerate(batches, start=1):
            optimiser.add(gradients(optimiser.embedding, batch, *self._negatives(random), penalties, self.recipe))
            yield done / len(batches)

    def _runs(self, random: np.random.Generator) -> Ids:
        """(runs, run length, 4), shuffled. A relation's last run is filled with examples of sign 0."""
        shuffled, length = self._examples[random.permutation(len(self._examples))], self.recipe.run_length
        if length == 1:
            return shuffled[:, None]
        pieces = []
        for rows in filter(len, members(shuffled[:, 1])):
            pieces += [shuffled[rows], np.tile(shuffled[rows[0]] * [1, 1, 1, 0], (-len(rows) % length, 1))]
        return random.permutation(np.concatenate(pieces).reshape(-1, length, 4))

    def _negatives(self, random: np.random.Generator) -> tuple[Ids, np.ndarray]:
        """Sorted entities, and the log of how many of all entities each one stands for."""
        shares, totals = self._proposal
        if not self.recipe.negatives:
            return np.arange(len(shares)), np.zeros(len(shares))
        size = self.recipe.negatives
        drawn, times = np.unique(totals.searchsorted(random.random(size)), return_counts=True)
        spare = (0, size - len(drawn))  # padded with weight 0, since a matrix product is compiled for each shape
        log_weights = np.log(times / (size * shares[drawn]))
        return np.pad(drawn, spare, "edge"), np.pad(log_weights, spare, constant_values=-math.inf)


def gradients(
    embedding: Embedding, batch: Ids, negatives: Ids, log_weights: np.ndarray, penalties: Tensor, recipe: Recipe
) -> list[tuple[Index, Weights]]:
    """The gradient of the summed loss for each looked-up row."""
    examples, drawn = embedding.tensor(batch), embedding.tensor(negatives)
    subjects, relations, signs = examples[..., :1], examples[:, :1, 1:2], examples[..., 3:4]  # (runs, length, 1)
    own = examples[..., [2, 0]]
    indices = [*embedding.cells(subjects, relations, own).by_role()]
    indices.append(embedding.cells(subjects, relations, drawn[None, None]).by_role()[2])
    looked_up = [embedding.look_up(index) for index in indices]
    leaves = [rows.requires_grad_() for role in looked_up for rows in role.values()]
    s, r, *objects = looked_up
    scores = [embedding.formula(s, r, objects[0])]
    # Sampling is far noisier than bfloat16, which is over twice as fast where the processor has it.
    with torch.autocast("cpu", torch.bfloat16, enabled=bool(recipe.negatives) and _NATIVE_BFLOAT16):
        scores.append(embedding.formula(s, r, objects[1]))
    scores = [each * recipe.sharpness for each in scores] if recipe.sharpness != 1 else scores

    near, far = (each.detach().to(torch.float32, copy=True) for each in scores)
    near[..., 1].masked_fill_(own[..., 0] == own[..., 1], -math.inf)
    # A negative that is the object or the subject counts only there. The padding repeats the last one with weight 0.
    positions = torch.searchsorted(drawn, own.contiguous()).clamp(max=len(drawn) - 1)
    run, example, column = (drawn[positions] == own).nonzero(as_tuple=True)
    far[:, run, example, positions[run, example, column]] = -math.inf
    at_scores = recipe.loss(near, far, embedding.tensor(log_weights).float(), signs)
    if embedding.relation_weights is not None:
        at_scores = [slope.mul_(embedding.relation_weights.repeat(2)[relations]) for slope in at_scores]
    slopes = iter(torch.autograd.grad(scores, leaves, at_scores, materialize_grads=True))
    found = [{name: next(slopes).contiguous() for name in role} for role in looked_up]

    used = signs.abs().float()
    usages = (used, used.sum(1, keepdim=True), torch.nn.functional.pad(used, (0, 1)))
    for role, gradient, usage in zip(looked_up, found, usages, strict=False):
        for name, rows in role.items():
            table, uses = embedding.tables[name], usage[None].sum_to_size(1, *rows.shape[1:4])
            if table.binary:
                add_binary(gradient[name], rows.detach(), recipe.binary_penalty * uses)
            if embedding.model.penalised and not table.start:
                add_n3(gradient[name], rows.detach(), table, penalties.view(-1, 1, 1, 1) * uses)
    if embedding.model.penalises_matrix:
        for name, rows in s.items():
            add_nuclear(found[0][name], rows.detach(), penalties * used.sum())
    return list(zip(indices, found, strict=True))
