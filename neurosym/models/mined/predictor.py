"""Rules with confidences as a predictor."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts, Ids, Scores, Triples, Vocabulary
from neurosym.errors import count
from neurosym.evaluation.labels import ByLabel
from neurosym.evaluation.linked import PENALTY, Linked
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.ranking import query_batches
from neurosym.mining.table import atom_writer, written
from neurosym.mining.walks import CONSTANT, HEAD, LENGTH, LISTED, NONE, STEPS, Trail, derive, walk
from neurosym.models.mined.grounded import Grounded
from neurosym.models.mined.learner import TIE_BREAK
from neurosym.models.mined.rules import ModelRules
from neurosym.reasoning.proofs import prove
from neurosym.reasoning.statistics import numbered
from neurosym.rules.importers.weighted import count_weighted
from neurosym.rules.syntax import Rule, fact
from neurosym.rules.terms import to_term
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

MOST_REASONS = 3
_PRIOR = "  % a prior: it does no better than the popularity of its constant"


@dataclass(frozen=True, eq=False)
class RuleModel(ByLabel):
    """A noisy-or of the confidences, in which each further rule counts `fading` times as much as the one before."""

    rules: ModelRules
    grounded: Grounded
    fading: float
    popularity: float = 0.0
    """The share of a score that goes to the candidate's popularity."""
    avoids_links: bool = False

    @classmethod
    def of(cls, rules: ModelRules, evidence: Facts, fading: float, popularity: float = 0.0) -> Self:
        return cls(rules, Grounded.of(rules, evidence, constants=True), fading, popularity)

    @property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return self.grounded.evidence.vocabulary

    @property
    def size(self) -> int:
        return len(self.grounded.table) + len(self.grounded.others)

    @property
    def skipped(self) -> int:
        """How many rules cannot derive a true fact from the evidence."""
        used = len(self.grounded.table) + len({rule.place.line for rule in self.grounded.others})
        return len(self.rules.table) + count_weighted(self.rules.rest, "") - used

    def save(self, folder: Path) -> None:
        self.rules.save(folder)

    def given(self, evidence: Facts, same_entities: bool) -> Self:
        known = evidence.vocabulary.including(relations=self.vocabulary.relations)
        model = replace(self, grounded=Grounded.of(self.rules, evidence.over(known), same_entities))
        # What valid chose about overlaps and linked pairs says nothing of another graph.
        return model.merging(self.grounded.hashes) if same_entities else replace(model, avoids_links=False)

    def merging(self, hashes: int) -> Self:
        return replace(self, grounded=replace(self.grounded, hashes=hashes))

    @cached_property
    def _linked(self) -> Linked:
        return Linked(self.grounded.evidence)

    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> Scores:
        totals = self.grounded.totals(*self.grounded.serving(relation, for_subject), anchors, self.fading)
        scores = np.tile(self.popularity * self.grounded.popularity(relation, for_subject), (len(anchors), 1))
        fired = np.flatnonzero(totals > 0)
        scores.flat[fired] -= (1 - self.popularity) * np.expm1(-totals.flat[fired].astype(float))
        if self.avoids_links:
            queries = Queries(self.vocabulary, relation, anchors, "head" if for_subject else "tail")
            scores.flat[self._linked.cells(queries)] *= np.exp(-PENALTY)
        return scores

    def score_ids(self, ids: Ids) -> Scores:
        scores = np.empty(len(ids))
        for rows, _, queries, places in query_batches(Triples(self.vocabulary, ids), sides=["tail"]):
            scores[rows] = self.against_all(queries.anchors, queries.relation, False)[places, ids[rows, 2]]
        return scores

    def reasons(self, query: Queries, candidates: Ids) -> pd.DataFrame:
        return pd.DataFrame({"why": ["\n".join(lines) for lines in self._why(query, candidates, False)]}, dtype=str)

    def why(self, query: Queries, candidates: Ids) -> list[str]:
        return [" | ".join(lines) for lines in self._why(query, candidates, brief=True)]

    def _why(self, query: Queries, candidates: Ids, brief: bool) -> Iterator[list[str]]:
        """For each, the best rules that derive it, with the facts that they rest on, and any popularity that counts."""
        asked, rows = self.grounded.serving(query.relation, query.side == "head")
        counts, best = self.grounded.deriving(asked, rows, int(query.anchors[0]), MOST_REASONS)
        trail, popular = Trail.over(self.grounded.edges), self.grounded.popularity(query.relation, query.side == "head")
        for candidate in candidates.tolist():
            lines = []
            for reading in rows[best[candidate, : counts[candidate]]]:
                rule, premises = self._reason(query, reading, candidate, trail, brief)
                between = " " if brief else "\n       "
                lines.append(f"{rule}{between}from {', '.join(premises)}" if premises else rule)
            if counts[candidate] > MOST_REASONS:
                lines.append(f"… and {count(counts[candidate] - MOST_REASONS, 'weaker rule')}.")
            if popular[candidate] and self.popularity and (self.popularity > TIE_BREAK or not lines):
                weight = f"counts for {self.popularity:.1%}" if self.popularity > TIE_BREAK else "breaks ties"
                lines.append(f"{popular[candidate]:.3f}  its popularity as an answer, which {weight}")
            yield lines

    def _reason(self, query: Queries, reading: int, candidate: int, trail: Trail, brief: bool) -> tuple[str, list[str]]:
        """The rule with its confidence, and its premises."""
        grounded, anchor = self.grounded, int(query.anchors[0])
        rule, number = grounded.readings[0][reading], int(grounded.readings[2][reading])
        if rule[CONSTANT] == LISTED:
            other = grounded.others[number - len(grounded.table)]
            return f"{other.confidence:.3f}  {other}", self._proven_from(other, query.triples()[[candidate]])
        row = grounded.table[[number]]
        text = f"{row.confidence[0]:.3f}  {next(row.statements(brief))}"
        if row.prior[0]:
            text += " (a prior)" if brief else _PRIOR
        is_turned = (rule[HEAD] >= grounded.edges.relations) != (query.side == "head")
        given, wanted = (candidate, anchor) if is_turned else (anchor, candidate)
        return text, self._premises(rule, given, wanted, trail)

    def _premises(self, rule: Ids, given: int, wanted: int, trail: Trail) -> list[str]:
        edges, steps = self.grounded.edges, rule[STEPS : STEPS + rule[LENGTH]]
        if rule[CONSTANT] == NONE:
            walk(edges, steps, given, NONE, wanted, trail)
        else:
            derive(edges, rule, given, trail)
        path = [written(label) for label in self.vocabulary.entities[trail.path[: len(steps) + 1]]]
        steps = steps - (edges.relations - len(self.vocabulary.relations)) * (steps >= edges.relations)
        body = list(map(atom_writer(self.vocabulary), path, steps.tolist(), path[1:]))
        return body[::-1] if rule[CONSTANT] == NONE and rule[HEAD] >= edges.relations else body

    def _proven_from(self, rule: Rule, triple: Triples) -> list[str]:
        theory = Theory((rule.with_head(numbered(0, rule.defines[0])),))
        subject, relation, object_ = map(to_term, triple.frame().iloc[0])
        wanted = numbered(0, fact(subject, relation, object_))
        proof = prove(theory, self.grounded.evidence, [wanted], Reasoning()).get(wanted)
        return list(proof.observed()) if proof else []
