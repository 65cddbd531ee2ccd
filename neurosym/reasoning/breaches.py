"""Which rules some added facts would break, apart from those that the evidence breaks already."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from neurosym.data.facts import Facts
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.solver import capped, solve
from neurosym.reasoning.clingo.witnesses import witness_rule
from neurosym.reasoning.proofs import prove
from neurosym.reasoning.search.breaches import Listing, new_breaches
from neurosym.rules.dependencies import feeding
from neurosym.rules.syntax import Part, Rule
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning


@dataclass(frozen=True)
class Breach:
    rule: str
    culprits: tuple[int, ...]
    """The added facts behind it, by position."""
    witnesses: tuple[str, ...]


def is_definite(rule: Rule) -> bool:
    """It neither guesses, nor counts, nor reads the absence of a fact. A list of predictions is never complete."""
    return not rule.is_choice and all(part.plain or not part.atoms for part in rule.body)


class Breaches:
    def __init__(self, theory: Theory, evidence: Facts, caps: Reasoning) -> None:
        self.evidence, self.caps = evidence, caps
        definite = list(filter(is_definite, theory.rules))
        constraints = [rule for rule in definite if not rule.head]
        denials = {_as_constraint(rule): rule for rule in definite if _denies_by_true_facts(rule)}
        # A denial is tried on the facts as they stand: the closure of many wrong predictions can be vast.
        helpers = [replace(rule, body=tuple(Part.of(a) for a in rule.premises if not a.is_fact)) for rule in denials]
        self.derivations = feeding(definite, constraints + helpers)
        self.written = {rule: rule for rule in constraints} | denials
        self.theory = replace(theory, rules=(*self.derivations, *self.written), closed={})

    def caused_by(self, added: Facts) -> list[Breach]:
        """Enough to show each added fact with each rule that it helps to break."""
        if not self.written or not len(added):
            return []
        both = Facts.join([self.evidence, added])
        new = capped(partial(new_breaches, self._in_evidence, self._in(both)), self.caps)
        new = [fired for fired in new if fired.rule in self.written]
        premises = list(dict.fromkeys(atom for fired in new for atom in fired.premises))
        leaves = {atom: [str(atom)] for atom in premises if atom.is_fact}
        if self.derivations and premises:
            leaves = {atom: proof.observed() for atom, proof in prove(self.theory, both, premises, self.caps).items()}
        positions = {str(atom): position for position, atom in enumerate(Program(self.theory, both).atoms(added))}
        found = []
        for fired in new:
            facts = dict.fromkeys(
                leaf for atom in fired.premises if atom.predicate != "entity" for leaf in leaves.get(atom, [])
            )
            witnesses = tuple(f"{fact}  [{'predicted' if fact in positions else 'observed'}]" for fact in facts)
            culprits = tuple(positions[fact] for fact in facts if fact in positions)
            found.append(Breach(f"{fired.rule.place}  {self.written[fired.rule]}", culprits, witnesses))
        return found

    @cached_property
    def _in_evidence(self) -> Listing:
        return self._in(self.evidence)

    def _in(self, facts: Facts) -> Listing:
        program = Program(self.theory, facts)
        witnesses = [witness_rule(rule, number) for number, rule in enumerate(program.constraints)]
        data = program.data(program.evidence, np.arange(len(program.vocabulary.entities)))
        [answer] = solve("only_answer", program.code(False, witnesses), [data], self.caps)
        return program.constraints, answer or ""


def _denies_by_true_facts(rule: Rule) -> bool:
    head, premises = rule.conclusion, rule.premises
    is_denial = head is not None and head.is_false_fact
    return is_denial and all(atom.true for atom in premises) and any(atom.predicate != "entity" for atom in premises)


def _as_constraint(denial: Rule) -> Rule:
    return replace(denial, head=None, body=(Part.of(replace(denial.defines[0], true=True)), *denial.body))
