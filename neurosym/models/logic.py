"""Logic as a predictor."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from neurosym.data.facts import Facts, Ids, Mask, Scores, Triples
from neurosym.data.groups import entity_groups
from neurosym.evaluation.candidates import Sparse, Values
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.ranking import Answers
from neurosym.progress import part
from neurosym.reasoning.clingo.program import FalseFacts, Program
from neurosym.reasoning.clingo.rewriting import sweep
from neurosym.reasoning.deduction import Closure, Verdicts, decide, derive
from neurosym.rules.dependencies import feeding
from neurosym.rules.syntax import Rule
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

MOST_WIDE_FACTS = 1_000_000


def verdict_scores(verdicts: Verdicts) -> Scores:
    return np.select([verdicts == "true", verdicts == "false"], [1.0, 0.0], 0.5)


@dataclass(frozen=True, eq=False)
class Logic:
    """For ranking, everything is derived without a look at the questions, so that an answer fares as its rivals do."""

    declared: Theory
    evidence: Facts
    caps: Reasoning
    questions: Triples
    ranked: bool

    @cached_property
    def _groups(self) -> Ids:
        return entity_groups(self.evidence)

    def _crossing(self, triples: Triples) -> Mask:
        """Those that link two groups which the rules declare independent."""
        if not self.declared.independent_groups:
            return np.zeros(len(triples), dtype=bool)
        return np.asarray(self._groups[triples.subjects] != self._groups[triples.objects])

    @cached_property
    def theory(self) -> Theory:
        if self.ranked and self._crossing(self.questions).any():  # the evidence has only parts of a group
            return replace(self.declared, independent_groups=False)
        return self.declared

    @cached_property
    def held_back(self) -> bool:
        """Some false facts are derived only on request."""
        entities = len(self.evidence.vocabulary.entities)
        wide = sum(entities**power for power in map(sweep, self.theory.rules) if power)
        return wide > MOST_WIDE_FACTS and not self.theory.independent_groups

    @cached_property
    def derived(self) -> Closure:
        """What is used for every candidate alike."""
        false: FalseFacts = "asked" if not self.ranked else "narrow" if self.held_back else "all"
        return derive(self.theory, self.evidence, self.caps, false)

    @cached_property
    def proven(self) -> Triples:
        return self.derived.proven(self.evidence.vocabulary)

    @cached_property
    def decided(self) -> Closure:
        """Enough for the verdicts of the questions."""
        if self.ranked and not self.held_back:
            return self.derived
        return decide(self.theory, self.evidence, self.questions, self.caps)

    def solved(self) -> Self:
        """With the work done, so that a cap is met here or not at all."""
        with part(0.5 if self.ranked and self.held_back else 1):
            _ = self.decided
        _ = self.ranked and self.derived
        return self

    @cached_property
    def verdicts(self) -> Verdicts:
        return self.decided.verdicts(self.questions)

    def verdicts_of(self, triples: Triples, caps: Reasoning | None = None) -> Verdicts:
        if len(self.questions) and triples.among(self.questions).all():
            return self.decided.verdicts(triples)
        crossing = self._crossing(triples) & self.theory.independent_groups
        verdicts = np.full(len(triples), "conflict")
        for rows, is_derived in ((~crossing, self.ranked), (crossing, False)):
            if rows.any():  # apart, so that a question across groups changes no verdict within one
                verdicts[rows] = self._closure(triples[rows], is_derived, caps or self.caps).verdicts(triples[rows])
        return verdicts

    def _closure(self, triples: Triples, is_derived: bool, caps: Reasoning) -> Closure:
        """Where the true facts are derived already, only the rules behind the denials run again."""
        if is_derived and not self.held_back:
            return self.derived
        if not is_derived or self.decided.by_worlds or self.theory.closed:
            return decide(self.theory, self.evidence, triples, caps)
        rules = Program(self.theory, self.evidence).rules
        denials = [rule for rule in self.forbidding if rule.head]
        needed = {*denials, *feeding(rules, denials)}
        theory = replace(self.theory, rules=tuple(rule for rule in self.theory.rules if rule in needed))
        denied = decide(theory, self.evidence, triples, caps).facts
        parts = [each.within(self.evidence.vocabulary) for each in (self.derived.facts, denied[~denied.labels])]
        return replace(self.derived, facts=Facts.join(parts))

    @cached_property
    def forbidding(self) -> list[Rule]:
        """The constraints and denials that fire on this evidence, which a prediction could contradict."""
        rules = Program(self.theory, self.evidence).rules
        return [rule for rule in rules if not rule.head or not all(atom.true for atom in rule.defines)]

    @cached_property
    def _answers(self) -> tuple[Answers, Answers]:
        facts = self.derived.facts.within(self.evidence.vocabulary).distinct()
        return Answers(facts[facts.labels]), Answers(facts[~facts.labels])

    def score(self, triples: Triples) -> Scores:
        return verdict_scores(self.verdicts_of(triples))

    def sparse_scores(self, queries: Queries) -> Sparse | None:
        if not len(self.questions):
            return None
        true, false = (answers.cells(queries) for answers in self._answers)
        cells = np.setxor1d(true, false, assume_unique=True)  # a conflict scores as an unknown fact does
        unknown = np.full(len(queries.vocabulary.entities), 0.5, dtype=np.float32)
        return Sparse(len(queries.anchors), unknown, cells, np.isin(cells, true).astype(np.float32))

    def score_candidates(self, queries: Queries) -> Values:
        """Without questions, each candidate is asked about, which also finds the denials that are held back."""
        if sparse := self.sparse_scores(queries):
            return sparse.dense()
        return self.score(queries.triples()).reshape(len(queries.anchors), -1).astype(np.float32)
