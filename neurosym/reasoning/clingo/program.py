"""Write a theory and its facts as clingo text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from neurosym.data.facts import Facts, Ids, Triples
from neurosym.errors import Place
from neurosym.reasoning.clingo.arithmetic import check_numbers, overflow_checks
from neurosym.reasoning.clingo.rewriting import guarded, linearised, sweep, tabulated
from neurosym.reasoning.clingo.shortcuts import FEWEST_TO_THIN, are_shortcuts
from neurosym.rules.dependencies import GIVEN_TYPE, applicable, key, relation_key
from neurosym.rules.syntax import HOLE, Atom, Part, Rule, fact
from neurosym.rules.terms import to_term
from neurosym.rules.theory import Theory
from neurosym.rules.types import has_type

# Which false facts are derived: those asked about; also those that need no rule that sweeps the entities; or all.
FalseFacts = Literal["asked", "narrow", "all"]


class Program:
    """The rules that can fire on some evidence, and the part of the evidence that they concern."""

    def __init__(self, theory: Theory, evidence: Facts, false: FalseFacts = "asked") -> None:
        self.theory, self.vocabulary, self.false = theory, evidence.vocabulary, false
        relations = self.vocabulary.relations
        kinds = np.unique(2 * evidence.relations + evidence.labels)
        given = [relation_key(relations[kind // 2], bool(kind % 2)) for kind in kinds]
        if theory.types:
            given.append(GIVEN_TYPE)
        rules = [*theory.rules, *_closures(theory), *_helper_clashes(theory.rules)]
        self.rules = applicable(
            rules, [*given, *(key(Atom(name, ("S", "R", "O"))) for name in ("#observed", "#asked"))]
        )
        facts = [atom for rule in self.rules for atom in rule.defines + rule.reads if atom.is_fact]
        named = {atom.relation for atom in facts}
        self.evidence = evidence if None in named else evidence[relations.isin(named)[evidence.relations]]
        check_numbers(self.rules, self.evidence)
        self._derivations, self._stepped = linearised([r for r in self.rules if r.head], set(theory.closed))

    @property
    def constraints(self) -> list[Rule]:
        return [rule for rule in self.rules if not rule.head]

    def code(self, prune: bool, extra: Sequence[Rule] = ()) -> str:
        """The rules. With `prune`, constraints and conflicts rule out worlds; otherwise they are left out."""
        rules = [*self._derivations, *self.constraints]
        if self.false != "all":
            denials = [rule for rule in rules if rule.conclusion and rule.conclusion.is_false_fact]
            rules = guarded(rules) + [rule for rule in denials if self.false == "narrow" and not sweep(rule)]
        rules = [rule for rule in rules if prune or rule.head]
        text = "".join(rule.code() for rule in tabulated([*rules, *extra])) + overflow_checks([*rules, *extra])
        arities = {len(atom.terms) for rule in extra for atom in rule.defines if atom.predicate == "#witness"}
        shows = "".join(f"#show _witness/{arity}.\n" for arity in sorted(arities))
        return text + (":- fact(S,R,O), _false(S,R,O).\n" if prune else "") + "#show.\n" + shows

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray]:
        entities, relations = (np.array([to_term(x) for x in axis], dtype=object) for axis in self.vocabulary.axes[:2])
        return entities, relations

    def arguments(self, triples: Triples) -> Iterable[tuple[str, str, str]]:
        entities, relations = self._terms
        return zip(entities[triples.subjects], relations[triples.relations], entities[triples.objects], strict=True)

    def atoms(self, facts: Facts) -> list[Atom]:
        return [fact(*terms, true) for terms, true in zip(self.arguments(facts), facts.labels.tolist(), strict=True)]

    def statements(self, facts: Facts) -> list[str]:
        """Each observed fact as clingo text, without its full stop."""
        names = [
            "_observed" if relation in self.theory.closed else "_step" if relation in self._stepped else "fact"
            for relation in self.vocabulary.relations
        ]
        predicates = np.array([*names, "_false"], dtype=object)[np.where(facts.labels, facts.relations, -1)]
        return [f"{name}({s},{r},{o})" for name, (s, r, o) in zip(predicates, self.arguments(facts), strict=True)]

    def data(self, facts: Facts, entities: Ids, questions: Triples | None = None) -> str:
        steps = np.flatnonzero(facts.labels & self.vocabulary.relations.isin(self._stepped)[facts.relations])
        if len(steps) > FEWEST_TO_THIN:
            facts = facts[np.delete(np.arange(len(facts)), steps[are_shortcuts(facts[steps])])]
        lines = self.statements(facts)
        if self._reads_entities:
            inside = entities[~self.vocabulary.entities[entities].isin(self.theory.outsiders)]
            lines += [f"is_entity({term})" for term in self._terms[0][inside]]
        lines += self.type_statements(entities)
        if questions is not None:
            lines += [f"_question({s},{r},{o})" for s, r, o in self.arguments(questions)]
        return ".\n".join([*lines, "_asked(S,R,O) :- _question(S,R,O).\n"])

    def type_statements(self, entities: Ids) -> list[str]:
        """The given types of these entities, likewise."""
        if not self._types:
            return []
        return [each for entity in self.vocabulary.entities[entities] for each in self._types.get(entity, ())]

    @cached_property
    def _types(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for entity, kind in self.theory.types:
            found.setdefault(entity, []).append(has_type(to_term(entity), to_term(kind)).code())
        return found

    @cached_property
    def _reads_entities(self) -> bool:
        return any(atom.signature == "entity/1" for rule in self.rules for atom in rule.reads)


def closing_rule(relation: str, place: Place) -> Rule:
    """A closed relation is false wherever it is not derived."""
    holds = fact("X", to_term(relation), "Y")
    pairs = (Part.of(Atom("entity", ("X",))), Part.of(Atom("entity", ("Y",))))
    return Rule(Part.of(replace(holds, true=False)), (*pairs, Part(f"not {HOLE}", (holds,))), place)


def _closures(theory: Theory) -> Iterable[Rule]:
    """The observed facts of a closed relation have to be derived."""
    for relation, place in theory.closed.items():
        yield (rule := closing_rule(relation, place))
        yield Rule(None, (Part.of(Atom("#observed", rule.defines[0].terms)), rule.body[-1]), place)


def _helper_clashes(rules: Sequence[Rule]) -> Iterable[Rule]:
    """`p` with `-p` breaks a constraint, for predicates that are not relations."""
    denied = {(a.predicate, len(a.terms)): rule.place for rule in rules for a in rule.defines if not a.true}
    denied.pop(("fact", 3), None)
    for (predicate, arity), place in denied.items():
        terms = tuple(f"X{i}" for i in range(arity))
        yield Rule(None, tuple(Part.of(Atom(predicate, terms, true)) for true in (True, False)), place)
