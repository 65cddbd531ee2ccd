"""Rules with confidences, each applied once to the observed facts."""

from dataclasses import dataclass

from neurosym.data.facts import Facts, Ids, Triples
from neurosym.reasoning.given import GivenRules
from neurosym.reasoning.proofs import prove
from neurosym.reasoning.statistics import derived_once
from neurosym.rules.library import RuleFile
from neurosym.rules.syntax import Atom, Rule
from neurosym.rules.terms import is_constant, to_term
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning


@dataclass(frozen=True, eq=False)
class Applied:
    evidence: Facts
    rules: list[Rule]
    derived: Triples
    numbers: Ids
    """Of the rule behind each derived fact."""

    def premises(self, rule: Rule, triple: Triples) -> list[str]:
        """The observed facts from which the rule derives the triple."""
        marked = rule.with_head(Atom("#numbered", ("0", *rule.defines[0].terms)))
        wanted = Atom("#numbered", ("0", *map(to_term, triple.frame().iloc[0])))
        proof = prove(Theory((marked,)), self.evidence, [wanted], Reasoning()).get(wanted)
        return list(proof.observed()) if proof else []


def apply_once(file: RuleFile, evidence: Facts, constants: bool) -> Applied | None:
    """The rules that can derive a true fact, if there are any. Without `constants`, none names an entity."""
    caps = Reasoning(min_confidence=0, min_support=0)
    theory = GivenRules((file,), caps).theory(evidence.vocabulary, evidence)
    rules = [
        rule
        for rule in theory.rules
        if rule.confidence is not None and rule.conclusion and rule.conclusion.is_fact and rule.conclusion.true
        if constants or not any(is_constant(end) for atom in rule.defines + rule.reads for end in atom.terms[::2])
    ]
    if not rules:
        return None
    numbers, derived = derived_once(theory, dict(enumerate(rules)), evidence, caps)
    known = ((derived := derived.over(evidence.vocabulary)).ids >= 0).all(axis=1)
    return Applied(evidence, rules, derived[known], numbers[known])
