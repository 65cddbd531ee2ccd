"""Updates that touch only the rows that a batch uses, so that a step costs the same on any size of graph."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.optim.adagrad import adagrad
from torch.optim.adam import adam

from neurosym.models.embeddings import kernels
from neurosym.models.embeddings.embedding import Cells, Embedding, Index, Weights, select_rows
from neurosym.models.embeddings.losses import add_n3
from neurosym.models.embeddings.model import Axis
from neurosym.models.embeddings.recipes import Recipe
from neurosym.models.embeddings.threads import Map

Touched = Mapping[Axis, Tensor]  # the rows in use; an axis that is absent is used whole

_EPSILON = float(kernels.EPSILON)


@dataclass(frozen=True, eq=False)
class Use:
    """Rows that were looked up, with their gradients and the weights of their N3 penalty."""

    index: Index
    gradients: Weights
    penalties: Weights = field(default_factory=dict)


class TableUses(NamedTuple):
    """All uses of one table, among which a row may occur several times."""

    rows: Tensor
    gradients: Tensor
    """(replicas, uses, numbers)."""
    penalties: Tensor


def _joined(uses: Sequence[Use], name: str, axis: Axis) -> TableUses:
    rows, gradients, penalties = [], [], []
    for use in uses:
        index, gradient = use.index[axis], use.gradients[name]
        assert index is not None
        rows.append(index.flatten())
        gradients.append(gradient.view(len(gradient), index.numel(), -1))
        penalties.append(
            use.penalties[name].flatten(1) if name in use.penalties else gradient.new_zeros(gradients[-1].shape[:2])
        )
    joined = gradients[0] if len(uses) == 1 else torch.cat(gradients, dim=1)
    return TableUses(torch.cat(rows), joined, torch.cat(penalties, dim=1))


def _distinct(indices: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """The rows that some indices name, and each index as positions among those."""
    rows, positions = torch.unique(torch.cat([index.flatten() for index in indices]), return_inverse=True)
    pieces = positions.split([index.numel() for index in indices])
    return rows, [piece.view(index.shape) for piece, index in zip(pieces, indices, strict=True)]


def localised(cells: Cells, embedding: Embedding) -> tuple[Cells, Touched]:
    """The rows that the cells use, and the cells as positions among those rows."""
    sizes = {table.axis: embedding.weights[name].shape[1] for name, table in embedding.tables.items()}
    touched, local = {}, cells.by_axis()
    for axis, indices in cells.by_axis().items():
        rows, positions = _distinct(indices)
        if len(rows) < sizes.get(axis, 0):
            touched[axis], local[axis] = rows, positions
    (subjects, objects), (relations,) = local["entity"], local["relation"]
    return Cells(subjects, relations, objects, local["pair"][0] if "pair" in local else None), touched


def _adam(weights: Tensor, gradient: Tensor, state: list[Tensor], rate: float, steps: int) -> None:
    counter = [torch.tensor(float(steps), device=weights.device)]
    adam(
        [weights], [gradient], state[:1], state[1:], [], counter, fused=True, amsgrad=False, maximize=False,
        lr=rate, beta1=0.9, beta2=0.999, eps=_EPSILON, weight_decay=0,
    )  # fmt: skip


def _adagrad(weights: Tensor, gradient: Tensor, state: list[Tensor], rate: float, steps: int) -> None:
    if state[0].shape != weights.shape:  # one sum for each row
        squares = state[0].add_(gradient.flatten(2).square().mean(-1, keepdim=True))
        weights.flatten(2).addcdiv_(gradient.flatten(2), squares.sqrt().add_(_EPSILON), value=-rate)
        return
    adagrad(
        [weights], [gradient], state, [torch.tensor(float(steps))], fused=weights.is_cpu, maximize=False,
        lr=rate, lr_decay=0, eps=_EPSILON, weight_decay=0,
    )  # fmt: skip


class Optimiser:
    def __init__(self, embedding: Embedding, recipe: Recipe) -> None:
        self.embedding, self.method, self.rate, self.steps = embedding, recipe.optimiser, recipe.rate, 0
        paces, self.paces, self.state = dict(recipe.paces), {}, {}
        for name, table in embedding.tables.items():
            self.paces[name], values = table.pace * paces.get(name, paces.get(table.axis, 1)), embedding.weights[name]
            if recipe.by_row and self.method == "adagrad" and table.axis == "entity" and not table.start:
                self.state[name] = [values.new_full((*values.shape[:2], 1), recipe.past / math.prod(table.row_shape))]
            else:
                self.state[name] = [torch.zeros_like(values) for _ in range(2 if self.method == "adam" else 1)]

    def gather(self, touched: Touched) -> Weights:
        """The rows in use."""
        tables = self.embedding.tables
        return {name: _rows(values, touched.get(tables[name].axis)) for name, values in self.embedding.weights.items()}

    def step(self, touched: Touched, gathered: Weights, gradients: Weights) -> None:
        for name, gradient in gradients.items():
            self._update(name, touched.get(self.embedding.tables[name].axis), gathered[name].detach(), gradient)
        self.steps += 1

    def _update(self, name: str, rows: Tensor | None, values: Tensor, gradient: Tensor) -> None:
        update, state = (
            _adam if self.method == "adam" else _adagrad,
            [_rows(moment, rows) for moment in self.state[name]],
        )
        update(values, gradient.contiguous(), state, self.rate * self.paces[name], self.steps)
        self.embedding.constrain({name: values})
        if rows is not None:
            for whole, part in zip([self.embedding.weights[name], *self.state[name]], [values, *state], strict=True):
                whole.flatten(2).index_copy_(1, rows, part.flatten(2))

    @property
    def is_compiled(self) -> bool:
        return self.method == "adagrad" and self.embedding.device.type == "cpu"

    def joined(self, uses: Sequence[Use]) -> dict[str, TableUses]:
        found = {}
        for name, table in self.embedding.tables.items():
            rows, gradients, penalties = _joined([use for use in uses if name in use.gradients], name, table.axis)
            if table.axis == "pair" and self.embedding.pair_keys is not None:  # unseen pairs stay random
                is_seen = rows < len(self.embedding.pair_keys)
                rows, gradients, penalties = rows[is_seen], gradients[:, is_seen], penalties[:, is_seen]
            found[name] = TableUses(rows, gradients, penalties)
        return found

    def add(self, shards: Sequence[Mapping[str, TableUses]], each: Map = map) -> None:
        """A step by the gradients of each shard. As many threads can share it, each taking other rows."""

        def add_part(part: int) -> None:
            for shard in shards:
                for name, uses in shard.items():
                    self._add_compiled(name, uses, part, len(shards))

        if self.is_compiled:
            list(each(add_part, range(len(shards))))
        else:
            for shard in shards:
                for name, uses in shard.items():
                    self._add_by_torch(name, *uses)
        self.steps += 1

    def _add_compiled(self, name: str, uses: TableUses, part: int, parts: int) -> None:
        table, rows = self.embedding.tables[name], uses.rows.numpy()
        own = np.flatnonzero(rows % parts == part)
        order = np.sort(rows[own] * len(rows) + own) % len(rows)
        unit_length = table.row_shape[-1] if table.unit_norm else 0
        arrays = (
            self.embedding.weights[name].flatten(2),
            self.state[name][0].flatten(2),
            uses.gradients,
            uses.penalties,
        )
        for weights, squares, gradients, penalties in zip(*(each.numpy() for each in arrays), strict=True):
            rate = float(self.rate * self.paces[name])
            kernels.adagrad_rows(
                (weights, squares), (rows, gradients, penalties), order, rate, table.paired, unit_length
            )

    def _add_by_torch(self, name: str, rows: Tensor, gradients: Tensor, penalties: Tensor) -> None:
        distinct, places = torch.unique(rows, return_inverse=True)
        values = select_rows(self.embedding.weights[name], distinct)
        total = torch.zeros_like(values)
        total.flatten(2).index_add_(1, places, gradients)
        add_n3(
            total,
            values,
            self.embedding.tables[name],
            total.new_zeros(total.shape[:2]).index_add_(1, places, penalties),
        )
        self._update(name, distinct, values, total)

    def keep(self, replicas: list[int]) -> None:
        """Stop training the others."""
        self.embedding = self.embedding.replicas(replicas)
        self.state = {name: [moment[replicas] for moment in moments] for name, moments in self.state.items()}


def _rows(values: Tensor, rows: Tensor | None) -> Tensor:
    return values.detach() if rows is None else select_rows(values, rows)
