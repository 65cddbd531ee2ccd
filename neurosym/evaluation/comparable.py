"""Scores that compare across queries.

A model that learned to rank says only which answers to one query are the likelier. Its score for a fact is therefore
made the log of: how many held-out answers the query is expected to have × the candidate's share of them, by a softmax.
No share is above 1, so the first factor bounds a query's scores before any of them is computed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from neurosym.data.facts import Facts, Ids, Scores, Triples, distinct
from neurosym.data.groups import members
from neurosym.evaluation.predictor import Predictor, Queries, Side, candidate_scores
from neurosym.evaluation.ranking import Answers, queries_at_once, query_batches
from neurosym.progress import part, tracked

SCORES_AT_ONCE = 2**22
MOST_ANSWERS = 3  # queries with at least this many answers in train share a factor
PULL = 5.0  # a factor is drawn toward the relation's own as by this many facts
MOST_TUNED, FEWEST_TUNED = 400, 32  # facts of valid, for the sharpness
_SCORES_IN_CACHE = 2**18
_FAINTEST = 1e-3  # stands in for 0 under a logarithm

Block = NDArray[np.floating[Any]]  # (queries, entities)


class Scale(TypedDict):
    """It names no entity, so it also serves a model that is trained anew on more facts."""

    sharpness: float
    logarithmic: bool
    """The softmax is over the logarithms of the scores, as suits counts and confidences."""
    sides: dict[str, Side]
    """The end that each relation is asked for."""
    factors: dict[str, list[float]]
    """For each relation, held-out answers per answer in train: for queries with 0, 1, 2 and more of those."""


@dataclass(frozen=True, eq=False)
class Comparable:
    name: str
    predictor: Predictor
    train: Facts
    scale: Scale | None
    """None for a model of labelled data, whose scores compare as they are."""

    @cached_property
    def _known(self) -> Answers:
        return Answers(self.train)

    @cached_property
    def _true(self) -> list[Facts]:
        return by_relation(self.train[self.train.labels])

    def side(self, relation: int) -> Side:
        return self.scale["sides"].get(self.train.vocabulary.relations[relation], "tail") if self.scale else "tail"

    def bounds(self, relation: int) -> Scores:
        """For each entity as the anchor, what no score of its query exceeds."""
        if not self.scale:
            return np.full(len(self.train.vocabulary.entities), np.inf)
        answers = answer_counts(self._true[relation], self.side(relation))
        factors = self.scale["factors"].get(self.train.vocabulary.relations[relation])
        factors = factors or np.median(list(self.scale["factors"].values()), axis=0).tolist()
        return np.asarray(np.log(_exposures(answers) * np.take(factors, answers.clip(max=MOST_ANSWERS))))

    def blocks(self, relation: int, anchors: Ids) -> Iterator[tuple[Queries, Block]]:
        """The score of every candidate, for a few anchors at a time. Under a scale, that of a fact in train is −∞."""
        vocabulary, bounds = self.train.vocabulary, self.bounds(relation)
        at_once = queries_at_once(len(vocabulary.entities), SCORES_AT_ONCE)
        for first in tracked(range(0, len(anchors), at_once)):
            queries = Queries(vocabulary, relation, anchors[first : first + at_once], self.side(relation))
            if not self.scale:
                yield queries, np.array(candidate_scores(self.name, self.predictor, queries))
                continue
            scores = _log_shares(self._among_new(queries), self.scale["sharpness"], self.scale["logarithmic"])
            scores += bounds[queries.anchors, None].astype(np.float32)
            yield queries, scores

    def score(self, triples: Triples) -> Scores:
        scores = np.empty(len(triples))
        groups = list(filter(len, members(triples.relations)))
        for rows in tracked(groups, map(len, groups)):
            relation = int(triples.relations[rows[0]])
            asked = triples[rows].asking_for(self.side(relation))
            for queries, block in self.blocks(relation, np.unique(asked.subjects)):
                here = np.isin(asked.subjects, queries.anchors)
                scores[rows[here]] = block[queries.anchors.searchsorted(asked.subjects[here]), asked.objects[here]]
        return scores

    def _among_new(self, queries: Queries) -> Block:
        scores = np.array(candidate_scores(self.name, self.predictor, queries), dtype=np.float32)
        facts = self._true[queries.relation]
        if not (facts.subjects == facts.objects).any():  # embeddings find an entity very like itself
            scores[np.arange(len(scores)), queries.anchors] = scores.min(axis=1)
        for row, known in zip(scores, self._known.to(queries), strict=True):
            row[known] = -np.inf
        return scores

    def scaled(self, valid: Facts) -> Self:
        """With the scale under which the true facts of valid are likeliest."""
        held_out, sides, factors = valid[valid.labels], dict[str, Side](), {}
        share = len(held_out) / max(int(self.train.labels.sum()), 1)
        for name, true, held in zip(valid.vocabulary.relations, self._true, by_relation(held_out), strict=True):
            # The end with fewer entities is given: that makes fewer queries, and train tells more of each.
            sides[name] = "head" if len(distinct(true.objects)) < len(distinct(true.subjects)) else "tail"
            factors[name] = _factors(answer_counts(true, sides[name]), answer_counts(held, sides[name]), share)
        scale: Scale = {"sharpness": 1.0, "logarithmic": False, "sides": sides, "factors": factors}
        with part(0.7):
            scores, answers = replace(self, scale=scale)._tuning_set(held_out[~held_out.among(self.train)])
        if len(answers):
            kinds = [False, True] if ((scores >= 0) | (scores == -np.inf)).all() else [False]
            _, scale["sharpness"], scale["logarithmic"] = min(_tuned(scores, answers, kind) for kind in kinds)
        return replace(self, scale=scale)

    def _tuning_set(self, facts: Triples) -> tuple[Block, Ids]:
        """For a sample of the facts, the scores of their queries and their answers."""
        size = len(facts.vocabulary.entities)
        most = np.clip(SCORES_AT_ONCE // size, FEWEST_TUNED, MOST_TUNED)
        facts = facts[np.random.default_rng(0).permutation(len(facts))[:most]]
        scores, answers = np.empty((len(facts), size), np.float32), np.empty(len(facts), np.int64)
        for rows, column, queries, places in tracked(list(query_batches(facts, SCORES_AT_ONCE))):
            if queries.side == self.side(queries.relation):
                scores[rows], answers[rows] = self._among_new(queries)[places], facts.ids[rows, 2 * column]
        return scores, answers


def by_relation(facts: Facts) -> list[Facts]:
    return [facts[rows] for rows in members(facts.relations, len(facts.vocabulary.relations))]


def answer_counts(facts: Triples, side: Side) -> Ids:
    """For each entity as the anchor, among facts of one relation."""
    return np.bincount(facts.asking_for(side).subjects, minlength=len(facts.vocabulary.entities))


def _exposures(answers: Ids) -> Scores:
    """The queries with no answer together count as those with one do (Good, 1953)."""
    unanswered = (np.count_nonzero(answers == 1) + 1) / (np.count_nonzero(answers == 0) + 1)
    return np.where(answers > 0, answers, min(unanswered, 1.0))


def _factors(in_train: Ids, held_out: Ids, share: float) -> list[float]:
    groups = in_train.clip(max=MOST_ANSWERS)
    found, exposed = (np.bincount(groups, each, MOST_ANSWERS + 1) for each in (held_out, _exposures(in_train)))
    overall = (found.sum() + PULL) / (exposed.sum() + PULL / share)
    return [float(f"{factor:.4g}") for factor in (found + PULL) / (exposed + PULL / overall)]


def _log_shares(scores: Block, sharpness: float, logarithmic: bool) -> Block:
    """A log-softmax of each row, in which −∞ stays −∞ even if the row has nothing else."""
    shares, at_once = np.empty_like(scores), max(_SCORES_IN_CACHE // scores.shape[1], 1)
    for first in range(0, len(scores), at_once):
        rows, logits = scores[first : first + at_once], shares[first : first + at_once]
        if logarithmic:
            rows = np.where(np.isfinite(rows), np.log(rows.clip(0) + _FAINTEST), rows)
        np.subtract(rows, np.nan_to_num(rows.max(axis=1, keepdims=True), neginf=0), out=logits)
        logits *= sharpness
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True).clip(1))
    return shares


def _tuned(scores: Block, answers: Ids, logarithmic: bool) -> tuple[float, float, bool]:
    """The least loss and its sharpness, which is never so low that the model's order is lost."""
    shares = _log_shares(scores, 1.0, logarithmic)
    some = shares[:, :: max(shares.size // SCORES_AT_ONCE, 1)]
    spread = float(some[np.isfinite(some)].std(dtype=float)) or 1.0

    def loss(exponent: float) -> float:
        found = _log_shares(shares, float(np.exp(exponent)) / spread, logarithmic=False)
        return -float(found[np.arange(len(answers)), answers].mean())

    best = minimize_scalar(loss, bounds=(-5, 4), method="bounded", options={"xatol": 0.02})
    return float(best.fun), float(np.exp(best.x)) / spread, logarithmic
