"""Measure what models carry over to entities that they have not learned from."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.api.data import Data, load_data
from neurosym.api.entrants import Models, listed_models, on_other_facts, reused
from neurosym.api.reasoning import Rules, given_rules
from neurosym.api.records import versions
from neurosym.api.reporting import Names, files_among, model_files, names_table, write_report
from neurosym.api.runs import TransferRun
from neurosym.api.training import for_dataset
from neurosym.comparison.results import FORMAT
from neurosym.comparison.transfers import over_folds
from neurosym.data.dataset import Dataset
from neurosym.data.folds import SOURCE_FRACTION, Design, Plan
from neurosym.data.names import read_names
from neurosym.data.splits import MAIN_RELATIONS, Split, check_evidence
from neurosym.errors import UserError
from neurosym.evaluation.fitted import Fitted, is_ranked
from neurosym.files import PathLike
from neurosym.outputs import output_folder
from neurosym.predictors.fitting import Lesson
from neurosym.predictors.names import model_name, model_names
from neurosym.predictors.storage import TrainedModel
from neurosym.predictors.transferring import Saved, Transfer
from neurosym.settings import PATHS, Reasoning, Training, Validating, check_choice, check_range, check_settings

FRACTIONS = (0.1, 0.4, 0.8)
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
    with output_folder(out) as output:
        if output:
            output.check_free(overwrite)
        first, second = load_data(source), None if target is None else load_data(target)
        if output:
            inputs = [*first.files, *(second.files if second else ()), *given_rules(first, rules, reasoning).paths]
            inputs += [*model_files(models), *files_among(names, groups, training.rule_file)]
            output.protect(TransferRun.file_names(), inputs)
        design = _design(first, second, evidence, fractions, seed, validate)
        if not (groups is None or isinstance(groups, Mapping)):
            groups = read_names(Path(groups), set(first.vocabulary.entities), "group")
        plan = design.between(first, second) if second else design.within(first.facts, groups, folds)
        given = given_rules(second if second and second.rules else first, rules, reasoning)
        readable = names_table(names, [*first.vocabulary.entities, *design.relations])
        lesson = Lesson.of(for_dataset(training, first), seed, given)
        work = Transfer(_models(models, plan, first, second, training), lesson, validate, design.main_p)
        for number, fold in enumerate(plan.folds, start=1):
            work.add(number, fold)
        facts, by_fold = (pd.concat(pieces, ignore_index=True) for pieces in (work.facts, work.metrics))
        metrics = over_folds(by_fold[by_fold["p"] == design.main_p])
        run = TransferRun(_record(first, second, design, plan, work), metrics, facts, by_fold, readable)
        if output:
            with output.replacing() as scratch:
                run.write(scratch)
            write_report(run, output.path)
    return run


def _design(
    source: Dataset,
    target: Dataset | None,
    evidence: Sequence[str] | None,
    fractions: Sequence[float],
    seed: int,
    validate: Validating,
) -> Design:
    relations = source.vocabulary.including(relations=(target or source).vocabulary.relations).relations
    is_split = bool(target and target.is_split)
    shown = _evidence(evidence, relations, is_split)
    return Design(
        relations, relations.isin(shown), _fractions(fractions, bool(shown), is_split), seed, validate == "target"
    )


def _record(source: Dataset, target: Dataset | None, design: Design, plan: Plan, work: Transfer) -> dict[str, Any]:
    given, targets = work.lesson.given, [fold.targets[design.main_p] for fold in plan.folds]
    return {
        "format": FORMAT,
        "kind": "transfer",
        "data": {"name": source.name, "relations": design.relations.tolist(), "sha256": source.facts.digest()},
        "target": target and {"name": target.name, "sha256": target.facts.digest()},
        "groups": plan.groups,
        "evidence": design.relations[design.is_evidence].tolist(),
        "p": design.main_p,
        "fractions": design.fractions,
        "sizes": [_sizes(fold.source, each) for fold, each in zip(plan.folds, targets, strict=True)],
        "metric": "mrr" if any(map(is_ranked, targets)) else "ap",
        "validate": work.validating,
        "seed": design.seed,
        "rules": {"files": [file.name for file in given.files], "estimate": work.estimate},
        "reasoning": asdict(given.reasoning),
        "training": asdict(work.lesson.how),
        "models": work.choices,
        "notes": [*source.notes, *(target.notes if target else ()), *plan.notes, *work.notes],
        "versions": versions(),
    }


def _sizes(source: Split, target: Split) -> dict[str, dict[str, int]]:
    return {
        side: {"entities": len(split.train.vocabulary.entities)}
        | {name: len(part) for name, part in split.parts().items()}
        for side, split in (("source", source), ("target", target))
    }


def _evidence(evidence: Sequence[str] | None, relations: pd.Index, is_split: bool) -> list[str]:
    if evidence is None:
        return list(MAIN_RELATIONS) if set(MAIN_RELATIONS) < set(relations) and not is_split else []
    names = [evidence] if isinstance(evidence, str) else list(evidence)
    check_evidence(names, relations)
    return names


def _fractions(fractions: Sequence[float], has_evidence: bool, is_split: bool) -> list[float]:
    for p in fractions:
        check_range("--train-fraction", p, 0, 1 if is_split else SOURCE_FRACTION)
    return sorted(set(map(float, fractions or ([1] if is_split else [0, *FRACTIONS] if has_evidence else FRACTIONS))))


def _models(
    models: Models, plan: Plan, source: Dataset, target: Dataset | None, how: Training
) -> dict[str, str | Saved]:
    found: dict[str, str | Saved] = {}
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
            found[given or f"{trained.name} (saved)"] = _saved(trained, plan.folds[0].source, source, target, how)
    return found


def _saved(trained: TrainedModel, split: Split, source: Dataset, target: Dataset, how: Training) -> Saved:
    if on_other_facts(trained, target.facts, target.facts[:0])[1]:
        raise UserError(f"{trained.name} was trained on facts of the target.")
    unmarked = replace(split.train.vocabulary, entities=source.vocabulary.entities)
    entrant = reused(
        trained, trained.name, Split(*(replace(part, vocabulary=unmarked) for part in split.parts().values()))
    )
    predictor: Any = entrant.predictor
    if not unmarked.entities.equals(split.train.vocabulary.entities):
        predictor = predictor.given(split.train, same_entities=False)
    training = replace(Training(**trained.record["training"]), device=how.device)
    return Saved(trained.name, Fitted(predictor, entrant.record, entrant.notes), training)
