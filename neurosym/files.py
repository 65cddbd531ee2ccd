"""The one way in for text files, and the one way out for every file."""

import gzip
import json
import math
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neurosym.errors import UserError

PathLike = str | os.PathLike[str]

_SCRATCH_PREFIX = ".neurosym-partial-"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    """The text of a file, gzipped or not, with `\\n` line ends."""
    from charset_normalizer import from_bytes

    try:
        raw = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    # Labels are not prose, so the library's judgement of how natural a reading looks is switched off.
    readings = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    decoded = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if decoded is None or "\0" in str(decoded):
        raise UserError(f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 text.")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


def read_record(path: Path, kind: str, newest_format: int) -> dict[str, Any]:
    """The JSON file that describes a run or model folder."""
    if not path.is_file():
        raise UserError(f"{path.parent} is not a {kind} folder: it has no {path.name}.")
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = record["format"] > newest_format
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path}: damaged, or not written by neurosym.") from error
    if is_newer:
        raise UserError(
            f"{path}: has format {record['format']}, but this version reads up to {newest_format}. Upgrade neurosym."
        )
    return record


def plain_suffix(path: Path) -> str:
    """The suffix that tells the format: `.txt` for `train.TXT.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once it is complete."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=path.parent) as folder:
            scratch = Path(folder, path.name)
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
    except OSError as error:
        raise UserError(f"{path}: cannot be written: {error.strerror or error}.") from error


def remove_scratch(folder: Path) -> None:
    """Clear away what a killed process was writing."""
    for scratch in folder.glob(f"{_SCRATCH_PREFIX}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    raw = text.encode()
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(raw, mtime=0) if path.suffix.lower() == ".gz" else raw)


def write_record(path: Path, record: dict[str, Any], compact: bool = False) -> None:
    write_text(path, json.dumps(record, indent=None if compact else 1, ensure_ascii=False) + "\n")


def check_free(path: Path, *, overwrite: bool, folder: bool) -> None:
    """Fail before the work starts if its output could not be written, or would replace something unasked."""
    try:
        if path.exists() and not (path.is_dir() if folder else path.is_file()):
            raise UserError(f"{path} is not a {'folder' if folder else 'plain file'}. Choose another --out.")
        if path.exists() and not overwrite and (not folder or any(path.iterdir())):
            raise UserError(f"{path} already exists. Choose another --out, or add --overwrite.")
        whole = path.absolute()
        nearest = next(place for place in (whole if folder else whole.parent, *whole.parents) if place.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(f"{path}: cannot be written: {error.strerror}. Choose another --out.") from error
