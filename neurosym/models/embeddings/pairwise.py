"""Every query against every candidate, faster than torch does it on the CPU.

Training scores all candidates, but nearly all of a query's gradient comes from a few. So inside `sampling`, products
are taken in 8 bits, and the backward pass visits only a sample of the candidates.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurosym.models.embeddings import kernels
from neurosym.models.embeddings.kernels import DOT, L2, SQUARED
from neurosym.models.embeddings.threads import side_by_side

KEPT = 24  # candidates of a query, at most, in the backward pass
_SUMS = 128
_CAPABILITIES = torch.cpu.get_capabilities()
_HAS_VNNI = bool(_CAPABILITIES.get("avx512_vnni"))  # without it, torch._int_mm is a plain loop
HAS_INTEGER_PRODUCTS = _HAS_VNNI or (bool(_CAPABILITIES.get("avx2")) and hasattr(torch.ops.onednn, "qlinear_pointwise"))
LEAST_FOR_INTEGERS = 2**19 if _HAS_VNNI else 2**25  # multiplications in a run; fewer do not repay the rounding
_QUERY_LEVELS, _CANDIDATE_LEVELS = 63, 127  # with 8 bits for both, AVX2's sums would overflow

_random: ContextVar[np.random.Generator | None] = ContextVar("random", default=None)


@contextmanager
def sampling(random: np.random.Generator) -> Iterator[None]:
    token = _random.set(random)
    try:
        yield
    finally:
        _random.reset(token)


def suits(kind: int, a: Tensor, b: Tensor) -> bool:
    """Whether these are a column of queries and a row of candidates, and `against` is the faster way."""
    if a.dim() < 3 or a.dim() != b.dim() or not a.is_cpu or {a.dtype, b.dtype} != {torch.float32}:
        return False
    if a.shape[-1] != b.shape[-1]:  # the loops check no bounds
        return False
    if a.shape[-2] != 1 or b.shape[-3] != 1 or a.shape[:-3] != b.shape[:-3] or not (a.numel() and b.numel()):
        return False
    return _random.get() is not None or not (kind in (DOT, SQUARED, L2) or a.requires_grad or b.requires_grad)


def against(kind: int, a: Tensor, b: Tensor) -> Tensor:
    """(..., queries, 1, numbers) and (..., 1, candidates, numbers) give (..., queries, candidates)."""
    found: Tensor = _Against.apply(kind, a.contiguous(), b.contiguous())  # type: ignore[no-untyped-call]
    return found


def _by_run(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    return a.detach().view(-1, a.shape[-3], a.shape[-1]), b.detach().view(-1, *b.shape[-2:])


class _Against(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, kind: int, a: Tensor, b: Tensor) -> Tensor:
        context.save_for_backward(a, b)
        context.kind, context.random = kind, _random.get()
        queries, candidates = _by_run(a, b)
        if kind == DOT:
            found = _products(queries, candidates, 1)
        elif kind in (SQUARED, L2):
            found = _products(queries, candidates, -2)
            found += torch.linalg.vector_norm(queries, dim=-1).square_()[:, :, None]
            found += torch.linalg.vector_norm(candidates, dim=-1).square_()[:, None]
        else:
            found = _distances(kind, queries, candidates)
        return (found.clamp_(min=0).sqrt_() if kind == L2 else found).view(*a.shape[:-2], -1).detach()

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[None, Tensor, Tensor]:
        a, b = context.saved_tensors
        of_a, of_b = torch.zeros_like(a), torch.zeros_like(b)
        queries, candidates, of_queries, of_candidates = (x.numpy() for x in (*_by_run(a, b), *_by_run(of_a, of_b)))
        by_run = slopes[0].contiguous().view(*queries.shape[:2], -1).numpy()
        starts = context.random.random(queries.shape[:2], dtype=np.float32)
        sample = np.empty(KEPT, dtype=np.int64), np.empty(KEPT, dtype=np.float32), np.empty(_SUMS, dtype=np.float32)
        kernels.add_sampled_gradients(
            context.kind, by_run, starts, (queries, candidates), (of_queries, of_candidates), sample
        )
        return None, of_a, of_b


def _products(queries: Tensor, candidates: Tensor, factor: float) -> Tensor:
    if not HAS_INTEGER_PRODUCTS or queries[0].numel() * candidates.shape[1] < LEAST_FOR_INTEGERS:
        return (queries if factor == 1 else factor * queries) @ candidates.mT
    (rows, row_steps), (columns, column_steps) = (
        _quantised(queries, _QUERY_LEVELS),
        _quantised(candidates, _CANDIDATE_LEVELS),
    )
    found, row_steps = queries.new_empty(*rows.shape[:2], columns.shape[1]), factor * row_steps
    for run, scaled in enumerate(found.numpy()):
        kernels.scale(_integer_products(rows[run], columns[run]).numpy(), row_steps[run], column_steps[run], scaled)
    return found


def _integer_products(rows: Tensor, columns: Tensor) -> Tensor:
    if rows.shape[1] == 1:  # torch._int_mm misreads the strides of a single column
        return rows.int() * columns.T
    if _HAS_VNNI:
        return torch._int_mm(rows, columns.T)
    zero, zeros = _QUERY_LEVELS + 1, torch.zeros(len(columns), dtype=torch.int64)
    steps = torch.ones(len(columns), dtype=torch.float32)
    unsigned, packed = (rows + zero).view(torch.uint8), torch.ops.onednn.qlinear_prepack(columns, list(rows.shape))
    found: Tensor = torch.ops.onednn.qlinear_pointwise(
        unsigned, 1.0, zero, packed, steps, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )
    return found


def _quantised(vectors: Tensor, levels: int) -> tuple[Tensor, kernels.Floats]:
    found, steps = torch.empty(vectors.shape, dtype=torch.int8), np.empty(vectors.shape[:2], dtype=np.float32)
    kernels.quantise(vectors.flatten(0, 1).numpy(), levels, found.flatten(0, 1).numpy(), steps.reshape(-1))
    return found, steps


def _distances(kind: int, queries: Tensor, candidates: Tensor) -> Tensor:
    found = queries.new_empty(*queries.shape[:2], candidates.shape[1])

    def fill(some: Tensor, of_these: Tensor) -> None:
        kernels.distances(kind, some.numpy(), candidates.numpy(), of_these.numpy())

    pieces = torch.get_num_threads() if len(queries) == 1 else 1
    with side_by_side(pieces) as each:
        list(each(fill, queries.chunk(pieces, dim=1), found.chunk(pieces, dim=1)))
    return found
