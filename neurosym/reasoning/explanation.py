"""Why one fact has its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurosym.data.facts import Facts, Triples
from neurosym.reasoning.clingo.groups import solving_groups
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.deduction import VERDICTS, decide
from neurosym.reasoning.findings import Finding, forcing_facts
from neurosym.reasoning.proofs import Proof, prove_from_goals
from neurosym.rules.dependencies import feeding
from neurosym.rules.syntax import fact
from neurosym.rules.terms import to_term
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning


@dataclass(frozen=True)
class Explanation:
    statement: str
    verdict: str
    proofs: tuple[Proof, ...] = ()
    """One proof, or one for each side of a conflict."""
    forced_by: tuple[str, ...] | None = None
    """For a verdict that rests on all worlds, a minimal set of observed facts that forces it."""
    clashes: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def __str__(self) -> str:
        verdict = "both true and false: a conflict" if self.verdict == "conflict" else self.verdict
        lines = [f"{self.statement} is {verdict}.", *(f"\n{proof}" for proof in self.proofs)]
        if self.forced_by is not None:
            lines.append(f"\n{forced_text(self.forced_by)}")
        elif self.verdict == "unknown" and not self.clashes:
            lines.append("Neither it nor its negation follows from the rules and the evidence.")
        for clash in self.clashes:
            lines.append(f"Clash: {clash.summary}: {', '.join(clash.witnesses)}")
        return "\n".join(lines)


def forced_text(forcing: Sequence[str]) -> str:
    """It follows the verdict."""
    if not forcing:
        return "The rules alone force that, whatever is observed."
    lines = (f"  {statement}" for statement in forcing)
    return "\n".join(["No single rule proves that, but the rules and these observed facts force it:", *lines])


def forcing_facts_of(program: Program, evidence: Facts, verdicts: Facts, caps: Reasoning) -> list[list[str]]:
    """For each verdict that rests on all worlds, a minimal set of observed facts that forces it."""
    groups = [group for group in solving_groups(program, evidence, verdicts.triples) if len(group.questions)]
    rows = [np.flatnonzero(verdicts.among(group.questions)) for group in groups]
    found = forcing_facts(
        program, [(g, program.atoms(verdicts[own])) for g, own in zip(groups, rows, strict=True)], caps
    )
    by_row = dict(zip(np.concatenate(rows).tolist(), found, strict=True))
    return [by_row[row] for row in range(len(verdicts))]


def explain_fact(theory: Theory, evidence: Facts, question: Triples, caps: Reasoning) -> Explanation:
    subject, relation, object_ = map(to_term, question.frame().iloc[0])
    atom = fact(subject, relation, object_)
    sides = {"true": atom, "false": replace(atom, true=False)}
    program = Program(theory, evidence)
    if _has_one_world(program):
        proofs = prove_from_goals(program, evidence, list(sides.values()), caps, brief=True)
        if proofs is not None:
            verdict = VERDICTS[(sides["true"] in proofs) + 2 * (sides["false"] in proofs)]
            return Explanation(str(atom), verdict, tuple(proofs.values()), notes=theory.notes)
    consequences = decide(theory, evidence, question, caps)
    verdict = str(consequences.verdicts(question)[0])
    explanation = Explanation(str(atom), verdict, notes=theory.notes)
    if verdict == "unknown":
        return replace(explanation, clashes=tuple(f for f in consequences.findings.listed if f.kind == "clash"))
    goals = [goal for side, goal in sides.items() if verdict in (side, "conflict")]
    settled = Program(theory.monotone(), evidence) if consequences.by_worlds else program
    proofs = prove_from_goals(settled, evidence, goals, caps)
    if proofs:
        return replace(explanation, proofs=tuple(proofs.values()))
    [forcing] = forcing_facts_of(
        program, evidence, Facts(question.vocabulary, question.ids, np.array([goals[0].true])), caps
    )
    return replace(explanation, forced_by=tuple(forcing))


def _has_one_world(program: Program) -> bool:
    """Then a verdict is a matter of proofs, whatever the rules derive about other facts."""
    if program.theory.has_choices or program.theory.independent_groups:
        return False
    for rule in program.rules:
        if rule.head and not rule.is_monotone:
            conditions = replace(rule, body=tuple(part for part in rule.body if not part.plain))
            if rule in feeding(program.rules, [conditions]):
                return False
    return True
