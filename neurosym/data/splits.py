"""The parts of a split, and the random, evidence and family splits (Trouillon et al., section 5.1)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from neurosym import progress
from neurosym.data.facts import Facts, Mask
from neurosym.data.groups import entity_groups
from neurosym.errors import UserError, count, unknown
from neurosym.settings import LogicSees, Splitting

VALID_FRACTION = 0.1
_BY_FOUND_RULES = (
    "No rules were given, so the split divides what follows from rules found in the data's own facts. "
    "Those consequences may be false. Give your own rules with --rules."
)


class TooFew(UserError):
    """There are too few facts to split, or to learn from."""


@dataclass(frozen=True, eq=False)
class Split:
    train: Facts
    valid: Facts
    test: Facts
    withheld: Facts | None = None
    """Neither shown nor tested, but no rivals of a test fact either."""
    premises: Facts | None = None
    """In a derived split, the data's own facts. The others follow from these."""
    found_rules: str | None = field(default=None, kw_only=True)
    """In a derived split without given rules, the text of those that were found in the premises."""

    @property
    def notes(self) -> list[str]:
        return [_BY_FOUND_RULES] if self.found_rules else []

    def parts(self) -> dict[str, Facts]:
        return {"train": self.train, "valid": self.valid, "test": self.test}

    @property
    def facts(self) -> Facts:
        return Facts.join(list(self.parts().values()))

    def evidence(self, sees: LogicSees) -> Facts:
        return self.train if sees == "train" else Facts.join([self.train, self.valid])


def split_facts(facts: Facts, how: Splitting, seed: int, default_evidence: Sequence[str] = ()) -> Split:
    """Keep in train what the kind of split asks for, and divide the rest at random."""
    if how.kind == "derived":
        raise UserError(
            "the derived split needs rules, and this command takes none. Write the split with "
            "`neurosym data split DATA --rules R --split derived --out DIR`, and give that folder."
        )
    kept = _kept_in_train(facts, how, how.evidence or default_evidence)
    return divided(facts[kept], facts[~kept], how, seed, count(int((~kept).sum()), "fact"))


def divided(kept: Facts, pool: Facts, how: Splitting, seed: int, described: str) -> Split:
    """`kept` goes to train, and the pool to all three parts. `described` is the pool in words."""
    train_size = math.ceil(round(how.train_fraction * len(pool), 6))
    valid_size = min(round(VALID_FRACTION * len(pool)), (len(pool) - train_size) // 2)
    with progress.part(0.7):
        shuffled = stratified_shuffle(pool, seed)
    split = Split(
        train=Facts.join([kept, shuffled[valid_size : valid_size + train_size]]).sorted(),
        valid=shuffled[:valid_size].sorted(),
        test=shuffled[valid_size + train_size :].sorted(),
    )
    for name, part in split.parts().items():
        if not len(part):
            raise TooFew(
                f"the {how.kind} split of {described} with --train-fraction "
                f"{how.train_fraction:g} leaves none for {name}. Change the fraction, or give more facts."
            )
    return split


def carved(train: Facts, seed: int) -> tuple[Facts, Facts]:
    """A smaller train, and a valid part taken from it."""
    shuffled, size = stratified_shuffle(train, seed), max(round(VALID_FRACTION * len(train)), 1)
    return shuffled[size:].sorted(), shuffled[:size].sorted()


def fold_of(facts: Facts, folds: int, number: int) -> Split:
    """Cross-validation: this fold is tested, the next validates, and the others train."""
    if len(facts) < folds:
        raise UserError(f"{count(len(facts), 'fact')} cannot be divided into {folds} folds. Ask for fewer folds.")
    shuffled, place = stratified_shuffle(facts, 0), (np.arange(len(facts)) * folds // len(facts) - number) % folds
    return Split(*(shuffled[rows].sorted() for rows in (place > 1, place == 1, place == 0)))


def stratified_shuffle(facts: Facts, seed: int) -> Facts:
    """A random order in which every stretch has the same share of true facts, to within one."""
    with progress.part(0.4):
        ordered = facts.sorted()
    shuffled = ordered[np.random.default_rng(seed).permutation(len(facts))]
    position = np.empty(len(facts))
    for stratum in (shuffled.labels, ~shuffled.labels):
        position[stratum] = (np.arange(stratum.sum()) + 0.5) / max(stratum.sum(), 1)
    return shuffled[np.argsort(position, kind="stable")]


def check_evidence(names: Iterable[str], relations: pd.Index) -> None:
    for name in names:
        if name not in relations:
            raise UserError("--evidence: " + unknown("relation", name, relations))


def _kept_in_train(facts: Facts, how: Splitting, evidence: Sequence[str]) -> Mask:
    if how.kind == "random":
        return np.zeros(len(facts), dtype=bool)
    relations = facts.vocabulary.relations
    check_evidence(evidence, relations)
    if not evidence:
        raise UserError(f"the {how.kind} split keeps some relations in train. Name each with --evidence.")
    kept: Mask = relations.isin(evidence)[facts.relations]
    return kept if how.kind == "evidence" else kept | ~_in_last_group(facts)


def _in_last_group(facts: Facts) -> Mask:
    groups = entity_groups(facts)[facts.subjects]
    held_out: Mask = groups == groups[-1]
    if held_out.all():
        raise UserError(
            "the family split needs at least two groups of entities that no fact links, "
            "but these facts are all connected. Use --split evidence or --split random."
        )
    return held_out
