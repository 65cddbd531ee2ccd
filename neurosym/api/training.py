"""Train a model into a folder, and open one."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from neurosym.api.data import Data, load_data
from neurosym.api.records import data_record, split_record, versions
from neurosym.comparison.metrics import measure
from neurosym.comparison.scoring import Examination
from neurosym.data.dataset import Dataset
from neurosym.data.splits import Split
from neurosym.errors import UserError, unknown
from neurosym.files import PathLike, check_free, read_record, remove_scratch
from neurosym.latent.checkpoints import Checkpoint
from neurosym.latent.models import MODELS
from neurosym.latent.storage import CHECKPOINT_FILE, FORMAT, RECORD_FILE, TrainedModel
from neurosym.latent.training import blanks, check_trainable, device_for, fit, is_labelled
from neurosym.progress import progress
from neurosym.settings import Device, Splitting, Training, check_settings


def model_name(name: str) -> str:
    if name.lower() not in MODELS:
        raise UserError(unknown("model", name, MODELS))
    return name.lower()


def is_ranked(split: Split) -> bool:
    """Test facts are ranked unless both training and test have false facts to go by."""
    return bool(split.test.labels.any()) and not (is_labelled(split.train, split.valid) and split.test.has_false)


def for_dataset(training: Training, dataset: Dataset) -> Training:
    batches = training.batches or dataset.paper_batches
    return replace(training, batches=batches) if training.protocol == "paper" else training


def train(
    data: Data,
    model: str = "complex",
    *,
    split: Splitting | None = None,
    seed: int = 0,
    training: Training = Training(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> TrainedModel:
    """Train, save to `out`, and then evaluate on test. The same call resumes training that was interrupted."""
    check_settings(seed, split=split, training=training)
    name, dataset = model_name(model), load_data(data)
    parts, training = dataset.split(split, seed), for_dataset(training, dataset)
    check_trainable(parts.train, parts.valid, training)
    record = {
        "format": FORMAT,
        "model": name,
        "data": data_record(dataset, parts) | {"notes": list(dataset.notes), "declarations": dataset.declarations},
        "split": split_record(dataset, split),
        "seed": seed,
        "training": asdict(training),
        "versions": versions(),
    }
    trained = (
        _trained(record, parts, training) if out is None else _saved(record, parts, training, Path(out), overwrite)
    )
    with progress("test", measured=False):
        facts = Examination(parts, np.full(len(parts.test), "unknown"), is_ranked(parts)).of(name, trained).facts
    overall = measure(facts).query("relation.isna() and subset == 'all'").dropna(subset="value")
    trained.record["test"] = dict(zip(overall["metric"], overall["value"], strict=True))
    if out is not None:
        trained.save_record(Path(out))
    return trained


def _job(record: dict[str, Any]) -> str:
    """What has to stay the same for training to be resumed. The device and the time budget may change."""
    settings = {name: value for name, value in record["training"].items() if name not in ("device", "time_budget")}
    return json.dumps(
        [record["model"], record["data"]["sha256"], record["seed"], settings, record["versions"]["neurosym"]]
    )


def _saved(record: dict[str, Any], parts: Split, how: Training, folder: Path, overwrite: bool) -> TrainedModel:
    """A model that is being overwritten stays whole until the new one is finished."""
    checkpoint = Checkpoint(folder / CHECKPOINT_FILE, _job(record))
    remove_scratch(folder)
    if not checkpoint.is_resumable():
        if _awaits_evaluation(folder, checkpoint.job):
            return TrainedModel.load(folder, how.device)
        if checkpoint.path.exists() and not overwrite:
            raise UserError(
                f"{folder} holds unfinished training with other data or settings. "
                "Repeat that command to resume it, choose another --out, or add --overwrite."
            )
        check_free(folder, overwrite=overwrite, folder=True)
    trained = _trained(record, parts, how, checkpoint)
    trained.save(folder)
    checkpoint.path.unlink(missing_ok=True)
    return trained


def _awaits_evaluation(folder: Path, job: str) -> bool:
    try:
        stored = read_record(folder / RECORD_FILE, "model", FORMAT)
        return "test" not in stored and _job(stored) == job
    except (UserError, KeyError):
        return False


def _trained(record: dict[str, Any], parts: Split, how: Training, checkpoint: Checkpoint | None = None) -> TrainedModel:
    model, facts, attempts, notes = MODELS[record["model"]], (parts.train, parts.valid), None, []
    if checkpoint and checkpoint.is_resumable():
        attempts = checkpoint.load(blanks(model, *facts, how), device_for(how.device))
        notes.append(f"was resumed after epoch {attempts.descents[-1].epochs}.")
    with progress(record["model"]) as advance:
        fitted = fit(model, facts, how, record["seed"], advance, attempts, checkpoint.save if checkpoint else None)
    return TrainedModel(fitted.embedding, parts, record | {"choices": fitted.choices, "notes": [*notes, *fitted.notes]})


def load_model(folder: PathLike, device: Device = "auto") -> TrainedModel:
    return TrainedModel.load(folder, device)
