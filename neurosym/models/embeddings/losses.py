"""Losses for ranking, as their slopes at the scores. Both work in place.

`near` holds the scores of each fact's object and of its subject, which is the hardest rival and would seldom be drawn.
`far` holds those of the negatives. A candidate that is not to count has the score -inf.
"""

import torch
from torch import Tensor

NEGATIVES_WEIGHT = 50.0  # of all negatives together, against 1 for the answer
SUBJECT_WEIGHT = 0.3
_NEGLIGIBLE = -40.0  # far below this, slopes are subnormal numbers, which slow the processor severalfold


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
