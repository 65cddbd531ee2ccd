"""Record how a rule fired. The grounder drops satisfied bodies, so the program itself has to keep them."""

import re
from dataclasses import dataclass, replace
from itertools import count, islice

from neurosym.rules.syntax import Atom, Part, Rule
from neurosym.rules.terms import is_constant, is_variable, variables

_VARIES = re.compile(r"\b_\b|\.\.")


@dataclass(frozen=True)
class Firing:
    """A rule with values for its variables."""

    rule: Rule
    conclusion: Atom | None
    premises: tuple[Atom, ...]

    def conditions(self) -> list[str]:
        """The rest of the body that concerns facts: what is absent, and what is counted."""
        pairs = zip(_recorded(self.rule), filter(None, (self.conclusion, *self.premises)), strict=True)
        binding = {t: v for a, b in pairs for t, v in zip(a.terms, b.terms, strict=True) if is_variable(t)}
        return [str(part.bound(binding)) for part in self.rule.body if part.atoms and not part.plain]


def _recorded(rule: Rule) -> list[Atom]:
    return [rule.conclusion, *rule.premises] if rule.conclusion else rule.premises


def witness_rule(rule: Rule, number: int) -> Rule:
    """A rule that derives `_witness(number, terms of the conclusion and premises…)` whenever `rule` fires."""
    named = explicit(rule)
    return named.with_head(Atom("#witness", (str(number), *(t for atom in _recorded(named) for t in atom.terms))))


def explicit(rule: Rule) -> Rule:
    """The same rule, in which each term of the conclusion and the premises has one value when it fires."""
    taken = set(variables(rule.code()))
    fresh = (name for i in count() if (name := f"__A{i}") not in taken)
    assignments: list[Part] = []

    def named(atom: Atom) -> Atom:
        """`_` and intervals would take different values in the witness and in the body."""
        terms = tuple(next(fresh) if _VARIES.search(term) and not is_constant(term) else term for term in atom.terms)
        pairs = zip(terms, atom.terms, strict=True)
        assignments.extend(Part(f"{new} = {old}") for new, old in pairs if old not in (new, "_"))
        return replace(atom, terms=terms)

    head = rule.conclusion and named(rule.conclusion)
    body = [Part.of(named(part.plain)) if part.plain else part for part in rule.body]
    return replace(rule, head=Part.of(head) if head else None, body=(*body, *assignments))


def firing(rule: Rule, terms: list[str]) -> Firing:
    values = iter(terms)
    atoms = [Atom(atom.predicate, tuple(islice(values, len(atom.terms))), atom.true) for atom in _recorded(rule)]
    return Firing(rule, atoms[0], tuple(atoms[1:])) if rule.conclusion else Firing(rule, None, tuple(atoms))


def rows(answer: str, name: str) -> list[list[str]]:
    """The arguments of each atom called `name`."""
    return list(map(arguments, re.findall(rf"\n{name},([^\n]*)", answer)))


def arguments(line: str) -> list[str]:
    if "(" not in line:
        return line.split(",")
    found: list[str] = []
    for piece in line.split(","):
        if found and found[-1].count("(") > found[-1].count(")"):
            found[-1] += "," + piece
        else:
            found.append(piece)
    return found
