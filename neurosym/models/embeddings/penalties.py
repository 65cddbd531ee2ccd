"""The slopes of the penalties on looked-up rows. Training needs no penalty's value."""

import math

import torch
from torch import Tensor

from neurosym.models.embeddings.model import Table

_SMOOTHING = 1e-4  # a root has no slope at 0


def add_l2(gradient: Tensor, rows: Tensor, table: Table, weight: Tensor) -> None:
    """weight × mean(x²). `weight` has one number for each row."""
    gradient.addcmul_(rows, _spread(weight, rows), value=2 / math.prod(table.dims))


def add_n3(gradient: Tensor, rows: Tensor, table: Table, weight: Tensor) -> None:
    """weight × Σ|x|³ (Lacroix et al., 2018)."""
    if table.complex:
        moduli = torch.addcmul(rows[..., 0].square(), rows[..., 1], rows[..., 1]).sqrt_()
        slope = torch.view_as_complex(rows) * moduli.mul_(3 * _spread(weight, moduli))
        torch.view_as_complex(gradient).add_(slope)
    else:
        gradient.addcmul_(rows, rows.abs().mul_(3 * _spread(weight, rows)))


def add_nuclear(gradient: Tensor, rows: Tensor, weight: Tensor) -> None:
    """weight × the mean singular value of the matrix of n complex rows, over √n. `weight` has one number a replica."""
    matrix = torch.view_as_complex(rows).flatten(1, -2)
    squares, axes = torch.linalg.eigh(matrix.mH @ matrix / matrix.shape[1])
    slope = matrix @ (axes * (squares.clamp(min=0) + _SMOOTHING).rsqrt()[:, None] @ axes.mH)
    gradient.add_(torch.view_as_real(slope * _spread(weight, slope) / matrix[0].numel()).view_as(gradient))


def add_binary(gradient: Tensor, rows: Tensor, weight: Tensor) -> None:
    """weight × Σ(x(x − 1))², which pushes each number to 0 or 1."""
    gradient.addcmul_(rows * (rows - 1) * (2 * rows - 1), _spread(weight, rows), value=2)


def _spread(by_row: Tensor, rows: Tensor) -> Tensor:
    return by_row.view(*by_row.shape, *[1] * (rows.dim() - by_row.dim()))
