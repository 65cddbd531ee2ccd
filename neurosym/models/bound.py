"""Logic on the test facts of a split: by the given rules, or else by those found in train."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from neurosym.data.splits import Split
from neurosym.errors import count
from neurosym.evaluation.learner import Fitted, Pretrained
from neurosym.evaluation.validation import is_ranked
from neurosym.mining.patterns import global_rules
from neurosym.models.logic import Logic
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.reasoning.given import GivenRules
from neurosym.rules.library import RuleFile
from neurosym.settings import Reasoning

DETECTED_FILE = "detected.lp"
NEARLY_GLOBAL = 0.7
_HELD_BACK = (
    "Rules that deny a relation for nearly every entity, as functional and irreflexive do, give verdicts "
    "but are left out of logic's ranks, for answers and rivals alike."
)


@dataclass(frozen=True, eq=False)
class Bound:
    """Logic on the test facts of one split."""

    logic: Logic
    given: GivenRules
    detected: str | None
    """The text of the patterns that stand in for rules."""
    notes: tuple[str, ...]

    @property
    def learner(self) -> Pretrained:
        return Pretrained(Fitted(self.logic), self.given.origins)


def logic_bound(given: GivenRules, split: Split, patterns: Callable[[], pd.DataFrame]) -> Bound:
    """`patterns` gives those of train, or of a transfer's source."""
    how, evidence = given.reasoning, split.evidence(given.reasoning.sees)

    def by(rules: GivenRules, detected: str | None, *notes: str) -> Bound:
        theory = rules.theory(evidence.vocabulary, evidence)
        logic = Logic(theory, evidence, how, split.test.triples, is_ranked(split))
        return Bound(
            logic.solved(),
            given,
            detected,
            (*notes, *theory.notes, *([_HELD_BACK] if logic.ranked and logic.held_back else [])),
        )

    def by_patterns(chosen: pd.DataFrame, *notes: str) -> Bound:
        file = RuleFile(DETECTED_FILE, Path(DETECTED_FILE), "file", global_rules(chosen, split.train))
        why = "No rules were given, so logic uses the global patterns detected in train. Give your own with --rules."
        return by(GivenRules((file,), how), file.text, why, *notes)

    if given.files:
        return by(given, None)
    every = patterns()
    found, hints = every[every["scope"] == "global"], _nearly_global(every, how)
    if found.empty:
        return by(given, None, *hints)
    try:
        return by_patterns(found, *hints)
    except CapExceeded:
        note = "Composition and transitivity derived too much for logic's caps, and were left out."
        return by_patterns(found[~found["pattern"].isin(["composition", "transitive"])], note)


def _nearly_global(patterns: pd.DataFrame, how: Reasoning) -> list[str]:
    """Facts that are held out make a pattern look weaker than it is."""
    is_near = (patterns["scope"] == "partial") & patterns["confidence"].between(NEARLY_GLOBAL, how.min_confidence)
    number = count(int(is_near.sum()), "more pattern")
    return [
        f"With --min-confidence {NEARLY_GLOBAL}, logic would use {number} of train, such as {rule}"
        for rule in patterns.loc[is_near, "rule"][:1]
    ]
