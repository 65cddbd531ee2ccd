"""Weights for the hybrid's signals: one set for each relation, drawn toward a set that all relations share."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, softmax

from neurosym.data.facts import Facts, Ids, Scores
from neurosym.data.groups import members
from neurosym.evaluation.ranking import query_batches
from neurosym.evaluation.validation import Validation
from neurosym.models.hybrid.signals import PARTS, SIGNALS, Parts, Signals
from neurosym.progress import tracked

PULLS = (math.inf, 30.0, 5.0)  # toward the shared weights; half of valid tests what the other half fitted
SHARED_PULL = 0.05
MOST_SHARED = 1_000_000  # candidates, for the shared weights
BEST_OF_EACH, MOST_POPULAR, DRAWN = 28, 4, 24  # a query's rivals: each part's best, and some that stand for the rest
HOPELESS = 0.01  # an answer less likely than this hardly counts, as it hardly does in MRR


@dataclass(frozen=True, eq=False)
class Examples:
    """Each is a choice among candidates, of which the first is right."""

    signals: NDArray[np.float32]  # (examples, candidates, signals)
    offsets: NDArray[np.float32]  # the log of how many entities a candidate stands for
    groups: Ids
    floor: float

    def __getitem__(self, rows: Ids) -> Self:
        return replace(self, signals=self.signals[rows], offsets=self.offsets[rows], groups=self.groups[rows])

    def logits(self, weights: Scores) -> NDArray[np.float32]:
        flat = self.signals.reshape(-1, len(weights)) @ weights.astype(np.float32)
        return np.asarray(flat.reshape(self.offsets.shape) + self.offsets)

    def loss(self, weights: Scores) -> tuple[float, Scores]:
        """The sum of -log(chance of the right one + floor), and its gradient."""
        chances = softmax(self.logits(weights).clip(-1e4), axis=1)
        right = chances[:, 0].astype(float) + 1e-30
        chances[:, 0] -= 1
        chances *= (right / (right + self.floor))[:, None].astype(np.float32)
        gradient = chances.ravel() @ self.signals.reshape(-1, len(weights))
        return float(-np.log(right + self.floor).sum()), gradient.astype(float)

    def fitted(self, prior: Scores, pull: float) -> Scores:
        if math.isinf(pull) or not len(self.groups):
            return prior

        def pulled(weights: Scores) -> tuple[float, Scores]:
            loss, gradient = self.loss(weights)
            return loss + pull * np.square(weights - prior).sum() / 2, gradient + pull * (weights - prior)

        return minimize(pulled, prior, jac=True, method="L-BFGS-B", options={"maxiter": 80, "ftol": 1e-6}).x


def _shared(examples: Examples) -> Scores:
    order = np.random.default_rng(0).permutation(len(examples.groups))
    start = np.eye(examples.signals.shape[-1])[0]  # the embedding alone
    return examples[order[: MOST_SHARED // examples.offsets.shape[1]]].fitted(start, SHARED_PULL)


def blend(examples: Examples, size: int) -> Scores:
    """(groups, signals)."""
    shared = _shared(examples)

    def held_out_loss(pull: float) -> float:
        return sum(
            examples[rows[half::2]].loss(examples[rows[1 - half :: 2]].fitted(shared, pull))[0]
            for rows in filter(len, members(examples.groups))
            for half in (0, 1)
        )

    pull = min(PULLS, key=held_out_loss)
    return np.stack([examples[rows].fitted(shared, pull) for rows in members(examples.groups, size)])


def gain_from(part: str, examples: Examples) -> float:
    """By how much the part lowers the mean loss, where each half of the examples tests what the other fitted."""
    is_first = np.random.default_rng(0).random(len(examples.groups)) < 0.5
    halves = [np.flatnonzero(is_first), np.flatnonzero(~is_first)]
    if not all(map(len, halves)):
        return math.inf
    is_other = ~np.isin(np.arange(examples.signals.shape[-1]), PARTS[part])
    without, together = (
        sum(each[rows].loss(_shared(each[others]))[0] for rows, others in (halves, halves[::-1]))
        for each in (replace(examples, signals=examples.signals * is_other), examples)
    )
    return (without - together) / len(is_first)


def choices_of_answers(parts: Parts, validation: Validation, avoids_links: bool) -> Examples:
    """Both queries of each fact, grouped by directed relation."""
    facts, pieces, random = validation.facts, [], np.random.default_rng(0)
    for rows, column, queries, places in tracked(list(query_batches(facts))):
        signals, answers = Signals(parts, queries), facts.ids[rows, 2 * column]
        is_rival = np.ones(signals.embedding.shape, dtype=bool)
        is_rival.flat[validation.known.cells(queries)] = False
        if avoids_links:
            is_rival.flat[parts.linked.cells(queries)] = False
        rivals, offsets = _shortlist(signals, is_rival, random)
        found = signals.at(places[:, None], np.column_stack([answers, rivals[places]]))
        found -= found[:, :1]  # only differences matter, and small numbers are more exact
        pieces.append((found, np.pad(offsets[places], ((0, 0), (1, 0))), np.full(len(rows), signals.directed)))
    found, offsets, groups = map(np.concatenate, zip(*pieces, strict=True))
    return Examples(found, offsets, groups, HOPELESS)


def _shortlist(signals: Signals, is_rival: np.ndarray, random: np.random.Generator) -> tuple[Ids, NDArray[np.float32]]:
    """It has all that some signal favours. A weight could otherwise lift a rival that the fit never sees."""
    size, rows, lists, offsets = is_rival.shape[1], np.arange(len(is_rival))[:, None], [], []

    def add(entities: Ids, offset: float = 0) -> None:
        lists.append(entities)
        offsets.append(np.where(is_rival[rows, entities], offset, -np.inf))
        is_rival[rows, entities] = False

    add(signals.queries.anchors[:, None])
    popularity = signals.of_entities[:, 1] + 0.1 * signals.of_entities[:, 2] + 1e-3 * random.random(size, np.float32)
    by_rules = signals.rules[0] + signals.rules[1] + 1e-6 * popularity
    parts = [(scores, BEST_OF_EACH) for scores in (signals.embedding, by_rules, signals.paths)]
    for scores, most in (*parts, (popularity, MOST_POPULAR)):
        add(torch.from_numpy(np.where(is_rival, scores, -np.inf)).topk(min(most, size)).indices.numpy())
    add(random.integers(size, size=(len(rows), DRAWN)), math.log(size / DRAWN))
    return np.hstack(lists), np.hstack(offsets, dtype=np.float32)


def choices_of_labels(parts: Parts, valid: Facts) -> Examples:
    """A logistic regression is a choice between true and false. Its last signal is the bias."""
    found = np.pad(parts.of_triples(valid), ((0, 0), (0, 1)), constant_values=1)
    wrong = np.where(valid.labels[:, None], -found, found)
    signals = np.stack([np.zeros_like(wrong), wrong], axis=1)
    return Examples(signals, np.zeros(signals.shape[:2], np.float32), valid.relations, floor=0)


def alone(part: str, popularity: float) -> Scores:
    """Weights that order candidates as this part does. `popularity` is its share in the score of the rules."""
    if part != "mined":
        return np.asarray(np.eye(len(SIGNALS))[PARTS[part][0]])
    weights, share = np.zeros(len(SIGNALS)), max(popularity, 1e-4)
    weights[[SIGNALS.index("all rules"), SIGNALS.index("popularity")]] = 1 - share, share
    return weights


def calibrated_alone(weights: Scores, examples: Examples) -> Scores:
    """A multiple of these weights, and a bias."""
    basis = np.stack([np.append(weights, 0), np.eye(len(weights) + 1)[-1]])
    reduced = replace(examples, signals=examples.signals @ basis.T.astype(np.float32))
    return np.asarray(reduced.fitted(np.array([1.0, 0]), SHARED_PULL) @ basis)


def probabilities(signals: NDArray[np.float32], weights: Scores) -> Scores:
    """Never quite 0 or 1, which are left to the verdicts."""
    return np.asarray(expit(((signals * weights[:, :-1]).sum(axis=1) + weights[:, -1]).clip(-500, 35)))
