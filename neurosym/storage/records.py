"""The JSON files that describe stored folders. Each has a declared type, which msgspec checks on reading."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, NotRequired, TypedDict, TypeVar, cast

import msgspec

from neurosym.errors import Place, UserError
from neurosym.settings import VERSION
from neurosym.storage.files import current, write_text
from neurosym.storage.migrations import newest_format, upgraded

Record = TypeVar("Record")
Choices = dict[str, Any]  # what a learner used and what validation chose, by names of the learner's own


class Stored(TypedDict):
    format: int


class DataRecord(TypedDict):
    name: str
    entities: int
    relations: list[str]
    sizes: dict[str, int]
    sha256: dict[str, str]
    notes: NotRequired[list[str]]
    declarations: NotRequired[str]
    arguments: NotRequired[list[str]]
    """The words that name the data on the command line; none for data from Python."""


class ExperimentRecord(Stored):
    data: DataRecord
    split: dict[str, Any] | None
    """The fields of `Splitting`, or None for the data's own split."""
    seed: int
    training: dict[str, Any]
    """The fields of `Training`."""
    versions: dict[str, str]
    notes: list[str]


def versions() -> dict[str, str]:
    packages = {package: version(package) for package in ("torch", "clingo", "numpy", "pandas")}
    return {"neurosym": VERSION, "python": platform.python_version(), **packages}


def read_record(path: Path, kind: str, declared: type[Record]) -> Record:
    """In the newest format."""
    if not current(path).is_file():
        raise UserError(
            f"{path.parent} is not a {kind} folder: it has no {path.name}. Give the folder that holds this file."
        )
    try:
        record = json.loads(current(path).read_bytes())
        if (found := msgspec.convert(record, Stored)["format"]) > (newest := newest_format(path.name)):
            raise UserError(f"{path}: has format {found}, but this version reads up to {newest}. Upgrade neurosym.")
        record = upgraded(path.name, record)
        msgspec.convert(record, declared)
    except json.JSONDecodeError as error:
        place = Place(str(path), error.lineno)
        raise UserError(
            "this file is cut short or damaged here. Copy the folder again, or make it anew.", place
        ) from error
    except (OSError, ValueError, TypeError, msgspec.ValidationError) as error:
        raise UserError(
            f"{path}: damaged, or not the record of a {kind}. {error}. Copy the folder again, or make it anew."
        ) from error
    return cast(Record, record)


def write_record(path: Path, record: Mapping[str, object], compact: bool = False) -> None:
    write_text(path, json.dumps(record, indent=None if compact else 1, ensure_ascii=False) + "\n")
