"""A model with values for its tables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import psutil
import torch
from torch import Tensor

from neurosym.data.facts import Scores, Triples, Vocabulary
from neurosym.errors import UserError
from neurosym.latent.model import Axis, Model, Rows, Tables

Weights = dict[str, Tensor]  # each (replicas, rows, *row shape)

_SPARE_PAIR_ROWS = 1021  # never trained: unseen pairs are hashed onto these random vectors
_NUMBERS_PER_CHUNK = 2**23
_COPIES_IN_TRAINING = 5  # weights, gradient, two moments and the best so far


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows to look up. The index tensors broadcast to the shape of the scores."""

    subjects: Tensor
    relations: Tensor
    objects: Tensor
    pairs: Tensor | None = None

    def by_axis(self) -> dict[Axis, list[Tensor]]:
        indices: dict[Axis, list[Tensor]] = {
            "entity": [self.subjects, self.objects],
            "relation": [self.relations],
        }
        return indices if self.pairs is None else indices | {"pair": [self.pairs]}


@dataclass(frozen=True, eq=False)
class Embedding:
    model: Model
    rank: int
    vocabulary: Vocabulary
    pair_keys: Tensor | None
    """For a model with a pair table: subject × entities + object of each pair seen in training, sorted."""
    weights: Weights

    @classmethod
    def initial(
        cls, model: Model, rank: int, train: Triples, replicas: int, deviation: float, seed: int
    ) -> Self:
        """Gaussian weights. Every replica starts alike, so its result does not depend on the others."""
        tables, entities = model.tables(rank), len(train.vocabulary.entities)
        rows = {"entity": entities, "relation": len(train.vocabulary.relations), "global": 1}
        pair_keys = None
        if any(table.axis == "pair" for table in tables.values()):
            pair_keys = torch.from_numpy(np.unique(train.subjects * entities + train.objects))
            rows["pair"] = len(pair_keys) + _SPARE_PAIR_ROWS
        shapes = {name: (rows[table.axis], *table.row_shape) for name, table in tables.items()}
        _check_memory(replicas * sum(map(math.prod, shapes.values())), rank)
        generator = torch.Generator().manual_seed(seed)
        weights = {
            name: torch.stack([deviation * torch.randn(shape, generator=generator)] * replicas)
            for name, shape in shapes.items()
        }
        embedding = cls(model, rank, train.vocabulary, pair_keys, weights)
        embedding.constrain(weights)
        return embedding

    @cached_property
    def tables(self) -> Tables:
        return self.model.tables(self.rank)

    def replicas(self, which: Tensor) -> Self:
        return replace(self, weights={name: values[which] for name, values in self.weights.items()})

    def constrain(self, weights: Mapping[str, Tensor]) -> None:
        for name, values in weights.items():
            if self.tables[name].unit_norm:
                torch.nn.functional.normalize(values, dim=-1, out=values)

    def cells(self, subjects: Tensor, relations: Tensor, objects: Tensor) -> Cells:
        if self.pair_keys is None:
            return Cells(subjects, relations, objects)
        keys, seen = subjects * len(self.vocabulary.entities) + objects, len(self.pair_keys)
        rows = torch.searchsorted(self.pair_keys, keys).clamp(max=seen - 1)
        spare = seen + (keys % (2**31 - 1) * 2654435761 >> 8) % _SPARE_PAIR_ROWS
        return Cells(subjects, relations, objects, torch.where(self.pair_keys[rows] == keys, rows, spare))

    def scores(self, cells: Cells, weights: Mapping[str, Tensor] | None = None) -> Tensor:
        """(replicas, *broadcast shape), from these weights or from the given stand-ins."""
        s, r, o = Rows(), Rows(), Rows()
        for name, values in (weights or self.weights).items():
            table = self.tables[name]
            values = torch.view_as_complex(values) if table.complex else values
            if table.axis == "entity":
                s[name], o[name] = _look_up(values, cells.subjects), _look_up(values, cells.objects)
            elif table.axis == "relation":
                r[name] = _look_up(values, cells.relations)
            elif table.axis == "global":
                r[name] = values.unflatten(1, [1] * cells.relations.dim())
            elif cells.pairs is not None:
                o[name] = _look_up(values, cells.pairs)
        return self.model.score(s, r, o)

    def triple_scores(self, ids: Tensor) -> Tensor:
        """(replicas, n) for ids (n, 3), within a fixed memory budget."""
        numbers = sum(values[:, 0].numel() for values in self.weights.values())
        chunks = ids.split(max(_NUMBERS_PER_CHUNK // numbers, 1))
        return torch.cat([self.scores(self.cells(*chunk.T)) for chunk in chunks], dim=1)

    def score(self, triples: Triples) -> Scores:
        ids = triples.over(self.vocabulary).ids
        if (ids < 0).any():
            subject, relation, object_ = triples[(ids < 0).any(axis=1)][:1].frame().iloc[0]
            raise UserError(f"the model was trained without a label of {relation}({subject}, {object_}).")
        return self.triple_scores(torch.from_numpy(ids))[0].double().numpy()


def _look_up(values: Tensor, index: Tensor) -> Tensor:
    # Unlike values[:, index], index_select adds up its gradient in a fixed order.
    return values.index_select(1, index.flatten()).unflatten(1, index.shape)


def _check_memory(parameters: int, rank: int) -> None:
    needed, present = 4 * _COPIES_IN_TRAINING * parameters, psutil.virtual_memory().total
    if needed > present:
        sizes = f"about {needed / 2**30:.0f} GB, and this machine has {present / 2**30:.0f} GB"
        raise UserError(f"training at rank {rank} needs {sizes}. Lower --rank.")
