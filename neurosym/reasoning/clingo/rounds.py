"""A program that applies its rules round by round, so that each fact is first derived at the depth of its proof."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.rewriting import tabulated
from neurosym.rules.dependencies import BUILT_IN, key
from neurosym.rules.syntax import Atom, Part, Rule


def _staged(stage: str, atom: Atom, *first: str) -> Atom:
    return Atom(f"#{stage}_{atom.code().partition('(')[0]}", (*first, *atom.terms))


def round_program(program: Program, rules: Sequence[Rule]) -> tuple[str, str]:
    """The code and the data for the worker's task `rounds`.

    It shows `_numbered(round × rules + rule, S, R, O)` for each rule that derives a true fact in its first round.
    """
    derivable = {key(rule.defines[0]) for rule in rules}
    first = [_applied(rule, number, None) for number, rule in enumerate(rules)]
    later = [
        _applied(rule, number, position)
        for number, rule in enumerate(rules)
        for position, part in enumerate(rule.body)
        if part.plain and any(_may_match(key(part.plain), each) for each in derivable)
    ]
    heads = {(atom.predicate, atom.true, len(atom.terms)) for rule in rules for atom in rule.defines}
    general = [Atom(predicate, tuple(f"X{i}" for i in range(arity)), true) for predicate, true, arity in sorted(heads)]
    parts = {
        "first": "".join(rule.code() for rule in tabulated(first, "first")),
        "later": "".join(rule.code() for rule in tabulated(later, "later")),
        "select": "".join(map(_selection, general)),
        "commit": "".join(f"{_staged('had', atom).code()} :- {_staged('new', atom, 't').code()}.\n" for atom in general)
        + f"_numbered({len(rules)}*t+I,S,R,O) :- _new_fact(t,S,R,O), _by_fact(I,t,S,R,O).\n",
    }
    # What a rule counts, or needs to be absent, it reads from the finished closure.
    is_monotone = all(rule.is_monotone for rule in rules)
    code = "#show.\n" if is_monotone else program.code(prune=False)
    code += "#show _numbered/4.\n" + "".join(f"#program {name}(t).\n{text}" for name, text in parts.items())
    observed, entities = program.evidence, np.arange(len(program.vocabulary.entities))
    return code, "".join(_had(program)) + program.data(observed[:0] if is_monotone else observed, entities)


def _may_match(premise: tuple[str, str | None, bool], head: tuple[str, str | None, bool]) -> bool:
    return premise[::2] == head[::2] and (None in (premise[1], head[1]) or premise[1] == head[1])


def _applied(rule: Rule, number: int, newest: int | None) -> Rule:
    """With the premise at `newest` from the last round, since any other firing has been seen before."""

    def staged(position: int, part: Part) -> Part:
        if not part.plain or part.plain.signature in BUILT_IN:
            return part
        return Part.of(_staged("new", part.plain, "t-1") if position == newest else _staged("had", part.plain))

    body = tuple(staged(position, part) for position, part in enumerate(rule.body))
    return replace(rule, body=body).with_head(_staged("by", rule.defines[0], str(number), "t"))


def _selection(atom: Atom) -> str:
    new, derived, had = _staged("new", atom, "t"), _staged("by", atom, "I", "t"), _staged("had", atom)
    return f"{new.code()} :- {derived.code()}, not {had.code()}.\n_more(t) :- {new.code()}.\n"


def _had(program: Program) -> Iterator[str]:
    facts = program.evidence
    for (s, r, o), true in zip(program.arguments(facts), facts.labels.tolist(), strict=True):
        yield f"_had_{'fact' if true else '_false'}({s},{r},{o}).\n"
    for statement in program.type_statements(np.arange(len(program.vocabulary.entities))):
        yield f"_had_{statement}.\n"
