"""Logic as a predictor."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from neurosym.data.facts import Facts, Scores, Triples, Vocabulary
from neurosym.data.groups import entity_groups
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.ranking import Answers
from neurosym.logic.deduction import Consequences, Verdicts, decide, derive
from neurosym.logic.findings import Findings
from neurosym.logic.program import Program
from neurosym.logic.rewriting import sweep
from neurosym.logic.theory import Theory
from neurosym.settings import Reasoning

MOST_WIDE_FACTS = 1_000_000
_HELD_BACK = (
    "Rules that deny a relation for nearly every entity, as functional and irreflexive do, give verdicts "
    "but are left out of logic's ranks, for answers and rivals alike."
)


def verdict_scores(verdicts: Verdicts) -> Scores:
    return np.select([verdicts == "true", verdicts == "false"], [1.0, 0.0], 0.5)


@dataclass(frozen=True, eq=False)
class Logic:
    asked: Consequences
    """Enough for the verdicts of the test facts."""
    derived: Consequences
    """Those that are used for every candidate alike."""
    vocabulary: Vocabulary

    @cached_property
    def _answers(self) -> tuple[Answers, Answers]:
        facts = self.derived.facts.within(self.vocabulary).distinct()
        return Answers(facts[facts.labels]), Answers(facts[~facts.labels])

    def score(self, triples: Triples) -> Scores:
        return verdict_scores(self.asked.verdicts(triples))

    def score_candidates(self, queries: Queries) -> NDArray[np.float32]:
        scores = np.full((len(queries.anchors), len(queries.vocabulary.entities)), 0.5, dtype=np.float32)
        for answers, change in zip(self._answers, (0.5, -0.5), strict=True):
            for row, entities in zip(scores, answers.to(queries), strict=True):
                row[entities] += change
        return scores


@dataclass(frozen=True, eq=False)
class Bound:
    theory: Theory
    evidence: Facts
    caps: Reasoning
    verdicts: Verdicts
    """Of the test facts."""
    predictor: Logic
    held_back: bool
    """Some false facts are derived only on request."""

    @property
    def findings(self) -> Findings:
        return self.predictor.asked.findings

    @property
    def notes(self) -> list[str]:
        return [_HELD_BACK] * self.held_back

    @cached_property
    def can_deny(self) -> bool:
        """Whether any prediction could contradict the rules that fire on this evidence."""
        rules = Program(self.theory, self.evidence).rules
        return any(not rule.head or not all(atom.true for atom in rule.defines) for rule in rules)

    def verdicts_of(self, candidates: Triples) -> Verdicts:
        """Of test facts, or of their rivals."""
        found = decide(self.theory, self.evidence, candidates, self.caps) if self.held_back else self.predictor.asked
        return found.verdicts(candidates)


def logic_bound(theory: Theory, evidence: Facts, questions: Triples, ranked: bool, caps: Reasoning) -> Bound:
    """For ranking, everything is derived without a look at the questions, so an answer fares as its rivals do."""
    if ranked and theory.independent_groups:
        groups = entity_groups(evidence)
        if (groups[questions.subjects] != groups[questions.objects]).any():  # the evidence has only parts of a group
            theory = replace(theory, independent_groups=False)
    wide = sum(len(evidence.vocabulary.entities) ** power for power in map(sweep, theory.rules) if power)
    held_back = ranked and wide > MOST_WIDE_FACTS and not theory.independent_groups
    if not ranked:
        asked = everything = decide(theory, evidence, questions, caps)
    elif not held_back:
        asked = everything = derive(theory, evidence, caps, false="all")
    else:
        asked, everything = decide(theory, evidence, questions, caps), derive(theory, evidence, caps, false="narrow")
    logic = Logic(asked, everything, evidence.vocabulary)
    return Bound(theory, evidence, caps, asked.verdicts(questions), logic, held_back)
