"""Train a model into a folder, and open one."""

import time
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
from neurosym.files import PathLike, check_free, read_record, write_record
from neurosym.latent.checkpoints import load_checkpoint, save_checkpoint
from neurosym.latent.models import MODELS
from neurosym.latent.storage import CHECKPOINT_FILE, FORMAT, RECORD_FILE, TrainedModel
from neurosym.latent.training import Attempts, device_for, fit, is_labelled, prepared, variants
from neurosym.progress import progress
from neurosym.settings import Device, Splitting, Training, check_seed

CHECKPOINT_SECONDS = 3.0  # the least time between two checkpoints


def model_name(name: str) -> str:
    if name.lower() not in MODELS:
        raise UserError(unknown("model", name, MODELS))
    return name.lower()


def is_ranked(split: Split) -> bool:
    """Test facts are ranked unless both training and test have false facts to go by."""
    return bool(split.test.labels.any()) and not (is_labelled(split.train, split.valid) and split.test.has_false)


def for_dataset(training: Training, dataset: Dataset) -> Training:
    return (
        replace(training, batches=training.batches or dataset.paper_batches)
        if training.protocol == "paper"
        else training
    )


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
    check_seed(seed)
    name, dataset, folder = model_name(model), load_data(data), None if out is None else Path(out)
    device_for(training.device)
    parts, training = dataset.split(split, seed), for_dataset(training, dataset)
    record = {
        "format": FORMAT,
        "model": name,
        "data": data_record(dataset, parts),
        "split": split_record(dataset, split),
        "seed": seed,
        "training": asdict(training),
        "versions": versions(),
    }
    if folder and not overwrite and _is_same_job(folder, record) and "choices" in _stored(folder):
        trained = TrainedModel.load(folder, training.device)  # it was interrupted while being evaluated
    else:
        trained = _trained(record, parts, training, folder, overwrite)
    with progress("test", measured=False):
        facts = Examination(parts, np.full(len(parts.test), "unknown"), is_ranked(parts)).of(name, trained)
    overall = measure(facts).query("relation.isna() and subset == 'all'").dropna(subset="value")
    trained.record["test"] = dict(zip(overall["metric"], overall["value"], strict=True))
    trained.record["notes"] = list(dict.fromkeys([*dataset.notes, *trained.record["notes"]]))
    if folder:
        trained.save_record(folder)
    return trained


def _stored(folder: Path) -> dict[str, Any]:
    return read_record(folder / RECORD_FILE, "model", FORMAT) if (folder / RECORD_FILE).is_file() else {}


def _is_same_job(folder: Path, record: dict[str, Any]) -> bool:
    """Whether the folder holds unfinished work on this job. The device and the time budget may change."""

    def job(of: dict[str, Any]) -> object:
        settings = {name: value for name, value in of["training"].items() if name not in ("device", "time_budget")}
        return of["model"], of["data"]["sha256"], of["seed"], settings, of["versions"]["neurosym"]

    stored = _stored(folder)
    if not stored or "test" in stored:
        return False
    if job(stored) != job(record):
        raise UserError(
            f"{folder} holds unfinished training with other data or settings. "
            "Repeat that command to resume it, choose another --out, or add --overwrite."
        )
    return True


def _trained(record: dict[str, Any], parts: Split, how: Training, folder: Path | None, overwrite: bool) -> TrainedModel:
    name, facts, seed = record["model"], (parts.train, parts.valid), record["seed"]
    attempts, notes, last_saved = Attempts(), [], time.monotonic()
    resuming = folder is not None and not overwrite and _is_same_job(folder, record)
    if folder and not resuming:
        check_free(folder, overwrite=overwrite, folder=True)
    elif folder and (folder / CHECKPOINT_FILE).exists():
        starts = [prepared(variant, *facts, how, seed)[1] for variant in variants(MODELS[name], *facts)]
        attempts = load_checkpoint(folder / CHECKPOINT_FILE, starts)
        notes.append(f"Resumed after epoch {attempts.descents[-1].epochs}.")
        del starts

    def claim(folder: Path) -> None:
        """A model that is being overwritten stays whole until there is something to put in its place."""
        nonlocal resuming
        if not resuming:
            (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
            write_record(folder / RECORD_FILE, record)
            resuming = True

    def save(attempts: Attempts) -> None:
        nonlocal last_saved
        if folder and time.monotonic() - last_saved >= CHECKPOINT_SECONDS:
            claim(folder)
            save_checkpoint(folder / CHECKPOINT_FILE, attempts)
            last_saved = time.monotonic()

    with progress(name) as advance:
        fitted = fit(MODELS[name], facts, how, seed, advance, attempts, save)
    notes += [f"{name} {note}" for note in fitted.notes]
    trained = TrainedModel(fitted.embedding, parts, record | {"choices": fitted.choices, "notes": notes})
    if folder:
        claim(folder)
        trained.save(folder)
        (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
    return trained


def load_model(folder: PathLike, device: Device = "auto") -> TrainedModel:
    return TrainedModel.load(folder, device)
