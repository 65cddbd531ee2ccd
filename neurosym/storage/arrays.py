"""Arrays in safetensors files: weights, facts, and unfinished training."""

import json
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from neurosym.errors import UserError
from neurosym.storage.files import current, replacing

Arrays = dict[str, np.ndarray]

WEIGHTS_FILE = "weights.safetensors"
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
        remedy = "Copy the folder again, or train anew with --overwrite."
        raise UserError(f"{path}: missing, cut short or damaged. {remedy}") from error


def _metadata(path: Path) -> dict[str, str]:
    try:
        with safe_open(path, "np") as file:
            return dict(file.metadata() or {})
    except (OSError, SafetensorError):
        return {}


def is_checkpoint(path: Path) -> bool:
    """Other tools use the same file name."""
    return _metadata(path).keys() == {"job", "state"}


class Checkpoint:
    """One file, so that a kill at any moment leaves a whole one."""

    def __init__(self, path: Path, job: dict[str, Any], may_change: Collection[str] = ()) -> None:
        self.path, self.job, self.may_change = path, job, may_change
        self.due = time.monotonic() + LEAST_SECONDS_APART

    def is_resumable(self) -> bool:
        """Whether the file is whole, and belongs to this job."""
        try:
            saved = json.loads(_metadata(self.path).get("job", "null"))
        except ValueError:  # an older release wrote a digest
            return False
        kept = [name for name in self.job if name not in self.may_change]
        return isinstance(saved, dict) and all(saved.get(name) == self.job[name] for name in kept)

    def save(self, packed: Callable[[], tuple[Arrays, object]]) -> None:
        """If it is time to. `packed` gives the arrays, and the rest of the state as JSON can hold it."""
        if (start := time.monotonic()) < self.due:
            return
        arrays, state = packed()
        with replacing(self.path) as scratch:
            write_arrays(scratch, arrays, {"job": json.dumps(self.job), "state": json.dumps(state)})
        now = time.monotonic()
        self.due = now + max(LEAST_SECONDS_APART, PAUSE_PER_SECOND_OF_SAVING * (now - start))

    def load(self) -> tuple[Arrays, Any]:
        return read_arrays(self.path), json.loads(_metadata(self.path)["state"])
