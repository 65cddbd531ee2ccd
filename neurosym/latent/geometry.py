"""Maps of the plane. A vector is a row of points, each a complex number, and each point has its own angle."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from neurosym.latent.kernels import real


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


def box_distance(points: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """Of points mapped into (-1, 1). It grows slowly inside a box and fast outside, the more so for a wide one."""
    width = high - low + 1
    offset = (points.tanh() - (low + high) / 2).abs()
    distances = (offset / width).addcmul((offset - (width - 1) / 2).relu_(), width - 1 / width)
    length: Tensor = torch.linalg.vector_norm(distances, dim=-1)
    return length
