"""The folds of a transfer: each a source, and a target at every p."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from neurosym.data.dataset import Dataset
from neurosym.data.facts import Facts, Mask, Vocabulary
from neurosym.data.families import family_evidence
from neurosym.data.splits import Split, check_evidence
from neurosym.errors import UserError, count
from neurosym.evaluation.leaks import is_same_graph
from neurosym.settings import check_range
from neurosym.studies.transfer import holdout
from neurosym.studies.transfer.results import Groups

SOURCE_FRACTION = 0.8
FRACTIONS = (0.1, 0.4, 0.8)


@dataclass(frozen=True, eq=False)
class Fold:
    source: Split
    targets: Mapping[float, Split]
    """By p, from the lowest."""
    share_in_train: float
    """Of the source, where that is known."""
    labels: pd.Index | None = None
    """The source's own, where those that the target has too are marked."""

    @property
    def unmarked(self) -> Split:
        if self.labels is None:
            return self.source
        vocabulary = replace(self.source.train.vocabulary, entities=self.labels)
        return Split(*(replace(part, vocabulary=vocabulary) for part in self.source.parts().values()))


@dataclass(frozen=True, eq=False)
class Plan:
    folds: list[Fold]
    source: Facts
    target: Facts
    groups: Groups | None
    """How one graph was divided."""
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Design:
    relations: pd.Index
    is_evidence: Mask
    fractions: list[float]
    seed: int
    validates_on_target: bool

    @classmethod
    def of(
        cls,
        source: Dataset,
        target: Dataset | None,
        evidence: Sequence[str] | None,
        fractions: Sequence[float],
        seed: int,
        validates_on_target: bool,
    ) -> Self:
        relations = source.vocabulary.including(relations=(target or source).vocabulary.relations).relations
        is_split = bool(target and target.is_split)
        if evidence is None:
            evidence = family_evidence(relations)
            if is_split or len(evidence) == len(relations):  # some relation must be left to test
                evidence = ()
        check_evidence(shown := [evidence] if isinstance(evidence, str) else list(evidence), relations)
        for p in fractions:
            check_range("--train-fraction", p, 0, 1 if is_split else SOURCE_FRACTION)
        if not fractions:
            fractions = [1] if is_split else [0, *FRACTIONS] if shown else FRACTIONS
        return cls(relations, relations.isin(shown), sorted(set(map(float, fractions))), seed, validates_on_target)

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
        (fold_of, found), plan = holdout.grouping(facts, groups, folds, self.seed), []
        for number in range(fold_of.max() + 1):
            source, target = (holdout.among_entities(facts, (fold_of == number) == side) for side in (False, True))
            plan.append(self._fold(source, self._targets(target)))
        outside = int((fold_of < 0).sum())
        note = f"{count(outside, 'entity is', 'entities are')} in no group, and always in the source."
        return Plan(plan, facts, facts, found, [note] if outside else [])

    def between(self, source: Dataset, target: Dataset) -> Plan:
        if not target.vocabulary.relations.isin(source.vocabulary.relations).any():
            raise UserError(
                f"{source.name} and {target.name} have no relation in common, so nothing can carry over. "
                "Give the same relation the same id in both."
            )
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
        fold = replace(fold, labels=source.vocabulary.entities)
        return Plan([fold], source.facts, target.facts, None, list(_differences(source, target)))

    def _own_parts(self, target: Dataset) -> list[Facts]:
        """A missing valid costs the target evidence only if something needs one."""
        train, test = target.parts["train"].sorted(), target.parts["test"].sorted()
        is_needed = "valid" in target.parts or self.validates_on_target or train.has_false
        return list(target.split(None, self.seed).parts().values()) if is_needed else [train, test[:0], test]


def _differences(source: Dataset, target: Dataset) -> Iterator[str]:
    if is_same_graph(source.facts, target.facts):
        yield "Caution: the two graphs have mostly the same facts, so this is no test on new entities."
    if both := int(source.vocabulary.entities.isin(target.vocabulary.entities).sum()):
        yield (f'{count(both, "id is", "ids are")} in both graphs. Each counts as two entities, one marked "(source)".')
    if len(unmet := target.vocabulary.relations.difference(source.vocabulary.relations)):
        yield f'The source lacks {count(len(unmet), "relation")} of the target, such as "{unmet[0]}".'
