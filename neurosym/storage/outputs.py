"""The place that --out names. One command holds it at a time, and replaces only what an earlier one wrote there."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from neurosym.errors import UserError
from neurosym.storage.files import PathLike, current, is_scratch, remove_scratch, replacing_together
from neurosym.storage.manifests import MODELS_FOLDER, NEW_MODELS_FOLDER, written_files

_LOCK = ".neurosym-lock"


@contextmanager
def _locked(out: Path, lock_file: Path) -> Iterator[None]:
    """The system releases the lock of a killed process. Folders that were made for it go if they stay empty."""
    from filelock import FileLock, Timeout

    with ExitStack() as cleanup:
        try:
            for folder in reversed(lock_file.parents):
                if not folder.exists():
                    folder.mkdir(exist_ok=True)
                    cleanup.callback(_remove_if_empty, folder)
            cleanup.enter_context(FileLock(lock_file, timeout=0))
        except Timeout:
            raise UserError(f"another command is writing to {out}. Wait for it, or choose another --out.") from None
        except OSError as error:
            raise UserError(f"{out}: cannot be written: {error.strerror}. Choose another --out.") from error
        cleanup.callback(_remove_lock, lock_file)
        yield


def _remove_lock(lock_file: Path) -> None:
    with suppress(OSError):  # Windows keeps an open file, which filelock removes there itself
        lock_file.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _refuse_inputs(targets: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Links and other spellings of a path count as the same file."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    read = {identity(path) for path in map(Path, inputs) if path.exists()}
    for target in targets:
        if target.exists() and identity(target) in read:
            raise UserError(f"{target} is an input of this command, and would be lost. Choose another --out.")


@dataclass(frozen=True)
class OutputFile:
    path: Path

    def protect(self, inputs: Iterable[PathLike]) -> None:
        """Fail before the work starts if this is one of the files that the command reads."""
        _refuse_inputs([self.path], inputs)


@contextmanager
def output_file(out: PathLike | None, overwrite: bool) -> Iterator[OutputFile | None]:
    if out is None:
        yield None
        return
    path = Path(out)
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a plain file. Choose another --out.")
    with _locked(path, path.with_name(f"{_LOCK}-{path.name[:100]}")):
        if path.exists() and not overwrite:
            raise UserError(f"{path} already exists. Choose another --out, or add --overwrite.")
        yield OutputFile(path)


@dataclass(eq=False)
class OutputFolder:
    path: Path
    earlier: set[Path] = field(default_factory=set)
    """The files that an earlier command wrote here."""

    def check_free(self, overwrite: bool) -> None:
        if not overwrite and any(not is_scratch(each) and each.name != _LOCK for each in self.path.iterdir()):
            raise UserError(f"{self.path} already exists. Choose another --out, or add --overwrite.")

    def protect(self, names: Iterable[str], inputs: Iterable[PathLike]) -> None:
        """Fail before the work starts if writing these files would cost an input, or a file of someone else."""
        targets = [self.path / name for name in names]
        _refuse_inputs([*targets, *self.earlier], inputs)
        for target in self._foreign(targets):
            raise UserError(
                f"{target} is in the way, and --overwrite replaces only what an earlier run wrote. "
                "Move it, or choose another --out."
            )

    def _foreign(self, targets: Iterable[Path]) -> list[Path]:
        return [target for target in targets if target.exists() and target not in self.earlier]

    @property
    def models(self) -> Path:
        """Where a run keeps each model as soon as it is trained. An earlier run stays whole until the end."""
        return self.path / (NEW_MODELS_FOLDER if self.earlier else MODELS_FOLDER)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """A scratch folder whose files take the place of all the earlier ones.

        Should someone else's file appear in their way during the work, they go to a new folder beside this one.
        """
        with replacing_together(self.path, outdated=self.earlier) as scratch:
            yield scratch
            names = [file.relative_to(scratch) for file in scratch.rglob("*") if file.is_file()]
            if self._foreign(self.path / name for name in names):
                whole = self.path.resolve()
                spares = (whole.with_name(f"{whole.name}-{number}") for number in itertools.count(2))
                spare = scratch.rename(next(spare for spare in spares if not spare.exists()))
                raise UserError(
                    f"something else was written to {self.path} in the meantime, "
                    f"so the results are in {spare.name}, beside it."
                )
        self.earlier = {self.path / name for name in names}


@contextmanager
def output_folder(out: PathLike | None) -> Iterator[OutputFolder | None]:
    if out is None:
        yield None
        return
    path = Path(out)
    if path.exists() and not path.is_dir():
        raise UserError(f"{path} is not a folder. Choose another --out.")
    with _locked(path, path / _LOCK):
        remove_scratch(path)
        yield OutputFolder(path, {file for file in written_files(path) if current(file).is_file()})


@contextmanager
def new_run_folder(out: Path | None, data: str) -> Iterator[Path]:
    """`out`, or else a new folder in runs/ that no other command can take."""
    if out is not None:
        yield out
        return
    name = re.sub(r"\W+", "-", Path(data).stem).strip("-") or "run"
    with ExitStack() as cleanup:
        if not Path("runs").exists():
            cleanup.callback(_remove_if_empty, Path("runs"))
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (folder := Path("runs", f"{name}-{number}")).mkdir(parents=True)
                break
        cleanup.callback(_remove_if_empty, folder)
        yield folder
