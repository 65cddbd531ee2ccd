"""What the child process is asked, and its answers as plain data."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from neurosym.reasoning.clingo.witnesses import Firing
from neurosym.reasoning.search.clauses import Clause, Clauses, Fact, Problem, Step, Table
from neurosym.reasoning.search.goals import Prover
from neurosym.reasoning.search.rounds import applied_once, rounds, shallowest
from neurosym.reasoning.search.walks import OutOfEffort
from neurosym.rules.syntax import Atom, Rule


class Line(NamedTuple):
    """A step of a proof. Its premises are earlier lines."""

    statement: str
    rule: int | None
    premises: tuple[int, ...] = ()
    conditions: tuple[str, ...] = ()
    last_rules: Sequence[int] = ()


class Found(NamedTuple):
    lines: list[Line]
    goals: list[int | None]
    """The line that proves each."""


def shallowest_proofs(problem: Problem, goals: Sequence[Atom], written: Sequence[Rule]) -> Found:
    clauses = Clauses(problem)
    facts = list(map(clauses.fact, goals))
    steps, last_rules = shallowest(clauses, facts)
    return _as_lines(clauses, list(map(steps.get, facts)), written, last_rules)


def shortest_proofs(problem: Problem, goals: Sequence[Atom], written: Sequence[Rule], brief: bool) -> Found | None:
    """With the fewest steps. A `brief` search gives None if it cannot tell soon which of the goals have a proof."""
    clauses = Clauses(problem)
    try:
        steps = [Prover(clauses, brief).proof(goal) for goal in list(map(clauses.fact, goals))]
    except OutOfEffort:
        return None
    return _as_lines(clauses, steps, written, {})


def _as_lines(
    clauses: Clauses, goals: Sequence[Step | None], written: Sequence[Rule], last_rules: Mapping[Fact, list[int]]
) -> Found:
    lines: list[Line] = []
    numbers: dict[Fact, int] = {}
    stack = [step for step in goals if step]
    while stack:
        if (step := stack.pop()).fact in numbers:
            continue
        atom, line = clauses.atom(step.fact), None
        if step.clause:
            rule = written[step.clause.rule]
            premises = step.premises[: len(rule.premises)]
            if open_ones := [premise for premise in premises if premise.fact not in numbers]:
                stack += [step, *open_ones]
                continue
            pairs = zip(rule.premises, premises, strict=True)
            shown = tuple(numbers[premise.fact] for pattern, premise in pairs if pattern.signature != "entity/1")
            conditions = []
            if len(rule.body) > len(premises):
                conditions = Firing(rule, atom, tuple(clauses.atom(each.fact) for each in premises)).conditions()
            line = Line(str(atom), step.clause.rule, shown, tuple(conditions), last_rules.get(step.fact, ()))
        numbers[step.fact] = len(lines)
        lines.append(line or Line(str(atom), None))
    return Found(lines, [numbers[step.fact] if step else None for step in goals])


def first_derivations(problem: Problem, relations: Sequence[str]) -> "array[int]":
    """Rows of subject, relation, object, depth and rule, for each rule that derives a true fact in its first round."""
    clauses = Clauses(problem)
    found = ((clause, new) for each in rounds(clauses) for clause, new in each)
    true = ((clause, new) for clause, new in found if clauses.predicates[clause.head.table].true)
    return _as_rows(clauses, true, relations)


def single_derivations(problem: Problem, relations: Sequence[str]) -> "array[int]":
    """Such rows for all that each rule derives from the given facts in one step, true or false."""
    clauses = Clauses(problem)
    return _as_rows(clauses, applied_once(clauses), relations)


def _as_rows(clauses: Clauses, found: Iterable[tuple[Clause, Table]], relations: Sequence[str]) -> "array[int]":
    numbers, rows = {relation: number for number, relation in enumerate(relations)}, array("q")
    for clause, table in found:
        head = clauses.predicates[clause.head.table]
        if head.is_fact and (relation := numbers.get(head.terms[1])) is not None:
            for subject, objects in table.items():
                for object_, depth in objects.items():
                    rows.extend((subject, relation, object_, depth, clause.rule))
    return rows
