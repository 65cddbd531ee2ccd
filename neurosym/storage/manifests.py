"""Which files of a folder neurosym wrote, by the records that stand there."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from neurosym.storage.files import current
from neurosym.storage.migrations import MODEL_FILE, POOL_FILE, RUN_FILE, SWEEP_FILE, upgraded

MODELS_FOLDER, NEW_MODELS_FOLDER, TRIALS_FOLDER = "models", "new-models", "trials"
REPORT_FILE, CHECKPOINT_FILE = "report.html", "checkpoint.safetensors"
SWEEP_FILES = (SWEEP_FILE, REPORT_FILE, "table.csv", "trials.parquet", "metrics.parquet")

_OUR_RECORD = re.compile(rb'\{\s*"format": ?\d+,\s*"(data|kind|model|title)"')


def written_files(folder: Path) -> Iterator[Path]:
    """Some of them may be gone."""
    if run := list(_listed(folder / RUN_FILE)):
        yield from (*run, folder / REPORT_FILE)
    if _record(folder / SWEEP_FILE) is not None:
        yield from (folder / name for name in SWEEP_FILES)
        yield from (file for file in folder.glob(f"{TRIALS_FOLDER}/*.json") if re.fullmatch("[0-9a-f]{32}", file.stem))
    if (pool := _record(folder / POOL_FILE)) is not None:
        yield from (folder / POOL_FILE, folder / REPORT_FILE)
        for inner in folder.glob("seed-*"):
            if inner.name in pool.get("runs", ()) and not inner.is_symlink():
                yield from written_files(inner)
    yield from _listed(folder / MODEL_FILE)
    if (folder / CHECKPOINT_FILE).exists():
        from neurosym.storage.arrays import is_checkpoint  # `--help` starts without NumPy

        if is_checkpoint(folder / CHECKPOINT_FILE):
            yield folder / CHECKPOINT_FILE
    for model in (*folder.glob(f"{MODELS_FOLDER}/*"), *folder.glob(f"{NEW_MODELS_FOLDER}/*")):
        if "test" not in (_record(model / MODEL_FILE) or {}):  # one that `train` put there has been tested
            yield from _listed(model / MODEL_FILE)


def _listed(path: Path) -> Iterator[Path]:
    """A record, and the files of its own folder that it lists."""
    if (record := _record(path)) is not None:
        files = (path.parent / name for name in upgraded(path.name, record)["files"])
        yield from (path, *(file for file in files if file.resolve().is_relative_to(path.parent.resolve())))


def _record(path: Path) -> dict[str, Any] | None:
    """None unless neurosym wrote it, and empty if it is cut short."""
    if not current(path).is_file() or not _OUR_RECORD.match(raw := current(path).read_bytes()):
        return None
    try:
        record: dict[str, Any] = json.loads(raw)
    except ValueError:
        return {}
    return record
