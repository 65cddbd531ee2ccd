"""Where rule files are found: by path, among the shipped ones, or in the project's library."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from neurosym.errors import UserError, unknown
from neurosym.storage.files import PathLike, write_text
from neurosym.texts import plain_suffix, read_text

LIBRARY_FOLDER = Path(".neurosym", "rules")

_PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED_FOLDER = _PACKAGE / "_rules" if (_PACKAGE / "_rules").is_dir() else _PACKAGE.parent / "rules"


@dataclass(frozen=True)
class RuleFile:
    name: str
    path: Path
    kind: Literal["shipped", "library", "file"]
    text: str

    @property
    def shown_path(self) -> str:
        """How messages name it."""
        return self.path.name if self.kind == "shipped" else str(self.path)


def library_folder() -> Path:
    """The nearest library at or above the working directory, or the place for a new one."""
    here = Path.cwd()
    found = (folder for folder in (here, *here.parents) if (folder / LIBRARY_FOLDER).is_dir())
    return Path(os.path.relpath(next(found, here) / LIBRARY_FOLDER))


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("[!._]*")) if path.is_file()}


def named_rules() -> list[RuleFile]:
    return [find_named(name) for name in _files_in(SHIPPED_FOLDER) | _files_in(library_folder())]


def find_named(name: str) -> RuleFile:
    shipped, added = _files_in(SHIPPED_FOLDER), _files_in(library_folder())
    if name in added:
        return RuleFile(name, added[name], "library", read_text(added[name], in_lines=False))
    if name in shipped:
        return find_shipped(name)
    raise UserError(f"no such file, and {unknown('rule set', name, shipped | added)}")


def find_shipped(name: str) -> RuleFile:
    path = _files_in(SHIPPED_FOLDER)[name]
    return RuleFile(name, path, "shipped", read_text(path))


def is_shipped(name: str) -> bool:
    return name in _files_in(SHIPPED_FOLDER)


def find_rules(reference: PathLike) -> RuleFile:
    path = Path(reference)
    if not path.is_file():
        return find_named(str(reference))
    if path.resolve().parent == SHIPPED_FOLDER:
        return find_shipped(path.stem)
    return RuleFile(str(reference), path, "file", read_text(path, plain_suffix(path) not in (".owl", ".rdf", ".xml")))


def store(file: RuleFile, name: str, overwrite: bool) -> RuleFile:
    """Keep a copy of `file` in the library."""
    if not re.fullmatch(r"[^\W_][\w-]{0,99}", name):
        raise UserError(f'"{name}" cannot name a rule set. Give --name with only letters, digits, - and _.')
    if is_shipped(name.lower()):
        raise UserError(f'"{name}" is a shipped rule set. Choose another with --name.')
    folder = library_folder()
    earlier = next((path for other, path in _files_in(folder).items() if other.lower() == name.lower()), None)
    if earlier and not overwrite:
        raise UserError(f'the library already has "{earlier.stem}". Choose another --name, or add --overwrite.')
    path = folder / (name + (plain_suffix(file.path) or ".lp"))
    write_text(path, file.text)
    if earlier and not earlier.samefile(path):
        earlier.unlink()
    return find_named(name)


def remove(name: str) -> None:
    added = _files_in(library_folder())
    if name not in added:
        raise UserError(f'"{name}" is shipped and stays.' if is_shipped(name) else unknown("rule set", name, added))
    added[name].unlink()
