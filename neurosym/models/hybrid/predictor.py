"""The parts of the hybrid, weighed against each other, under the verdicts of the user's own rules."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurosym.data.facts import Ids, Scores, Triples, Vocabulary
from neurosym.evaluation.labels import ByLabel
from neurosym.evaluation.linked import PENALTY
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.ranking import query_batches
from neurosym.models.hybrid.blending import probabilities
from neurosym.models.hybrid.signals import PARTS, Parts, Signals
from neurosym.models.logic import Logic
from neurosym.storage.arrays import WEIGHTS_FILE, write_arrays

VERDICT_WEIGHT = 2000.0  # far more than all other signals together
PATHS_PREFIX = "paths."


@dataclass(frozen=True, eq=False)
class Hybrid(ByLabel):
    parts: Parts
    logic: Logic | None
    """By the given rules, if there are any."""
    ranking: Scores | None
    """Weights by directed relation, unless the data is labelled."""
    calibration: Scores | None
    """Weights by relation, if valid has true and false facts."""
    avoids_links: bool = False

    @property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return self.parts.embedding.vocabulary

    def asked(self, questions: Triples, ranked: bool) -> Self:
        logic = self.logic and replace(self.logic, questions=questions.within(self.vocabulary), ranked=ranked)
        return replace(self, logic=logic)

    def save(self, folder: Path) -> None:
        blend = {"blend.ranking": self.ranking, "blend.calibration": self.calibration}
        fitted = {name: weights for name, weights in blend.items() if weights is not None}
        if self.parts.paths:
            fitted |= {PATHS_PREFIX + name: values for name, values in self.parts.paths.arrays().items()}
        write_arrays(folder / WEIGHTS_FILE, self.parts.embedding.arrays() | fitted)
        self.parts.rules.save(folder)

    def without_logic(self) -> Self:
        return replace(self, logic=None)

    def probabilities(self, triples: Triples) -> Scores | None:
        return None if self.calibration is None else self._chances(triples)

    def _chances(self, triples: Triples) -> Scores:
        assert self.calibration is not None
        return probabilities(self.parts.of_triples(triples), self.calibration[triples.relations])

    def _of_candidates(self, queries: Queries) -> NDArray[np.float32]:
        """The signals on labelled data. `paths` starts from the given end alone, not from every candidate too."""
        return self.parts.of_triples(queries.triples(), Signals(self.parts, queries).paths.ravel())

    def score_ids(self, ids: Ids) -> Scores:
        """A probability where there is one, and otherwise the fact's score in the query for its object."""
        triples = Triples(self.vocabulary, ids)
        logic = self.logic.score(triples) if self.logic else np.full(len(ids), 0.5)
        if self.calibration is not None or self.ranking is None:
            return _overruled(self._chances(triples), logic)
        sums = np.empty(len(ids))
        for rows, _, queries, places in query_batches(triples, sides=["tail"]):
            sums[rows] = Signals(self.parts, queries).at(places, ids[rows, 2]) @ self.ranking[queries.relation]
        if self.avoids_links:
            sums -= PENALTY * self.parts.linked.holds(triples)
        return sums + VERDICT_WEIGHT * (logic - 0.5)

    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> NDArray[np.floating[Any]]:
        queries = Queries(self.vocabulary, relation, anchors, "head" if for_subject else "tail")
        if self.ranking is None:
            assert self.calibration is not None
            chances = probabilities(self._of_candidates(queries), self.calibration[[relation]]).reshape(
                len(anchors), -1
            )
            return _overruled(chances, self.logic.score_candidates(queries)) if self.logic else chances
        signals = Signals(self.parts, queries)
        sums = signals.weighed(self.ranking[signals.directed])
        if self.avoids_links:
            sums.flat[self.parts.linked.cells(queries)] -= PENALTY
        return (
            sums + VERDICT_WEIGHT * (self.logic.score_candidates(queries) - 0.5).astype(float) if self.logic else sums
        )

    def why(self, query: Queries, candidates: Ids) -> list[str]:
        return self._with_paths(self.parts.rules.why(query, candidates), query, candidates, " | ")

    def _with_paths(self, rules: Iterable[str], query: Queries, candidates: Ids, between: str) -> list[str]:
        """After each candidate's rules comes its heaviest path."""
        paths = self.parts.paths.lines(query, candidates) if self.parts.paths else [[]] * len(candidates)
        return [between.join(filter(None, [text, *lines[:1]])) for text, lines in zip(rules, paths, strict=True)]

    def reasons(self, query: Queries, candidates: Ids) -> pd.DataFrame:
        """Each part's term in the sum, the verdict that overrules it, and the mined rules and the path behind it."""
        triples, logic = query.triples()[candidates], np.full(len(candidates), 0.5)
        if self.ranking is None:
            assert self.calibration is not None
            terms = self._of_candidates(query)[candidates] * self.calibration[query.relation, :-1]
        else:
            signals = Signals(self.parts, query)
            terms = signals.at(np.zeros_like(candidates), candidates) * self.ranking[signals.directed]
        frame = pd.DataFrame({part: terms[:, columns].sum(axis=1) for part, columns in PARTS.items()})
        if self.avoids_links:
            frame["graph"] -= PENALTY * self.parts.linked.holds(triples)
        if self.logic:
            logic = self.logic.score(triples)
            frame["given rules"] = np.select([logic == 1, logic == 0], ["true", "false"], "unknown")
        why = self._with_paths(self.parts.rules.reasons(query, candidates)["why"], query, candidates, "\n")
        return frame.assign(why=pd.Series(why, dtype=str))


def _overruled(chances: Scores, logic: NDArray[np.floating[Any]]) -> Scores:
    return np.where(logic == 0.5, chances, logic)
