"""Updates that touch only the rows that a batch uses, so that a step costs the same on any size of graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad
from torch.optim.adam import adam

from neurosym.latent.embedding import Cells, Embedding, Weights
from neurosym.latent.model import Axis

Touched = Mapping[Axis, Tensor]  # the rows in use; an axis that is absent is used whole


def localised(cells: Cells, embedding: Embedding) -> tuple[Cells, Touched]:
    """The rows that the cells use, and the cells as positions among those rows."""
    sizes = {table.axis: embedding.weights[name].shape[1] for name, table in embedding.tables.items()}
    touched, local = {}, cells.by_axis()
    for axis, indices in cells.by_axis().items():
        rows, positions = torch.cat([index.flatten() for index in indices]).unique(return_inverse=True)
        if len(rows) < sizes.get(axis, 0):
            pieces = positions.split([index.numel() for index in indices])
            touched[axis], local[axis] = rows, [p.view(i.shape) for p, i in zip(pieces, indices, strict=True)]
    (subjects, objects), (relations,) = local["entity"], local["relation"]
    return Cells(subjects, relations, objects, local["pair"][0] if "pair" in local else None), touched


def _adam(weights: Tensor, gradient: Tensor, state: list[Tensor], rate: float, steps: int) -> None:
    counter = [torch.tensor(float(steps), device=weights.device)]
    options = {
        "beta1": 0.9,
        "beta2": 0.999,
        "eps": 1e-8,
        "weight_decay": 0,
        "amsgrad": False,
        "maximize": False,
    }
    adam([weights], [gradient], state[:1], state[1:], [], counter, fused=True, lr=rate, **options)  # type: ignore[arg-type]


def _adagrad(weights: Tensor, gradient: Tensor, state: list[Tensor], rate: float, steps: int) -> None:
    counter = [torch.tensor(float(steps))]
    options = {"lr_decay": 0, "eps": 1e-8, "weight_decay": 0, "maximize": False, "fused": weights.is_cpu}
    adagrad([weights], [gradient], state, counter, lr=rate, **options)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Method:
    update: Callable[[Tensor, Tensor, list[Tensor], float, int], None]
    moments: int


METHODS = {"adam": Method(_adam, 2), "adagrad": Method(_adagrad, 1)}


class Optimiser:
    def __init__(self, embedding: Embedding, method: str, rate: float) -> None:
        self.embedding, self.method, self.rate, self.steps = embedding, METHODS[method], rate, 0
        self.state = {
            name: [torch.zeros_like(values) for _ in range(self.method.moments)]
            for name, values in embedding.weights.items()
        }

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
            self.method.update(values, gradient.contiguous(), state, self.rate, self.steps)
            self.embedding.constrain({name: values})
            if rows is not None:
                for whole, part in zip(
                    [self.embedding.weights[name], *self.state[name]], [values, *state], strict=True
                ):
                    whole.index_copy_(1, rows, part)
        self.steps += 1

    def keep(self, replicas: Tensor) -> None:
        """Stop training the others."""
        self.embedding = self.embedding.replicas(replicas)
        self.state = {name: [moment[replicas] for moment in moments] for name, moments in self.state.items()}


def _rows(values: Tensor, rows: Tensor | None) -> Tensor:
    return values if rows is None else values.index_select(1, rows)
