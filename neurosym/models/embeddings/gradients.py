"""The gradients of one batch: of each object against the other candidates, of relation prediction, and of penalties."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from neurosym.models.embeddings.batches import Batch
from neurosym.models.embeddings.embedding import Embedding, Index, Weights
from neurosym.models.embeddings.losses import Contest, Softmax, add_binary, add_nuclear, denial
from neurosym.models.embeddings.optimisers import Use
from neurosym.models.embeddings.pairwise import sampling
from neurosym.models.embeddings.recipes import Recipe

RIVAL_RELATIONS = 4  # for a model that cannot score all relations by one matrix product


@dataclass(frozen=True, eq=False)
class Guidance:
    """What the lessons change in one batch."""

    weights: Tensor
    """(replicas, runs, run length, 1): what each example counts for."""
    denied: tuple[Tensor, Tensor]
    """The run and the place of each example that the rules deny."""
    answers: tuple[Tensor, Tensor, Tensor]
    """The run and the place of an example, and a candidate other than its object that answers it."""


class Leaves(NamedTuple):
    """Looked-up rows, whose gradients are wanted."""

    where: Index
    rows: Weights

    @classmethod
    def of(cls, embedding: Embedding, index: Index) -> "Leaves":
        return cls(index, {name: rows.requires_grad_() for name, rows in embedding.look_up(index).items()})


def backward(scores: list[Tensor], slopes: list[Tensor], leaves: list[Leaves]) -> list[Use]:
    tensors = [rows for each in leaves for rows in each.rows.values()]
    found = _unshared(torch.autograd.grad(scores, tensors, slopes, materialize_grads=True))
    return [Use(each.where, {name: next(found) for name in each.rows}) for each in leaves]


def _unshared(tensors: Iterable[Tensor]) -> Iterator[Tensor]:
    """Autograd gives the terms of a sum one gradient between them, but each is then changed in place."""
    taken = set()
    for tensor in map(Tensor.contiguous, tensors):
        memory = tensor.untyped_storage().data_ptr()
        yield tensor.clone() if memory in taken else tensor
        taken.add(memory)


def _scores(embedding: Embedding, s: Leaves, r: Leaves, o: Leaves, shape: tuple[int, ...]) -> Tensor:
    """In the shape and the type that the compiled loops rely on, whatever the formula leaves out or casts."""
    return embedding.formula(s.rows, r.rows, o.rows).float().expand(shape)


def gradients(
    embedding: Embedding,
    batch: Batch,
    penalties: Tensor,
    recipe: Recipe,
    random: np.random.Generator,
    guidance: Guidance | None = None,
) -> list[Use]:
    """The gradient of the summed loss for each looked-up row, and the weight of its N3 penalty."""
    examples, candidates = embedding.tensor(batch.examples), embedding.tensor(batch.candidates)[:, None]
    subjects, objects = examples[..., :1], examples[..., 2:]  # (runs, length, 1)
    relations = examples[:, :1, 1:2] if recipe.by_relation else examples[..., 1:2]
    used = embedding.tensor(np.abs(batch.signs)).float()[..., None].expand(len(penalties), -1, -1, -1)
    used = used * guidance.weights if guidance else used
    counted = used if embedding.relation_weights is None else used * embedding.relation_weights.repeat(2)[relations]
    leaves = [Leaves.of(embedding, index) for index in embedding.cells(subjects, relations, candidates).by_role()]
    with sampling(random):
        scores = [_scores(embedding, leaves[0], leaves[1], leaves[2], (*used.shape[:3], candidates.shape[-1]))]
        contest = _contest(embedding, batch, scores[0].detach(), guidance)
        slopes = [_slopes(contest, counted, recipe, guidance)]
        if recipe.relation_prediction:
            rivals, own, log_weights = _rival_relations(embedding, batch, recipe, random)
            leaves += [Leaves.of(embedding, each) for each in embedding.cells(subjects, rivals, objects).by_role()[1:]]
            scores.append(_scores(embedding, leaves[0], leaves[3], leaves[4], (*used.shape[:3], rivals.shape[-1])))
            among = Contest(scores[1].detach(), log_weights, own.expand_as(used), contest.signs)
            weights = counted * (contest.signs > 0) * recipe.relation_prediction
            slopes.append(Softmax(recipe.loss.sharpness).slopes(among, weights))
    uses = backward(scores, slopes, leaves)
    for use, each, is_object in zip(uses, leaves, (False, False, True), strict=False):
        for name, rows in each.rows.items():
            table = embedding.tables[name]
            times = _times_used(used, rows.shape[:4], contest.answers if is_object else None, table.axis == "pair")
            if table.binary:
                add_binary(use.gradients[name], rows.detach(), recipe.binary_penalty * times)
            if embedding.model.penalised and not table.start:
                use.penalties[name] = penalties.view(-1, 1, 1, 1) * times
    if embedding.model.penalises_matrix:
        for name, rows in leaves[0].rows.items():
            add_nuclear(uses[0].gradients[name], rows.detach(), penalties * used.sum((1, 2, 3)))
    return uses


def _contest(embedding: Embedding, batch: Batch, scores: Tensor, guidance: Guidance | None) -> Contest:
    log_weights, signs = embedding.tensor(batch.log_weights).float()[:, None], embedding.tensor(batch.signs)[..., None]
    own = embedding.tensor(batch.places).expand(len(scores), -1, -1, -1)
    return Contest(scores, log_weights, own, signs, guidance.answers if guidance else None)


def _slopes(contest: Contest, weights: Tensor, recipe: Recipe, guidance: Guidance | None) -> Tensor:
    slopes = recipe.loss.slopes(contest, weights)
    if guidance:
        denied, log_weights = (slice(None), *guidance.denied), contest.log_weights[guidance.denied[0], 0]
        slope = denial(contest.scores[denied] * recipe.loss.sharpness, log_weights, contest.answers[denied])
        slopes[denied] = slope * weights[denied]
    return slopes


def _rival_relations(
    embedding: Embedding, batch: Batch, recipe: Recipe, random: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """The relations among which each pair's own is to be found, its place there, and how many each stands for."""
    own, size = batch.examples[..., 1:2], 2 * len(embedding.vocabulary.relations)
    if embedding.model.trilinear:
        rivals, places, log_weights = np.tile(np.arange(size), (len(own), 1, 1)), own, np.zeros(size)
    else:
        places, own = np.zeros_like(own), own[:, :1] if recipe.by_relation else own
        others = (own + random.integers(1, size, size=(*own.shape[:2], RIVAL_RELATIONS))) % size
        rivals = np.concatenate([own, others], axis=-1)
        log_weights = np.log([1, *[(size - 1) / RIVAL_RELATIONS] * RIVAL_RELATIONS])
    return (
        embedding.tensor(rivals),
        embedding.tensor(places),
        embedding.tensor(log_weights).float().repeat(len(own), 1, 1),
    )


def _times_used(used: Tensor, shape: torch.Size, answers: Tensor | None, is_pair: bool) -> Tensor:
    """A row is penalised once for each example that it belongs to. A candidate belongs to those that it `answers`."""
    if answers is None:
        return used.sum_to_size(shape)
    if is_pair:
        return used.new_zeros(shape).scatter_(-1, answers, used)
    return used.new_zeros(shape).scatter_add_(-1, answers.mT, used.mT)
