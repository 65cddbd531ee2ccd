"""The one way in for text files, and the one way out for every file."""

import gzip
import itertools
import json
import math
import os
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neurosym.errors import Place, UserError

PathLike = str | os.PathLike[str]

_SCRATCH_PREFIX = ".neurosym-partial-"
_COMMITTED = ".neurosym-new"
MOST_BYTES, LONGEST_LINE = 2 * 2**30, 4_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise UserError(
            f"{path}: holds over {MOST_BYTES >> 30} GB, which is the most for one file. Divide or sample it."
        )


def _bounded(path: Path, in_lines: bool) -> bytes:
    """Read piece by piece, so that a file past the limits is refused before it is in memory."""
    check_size(path, path.stat().st_size)
    pieces, size, unended = [], 0, 0
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while piece := file.read(LONGEST_LINE):
            pieces.append(piece)
            check_size(path, size := size + len(piece))
            ends = [end for end in (piece.find(b"\n"), piece.find(b"\r")) if end >= 0]
            if in_lines and unended + min(ends, default=len(piece)) > LONGEST_LINE:
                place = Place(str(path), 1 + sum(earlier.count(b"\n") for earlier in pieces[:-1]))
                raise UserError(
                    f"this line is longer than {LONGEST_LINE:,} bytes, which is the most. Is it a file of lines?", place
                )
            unended = len(piece) - 1 - max(piece.rfind(b"\n"), piece.rfind(b"\r")) + unended * (not ends)
    return b"".join(pieces)


def read_text(path: Path, in_lines: bool = True) -> str:
    """The text of a file, gzipped or not, with `\\n` line ends."""
    from charset_normalizer import from_bytes

    try:
        raw = _bounded(path, in_lines)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    # Labels are not prose, so the library's judgement of how natural a reading looks is switched off.
    readings = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    decoded = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if decoded is None or "\0" in str(decoded):
        raise UserError(f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 text.")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


def read_record(path: Path, kind: str, newest_format: int, required: Collection[str] = ()) -> dict[str, Any]:
    """The JSON file that describes a run or model folder."""
    if not current(path).is_file():
        raise UserError(f"{path.parent} is not a {kind} folder: it has no {path.name}.")
    try:
        record: dict[str, Any] = json.loads(current(path).read_bytes())
        is_newer = record["format"] > newest_format
    except json.JSONDecodeError as error:
        raise UserError(
            "cut short or damaged here. Copy the folder again, or make it anew.", Place(str(path), error.lineno)
        ) from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path}: damaged, or not written by neurosym.") from error
    if is_newer:
        raise UserError(
            f"{path}: has format {record['format']}, but this version reads up to {newest_format}. Upgrade neurosym."
        )
    if lacking := [key for key in required if key not in record]:
        raise UserError(f'{path}: damaged, or no {kind}: it lacks "{lacking[0]}".')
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
            _flush(scratch)
            scratch.replace(current(path))
    except OSError as error:
        raise UserError(f"{path}: cannot be written: {error.strerror or error}.") from error


@contextmanager
def replacing_together(folder: Path, outdated: Sequence[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files all take their places in `folder`, or none does.

    One rename commits them. Should the process die while they are moved up, `current` finds those that are left.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _move_up(folder)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=folder) as scratch:
            (staged := Path(scratch, "files")).mkdir()
            yield staged
            for file in filter(Path.is_file, staged.rglob("*")):
                _flush(file)
            staged.rename(folder / _COMMITTED)
        for name in outdated:
            (folder / name).unlink(missing_ok=True)
        _move_up(folder)
    except OSError as error:
        raise UserError(f"{folder}: cannot be written: {error.strerror or error}.") from error


def _flush(path: Path) -> None:
    with path.open("r+b") as written:
        os.fsync(written.fileno())


def _move_up(folder: Path) -> None:
    for file in filter(Path.is_file, sorted((folder / _COMMITTED).rglob("*"))):
        (place := folder / file.relative_to(folder / _COMMITTED)).parent.mkdir(parents=True, exist_ok=True)
        file.replace(place)
    shutil.rmtree(folder / _COMMITTED, ignore_errors=True)


def current(path: Path) -> Path:
    """Where the newest version of a file of a run or model folder is."""
    pending = (folder / _COMMITTED / path.relative_to(folder) for folder in path.parents[:3])
    return next(filter(Path.is_file, pending), path)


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


def still_free(folder: Path, overwrite: bool) -> Path:
    """The folder or, if something else was written there during the work, a new one beside it."""
    spares = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(2))
    return folder if overwrite or not _is_taken(folder) else next(spare for spare in spares if not spare.exists())


def _is_taken(path: Path) -> bool:
    return any(not each.name.startswith(_SCRATCH_PREFIX) for each in path.iterdir()) if path.is_dir() else path.exists()


def check_free(path: Path, *, overwrite: bool, folder: bool) -> None:
    """Fail before the work starts if its output could not be written, or would replace something unasked."""
    try:
        if path.exists() and not (path.is_dir() if folder else path.is_file()):
            raise UserError(f"{path} is not a {'folder' if folder else 'plain file'}. Choose another --out.")
        if not overwrite and _is_taken(path):
            raise UserError(f"{path} already exists. Choose another --out, or add --overwrite.")
        whole = path.absolute()
        nearest = next(place for place in (whole if folder else whole.parent, *whole.parents) if place.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(f"{path}: cannot be written: {error.strerror}. Choose another --out.") from error
