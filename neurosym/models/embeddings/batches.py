"""Labelled facts arranged for training: as dense blocks, or as lists of triples."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from neurosym.data.facts import Facts, Ids
from neurosym.data.groups import entity_groups, members
from neurosym.models.embeddings.embedding import Cells, Embedding
from neurosym.models.embeddings.model import Axis
from neurosym.models.embeddings.optimisers import Touched, localised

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
