"""Rules with confidences, applied to facts: the sum of their weights for every candidate."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurosym.data.facts import Facts, Ids, Mask, Scores, Triples, Vocabulary
from neurosym.data.groups import members
from neurosym.mining import walks
from neurosym.mining.table import RuleTable, trust
from neurosym.mining.walks import CONSTANT, END, HEAD, LENGTH, LISTED, OPEN, SELF, STEPS, Edges, Trail
from neurosym.models.mined.rules import ModelRules
from neurosym.models.popularity import Popular
from neurosym.reasoning.given import GivenRules
from neurosym.reasoning.statistics import derived_once
from neurosym.rules.confidence import labelled_relations
from neurosym.rules.syntax import Rule
from neurosym.rules.terms import is_constant
from neurosym.settings import Reasoning

_BODILESS_WEIGHT = 0.01  # AnyBURL counts such a rule only on the subjects that have the relation
_ANCHORS_PER_THREAD, _FEWEST_PIECES = 64, 8  # a few costly anchors are still shared among the threads
_SKETCHED_ANCHORS, _NOTHING = 32, np.iinfo(np.int64).max
_EVERY_RULE = Reasoning(min_confidence=0, min_support=0)


@walks.compiled
def _answer(edges: Edges, rule: Ids, query: int, anchor: int, trail: Trail, held: Ids) -> int:
    """How many entities one rule derives for one query. They are left in `trail.found`."""
    if rule[HEAD] == query:
        return walks.derive(edges, rule, anchor, trail)
    if rule[CONSTANT] != anchor or not rule[LENGTH]:
        return 0
    number = walks.holders(edges, rule, trail, held)
    for position in range(number):
        trail.found[position] = held[position]
    return number


@walks.compiled
def _list_rules(
    edges: Edges, rules: Ids, query: int, anchor: int, trail: Trail, held: Ids, counts: Ids, best: Ids
) -> None:
    for number in range(len(rules)):
        for entity in trail.found[: _answer(edges, rules[number], query, anchor, trail, held)]:
            if counts[entity] < best.shape[1]:
                best[entity, counts[entity]] = number
            counts[entity] += 1


@walks.compiled
def _add_up(
    edges: Edges, readings: tuple[Ids, Scores, Ids], query: int, anchors: Ids, fading: float, trail: Trail,
    scratch: tuple[Ids, Scores, Ids], totals: NDArray[np.float32],
) -> None:  # fmt: skip
    """Groups come best first, and only the first of a group's rules to derive an entity counts.

    `left` is the share that the next one counts for.
    """
    (rules, weights, groups), (held, left, last_group) = readings, scratch
    for row in range(len(anchors)):
        for entity in range(len(left)):
            left[entity], last_group[entity] = 1.0, -1
        for number in range(len(rules)):
            for entity in trail.found[: _answer(edges, rules[number], query, anchors[row], trail, held)]:
                if left[entity] > 1e-6 and last_group[entity] != groups[number]:
                    totals[row, entity] += weights[number] * left[entity]
                    left[entity] *= fading
                    last_group[entity] = groups[number]


@walks.compiled
def _sketch(
    edges: Edges, rules: Ids, query: int, anchors: Ids, trail: Trail, held: Ids, codes: Ids, least: Ids
) -> None:
    """For each rule and hash, the least value of a fact that it derives (MinHash)."""
    for anchor in anchors:
        for number in range(len(rules)):
            for entity in trail.found[: _answer(edges, rules[number], query, anchor, trail, held)]:
                for which in range(least.shape[1]):
                    least[number, which] = min(least[number, which], codes[anchor, which] * codes[entity, -1 - which])


@dataclass(frozen=True, eq=False)
class Grounded:
    """Rules with the facts that they are applied to. What clingo derived from a rule is a relation of its own."""

    table: RuleTable
    evidence: Facts
    edges: Edges
    others: list[Rule]
    """Those that clingo applied."""
    listed: Ids
    """(relations of their own, 2): the rule among the others, and the relation that it derives."""
    hashes: int = 0
    """Rules count once if so many MinHashes of their facts agree, which is the likelier the more facts they share."""

    @classmethod
    def of(cls, rules: ModelRules, evidence: Facts, constants: bool) -> Self:
        """Without `constants`, no rule names an entity."""
        table, true, vocabulary = rules.table, evidence[evidence.labels].triples, evidence.vocabulary
        others, listed = list[Rule](), np.zeros((0, 2), np.int64)
        if not constants:
            table = table[(table.rules[:, CONSTANT] < 0) & (table.rules[:, END] == OPEN)]
        if file := rules.others:
            theory = GivenRules((file,), _EVERY_RULE).theory(vocabulary, evidence)
            others = [rule for rule in theory.rules if _can_rank(rule, constants)]
        if others:
            numbers, derived = derived_once(theory, dict(enumerate(others)), evidence, _EVERY_RULE)
            found = np.column_stack([numbers, derived.over(vocabulary).ids])
            numbers, subjects, relations, objects = found[(found >= 0).all(axis=1)].T
            listed, own = np.unique(np.column_stack([numbers, relations]), axis=0, return_inverse=True)
            ids = np.column_stack([subjects, len(vocabulary.relations) + own, objects])
            more = Vocabulary(vocabulary.entities, pd.RangeIndex(len(vocabulary.relations) + len(listed)))
            true = Triples(more, np.concatenate([true.ids, ids]))
        return cls(table.over(vocabulary), evidence, walks.edges_of(true), others, listed)

    @cached_property
    def readings(self) -> tuple[Ids, Scores, Ids]:
        """Each rule from either end, best first: its row, weight and number. clingo's follow the table's."""
        table, own, relations = self.table, len(self.table.vocabulary.relations), self.edges.relations
        rules, trusted, numbers = table.rules.copy(), trust(table.confidence, table.support), np.arange(len(table))
        for columns in (slice(HEAD, HEAD + 1), slice(STEPS, None)):
            rules[:, columns] += (relations - own) * (rules[:, columns] >= own)
        if self.others:
            listed, heads = self.listed.T
            rules = np.concatenate([rules, walks.rule_rows(heads, own + np.arange(len(heads))[:, None], LISTED)])
            confidence, support = np.array([(rule.confidence, rule.support) for rule in self.others]).T
            trusted = np.append(trusted, trust(confidence, support)[listed])
            numbers = np.append(numbers, len(table) + listed)
        weights = -np.log1p(-trusted) * np.where(rules[:, LENGTH], 1, _BODILESS_WEIGHT)
        twice = np.flatnonzero(rules[:, CONSTANT] < 0)
        others, is_self = walks.turned(rules[twice], relations), rules[twice, CONSTANT] == SELF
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

    @cached_property
    def _leaders(self) -> dict[int, tuple[Ids, Ids]]:
        """By query, as far as one was asked: the readings that serve it, and the best of each one's group."""
        return {}

    @cached_property
    def _codes(self) -> Ids:
        """(entities, 2 × hashes): odd numbers that follow from an entity's id, however the entities are numbered."""
        salted = self.evidence.vocabulary.hashes[0][:, None] + np.arange(2 * self.hashes, dtype=np.uint64)
        return np.asarray(pd.util.hash_array(salted.ravel()).view(np.int64).reshape(salted.shape) | 1)

    def _groups(self, query: int, rows: Ids) -> Ids:
        if not self.hashes:
            return rows
        if query not in self._leaders:
            edges, size = self.edges, len(self.evidence.vocabulary.entities)
            every = self.serving(query % edges.relations, query >= edges.relations)[1]
            anchors, codes = edges.sources[edges.first_source[query] : edges.first_source[query + 1]], self._codes
            anchors = anchors[np.argsort(codes[anchors, 0])[:_SKETCHED_ANCHORS]]
            least, held = np.full((len(every), self.hashes), _NOTHING), np.zeros(size + 1, np.int64)
            _sketch(edges, self.readings[0][every], query, anchors, Trail.over(edges), held, codes, least)
            _, first, group = np.unique(least, axis=0, return_index=True, return_inverse=True)
            self._leaders[query] = every, np.where(least[:, 0] == _NOTHING, every, every[first[group]])
        every, leaders = self._leaders[query]
        return leaders[every.searchsorted(rows)]

    def totals(self, query: int, rows: Ids, anchors: Ids, fading: float) -> NDArray[np.float32]:
        """(anchors, entities): minus the log of the chance that all of these rules are wrong."""
        size, groups = len(self.evidence.vocabulary.entities), self._groups(query, rows)
        order = np.argsort(groups, kind="stable")
        readings = (self.readings[0][rows[order]], self.readings[1][rows[order]], groups[order])
        totals, anchors = np.zeros((len(anchors), size), dtype=np.float32), np.ascontiguousarray(anchors)
        at_once = min(len(anchors) // _FEWEST_PIECES + 1, _ANCHORS_PER_THREAD)

        def fill(first: int) -> None:
            piece, trail = slice(first, first + at_once), Trail.over(self.edges)
            scratch = (np.zeros(size + 1, np.int64), np.ones(size), np.zeros(size, np.int64))
            _add_up(self.edges, readings, query, anchors[piece], fading, trail, scratch, totals[piece])

        walks.in_threads(fill, range(0, len(anchors), at_once))
        return totals

    @cached_property
    def _popular(self) -> tuple[Popular, Mask]:
        return Popular(self.evidence), labelled_relations(self.evidence)

    def popularity(self, relation: int, for_subject: bool) -> Scores:
        """By entity, the confidence of the rule without a body that has it as the answer."""
        (popular, labelled), anyone = self._popular, np.zeros(1, np.int64)
        scores: Scores = popular.against_all(anyone, relation, for_subject)[0]
        if labelled[relation]:
            return scores
        askers = np.count_nonzero(popular.against_all(anyone, relation, not for_subject))
        return scores / max(int(askers), 1)

    def deriving(self, query: int, rows: Ids, anchor: int, most: int) -> tuple[Ids, Ids]:
        """For each entity: how many of these readings derive it, and the first `most` of them, as places in `rows`."""
        size = len(self.evidence.vocabulary.entities)
        counts, best, held = np.zeros(size, np.int64), np.zeros((size, most), np.int64), np.zeros(size + 1, np.int64)
        _list_rules(self.edges, self.readings[0][rows], query, anchor, Trail.over(self.edges), held, counts, best)
        return counts, best


def _can_rank(rule: Rule, constants: bool) -> bool:
    head, atoms = rule.conclusion, rule.defines + rule.reads
    if rule.confidence is None or not (head and head.is_fact and head.true):
        return False
    return constants or not any(is_constant(end) for atom in atoms for end in atom.terms[::2])
