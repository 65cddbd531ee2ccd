"""The facts that a constraint forbids: those that would break it, if they were added to the evidence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from neurosym.data.facts import Facts, Mask, Triples
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.deduction import decide
from neurosym.rules.dependencies import feeding, key
from neurosym.rules.syntax import HOLE, Atom, Part, Rule
from neurosym.rules.terms import is_variable, variables
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

# As clingo prints `#count{Y : r(X,Y)} > 2`.
_AT_MOST = re.compile(rf"(?P<limit>[^{{<>=]+) (?P<sign><=?) (?P<count>#count \{{ (?P<counted>\w+): {HOLE} \}})")


def forbidden(theory: Theory, evidence: Facts, candidates: Triples, caps: Reasoning) -> Mask:
    """Which would break a constraint, by themselves or by what follows from them. Each is tried alone.

    A candidate that the rules deny may be among them.
    """
    rules = Program(theory, evidence).rules
    # Reasoning back from a fact is sound only if nothing but a constraint makes that fact false.
    without_denials = not any(atom.is_false_fact for rule in rules if not _denies(rule) for atom in rule.reads)
    if not (barring := barring_rules(rules, through_facts=without_denials)):
        return np.zeros(len(candidates), dtype=bool)
    kept = [rule for rule in (theory.monotone() if theory.has_choices else theory).rules if rule.head]
    if without_denials:
        kept, evidence = [rule for rule in kept if not _denies(rule)], evidence[evidence.labels]
        theory = replace(theory, closed={})
    verdicts = decide(replace(theory, rules=(*kept, *barring)), evidence, candidates, caps).verdicts(candidates)
    return np.asarray(np.isin(verdicts, ["false", "conflict"]) & ~candidates.among(evidence))


def _denies(rule: Rule) -> bool:
    return rule.conclusion is not None and rule.conclusion.is_false_fact


def with_barring(theory: Theory, evidence: Facts) -> Theory:
    """A theory that also denies what its constraints forbid."""
    return replace(theory, rules=(*theory.rules, *barring_rules(Program(theory, evidence).rules)))


def barring_rules(rules: Sequence[Rule], through_facts: bool = False) -> list[Rule]:
    """Rules that deny a fact if, added to the others, it would complete the body of a constraint.

    They reason backwards through helper predicates, such as the types that a domain or a range gives, and with
    `through_facts` through the rules that derive facts too.
    """
    constraints, derivations = [rule for rule in rules if not rule.head], [rule for rule in rules if rule.conclusion]
    helpers = [rule for rule in derivations if rule.defines[0].is_simple and not rule.defines[0].is_false_fact]
    if not through_facts:
        helpers = [rule for rule in helpers if not rule.defines[0].is_fact]
    found = [each for rule in (*constraints, *feeding(helpers, constraints)) for each in _backwards(rule, derivations)]
    found += [each for rule in constraints for each in _one_too_many(rule)]
    denials = [rule for rule in found if rule.defines[0].is_fact]
    return [*denials, *feeding([rule for rule in found if not rule.defines[0].is_fact], denials)]


def _backwards(rule: Rule, derivations: Sequence[Rule]) -> Iterator[Rule]:
    """For each premise, a rule that bars it where the others hold and the conclusion is barred."""
    absent = [part for part in rule.body if not part.plain and part.atoms]
    reader = replace(rule, body=tuple(absent))
    changing = {key(atom) for each in (reader, *feeding(derivations, [reader])) for atom in each.reads}
    for position, part in enumerate(rule.body):
        atom = part.plain and _named(part.plain)
        if not atom or not atom.is_simple or atom.is_false_fact or atom.signature == "entity/1":
            continue
        if atom.predicate.startswith("#") or changing & {key(atom), (atom.signature, None, True)}:
            continue  # adding it might also supply what the constraint finds missing
        body = [*rule.body[:position], *rule.body[position + 1 :], *map(Part.of, map(_barred, rule.defines))]
        bound = {term for each in body if each.plain for term in each.plain.terms}
        ends = atom.terms[::2] if atom.is_fact else atom.terms
        if atom.is_fact and is_variable(atom.terms[1]) and atom.terms[1] not in bound:
            body.append(Part.of(Atom("#asked", atom.terms)))
        body += [Part.of(Atom("entity", (term,))) for term in ends if is_variable(term) and term not in bound]
        yield Rule(Part.of(_barred(atom)), tuple(body), rule.place)


def _one_too_many(constraint: Rule) -> Iterator[Rule]:
    """Where it limits how many objects or subjects a relation has, a rule that bars another once the limit is met."""
    for position, part in enumerate(constraint.body):
        if not (match := _AT_MOST.fullmatch(part.text)):
            continue
        [atom], rest = part.atoms, [*constraint.body[:position], *constraint.body[position + 1 :]]
        outer = {name for each in rest for name in variables(each.code())}
        if atom.relation and atom.true and atom.is_simple and set(variables(atom.code())) - outer == {match["counted"]}:
            limit = match["limit"] if match["sign"] == "<" else f"({match['limit']})-1"
            new, is_met = atom.bound({match["counted"]: "__New"}), Part(f"{limit} <= {match['count']}", part.atoms)
            body = (*rest, is_met, Part.of(Atom("entity", ("__New",))), Part(f"not {HOLE}", (new,)))
            yield Rule(Part.of(_barred(new)), body, constraint.place)


def _named(atom: Atom) -> Atom:
    """With a variable of its own for each `_`."""
    return replace(atom, terms=tuple(f"__Any{n}" if term == "_" else term for n, term in enumerate(atom.terms)))


def _barred(atom: Atom) -> Atom:
    if atom.is_fact:
        return replace(atom, true=False)
    return Atom(f"#barred_{atom.code().partition('(')[0]}", atom.terms)
