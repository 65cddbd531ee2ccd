"""Unfinished training as one safetensors file, so that a kill at any moment leaves a whole checkpoint."""

import json
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from neurosym.errors import UserError
from neurosym.files import current, replacing
from neurosym.latent.descent import Descent, Trial
from neurosym.latent.embedding import Arrays, Embedding, Weights
from neurosym.latent.optimisers import Optimiser
from neurosym.latent.training import Attempts

LEAST_SECONDS_APART = 3.0
PAUSE_PER_SECOND_OF_SAVING = 10  # keeps saving below a tenth of the time


def write_arrays(path: Path, arrays: Arrays, metadata: dict[str, str] | None = None) -> None:
    path.touch()
    usual_mode = path.stat().st_mode  # safetensors would let only its owner read the file
    try:
        save_file({name: np.ascontiguousarray(values) for name, values in arrays.items()}, path, metadata)
    except SafetensorError as error:
        raise OSError(str(error)) from error
    path.chmod(usual_mode)


def read_arrays(path: Path) -> Arrays:
    try:
        return load_file(current(path))
    except (OSError, SafetensorError) as error:
        raise UserError(
            f"{path}: missing, cut short or damaged. Copy the folder again, or train anew with --overwrite."
        ) from error


class Checkpoint:
    def __init__(self, path: Path, job: dict[str, Any], may_change: Collection[str] = ()) -> None:
        self.path, self.job, self.may_change = path, job, may_change
        self.due = time.monotonic() + LEAST_SECONDS_APART

    def is_resumable(self) -> bool:
        """Whether the file is whole, and belongs to this job."""
        return self.is_job(json.loads(self._metadata().get("job", "null")))

    def is_job(self, other: object) -> bool:
        kept = [name for name in self.job if name not in self.may_change]
        return isinstance(other, dict) and all(other.get(name) == self.job[name] for name in kept)

    def _metadata(self) -> dict[str, str]:
        try:
            with safe_open(self.path, "np") as file:
                return file.metadata() or {}
        except (OSError, SafetensorError):
            return {}

    def save(self, attempts: Attempts) -> None:
        if (start := time.monotonic()) < self.due:
            return
        tensors: Weights = {}
        states = []
        for number, descent in enumerate(attempts.descents):
            optimiser, trials = descent.optimiser, list(descent.trials.values())
            groups = {"weights": optimiser.embedding.weights, "average": descent.average}
            groups |= {f"trial{i}": trial.embedding.weights for i, trial in enumerate(trials)}
            groups |= {f"moments.{name}": dict(zip("01", both, strict=False)) for name, both in optimiser.state.items()}
            tensors |= {f"{number}/{group}/{name}": w for group, named in groups.items() for name, w in named.items()}
            results = [(trial.penalty, trial.quality, trial.epochs) for trial in trials]
            failures = list(descent.failures.items())
            states.append([optimiser.method, optimiser.rate, optimiser.steps, descent.epochs, failures, results])
        with replacing(self.path) as scratch:
            arrays = {name: values.cpu().numpy() for name, values in tensors.items()}
            write_arrays(
                scratch, arrays, {"job": json.dumps(self.job), "state": json.dumps([attempts.seconds, states])}
            )
        now = time.monotonic()
        self.due = now + max(LEAST_SECONDS_APART, PAUSE_PER_SECOND_OF_SAVING * (now - start))

    def load(self, blanks: Sequence[Embedding], device: torch.device) -> Attempts:
        """`blanks` holds an embedding of each variant."""
        tensors = {name: torch.tensor(values) for name, values in read_arrays(self.path).items()}
        seconds, states = json.loads(self._metadata()["state"])

        def group(number: int, name: str) -> Weights:
            prefix = f"{number}/{name}/"
            return {
                key.removeprefix(prefix): tensors[key].to(device) for key in sorted(tensors) if key.startswith(prefix)
            }

        def embedding(number: int, name: str) -> Embedding:
            weights = group(number, name)
            return replace(blanks[number], weights={table: weights[table] for table in blanks[number].tables}).to(
                device
            )

        descents = []
        for number, (method, rate, steps, epochs, failures, results) in enumerate(states):
            optimiser = Optimiser(embedding(number, "weights"), method, rate)
            optimiser.steps = steps
            optimiser.state = {name: list(group(number, f"moments.{name}").values()) for name in optimiser.state}
            trials = {
                penalty: Trial(embedding(number, f"trial{i}"), penalty, (quality[0], quality[1]), at)
                for i, (penalty, quality, at) in enumerate(results)
            }
            descents.append(Descent(optimiser, dict(failures), epochs, group(number, "average"), trials))
        return Attempts(descents, seconds)
