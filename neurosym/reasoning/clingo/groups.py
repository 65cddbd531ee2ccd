"""Divide a problem into parts that clingo can solve side by side."""

from dataclasses import dataclass

import numpy as np

from neurosym.data.facts import Facts, Ids, Triples
from neurosym.data.groups import entity_groups, members
from neurosym.reasoning.clingo.program import Program

FEWEST_TO_DIVIDE = 200_000  # facts
_PARTS = 2


@dataclass(frozen=True, eq=False)
class Group:
    entities: Ids
    evidence: Facts
    questions: Triples


def solving_groups(program: Program, evidence: Facts, questions: Triples) -> list[Group]:
    """By entities if the rules declare that groups are independent, else by relations where that is safe."""
    observed = program.evidence
    if not program.theory.independent_groups:
        everyone, parts = np.arange(len(evidence.vocabulary.entities)), _relation_parts(program)
        return [
            Group(everyone, observed[parts[observed.relations] == part], questions[parts[questions.relations] == part])
            for part in np.unique(parts)
        ]
    numbers = entity_groups(evidence, questions)
    size = int(numbers.max()) + 1
    fact_rows, question_rows = (members(numbers[triples.subjects], size) for triples in (observed, questions))
    return [
        Group(entities, observed[facts], questions[asked])
        for entities, facts, asked in zip(members(numbers), fact_rows, question_rows, strict=True)
        if len(facts) or len(asked)
    ]


def _relation_parts(program: Program) -> Ids:
    """A part for each relation, such that no rule spans two. Safe only if no rule reads the absence of a fact."""
    relations = program.vocabulary.relations
    parts = np.zeros(len(relations), dtype=np.int64)
    atoms = [atom for rule in program.rules for atom in rule.defines + rule.reads]
    if (
        len(program.evidence) < FEWEST_TO_DIVIDE
        or any(atom.is_fact and not atom.relation for atom in atoms)
        or any(part.atoms and not part.plain for rule in program.rules for part in rule.parts())
    ):
        return parts
    from networkx.utils import UnionFind

    linked: UnionFind[object] = UnionFind()
    for rule in program.rules:
        linked.union(*(atom.relation or (atom.signature,) for atom in rule.defines + rule.reads))
    sizes, loads = np.bincount(program.evidence.relations, minlength=len(relations)), np.zeros(_PARTS)
    components = [relations.isin(names) for names in linked.to_sets()]
    for component in sorted(components, key=lambda component: -sizes[component].sum()):
        parts[component] = loads.argmin()
        loads[loads.argmin()] += sizes[component].sum()
    return parts
