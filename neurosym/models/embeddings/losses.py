"""The slopes of the losses for ranking, and of the penalties on looked-up rows. Training needs none of their values.

Scores are (replicas, runs, run length, candidates).
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from neurosym.models.embeddings import kernels
from neurosym.models.embeddings.model import Table

_SMOOTHING = 1e-4  # a root has no slope at 0
_EXCLUDED = -1e30  # as a logit. With -inf, an example without rivals would have no softmax


@dataclass(frozen=True, eq=False)
class Contest:
    """Each example's answer among the candidates of its run."""

    scores: Tensor
    log_weights: Tensor
    """(runs, 1, candidates): the log of how many each candidate stands for."""
    own: Tensor
    """The places of the answer and of the near rival. They are sure to be there, so each stands for itself alone."""
    signs: Tensor
    """1 for a true fact and -1 for a false one."""
    other_answers: tuple[Tensor, Tensor, Tensor] | None = None
    """The run, the example and the place of each candidate that is no rival."""

    @property
    def answers(self) -> Tensor:
        return self.own[..., :1]

    def logits(self, factor: float) -> Tensor:
        logits = torch.add(self.log_weights, self.scores, alpha=factor)
        logits.scatter_(-1, self.own, factor * self.scores.gather(-1, self.own))
        if self.other_answers:
            logits[:, *self.other_answers] = _EXCLUDED
        return logits

    def shares(self, factor: float) -> Tensor:
        """The softmax of the logits."""
        if self.other_answers or not self.scores.is_cpu:
            return self.logits(factor).softmax(-1)
        found, log_weights = self.scores.new_empty(self.scores.shape), self.log_weights[:, 0].contiguous().numpy()
        for scores, own, shares in zip(self.scores.contiguous(), self.own.contiguous(), found, strict=True):
            kernels.softmax(scores.numpy(), float(factor), log_weights, own.numpy(), shares.numpy())
        return found


@dataclass(frozen=True)
class Softmax:
    """A true fact costs -log p and a false one -log(1 - p), where p is its softmax against the other candidates."""

    sharpness: float = 1.0
    """Multiplies the scores, and divides the loss."""
    near: float = 1.0
    """The near rival counts as this many candidates."""

    def slopes(self, contest: Contest, weights: Tensor) -> Tensor:
        if self.near != 1:
            rivals = contest.own[..., 1:]
            lift = (rivals != contest.answers) * (math.log(self.near) / self.sharpness)
            contest.scores.scatter_add_(-1, rivals, lift.to(contest.scores.dtype))
        shares = contest.shares(self.sharpness)
        p = shares.gather(-1, contest.answers)
        shares.scatter_(-1, contest.answers, p - 1)
        scale = weights * torch.where(contest.signs < 0, -p / (1 - p).clamp(min=0.01), 1)
        return shares if (scale == 1).all() else shares.mul_(scale)


@dataclass(frozen=True)
class Sigmoid:
    """Each candidate is judged by itself, so no rival is pushed harder than its weight allows.

    A softmax pushes hardest on the nearest rivals, which in a sparse graph are the likeliest missing answers.
    """

    hardness: float = 0.0
    """Above 0, a rival that scores higher weighs more: the self-adversarial weights of Sun et al., 2019."""
    rivals: float = 50.0
    """The weight of all rivals together, against 1 for the answer."""
    near: float = 0.3
    """A further weight on the near rival."""
    margin: float = 0.0
    """Added to the scores once they are multiplied by `sharpness`."""
    sharpness: float = 1.0

    def slopes(self, contest: Contest, weights: Tensor) -> Tensor:
        near, is_true = contest.own[..., 1:], (contest.signs > 0).float()
        p = torch.add(weights.new_tensor(self.margin), contest.scores, alpha=self.sharpness).sigmoid_()
        logits = contest.logits(self.hardness * self.sharpness).scatter_(-1, contest.answers, _EXCLUDED)
        of_near = self.near * (logits.gather(-1, near) > _EXCLUDED).float()
        shares = logits.softmax(-1).mul_(self.rivals).scatter_add_(-1, near, of_near).mul_(is_true * weights)
        return shares.mul_(p).scatter_(-1, contest.answers, (p.gather(-1, contest.answers) - is_true) * weights)


def denial(scores: Tensor, log_weights: Tensor, answers: Tensor) -> Tensor:
    """A denied fact costs log(1 + exp(its score - the mean score of all candidates)).

    A softmax would leave it alone once the answer is far above it, though it may still be the runner-up.
    """
    shares = log_weights.softmax(-1)
    slope = (scores.gather(-1, answers) - (scores * shares).sum(-1, keepdim=True)).sigmoid_()
    return (-slope * shares).scatter_add_(-1, answers, slope)


def add_l2(gradient: Tensor, rows: Tensor, table: Table, weight: Tensor) -> None:
    """weight × mean(x²). `weight` has one number for each row."""
    gradient.addcmul_(rows, _spread(weight, rows), value=2 / math.prod(table.dims))


def add_n3(gradient: Tensor, rows: Tensor, table: Table, weight: Tensor) -> None:
    """weight × Σ|x|³ (Lacroix et al., 2018)."""
    if table.paired:
        gradient, rows = (each.view(*weight.shape, -1, 2) for each in (gradient, rows))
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
