"""Logic on the test facts of a split: by the given rules, or else by those found in train."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from neurosym.data.facts import Facts
from neurosym.data.splits import Split, TooFew, split_facts
from neurosym.errors import count
from neurosym.evaluation.claims import Precision, precision_on_valid
from neurosym.evaluation.learner import Fitted, Pretrained
from neurosym.evaluation.validation import is_ranked
from neurosym.mining.found import MINED, THRESHOLD_COLUMNS, Found
from neurosym.models.logic import Logic
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.reasoning.given import GivenRules
from neurosym.rules.library import RuleFile
from neurosym.settings import Reasoning, Splitting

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
    split: Split
    found: Found
    detected: str | None
    """The text of the found rules that stand in for given ones."""
    notes: tuple[str, ...]

    @property
    def learner(self) -> Pretrained:
        return Pretrained(Fitted(self.logic), self.given.origins)

    @cached_property
    def precision(self) -> Precision | None:
        """On valid, of all that follows from train, if some rules were chosen by confidence."""
        if not self.logic.theory.estimate or self.split.premises:  # a derived valid holds only what the rules claim
            return None
        train, valid = self.split.train, self.split.valid
        logic = self.logic if self.given.reasoning.sees == "train" else replace(self.logic, evidence=train)
        derived, verdicts = logic.derived.facts.within(valid.vocabulary), logic.verdicts_of(valid.triples)
        decided = replace(valid, labels=verdicts == "true")[(verdicts == "true") | (verdicts == "false")]
        return precision_on_valid(Facts.join([decided, derived[derived.labels & ~derived.among(valid)]]), self.split)

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """What found rules decide at each confidence. It is empty where rules were given, or made the split."""
        if self.given.files or self.split.premises:
            return pd.DataFrame(columns=THRESHOLD_COLUMNS, dtype=float)
        return self.found.by_threshold()


def logic_bound(given: GivenRules, split: Split, found: Found) -> Bound:
    """`found` is searched only if no rules are given. It belongs to this split, or to a transfer's source."""
    how, evidence = given.reasoning, split.evidence(given.reasoning.sees)

    def by(detected: str | None, *notes: str) -> Bound:
        rules = as_given(detected, how) if detected else given
        theory = rules.theory(evidence.vocabulary, split.premises or evidence)
        logic = Logic(theory, evidence, how, split.test.triples, is_ranked(split)).solved()
        if not detected:
            notes += theory.notes
        if logic.ranked and logic.held_back:
            notes += (_HELD_BACK,)
        return Bound(logic, given, split, found, detected, notes)

    if given.files:
        return by(None)
    if split.found_rules:
        return by(split.found_rules)
    notes, rules = list(_left_out(found)), found.selection.rules
    for fewer in found.selection.fallbacks():
        if len(fewer) == len(rules):
            continue
        try:
            bound = by(found.text(rules), _in_use(rules), *notes)
            if found.split is not split or not (bound.precision and bound.precision.refuted):
                return bound
            reason = "valid refutes what followed when all were applied together"
        except CapExceeded:
            reason = "together they exceeded --logic-timeout or --logic-memory"
        notes.append(f"Left out {count(len(rules) - len(fewer), 'rule')}, because {reason}.")
        rules = fewer
    return by(None, *notes)


def detected_rules(split: Split, how: Reasoning, share: float = 1.0) -> str | None:
    """The text of those that logic would use on train if none were given."""
    return logic_bound(GivenRules((), replace(how, sees="train")), split, Found(split, how, share)).detected


def found_rules(facts: Facts, how: Reasoning) -> GivenRules:
    """For a derived split: found and checked on a random split of the facts, which is the same for every seed."""
    try:
        split = split_facts(facts, Splitting(), 0)
    except TooFew:
        return GivenRules((), how)
    detected = logic_bound(GivenRules((), how), split, Found(split, how, Splitting.train_fraction)).detected
    return as_given(detected, how) if detected else GivenRules((), how)


def as_given(detected: str, how: Reasoning) -> GivenRules:
    return GivenRules((RuleFile(DETECTED_FILE, Path(DETECTED_FILE), "file", detected),), how)


def _in_use(rules: pd.DataFrame) -> str:
    mined = int((rules["pattern"] == MINED).sum())
    kinds = {"global pattern": len(rules) - mined, "mined rule": mined}
    used = " and ".join(count(number, kind) for kind, number in kinds.items() if number)
    return (
        f"No rules were given, so logic uses {used}, detected in train and checked on valid. Give yours with --rules."
    )


def _left_out(found: Found) -> Iterator[str]:
    selection, patterns = found.selection, found.patterns
    if selection.refuted:
        yield f"Left out {count(selection.refuted, 'found rule')} that valid refutes."
    if selection.excessive:
        yield f"Left out {count(selection.excessive, 'found rule')} that would derive too many facts."
    # Facts that are held out make a pattern look weaker than it is.
    is_near = patterns["confidence"].between(NEARLY_GLOBAL, found.how.min_confidence, inclusive="left")
    near = patterns.loc[is_near & (patterns["scope"] == "partial"), "rule"]
    if len(near):
        number, example = count(len(near), "more pattern"), near.iloc[0].removesuffix(".")
        yield f"With --min-confidence {NEARLY_GLOBAL}, logic would use {number} of train, such as `{example}`."
