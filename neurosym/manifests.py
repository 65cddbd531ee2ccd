"""Which files of a folder neurosym wrote, by the records that stand there."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from neurosym.files import current

MODELS_FOLDER, NEW_MODELS_FOLDER = "models", "new-models"

_OUR_RECORD = re.compile(rb'\{\s*"format": ?\d+,\s*"(data|kind|model|title)"')
_RUN_TABLES = ("metrics", "facts", "differences", "patterns", "proofs", "rivals", "contradictions", "names")
_TRANSFER_TABLES = ("metrics", "facts", "folds", "names")


def written_files(folder: Path) -> Iterator[Path]:
    """Some of them may be gone."""
    if (run := _record(folder / "run.json")) is not None:
        tables = _TRANSFER_TABLES if run.get("kind") == "transfer" else _RUN_TABLES
        yield from (folder / name for name in ("run.json", "report.html", *(f"{each}.parquet" for each in tables)))
        if run.get("detected"):
            yield folder / "detected.lp"
    if _record(folder / "sweep.json") is not None:
        names = ("sweep.json", "report.html", "table.csv", "trials.parquet", "metrics.parquet")
        yield from (folder / name for name in names)
        yield from (file for file in folder.glob("trials/*.json") if re.fullmatch("[0-9a-f]{32}", file.stem))
    yield from _model_files(folder)
    yield folder / "checkpoint.safetensors"
    for model in (*folder.glob(f"{MODELS_FOLDER}/*"), *folder.glob(f"{NEW_MODELS_FOLDER}/*")):
        if "test" not in (_record(model / "model.json") or {}):  # one that `train` put there has been tested
            yield from _model_files(model)


def _model_files(folder: Path) -> Iterator[Path]:
    if (model := _record(folder / "model.json")) is not None:
        yield from (folder / name for name in ("model.json", "weights.safetensors", "facts.safetensors"))
        if model.get("model") in ("mined-rules", "hybrid"):
            yield folder / "rules.lp"


def _record(path: Path) -> dict[str, Any] | None:
    """None unless neurosym wrote it, and empty if it is cut short."""
    if not current(path).is_file() or not _OUR_RECORD.match(raw := current(path).read_bytes()):
        return None
    try:
        record: dict[str, Any] = json.loads(raw)
    except ValueError:
        return {}
    return record
