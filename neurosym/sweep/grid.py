"""A sweep file, checked and spelt out into its combinations."""

import math
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from neurosym.comparison.sweeps import RECORD_FILE
from neurosym.errors import Place, UserError, unknown
from neurosym.settings import Reasoning, Splitting, Training, check_range, check_settings
from neurosym.texts import read_text

MOST_TRIALS = 200_000
GIVEN = "given"  # in `splits`: the data's own
TRAINING_KEYS: dict[str, type] = {
    "protocol": str, "time_budget": float, "batches": int, "device": str, "optimiser": str, "rate": float,
    "penalty": float, "epochs": int, "batch": int, "negatives": int, "max_length": int, "base": str, "rule_file": str,
}  # fmt: skip
_AXES: dict[str, type] = {"data": str, "splits": str, "p": float, "models": str, "ranks": int, **TRAINING_KEYS}
_LISTS: dict[str, type] = {"rules": str, "evidence": str, "seeds": int}
_SINGLE: dict[str, type] = {
    "runs": int, "folds": int, "logic_sees": str, "logic_timeout": float, "logic_memory": int, "min_confidence": float,
    "min_support": int, "published": bool,
}  # fmt: skip
_KINDS = _AXES | _LISTS | _SINGLE
_KIND_NAMES = {str: "text in quotes", float: "a number", int: "a whole number", bool: "true or false"}
_OTHER_NAMES = {"train_fraction": "p", "lambda": "penalty", "lr": "rate", "learning_rate": "rate", "dim": "ranks"}

Values = dict[str, list[Any]]


@dataclass(frozen=True)
class Setting:
    """One split of one data set, with what logic knows there."""

    data: str
    rules: tuple[str, ...]
    reasoning: Reasoning
    splitting: Splitting | None
    folds: int | None
    run: int
    """The seed or, with `folds`, the fold."""


@dataclass(frozen=True)
class Grid:
    title: str
    columns: str | list[str] | None
    combinations: list[tuple[Setting, str, Training]]


def read_grid(path: Path, variants: Sequence[str]) -> Grid:
    file = _File(path, read_text(path))
    try:
        top = tomllib.loads(file.text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+)", str(error))
        place = file.place(int(line[1]) if line else file.text.rstrip().count("\n") + 1)
        raise UserError(
            f"{str(error).partition(' (at ')[0]}. In TOML, text stands in straight quotes.", place
        ) from error
    title, blocks, named = str(top.pop("title", path.stem)), top.pop("grid", [{}]), top.pop("variants", {})
    if not isinstance(columns := top.pop("columns", None), str | list | None):
        raise file.fault("columns", "columns takes a list of names or numbers.")
    if not blocks or not isinstance(blocks, list) or not isinstance(named, dict):
        raise UserError(f"{path}: write [[grid]] with two brackets, and [variants.NAME] with a name.")
    values, overrides = file.checked(top), {name: file.checked(table) for name, table in named.items()}
    for name in variants:
        if name not in overrides:
            raise UserError(f"{path}: {unknown('variant', name, overrides)}")
        values |= overrides[name]
    merged = [values | file.checked(block) for block in blocks]
    splits = {kind for block in merged for kind in block.get("splits", ())}
    if any(block.get("evidence") for block in merged) and splits.isdisjoint(("evidence", "family")):
        raise file.fault("evidence", 'evidence has no effect without splits = "evidence" or "family".')
    if (size := sum(map(_size, merged))) > MOST_TRIALS:
        raise UserError(f"{path}: has {size:,} trials, and {MOST_TRIALS:,} is the most. Divide it among several files.")
    try:
        return Grid(
            title, columns, list(dict.fromkeys(each for block in merged for each in _combinations(block, path.parent)))
        )
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


@dataclass(frozen=True)
class _File:
    path: Path
    text: str

    def place(self, line: int) -> Place:
        return Place(str(self.path), line, self.text.split("\n")[line - 1])

    def fault(self, key: str, message: str, value: object = None) -> UserError:
        """At the line that sets the key; of several, at one that shows the value."""
        lines = [
            (n, line)
            for n, line in enumerate(self.text.split("\n"), start=1)
            if re.match(rf"[\s\[\"']*{re.escape(key)}\b", line)
        ]
        shown = [n for n, line in lines if value is not None and str(value) in line]
        return UserError(message, self.place([*shown, *(n for n, _ in lines), 1][0]))

    def checked(self, table: object) -> Values:
        """Every value as a list."""
        if not isinstance(table, dict):
            raise UserError(f"{self.path}: expected a table of settings, not {table!r}.")
        values = {}
        for key, value in table.items():
            if key not in _KINDS:
                meant = [_OTHER_NAMES[key]] if key in _OTHER_NAMES else []
                hint = f'unknown key "{key}". Did you mean "{meant[0]}"?' if meant else unknown("key", key, _KINDS)
                raise self.fault(key, hint if "?" in hint else f"{hint} The keys are: {', '.join(_KINDS)}.")
            kind, items = _KINDS[key], value if isinstance(value, list) else [value]
            allowed = (int, float) if kind is float else (kind,)
            wrong = [item for item in items if type(item) not in allowed]
            if wrong or (not items and key not in ("rules", "evidence")):
                takes = _KIND_NAMES[kind] + ", or a list of such" * (key not in _SINGLE)
                raise self.fault(key, f"{key} takes {takes}.", wrong[0] if wrong else items)
            for p in (p for p in items if key == "p" and not 0 <= p < 1):
                raise self.fault(key, f"p is a share, at least 0 and below 1, not {p}.", p)
            if key in _SINGLE and len(items) > 1:
                raise self.fault(key, f"{key} takes one value. For another, add a [[grid]].")
            if key == "seeds" and not isinstance(value, list):
                raise self.fault(key, f"write seeds = [{value}] for that one seed, or runs = {value} for so many.")
            values[key] = list(map(kind, items))
        return values


def _runs(values: Values) -> Sequence[int]:
    [folds], [runs] = values.get("folds", [None]), values.get("runs", [None])
    if "seeds" in values and (folds or runs):
        raise UserError("give seeds, or else runs and folds.")
    check_range("folds", 3 if folds is None else folds, 3)
    check_range("runs", 1 if runs is None else runs, 1, folds or MOST_TRIALS)
    return values.get("seeds") or range(runs or folds or 1)


def _size(values: Values) -> int:
    return math.prod(len(values[key]) for key in _AXES if key in values) * len(_runs(values))


def _splittings(values: Values) -> Iterator[Splitting | None]:
    if "folds" in values and ("p" in values or values.get("splits", ["random"]) != ["random"]):
        raise UserError("folds divide all facts at random, so they go with neither splits nor p.")
    for kind in values.get("splits", ["random" if "p" in values else GIVEN]):
        if kind not in (GIVEN, "random", "evidence", "family"):
            raise UserError(unknown("split", kind, (GIVEN, "random", "evidence", "family")))
        evidence = () if kind == "random" else tuple(values.get("evidence", ()))
        yield from (None if kind == GIVEN else Splitting(kind, p, evidence) for p in values.get("p", [0.8]))


def _combinations(values: Values, folder: Path) -> Iterator[tuple[Setting, str, Training]]:
    def beside(name: str) -> str:
        """A path is relative to the sweep file."""
        is_there = (folder / name).exists() and not (folder / name / RECORD_FILE).exists()  # a sweep is no input
        return str(folder / name) if is_there else name

    for key in ("data", "models"):
        if key not in values:
            raise UserError(
                f'it names no {key}. Add a line such as {key} = ["{"families" if key == "data" else "complex"}"].'
            )
    fields = {"logic_sees": "sees", "logic_timeout": "seconds", "logic_memory": "megabytes"}
    reasoning = Reasoning(
        **{fields.get(k, k): values[k][0] for k in _SINGLE if k in values and k not in ("runs", "folds", "published")}
    )
    axes = {key: values[key] for key in TRAINING_KEYS if key in values} | {"rank": values.get("ranks", [None])}
    axes |= {"rule_file": list(map(beside, axes["rule_file"]))} if "rule_file" in axes else {}
    trainings = [Training(**dict(zip(axes, chosen, strict=True))) for chosen in product(*axes.values())]
    rules, [folds] = tuple(map(beside, values.get("rules", ()))), values.get("folds", [None])
    for run, data, splitting in product(_runs(values), values["data"], _splittings(values)):
        check_settings(run)
        is_published = values.get("published", [False])[0]
        setting = Setting(
            f"{data}/published" if is_published else beside(data), rules, reasoning, splitting, folds, run
        )
        yield from ((setting, model, how) for model in values["models"] for how in trainings)
