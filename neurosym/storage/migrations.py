"""The records of older folders, brought up to date as they are read."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from neurosym.settings import Training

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


def _files_of_format_1(file_name: str, record: dict[str, Any]) -> list[str]:
    if file_name == MODEL_FILE:
        rules = ["rules.lp"] if record.get("model") in ("mined-rules", "hybrid") else []
        return ["weights.safetensors", "facts.safetensors", *rules]
    tables = _TRANSFER_TABLES if record.get("kind") == "transfer" else _RUN_TABLES
    detected = ["detected.lp"] if record.get("detected") else []
    return [*(f"{table}.parquet" for table in tables), *detected]
