"""Rules with confidences, each applied once to the observed facts."""

from dataclasses import dataclass

import numpy as np

from neurosym.data.facts import Facts, Ids, Scores, Triples
from neurosym.reasoning.proofs import prove
from neurosym.reasoning.statistics import derived_once
from neurosym.rules.library import RuleFile
from neurosym.rules.syntax import Atom, Rule
from neurosym.rules.terms import is_constant, to_term
from neurosym.rules.theory import Theory, build_theory
from neurosym.settings import Reasoning


@dataclass(frozen=True, eq=False)
class Applied:
    evidence: Facts
    rules: list[Rule]
    confidence: Scores
    support: Ids
    derived: Triples
    numbers: Ids
    """Of the rule behind each derived fact."""

    def reason(self, number: int, triple: Triples) -> str:
        """The rule, and the observed facts from which it derives the triple."""
        rule, terms = self.rules[number], map(to_term, triple.frame().iloc[0])
        marked = Atom("#numbered", (str(number), *rule.defines[0].terms))
        wanted = Atom(marked.predicate, (str(number), *terms))
        proof = prove(Theory((rule.with_head(marked),)), self.evidence, [wanted], Reasoning()).get(wanted)
        return f"{self.confidence[number]:.3f}  {rule}" + (
            f"\n       from {', '.join(proof.observed())}" if proof else ""
        )


def apply_once(
    file: RuleFile, weights: dict[int, tuple[float, int]], evidence: Facts, constants: bool
) -> tuple[Applied | None, int]:
    """The rules that can derive a true fact, if any, and how many cannot. Without `constants`, none names an entity.

    `weights` has the confidence and support on each line that gives them.
    """
    if not weights:
        return None, 0

    def weight(rule: Rule) -> tuple[float, int] | None:
        lines = range(rule.place.line, rule.place.line + rule.place.text.count("\n") + 1)
        return next((weights[line] for line in lines if line in weights), None)

    caps = Reasoning(min_confidence=0, min_support=0)
    theory = build_theory([file], evidence.vocabulary, caps)
    rules = [
        rule
        for rule in theory.rules
        if rule.place.file == file.shown_path and weight(rule)
        if rule.conclusion and rule.conclusion.is_fact and rule.conclusion.true
        if constants or not any(is_constant(end) for atom in rule.defines + rule.reads for end in atom.terms[::2])
    ]
    idle = len(weights) - len({rule.place.line for rule in rules})
    if not rules:
        return None, idle
    numbers, derived = derived_once(theory, dict(enumerate(rules)), evidence, caps)
    known = ((derived := derived.over(evidence.vocabulary)).ids >= 0).all(axis=1)
    confidence, support = np.array(list(map(weight, rules))).T
    return Applied(evidence, rules, confidence, support.astype(np.int64), derived[known], numbers[known]), idle
