"""Verdicts: what holds in every answer set of a theory with some evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from neurosym.data.facts import Facts, Triples, Vocabulary
from neurosym.reasoning.clingo.answers import answered_facts
from neurosym.reasoning.clingo.groups import solving_groups
from neurosym.reasoning.clingo.program import FalseFacts, Program
from neurosym.reasoning.clingo.solver import solve
from neurosym.reasoning.clingo.witnesses import witness_rule
from neurosym.reasoning.findings import Findings, clashes, conflicts_and_breaches
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

Verdicts = NDArray[np.str_]
VERDICTS = ("unknown", "true", "false", "conflict")  # at true + 2 × false

_SHOW_ASKED = "".join(f"#show {p}(S,R,O) : _question(S,R,O), {p}(S,R,O).\n" for p in ("fact", "_false"))
_SHOW_CONFLICTS = "#show _conflict(S,R,O) : _false(S,R,O), fact(S,R,O).\n"
_SHOW_DENIED = "#show _false(S,R,O) : _false(S,R,O), fact(S,R,O).\n"


@dataclass(frozen=True, eq=False)
class Closure:
    """The evidence and what was deduced from it."""

    facts: Facts
    find: Callable[[], Findings]
    by_worlds: bool
    """The program has choices, so a verdict may have no proof by rules alone."""

    @cached_property
    def findings(self) -> Findings:
        """Found on request, since their witnesses take another search."""
        return self.find()

    def proven(self, vocabulary: Vocabulary) -> Triples:
        """The facts with the verdict `true` whose labels the vocabulary has, in its ids and sorted."""
        facts = self.facts.within(vocabulary).distinct()
        return facts[facts.labels & ~facts.among(facts[~facts.labels])].triples

    def verdicts(self, questions: Triples) -> Verdicts:
        asked = questions.over(self.facts.vocabulary)
        true, false = (asked.among(self.facts[self.facts.labels == label]) for label in (True, False))
        return np.array(VERDICTS)[true + 2 * false]


def decide(theory: Theory, evidence: Facts, questions: Triples, caps: Reasoning) -> Closure:
    """Enough consequences to give each of the questions its verdict."""
    return _consequences(Program(theory, evidence), evidence, questions, _SHOW_ASKED, caps)


def derive(theory: Theory, evidence: Facts, caps: Reasoning, false: FalseFacts = "asked") -> Closure:
    """Every true fact that follows, and as many of the false ones as `false` says."""
    shows = "#show fact/3.\n" + (_SHOW_DENIED if false == "asked" else "#show _false/3.\n")
    return _consequences(Program(theory, evidence, false), evidence, evidence.triples[:0], shows, caps)


def new_facts(consequences: Closure, theory: Theory, evidence: Facts, false: bool) -> Facts:
    """The deduced facts that are neither observed nor in conflict, in order."""
    facts = consequences.facts
    conflicts = facts[facts.labels & facts.among(facts[~facts.labels])]
    unwanted = facts.among(Facts.join([evidence.over(facts.vocabulary), conflicts]))
    auxiliary = facts.vocabulary.relations.isin(theory.auxiliary)[facts.relations]
    return facts[(facts.labels | false) & ~unwanted & ~auxiliary].distinct()


def _consequences(program: Program, evidence: Facts, questions: Triples, shows: str, caps: Reasoning) -> Closure:
    if not program.rules:
        return Closure(evidence, Findings, by_worlds=False)
    groups = solving_groups(program, evidence, questions)
    inputs = [program.data(group.evidence, group.entities, group.questions) for group in groups]
    by_worlds = program.theory.has_choices
    if not by_worlds:
        witnesses = [witness_rule(rule, number) for number, rule in enumerate(program.constraints)]
        answers = solve("only_answer", program.code(False, witnesses) + shows + _SHOW_CONFLICTS, inputs, caps)
        by_worlds = None in answers  # a loop through negation is a choice too
    if by_worlds:
        answers = solve("cautious", program.code(prune=True) + shows, inputs, caps)
    answer = "".join(filter(None, answers))
    impossible = [group for group, found in zip(groups, answers, strict=True) if found is None]
    find = (
        partial(clashes, program, impossible, caps)
        if by_worlds
        else partial(conflicts_and_breaches, program, evidence, answer, caps)
    )
    derived = answered_facts(answer, evidence.vocabulary)
    return Closure(Facts.join([evidence.over(derived.vocabulary), derived]), find, by_worlds)
