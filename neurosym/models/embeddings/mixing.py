"""The maps of the plane and the attention of the ALMP family, each as one pass on the CPU.

A model that transforms every candidate spends its time here. `geometry` holds the same formulas in torch.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurosym.models.embeddings.kernels import Floats, compiled, exp, inlined


def shares_rows(of_relation: Tensor, vectors: Sequence[Tensor]) -> bool:
    """Whether these are (replicas, runs, ...), with one row of the relation for all vectors of a run."""
    shape = vectors[0].shape
    if len(shape) < 4 or not of_relation.is_cpu or any(each.shape != shape for each in vectors) or 0 in shape:
        return False
    is_single = of_relation.dtype in (torch.float32, torch.complex64)
    return is_single and of_relation.shape == (*shape[:2], *[1] * (len(shape) - 3), shape[-1])


def _by_run(*tensors: Tensor) -> tuple[Floats, ...]:
    """(runs, vectors, real numbers), sharing the memory of a tensor that is contiguous."""
    plain = (each.detach().resolve_conj().contiguous() for each in tensors)
    return tuple(each.view(len(each) * each.shape[1], -1, each.shape[-1]).numpy().view(np.float32) for each in plain)


def _new(like: Tensor) -> Tensor:
    return torch.empty(like.shape, dtype=like.dtype)


class Mix(torch.autograd.Function):
    """For each number, the mean of three candidates under the softmax of query × candidate."""

    @staticmethod
    def forward(context: Any, query: Tensor, *candidates: Tensor) -> Tensor:
        context.save_for_backward(query, *candidates)
        found = _new(candidates[0])
        _mix(*_by_run(query, *candidates, found))
        return found

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, ...]:
        query, *candidates = context.saved_tensors
        found = _new(query).zero_(), *map(_new, candidates)
        _mix_backward(_by_run(query, *candidates), _by_run(*slopes)[0], _by_run(*found))
        return found


@inlined
def _attention(query: np.float32, a: np.float32, b: np.float32, c: np.float32) -> tuple[np.float32, ...]:
    """The three weights, and the mean."""
    top = max(query * a, query * b, query * c)
    of_a, of_b, of_c = exp(query * a - top), exp(query * b - top), exp(query * c - top)
    total = of_a + of_b + of_c
    return of_a / total, of_b / total, of_c / total, (of_a * a + of_b * b + of_c * c) / total


@compiled
def _mix(queries: Floats, first: Floats, second: Floats, third: Floats, found: Floats) -> None:
    for run in range(len(found)):
        for i in range(found.shape[1]):
            query, a, b, c, mean = queries[run, 0], first[run, i], second[run, i], third[run, i], found[run, i]
            for k in range(len(query)):
                mean[k] = _attention(query[k], a[k], b[k], c[k])[3]


@compiled
def _mix_backward(given: tuple[Floats, ...], slopes: Floats, found: tuple[Floats, ...]) -> None:
    for run in range(len(slopes)):
        query, at_query = given[0][run, 0], found[0][run, 0]
        for i in range(slopes.shape[1]):
            a, b, c, slope = given[1][run, i], given[2][run, i], given[3][run, i], slopes[run, i]
            at_a, at_b, at_c = found[1][run, i], found[2][run, i], found[3][run, i]
            for k in range(len(query)):
                of_a, of_b, of_c, mean = _attention(query[k], a[k], b[k], c[k])
                x, y, z = slope[k] * of_a, slope[k] * of_b, slope[k] * of_c
                from_a, from_b, from_c = x * (a[k] - mean), y * (b[k] - mean), z * (c[k] - mean)
                at_query[k] += from_a * a[k] + from_b * b[k] + from_c * c[k]
                at_a[k], at_b[k], at_c[k] = x + query[k] * from_a, y + query[k] * from_b, z + query[k] * from_c


class PlaneMap(torch.autograd.Function):
    """z → alpha · z + beta · conj(z), as every linear map of the plane can be written."""

    @staticmethod
    def forward(context: Any, points: Tensor, alpha: Tensor, beta: Tensor) -> Tensor:
        context.save_for_backward(points, alpha, beta)
        found = _new(points)
        _map(*_by_run(points, alpha, beta, found))
        return found

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, ...]:
        points, alpha, beta = context.saved_tensors
        found = _new(points), _new(alpha).zero_(), _new(beta).zero_()
        _map(*_by_run(*slopes, alpha.conj(), beta, found[0]))  # the transposed map
        _add_map_gradients(*_by_run(points, *slopes, *found[1:]))
        return found


@compiled
def _map(points: Floats, alphas: Floats, betas: Floats, found: Floats) -> None:
    for run in range(len(found)):
        for i in range(found.shape[1]):
            z, alpha, beta, image = points[run, i], alphas[run, 0], betas[run, 0], found[run, i]
            for k in range(len(z) // 2):
                x, y = 2 * k, 2 * k + 1
                first = (alpha[x] + beta[x]) * z[x] + (beta[y] - alpha[y]) * z[y]
                second = (alpha[y] + beta[y]) * z[x] + (alpha[x] - beta[x]) * z[y]
                image[x], image[y] = first, second


@compiled
def _add_map_gradients(points: Floats, slopes: Floats, at_alphas: Floats, at_betas: Floats) -> None:
    for run in range(len(points)):
        for i in range(points.shape[1]):
            z, slope, alpha, beta = points[run, i], slopes[run, i], at_alphas[run, 0], at_betas[run, 0]
            for k in range(len(z) // 2):
                x, y = 2 * k, 2 * k + 1
                xx, yy, xy, yx = slope[x] * z[x], slope[y] * z[y], slope[x] * z[y], slope[y] * z[x]
                alpha[x], alpha[y] = alpha[x] + xx + yy, alpha[y] + yx - xy
                beta[x], beta[y] = beta[x] + xx - yy, beta[y] + yx + xy
