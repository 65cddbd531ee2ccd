"""What is wrong between rules and data. A finding is reported with its witnesses, and the run goes on."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypedDict

from neurosym.data.facts import Facts
from neurosym.reasoning.clingo.groups import Group
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.solver import CapExceeded, capped, solve
from neurosym.reasoning.clingo.witnesses import rows
from neurosym.reasoning.proofs import Proof, prove
from neurosym.reasoning.search.breaches import counted_breaches
from neurosym.rules.syntax import Atom, Rule
from neurosym.settings import Reasoning

MOST_LISTED = 100  # of each kind; all are counted
MOST_CLASHES_TRACED = 5
_WITNESS_SECONDS = 30

Kind = Literal["conflict", "broken constraint", "clash"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    summary: str
    witnesses: tuple[str, ...]
    """The facts behind it; empty if finding them would pass the caps."""


class FindingsRecord(TypedDict):
    totals: dict[str, int]
    listed: list[dict[str, Any]]


@dataclass(frozen=True)
class Findings:
    listed: tuple[Finding, ...] = ()
    totals: dict[str, int] = field(default_factory=dict)
    breaches: dict[Rule, int] = field(default_factory=dict)
    """How often each constraint is broken."""

    def record(self) -> FindingsRecord:
        """As JSON holds them."""
        listed = [{"kind": f.kind, "summary": f.summary, "witnesses": list(f.witnesses)} for f in self.listed]
        return {"totals": self.totals, "listed": listed}


def conflicts_and_breaches(program: Program, evidence: Facts, answer: str, caps: Reasoning) -> Findings:
    conflicts = [Atom("fact", terms) for terms in sorted(set(map(tuple, rows(answer, "_conflict"))))]
    listed = _conflicts(program, evidence, conflicts[:MOST_LISTED], caps) if conflicts else []
    broken = _breaches(program, answer, caps)
    totals = {"conflict": len(conflicts)} if conflicts else {}
    return Findings((*listed, *broken.listed), totals | broken.totals, broken.breaches)


def _breaches(program: Program, answer: str, caps: Reasoning) -> Findings:
    constraints, listed = program.constraints, []
    if "\n_witness," not in answer:
        return Findings()
    try:
        first, counts = capped(partial(counted_breaches, (constraints, answer), MOST_LISTED), _brief(caps))
    except CapExceeded:
        numbers = Counter(match[1] for match in re.finditer(r"\n_witness,(\d+)", answer))
        first, counts = [], {constraints[int(number)]: size for number, size in numbers.items()}
        for rule in list(counts)[:MOST_LISTED]:
            summary = (
                f"{rule.label} Its breaches are too many for --logic-timeout or --logic-memory, so some may be "
                "counted twice."
            )
            listed.append(Finding("broken constraint", summary, ()))
    for fired in first:
        listed.append(Finding("broken constraint", fired.rule.label, (*map(str, fired.premises), *fired.conditions())))
    return Findings(tuple(listed), {"broken constraint": sum(counts.values())}, counts)


def _conflicts(program: Program, evidence: Facts, conflicts: Sequence[Atom], caps: Reasoning) -> list[Finding]:
    sides = [(atom, replace(atom, true=False)) for atom in conflicts]
    proofs: dict[Atom, Proof] = {}
    with suppress(CapExceeded):
        proofs = prove(program.theory, evidence, [side for pair in sides for side in pair], _brief(caps))
    findings = []
    for pair in sides:
        found = [proofs[side] for side in pair if side in proofs]
        reasons = [f"by {proof.source}" if proof.source else "as observed" for proof in found] or ["", ""]
        summary = " ".join(f"{pair[0]} is true {reasons[0]} and false {reasons[-1]}".split())
        findings.append(Finding("conflict", summary, tuple(dict.fromkeys(f for p in found for f in p.observed()))))
    return findings


def clashes(program: Program, impossible: Sequence[Group], caps: Reasoning) -> Findings:
    """A finding for each group whose facts leave no world."""
    listed = []
    for number, group in enumerate(impossible[:MOST_LISTED]):
        scope, witnesses = "", []
        if program.theory.independent_groups:
            scope = f" about the group of {program.vocabulary.entities[group.entities[0]]}"
        if number < MOST_CLASHES_TRACED:
            with suppress(CapExceeded):
                [witnesses] = forcing_facts(program, [(group, [None])], _brief(caps))
        summary = f"the rules and the facts{scope} cannot all hold, so those verdicts are unknown"
        listed.append(Finding("clash", summary, tuple(witnesses)))
    return Findings(tuple(listed), {"clash": len(impossible)} if impossible else {})


def forcing_facts(
    program: Program, asked: Sequence[tuple[Group, Sequence[Atom | None]]], caps: Reasoning
) -> list[list[str]]:
    """For each goal of each group, a minimal set of observed facts with which every world has it.

    For the goal None, it is a set with which no world is left.
    """
    inputs, found = [], []
    for group, goals in asked:
        facts = group.evidence
        lines = [
            f"{{ _given({number},{int(true)}) }}. {statement} :- _given({number},{int(true)})."
            for number, (statement, true) in enumerate(zip(program.statements(facts), facts.labels, strict=True))
        ]
        for number, goal in enumerate(goals):
            lines.append(f"{{ _goal({number}) }}.")
            lines += [f"_question({','.join(goal.terms)}). :- _goal({number}), {goal.code()}."] if goal else []
        inputs.append("\n".join([*lines, program.data(facts[:0], group.entities)]))
    for (group, goals), answer in zip(asked, solve("core", program.code(prune=True), inputs, caps), strict=True):
        pairs = rows(answer or "", "_given")
        for number in range(len(goals)):
            chosen = [int(fact) for goal, fact in pairs if int(goal) == number]
            found.append([str(atom) for atom in program.atoms(group.evidence[chosen])])
    return found


def _brief(caps: Reasoning) -> Reasoning:
    return replace(caps, seconds=min(caps.seconds, _WITNESS_SECONDS))
