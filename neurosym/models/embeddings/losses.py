"""The slopes of the losses for ranking, and of the penalties on looked-up rows. Training needs none of their values.

All work in place. `near` holds the scores of each fact's object and of its subject, which is the hardest rival and
would seldom be drawn. `far` holds those of the negatives. A candidate that is not to count has the score -inf.
"""

import math

import torch
from torch import Tensor

from neurosym.models.embeddings.model import Table

NEGATIVES_WEIGHT = 50.0  # of all negatives together, against 1 for the answer
SUBJECT_WEIGHT = 0.3
_NEGLIGIBLE = -40.0  # far below this, slopes are subnormal numbers, which slow the processor severalfold
_SMOOTHING = 1e-4  # a root has no slope at 0


def softmax(near: Tensor, far: Tensor, log_weights: Tensor, signs: Tensor) -> list[Tensor]:
    """A true fact costs -log p and a false one -log(1 - p), where p is its softmax against the other candidates."""
    far.add_(log_weights)
    highest = torch.maximum(near.amax(-1, keepdim=True), far.amax(-1, keepdim=True))
    near.sub_(highest).exp_()
    far.sub_(highest).clamp_(min=_NEGLIGIBLE).exp_()
    total = near.sum(-1, keepdim=True) + far.sum(-1, keepdim=True)
    p = near[..., :1] / total
    scale = torch.where(signs < 0, -p / (1 - p).clamp(min=0.01), signs) / total
    near[..., :1] -= total
    return [near.mul_(scale), far.mul_(scale)]


def sigmoid(near: Tensor, far: Tensor, log_weights: Tensor, signs: Tensor) -> list[Tensor]:
    """Each candidate is judged by itself, so no rival is pushed harder than its weight allows.

    A softmax pushes hardest on the nearest rivals, which in a sparse graph are the likeliest missing answers.
    """
    true = (signs > 0).float()
    near.sigmoid_()[..., :1].sub_(true).mul_(signs.abs())
    near[..., 1:].mul_(SUBJECT_WEIGHT * true)
    return [near, far.clamp_(min=_NEGLIGIBLE).sigmoid_().mul_(NEGATIVES_WEIGHT * log_weights.softmax(0)).mul_(true)]


def denial(near: Tensor, far: Tensor, log_weights: Tensor) -> list[Tensor]:
    """A denied fact costs log(1 + exp(its score - the mean score of all candidates)).

    A softmax would leave it alone once the answer is far above it, though it may still be the runner-up.
    """
    shares = log_weights.softmax(0)
    slope = (near[..., :1] - (far @ shares)[..., None]).clamp_(min=_NEGLIGIBLE).sigmoid_()
    return [torch.nn.functional.pad(slope, (0, 1)), -slope * shares]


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
