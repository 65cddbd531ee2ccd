"""The folds of a transfer: each a source, and a target at every p."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from neurosym.data import holdout
from neurosym.data.dataset import Dataset
from neurosym.data.facts import Facts, Mask, Vocabulary
from neurosym.data.splits import Split
from neurosym.errors import UserError, count

SOURCE_FRACTION = 0.8


@dataclass(frozen=True, eq=False)
class Fold:
    source: Split
    targets: Mapping[float, Split]
    """By p, from the lowest."""
    share_in_train: float
    """Of the source, where that is known."""


@dataclass(frozen=True, eq=False)
class Plan:
    folds: list[Fold]
    groups: dict[str, Any] | None
    """How one graph was divided."""
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Design:
    relations: pd.Index
    is_evidence: Mask
    fractions: list[float]
    seed: int
    validates_on_target: bool

    @property
    def main_p(self) -> float:
        """The one to report first. Without evidence relations, a low p would blame a model for what it is not shown."""
        return self.fractions[0 if self.is_evidence.any() else -1]

    def _fold(self, source: Facts, targets: Mapping[float, Split]) -> Fold:
        split = holdout.divided(source, self.is_evidence, SOURCE_FRACTION, self.seed, "the source")
        return Fold(split, targets, 1.0 if self.is_evidence.any() else SOURCE_FRACTION)

    def _targets(self, facts: Facts) -> dict[float, Split]:
        return {p: holdout.divided(facts, self.is_evidence, p, self.seed, "a target") for p in self.fractions}

    def within(self, facts: Facts, groups: Mapping[str, str] | None, folds: int) -> Plan:
        found, plan = holdout.grouping(facts, groups, folds, self.seed), []
        for number in range(found.folds.max() + 1):
            source, target = (holdout.among_entities(facts, (found.folds == number) == side) for side in (False, True))
            plan.append(self._fold(source, self._targets(target)))
        outside = int((found.folds < 0).sum())
        note = f"{count(outside, 'entity is', 'entities are')} in no group, and always in the source."
        return Plan(plan, {"how": found.how, "groups": found.groups, "cut": found.cut}, [note] * bool(outside))

    def between(self, source: Dataset, target: Dataset) -> Plan:
        if not target.vocabulary.relations.isin(source.vocabulary.relations).any():
            raise UserError(f"{source.name} and {target.name} have no relation in common, so nothing can carry over.")
        marked = holdout.apart_from(source.facts, target.vocabulary)
        first, second = (Vocabulary(each.entities, self.relations) for each in (marked, target.vocabulary))

        def of_source(facts: Facts) -> Facts:
            return replace(facts, vocabulary=marked).over(first)

        if target.is_split:
            own = Split(*(part.over(second) for part in self._own_parts(target)))
            targets = {p: holdout.thinned(own, self.is_evidence, p, self.seed) for p in self.fractions}
        else:
            targets = self._targets(target.facts.over(second))
        if source.is_split:
            fold = Fold(Split(*map(of_source, source.split(None, self.seed).parts().values())), targets, 1.0)
        else:
            fold = self._fold(of_source(source.facts), targets)
        return Plan([fold], None, list(_differences(source, target)))

    def _own_parts(self, target: Dataset) -> list[Facts]:
        """A missing valid costs the target evidence only if something needs one."""
        train, test = target.parts["train"].sorted(), target.parts["test"].sorted()
        is_needed = "valid" in target.parts or self.validates_on_target or train.has_false
        return list(target.split(None, self.seed).parts().values()) if is_needed else [train, test[:0], test]


def _differences(source: Dataset, target: Dataset) -> Iterator[str]:
    if holdout.is_same_graph(source.facts, target.facts):
        yield "Caution: the two graphs have mostly the same facts, so this is no test on new entities."
    if both := int(source.vocabulary.entities.isin(target.vocabulary.entities).sum()):
        yield (
            f"{count(both, 'label is', 'labels are')} in both graphs. They count as two entities, one marked "
            '"(source)".'
        )
    if len(unmet := target.vocabulary.relations.difference(source.vocabulary.relations)):
        yield f'The source lacks {count(len(unmet), "relation")} of the target, such as "{unmet[0]}".'
