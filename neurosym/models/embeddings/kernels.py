"""Compiled loops for the CPU: every query of a run against every candidate, and the update of rows.

`geometry` and `optimisers` hold the same formulas in torch, for any shape and device.
"""

import math

import numpy as np
from numpy.typing import NDArray

from neurosym.compiling import compiling
from neurosym.data.facts import Ids

DOT, SQUARED, L2, L1, MODULI, BOX = range(6)
SMALLEST_SQUARE = np.float32(1e-12)  # a root has no slope at 0
EPSILON = np.float32(1e-8)
_ZERO, _ONE, _TWO = np.float32(0), np.float32(1), np.float32(2)  # a plain number would make a loop float64
_NEGLIGIBLE = np.float32(-60)  # far below this, powers are subnormal numbers, which slow the processor severalfold
_LOG_2 = np.float32(math.log(2))
_ALL_BUT_SIGN = 0x7FFFFFFF
_BLOCK = 16

Floats = NDArray[np.float32]
Pair = tuple[Floats, Floats]
Sample = tuple[Ids, Floats, Floats]  # room for places, their slopes, and sums

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
inlined, compiled = compiling(forceinline=True, **_OPTIONS), compiling(**_OPTIONS)


@inlined
def _box_term(a: Floats, b: Floats, k: int) -> tuple[np.float32, np.float32, np.float32]:
    """The distance in one dimension, the offset from the centre, and 1 − tanh. `a` is five vectors, end to end."""
    n = len(b)
    rest = _TWO / (_ONE + a[k] * b[k])
    offset = _ONE - rest - a[n + k]
    return max(abs(offset) * a[2 * n + k], abs(offset) * a[3 * n + k] - a[4 * n + k]), offset, rest


@inlined
def _distance(kind: int, a: Floats, b: Floats) -> np.float32:
    """For MODULI, a vector is its real parts and then its imaginary ones."""
    total, half = _ZERO, len(b) // 2
    if kind == L1:
        for k in range(len(b)):
            total += abs(a[k] - b[k])
    elif kind == MODULI:
        for k in range(half):
            x, y = a[k] - b[k], a[half + k] - b[half + k]
            total += math.sqrt(x * x + y * y + SMALLEST_SQUARE)
    elif kind == L2:
        for k in range(len(b)):
            total += (a[k] - b[k]) * (a[k] - b[k])
    else:
        for k in range(len(b)):
            term = _box_term(a, b, k)[0]
            total += term * term
    return np.sqrt(total + SMALLEST_SQUARE) if kind in (L2, BOX) else total


@compiled
def distances(kind: int, queries: Floats, candidates: Floats, found: Floats) -> None:
    """(runs, queries, numbers) and (runs, candidates, numbers) give (runs, queries, candidates)."""
    for run in range(len(found)):
        for top in range(0, queries.shape[1], _BLOCK):  # these stay in the cache while the candidates pass
            for j in range(candidates.shape[1]):
                for i in range(top, min(top + _BLOCK, queries.shape[1])):
                    found[run, i, j] = _distance(kind, queries[run, i], candidates[run, j])


@inlined
def _add_box_gradient(slope: np.float32, a: Floats, b: Floats, of_a: Floats, of_b: Floats) -> None:
    n = len(b)
    for k in range(n):
        term, offset, rest = _box_term(a, b, k)
        inside = slope * term if term <= abs(offset) * a[2 * n + k] else _ZERO
        outside = slope * term - inside
        at_offset = math.copysign(_ONE, offset) * (inside * a[2 * n + k] + outside * a[3 * n + k])
        at_product = at_offset * rest * rest / _TWO
        of_a[k] += at_product * b[k]
        of_b[k] += at_product * a[k]
        of_a[n + k] -= at_offset
        of_a[2 * n + k] += inside * abs(offset)
        of_a[3 * n + k] += outside * abs(offset)
        of_a[4 * n + k] -= outside


@inlined
def _add_gradient(kind: int, slope: np.float32, a: Floats, b: Floats, of_a: Floats, of_b: Floats) -> None:
    if kind in (L2, BOX):
        slope /= _distance(kind, a, b)
    if kind == DOT:
        for k in range(len(b)):
            of_a[k] += slope * b[k]
            of_b[k] += slope * a[k]
    elif kind in (SQUARED, L2):
        slope *= _TWO if kind == SQUARED else _ONE
        for k in range(len(b)):
            step = slope * (a[k] - b[k])
            of_a[k] += step
            of_b[k] -= step
    elif kind == L1:
        for k in range(len(b)):
            step = slope * (np.float32(a[k] > b[k]) - np.float32(a[k] < b[k]))
            of_a[k] += step
            of_b[k] -= step
    elif kind == MODULI:
        half = len(b) // 2
        for k in range(half):
            x, y = a[k] - b[k], a[half + k] - b[half + k]
            scale = slope / math.sqrt(x * x + y * y + SMALLEST_SQUARE)
            of_a[k] += scale * x
            of_b[k] -= scale * x
            of_a[half + k] += scale * y
            of_b[half + k] -= scale * y
    else:
        _add_box_gradient(slope, a, b, of_a, of_b)


@inlined
def _sample(slopes: Floats, start: np.float32, sample: Sample) -> int:
    """Systematic sampling, which is unbiased. It fills the first places of the sample, and says how many.

    The total of the slopes is divided into a share for each place. A slope of at least one share counts as it is. The
    smaller ones are added up, from a random start, and the one that fills a share counts for all of it.
    """
    places, sampled, combs = sample
    stride, taken, share = len(combs), 0, _ZERO
    combs[:] = 0  # the sums of every stride-th slope, most of which can then be passed over at once
    for left in range(0, len(slopes), stride):
        piece = slopes[left : left + stride]
        for k in range(len(piece)):
            combs[k] += abs(piece[k])
    for k in range(stride):
        share += combs[k] / np.float32(len(places) - 1)
    filled = share * start
    for first in range(stride if share != 0 else 0):
        if filled + combs[first] < share:
            filled += combs[first]
            continue
        for j in range(first, len(slopes), stride):
            slope = slopes[j]
            if abs(slope) < share:
                filled += abs(slope)
                if filled < share:
                    continue
                filled -= share
                slope = math.copysign(share, slope)
            if taken < len(places):  # slopes that are not finite would all be taken
                places[taken], sampled[taken] = j, slope
                taken += 1
    return taken


@compiled
def add_sampled_gradients(
    kind: int, slopes: Floats, starts: Floats, vectors: Pair, gradients: Pair, sample: Sample
) -> None:
    """From the slope at each query and candidate of each run. `starts` has a random number for each query."""
    (queries, candidates), (of_queries, of_candidates), (places, sampled, _) = vectors, gradients, sample
    for run in range(len(slopes)):
        for i in range(slopes.shape[1]):
            for n in range(_sample(slopes[run, i], starts[run, i], sample)):
                j = places[n]
                _add_gradient(
                    kind, sampled[n], queries[run, i], candidates[run, j], of_queries[run, i], of_candidates[run, j]
                )


@inlined
def _largest(values: Floats) -> np.float32:
    """By the order of their bits, since a maximum of floats does not vectorise."""
    bits, top = values.view(np.int32), np.int32(-(2**31))
    for k in range(len(bits)):
        top = max(top, np.int32(bits[k] ^ ((bits[k] >> 31) & _ALL_BUT_SIGN)))
    return np.int32(top ^ ((top >> 31) & _ALL_BUT_SIGN)).view(np.float32)


@inlined
def exp(x: np.float32) -> np.float32:
    """For x ≤ 0, to five digits: a whole power of 2, times a Taylor series. The library's does not vectorise."""
    x = _NEGLIGIBLE if x < _NEGLIGIBLE else x
    power = np.rint(x / _LOG_2)
    rest, series = x - power * _LOG_2, _ONE
    for n in range(5, 0, -1):
        series = _ONE + series * (rest / np.float32(n))
    return series * np.int32((np.int32(power) + 127) << 23).view(np.float32)


@compiled
def softmax(scores: Floats, factor: float, log_weights: Floats, exempt: Ids, found: Floats) -> None:
    """Of factor × score + log weight, for each query of each run. A query's `exempt` candidates have weight 1."""
    for run in range(len(scores)):
        for i in range(scores.shape[1]):
            row, weights, shares, total = scores[run, i], log_weights[run], found[run, i], _ZERO
            for j in range(len(row)):
                shares[j] = np.float32(factor) * row[j] + weights[j]
            for j in exempt[run, i]:
                shares[j] = np.float32(factor) * row[j]
            top = _largest(shares)
            for j in range(len(row)):
                shares[j] = exp(shares[j] - top)
                total += shares[j]
            for j in range(len(row)):
                shares[j] /= total


@compiled
def quantise(rows: Floats, levels: int, found: NDArray[np.int8], steps: Floats) -> None:
    """Each row as whole numbers from -`levels` to `levels`, and the size of its step."""
    for i in range(len(rows)):
        row, bits, largest = rows[i], rows[i].view(np.int32), np.int32(0)
        for k in range(len(row)):  # as bits, since a maximum of floats does not vectorise
            largest = max(largest, np.int32(bits[k] & _ALL_BUT_SIGN))
        step = max(np.int32(largest).view(np.float32), SMALLEST_SQUARE) / np.float32(levels)
        for k in range(len(row)):
            found[i, k] = np.int32(np.rint(row[k] / step))
        steps[i] = step


@compiled
def scale(products: NDArray[np.number], row_steps: Floats, column_steps: Floats, found: Floats) -> None:
    for i in range(len(found)):
        row, scaled, step = products[i], found[i], row_steps[i]
        for j in range(len(row)):
            scaled[j] = np.float32(row[j]) * step * column_steps[j]


@inlined
def _add_n3(gradient: Floats, row: Floats, weight: np.float32, is_paired: bool) -> None:
    if is_paired:
        for k in range(len(row) // 2):
            x, y = row[2 * k], row[2 * k + 1]
            scale = weight * math.sqrt(x * x + y * y)
            gradient[2 * k] += scale * x
            gradient[2 * k + 1] += scale * y
    else:
        for k in range(len(row)):
            gradient[k] += weight * abs(row[k]) * row[k]


@inlined
def _normalise(row: Floats, length: int) -> None:
    for start in range(0, len(row), length):
        vector, total = row[start : start + length], SMALLEST_SQUARE
        for k in range(length):
            total += vector[k] * vector[k]
        for k in range(length):
            vector[k] /= math.sqrt(total)


@compiled
def adagrad_rows(
    table: Pair, uses: tuple[Ids, Floats, Floats], order: Ids, rate: float, is_paired: bool, unit_length: int
) -> None:
    """One step on some weights and their summed squares. Each use has a row, a gradient and a weight of N3.

    `order` lists the uses to take, with those of one row together.
    """
    (weights, squares), (rows, gradients, penalties) = table, uses
    pace, width, taken = np.float32(rate), weights.shape[1], 0
    while taken < len(order):
        row, total, penalty = rows[order[taken]], gradients[order[taken]], penalties[order[taken]]
        values, seen = weights[row], squares[row]
        taken += 1
        while taken < len(order) and rows[order[taken]] == row:
            part = gradients[order[taken]]
            for k in range(width):
                total[k] += part[k]
            penalty += penalties[order[taken]]
            taken += 1
        if penalty > 0:
            _add_n3(total, values, np.float32(3) * penalty, is_paired)
        if len(seen) == 1:
            square = _ZERO
            for k in range(width):
                square += total[k] * total[k]
            seen[0] += square / np.float32(width)
            scale = pace / (math.sqrt(seen[0]) + EPSILON)
            for k in range(width):
                values[k] -= scale * total[k]
        else:
            for k in range(width):
                seen[k] += total[k] * total[k]
                values[k] -= pace * total[k] / (math.sqrt(seen[k]) + EPSILON)
        if unit_length:
            _normalise(values, unit_length)
