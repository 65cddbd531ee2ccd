"""An embedding and mined rules, weighed against each other, under the verdicts of the user's own rules."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurosym.comparison.bound import Bound, logic_bound, verdict_scores
from neurosym.data.facts import Facts, Ids, Scores, Triples, Vocabulary
from neurosym.evaluation.fitted import Fitted, Validation, is_labelled
from neurosym.evaluation.labels import ByLabel
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.ranking import query_batches
from neurosym.logic.deduction import Verdicts, decide
from neurosym.logic.given import GivenRules
from neurosym.logic.theory import Theory
from neurosym.predictors.blending import probabilities, probability_weights, ranking_weights
from neurosym.predictors.signals import PARTS, Parts, Signals

VERDICT_WEIGHT = 2000.0  # far more than all other signals together


@dataclass(frozen=True, eq=False)
class Hybrid(ByLabel):
    parts: Parts
    given: GivenRules
    evidence: Facts
    """What the given rules start from."""
    ranking: Scores | None
    """Weights by directed relation, unless the data is labelled."""
    calibration: Scores | None
    """Weights by relation, if valid has true and false facts."""
    exact: bool = False
    """Ask logic about each candidate. That also finds the denials that are too many to derive ahead."""

    @property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return self.evidence.vocabulary

    @cached_property
    def theory(self) -> Theory:
        return self.given.theory(self.vocabulary).certain()

    @cached_property
    def _bound(self) -> Bound:
        return logic_bound(self.theory, self.evidence, self.evidence.triples[:0], True, self.given.reasoning)

    def _verdicts(self, triples: Triples) -> Verdicts:
        return decide(self.theory, self.evidence, triples, self.given.reasoning).verdicts(triples)

    def _chances(self, triples: Triples) -> Scores:
        assert self.calibration is not None
        return probabilities(self.parts.of_triples(triples), self.calibration[triples.relations])

    def score_ids(self, ids: Ids) -> Scores:
        """A probability where there is one, and otherwise the fact's score in the query for its object."""
        triples = Triples(self.vocabulary, ids)
        logic = verdict_scores(self._verdicts(triples)) if self.theory.rules else np.full(len(ids), 0.5)
        if self.calibration is not None or self.ranking is None:
            return _overruled(self._chances(triples), logic)
        sums = np.empty(len(ids))
        for rows, _, queries, places in query_batches(triples, sides=["tail"]):
            sums[rows] = Signals(self.parts, queries).at(places, ids[rows, 2]) @ self.ranking[queries.relation]
        return sums + VERDICT_WEIGHT * (logic - 0.5)

    def _logic(self, queries: Queries) -> NDArray[np.floating[Any]]:
        if self.exact and self._bound.held_back:
            return verdict_scores(self._verdicts(queries.triples())).reshape(len(queries.anchors), -1)
        return self._bound.predictor.score_candidates(queries)

    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> NDArray[np.floating[Any]]:
        queries = Queries(self.vocabulary, relation, anchors, "head" if for_subject else "tail")
        if self.ranking is None:
            chances = self._chances(queries.triples()).reshape(len(anchors), -1)
            return _overruled(chances, self._logic(queries)) if self.theory.rules else chances
        signals = Signals(self.parts, queries)
        sums = signals.weighed(self.ranking[signals.directed])
        return sums + VERDICT_WEIGHT * (self._logic(queries) - 0.5).astype(float) if self.theory.rules else sums

    def for_one_query(self) -> Self:
        return replace(self, exact=True)

    def reasons(self, query: Queries, candidates: Ids) -> pd.DataFrame:
        """Each part's term in the sum, the verdict that overrules it, and the mined rules that fire."""
        triples, logic = query.triples()[candidates], np.full(len(candidates), 0.5)
        if self.ranking is None:
            assert self.calibration is not None
            terms = self.parts.of_triples(triples) * self.calibration[query.relation, :-1]
        else:
            signals = Signals(self.parts, query)
            terms = signals.at(np.zeros_like(candidates), candidates) * self.ranking[signals.directed]
        frame = pd.DataFrame({part: terms[:, columns].sum(axis=1) for part, columns in PARTS.items()})
        if self.theory.rules:
            logic = self._logic(query)[0, candidates].astype(float)
            frame["given rules"] = np.select([logic == 1, logic == 0], ["true", "false"], "unknown")
        if self.calibration is not None:
            frame.insert(0, "probability", _overruled(self._chances(triples), logic))
        return frame.join(self.parts.rules.reasons(query, candidates))


def _overruled(chances: Scores, logic: NDArray[np.floating[Any]]) -> Scores:
    return np.where(logic == 0.5, chances, logic)


def fit_hybrid(
    embedding: Fitted[Any], rules: Fitted[Any], given: GivenRules, train: Facts, valid: Facts
) -> Fitted[Hybrid]:
    start, parts = time.monotonic(), Parts(embedding.predictor, rules.predictor)
    ranking = None if is_labelled(train, valid) else ranking_weights(parts, train, valid)
    calibration = probability_weights(parts, valid) if valid.has_false else None
    evidence = train if given.reasoning.sees == "train" else Facts.join([train, valid])
    hybrid, validation = Hybrid(parts, given, evidence, ranking, calibration), Validation(train, valid)
    value = validation.quality(replace(hybrid, given=GivenRules()))[0]
    seconds = time.monotonic() - start + embedding.choices["seconds"] + rules.choices["seconds"]
    choices = {name: value for name, value in (embedding.choices | rules.choices).items() if "valid" not in name}
    fitted = validation.concluded(hybrid, choices | {"regime": "blend"}, value, seconds)
    notes = (note for part in (embedding, rules) for note in part.notes if "near chance" not in note)
    unused = ["gives no verdict by rules that carry a confidence. To have those weigh in, give them as --rule-file."]
    unused *= given.theory(train.vocabulary).estimate and rules.predictor.source is None
    return replace(fitted, notes=tuple(dict.fromkeys((*fitted.notes, *notes, *unused))))
