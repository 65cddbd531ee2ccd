"""The project's library of named rule files."""

from neurosym.rules import library
from neurosym.rules.library import RuleFile
from neurosym.settings import Reasoning
from neurosym.storage.files import PathLike


def add_rules(file: PathLike, name: str | None = None, *, overwrite: bool = False) -> RuleFile:
    """Check a rule file, and keep a copy of it under `name`: by default, the file's own."""
    from neurosym.rules.theory import build_theory

    found = library.find_rules(file)
    build_theory([found], None, Reasoning())
    return library.store(found, found.path.name.partition(".")[0] if name is None else name, overwrite)


def list_rules() -> list[RuleFile]:
    """The shipped rule files, then the added ones."""
    return library.named_rules()


def show_rules(name: str) -> str:
    return library.find_named(name).text


def remove_rules(name: str) -> None:
    library.remove(name)
