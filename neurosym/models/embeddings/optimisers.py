"""Updates that touch only the rows that a batch uses, so that a step costs the same on any size of graph."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad
from torch.optim.adam import adam

from neurosym.models.embeddings.embedding import Cells, Embedding, Index, Weights, select_rows
from neurosym.models.embeddings.model import Axis

Touched = Mapping[Axis, Tensor]  # the rows in use; an axis that is absent is used whole

_EPSILON = 1e-8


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
    adagrad(
        [weights], [gradient], state, [torch.tensor(float(steps))], fused=weights.is_cpu, maximize=False,
        lr=rate, lr_decay=0, eps=_EPSILON, weight_decay=0,
    )  # fmt: skip


class Optimiser:
    def __init__(self, embedding: Embedding, method: str, rate: float) -> None:
        self.embedding, self.method, self.rate, self.steps = embedding, method, rate, 0
        moments = range(2 if method == "adam" else 1)
        self.state = {name: [torch.zeros_like(values) for _ in moments] for name, values in embedding.weights.items()}

    def gather(self, touched: Touched) -> Weights:
        """The rows in use."""
        tables = self.embedding.tables
        return {name: _rows(values, touched.get(tables[name].axis)) for name, values in self.embedding.weights.items()}

    def step(self, touched: Touched, gathered: Weights, gradients: Weights) -> None:
        update = _adam if self.method == "adam" else _adagrad
        for name, gradient in gradients.items():
            rows, values = touched.get(self.embedding.tables[name].axis), gathered[name].detach()
            state = [_rows(moment, rows) for moment in self.state[name]]
            update(values, gradient.contiguous(), state, self.rate * self.embedding.tables[name].pace, self.steps)
            self.embedding.constrain({name: values})
            if rows is not None:
                wholes = [self.embedding.weights[name], *self.state[name]]
                for whole, part in zip(wholes, [values, *state], strict=True):
                    whole.flatten(2).index_copy_(1, rows, part.flatten(2))
        self.steps += 1

    def add(self, gradients: Sequence[tuple[Index, Weights]]) -> None:
        """Step by the gradients of looked-up rows, among which a row may occur several times."""
        touched, summed = {}, {}
        for name, table in self.embedding.tables.items():
            uses = [
                (rows.flatten(), of[name]) for index, of in gradients if (rows := index.get(table.axis)) is not None
            ]
            touched[table.axis], positions = _distinct([rows for rows, _ in uses])
            replicas = len(self.embedding.weights[name])
            summed[name] = uses[0][1].new_zeros(replicas, len(touched[table.axis]), *table.row_shape)
            for where, (_, gradient) in zip(positions, uses, strict=True):
                for total, part in zip(summed[name].flatten(2), gradient, strict=True):
                    total.index_add_(0, where, part.view(len(where), -1))
            if table.axis == "pair" and self.embedding.pair_keys is not None:  # unseen pairs stay random
                summed[name][:, touched["pair"] >= len(self.embedding.pair_keys)] = 0
        self.step(touched, self.gather(touched), summed)

    def keep(self, replicas: list[int]) -> None:
        """Stop training the others."""
        self.embedding = self.embedding.replicas(replicas)
        self.state = {name: [moment[replicas] for moment in moments] for name, moments in self.state.items()}


def _rows(values: Tensor, rows: Tensor | None) -> Tensor:
    return values.detach() if rows is None else select_rows(values, rows)
