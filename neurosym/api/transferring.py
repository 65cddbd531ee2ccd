"""Measure what models carry over to entities that they have not learned from."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.api.data import Data, load_data
from neurosym.api.entrants import SAME_GRAPH, Models, listed_models, on_other_facts, reused
from neurosym.api.reasoning import Rules, given_rules
from neurosym.api.records import versions
from neurosym.api.reporting import Names, TransferRun, keep, names_table
from neurosym.api.training import for_dataset
from neurosym.comparison.results import FORMAT
from neurosym.comparison.transfers import over_folds
from neurosym.data import holdout
from neurosym.data.dataset import Dataset
from neurosym.data.facts import Facts, Mask, Vocabulary
from neurosym.data.names import read_names
from neurosym.data.splits import MAIN_RELATIONS, Split
from neurosym.errors import UserError, count, unknown
from neurosym.evaluation.fitted import Fitted, is_ranked
from neurosym.files import PathLike, check_free
from neurosym.predictors.fitting import Lesson
from neurosym.predictors.names import model_name, model_names
from neurosym.predictors.storage import TrainedModel
from neurosym.predictors.transferring import Fold, Transfer
from neurosym.settings import PATHS, Reasoning, Training, Validating, check_choice, check_range, check_settings

FRACTIONS = (0.1, 0.4, 0.8)
SOURCE_FRACTION = 0.8
Groups = PathLike | Mapping[str, str]


def transfer(
    source: Data,
    target: Data | None = None,
    models: Models = (),
    rules: Rules = (),
    *,
    evidence: Sequence[str] | None = None,
    fractions: Sequence[float] = (),
    groups: Groups | None = None,
    folds: int = 5,
    validate: Validating = "source",
    names: Names | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    training: Training = Training(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> TransferRun:
    """Test on `target`, or on each group of the source's entities in turn.

    The target shows its `evidence` relations and, for each of `fractions`, that share of its other facts.
    """
    check_settings(seed, reasoning=reasoning, training=training)
    check_choice("--validate", validate, Validating)
    check_range("--folds", folds, 2, 1000)
    if target is not None and groups is not None:
        raise UserError("--groups divides one graph, so it does not go with a TARGET.")
    if reasoning.sees != "train" and validate == "source":
        raise UserError("--logic-sees train+valid would show logic target labels. Add --validate target.")
    if out is not None:
        check_free(Path(out), overwrite=overwrite, folder=True)
    start, first, second = time.monotonic(), load_data(source), None if target is None else load_data(target)
    relations = first.vocabulary.including(relations=(second or first).vocabulary.relations).relations
    is_split = bool(second and second.is_split)
    shown = _evidence(evidence, relations, is_split)
    design = _Design(relations, relations.isin(shown), _fractions(fractions, bool(shown), is_split), seed)
    plan, how, notes = design.between(first, second) if second else design.within(first, groups, folds)
    given = given_rules(second if second and second.rules else first, rules, reasoning)
    given.theory(plan[0].source.train.vocabulary.including((second or first).vocabulary.entities))
    readable = names_table(names, [*first.vocabulary.entities, *relations])
    work = Transfer(
        _models(models, plan, second, training), Lesson.of(for_dataset(training, first), seed, given), validate
    )
    for number, fold in enumerate(plan, start=1):
        work.add(number, fold)
    by_fold, lowest = pd.concat(work.metrics, ignore_index=True), [fold.targets[design.fractions[0]] for fold in plan]
    record = {
        "format": FORMAT,
        "kind": "transfer",
        "data": {"name": first.name, "relations": relations.tolist(), "sha256": first.facts.digest()},
        "target": second and {"name": second.name, "sha256": second.facts.digest()},
        "groups": how,
        "evidence": shown,
        "fractions": design.fractions,
        "sizes": [_sizes(fold.source, each) for fold, each in zip(plan, lowest, strict=True)],
        "metric": "mrr" if any(map(is_ranked, lowest)) else "ap",
        "validate": validate,
        "seed": seed,
        "rules": {"files": [file.name for file in given.files], "estimate": work.estimate},
        "reasoning": asdict(reasoning),
        "training": asdict(training),
        "models": work.choices,
        "notes": [*first.notes, *(second.notes if second else ()), *notes, *work.notes],
        "seconds": round(time.monotonic() - start, 1),
        "versions": versions(),
    }
    metrics = over_folds(by_fold[by_fold["p"] == design.fractions[0]])
    run = TransferRun(record, metrics, pd.concat(work.facts, ignore_index=True), by_fold, readable)
    if out is not None:
        keep(run, Path(out), overwrite)
    return run


def _sizes(source: Split, target: Split) -> dict[str, dict[str, int]]:
    return {
        side: {"entities": len(split.train.vocabulary.entities)}
        | {name: len(part) for name, part in split.parts().items()}
        for side, split in (("source", source), ("target", target))
    }


def _evidence(evidence: Sequence[str] | None, relations: pd.Index, is_split: bool) -> list[str]:
    if evidence is None:
        return list(MAIN_RELATIONS) if set(MAIN_RELATIONS) < set(relations) and not is_split else []
    for name in (evidence := [evidence] if isinstance(evidence, str) else list(evidence)):
        if name not in relations:
            raise UserError("--evidence: " + unknown("relation", name, relations))
    return evidence


def _fractions(fractions: Sequence[float], has_evidence: bool, is_split: bool) -> list[float]:
    for p in fractions:
        check_range("--train-fraction", p, 0, 1 if is_split else SOURCE_FRACTION)
    return sorted(set(map(float, fractions or ([1] if is_split else [0, *FRACTIONS] if has_evidence else FRACTIONS))))


@dataclass(frozen=True, eq=False)
class _Design:
    relations: pd.Index
    is_evidence: Mask
    fractions: list[float]
    seed: int

    def _fold(self, source: Facts, target: Facts) -> Fold:
        split = holdout.divided(source, self.is_evidence, SOURCE_FRACTION, self.seed, "the source")
        return Fold(split, self._targets(target), 1.0 if self.is_evidence.any() else SOURCE_FRACTION)

    def _targets(self, facts: Facts) -> dict[float, Split]:
        return {p: holdout.divided(facts, self.is_evidence, p, self.seed, "a target") for p in self.fractions}

    def within(
        self, data: Dataset, groups: Groups | None, folds: int
    ) -> tuple[list[Fold], dict[str, Any] | None, list[str]]:
        facts, labels = data.facts, set(data.vocabulary.entities)
        given = groups if groups is None or isinstance(groups, Mapping) else read_names(Path(groups), labels, "group")
        found = holdout.grouping(facts, None if given is None else dict(given), folds, self.seed)
        masks = [found.folds == number for number in range(found.folds.max() + 1)]
        plan = [self._fold(holdout.among_entities(facts, ~mask), holdout.among_entities(facts, mask)) for mask in masks]
        outside = int((found.folds < 0).sum())
        notes = [f"{count(outside, 'entity is', 'entities are')} in no group, and always in the source."] * bool(
            outside
        )
        return plan, {"how": found.how, "groups": int(found.groups), "cut": found.cut}, notes

    def between(self, source: Dataset, target: Dataset) -> tuple[list[Fold], dict[str, Any] | None, list[str]]:
        if not target.vocabulary.relations.isin(source.vocabulary.relations).any():
            raise UserError(f"{source.name} and {target.name} have no relation in common, so nothing can carry over.")
        marked = holdout.apart_from(source.facts, target.vocabulary)
        first, second = (Vocabulary(each.entities, self.relations) for each in (marked, target.vocabulary))

        def of_source(facts: Facts) -> Facts:
            return replace(facts, vocabulary=marked).over(first)

        if source.is_split:
            split, share = Split(*map(of_source, source.split(None, self.seed).parts().values())), 1.0
        else:
            split = holdout.divided(of_source(source.facts), self.is_evidence, SOURCE_FRACTION, self.seed, source.name)
            share = 1.0 if self.is_evidence.any() else SOURCE_FRACTION
        if target.is_split:
            parts = {"valid": target.parts["test"][:0], **target.parts}
            own = Split(**{name: part.over(second).sorted() for name, part in parts.items()})
            targets = {p: holdout.thinned(own, self.is_evidence, p, self.seed) for p in self.fractions}
        else:
            targets = self._targets(target.facts.over(second))
        return [Fold(split, targets, share)], None, list(_differences(source, target))


def _differences(source: Dataset, target: Dataset) -> Iterator[str]:
    shared = source.facts[source.facts.labels].within(target.vocabulary)
    if len(shared) and shared.among(target.facts[target.facts.labels]).mean() >= SAME_GRAPH:
        yield (
            f"Caution: the source has {count(len(shared), 'true fact')} of the target, so this is no test on "
            "new entities."
        )
    if both := int(source.vocabulary.entities.isin(target.vocabulary.entities).sum()):
        yield (
            f"{count(both, 'label is', 'labels are')} in both graphs. They count as different entities, marked "
            '"(source)".'
        )
    if len(unmet := target.vocabulary.relations.difference(source.vocabulary.relations)):
        yield f'The source lacks {count(len(unmet), "relation")} of the target, such as "{unmet[0]}".'


def _models(models: Models, plan: list[Fold], target: Dataset | None, how: Training) -> dict[str, str | Fitted[Any]]:
    found: dict[str, str | Fitted[Any]] = {}
    for given, choice in listed_models(models) or [(None, "complex"), (None, PATHS)]:
        if isinstance(choice, str) and (choice in model_names() or not Path(choice).exists()):
            found[given or model_name(choice)] = model_name(choice)
        elif not isinstance(choice, str | Path | TrainedModel):
            raise UserError(
                f"transfer trains models itself, so give a name or a folder, not a {type(choice).__name__}."
            )
        elif target is None:
            raise UserError("a trained model has seen every group. Give its name instead, or a TARGET.")
        else:
            trained = choice if isinstance(choice, TrainedModel) else TrainedModel.load(choice, how.device)
            if on_other_facts(trained, target.facts, target.facts[:0])[1]:
                raise UserError(f"{trained.name} was trained on facts of the target.")
            entrant, name = reused(trained, trained.name, plan[0].source), given or f"{trained.name} (saved)"
            found[name] = Fitted(entrant.predictor, entrant.record | {"model": trained.name}, entrant.notes)
    return found
