"""For programs with choices, the observed facts that force a result."""

from neurosym.reasoning.clingo.answers import rows
from neurosym.reasoning.clingo.groups import Group
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.solver import solve
from neurosym.rules.syntax import Atom
from neurosym.settings import Reasoning


def forcing_facts(program: Program, group: Group, goal: Atom | None, caps: Reasoning) -> list[str]:
    """A minimal set of observed facts with which every world has `goal` or, without a goal, no world is left."""
    facts = group.evidence
    optional = [
        f"{{ _given({number},{int(true)}) }}. {statement} :- _given({number},{int(true)}).\n"
        for number, (statement, true) in enumerate(zip(program.statements(facts), facts.labels, strict=True))
    ]
    denial = f"_question({','.join(goal.terms)}). :- {goal.code()}.\n" if goal else ""
    data = "".join(optional) + denial + program.data(facts[:0], group.entities)
    [answer] = solve("core", program.code(prune=True), [data], caps)
    return [str(atom) for atom in program.atoms(facts[[int(row[0]) for row in rows(answer or "", "_given")]])]
