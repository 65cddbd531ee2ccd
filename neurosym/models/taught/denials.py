"""False facts that no closure lists: those of rules that deny too much, and those that would break a constraint."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from neurosym.data.facts import Facts, Triples
from neurosym.models.logic import Logic
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.deduction import decide
from neurosym.rules.dependencies import feeding, key
from neurosym.rules.syntax import Atom, Part, Rule
from neurosym.rules.terms import is_variable

CANDIDATES_PER_FACT = 8
FEWEST_CANDIDATES, MOST_CANDIDATES = 20_000, 200_000


def denied_candidates(logic: Logic, derived: Facts, candidates: Triples | None = None) -> Facts:
    """None of them is among the `derived` facts."""
    train, barring = logic.evidence, _barring(Program(logic.theory, logic.evidence).rules)
    if not barring and not logic.held_back:
        return train[:0]
    if candidates is None:
        size = np.clip(CANDIDATES_PER_FACT * len(train), FEWEST_CANDIDATES, MOST_CANDIDATES)
        candidates = _candidates(train[train.labels], int(size))
    candidates = candidates[~candidates.among(derived)]
    denied = np.zeros(len(candidates), dtype=bool)
    if logic.held_back:
        denied |= logic.verdicts_of(candidates) == "false"
    if barring:
        settled = logic.theory.monotone() if logic.derived.by_worlds else logic.theory
        theory = replace(settled, rules=(*(rule for rule in settled.rules if rule.head), *barring))
        denied |= decide(theory, train, candidates, logic.caps).verdicts(candidates) == "false"
    return Facts(train.vocabulary, candidates.ids[denied], np.zeros(denied.sum(), dtype=bool))


def _candidates(true: Facts, size: int) -> Triples:
    """What a model is apt to believe: a fact reversed, a loop, or a fact with one end replaced.

    The new end is a neighbour of either old one, or any entity.
    """
    if not len(true):
        return true.triples
    random, entities = np.random.default_rng(0), len(true.vocabulary.entities)
    ids, rows = true.sorted().ids[random.integers(len(true), size=size)], np.arange(size)
    links = np.unique(true.both_ways()[:, ::2], axis=0)
    near = ids[rows, 2 * random.integers(2, size=size)]
    neighbours = links[random.integers(links[:, 0].searchsorted(near), links[:, 0].searchsorted(near, "right")), 1]
    changed = ids.copy()
    changed[rows, 2 * random.integers(2, size=size)] = np.where(
        rows % 2, neighbours, random.integers(entities, size=size)
    )
    few = ids[: size // 2]
    every = np.concatenate([changed, few[:, ::-1], few[:, [0, 1, 0]], few[:, [2, 1, 2]]])
    return Triples(true.vocabulary, np.unique(every, axis=0))


def _barring(rules: Sequence[Rule]) -> list[Rule]:
    """Rules that deny a fact if, added to the others, it would complete the body of a constraint.

    They reason backwards through helper predicates, such as the types that a domain or a range gives.
    """
    constraints, derivations = [rule for rule in rules if not rule.head], [rule for rule in rules if rule.conclusion]
    helpers = [rule for rule in derivations if not rule.defines[0].is_fact and rule.defines[0].is_simple]
    found = [each for rule in (*constraints, *feeding(helpers, constraints)) for each in _backwards(rule, derivations)]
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


def _named(atom: Atom) -> Atom:
    """With a variable of its own for each `_`."""
    return replace(atom, terms=tuple(f"__Any{n}" if term == "_" else term for n, term in enumerate(atom.terms)))


def _barred(atom: Atom) -> Atom:
    if atom.is_fact:
        return replace(atom, true=False)
    return Atom(f"#barred_{atom.code().partition('(')[0]}", atom.terms)
