"""The steps of a layer, each a compiled loop with its gradient. In torch, they would make a vector for each message."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurosym.compiling import compiling
from neurosym.data.facts import Ids

Array = np.ndarray
Loop = Callable[..., None]
EPSILON = 1e-5  # as in torch's LayerNorm

compiled = compiling(fastmath={"reassoc", "contract"}, error_model="numpy")


class _Operation(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, loops: tuple[Loop, Loop], shape: tuple[int, ...], indices: Any, *inputs: Tensor
    ) -> Tensor:
        context.backward_loop, context.indices = loops[1], indices
        context.arrays = arrays = tuple(each.detach().contiguous().numpy() for each in inputs)
        result = inputs[0].new_zeros(shape)
        loops[0](indices, arrays, result.numpy())
        return result

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        gradients = tuple(np.zeros_like(each) for each in context.arrays)
        context.backward_loop(context.indices, context.arrays, slopes[0].contiguous().numpy(), gradients)
        return None, None, None, *map(torch.from_numpy, gradients)


def _applied(loops: tuple[Loop, Loop], shape: tuple[int, ...], indices: Any, *inputs: Tensor) -> Tensor:
    """The first loop adds to zeros of this shape, and the second to zeros in the shapes of the inputs."""
    result: Tensor = _Operation.apply(loops, shape, indices, *inputs)  # type: ignore[no-untyped-call]
    return result


def at(table: Tensor, rows: Ids) -> Tensor:
    return table.index_select(0, torch.from_numpy(np.ascontiguousarray(rows)))


def products(indices: tuple[Ids, Ids, Ids, Ids], state: Tensor, asked: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    """⟨state[sender] + asked[query], keys[relation of the bundle]⟩ + bias[bundle], for each sending."""
    return _applied((_multiply, _multiply_back), (len(indices[0]),), indices, state, asked, keys, bias)


@compiled
def _multiply(indices: Any, inputs: Any, logits: Array) -> None:
    (queries, senders, bundles, relations), (state, asked, keys, bias) = indices, inputs
    for place in range(len(bundles)):
        query, sender, relation = queries[place], senders[place], relations[bundles[place]]
        total = bias[bundles[place]]
        for axis in range(state.shape[1]):
            total += (state[sender, axis] + asked[query, axis]) * keys[relation, axis]
        logits[place] = total


@compiled
def _multiply_back(indices: Any, inputs: Any, slopes: Array, gradients: Any) -> None:
    (queries, senders, bundles, relations), (state, asked, keys, _) = indices, inputs
    for_state, for_asked, for_keys, for_bias = gradients
    for place in range(len(bundles)):
        slope = slopes[place]
        if slope != 0:
            query, sender, relation = queries[place], senders[place], relations[bundles[place]]
            for_bias[bundles[place]] += slope
            for axis in range(state.shape[1]):
                for_state[sender, axis] += slope * keys[relation, axis]
                for_asked[query, axis] += slope * keys[relation, axis]
            for axis in range(state.shape[1]):
                for_keys[relation, axis] += slope * (state[sender, axis] + asked[query, axis])


def arrivals(indices: tuple[Ids, Ids], size: int, weights: Tensor) -> Tensor:
    """For each cell, the sum of weights[sending] over its messages."""
    return _applied((_arrive, _arrive_back), (size,), indices, weights)


@compiled
def _arrive(indices: Any, inputs: Any, mass: Array) -> None:
    (sendings, cells), [weights] = indices, inputs
    for place in range(len(cells)):
        mass[cells[place]] += weights[sendings[place]]


@compiled
def _arrive_back(indices: Any, inputs: Any, slopes: Array, gradients: Any) -> None:
    _arrive((indices[1], indices[0]), (slopes,), gradients[0])


def messages(
    indices: tuple[Ids, Ids, Ids, Ids], rows: int, weights: Tensor, state: Tensor, steps: Tensor, gates: Tensor
) -> Tensor:
    """For each receiver, the sum of weight × state[sender] × steps[relation] × gates[query] over its messages."""
    return _applied((_send, _send_back), (rows, state.shape[1]), indices, weights, state, steps, gates)


@compiling(fastmath={"contract"}, inline="always")
def _add_product(total: Array, weight: float, first: Array, second: Array, third: Array) -> None:
    for axis in range(len(total)):
        total[axis] += weight * first[axis] * second[axis] * third[axis]


@compiled
def _send(indices: Any, inputs: Any, sums: Array) -> None:
    (queries, senders, relations, receivers), (weights, state, steps, gates) = indices, inputs
    for place in range(len(weights)):
        query, sender, relation, receiver = queries[place], senders[place], relations[place], receivers[place]
        _add_product(sums[receiver], weights[place], state[sender], steps[relation], gates[query])


@compiled
def _send_back(indices: Any, inputs: Any, slopes: Array, gradients: Any) -> None:
    (queries, senders, relations, receivers), (weights, state, steps, gates) = indices, inputs
    for_weights, for_state, for_steps, for_gates = gradients
    for place in range(len(weights)):
        query, sender, relation, receiver = queries[place], senders[place], relations[place], receivers[place]
        weight = weights[place]
        total = weights.dtype.type(0)
        for axis in range(state.shape[1]):
            total += slopes[receiver, axis] * state[sender, axis] * steps[relation, axis] * gates[query, axis]
        _add_product(for_state[sender], weight, slopes[receiver], steps[relation], gates[query])
        _add_product(for_steps[relation], weight, slopes[receiver], state[sender], gates[query])
        _add_product(for_gates[query], weight, slopes[receiver], state[sender], steps[relation])
        for_weights[place] = total


def renewed(news: Tensor, kept: Tensor, state: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    """state + relu(layer_norm(news + kept)), which overwrites `news`. The last rows are new, and have no state."""
    moments = np.empty((2, len(news)), dtype=news.detach().numpy().dtype)
    return _applied((_renew, _renew_back), news.shape, moments, news, kept, state, gain, shift)


@compiled
def _renew(moments: Array, inputs: Any, result: Array) -> None:
    (news, kept, state, gain, shift), width, zero = inputs, result.shape[1], result.dtype.type(0)
    for row in range(len(news)):
        if row < len(state):
            for axis in range(width):
                news[row, axis] += kept[row, axis]
        total = squares = zero
        for axis in range(width):
            total += news[row, axis]
        mean = result.dtype.type(total / width)
        for axis in range(width):
            squares += (news[row, axis] - mean) ** 2
        scale = result.dtype.type(1 / np.sqrt(squares / width + EPSILON))
        moments[0, row], moments[1, row] = mean, scale
        for axis in range(width):
            value = (news[row, axis] - mean) * scale * gain[axis] + shift[axis]
            result[row, axis] = zero if value <= zero else value
        if row < len(state):
            for axis in range(width):
                result[row, axis] += state[row, axis]


@compiled
def _renew_back(moments: Array, inputs: Any, slopes: Array, gradients: Any) -> None:
    (news, _, state, gain, shift), (for_news, for_kept, for_state, for_gain, for_shift) = inputs, gradients
    width, zero = news.shape[1], news.dtype.type(0)
    for row in range(len(news)):
        mean, scale = moments[0, row], moments[1, row]
        total = along = zero
        for axis in range(width):
            normal = (news[row, axis] - mean) * scale
            slope = slopes[row, axis] * (normal * gain[axis] + shift[axis] > zero)
            for_news[row, axis] = slope
            total += slope * gain[axis]
            along += slope * gain[axis] * normal
        for axis in range(width):
            for_gain[axis] += for_news[row, axis] * (news[row, axis] - mean) * scale
            for_shift[axis] += for_news[row, axis]
        total, along = news.dtype.type(total / width), news.dtype.type(along / width)
        for axis in range(width):
            normal = (news[row, axis] - mean) * scale
            for_news[row, axis] = scale * (for_news[row, axis] * gain[axis] - total - along * normal)
        if row < len(state):
            for axis in range(width):
                for_state[row, axis], for_kept[row, axis] = slopes[row, axis], for_news[row, axis]
