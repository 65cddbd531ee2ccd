"""Training on true facts: each object against other candidates, with reciprocal relations, and the N3 penalty."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from neurosym.data.facts import Facts, Ids
from neurosym.data.groups import members
from neurosym.evaluation.validation import Validation
from neurosym.models.embeddings.chains import WARM_UP, ChainLoss
from neurosym.models.embeddings.embedding import Embedding, Index, Weights
from neurosym.models.embeddings.lessons import Lessons, Shield
from neurosym.models.embeddings.losses import add_binary, add_n3, add_nuclear, denial
from neurosym.models.embeddings.optimisers import Optimiser
from neurosym.models.embeddings.recipes import Recipe, Weighting

_DEGREE_POWER = 0.75
_OBSERVED = -1  # in the place of a lesson's number
_DENIALS_SHARE = 0.5  # of the number of true lessons that an epoch may have
_NATIVE_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@dataclass(frozen=True, eq=False)
class Guidance:
    """What the lessons change in one batch."""

    weights: Tensor
    """(replicas, runs, run length, 1): what each example counts for."""
    denied: Tensor
    """The positions of the examples that the rules deny."""
    loops: Tensor
    """(runs, run length): where the subject is an answer, and so no rival."""
    answers: tuple[Tensor, Tensor]
    """The positions of an example and of a negative that answers it."""


@dataclass(frozen=True, eq=False)
class Contrastive:
    train: Facts
    validation: Validation
    recipe: Recipe
    lessons: Lessons | None = None

    @cached_property
    def _examples(self) -> Ids:
        return _both_ways(self.train, np.full(len(self.train), _OBSERVED))

    @cached_property
    def _proposal(self) -> tuple[np.ndarray, np.ndarray]:
        """How likely each entity is to be drawn as a negative, and the running total of that."""
        degrees = np.bincount(self._examples[:, 2], minlength=len(self.train.vocabulary.entities))
        shares = (degrees + 1.0) ** _DEGREE_POWER
        return shares / shares.sum(), np.cumsum(shares / shares.sum())[:-1]

    @cached_property
    def _shield(self) -> Shield:
        return Shield(self.train, self.lessons.facts if self.lessons else self.train[:0])

    @cached_property
    def _chain_loss(self) -> ChainLoss | None:
        return ChainLoss(self.train, self.lessons, self.recipe) if self.lessons else None

    def epoch(
        self, optimiser: Optimiser, weightings: Sequence[Weighting], random: np.random.Generator
    ) -> Iterator[float]:
        embedding, runs = optimiser.embedding, self._runs(self._drawn(random), random)
        penalties, rule_weights = embedding.tensor(np.array(weightings, dtype=np.float32)).T
        batches = np.array_split(runs, min(math.ceil(runs[..., 0].size / self.recipe.batch), len(runs)))
        for done, batch in enumerate(batches, start=1):
            negatives, log_weights = self._negatives(random)
            guidance = self._guidance(embedding, batch, negatives, rule_weights)
            found = gradients(embedding, batch, negatives, log_weights, penalties, self.recipe, guidance)
            if self._chain_loss:
                warmth = min(optimiser.steps / (WARM_UP * self.recipe.epochs * len(batches)), 1)
                found += self._chain_loss.gradients(embedding, batch, negatives, warmth * rule_weights, random)
            optimiser.add(found)
            yield done / len(batches)

    def _drawn(self, random: np.random.Generator) -> Ids:
        """The examples of one epoch: all of the data, and some of the lessons."""
        if self.lessons is None:
            return self._examples
        most = self.recipe.lessons * len(self.train)
        true = self.lessons.drawn(math.ceil(most), random, label=True)
        rows = np.append(true, self.lessons.drawn(math.ceil(_DENIALS_SHARE * most), random, label=False))
        return np.concatenate([self._examples, _both_ways(self.lessons.facts[rows], rows)])

    def _guidance(self, embedding: Embedding, batch: Ids, negatives: Ids, rule_weights: Tensor) -> Guidance | None:
        if self.lessons is None:
            return None
        signs, numbers = batch[..., 3:4], batch[..., 4:]
        confidence = embedding.tensor(self.lessons.confidence[numbers]).float()
        weights = torch.where(embedding.tensor(numbers == _OBSERVED), 1, rule_weights.view(-1, 1, 1, 1) * confidence)
        denied = embedding.tensor(np.flatnonzero((signs < 0) & (numbers != _OBSERVED)))
        loops, (examples, answers) = self._shield.covers(batch.reshape(-1, batch.shape[-1]), negatives)
        pairs = embedding.tensor(examples), embedding.tensor(answers)
        return Guidance(weights, denied, embedding.tensor(loops).view(batch.shape[:2]), pairs)

    def _runs(self, examples: Ids, random: np.random.Generator) -> Ids:
        """(runs, run length, 5), shuffled. A relation's last run is filled with examples of sign 0."""
        shuffled, length = examples[random.permutation(len(examples))], self.recipe.run_length
        if length == 1:
            return shuffled[:, None]
        pieces = []
        for rows in filter(len, members(shuffled[:, 1])):
            pieces += [shuffled[rows], np.tile(shuffled[rows[0]] * [1, 1, 1, 0, 1], (-len(rows) % length, 1))]
        return random.permutation(np.concatenate(pieces).reshape(-1, length, 5))

    def _negatives(self, random: np.random.Generator) -> tuple[Ids, np.ndarray]:
        """Sorted entities, and the log of how many of all entities each one stands for."""
        shares, totals = self._proposal
        if not self.recipe.negatives:
            return np.arange(len(shares)), np.zeros(len(shares))
        size = self.recipe.negatives
        drawn, times = np.unique(totals.searchsorted(random.random(size)), return_counts=True)
        spare = (0, size - len(drawn))  # padded with weight 0, since a matrix product is compiled for each shape
        log_weights = np.log(times / (size * shares[drawn]))
        return np.pad(drawn, spare, "edge"), np.pad(log_weights, spare, constant_values=-math.inf)


def _both_ways(facts: Facts, numbers: Ids) -> Ids:
    """Each fact in both directions: subject, relation, object, 1 if it is true or -1 if false, and its number."""
    return np.column_stack([facts.both_ways(), np.tile(np.where(facts.labels, 1, -1), 2), np.tile(numbers, 2)])


def gradients(
    embedding: Embedding,
    batch: Ids,
    negatives: Ids,
    log_weights: np.ndarray,
    penalties: Tensor,
    recipe: Recipe,
    guidance: Guidance | None = None,
) -> list[tuple[Index, Weights]]:
    """The gradient of the summed loss for each looked-up row."""
    examples, drawn = embedding.tensor(batch), embedding.tensor(negatives)
    subjects, relations, signs = examples[..., :1], examples[:, :1, 1:2], examples[..., 3:4]  # (runs, length, 1)
    own = examples[..., [2, 0]]
    indices = [*embedding.cells(subjects, relations, own).by_role()]
    indices.append(embedding.cells(subjects, relations, drawn[None, None]).by_role()[2])
    looked_up = [embedding.look_up(index) for index in indices]
    leaves = [rows.requires_grad_() for role in looked_up for rows in role.values()]
    s, r, *objects = looked_up
    scores = [embedding.formula(s, r, objects[0])]
    # Sampling is far noisier than bfloat16, which is over twice as fast where the processor has it.
    with torch.autocast("cpu", torch.bfloat16, enabled=bool(recipe.negatives) and _NATIVE_BFLOAT16):
        scores.append(embedding.formula(s, r, objects[1]))
    scores = [each * recipe.sharpness for each in scores] if recipe.sharpness != 1 else scores

    at_scores = _slopes(scores, examples, drawn, embedding.tensor(log_weights).float(), recipe, guidance)
    if embedding.relation_weights is not None:
        at_scores = [slope.mul_(embedding.relation_weights.repeat(2)[relations]) for slope in at_scores]
    slopes = iter(torch.autograd.grad(scores, leaves, at_scores, materialize_grads=True))
    found = [{name: next(slopes).contiguous() for name in role} for role in looked_up]

    used = signs.abs().float()[None]
    if guidance:
        used = used * guidance.weights
    usages = (used, used.sum(2, keepdim=True), torch.nn.functional.pad(used, (0, 1)))
    for role, gradient, usage in zip(looked_up, found, usages, strict=False):
        for name, rows in role.items():
            table, uses = embedding.tables[name], usage.sum_to_size(len(usage), *rows.shape[1:4])
            if table.binary:
                add_binary(gradient[name], rows.detach(), recipe.binary_penalty * uses)
            if embedding.model.penalised and not table.start:
                add_n3(gradient[name], rows.detach(), table, penalties.view(-1, 1, 1, 1) * uses)
    if embedding.model.penalises_matrix:
        for name, rows in s.items():
            add_nuclear(found[0][name], rows.detach(), penalties * used.sum((1, 2, 3)))
    return list(zip(indices, found, strict=True))


def _slopes(
    scores: Sequence[Tensor],
    examples: Tensor,
    drawn: Tensor,
    log_weights: Tensor,
    recipe: Recipe,
    guidance: Guidance | None,
) -> list[Tensor]:
    """Of the loss, at the scores of each example's own two entities and at those of the negatives."""
    own, signs = examples[..., [2, 0]], examples[..., 3:4]
    near, far = (each.detach().to(torch.float32, memory_format=torch.contiguous_format, copy=True) for each in scores)
    by_example = near.flatten(1, 2), far.flatten(1, 2)  # views, which follow the changes below
    if guidance:
        of_denied = denial(by_example[0][:, guidance.denied], by_example[1][:, guidance.denied], log_weights)
        near[..., 1].masked_fill_(guidance.loops, -math.inf)
        by_example[1][:, *guidance.answers] = -math.inf
    near[..., 1].masked_fill_(own[..., 0] == own[..., 1], -math.inf)
    # A negative that is the object or the subject counts only there. The padding repeats the last one with weight 0.
    positions = torch.searchsorted(drawn, own.contiguous()).clamp(max=len(drawn) - 1)
    run, example, column = (drawn[positions] == own).nonzero(as_tuple=True)
    far[:, run, example, positions[run, example, column]] = -math.inf
    if guidance is None:
        return recipe.loss(near, far, log_weights, signs)
    slopes = recipe.loss(near, far, log_weights, signs)
    for slope, replacement in zip(slopes, of_denied, strict=True):
        slope.flatten(1, 2)[:, guidance.denied] = replacement
    return [slope.mul_(guidance.weights) for slope in slopes]
