"""What the formulas are made of. Products and distances reduce the last axis and broadcast the rest.

For the maps of the plane, a vector is a row of points, each a complex number, and each point has its own angle.
"""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor

from neurosym.models.embeddings.kernels import BOX, DOT, L1, L2, MODULI, SMALLEST_SQUARE, SQUARED
from neurosym.models.embeddings.mixing import Mix, PlaneMap, shares_rows
from neurosym.models.embeddings.pairwise import against, suits

_LARGEST_EXPONENT = 40.0  # so that a product stays within float32


def real(vectors: Tensor) -> Tensor:
    """A complex vector as a real one of twice the length."""
    return torch.view_as_real(vectors.resolve_conj()).flatten(-2) if vectors.is_complex() else vectors


def dot(a: Tensor, b: Tensor) -> Tensor:
    """The inner product; for complex vectors, Re⟨a, conj(b)⟩. As an einsum it runs as a matrix product."""
    a, b = real(a), real(b)
    if suits(DOT, a, b):
        return against(DOT, a, b)
    if a.shape == b.shape:  # as an einsum, each pair would be a matrix product of its own
        return (a * b).sum(-1)
    return torch.einsum("...k,...k->...", a, b)


def trilinear(s: Tensor, r: Tensor, o: Tensor) -> Tensor:
    """dot(s · r, o), with the two that make the smaller product multiplied first."""
    if _cells(s, o) < _cells(s, r):
        return dot(s.conj() * o, r)
    return dot(s * r, o)


def _cells(a: Tensor, b: Tensor) -> int:
    return math.prod(np.broadcast_shapes(a.shape, b.shape))


def squared_distance(a: Tensor, b: Tensor) -> Tensor:
    """‖a − b‖², expanded into a matrix product."""
    a, b = real(a), real(b)
    if suits(SQUARED, a, b):
        return against(SQUARED, a, b)
    return (a.square().sum(-1) + b.square().sum(-1)).add_(dot(-2 * a, b))


def l2_distance(a: Tensor, b: Tensor) -> Tensor:
    a, b = real(a), real(b)
    return against(L2, a, b) if suits(L2, a, b) else squared_distance(a, b).clamp(min=float(SMALLEST_SQUARE)).sqrt()


def l1_distance(a: Tensor, b: Tensor) -> Tensor:
    """For complex vectors, the sum of the moduli."""
    if not a.is_complex():
        return against(L1, a, b) if suits(L1, a, b) else (a - b).abs().sum(-1)
    a, b = (torch.cat([each.real, each.imag], dim=-1) for each in (a, b))  # several times faster than complex abs
    if suits(MODULI, a, b):
        return against(MODULI, a, b)
    x, y = (a - b).chunk(2, dim=-1)
    return (x * x).addcmul_(y, y).add_(float(SMALLEST_SQUARE)).sqrt().sum(-1)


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
    alpha, beta = (a + b) / 2 + 0j, rotate((a - b) / 2, -2 * angles)
    if shares_rows(alpha, [points]):
        return cast(Tensor, PlaneMap.apply(points, alpha, beta))  # type: ignore[no-untyped-call]
    return torch.addcmul(points * alpha, points.conj(), beta)


def attention(query: Tensor, candidates: Sequence[Tensor], elementwise: bool) -> list[Tensor]:
    """A softmax over real candidates: for each dimension by itself, or with one weight for the whole vector."""
    query = real(query) / math.sqrt(candidates[0].shape[-1])
    logits = [query * each if elementwise else (query * each).sum(-1, keepdim=True) for each in candidates]
    return list(torch.stack(logits).softmax(0))


def mix(query: Tensor, candidates: Sequence[Tensor], elementwise: bool) -> Tensor:
    """The mean of the candidates under their attention."""
    if elementwise and len(candidates) == 3 and shares_rows(query, candidates):
        return cast(Tensor, Mix.apply(query / math.sqrt(query.shape[-1]), *candidates))  # type: ignore[no-untyped-call]
    weights = attention(query, candidates, elementwise)
    mixed = weights[0] * candidates[0]
    for weight, candidate in zip(weights[1:], candidates[1:], strict=True):
        mixed = mixed.addcmul(weight, candidate)
    return mixed


def box(centres: Tensor, shapes: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
    """The low and high corners, mapped into (-1, 1). The sides have the geometric mean elu(size) + 1."""
    logs = shapes.abs().clamp(min=torch.finfo(shapes.dtype).eps).log()
    sides = (logs - logs.mean(-1, keepdim=True)).exp() * (torch.nn.functional.elu(size) + 1)
    return (centres - sides / 2).tanh(), (centres + sides / 2).tanh()


def box_distance(points: Tensor, bumps: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """Of tanh(point + bump) from a box's centre. It grows by 1 / width inside the box and by width outside.

    No pair of entities needs an exponential of its own, since tanh(a + b) = 1 − 2 / (1 + exp(2a) · exp(2b)).
    """
    first, second = ((2 * each).clamp(-_LARGEST_EXPONENT, _LARGEST_EXPONENT).exp() for each in (points, bumps))
    width = high - low + 1
    centre, step = (low + high) / 2, (width - 1) * (width - 1 / width) / 2  # the two slopes meet at the box's side
    sides = centre, 1 / width, width, step
    for query, candidate in ((first, second), (second, first)):
        if suits(BOX, query, candidate) and _cells(query, width) == query.numel():
            return against(BOX, torch.cat([each.expand_as(query) for each in (query, *sides)], -1), candidate)
    offsets = (1 - centre - 2 / (1 + first * second)).abs()
    length: Tensor = torch.linalg.vector_norm(torch.maximum(offsets / width, offsets * width - step), dim=-1)
    return length
