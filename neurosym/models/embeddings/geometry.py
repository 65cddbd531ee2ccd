"""What the formulas are made of. Products and distances reduce the last axis and broadcast the rest.

For the maps of the plane, a vector is a row of points, each a complex number, and each point has its own angle.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import softshrink

_SMALLEST_SQUARE = 1e-12  # the expanded square cancels badly in float32, and the root has no slope at 0
_THINNEST = 1e-6
_LARGEST_EXPONENT = 40.0  # so that a product stays within float32


def real(vectors: Tensor) -> Tensor:
    """A complex vector as a real one of twice the length."""
    return torch.view_as_real(vectors.resolve_conj()).flatten(-2) if vectors.is_complex() else vectors


def dot(a: Tensor, b: Tensor) -> Tensor:
    """The inner product; for complex vectors, Re⟨a, conj(b)⟩. As an einsum it runs as a matrix product."""
    return torch.einsum("...k,...k->...", real(a), real(b))


def squared_distance(a: Tensor, b: Tensor, plus_a: Tensor | float = 0, plus_b: Tensor | float = 0) -> Tensor:
    """‖a − b‖², expanded into a matrix product. A term of either side is added at no cost."""
    a, b = real(a), real(b)
    return ((a.square().sum(-1) + plus_a) + (b.square().sum(-1) + plus_b)).add_(dot(-2 * a, b))


def l2_distance(a: Tensor, b: Tensor) -> Tensor:
    return squared_distance(a, b).clamp(min=_SMALLEST_SQUARE).sqrt()


def l1_distance(a: Tensor, b: Tensor) -> Tensor:
    """For complex vectors, the sum of the moduli."""
    if a.is_complex():  # as planes of real numbers, which is several times faster than abs
        x, y = a.real.contiguous() - b.real.contiguous(), a.imag.contiguous() - b.imag.contiguous()
        return (x * x).addcmul_(y, y).add_(_SMALLEST_SQUARE).sqrt().sum(-1)
    return (a - b).abs().sum(-1)


def transform(vectors: Tensor, matrices: Tensor) -> Tensor:
    """Row vectors times matrices."""
    return torch.einsum("...i,...ij->...j", vectors, matrices)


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
