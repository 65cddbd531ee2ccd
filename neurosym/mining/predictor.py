"""Rules with confidences as a predictor."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurosym.data.facts import Facts, Ids, Scores, Triples, Vocabulary
from neurosym.data.groups import members
from neurosym.errors import UserError, count
from neurosym.evaluation.fitted import Fitted, Validation, never_asked
from neurosym.evaluation.labels import ByLabel
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.ranking import query_batches
from neurosym.logic.applying import Applied, apply_once
from neurosym.logic.library import RuleFile
from neurosym.mining.reading import read_rules
from neurosym.mining.search import mine
from neurosym.mining.table import RuleTable, atom_writer, trust, written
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
    Edges,
    Trail,
    compiled,
    derive,
    edges_of,
    holders,
    in_threads,
    rule_rows,
    turned,
    walk,
)  # fmt: skip
from neurosym.progress import Advance
from neurosym.settings import Reasoning, Training

RULES_FILE = "rules.lp"
FADINGS = (0.5, 0.2, 0.8)
MOST_REASONS = 3
_BODILESS_WEIGHT = 0.01  # AnyBURL counts such a rule only on the subjects that have the relation
_ANCHORS_PER_THREAD = 64


@compiled
def _add_up(
    edges: Edges, rules: Ids, weights: Scores, query: int, anchors: Ids, fading: float, trail: Trail, held: Ids,
    left: Scores, totals: NDArray[np.float32],
) -> None:  # fmt: skip
    """Rules come best first, and `left` is the share that the next one to derive an entity counts for."""
    for row in range(len(anchors)):
        for entity in range(len(left)):
            left[entity] = 1.0
        for number in range(len(rules)):
            rule = rules[number]
            if rule[HEAD] == query:
                found = trail.found[: derive(edges, rule, anchors[row], trail)]
            elif rule[CONSTANT] == anchors[row] and rule[LENGTH]:
                found = held[: holders(edges, rule, trail, held)]
            else:
                continue
            for entity in found:
                if left[entity] > 1e-6:
                    totals[row, entity] += weights[number] * left[entity]
                    left[entity] *= fading


@dataclass(frozen=True, eq=False)
class Grounded:
    """Rules with the facts that they are applied to. What clingo derived from a rule is a relation of its own."""

    table: RuleTable
    evidence: Facts
    applied: Applied | None = None

    @cached_property
    def edges(self) -> Edges:
        true = self.evidence[self.evidence.labels].triples
        if self.applied is None:
            return edges_of(true)
        derived, relations = self.applied.derived, len(true.vocabulary.relations)
        ids = np.column_stack([derived.subjects, relations + self._listed[1], derived.objects])
        more = Vocabulary(true.vocabulary.entities, pd.RangeIndex(relations + len(self._listed[0])))
        return edges_of(Triples(more, np.concatenate([true.ids, ids])))

    @cached_property
    def _listed(self) -> tuple[Ids, Ids]:
        """The distinct (rule, relation) among what clingo derived, and that of each derived fact."""
        assert self.applied
        kinds = np.column_stack([self.applied.numbers, self.applied.derived.relations])
        return np.unique(kinds, axis=0, return_inverse=True)

    @cached_property
    def readings(self) -> tuple[Ids, Scores, Ids]:
        """Each rule from either end, best first: its row, its weight, and its number; clingo's come after the table's."""
        table, own, relations = self.table, len(self.table.vocabulary.relations), self.edges.relations
        rules, trusted, numbers = table.rules.copy(), trust(table.confidence, table.support), np.arange(len(table))
        for columns in (slice(HEAD, HEAD + 1), slice(STEPS, None)):
            rules[:, columns] += (relations - own) * (rules[:, columns] >= own)
        if self.applied:
            listed, heads = self._listed[0].T
            rules = np.concatenate([rules, rule_rows(heads, own + np.arange(len(heads))[:, None], LISTED)])
            trusted = np.append(trusted, trust(self.applied.confidence, self.applied.support)[listed])
            numbers = np.append(numbers, len(table) + listed)
        weights = -np.log1p(-trusted) * np.where(rules[:, LENGTH], 1, _BODILESS_WEIGHT)
        twice = np.flatnonzero(rules[:, CONSTANT] < 0)
        others, is_self = turned(rules[twice], relations), rules[twice, CONSTANT] == SELF
        others[is_self, STEPS:] = rules[twice[is_self], STEPS:]
        every = np.append(np.arange(len(rules)), twice)
        order = np.argsort(-weights[every], kind="stable")
        return np.concatenate([rules, others])[order], weights[every][order], numbers[every][order]

    @cached_property
    def _by_relation(self) -> list[Ids]:
        return members(self.readings[0][:, HEAD] % self.edges.relations, self.edges.relations)

    def serving(self, relation: int, for_subject: bool) -> tuple[int, Ids]:
        """The directed relation that is asked for, and the readings that can answer."""
        query, rows = relation + self.edges.relations * for_subject, self._by_relation[relation]
        return query, rows[(self.readings[0][rows, HEAD] == query) | (self.readings[0][rows, CONSTANT] >= 0)]

    def totals(self, query: int, rows: Ids, anchors: Ids, fading: float) -> NDArray[np.float32]:
        """(anchors, entities): minus the log of the chance that all of these rules are wrong."""
        size, (rules, weights) = len(self.evidence.vocabulary.entities), (each[rows] for each in self.readings[:2])
        totals, anchors = np.zeros((len(anchors), size), dtype=np.float32), np.ascontiguousarray(anchors)

        def fill(first: int) -> None:
            piece, memory = slice(first, first + _ANCHORS_PER_THREAD), (np.zeros(size + 1, np.int64), np.ones(size))
            _add_up(
                self.edges,
                rules,
                weights,
                query,
                anchors[piece],
                fading,
                Trail.over(self.edges),
                *memory,
                totals[piece],
            )

        firsts = range(0, len(anchors), _ANCHORS_PER_THREAD)
        in_threads(fill, firsts) if len(firsts) > 1 else fill(0)
        return totals


@dataclass(frozen=True, eq=False)
class RuleModel(ByLabel):
    """A noisy-or of the confidences, in which each further rule counts `fading` times as much as the one before."""

    grounded: Grounded
    fading: float
    source: RuleFile | None = None
    """The file that its rules were read from."""
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, file: RuleFile, evidence: Facts, fading: float) -> Self:
        ready = read_rules(file, evidence.vocabulary)
        applied = apply_once(ready.others, evidence, Reasoning(min_confidence=0, min_support=0))
        skipped = ready.inapplicable
        notes = (f"skips {count(skipped, 'rule')} with a label that the data lacks.",) * bool(skipped)
        return cls(Grounded(ready.table, evidence, applied), fading, file, notes)

    @property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return self.grounded.evidence.vocabulary

    @property
    def size(self) -> int:
        applied = self.grounded.applied
        return len(self.grounded.table) + (len(applied.rules) if applied else 0)

    @cached_property
    def file(self) -> RuleFile:
        return self.source or RuleFile(RULES_FILE, Path(RULES_FILE), "file", self.grounded.table.text())

    def given(self, evidence: Facts, same_entities: bool) -> Self:
        known = evidence.vocabulary.including(relations=self.vocabulary.relations)
        model = self.read(self.file, evidence.over(known), self.fading)
        table = model.grounded.table
        table = table if same_entities else table[(table.rules[:, CONSTANT] < 0) & (table.rules[:, END] == OPEN)]
        return replace(model, grounded=replace(model.grounded, table=table))

    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> NDArray[np.float32]:
        totals = self.grounded.totals(*self.grounded.serving(relation, for_subject), anchors, self.fading)
        fired = totals > 0
        totals[fired] = -np.expm1(-totals[fired])
        return totals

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


def fit_rules(
    facts: tuple[Facts, Facts], how: Training, seed: int, advance: Advance, file: RuleFile | None = None
) -> Fitted[RuleModel]:
    """Mine rules from train, or take those of a file. Valid chooses how fast further rules fade."""
    (train, valid), start, cut_short = facts, time.monotonic(), False
    if file is None:
        mined = mine(train, never_asked(valid), how.max_length, how.time_budget, seed, advance)
        model, cut_short = RuleModel(Grounded(mined.table, train), FADINGS[0]), mined.cut_short
    elif not (model := RuleModel.read(file, train, FADINGS[0])).size:
        raise UserError(f"{file.shown_path}: holds no rule with a confidence that fits the labels of the data.")
    validation = Validation(train, valid)
    quality = {fading: validation.quality(replace(model, fading=fading))[0] for fading in FADINGS}
    best = replace(model, fading=max(quality, key=quality.__getitem__))
    choices = {"rules": best.size, "fading": best.fading, "regime": "mined" if file is None else file.shown_path}
    fitted = validation.concluded(best, choices, quality[best.fading], time.monotonic() - start, cut_short)
    return replace(fitted, notes=(*best.notes, *fitted.notes))
