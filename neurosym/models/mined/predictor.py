"""Rules with confidences as a predictor."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts, Ids, Mask, Scores, Triples, Vocabulary
from neurosym.errors import count
from neurosym.evaluation.labels import ByLabel
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.ranking import query_batches
from neurosym.mining.table import atom_writer, written
from neurosym.mining.walks import (
    CONSTANT,
    END,
    HEAD,
    LENGTH,
    LISTED,
    NONE,
    OPEN,
    SELF,
    STEPS,
    Trail,
    derive,
    walk,
)
from neurosym.models.mined.grounded import Grounded
from neurosym.models.mined.learner import RULES_FILE
from neurosym.models.mined.reading import read_rules
from neurosym.reasoning.applying import apply_once
from neurosym.rules.library import RuleFile
from neurosym.rules.origin import origin_line
from neurosym.storage.files import write_text

MOST_REASONS = 3
_PRIOR = "% prior: "  # a comment to every reader but this model
_ABOUT_PRIORS = "\n% These do not beat the popularity of their constant. They help to rank, and deduce nothing.\n"


@dataclass(frozen=True, eq=False)
class RuleModel(ByLabel):
    """A noisy-or of the confidences, in which each further rule counts `fading` times as much as the one before."""

    grounded: Grounded
    fading: float
    source: RuleFile | None = None
    """The file that its rules were read from."""
    notes: tuple[str, ...] = ()
    is_prior: Mask | None = None
    """Of rules that were just mined."""

    @classmethod
    def read(cls, file: RuleFile, evidence: Facts, fading: float, constants: bool = True) -> Self:
        ready = read_rules(replace(file, text=file.text.replace(f"\n{_PRIOR}", "\n")), evidence)
        applied, idle = apply_once(ready.others, ready.weights, evidence, constants)
        table, skipped = ready.table, ready.inapplicable + idle
        table = table if constants else table[(table.rules[:, CONSTANT] < 0) & (table.rules[:, END] == OPEN)]
        notes = (f"skips {count(skipped, 'rule')} that cannot derive a true fact from this data.",) * bool(skipped)
        return cls(Grounded(table, evidence, applied), fading, file, notes)

    @property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return self.grounded.evidence.vocabulary

    @property
    def size(self) -> int:
        applied = self.grounded.applied
        return len(self.grounded.table) + (len(applied.rules) if applied else 0)

    @cached_property
    def file(self) -> RuleFile:
        if self.source:
            return self.source
        assert self.is_prior is not None
        table = self.grounded.table
        text = origin_line(self.grounded.evidence) + table[~self.is_prior].text()
        if self.is_prior.any():
            lines = table[self.is_prior].text().split("\n")
            text += _ABOUT_PRIORS + "".join(f"{_PRIOR}{line}\n" for line in lines if line and not line.startswith("%"))
        return RuleFile(RULES_FILE, Path(RULES_FILE), "file", text)

    def save(self, folder: Path) -> None:
        write_text(folder / RULES_FILE, self.file.text)

    def given(self, evidence: Facts, same_entities: bool) -> Self:
        known = evidence.vocabulary.including(relations=self.vocabulary.relations)
        return self.read(self.file, evidence.over(known), self.fading, constants=same_entities)

    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> Scores:
        totals = self.grounded.totals(*self.grounded.serving(relation, for_subject), anchors, self.fading)
        scores, fired = np.zeros(totals.shape), np.flatnonzero(totals > 0)
        scores.flat[fired] = -np.expm1(-totals.flat[fired].astype(float))
        return scores

    def score_ids(self, ids: Ids) -> Scores:
        scores = np.empty(len(ids))
        for rows, _, queries, places in query_batches(Triples(self.vocabulary, ids), sides=["tail"]):
            scores[rows] = self.against_all(queries.anchors, queries.relation, False)[places, ids[rows, 2]]
        return scores

    def reasons(self, query: Queries, candidates: Ids) -> pd.DataFrame:
        return pd.DataFrame({"why": ["\n".join(self._reasons(query, candidate)) for candidate in candidates.tolist()]})

    def _reasons(self, query: Queries, candidate: int) -> Iterator[str]:
        """The best rules that derive it, each with the facts that it rests on."""
        grounded, anchor, shown = self.grounded, int(query.anchors[0]), 0
        (asked, rows), trail = grounded.serving(query.relation, query.side == "head"), Trail.over(grounded.edges)
        for rule, number in zip(grounded.readings[0][rows], grounded.readings[2][rows].tolist(), strict=True):
            given, wanted = (anchor, candidate) if rule[HEAD] == asked else (candidate, anchor)
            is_possible = rule[CONSTANT] in (NONE, SELF, LISTED, wanted) and (rule[HEAD] == asked or rule[LENGTH])
            if is_possible and wanted in trail.found[: derive(grounded.edges, rule, given, trail)]:
                shown += 1
                if shown <= MOST_REASONS and grounded.applied and rule[CONSTANT] == LISTED:
                    yield grounded.applied.reason(number - len(grounded.table), query.triples()[[candidate]])
                elif shown <= MOST_REASONS:
                    yield self._reason(rule, number, given, wanted, trail)
        if shown > MOST_REASONS:
            yield f"… and {count(shown - MOST_REASONS, 'weaker rule')}."

    def _reason(self, rule: Ids, number: int, given: int, wanted: int, trail: Trail) -> str:
        edges, table, steps = self.grounded.edges, self.grounded.table[[number]], rule[STEPS : STEPS + rule[LENGTH]]
        if rule[CONSTANT] == NONE:
            walk(edges, steps, given, NONE, wanted, trail)
        path = [written(label) for label in self.vocabulary.entities[trail.path[: len(steps) + 1]]]
        steps = steps - (edges.relations - len(self.vocabulary.relations)) * (steps >= edges.relations)
        body = list(map(atom_writer(self.vocabulary), path, steps.tolist(), path[1:]))
        body = body[::-1] if rule[CONSTANT] == NONE and rule[HEAD] >= edges.relations else body
        return f"{table.confidence[0]:.3f}  {next(table.statements())}" + f"\n       from {', '.join(body)}" * bool(
            body
        )
