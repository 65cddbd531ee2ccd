"""The places where a subject's terms meet an object's. Each reduces the last axis and broadcasts the rest."""

import torch
from torch import Tensor

_SMALLEST_SQUARE = 1e-12  # the expanded square cancels badly in float32, and the root has no slope at 0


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
