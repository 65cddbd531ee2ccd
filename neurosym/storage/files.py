"""What neurosym stores: written so that no failure damages it, and never over something else unasked."""

import gzip
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from neurosym.errors import UserError

PathLike = str | os.PathLike[str]

_SCRATCH_PREFIX = ".neurosym-partial-"
_COMMITTED = ".neurosym-new"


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
        raise UserError(
            f"{path}: cannot be written: {error.strerror or error}. Check permissions and free space."
        ) from error


@contextmanager
def replacing_together(folder: Path, outdated: Collection[Path] = ()) -> Iterator[Path]:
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
        remove_files(folder, [file for file in outdated if current(file) == file])
        _move_up(folder)
    except OSError as error:
        raise UserError(
            f"{folder}: cannot be written: {error.strerror or error}. Check permissions and free space."
        ) from error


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


def is_scratch(path: Path) -> bool:
    return path.name.startswith(_SCRATCH_PREFIX)


def remove_scratch(folder: Path) -> None:
    """Clear away what a killed process was writing."""
    for scratch in folder.glob(f"{_SCRATCH_PREFIX}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def remove_files(folder: Path, files: Collection[Path]) -> None:
    """And the folders within `folder` that this leaves empty."""
    for file in files:
        file.unlink(missing_ok=True)
    for parent in sorted({parent for file in files for parent in file.relative_to(folder).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()


def write_text(path: Path, text: str) -> None:
    raw = text.encode()
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(raw, mtime=0) if path.suffix.lower() == ".gz" else raw)
