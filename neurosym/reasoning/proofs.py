"""Shortest proofs, by their steps or by their depth. They are searched in a child process, under logic's caps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from neurosym.data.facts import Facts
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.solver import capped
from neurosym.reasoning.problems import Search, problem_of, rules_behind
from neurosym.reasoning.search.tasks import Found, shallowest_proofs, shortest_proofs
from neurosym.rules.syntax import Atom, Rule
from neurosym.rules.theory import Theory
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
    depth: int = 0
    """The most rules between it and an observed fact."""
    last_rules: tuple[str, ...] = ()
    """The labels of all the rules that end a proof as shallow as this one, if it was chosen for its depth."""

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


def prove(theory: Theory, evidence: Facts, goals: Sequence[Atom], caps: Reasoning) -> dict[Atom, Proof]:
    """A proof of the least depth for each goal that a theory without choices derives. It suits many goals."""
    if not goals:
        return {}
    program = Program(theory, evidence)
    rules = rules_behind(program, goals)
    problem = problem_of(program, rules, evidence, goals, caps, "in rounds")
    return _proofs(capped(partial(shallowest_proofs, problem, goals, rules), caps), goals, rules)


def prove_from_goals(
    program: Program, evidence: Facts, goals: Sequence[Atom], caps: Reasoning, brief: bool = False
) -> dict[Atom, Proof] | None:
    """Likewise with the fewest steps, for a few goals.

    A `brief` search is for rules without a loop through `not`, and gives None if it cannot tell soon.
    """
    rules = rules_behind(program, goals)
    search: Search = "from the goal, with negation" if brief else "from the goal"
    problem = problem_of(program, rules, evidence, goals, caps, search)
    found = capped(partial(shortest_proofs, problem, goals, rules, brief), caps)
    return _proofs(found, goals, rules) if found else None


def _proofs(found: Found, goals: Sequence[Atom], rules: Sequence[Rule]) -> dict[Atom, Proof]:
    used = {number for line in found.lines if line.rule is not None for number in (line.rule, *line.last_rules)}
    texts = {number: (str(rules[number].place), str(rules[number])) for number in used}
    labels = {number: rules[number].label for number in used}
    proofs: list[Proof] = []
    for line in found.lines:
        if line.rule is None:
            proofs.append(Proof(line.statement))
            continue
        premises = tuple(proofs[number] for number in line.premises)
        depth = 1 + max((premise.depth for premise in premises), default=0)
        last_rules = tuple(labels[number] for number in line.last_rules)
        proofs.append(Proof(line.statement, *texts[line.rule], premises, line.conditions, depth, last_rules))
    return {goal: proofs[line] for goal, line in zip(goals, found.goals, strict=True) if line is not None}
