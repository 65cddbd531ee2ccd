"""People pass a report on, so it names files without saying where on the machine they lie."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import PurePath
from typing import Any, TypeVar

import pandas as pd

Stored = TypeVar("Stored")

_COLUMNS = (
    "subset",
    "rule",
    "proof",
    "witnesses",
    "lacks",
    "data",
    "rule_file",
    "notes",
    "error",
)  # none holds a bare label


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """For each absolute path, the fewest of its last parts that tell it from the others."""
    absolute = {path: PurePath(path).parts[1:] for path in paths if PurePath(path).is_absolute()}
    endings = Counter(parts[start:] for parts in set(absolute.values()) for start in range(len(parts)))

    def shortest(parts: tuple[str, ...]) -> str:
        distinct = (start for start in reversed(range(len(parts))) if endings[parts[start:]] == 1)
        return "/".join(parts[next(distinct, 0) :])

    return {path: shortest(parts) for path, parts in absolute.items() if parts}


def without_paths(run: Stored, paths: Iterable[str]) -> Stored:
    """A run whose record and tables give these paths by their short names."""
    names = short_names(spelling for path in paths for spelling in (path, str(PurePath(path))))
    if not names:
        return run
    pattern = re.compile(rf"(?<![\w/.])(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})(?!\w)")

    def shortened(value: Any) -> Any:
        if isinstance(value, str):
            return pattern.sub(lambda found: names[found[0]], value)
        if isinstance(value, dict):
            return {shortened(key): shortened(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(shortened, value))
        if isinstance(value, pd.DataFrame):
            columns = [column for column in _COLUMNS if column in value]
            texts = {column: {text: shortened(text) for text in value[column].dropna().unique()} for column in columns}
            return value.assign(**{name: value[name].map(new).astype(value[name].dtype) for name, new in texts.items()})
        return value

    return replace(run, **{each.name: shortened(getattr(run, each.name)) for each in fields(run)})  # type: ignore[type-var,arg-type]
