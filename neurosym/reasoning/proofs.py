"""Shortest proofs. Symmetric rules justify each other in circles, so a proof is grown from the observed facts."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS, Facts, Triples
from neurosym.reasoning.clingo.answers import rows
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.solver import solve
from neurosym.reasoning.clingo.witnesses import firing, witness_rule
from neurosym.rules.syntax import Atom, Part, Rule
from neurosym.rules.terms import to_label
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

_Key = tuple[str, bool, tuple[str, ...]]  # an atom: its predicate, whether it is true, and its terms


@dataclass(frozen=True, eq=False)
class Proof:
    statement: str
    source: str | None = None
    """The file and line of the rule that derives it; None for an observed fact."""
    rule: str | None = None
    premises: tuple["Proof", ...] = field(default=(), repr=False)
    conditions: tuple[str, ...] = ()
    """What else the rule required: absent facts, and counts."""
    depth: int = 0
    """The most rules between it and an observed fact."""
    last_rules: tuple[str, ...] = ()
    """The labels of all the rules that end a proof as short as this one."""

    def observed(self) -> list[str]:
        """The observed facts that it rests on."""
        return [step.statement for _, step, repeated in self._walk() if step.source is None and not repeated]

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> Iterator[str]:
        for indent, step, repeated in self._walk():
            reason = f"{step.source}  {step.rule}" if step.source else "observed"
            given = f", given {', '.join(step.conditions)}" if step.conditions else ""
            yield f"{indent}{step.statement}  [{'see above' if repeated and step.premises else reason}]{given}"

    def _walk(self) -> Iterator[tuple[str, "Proof", bool]]:
        """Each step with its branch drawing. A step that was met before is not opened again."""
        seen: set[Proof] = set()
        stack = [("", "", self)]
        while stack:
            indent, below, step = stack.pop()
            yield indent, step, step in seen
            if step not in seen:
                for index, premise in enumerate(step.premises[::-1]):
                    stack.append((below + ("├─ " if index else "└─ "), below + ("│  " if index else "   "), premise))
            seen.add(step)


def prove(
    theory: Theory, evidence: Facts, goals: Sequence[Atom], caps: Reasoning, shallowest: bool = False
) -> dict[Atom, Proof]:
    """For each goal that a theory without choices derives, a proof with the fewest steps, or else the shallowest."""
    search = searched(theory, evidence, goals, caps, shallowest)
    wanted = [search.number(goal.predicate, goal.true, goal.terms) for goal in goals]
    proofs = search.proofs(wanted)
    return {goal: proofs[atom] for goal, atom in zip(goals, wanted, strict=True) if atom in proofs}


def searched(
    theory: Theory, evidence: Facts, goals: Sequence[Atom], caps: Reasoning, shallowest: bool = False
) -> "Search":
    """Every firing behind the goals, and the best one for each atom."""
    program = Program(theory, evidence)
    rules = [rule for rule in program.rules if rule.conclusion]
    tracing = [traced for number, rule in enumerate(rules) for traced in _tracing(rule, number)]
    wanted = "".join(f"{_needed(goal).code()}.\n" for goal in goals)
    wanted += "".join(f"_question({','.join(goal.terms)}).\n" for goal in goals if goal.is_fact)
    code = program.code(prune=False, extra=tracing)
    entities = np.arange(len(evidence.vocabulary.entities))
    [answer] = solve("only_answer", code, [wanted + program.data(program.evidence, entities)], caps)
    search = Search(rules, sorted(rows(answer or "", "_witness")))
    for goal in goals:
        search.number(goal.predicate, goal.true, goal.terms)
    search.run(_observed(list(search.numbers), evidence, set(theory.types)), shallowest)
    return search


def _needed(atom: Atom) -> Atom:
    return Atom(f"#need_{atom.code().partition('(')[0]}", atom.terms)


def _tracing(rule: Rule, number: int) -> Iterator[Rule]:
    """Record the firings that conclude a needed atom; their premises are then needed too."""
    witness = witness_rule(rule, number)
    recorded = firing(rule, list(witness.defines[0].terms[1:]))
    assert recorded.conclusion
    yield replace(witness, body=(Part.of(_needed(recorded.conclusion)), *witness.body))
    pattern = Atom("#witness", (str(number), *(f"V{i}" for i in range(len(witness.defines[0].terms) - 1))))
    for premise in firing(rule, list(pattern.terms[1:])).premises:
        yield Rule.horn(_needed(premise), [pattern], rule.place)


def _observed(atoms: Sequence[_Key], evidence: Facts, types: set[tuple[str, str]]) -> list[int]:
    """The positions of those that are given: observed facts, and the entities of the data with their types."""
    facts = [i for i, (predicate, _, terms) in enumerate(atoms) if predicate == "fact" and len(terms) == 3]
    labels = pd.DataFrame([list(map(to_label, atoms[i][2])) for i in facts], columns=COLUMNS, dtype=object)
    triples = Triples(evidence.vocabulary, evidence.vocabulary.encode(labels))
    truth = np.array([atoms[i][1] for i in facts], dtype=bool)
    given = np.where(truth, triples.among(evidence[evidence.labels]), triples.among(evidence[~evidence.labels]))
    given &= (triples.ids >= 0).all(axis=1)
    entities = [
        i
        for i, (predicate, _, terms) in enumerate(atoms)
        if predicate == "entity" and len(terms) == 1 and to_label(terms[0]) in evidence.vocabulary.entities
    ]
    typings = [
        i
        for i, (predicate, true, terms) in enumerate(atoms)
        if predicate == "type" and true and tuple(map(to_label, terms)) in types
    ]
    return [*compress(facts, given), *entities, *typings]


class Search:
    """Knuth's generalisation of Dijkstra's algorithm: a firing counts once all of its premises are proved.

    Firings far outnumber the steps of the proofs, so atoms are only numbers until the search is over.
    """

    def __init__(self, rules: Sequence[Rule], witnesses: list[list[str]]) -> None:
        self.rules, self.witnesses = rules, witnesses
        self.numbers: dict[_Key, int] = {}
        self.best: dict[int, int | None] = {}  # the firing that proves each atom, in the order of proving
        self.depths: dict[int, int] = {}
        layouts = {str(number): list(_layout(rule)) for number, rule in enumerate(rules)}
        self.firings = [  # the conclusion, then the premises
            [self.number(predicate, true, tuple(row[terms])) for predicate, true, terms in layouts[row[0]]]
            for row in witnesses
        ]

    def number(self, predicate: str, true: bool, terms: tuple[str, ...]) -> int:
        return self.numbers.setdefault((predicate, true, terms), len(self.numbers))

    def run(self, given: Sequence[int], shallowest: bool = False) -> None:
        steps: dict[int, int] = {}
        users: dict[int, list[int]] = defaultdict(list)
        missing = [len(atoms) - 1 for atoms in self.firings]
        for number, atoms in enumerate(self.firings):
            for premise in atoms[1:]:
                users[premise].append(number)
        queue = [(1, 1, 1, number) for number, count in enumerate(missing) if not count]

        def settle(atom: int, by: int | None, size: int, depth: int) -> None:
            self.best[atom], steps[atom], self.depths[atom] = by, size, depth
            for number in users[atom]:
                missing[number] -= 1
                if not missing[number] and self.firings[number][0] not in steps:
                    premises = self.firings[number][1:]
                    size, depth = (
                        1 + sum(map(steps.__getitem__, premises)),
                        1 + max(map(self.depths.__getitem__, premises)),
                    )
                    heapq.heappush(queue, (depth if shallowest else size, size, depth, number))

        for atom in given:
            settle(atom, None, 0, 0)
        while queue:
            _, size, depth, number = heapq.heappop(queue)
            if self.firings[number][0] not in steps:
                settle(self.firings[number][0], number, size, depth)

    def _last_rules(self, goals: Sequence[int]) -> dict[int, set[int]]:
        """The rules that derive each goal from shallower atoms."""
        found: dict[int, set[int]] = {goal: set() for goal in goals if goal in self.depths}
        for witness, (atom, *premises) in zip(self.witnesses, self.firings, strict=True):
            if atom in found and all(self.depths.get(each, math.inf) < self.depths[atom] for each in premises):
                found[atom].add(int(witness[0]))
        return found

    def proofs(self, goals: Sequence[int]) -> dict[int, Proof]:
        needed, keys, texts = set(goals), list(self.numbers), list(map(str, self.rules))
        for atom, number in reversed(self.best.items()):
            if atom in needed and number is not None:
                needed.update(self.firings[number][1:])
        proofs: dict[int, Proof] = {}
        last_rules, labels = self._last_rules(goals), [rule.label for rule in self.rules]
        for atom, number in self.best.items():
            if atom not in needed:
                continue
            predicate, true, terms = keys[atom]
            statement = str(Atom(predicate, terms, true))
            if number is None:
                proofs[atom] = Proof(statement)
                continue
            index, *values = self.witnesses[number]
            rule = self.rules[int(index)]
            used = zip(rule.premises, self.firings[number][1:], strict=True)
            premises = tuple(proofs[premise] for pattern, premise in used if pattern.signature != "entity/1")
            conditions = tuple(firing(rule, values).conditions()) if len(rule.body) > len(rule.premises) else ()
            depth = 1 + max((premise.depth for premise in premises), default=0)
            last = tuple(labels[each] for each in sorted(last_rules.get(atom, ()), key=texts.__getitem__))
            proofs[atom] = Proof(statement, str(rule.place), texts[int(index)], premises, conditions, depth, last)
        return proofs


def _layout(rule: Rule) -> Iterator[tuple[str, bool, slice]]:
    """Where a witness holds the terms of the conclusion and of each premise."""
    start = 1
    for atom in (*rule.defines, *rule.premises):
        yield atom.predicate, atom.true, slice(start, start := start + len(atom.terms))
