"""Training on true and false facts, as dense blocks or as lists of triples: logistic loss and an L2 penalty."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from neurosym.data.facts import Facts, Ids
from neurosym.data.groups import entity_groups, members
from neurosym.evaluation.validation import Validation
from neurosym.models.embeddings.embedding import Cells, Embedding, Weights
from neurosym.models.embeddings.losses import add_binary, add_l2, add_nuclear
from neurosym.models.embeddings.model import Axis
from neurosym.models.embeddings.optimisers import Optimiser, Touched, localised
from neurosym.models.embeddings.recipes import Recipe

CELLS_PER_BLOCK = 2**17
MOST_CELLS_PER_FACT = 40  # a cell of a block costs about this much less than a triple of a list


@dataclass(frozen=True, eq=False)
class Batch:
    cells: Cells
    touched: Touched
    labels: Tensor
    weight: Tensor
    """Each cell's share of the mean loss; 0 where nothing is observed."""
    usage: dict[Axis, Tensor]
    """Each row's share of the mean penalty."""


def _batch(embedding: Embedding, indices: list[Tensor], labels: Tensor, observed: Tensor) -> Batch:
    cells, touched = localised(embedding.cells(*indices), embedding)
    weight = observed if embedding.relation_weights is None else observed * embedding.relation_weights[indices[1]]
    weight = weight / weight.sum()
    usage: dict[Axis, Tensor] = {"global": weight.new_ones(1)}
    for axis, uses in cells.by_axis().items():
        shares = [weight.sum_to_size(index.shape).flatten() for index in uses]
        usage[axis] = torch.cat([index.flatten() for index in uses]).bincount(torch.cat(shares))
    return Batch(cells, touched, labels, weight, usage)


def listed(embedding: Embedding, facts: Facts, rows: Ids) -> Batch:
    labels = embedding.tensor(facts.labels[rows]).float()
    return _batch(embedding, list(embedding.tensor(facts.ids[rows]).T), labels, torch.ones_like(labels))


def blocks(embedding: Embedding, facts: Facts) -> list[Batch]:
    """Every group's cells, with the unobserved ones masked; none if the facts are too sparse for that to pay."""
    relations = len(facts.vocabulary.relations)
    groups = members(entity_groups(facts))
    if sum(len(group) ** 2 for group in groups) * relations > MOST_CELLS_PER_FACT * len(facts):
        return []
    ordered, size = facts.sorted(), len(facts.vocabulary.entities)
    batches = []
    for subjects, objects in _tiles(groups, relations):
        s, o = subjects[:, None, :, None], objects[:, None, None, :]  # (groups, relations, subjects, objects)
        r = np.arange(relations)[None, :, None, None]
        keys = (r * size + s) * size + o
        rows = ordered.keys.searchsorted(keys).clip(max=len(ordered) - 1)
        observed = (ordered.keys[rows] == keys) & (s >= 0) & (o >= 0)
        if observed.any():
            indices = [embedding.tensor(np.where(index < 0, index.max(), index)) for index in (s, r, o)]
            labels, mask = (embedding.tensor(cells).float() for cells in (ordered.labels[rows], observed))
            batches.append(_batch(embedding, indices, labels, mask))
    return batches


def _tiles(groups: list[Ids], relations: int) -> Iterator[tuple[Ids, Ids]]:
    """The subjects and objects of each block. Groups of about one size are stacked, padded with -1."""
    by_size = defaultdict(list)
    for group in groups:
        by_size[math.ceil(math.log(len(group), 1.25))].append(group)
    for alike in by_size.values():
        size = max(map(len, alike))
        stack = np.stack([np.pad(group, (0, size - len(group)), constant_values=-1) for group in alike])
        pieces = math.ceil(stack.size * size * relations / CELLS_PER_BLOCK)
        for objects in np.array_split(stack, min(pieces, len(stack))):
            for subjects in np.array_split(objects, min(math.ceil(pieces / len(stack)), size), axis=1):
                yield subjects, objects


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
