"""Train a model into a folder, and open one."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from neurosym.api.data import Data, load_data
from neurosym.api.reasoning import Rules, given_rules
from neurosym.api.records import data_record, leak_cautions, split_record, versions
from neurosym.api.reporting import files_among
from neurosym.comparison.metrics import measure
from neurosym.comparison.scoring import Examination
from neurosym.data.dataset import Dataset
from neurosym.data.splits import Split
from neurosym.errors import UserError
from neurosym.evaluation.fitted import is_labelled
from neurosym.files import PathLike, read_record
from neurosym.latent.checkpoints import Checkpoint
from neurosym.outputs import OutputFolder, output_folder
from neurosym.predictors.fitting import Fitter, Lesson
from neurosym.predictors.names import added_models, model_name, source_of
from neurosym.predictors.storage import CHECKPOINT_FILE, FORMAT, RECORD_FILE, TrainedModel
from neurosym.progress import progress
from neurosym.settings import HYBRID, Device, Reasoning, Splitting, Training, check_settings


def for_dataset(training: Training, dataset: Dataset) -> Training:
    batches = training.batches or dataset.paper_batches
    return replace(training, batches=batches) if training.protocol == "paper" else training


def train(
    data: Data,
    model: str = "complex",
    *,
    rules: Rules = (),
    split: Splitting | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    training: Training = Training(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> TrainedModel:
    """Train, save to `out`, and then evaluate on test. The same call resumes training that was interrupted.

    `rules` and `reasoning` are for the hybrid.
    """
    check_settings(seed, split=split, reasoning=reasoning, training=training)
    name, dataset = model_name(model), load_data(data)
    if rules and name != HYBRID:
        raise UserError("only the hybrid follows --rules. To drive mined-rules by a file, give it as --rule-file.")
    parts, training = dataset.split(split, seed), for_dataset(training, dataset)
    given = given_rules(dataset, rules, reasoning)
    fitter = Fitter(parts.train, parts.valid, Lesson.of(training, seed, given))
    record = model_record(name, dataset, parts, split, seed, fitter.lesson)
    with output_folder(out) as output:
        if output:
            output.protect(
                TrainedModel.file_names(name), [*dataset.files, *given.paths, *files_among(training.rule_file)]
            )
        trained = _saved(record, parts, fitter, output, overwrite) if output else trained_model(record, parts, fitter)
        with progress("test", measured=False):
            facts = Examination(parts, np.full(len(parts.test), "unknown")).of(name, trained).facts
        overall = measure(facts).query("relation.isna() and subset == 'all'").dropna(subset="value")
        trained.record["test"] = dict(zip(overall["metric"], overall["value"], strict=True))
        if output:
            trained.save_record(output.path)
    return trained


def model_record(
    name: str, dataset: Dataset, parts: Split, split: Splitting | None, seed: int, lesson: Lesson
) -> dict[str, Any]:
    notes = [*dataset.notes, *dataset.untrained(parts), *leak_cautions(dataset, [*lesson.given.files, lesson.weighted])]
    return {
        "format": FORMAT,
        "model": name,
        "data": data_record(dataset, parts) | {"notes": notes, "declarations": dataset.declarations},
        "split": split_record(dataset, split),
        "seed": seed,
        "training": asdict(lesson.how),
        "rules": lesson.given.record() if name == HYBRID else None,
        "sources": _digest(
            lesson.weighted.text if lesson.weighted else None, added_models(name, lesson.how.base.lower())
        ),
        "reciprocal": not is_labelled(parts.train, parts.valid),
        "versions": versions(),
    }


def _digest(rule_file: str | None, plug_ins: tuple[tuple[str, Any], ...]) -> str:
    return hashlib.sha256(json.dumps([rule_file, [source_of(model) for _, model in plug_ins]]).encode()).hexdigest()


def _job(record: dict[str, Any]) -> dict[str, Any]:
    """What has to stay the same for training to be resumed."""
    job = {name: record[name] for name in ("model", "seed", "rules", "sources")}
    return {
        **record["training"],
        **job,
        "training seed": record["training"]["seed"],
        "data": record["data"]["sha256"],
        "version": record["versions"]["neurosym"],
    }


def _saved(record: dict[str, Any], parts: Split, fitter: Fitter, output: OutputFolder, overwrite: bool) -> TrainedModel:
    """A model that is being overwritten stays whole until the new one is finished."""
    folder = output.path
    checkpoint = Checkpoint(folder / CHECKPOINT_FILE, _job(record), () if overwrite else ("device", "time_budget"))
    if not checkpoint.is_resumable():
        if _awaits_evaluation(folder, checkpoint):
            return TrainedModel.load(folder, fitter.lesson.how.device)
        if checkpoint.path.exists() and not overwrite:
            raise UserError(
                f"{folder} holds unfinished training with other data or settings. "
                "Repeat that command to resume it, choose another --out, or add --overwrite."
            )
        output.check_free(overwrite)
    trained = trained_model(record, parts, replace(fitter, checkpoint=checkpoint))
    output.earlier.add(checkpoint.path)
    with output.replacing() as scratch:
        trained.write(scratch)
    return trained


def _awaits_evaluation(folder: Path, checkpoint: Checkpoint) -> bool:
    try:
        stored = read_record(folder / RECORD_FILE, "model", FORMAT)
        return (
            "test" not in stored
            and checkpoint.is_job(_job(stored))
            and _job(stored)["time_budget"] == checkpoint.job["time_budget"]
        )
    except (UserError, KeyError):
        return False


def trained_model(record: dict[str, Any], parts: Split, fitter: Fitter) -> TrainedModel:
    fitted = fitter.fitted(record["model"])
    return TrainedModel(fitted.predictor, parts, record | {"choices": fitted.choices, "notes": list(fitted.notes)})


def load_model(folder: PathLike, device: Device = "auto") -> TrainedModel:
    return TrainedModel.load(folder, device)
