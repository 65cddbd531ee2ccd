"""Put the test facts to one predictor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from neurosym.comparison.metrics import RANKS, is_deducible
from neurosym.data.facts import COLUMNS, Facts, Scores, Triples
from neurosym.data.splits import Split
from neurosym.evaluation.fitted import is_ranked
from neurosym.evaluation.precision import average_precision, best_threshold, threshold_for_share
from neurosym.evaluation.predictor import SIDES, Predictor, checked_scores, is_near_chance
from neurosym.evaluation.ranking import Answers, Ranking, chance_mrr, ranking
from neurosym.logic.deduction import Verdicts
from neurosym.settings import LOGIC

RIVALS_KEPT = 3  # for each test fact and side


@dataclass(frozen=True, eq=False)
class Scored:
    facts: pd.DataFrame
    """The predictor's rows of facts.parquet."""
    rivals: pd.DataFrame
    """Its rows of rivals.parquet, as yet without verdicts."""
    threshold: float | None


@dataclass(frozen=True, eq=False)
class Examination:
    split: Split
    verdicts: Verdicts

    @cached_property
    def ranked(self) -> bool:
        return is_ranked(self.split)

    @cached_property
    def _known(self) -> Answers:
        every = Facts.join([*self.split.parts().values(), self.split.withheld or self.split.test[:0]])
        return Answers(every[every.labels])

    def of(self, name: str, predictor: Predictor, diagnosed: bool = False, ranks: bool = True) -> Scored:
        """A predictor that is `diagnosed` also gets a threshold, and its best rivals are kept.

        Without `ranks`, its ranks are null.
        """
        test = self.split.test
        scores = checked_scores(name, predictor, test.triples)
        facts = test.frame().assign(
            verdict=self.verdicts, unseen=test.with_entity_outside(self.split.train), score=scores
        )
        facts.insert(0, "predictor", name)
        threshold = self._threshold(name, predictor, scores) if diagnosed and test.has_false else None
        accepted = pd.Series(pd.NA if threshold is None else scores >= threshold, facts.index, dtype="boolean")
        if name == LOGIC:
            accepted = (facts["verdict"] == "true").astype("boolean").where(is_deducible(facts))
        correct = accepted == facts["label"]
        ranked = np.flatnonzero(test.labels & (self.ranked and ranks))
        found = ranking(name, predictor, test[ranked].triples, self._known, RIVALS_KEPT * diagnosed)
        if self.ranked:
            facts[RANKS] = pd.DataFrame(found.ranks, ranked).reindex(facts.index).to_numpy()
            correct[ranked] = (found.ranks == 1).all(axis=1)
        return Scored(facts.assign(accepted=accepted, correct=correct), _rivals(name, test[ranked], found), threshold)

    def near_chance(self, facts: pd.DataFrame) -> bool:
        """Of one predictor's rows."""
        test, ranks = self.split.test, facts.filter(RANKS).dropna().to_numpy()
        if ranks.size:
            return is_near_chance(float(np.mean(1 / ranks)), chance_mrr(test[test.labels], self._known))
        return is_near_chance(average_precision(test.labels, facts["score"].to_numpy()), test.labels.mean())

    def _threshold(self, name: str, predictor: Predictor, test_scores: Scores) -> float | None:
        """By F1 on valid. A predictor that scores all of valid alike accepts as large a share as is true there."""
        valid = self.split.valid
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
    is_head = rivals["side"] == "head"
    subjects, objects = (
        rivals["rival"].where(is_head, rivals["subject"]),
        rivals["object"].where(is_head, rivals["rival"]),
    )
    return rivals.assign(subject=subjects, object=objects)
