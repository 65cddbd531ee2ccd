"""Tell learners apart by their settings and, for those from outside the package, by their code."""

import copy
import hashlib
import inspect
import json
import sys
from collections.abc import Collection, Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any, TypeVar

from neurosym.rules.library import RuleFile

Thing = TypeVar("Thing")


def fingerprint(thing: object, ignoring: Collection[str] = ()) -> str:
    """The same in every process. Attributes with a name in `ignoring` do not count."""

    def described(value: Any) -> object:
        if isinstance(value, RuleFile):
            return value.text
        if hasattr(value, "tolist"):
            return value.tolist()
        if hasattr(value, "fit") or hasattr(value, "tables") or is_dataclass(value):
            attributes = {name: each for name, each in attributes_of(value).items() if name not in ignoring}
            return [list(map(_code, type(value).__mro__)), attributes]
        return sorted(map(repr, value)) if isinstance(value, set | frozenset) else repr(value)

    return hashlib.sha256(json.dumps(thing, default=described, skipkeys=True).encode()).hexdigest()[:32]


@cache
def _code(kind: type) -> str:
    """A class's whole module counts, since its methods may call anything there. A script is too changeable for that."""
    if kind.__module__.partition(".")[0] in ("neurosym", "builtins", "abc", "typing"):
        return kind.__qualname__
    try:
        return kind.__qualname__ + inspect.getsource(
            kind if kind.__module__ == "__main__" else sys.modules[kind.__module__]
        )
    except (OSError, TypeError, KeyError):  # typed at a prompt
        codes = (method.__code__ for method in vars(kind).values() if inspect.isfunction(method))
        return kind.__qualname__ + repr([(code.co_code, code.co_names, code.co_consts) for code in codes])


def attributes_of(thing: object) -> dict[str, Any]:
    return dict(getattr(thing, "__dict__", {}))


def plain_attributes(thing: object) -> dict[str, Any]:
    """Those that a record can hold."""

    def is_plain(value: object) -> bool:
        if isinstance(value, list | tuple):
            return all(map(is_plain, value))
        return isinstance(value, str | int | float | None)

    return {name: value for name, value in attributes_of(thing).items() if is_plain(value)}


def with_attributes(thing: Thing, values: Mapping[str, Any]) -> Thing:
    """A copy in which the attributes that it has take these values, whether or not it is a dataclass."""
    changed = copy.copy(thing)
    for name in attributes_of(thing).keys() & values.keys():
        value = values[name]
        object.__setattr__(changed, name, tuple(value) if isinstance(getattr(thing, name), tuple) else value)
    return changed
