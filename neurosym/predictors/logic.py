"""The bound that the given rules set, or else the detected patterns."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from neurosym.comparison.bound import Bound, logic_bound
from neurosym.comparison.results import DETECTED_FILE
from neurosym.data.splits import Split
from neurosym.errors import count
from neurosym.evaluation.fitted import is_ranked
from neurosym.logic.given import GivenRules
from neurosym.logic.library import RuleFile
from neurosym.logic.solver import CapExceeded
from neurosym.mining.patterns import global_rules
from neurosym.settings import Reasoning

NEAR_MISS = 0.7


@dataclass(frozen=True, eq=False)
class Reasoned:
    bound: Bound
    detected: str | None
    """The text of the patterns that stand in for rules."""
    notes: tuple[str, ...]


def reasoned(given: GivenRules, split: Split, patterns: Callable[[], pd.DataFrame]) -> Reasoned:
    """By the given rules, or else by the global patterns."""
    how, vocabulary = given.reasoning, split.train.vocabulary

    def by(rules: GivenRules, detected: str | None = None, *notes: str) -> Reasoned:
        evidence = split.evidence(how.sees)
        bound = logic_bound(rules.theory(vocabulary, evidence), evidence, split.test.triples, is_ranked(split), how)
        return Reasoned(bound, detected, (*notes, *bound.theory.notes, *bound.notes))

    def by_patterns(chosen: pd.DataFrame, *notes: str) -> Reasoned:
        file = RuleFile(DETECTED_FILE, Path(DETECTED_FILE), "file", global_rules(chosen))
        why = "No rules were given, so logic uses the global patterns detected in train. Give your own with --rules."
        return by(GivenRules((file,), how), file.text, why, *notes)

    if given.files:
        return by(given)
    every = patterns()
    found, hints = every[every["scope"] == "global"], _near_misses(every, how)
    if found.empty:
        return by(given, None, *hints)
    try:
        return by_patterns(found, *hints)
    except CapExceeded:
        note = "Composition and transitivity derived too much for logic's caps, and were left out."
        return by_patterns(found[~found["pattern"].isin(["composition", "transitive"])], note)


def _near_misses(patterns: pd.DataFrame, how: Reasoning) -> list[str]:
    """Facts that are held out make a pattern look weaker than it is."""
    near = patterns[(patterns["scope"] == "partial") & patterns["confidence"].between(NEAR_MISS, how.min_confidence)]
    return [
        f"{count(len(near), 'more pattern')} of train, such as {rule} would serve with --min-confidence {NEAR_MISS}."
        for rule in near["rule"][:1]
    ]
