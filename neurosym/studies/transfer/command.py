"""Measure what models carry over to entities that they have not learned from."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from neurosym.catalogue import Data, load_data
from neurosym.data.dataset import Dataset
from neurosym.data.formats.names import read_names
from neurosym.data.splits import Split
from neurosym.errors import UserError
from neurosym.evaluation.leaks import is_same_graph
from neurosym.evaluation.learner import Pretrained
from neurosym.evaluation.sampling import sample_sentences
from neurosym.evaluation.validation import is_ranked
from neurosym.models.choices import Models, by_name, is_untrained, listed_models, model_files
from neurosym.models.external.pretrained import on_other_facts, reused
from neurosym.models.folder import TrainedModel
from neurosym.models.registry import learner_for
from neurosym.reasoning.given import GivenRules, Rules
from neurosym.settings import (
    Reasoning,
    SampleSize,
    Training,
    Validating,
    check_choice,
    check_range,
    check_settings,
    check_test_facts,
)
from neurosym.storage.files import PathLike
from neurosym.storage.outputs import output_folder
from neurosym.storage.records import versions
from neurosym.studies.experiment import for_dataset, training_seed
from neurosym.studies.folders import Names, files_among, names_table
from neurosym.studies.reporting import write_report
from neurosym.studies.transfer.folds import Pair, Transfer
from neurosym.studies.transfer.plan import Design, Plan
from neurosym.studies.transfer.results import SOURCE, TARGET, TransferRecord, TransferRun, over_folds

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
    test_facts: SampleSize = None,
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
    check_test_facts(test_facts)
    check_choice("--validate", validate, Validating)
    check_range("--folds", folds, 2, 1000)
    if target is not None and groups is not None:
        raise UserError("--groups divides one graph, so it does not go with a TARGET. Leave out one of them.")
    if reasoning.sees != "train" and validate == "source":
        raise UserError(
            "--logic-sees train+valid would show the target's validation facts to logic, but not to the models. "
            "Add --validate target."
        )
    with output_folder(out) as output:
        if output:
            output.check_free(overwrite)
        first, second = load_data(source), None if target is None else load_data(target)
        given = GivenRules.of(second if second and second.rules else first, rules, reasoning)
        if output:
            inputs = [*first.files, *(second or first).files, *given.paths, *model_files(models)]
            output.protect(TransferRun.file_names(), [*inputs, *files_among(names, groups, training.rule_file)])
        design = Design.of(first, second, evidence, fractions, seed, validate == "target")
        if not (groups is None or isinstance(groups, Mapping)):
            groups = read_names(Path(groups), set(first.vocabulary.entities), "group")
        plan = design.between(first, second) if second else design.within(first.facts, groups, folds)
        readable, training = (
            names_table(names or first.names, [*first.vocabulary.entities, *design.relations]),
            for_dataset(training, first),
        )
        pairs = _pairs(models, plan, training, given)
        work = Transfer(plan, pairs, given, training_seed(training, seed), validate, design.main_p, test_facts, seed)
        work.run()
        facts, by_fold = (pd.concat(pieces, ignore_index=True) for pieces in (work.facts, work.metrics))
        metrics = over_folds(by_fold[by_fold["p"] == design.main_p])
        run = TransferRun(_record(first, second, design, training, work), metrics, facts, readable, by_fold)
        if output:
            with output.replacing() as scratch:
                run.write(scratch)
            write_report(run, output.path)
    return run


def _record(
    source: Dataset, target: Dataset | None, design: Design, training: Training, work: Transfer
) -> TransferRecord:
    plan, targets = work.plan, [fold.targets[design.main_p] for fold in work.plan.folds]
    return {
        "format": 1,
        "kind": "transfer",
        "data": {"name": source.name, "relations": design.relations.tolist(), "sha256": plan.source.digest()},
        "target": {"name": target.name, "sha256": plan.target.digest()} if target else None,
        "groups": plan.groups,
        "evidence": design.relations[design.is_evidence].tolist(),
        "p": design.main_p,
        "fractions": design.fractions,
        "sizes": [
            {"source": _sizes(fold.source), "target": _sizes(each)}
            for fold, each in zip(plan.folds, targets, strict=True)
        ],
        "metric": "mrr" if any(map(is_ranked, targets)) else "ap",
        "validate": work.validating,
        "seed": design.seed,
        "rules": {"files": [file.name for file in work.given.files], "estimate": work.estimate},
        "reasoning": asdict(work.given.reasoning),
        "training": asdict(training),
        "models": work.choices,
        "test_samples": work.samples,
        "notes": list(
            dict.fromkeys([*source.notes, *(target or source).notes, *plan.notes, *work.notes, *_sampled(work)])
        ),
        "versions": versions(),
        "files": [],
    }


def _sampled(work: Transfer) -> Iterator[str]:
    """The first fold that has a sample speaks for all."""
    for subset in (TARGET, SOURCE):
        if samples := work.samples.get(subset):
            facts = f"true test facts of the {subset}" + (" in one fold" if len(work.plan.folds) > 1 else "")
            yield sample_sentences(samples[0], list(work.models), facts)


def _sizes(split: Split) -> dict[str, int]:
    return {"entities": len(split.train.vocabulary.entities)} | {
        name: len(part) for name, part in split.parts().items()
    }


def _pairs(models: Models, plan: Plan, training: Training, given: GivenRules) -> dict[str, Pair]:
    found = []
    for name, choice in listed_models(models or ["complex", "paths"]):
        if is_untrained(choice):
            learner = learner_for(choice)
            control = learner.configured(replace(training, rule_file=None), given)
            learner = learner.configured(training, given)
            found.append((name, learner.name, Pair(learner, control, learner)))
        elif not isinstance(choice, str | os.PathLike | TrainedModel):
            kind = type(choice).__name__
            raise UserError(f"transfer trains models itself, so give a name, a learner or a folder, not a {kind}.")
        elif plan.groups:
            raise UserError("a trained model has seen every group. Give its name instead, or a TARGET.")
        else:
            trained = choice if isinstance(choice, TrainedModel) else TrainedModel.load(choice, training.device)
            own = replace(Training(**trained.record["training"]), device=training.device, rule_file=None)
            control = trained.learner.configured(own, given)
            found.append((name, f"{trained.name} (saved)", Pair(_saved(trained, plan), control, control)))
    return by_name(found)


def _saved(trained: TrainedModel, plan: Plan) -> Pretrained:
    on_other_facts(trained, plan.target, plan.target[:0])
    if is_same_graph(trained.split.facts, plan.target):
        raise UserError(
            f"{trained.name} was trained on facts of the target. "
            "Give a target that it has not seen, or test it with `compare`."
        )
    [fold] = plan.folds
    learner = reused(trained, trained.name, fold.unmarked)
    if fold.unmarked.train.vocabulary.entities.equals(fold.source.train.vocabulary.entities):
        return learner
    predictor = learner.fitted.predictor.given(fold.source.train, same_entities=False)
    return replace(learner, fitted=replace(learner.fitted, predictor=predictor))
