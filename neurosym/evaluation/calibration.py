"""From any model's scores to probabilities, fitted on valid."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, Self, TypedDict

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from neurosym.data.facts import Facts, Scores, Triples
from neurosym.data.splits import Split
from neurosym.evaluation.comparable import Comparable, Scale, answer_counts, by_relation
from neurosym.evaluation.predictor import Overruled, Predictor
from neurosym.evaluation.ranking import Answers
from neurosym.evaluation.sampling import affordable
from neurosym.evaluation.validation import is_labelled
from neurosym.progress import part, tracked

MOST_QUERIES = 4000  # in the sample that stands for all candidates
QUERIES_PER_FACT = 10  # held out, if those are few
MOST_LABELLED = 5000
KNOTS = (0.1, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.99)  # quantiles of the scores of the held-out facts
FACTS_PER_PIECE = 25  # at the least, between two knots
SUREST = 0.99  # of being held out
EDGES = {"true": (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1), "held out": (0, 0.001, 0.01, 0.03, 0.1, 0.3, 1)}
_LOWEST, _STEP, _STEPS = -40, 0.04, 1400  # the scores of all candidates are counted in these steps
_PULL = 0.01  # keeps the curve finite where the scores separate valid

Event = Literal["true", "held out"]


class Calibration(TypedDict):
    event: Event
    """What a probability is of. Without false facts to go by, it is of being in a held-out set like valid."""
    facts: int
    """How many valid had."""
    scale: Scale | None
    scores: list[float]
    log_odds: list[float]
    """At each of the scores. A straight line joins them."""


class Band(TypedDict):
    """Candidates of similar probability, and how many of them are true facts of test."""

    low: float
    high: float
    candidates: float
    expected: float
    found: float


class Check(TypedDict):
    event: Event
    bands: list[Band]
    """Empty if test cannot show it: the chance of being true needs false facts there too."""


@dataclass(frozen=True, eq=False)
class Tally:
    """How many candidates have each score, apart by whether the event holds for them."""

    scores: Scores
    positive: Scores
    negative: Scores


@dataclass(frozen=True, eq=False)
class Calibrated:
    comparable: Comparable
    record: Calibration

    @classmethod
    def of(cls, name: str, predictor: Predictor, train: Facts, record: Calibration) -> Self:
        return cls(Comparable(name, _learned(predictor), train, record["scale"]), record)

    @classmethod
    def fitted(cls, name: str, predictor: Predictor, train: Facts, valid: Facts) -> Self:
        comparable = Comparable(name, _learned(predictor), train, None)
        event: Event = "true" if valid.has_false else "held out"
        if not is_labelled(train, valid):
            with part(0.2):
                comparable = comparable.scaled(valid)
        if event == "true":
            sample = _sample(valid)
            tally = Tally(comparable.score(sample), sample.labels.astype(float), (~sample.labels).astype(float))
        else:
            with part(0.8):
                tally = _of_all_candidates(comparable, valid, valid[:0])
        scores, log_odds = _curve(tally)
        record = Calibration(event=event, facts=len(valid), scale=comparable.scale, scores=scores, log_odds=log_odds)
        return cls(comparable, record)

    @property
    def meaning(self) -> str:
        if self.record["event"] == "true":
            return "A probability is the chance that the fact is true, among facts like those of valid."
        return (
            "A probability is the chance of being in a held-out set of valid's size "
            f"({self.record['facts']:,} facts), since valid has no false facts. The chance of being true is higher."
        )

    def probabilities(self, triples: Triples, scores: Scores | None = None) -> Scores:
        """`scores` are the comparable ones, if they are at hand."""
        predictor, train = self.comparable.predictor, self.comparable.train
        if isinstance(predictor, Overruled) and (own := predictor.probabilities(triples)) is not None:
            return own
        chances = self._at(self.comparable.score(triples) if scores is None else scores)
        if self.comparable.scale:  # it has no score for a fact of train
            chances[triples.among(train)] = 0
            chances[triples.among(train[train.labels])] = 1
        return chances

    def _at(self, scores: Scores) -> Scores:
        log_odds = np.interp(scores, self.record["scores"], self.record["log_odds"])
        if self.record["event"] == "true":
            return np.asarray(expit(log_odds))
        # For each candidate outside valid, another set of that size has as many facts as valid has: the odds.
        return np.asarray(np.exp(log_odds).clip(max=SUREST))

    def checked(self, split: Split) -> Check:
        return {"event": self.record["event"], "bands": self._bands(split)}

    def _bands(self, split: Split) -> list[Band]:
        if self.record["event"] == "held out":
            tally = _of_all_candidates(self.comparable, split.test, split.valid)
            chances, found, every = self._at(tally.scores), tally.positive, tally.positive + tally.negative
            expected = every * np.minimum(chances * split.test.labels.sum() / self.record["facts"], 1)
        elif split.test.has_false:
            sample = _sample(split.test)
            chances, found, every = self.probabilities(sample), sample.labels.astype(float), np.ones(len(sample))
            expected = chances
        else:
            return []
        edges = EDGES[self.record["event"]]
        sums = (np.histogram(chances, edges, weights=each)[0].tolist() for each in (every, expected, found))
        return [
            Band(low=low, high=high, candidates=round(size, 1), expected=round(due, 1), found=round(met, 1))
            for (low, high), size, due, met in zip(pairwise(edges), *sums, strict=True)
            if size
        ]


def _learned(predictor: Predictor) -> Predictor:
    return predictor.without_logic() if isinstance(predictor, Overruled) else predictor


def _sample(facts: Facts) -> Facts:
    return facts[np.random.default_rng(0).permutation(len(facts))[: min(MOST_LABELLED, affordable(facts.vocabulary))]]


def _of_all_candidates(comparable: Comparable, held_out: Facts, ignored: Facts) -> Tally:
    """From a sample of the queries that favours those with many answers, each weighed by 1 ÷ its chance to be drawn."""
    held_out = held_out[held_out.labels]
    random, answers, others = np.random.default_rng(0), Answers(held_out), Answers(ignored)
    most = min(MOST_QUERIES, affordable(held_out.vocabulary) // 2)
    rate = min(most / max(len(held_out), len(ignored), 1), QUERIES_PER_FACT) / 2
    every, positive = np.zeros(_STEPS), np.zeros(_STEPS)
    parts = by_relation(held_out)
    for relation, held in enumerate(tracked(parts, map(len, parts))):
        sizes = np.exp(comparable.bounds(relation)) + answer_counts(held, comparable.side(relation))
        chances = np.minimum(rate * sizes, 1)
        for queries, scores in comparable.blocks(relation, np.flatnonzero(random.random(len(chances)) < chances)):
            rows = zip(scores, chances[queries.anchors], answers.to(queries), others.to(queries), strict=True)
            for own, chance, found, skipped in rows:
                row = ((own - _LOWEST) / _STEP).clip(1, _STEPS - 1).astype(np.intp)
                row[own == -np.inf] = 0
                row[skipped] = 0
                every += np.bincount(row, minlength=_STEPS) / chance
                np.add.at(positive, row[found], 1 / chance)
    used = np.flatnonzero(every[1:]) + 1  # step 0 holds what is no candidate
    return Tally(_LOWEST + _STEP * (used + 0.5), positive[used], (every - positive)[used].clip(0))


def _curve(tally: Tally) -> tuple[list[float], list[float]]:
    """A logistic regression whose log-odds rise with the score, in straight pieces."""
    order = np.flatnonzero(np.isfinite(tally.scores))
    order = order[np.argsort(tally.scores[order], kind="stable")]
    tally = replace(tally, scores=tally.scores[order], positive=tally.positive[order], negative=tally.negative[order])
    if not len(order):
        return [0.0], [0.0]
    knots = _knots(tally)
    ramps = ((tally.scores[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
    features, every = np.column_stack([np.ones(len(order)), ramps - 1]), tally.positive + tally.negative

    def loss(weights: Scores) -> tuple[float, Scores]:
        """The weights are the log-odds at the top, and the rise of each piece."""
        log_odds = features @ weights
        value = every @ np.logaddexp(0, log_odds) - tally.positive @ log_odds + _PULL * weights @ weights / 2
        return float(value), features.T @ (every * expit(log_odds) - tally.positive) + _PULL * weights

    start = np.append(np.log((tally.positive.sum() + 1) / (tally.negative.sum() + 1)), np.ones(len(knots) - 1))
    bounds = [(None, None), *[(0.01, None)] * (len(knots) - 1)]
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12}).x
    log_odds = weights[0] - weights[1:].sum() + np.append(0, weights[1:].cumsum())
    return knots.tolist(), log_odds.tolist()


def _knots(tally: Tally) -> Scores:
    below, knots, last = tally.positive.cumsum(), [tally.scores[0], tally.scores[-1]], 0.0
    for facts in np.multiply(KNOTS, below[-1]):
        if min(facts - last, below[-1] - facts) >= FACTS_PER_PIECE:
            knots.append(tally.scores[below.searchsorted(facts)])
            last = facts
    return np.unique(knots)
