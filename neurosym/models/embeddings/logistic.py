"""Training on true and false facts, as dense blocks or as lists of triples: logistic loss and an L2 penalty."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from neurosym.data.facts import Facts, Ids, Scores
from neurosym.data.groups import entity_groups, members
from neurosym.evaluation.validation import Validation
from neurosym.models.embeddings.embedding import Cells, Embedding, Weights
from neurosym.models.embeddings.lessons import Lessons
from neurosym.models.embeddings.losses import add_binary, add_l2, add_nuclear
from neurosym.models.embeddings.model import Axis
from neurosym.models.embeddings.optimisers import Optimiser, Touched, localised
from neurosym.models.embeddings.recipes import Recipe, Weighting
from neurosym.models.popularity import Popular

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
    taught: Tensor | None = None
    """Which cells are lessons."""


def _batch(embedding: Embedding, indices: list[Tensor], labels: Tensor, observed: Tensor) -> Batch:
    cells, touched = localised(embedding.cells(*indices), embedding)
    weight = observed if embedding.relation_weights is None else observed * embedding.relation_weights[indices[1]]
    weight = weight / weight.sum()
    usage: dict[Axis, Tensor] = {"global": weight.new_ones(1)}
    for axis, uses in cells.by_axis().items():
        shares = [weight.sum_to_size(index.shape).flatten() for index in uses]
        usage[axis] = torch.cat([index.flatten() for index in uses]).bincount(torch.cat(shares))
    return Batch(cells, touched, labels, weight, usage)


def listed(embedding: Embedding, facts: Facts, rows: Ids, taught: Scores | None = None) -> Batch:
    """`taught` has the confidence of each fact that is a lesson, and NaN for the data."""
    labels, indices = embedding.tensor(facts.labels[rows]).float(), list(embedding.tensor(facts.ids[rows]).T)
    return _with_lessons(embedding, indices, labels, torch.ones_like(labels), None if taught is None else taught[rows])


def _with_lessons(
    embedding: Embedding, indices: list[Tensor], labels: Tensor, observed: Tensor, taught: Scores | None
) -> Batch:
    if taught is None:
        return _batch(embedding, indices, labels, observed)
    confidence = embedding.tensor(taught).float()
    return replace(_batch(embedding, indices, labels, observed * confidence.nan_to_num(1)), taught=~confidence.isnan())


def _joined(train: Facts, lessons: Lessons | None) -> tuple[Facts, Scores | None]:
    if lessons is None:
        return train, None
    return Facts.join([train, lessons.facts]), np.append(np.full(len(train), np.nan), lessons.confidence)


def blocks(embedding: Embedding, train: Facts, lessons: Lessons | None = None) -> list[Batch]:
    """Every group's cells, with the unobserved ones masked; none if the facts are too sparse for that to pay.

    A block has a cell for each lesson anyway. So none are drawn, and together they weigh no more than the data.
    """
    (facts, taught), relations = _joined(train, lessons), len(train.vocabulary.relations)
    groups = members(entity_groups(facts))
    if sum(len(group) ** 2 for group in groups) * relations > MOST_CELLS_PER_FACT * len(train):
        return []
    order, size = np.argsort(2 * facts.keys + facts.labels), len(facts.vocabulary.entities)
    ordered = facts[order]
    if taught is not None:
        taught = taught[order] * min(len(train) / (len(facts) - len(train)), 1)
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
            batches.append(_with_lessons(embedding, indices, labels, mask, None if taught is None else taught[rows]))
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
    lessons: Lessons | None = None
    blocks: Sequence[Batch] = ()

    @cached_property
    def _facts(self) -> tuple[Facts, Scores | None]:
        return _joined(self.train, self.lessons)

    @cached_property
    def _popularity(self) -> Tensor:
        return torch.from_numpy(Popular(self.train).score(self._facts[0]).clip(0, 1)).float()

    def _smoothed(self, batch: Batch, rows: Ids) -> Batch:
        if not (share := self.recipe.label_smoothing):
            return batch
        return replace(batch, labels=batch.labels.lerp(self._popularity[rows].to(batch.labels.device), share))

    def _lists(self, random: np.random.Generator) -> list[Ids]:
        size = len(self.train)
        order = random.choice(size, size, replace=self.recipe.with_replacement)
        if self.lessons:
            drawn = self.lessons.drawn(math.ceil(self.recipe.lessons * size), random)
            order = random.permutation(np.append(order, size + drawn))
        return np.array_split(order, max(len(order) // self.recipe.batch, 1))

    def epoch(
        self, optimiser: Optimiser, weightings: Sequence[Weighting], random: np.random.Generator
    ) -> Iterator[float]:
        embedding, (facts, taught) = optimiser.embedding, self._facts
        penalties, rule_weights = embedding.tensor(np.array(weightings, dtype=np.float32)).T
        if self.blocks:
            number = len(self.blocks)
            batches = (self.blocks[i] for i in random.permutation(number))
        else:
            number = len(lists := self._lists(random))
            batches = (self._smoothed(listed(embedding, facts, rows, taught), rows) for rows in lists)
        for done, batch in enumerate(batches, start=1):
            gathered = {name: rows.requires_grad_() for name, rows in optimiser.gather(batch.touched).items()}
            weighed = _weighed(batch, rule_weights)
            found = gradients(embedding, gathered, weighed, penalties, self.recipe.binary_penalty)
            optimiser.step(batch.touched, gathered, _clipped(found, self.recipe.largest_gradient))
            yield done / number


def _weighed(batch: Batch, rule_weights: Tensor) -> Batch:
    """With each replica's own weight on the lessons."""
    if batch.taught is None:
        return batch
    by_replica = rule_weights.view(-1, *[1] * batch.taught.dim())
    return replace(batch, weight=batch.weight * torch.where(batch.taught, by_replica, 1))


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
