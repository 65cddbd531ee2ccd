"""Shortest proofs. Symmetric rules justify each other in circles, so a proof is grown from the observed facts."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS, Facts, Triples
from neurosym.logic.answers import rows
from neurosym.logic.program import Program
from neurosym.logic.rules import Atom, Part, Rule
from neurosym.logic.solver import solve
from neurosym.logic.terms import to_label
from neurosym.logic.theory import Theory
from neurosym.logic.witnesses import Firing, firing, witness_rule
from neurosym.settings import Reasoning


@dataclass(frozen=True, eq=False)
class Proof:
    statement: str
    source: str | None = None
    """The file and line of the rule that derives it; None for an observed fact."""
    rule: str | None = None
    premises: tuple["Proof", ...] = field(default=(), repr=False)
    conditions: tuple[str, ...] = ()
    """What else the rule required: absent facts, and counts."""

    def observed(self) -> list[str]:
        """The observed facts that it rests on."""
        return [step.statement for _, step, repeated in self._walk() if step.source is None and not repeated]

    def __str__(self) -> str:
        lines = []
        for indent, step, repeated in self._walk():
            reason = f"{step.source}  {step.rule}" if step.source else "observed"
            given = f", given {', '.join(step.conditions)}" if step.conditions else ""
            lines.append(f"{indent}{step.statement}  [{'see above' if repeated and step.premises else reason}]{given}")
        return "\n".join(lines)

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


def prove(theory: Theory, evidence: Facts, goals: Sequence[Atom], caps: Reasoning) -> dict[Atom, Proof]:
    """For each goal that a theory without choices derives, a proof with the fewest steps, then the least depth."""
    program = Program(theory, evidence)
    rules = [rule for rule in program.rules if rule.conclusion]
    tracing = [traced for number, rule in enumerate(rules) for traced in _tracing(rule, number)]
    wanted = "".join(f"{_needed(goal).code()}.\n" for goal in goals)
    wanted += "".join(f"_question({','.join(goal.terms)}).\n" for goal in goals if goal.is_fact)
    code = program.code(prune=False, extra=tracing)
    entities = np.arange(len(evidence.vocabulary.entities))
    [answer] = solve("only_answer", code, [wanted + program.data(program.evidence, entities)], caps)
    firings = [firing(rules[int(number)], terms) for number, *terms in sorted(rows(answer or "", "_witness"))]
    mentioned = list(dict.fromkeys([*goals, *(atom for fired in firings for atom in fired.premises)]))
    proofs = _shortest(firings, _observed(mentioned, evidence))
    return {goal: proofs[goal] for goal in goals if goal in proofs}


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


def _observed(atoms: Sequence[Atom], evidence: Facts) -> list[Atom]:
    """Those of the atoms that are given: observed facts, and the entities of the data."""
    facts = [atom for atom in atoms if atom.is_fact]
    labels = pd.DataFrame([[to_label(term) for term in atom.terms] for atom in facts], columns=COLUMNS, dtype=object)
    triples = Triples(evidence.vocabulary, evidence.vocabulary.encode(labels))
    truth = np.array([atom.true for atom in facts], dtype=bool)
    given = np.where(truth, triples.among(evidence[evidence.labels]), triples.among(evidence[~evidence.labels]))
    given &= (triples.ids >= 0).all(axis=1)
    entities = [a for a in atoms if a.signature == "entity/1" and to_label(a.terms[0]) in evidence.vocabulary.entities]
    return [atom for atom, is_given in zip(facts, given, strict=True) if is_given] + entities


def _shortest(firings: Sequence[Firing], given: Sequence[Atom]) -> dict[Atom, Proof]:
    """Knuth's generalisation of Dijkstra's algorithm: a firing counts once all of its premises are proved."""
    proofs: dict[Atom, Proof] = {}
    cost: dict[Atom, tuple[int, int]] = {}
    users: dict[Atom, list[int]] = defaultdict(list)
    missing = [len(set(fired.premises)) for fired in firings]
    for number, fired in enumerate(firings):
        for premise in set(fired.premises):
            users[premise].append(number)
    queue = [((1, 1), number) for number in range(len(firings)) if not missing[number]]

    def settle(atom: Atom, proof: Proof, steps_and_depth: tuple[int, int]) -> None:
        proofs[atom], cost[atom] = proof, steps_and_depth
        for number in users[atom]:
            missing[number] -= 1
            if not missing[number]:
                steps, depths = zip(*(cost[premise] for premise in firings[number].premises), strict=True)
                heapq.heappush(queue, ((sum(steps) + 1, max(depths) + 1), number))

    for atom in given:
        settle(atom, Proof(str(atom)), (0, 0))
    while queue:
        steps_and_depth, number = heapq.heappop(queue)
        fired = firings[number]
        if fired.conclusion and fired.conclusion not in proofs:
            premises = tuple(proofs[atom] for atom in fired.premises if atom.signature != "entity/1")
            source, conditions = str(fired.rule.place), tuple(fired.conditions())
            proof = Proof(str(fired.conclusion), source, str(fired.rule), premises, conditions)
            settle(fired.conclusion, proof, steps_and_depth)
    return proofs
