"""Weights for the hybrid's signals: one set for each relation, drawn toward a set that all relations share."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, softmax

from neurosym.data.facts import Facts, Ids, Scores
from neurosym.data.groups import members
from neurosym.evaluation.ranking import query_batches
from neurosym.evaluation.sampling import affordable
from neurosym.evaluation.validation import Validation
from neurosym.models.hybrid.signals import Parts, Signals
from neurosym.progress import tracked

PULLS = (math.inf, 30.0, 5.0)  # toward the shared weights; half of valid tests what the other half fitted
SHARED_PULL = 0.05
MOST_FITTED = 20_000  # validation facts
MOST_SHARED = 8_000  # queries, for the shared weights
BEST_OF_EACH, DRAWN = 40, 24  # the candidates of a query: each part's best, and some that stand for all the others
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


def blend(examples: Examples, size: int) -> Scores:
    """(groups, signals)."""
    order = np.random.default_rng(0).permutation(len(examples.groups))
    start = np.eye(examples.signals.shape[-1])[0]  # the embedding alone
    most = MOST_SHARED * BEST_OF_EACH * 3 // examples.offsets.shape[1]
    shared = examples[order[:most]].fitted(start, SHARED_PULL)

    def held_out_loss(pull: float) -> float:
        return sum(
            examples[rows[half::2]].loss(examples[rows[1 - half :: 2]].fitted(shared, pull))[0]
            for rows in filter(len, members(examples.groups))
            for half in (0, 1)
        )

    pull = min(PULLS, key=held_out_loss)
    return np.stack([examples[rows].fitted(shared, pull) for rows in members(examples.groups, size)])


def ranking_weights(parts: Parts, train: Facts, valid: Facts) -> Scores:
    """(directed relations, signals), fitted to put the answers of valid first."""
    validation, random = (
        Validation(train, valid, min(MOST_FITTED, affordable(train.vocabulary))),
        np.random.default_rng(0),
    )
    facts, pieces = validation.facts, []
    for rows, column, queries, places in tracked(list(query_batches(facts))):
        signals, answers = Signals(parts, queries), facts.ids[rows, 2 * column]
        is_rival = np.ones(signals.embedding.shape, dtype=bool)
        for row, known in zip(is_rival, validation.known.to(queries), strict=True):
            row[known] = False
        rivals, offsets = _shortlist(signals, is_rival, random)
        found = signals.at(places[:, None], np.column_stack([answers, rivals[places]]))
        found -= found[:, :1]  # only differences matter, and small numbers are more exact
        pieces.append((found, np.pad(offsets[places], ((0, 0), (1, 0))), np.full(len(rows), signals.directed)))
    found, offsets, groups = map(np.concatenate, zip(*pieces, strict=True))
    return blend(Examples(found, offsets, groups, HOPELESS), 2 * len(train.vocabulary.relations))


def _shortlist(signals: Signals, is_rival: np.ndarray, random: np.random.Generator) -> tuple[Ids, NDArray[np.float32]]:
    size, rows, lists, offsets = is_rival.shape[1], np.arange(len(is_rival))[:, None], [], []
    tie_breaker = 1e-6 * (signals.of_entities[:, 1] + random.random(size, np.float32))
    by_rules = signals.rules[0] + signals.rules[1] + tie_breaker
    for scores in (signals.embedding, by_rules):
        best = np.argpartition(np.where(is_rival, -scores, np.inf), min(BEST_OF_EACH, size - 1))[:, :BEST_OF_EACH]
        lists.append(best)
        offsets.append(np.where(is_rival[rows, best], 0, -np.inf))
        is_rival[rows, best] = False
    lists.append(random.integers(size, size=(len(rows), DRAWN)))
    offsets.append(np.where(is_rival[rows, lists[-1]], math.log(size / DRAWN), -np.inf))
    return np.hstack(lists), np.hstack(offsets, dtype=np.float32)


def probability_weights(parts: Parts, valid: Facts) -> Scores:
    """(relations, signals and a bias): a logistic regression, which is a choice between true and false."""
    found = np.pad(parts.of_triples(valid), ((0, 0), (0, 1)), constant_values=1)
    wrong = np.where(valid.labels[:, None], -found, found)
    signals = np.stack([np.zeros_like(wrong), wrong], axis=1)
    examples = Examples(signals, np.zeros(signals.shape[:2], np.float32), valid.relations, floor=0)
    return blend(examples, len(valid.vocabulary.relations))


def probabilities(signals: NDArray[np.float32], weights: Scores) -> Scores:
    """Never quite 0 or 1, which are left to the verdicts."""
    return np.asarray(expit(((signals * weights[:, :-1]).sum(axis=1) + weights[:, -1]).clip(-500, 35)))
