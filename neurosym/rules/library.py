"""Where rule files are found: by path, among the shipped ones, or in the project's library."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from neurosym.errors import UserError, unknown
from neurosym.storage.files import PathLike
from neurosym.texts import plain_suffix, read_text

LIBRARY_FOLDER = Path(".neurosym", "rules")
_TABLE_HEADER = re.compile(r'"?relation"?[,;\t]"?(rule|pattern)\b')  # of `rules mine` and `rules detect`

_PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED_FOLDER = _PACKAGE / "_rules" if (_PACKAGE / "_rules").is_dir() else _PACKAGE.parent / "rules"


@dataclass(frozen=True)
class RuleFile:
    name: str
    path: Path
    kind: Literal["shipped", "library", "file"]
    text: str
    between_classes: bool = False
    """It is an ontology, and the facts of the data are about classes."""

    @property
    def shown_path(self) -> str:
        """How messages name it."""
        return self.path.name if self.kind == "shipped" else str(self.path)


def library_folder() -> Path:
    """The nearest library at or above the working directory, or the place for a new one."""
    here = Path.cwd()
    found = (folder for folder in (here, *here.parents) if (folder / LIBRARY_FOLDER).is_dir())
    return Path(os.path.relpath(next(found, here) / LIBRARY_FOLDER))


def files_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("[!._]*")) if path.is_file()}


def find_named(name: str) -> RuleFile:
    shipped, added = files_in(SHIPPED_FOLDER), files_in(library_folder())
    if name in added:
        return RuleFile(name, added[name], "library", read_text(added[name], in_lines=False))
    if name in shipped:
        return find_shipped(name)
    raise UserError(f"{unknown('rule set', name, shipped | added)} No file has that name either.")


def find_shipped(name: str) -> RuleFile:
    path = files_in(SHIPPED_FOLDER)[name]
    return RuleFile(name, path, "shipped", read_text(path))


def is_shipped(name: str) -> bool:
    return name in files_in(SHIPPED_FOLDER)


def find_rules(reference: PathLike) -> RuleFile:
    path = Path(reference)
    if not path.is_file():
        return find_named(str(reference))
    if path.resolve().parent == SHIPPED_FOLDER:
        return find_shipped(path.stem)
    suffix = plain_suffix(path)
    text = (
        None
        if suffix in (".xlsx", ".parquet")
        else read_text(path, suffix not in (".owl", ".owx", ".ofn", ".rdf", ".xml"))
    )
    if text is None or _TABLE_HEADER.match(text):
        raise UserError(f"{path}: this is a table, not a rule file. To get one, give --out a name that ends in .lp.")
    return RuleFile(str(reference), path, "file", text)
