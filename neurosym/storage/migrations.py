"""All that is known about older folders: a record is brought up to date here, as it is read."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from neurosym.settings import Training
from neurosym.storage.arrays import Arrays

RUN_FILE, MODEL_FILE, SWEEP_FILE, POOL_FILE = "run.json", "model.json", "sweep.json", "runs.json"

_RUN_TABLES = ("metrics", "facts", "differences", "patterns", "proofs", "rivals", "contradictions", "names")
_TRANSFER_TABLES = ("metrics", "facts", "folds", "names")


def newest_format(file_name: str) -> int:
    return 2 if file_name == RUN_FILE else 1


def upgraded(file_name: str, record: dict[str, Any]) -> dict[str, Any]:
    """What an older version did not record gets the value that it had then."""
    if file_name in (RUN_FILE, MODEL_FILE):
        record = {**record, "training": asdict(Training()) | record.get("training", {})}
        record.setdefault("test_sample", None)
        record.setdefault("files", _files_of_format_1(file_name, record))
        if isinstance(record.get("split"), dict):
            record["split"].setdefault("train_depth", None)
    if file_name == SWEEP_FILE:
        record.setdefault("entailed_filter", False)
    if file_name == RUN_FILE and record.get("format") == 1 and record.get("kind") != "transfer":
        record |= {"baseline": None, "entailed_filter": False, "precision": None}
        record |= {"teaching": {}, "calibration": {}, "types": None}
    if file_name == MODEL_FILE:
        record.setdefault("rules", None)
        record.setdefault("fingerprint", "")
        record.setdefault("whole", False)
        record.setdefault("updated_from", None)
    return record


def has_table(record: Mapping[str, Any], table: str) -> bool:
    """One that an older run lacks is read as empty."""
    return bool(record["format"] > 1 or table in (*_RUN_TABLES, *_TRANSFER_TABLES))


def upgraded_paths(arrays: Arrays, facts_per_pair: float) -> Arrays:
    """The weights of `paths`. In 0.2.0 it kept every entity, and sent along 4,096 pairs from those of lowest degree.

    An attention that is even, but for a faint preference for a low degree, does the same.
    """
    if "limits" in arrays:
        return arrays
    old, (queries, depth, width) = dict(arrays), arrays["gates"].shape
    steps, gates = old.pop("steps").reshape(-1, depth, width), old.pop("gates")
    new = {"reach": np.zeros(len(steps))}
    for number in range(depth):
        layer = {f"{part}.weight": old.pop(f"{part}.{number}.weight") for part in ("received", "kept", "own")}
        layer["own.bias"] = np.sum([old.pop(f"{part}.{number}.bias") for part in ("received", "kept", "own")], axis=0)
        layer |= {f"norm.{name}": old.pop(f"norms.{number}.{name}") for name in ("weight", "bias")}
        layer |= {"steps": steps[:, number], "gates": gates[:, number], "crowding": np.array([0, -1e-4])}
        layer |= {"keys": np.zeros((len(steps), width)), "asked": np.zeros((queries, width))}
        layer |= {"damping": np.zeros(1), "level": np.zeros(width)}
        new |= {f"layer{number}.{name}": values for name, values in layer.items()}
    return old | new | {"limits": np.array([depth, 2**30, round(4096 * facts_per_pair)])}


def upgraded_blend(arrays: Arrays) -> Arrays:
    """The hybrid of 0.2.0 had twelve signals. The two that follow them, popularity and `paths`, get no weight."""
    old = {name: arrays.get(name) for name in ("blend.ranking", "blend.calibration")}
    is_old = {name: weights for name, weights in old.items() if weights is not None and weights.shape[1] < 14}
    return arrays | {name: np.insert(weights, [12, 12], 0, axis=1) for name, weights in is_old.items()}


def _files_of_format_1(file_name: str, record: dict[str, Any]) -> list[str]:
    if file_name == MODEL_FILE:
        rules = ["rules.lp"] if record.get("model") in ("mined-rules", "hybrid") else []
        return ["weights.safetensors", "facts.safetensors", *rules]
    tables = _TRANSFER_TABLES if record.get("kind") == "transfer" else _RUN_TABLES
    detected = ["detected.lp"] if record.get("detected") else []
    return [*(f"{table}.parquet" for table in tables), *detected]
