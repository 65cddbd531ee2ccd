"""Updates that touch only the rows that a batch uses, so that a step costs the same on any size of graph."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad
from torch.optim.adam import adam

from neurosym.latent.embedding import Cells, Embedding, Index, Weights
from neurosym.latent.model import Axis

Touched = Mapping[Axis, Tensor]  # the rows in use; an axis that is absent is used whole

_EPSILON = 1e-8


def localised(cells: Cells, embedding: Embedding) -> tuple[Cells, Touched]:
    """The rows that the cells use, and the cells as positions among those rows."""
    sizes = {table.axis: embedding.weights[name].shape[1] for name, table in embedding.tables.items()}
    touched, local = {}, cells.by_axis()
    for axis, indices in cells.by_axis().items():
        rows, positions = torch.unique(torch.cat([index.flatten() for index in indices]), return_inverse=True)
        if len(rows) < sizes.get(axis, 0):
            pieces = positions.split([index.numel() for index in indices])
            touched[axis], local[axis] = rows, [p.view(i.shape) for p, i in zip(pieces, indices, strict=True)]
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
    """`adam` and `adagrad` work by `gather` and `step`. `rowwise` is AdaGrad with one sum a row, and works by `add`."""

    def __init__(self, embedding: Embedding, method: str, rate: float) -> None:
        self.embedding, self.method, self.rate, self.steps = embedding, method, rate, 0
        self.state = {
            name: [
                values.new_zeros(values.shape[:2] if method == "rowwise" else values.shape)
                for _ in range(1 + (method == "adam"))
            ]
            for name, values in embedding.weights.items()
        }

    def add(self, gradients: Sequence[tuple[Index, Weights]]) -> None:
        """Apply the gradients of looked-up rows, among which a row may occur several times."""
        for name, table in self.embedding.tables.items():
            weights, (squares,) = self.embedding.weights[name].flatten(2), self.state[name]
            pieces = [(rows.flatten(), of[name]) for index, of in gradients if name in of and (rows := index[table.axis]) is not None]
            rows, positions = torch.unique(torch.cat([rows for rows, _ in pieces]), return_inverse=True)
            summed = weights.new_zeros(len(weights), len(rows), weights.shape[2])
            for where, (_, gradient) in zip(positions.split([len(rows) for rows, _ in pieces]), pieces, strict=True):
                for total, part in zip(summed, gradient, strict=True):
                    total.index_add_(0, where, part.view(len(where), -1))
            if table.axis == "pair" and self.embedding.pair_keys is not None:  # unseen pairs stay random
                summed[:, rows >= len(self.embedding.pair_keys)] = 0
            if self.method == "adagrad":
                sq = squares.flatten(2)[0]; st = sq.index_select(0, rows).addcmul_(summed[0], summed[0]); sq.index_copy_(0, rows, st)
                summed.mul_(-self.rate).div_(st.sqrt_().add_(1e-10))
            else:
                squares.index_add_(1, rows, torch.linalg.vector_norm(summed, dim=2).square_() / summed.shape[2])
                summed.mul_(-self.rate / (squares.index_select(1, rows).sqrt_() + _EPSILON).unsqueeze(2))
            for replica, change in zip(weights, summed, strict=True):
                replica.index_add_(0, rows, change)
                if table.unit_norm:
                    replica.index_copy_(0, rows, torch.nn.functional.normalize(replica.index_select(0, rows)))

    def gather(self, touched: Touched) -> Weights:
        """The rows in use, ready to take a gradient."""
        return {
            name: _rows(self.embedding.weights[name], touched.get(table.axis)).detach().requires_grad_()
            for name, table in self.embedding.tables.items()
        }

    def step(self, touched: Touched, gathered: Weights, gradients: Weights) -> None:
        for name, gradient in gradients.items():
            rows, values = touched.get(self.embedding.tables[name].axis), gathered[name].detach()
            state = [_rows(moment, rows) for moment in self.state[name]]
            (_adam if self.method == "adam" else _adagrad)(values, gradient.contiguous(), state, self.rate, self.steps)
            self.embedding.constrain({name: values})
            if rows is not None:
                for whole, part in zip(
                    [self.embedding.weights[name], *self.state[name]], [values, *state], strict=True
                ):
                    whole.index_copy_(1, rows, part)
        self.steps += 1

    def keep(self, replicas: list[int]) -> None:
        """Stop training the others."""
        self.embedding = self.embedding.replicas(replicas)
        self.state = {name: [moment[replicas] for moment in moments] for name, moments in self.state.items()}


def _rows(values: Tensor, rows: Tensor | None) -> Tensor:
    return values if rows is None else values.index_select(1, rows)
