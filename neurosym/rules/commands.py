"""The project's library of named rule files."""

import re

from neurosym.errors import UserError, unknown
from neurosym.rules import library
from neurosym.rules.library import RuleFile, files_in, find_named, find_rules, is_shipped, library_folder
from neurosym.settings import Reasoning
from neurosym.storage.files import PathLike, write_text
from neurosym.texts import plain_suffix


def add_rules(file: PathLike, name: str | None = None, *, overwrite: bool = False) -> RuleFile:
    """Check a rule file, and keep a copy of it under `name`: by default, the file's own."""
    from neurosym.rules.theory import build_theory

    found = find_rules(file)
    build_theory([found], None, Reasoning())
    name = found.path.name.partition(".")[0] if name is None else name
    if not re.fullmatch(r"[^\W_][\w-]{0,99}", name):
        raise UserError(f'"{name}" cannot name a rule set. Give --name with only letters, digits, - and _.')
    if is_shipped(name.lower()):
        raise UserError(f'"{name}" is a shipped rule set. Choose another with --name.')
    folder = library_folder()
    earlier = next((path for other, path in files_in(folder).items() if other.lower() == name.lower()), None)
    if earlier and not overwrite:
        raise UserError(f'the library already has "{earlier.stem}". Choose another --name, or add --overwrite.')
    path = folder / (name + (plain_suffix(found.path) or ".lp"))
    write_text(path, found.text)
    if earlier and not earlier.samefile(path):
        earlier.unlink()
    return find_named(name)


def list_rules() -> list[RuleFile]:
    """The shipped rule files, then the added ones."""
    return [find_named(name) for name in files_in(library.SHIPPED_FOLDER) | files_in(library_folder())]


def show_rules(name: str) -> str:
    return find_named(name).text


def remove_rules(name: str) -> None:
    added = files_in(library_folder())
    if name not in added:
        raise UserError(
            f'"{name}" is shipped with neurosym, so it cannot be removed.'
            if is_shipped(name)
            else unknown("rule set", name, added)
        )
    added[name].unlink()
