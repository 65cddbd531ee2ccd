"""Programs with choices: solve each group of entities on its own, and find the facts that force a result."""

from dataclasses import dataclass

import numpy as np

from neurosym.data.facts import Facts, Ids, Triples
from neurosym.data.groups import entity_groups, members
from neurosym.logic.answers import rows
from neurosym.logic.program import Program
from neurosym.logic.rules import Atom
from neurosym.logic.solver import solve
from neurosym.settings import Reasoning


@dataclass(frozen=True, eq=False)
class Group:
    entities: Ids
    evidence: Facts
    questions: Triples


def solving_groups(program: Program, evidence: Facts, questions: Triples) -> list[Group]:
    """One group for everything, unless the rules declare that groups are independent."""
    if not program.theory.independent_groups:
        return [Group(np.arange(len(evidence.vocabulary.entities)), program.evidence, questions)]
    numbers = entity_groups(evidence, questions)
    size = int(numbers.max()) + 1
    fact_rows = members(numbers[program.evidence.subjects], size)
    question_rows = members(numbers[questions.subjects], size)
    return [
        Group(entities, program.evidence[facts], questions[asked])
        for entities, facts, asked in zip(members(numbers), fact_rows, question_rows, strict=True)
        if len(facts) or len(asked)
    ]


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
