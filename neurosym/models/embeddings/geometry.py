"""Maps of the plane. A vector is a row of points, each a complex number, and each point has its own angle."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import softshrink

from neurosym.models.embeddings.kernels import real

_THINNEST = 1e-6
_LARGEST_EXPONENT = 40.0  # so that a product stays within float32


def rotate(points: Tensor, angles: Tensor) -> Tensor:
    return points * torch.complex(angles.cos(), angles.sin())


def reflect(points: Tensor, angles: Tensor) -> Tensor:
    """(x, y) → (cx + sy, sx − cy). The matrix in equation 3 of the ALMP paper is a rotation, by misprint."""
    return rotate(points.conj(), angles)


def project(points: Tensor, angles: Tensor, kept: Tensor) -> Tensor:
    """Rotate, scale the axes by `kept` = (a, b), and rotate back. It is idempotent where a and b are 0 or 1."""
    a, b = kept.unbind(-1)
    return torch.addcmul(points * ((a + b) / 2), points.conj(), rotate((a - b) / 2, -2 * angles))


def attention(query: Tensor, candidates: Sequence[Tensor], elementwise: bool) -> list[Tensor]:
    """A softmax over real candidates: for each dimension by itself, or with one weight for the whole vector."""
    query = real(query) / math.sqrt(candidates[0].shape[-1])
    logits = [query * each if elementwise else (query * each).sum(-1, keepdim=True) for each in candidates]
    return list(torch.stack(logits).softmax(0))


def box(centres: Tensor, shapes: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
    """The low and high corners, mapped into (-1, 1). The sides have the geometric mean elu(size) + 1."""
    logs = shapes.abs().clamp(min=torch.finfo(shapes.dtype).eps).log()
    sides = (logs - logs.mean(-1, keepdim=True)).exp() * (torch.nn.functional.elu(size) + 1)
    return (centres - sides / 2).tanh(), (centres + sides / 2).tanh()


def box_distance(points: Tensor, bumps: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """Of tanh(point + bump) from a box's centre. It grows by 1 / width inside the box and by width outside.

    Each pair of entities costs six passes over a vector, since tanh(a + b) = 1 − 2 / (1 + exp(2a) · exp(2b)).
    """
    width = high - low + 1
    first, second = ((2 * each).clamp(-_LARGEST_EXPONENT, _LARGEST_EXPONENT).exp() for each in (points, bumps))
    denominators = torch.addcmul(torch.ones_like(width), first, second)
    edge = ((width - 1) / (2 * width)).clamp(min=_THINNEST)  # the distance at the box's side
    offsets = torch.addcdiv((1 - (low + high) / 2) / (width * edge), -2 / (width * edge), denominators)  # sides at ±1
    distances = (offsets * edge).addcmul_(softshrink(offsets, 1.0), edge * (width.square() - 1))
    length: Tensor = torch.linalg.vector_norm(distances, dim=-1)
    return length
