"""Prepare the search for proofs: choose the rules and the facts, and have clingo list what only it can evaluate."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from neurosym.data.facts import Facts
from neurosym.data.groups import members
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.rewriting import is_wide
from neurosym.reasoning.clingo.solver import solve
from neurosym.reasoning.clingo.witnesses import explicit
from neurosym.reasoning.search.clauses import Problem, listed_terms
from neurosym.rules.dependencies import feeding
from neurosym.rules.syntax import Atom, Part, Rule, fact
from neurosym.rules.terms import to_term
from neurosym.rules.types import has_type
from neurosym.settings import Reasoning

# A search in rounds derives all that it can, so clingo selects for it among entities² false facts.
# A search from the goal can tell by itself what is absent, unless the rules have a loop through `not`.
Search = Literal["in rounds", "from the goal", "from the goal, with negation"]


def deriving_rules(program: Program) -> list[Rule]:
    """In the order of their text, so that nothing depends on the order of a file."""
    rules = dict.fromkeys(rule for rule in program.rules if rule.conclusion)
    return sorted(rules, key=lambda rule: (str(rule), rule.label))


def rules_behind(program: Program, goals: Sequence[Atom]) -> list[Rule]:
    rules = deriving_rules(program)
    kinds = {(goal.signature, goal.true, goal.is_fact and goal.terms[1]): goal for goal in goals}
    return feeding(rules, [replace(rule, body=tuple(map(Part.of, kinds.values()))) for rule in rules[:1]])


def problem_of(
    program: Program, rules: Sequence[Rule], evidence: Facts, goals: Sequence[Atom], caps: Reasoning, search: Search
) -> Problem:
    theory, vocabulary = program.theory, evidence.vocabulary
    named, listed = list(map(explicit, rules)), {}
    negates = search == "from the goal, with negation" and not theory.closed
    for number, rule in enumerate(named):
        # An observed fact of a closed relation is a premise only if it is derived too.
        reads_closed = any(atom.is_fact and atom.relation in (*theory.closed, None) for atom in rule.premises)
        whole = reads_closed or (search == "in rounds" and is_wide(rule))
        if (terms := listed_terms(rule, whole, negates)) is not None:
            listed[number] = terms
    read = [*(atom for rule in rules for atom in rule.defines + rule.reads), *goals]
    relations = {atom.relation for atom in read if atom.is_fact}
    facts = evidence if None in relations else evidence[vocabulary.relations.isin(relations)[evidence.relations]]
    entities, given, columns = list(map(to_term, vocabulary.entities)), [], []
    for rows in filter(len, members(2 * facts.relations + facts.labels)):
        alike = facts[rows]
        relation = to_term(vocabulary.relations[alike.relations[0]])
        columns.append((fact("S", relation, "O", bool(alike.labels[0])), alike.subjects, alike.objects))
    if any(atom.signature == "entity/1" for atom in read):
        inside = np.flatnonzero(~vocabulary.entities.isin(theory.outsiders))
        columns.append((Atom("entity", ("S",)), inside, inside))
    if any(atom.signature == "type/2" for atom in read):
        given = [has_type(to_term(entity), to_term(kind)) for entity, kind in theory.types]
    arrays = [(atom, _as_array(subjects), _as_array(objects)) for atom, subjects, objects in columns]
    witnesses = _listing(program, named, listed, evidence, goals, caps) if listed else ""
    return Problem(named, listed, witnesses, entities, arrays, given)


def _as_array(ids: np.ndarray) -> "array[int]":
    return array("q", ids.astype(np.int64).tobytes())


def _listing(
    whole: Program,
    rules: Sequence[Rule],
    listed: dict[int, tuple[str, ...]],
    evidence: Facts,
    goals: Sequence[Atom],
    caps: Reasoning,
) -> str:
    """The values that the listed terms take when their rules fire."""
    own, witnesses = [rules[number] for number in listed], []
    for rule, (number, terms) in zip(own, listed.items(), strict=True):
        guard = [Part.of(head) for head in rule.defines if head.is_false_fact]
        witnesses.append(replace(rule, body=(*guard, *rule.body)).with_head(Atom("#witness", (str(number), *terms))))
    # A false fact is derived only if some rule asks for it on behalf of a goal.
    needed = rules if any(rule.defines[0].is_false_fact for rule in own) else [*own, *feeding(rules, own)]
    questions = "".join(f"_question({','.join(goal.terms)}).\n" for goal in goals if goal.is_false_fact)
    part = Program(replace(whole.theory, rules=tuple(dict.fromkeys(needed))), evidence)
    for program in (part, whole):  # a part can have several answers where the whole has one
        data = questions + program.data(program.evidence, np.arange(len(evidence.vocabulary.entities)))
        [answer] = solve("only_answer", program.code(prune=False, extra=witnesses), [data], caps)
        if answer is not None:
            return answer
    return ""
