"""A model with values for its tables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neurosym.data.facts import Ids, Scores, Triples, Vocabulary
from neurosym.evaluation.labels import ByLabel
from neurosym.models.embeddings.model import Axis, Model, Rows, Tables
from neurosym.storage.arrays import WEIGHTS_FILE, Arrays, write_arrays

Weights = dict[str, Tensor]  # each (replicas, rows, *row shape)
Index = Mapping[Axis, Tensor | None]  # the rows that one of s, r and o needs; None is every row in order

_SPARE_PAIR_ROWS = 1024  # never trained: unseen pairs are hashed onto these random vectors
_NUMBERS_PER_CHUNK = 2**22
_NUMBERS_PER_TILE = 2**19
_NUMBERS_ON_A_DEVICE = 2**26


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows to look up. The index tensors broadcast to the shape of the scores."""

    subjects: Tensor
    relations: Tensor
    objects: Tensor
    pairs: Tensor | None = None

    def by_axis(self) -> dict[Axis, list[Tensor]]:
        indices: dict[Axis, list[Tensor]] = {"entity": [self.subjects, self.objects], "relation": [self.relations]}
        return indices if self.pairs is None else indices | {"pair": [self.pairs]}

    def by_role(self) -> tuple[Index, Index, Index]:
        """What s, r and o each look up."""
        only_row = self.relations.new_zeros([1] * self.relations.dim())
        of_object: Index = {"entity": self.objects, "pair": self.pairs}
        return {"entity": self.subjects}, {"relation": self.relations, "global": only_row}, of_object


@dataclass(frozen=True, eq=False)
class Embedding(ByLabel):
    model: Model
    rank: int
    vocabulary: Vocabulary
    reciprocal: bool
    """Relation r + relations is r read backwards, and answers the queries for a subject."""
    pair_keys: Tensor | None
    """For a model with a pair table: subject × entities + object of each pair seen in training, sorted."""
    weights: Weights
    relation_weights: Tensor | None = None
    """In training, what a fact of each relation counts for."""

    @classmethod
    def blank(cls, model: Model, rank: int, train: Triples, reciprocal: bool) -> Self:
        pair_keys, size = None, len(train.vocabulary.entities)
        if any(table.axis == "pair" for table in model.tables(rank).values()):
            ids = np.concatenate([train.ids, train.ids[:, ::-1]]) if reciprocal else train.ids
            pair_keys = torch.from_numpy(np.unique(ids[:, 0] * size + ids[:, 2]))
        sizes = np.bincount(train.relations, minlength=len(train.vocabulary.relations)).clip(min=1)
        balance = torch.from_numpy(sizes.mean() / sizes).float() if model.weighs_relations else None
        return cls(model, rank, train.vocabulary, reciprocal, pair_keys, {}, balance)

    def initialised(self, replicas: int, deviation: float, seed: int, centre: float = 0.0) -> Self:
        """Gaussian weights, those of entities around `centre`. Every replica starts alike."""
        generator = torch.Generator().manual_seed(seed)
        weights = {}
        for name, shape in self.shapes.items():
            mean, spread = self.tables[name].start or (centre if self.tables[name].axis == "entity" else 0, deviation)
            noise = torch.randn(shape, generator=generator, dtype=torch.float32)
            weights[name] = torch.stack([noise.mul_(spread).add_(mean)] * replicas)
            if self.tables[name].axis == "pair" and self.model.has_entities:  # they speak for an unseen pair
                weights[name][:, -_SPARE_PAIR_ROWS:] = 0
        self.constrain(weights)
        return replace(self, weights=weights)

    def arrays(self) -> Arrays:
        tensors = {name: values[0] for name, values in self.weights.items()}
        if self.pair_keys is not None:
            tensors["pair_keys"] = self.pair_keys
        return {name: values.cpu().numpy() for name, values in tensors.items()}

    def save(self, folder: Path) -> None:
        write_arrays(folder / WEIGHTS_FILE, self.arrays())

    def with_arrays(self, arrays: Arrays) -> Self:
        blank = replace(self, pair_keys=torch.from_numpy(arrays["pair_keys"]) if "pair_keys" in arrays else None)
        if any(arrays[name].shape != shape for name, shape in blank.shapes.items()):
            raise ValueError("other shapes")
        return replace(blank, weights={name: torch.from_numpy(arrays[name])[None] for name in blank.tables})

    @cached_property
    def tables(self) -> Tables:
        return self.model.tables(self.rank)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of one replica."""
        relations = len(self.vocabulary.relations) * (2 if self.reciprocal else 1)
        pairs = 0 if self.pair_keys is None else len(self.pair_keys) + _SPARE_PAIR_ROWS
        rows = {"entity": len(self.vocabulary.entities), "relation": relations, "pair": pairs, "global": 1}
        return {name: (rows[table.axis], *table.row_shape) for name, table in self.tables.items()}

    @property
    def numbers_per_triple(self) -> int:
        """About how many a replica looks up to score one."""
        shared = {name: table.dims[0] for name, table in self.tables.items() if table.axis == "global"}
        return sum(math.prod(table.row_shape) // shared.get(name, 1) for name, table in self.tables.items())

    @property
    def device(self) -> torch.device:
        return next(iter(self.weights.values())).device

    def to(self, device: torch.device) -> Self:
        keys, balance = (None if each is None else each.to(device) for each in (self.pair_keys, self.relation_weights))
        weights = {name: values.to(device) for name, values in self.weights.items()}
        return replace(self, pair_keys=keys, weights=weights, relation_weights=balance)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array), device=self.device)

    def replica(self, which: int) -> Self:
        """Without a copy."""
        return replace(self, weights={name: values[which : which + 1] for name, values in self.weights.items()})

    def replicas(self, which: list[int]) -> Self:
        return replace(self, weights={name: values[which] for name, values in self.weights.items()})

    def constrain(self, weights: Mapping[str, Tensor]) -> None:
        for name, values in weights.items():
            if self.tables[name].unit_norm:
                torch.nn.functional.normalize(values, dim=-1, out=values)

    def cells(self, subjects: Tensor, relations: Tensor, objects: Tensor) -> Cells:
        if self.pair_keys is None:
            return Cells(subjects, relations, objects)
        keys, seen = subjects * len(self.vocabulary.entities) + objects, len(self.pair_keys)
        rows = torch.searchsorted(self.pair_keys, keys).clamp_(max=seen - 1)
        spare = ((subjects * 2654435761 >> 8) ^ (objects * 2246822519 >> 8)).bitwise_and_(_SPARE_PAIR_ROWS - 1) + seen
        return Cells(subjects, relations, objects, torch.where(self.pair_keys[rows] == keys, rows, spare))

    def look_up(self, index: Index, weights: Mapping[str, Tensor] | None = None) -> Weights:
        """Rows as they are stored, from these weights or from the given stand-ins."""
        return {
            name: select_rows(values, index[self.tables[name].axis])
            for name, values in (weights or self.weights).items()
            if self.tables[name].axis in index
        }

    def as_rows(self, stored: Weights) -> Rows:
        return Rows({name: torch.view_as_complex(w) if self.tables[name].complex else w for name, w in stored.items()})

    def formula(self, s: Weights, r: Weights, o: Weights) -> Tensor:
        """The model's score of looked-up rows: (replicas, *broadcast shape)."""
        return self.model.score(self.as_rows(s), self.as_rows(r), self.as_rows(o))

    def scores(self, cells: Cells, weights: Mapping[str, Tensor] | None = None) -> Tensor:
        return self.formula(*(self.look_up(index, weights) for index in cells.by_role()))

    def triple_scores(self, ids: Ids) -> Tensor:
        """(replicas, n), within a fixed memory budget."""
        numbers = len(next(iter(self.weights.values()))) * self.numbers_per_triple
        chunks = torch.split(self.tensor(ids), max(_NUMBERS_PER_CHUNK // numbers, 1))
        return torch.cat([self.scores(self.cells(*chunk.T)) for chunk in chunks], dim=1).cpu()

    def score_ids(self, ids: Ids) -> Scores:
        """With reciprocal relations, the mean of both directions."""
        directed = Triples(self.vocabulary, ids).both_ways() if self.reciprocal else ids
        return np.asarray(self.triple_scores(directed)[0].numpy().reshape(-1, len(ids)).mean(axis=0))

    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> NDArray[np.float32]:
        if for_subject and self.reciprocal:
            relation, for_subject = relation + len(self.vocabulary.relations), False
        size = len(self.vocabulary.entities)
        every, relations = torch.arange(size, device=self.device)[None], self.tensor(np.array([[relation]]))
        r = self.look_up(Cells(relations, relations, relations).by_role()[1])
        if not self.model.has_entities:  # then each pair's row is scored once
            by_row = self.formula({}, r, self.look_up({"pair": None}))[0, 0]
            ends = (self.tensor(anchors)[:, None], every)[:: -1 if for_subject else 1]
            return by_row[self.cells(ends[0], relations, ends[1]).pairs].cpu().numpy()
        scores, whole = np.empty((len(anchors), size), dtype=np.float32), self.look_up({"entity": None})
        height, width = self._tile(len(anchors))
        for top in range(0, len(anchors), height):
            chosen = self.tensor(anchors[top : top + height, None])
            given = self.look_up({"entity": chosen})
            for left in range(0, size, width):
                others = {name: rows[:, :, left : left + width] for name, rows in whole.items()}
                sides = [(given, chosen), (others, every[:, left : left + width])]
                (s, subjects), (o, objects) = sides[:: -1 if for_subject else 1]
                if self.pair_keys is not None:
                    o = o | self.look_up({"pair": self.cells(subjects, relations, objects).pairs})
                tile = self.formula(s, r, o)
                torch.from_numpy(scores)[top : top + height, left : left + width] = tile[0]
        return scores

    def spells_out_terms(self, device: torch.device) -> bool:
        """Whether scoring many candidates takes a vector for each query and candidate."""
        return self.model.elementwise and not (self.model.compiled and self.reciprocal and device.type == "cpu")

    def _tile(self, queries: int) -> tuple[int, int]:
        """How many queries and candidates to score at once, so that the terms stay in the processor's cache."""
        numbers = _NUMBERS_PER_TILE if self.device.type == "cpu" else _NUMBERS_ON_A_DEVICE
        if self.spells_out_terms(self.device):
            width = min(len(self.vocabulary.entities), max(numbers // (64 * self.rank), 1))
            return max(numbers // (width * self.rank), 1), width
        per_candidate = max(queries, 8 * self.rank) if self.model.transforms_object else queries
        return queries, max(4 * numbers // per_candidate, 1)


def select_rows(values: Tensor, index: Tensor | None) -> Tensor:
    if index is None:
        return values.unsqueeze(1)
    # Unlike values[:, index], index_select adds up its gradient in a fixed order.
    # It is fastest along the first axis, so the replicas are laid end to end.
    firsts = torch.arange(len(values), device=values.device)[:, None] * values.shape[1]
    found = values.flatten(0, 1).index_select(0, (firsts + index.flatten()).flatten())
    return found.view(len(values), *index.shape, *values.shape[2:])
