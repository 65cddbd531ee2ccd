"""Fit, score and measure. Every command that tests a predictor does it here."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS, Facts, Mask, Scores, Triples
from neurosym.data.splits import Split
from neurosym.data.types import Signatures
from neurosym.evaluation.leaks import Exposure, SeenFacts
from neurosym.evaluation.learner import Fitted, Learner, Note, Task
from neurosym.evaluation.linked import Avoiding
from neurosym.evaluation.metrics import ENTAILED_RANKS, RANKS, USUAL_RANKS, is_deducible, measure, weights_of
from neurosym.evaluation.precision import average_precision, best_threshold, threshold_for_share
from neurosym.evaluation.predictor import SIDES, Deducing, Listing, Predictor, checked_scores, is_near_chance
from neurosym.evaluation.ranking import Answers, Ranking, chance_mrr, chances, filtered_ranks, ranking
from neurosym.evaluation.sampling import SampleRecord, rank_weights, sample_record
from neurosym.evaluation.typed import TYPED_COLUMNS
from neurosym.evaluation.validation import is_ranked
from neurosym.progress import part
from neurosym.settings import LOGIC, SampleSize

LEAST_LISTED = 0.9
RIVALS_KEPT = 3  # for each test fact and side
RANKED_AGAIN = 2000  # test facts


@dataclass(frozen=True, eq=False)
class Evaluator:
    """The test facts of a split, as they are put to every predictor."""

    split: Split
    verdicts: np.ndarray | None = None
    proven: Triples | None = None
    """The facts with the verdict `true`, for the entailed filter."""
    data: Facts | None = None
    """The whole data set, if the split is only a part of it."""
    diagnosing: bool = False
    """Each model also gets a threshold, and its best rivals are kept."""
    as_named: Triples | None = None
    """The test facts under the data's own labels, if the split has changed them."""
    consequences: Triples | None = None
    near_misses: Triples | None = None
    signatures: Signatures | None = None
    test_facts: SampleSize = None
    seed: int = 0
    """Of the sample of test facts that is ranked."""

    @cached_property
    def ranked(self) -> bool:
        return is_ranked(self.split)

    @cached_property
    def weights(self) -> Scores:
        """How many true test facts each one stands for in the ranks."""
        return rank_weights(self.split.test, self.test_facts if self.ranked else "all", self.seed)

    @cached_property
    def unseen(self) -> Mask:
        return self.split.test.with_entity_outside(self.split.train)

    @cached_property
    def known(self) -> Answers:
        every = Facts.join([*self.split.parts().values(), self.split.withheld or self.split.test[:0]])
        return Answers(every[every.labels])

    @cached_property
    def only_proven(self) -> Answers | None:
        return Answers(self.proven[~self.known.holds(self.proven)]) if self.proven else None

    @cached_property
    def chances(self) -> pd.Series:
        """The reciprocal rank that random scores would give each consequence, under the entailed filter."""
        filters = [self.known, self.only_proven] if self.only_proven else [self.known]
        return pd.Series(chances(self.consequences, filters) if self.consequences else [], dtype=float)

    def refuse_leaks(self, exposures: Iterable[Exposure]) -> None:
        for exposure in exposures:
            exposure.refuse(self.as_named or self.split.test.triples, self.data or self.split.facts)

    def seen_consequences(self, exposures: Iterable[Exposure]) -> int:
        """How many of the sample a finished model was trained on. They would test its memory."""
        seen = (each for each in exposures if isinstance(each, SeenFacts))
        return sum(each.seen_among(self.consequences, self.split.facts) for each in seen) if self.consequences else 0

    def near_chance(self, facts: pd.DataFrame, consequences: pd.DataFrame) -> bool:
        """Of one predictor's rows. One that does well on the consequences has its scores the right way round."""
        ranked = consequences.filter(RANKS).dropna().to_numpy()
        if ranked.size and not is_near_chance(float(np.mean(1 / ranked)), self.chances.mean()):
            return False
        test, ranks = self.split.test, facts.filter(RANKS).dropna()
        if ranks.size:
            mrr = np.average((1 / ranks).mean(axis=1), weights=self.weights[ranks.index])
            return is_near_chance(float(mrr), chance_mrr(test[test.labels], self.known))
        return is_near_chance(average_precision(test.labels, facts["score"].to_numpy()), test.labels.mean())


@dataclass(frozen=True, eq=False)
class Evaluation:
    fitted: Fitted[Any]
    facts: pd.DataFrame
    """The predictor's rows of facts.parquet."""
    rivals: pd.DataFrame
    """Its rows of rivals.parquet, as yet without verdicts."""
    threshold: float | None
    consequences: pd.DataFrame
    """Its scores and ranks for the evaluator's consequences, and then its scores for the near misses."""
    seconds: float
    """For the scoring."""
    findings: tuple[Note, ...] = ()

    @property
    def notes(self) -> tuple[Note, ...]:
        """Those of the fit, and what the test found."""
        return (*self.fitted.notes, *self.findings)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return measure(self.facts)

    @property
    def sample(self) -> SampleRecord | None:
        return sample_record(weights_of(self.facts), self.metrics)


def evaluate(
    name: str, learner: Learner, task: Task, evaluator: Evaluator, keep: Callable[[Fitted[Any]], None] | None = None
) -> Evaluation:
    """`keep` gets the model before anything else can go wrong."""
    evaluator.refuse_leaks(learner.exposures)
    fitted, split = task.fitted(learner), evaluator.split
    if keep:
        keep(fitted)
    start, predictor = time.monotonic(), fitted.predictor
    with task.progress(f"test {name}", measured=False):
        if learner.inductive and task.train is not split.train:
            predictor = predictor.given(split.train, same_entities=task.train.vocabulary is split.train.vocabulary)
        if isinstance(predictor, Deducing):
            predictor = predictor.asked(split.test.triples, evaluator.ranked)
        ranked, drawn = np.count_nonzero(evaluator.weights), len(evaluator.consequences or ())
        share = ranked / (ranked + drawn) if evaluator.ranked else 0
        with part(share):
            facts, rivals, threshold = _scored(name, predictor, evaluator, fitted.ranks)
        with part(1 - share):
            has_seen = evaluator.seen_consequences(learner.exposures) > 0
            consequences = _on_consequences(name, predictor, evaluator, has_seen)
        gains = isinstance(predictor, Avoiding) and predictor.avoids_links and evaluator.ranked
        findings = (_gain_from_avoiding(name, predictor, evaluator, facts),) if gains else ()
    return Evaluation(fitted, facts, rivals, threshold, consequences, time.monotonic() - start, findings)


def _scored(
    name: str, predictor: Predictor, evaluator: Evaluator, ranks: bool
) -> tuple[pd.DataFrame, pd.DataFrame, float | None]:
    split, test, diagnosed = evaluator.split, evaluator.split.test, evaluator.diagnosing and name != LOGIC
    # Some predictors score a fact by way of all its rivals, so outside the sample only AP is worth that work.
    scores, is_scored = np.full(len(test), np.nan), (evaluator.weights > 0) | test.has_false
    scores[is_scored] = checked_scores(name, predictor, test.triples[is_scored])
    verdicts = "unknown" if evaluator.verdicts is None else evaluator.verdicts
    facts = test.frame().assign(verdict=verdicts, unseen=evaluator.unseen, score=scores)
    facts.insert(0, "predictor", name)
    threshold = _threshold(name, predictor, split.valid, scores) if diagnosed and test.has_false else None
    accepted = pd.Series(pd.NA if threshold is None else scores >= threshold, facts.index, dtype="boolean")
    if name == LOGIC:
        accepted = (facts["verdict"] == "true").astype("boolean").where(is_deducible(facts))
    correct = accepted == facts["label"]
    ranked = np.flatnonzero((evaluator.weights > 0) & (evaluator.ranked and ranks))
    kept, entailed = RIVALS_KEPT if diagnosed else 0, is_deducible(facts).to_numpy()[ranked]
    known, proven, signatures = evaluator.known, evaluator.only_proven, evaluator.signatures
    found = ranking(name, predictor, test[ranked].triples, known, kept, proven, entailed, signatures)
    if evaluator.ranked:
        both = pd.DataFrame(np.hstack([found.ranks, found.entailed_ranks]), ranked)
        facts[RANKS + ENTAILED_RANKS] = both.reindex(facts.index).to_numpy()
        if signatures:
            typed = pd.DataFrame(found.typed.reshape(-1, len(TYPED_COLUMNS)), ranked)
            facts[TYPED_COLUMNS] = typed.reindex(facts.index).to_numpy()
        facts["weight"] = evaluator.weights
        if ranks:
            correct = correct.mask(test.labels)
        correct[ranked] = (found.entailed_ranks == 1).all(axis=1)
    return facts.assign(accepted=accepted, correct=correct), _rivals(name, test[ranked], found), threshold


def _gain_from_avoiding(name: str, predictor: Any, evaluator: Evaluator, facts: pd.DataFrame) -> Note:
    """A sample is ranked again, and gives the difference."""
    ranked, weights = np.flatnonzero(evaluator.weights), evaluator.weights
    reciprocal = (1 / facts[RANKS].to_numpy()).mean(axis=1)
    again = np.sort(np.random.default_rng(evaluator.seed).permutation(ranked)[:RANKED_AGAIN])
    plain = filtered_ranks(name, replace(predictor, avoids_links=False), evaluator.split.test[again], evaluator.known)
    mrr = np.average(reciprocal[ranked], weights=weights[ranked])
    gain = np.average(reciprocal[again] - (1 / plain).mean(axis=1), weights=weights[again])
    return Note(
        "gains from how this data was split: valid has no fact about two entities that train already links, so "
        f"the model puts such candidates last. Without that, its MRR would be about {mrr - gain:.3f}, not {mrr:.3f}.",
        "caveat",
    )


def _on_consequences(name: str, predictor: Predictor, evaluator: Evaluator, has_seen: bool) -> pd.DataFrame:
    """A list of scores gets no figure that would rest on what it omits."""
    consequences, misses = evaluator.consequences, evaluator.near_misses
    if not consequences or misses is None:
        return pd.DataFrame()
    both = Triples(consequences.vocabulary, np.concatenate([consequences.ids, misses.ids]))
    table = pd.DataFrame(np.nan, range(len(both)), ["score", *RANKS, *USUAL_RANKS])
    if has_seen:
        return table.assign(chance=evaluator.chances)
    is_listed = predictor.lists(both) if isinstance(predictor, Listing) else np.ones(len(both), dtype=bool)
    if is_listed.mean() >= LEAST_LISTED:
        is_listed[: len(consequences)] = True  # to omit one of these costs, whereas an omitted near miss is not counted
        table["score"] = np.where(is_listed, checked_scores(name, predictor, both), np.nan)
    tested = evaluator.split.test[evaluator.split.test.labels]
    if not isinstance(predictor, Listing) or predictor.lists_rivals_of(consequences, tested).mean() >= LEAST_LISTED:
        found = ranking(name, predictor, consequences, evaluator.known, proven=evaluator.only_proven)
        table.iloc[: len(consequences), 1:] = np.hstack([found.entailed_ranks, found.ranks])
    return table.assign(chance=evaluator.chances)


def _threshold(name: str, predictor: Predictor, valid: Facts, test_scores: Scores) -> float | None:
    """By F1 on valid. A predictor that scores all of valid alike accepts as large a share as is true there."""
    if valid.labels.all() or not valid.labels.any():
        return None
    scores = checked_scores(name, predictor, valid.triples)
    if scores.min() < scores.max():
        return best_threshold(valid.labels, scores)
    return threshold_for_share(test_scores, valid.labels.mean()) if test_scores.min() < test_scores.max() else None


def _rivals(name: str, facts: Triples, found: Ranking) -> pd.DataFrame:
    row, column, place = np.nonzero(found.rivals >= 0)
    return facts.vocabulary.decode(facts.ids[row]).assign(
        predictor=name,
        side=np.array(SIDES)[column],
        rank=place + 1,
        rival=facts.vocabulary.entities[found.rivals[row, column, place]].astype(str),
        score=found.rival_scores[row, column, place],
    )[["predictor", *COLUMNS, "side", "rank", "rival", "score"]]


def as_claims(rivals: pd.DataFrame) -> pd.DataFrame:
    """Each row with the rival in the place of the answer."""
    is_head, rival = rivals["side"] == "head", rivals["rival"]
    return rivals.assign(subject=rival.where(is_head, rivals["subject"]), object=rival.mask(is_head, rivals["object"]))
