"""No fact is a premise of its own support."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import count

from neurosym.data.facts import Facts
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.solver import capped
from neurosym.reasoning.clingo.witnesses import explicit
from neurosym.reasoning.problems import problem_of, rules_behind
from neurosym.reasoning.search.needs import indispensable
from neurosym.rules.dependencies import feeding, key
from neurosym.rules.syntax import HOLE, Atom, Part, Rule
from neurosym.rules.terms import variables
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

_AGGREGATE = re.compile(r"#(count|sum|min|max)")


def _may_be(atom: Atom, head: Atom) -> bool:
    same_relation = atom.relation == head.relation or None in (atom.relation, head.relation)
    return atom.is_fact and atom.true == head.true and same_relation


def _differs(atom: Atom, head: Atom) -> str:
    pairs = [(one, other) for one, other in zip(atom.terms, head.terms, strict=True) if one != other]
    if len(pairs) == 1:  # the search can test this form by itself
        return " != ".join(pairs[0])
    return f"({','.join(atom.terms)}) != ({','.join(head.terms)})"


def without_own_premise(rule: Rule) -> Rule:
    """The rule, firing only where its conclusion is not among the facts that its body reads or counts."""
    if not any(_may_be(atom, rule.defines[0]) for atom in rule.reads):
        return rule
    rule = explicit(rule)
    head, body = rule.defines[0], rule.body
    if set(variables(",".join(head.terms))) <= {term for atom in rule.premises for term in atom.terms}:
        body = tuple(_not_counting(part, head) if _AGGREGATE.search(part.text) else part for part in body)
    return replace(rule, body=(*body, *(Part(_differs(atom, head)) for atom in rule.premises if _may_be(atom, head))))


def _not_counting(aggregate: Part, head: Atom) -> Part:
    fresh = (f"__L{i}" for i in count())
    text, *rest = aggregate.text.split(HOLE)
    atoms = []
    for atom, after in zip(aggregate.atoms, rest, strict=True):
        if _may_be(atom, head) and not text.endswith("not "):
            atom = replace(atom, terms=tuple(next(fresh) if term == "_" else term for term in atom.terms))
            after = f", {_differs(atom, head)}{after}"
        text += HOLE + after
        atoms.append(atom)
    return Part(text, tuple(atoms))


def reaching_themselves(rules: dict[int, Rule], helpers: Sequence[Rule]) -> dict[int, Rule]:
    """Those that read their own relation through the helpers."""
    helped = {key(atom) for helper in helpers for atom in helper.defines}
    return {
        number: rule
        for number, rule in rules.items()
        if any(key(atom) in helped or not atom.relation for atom in rule.premises)
        if any(_may_be(atom, rule.defines[0]) for helper in feeding(helpers, [rule]) for atom in helper.premises)
    }


def circular(theory: Theory, evidence: Facts, goals: Sequence[tuple[Atom, Atom]], caps: Reasoning) -> list[bool]:
    """For each goal and observed fact, whether every proof of the goal rests on that fact."""
    program, wanted = Program(theory, evidence), [goal for goal, _ in goals]
    problem = problem_of(program, rules_behind(program, wanted), evidence, wanted, caps, "in rounds")
    return capped(partial(indispensable, problem, goals), caps)
