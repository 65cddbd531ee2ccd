"""A sweep file, checked and spelt out into its combinations."""

import math
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, get_args, get_type_hints

import msgspec
from msgspec import Meta

from neurosym.errors import Place, UserError, closest, unknown
from neurosym.settings import (
    Reasoning,
    SampleSize,
    SplitKind,
    Splitting,
    Training,
    check_choice,
    check_range,
    check_settings,
)
from neurosym.storage.migrations import SWEEP_FILE
from neurosym.texts import read_text

MOST_TRIALS = 200_000
GIVEN = "given"  # in `splits`: the data's own
TRAINING_KEYS = [each.name for each in fields(Training) if each.name not in ("rank", "seed")]

_Some = Meta(min_length=1)
_Share = Annotated[float, Meta(ge=0, lt=1)]
Texts = Annotated[str | Annotated[list[str], _Some], "text in quotes, or a list of such"]
Numbers = Annotated[float | Annotated[list[float], _Some], "a number, or a list of such"]
Counts = Annotated[int | Annotated[list[int], _Some], "a whole number, or a list of such"]
Names = Annotated[str | list[str], "text in quotes, or a list of such"]
Number = Annotated[float, "one number. For another, add a [[grid]]"]
Count = Annotated[int, "one whole number. For another, add a [[grid]]"]


class Block(TypedDict, total=False):
    """The keys of the top, of a [[grid]] and of a variant. Each type ends with the words for what it takes."""

    data: Texts
    splits: Texts
    p: Annotated[_Share | Annotated[list[_Share], _Some], "a share, at least 0 and below 1, or a list of such"]
    train_depth: Counts
    models: Texts
    ranks: Counts
    protocol: Texts
    time_budget: Numbers
    batches: Counts
    device: Texts
    optimiser: Texts
    rate: Numbers
    penalty: Numbers
    epochs: Counts
    batch: Counts
    negatives: Counts
    relation_prediction: Numbers
    max_length: Counts
    base: Texts
    rule_file: Texts
    rules: Names
    evidence: Names
    seeds: Annotated[list[int], _Some, "a list: seeds = [2] is that one seed, and runs = 2 is two of them"]
    runs: Count
    folds: Count
    test_facts: Annotated[Annotated[int, Meta(ge=1)] | Literal["all"], 'one whole number of at least 1, or "all"']
    logic_sees: Annotated[str, "one text in quotes"]
    logic_timeout: Number
    logic_memory: Count
    min_confidence: Number
    min_support: Count
    published: Annotated[bool, "true or false"]


class _Frame(TypedDict, total=False):
    title: Annotated[Any, "text"]
    columns: Annotated[str | list[str | int], "a list of names or numbers"]
    types: Annotated[str, "a file's name in quotes"]
    grid: Annotated[list[dict[str, Any]], _Some, "tables with two brackets, as in [[grid]]"]
    variants: Annotated[dict[str, dict[str, Any]], "tables with a name, as in [variants.NAME]"]


_AXES = ("data", "splits", "p", "train_depth", "models", "ranks", *TRAINING_KEYS)
_OTHER_NAMES = {"train_fraction": "p", "lambda": "penalty", "lr": "rate", "learning_rate": "rate", "dim": "ranks"}
_REASONING_KEYS = {"logic_sees": "sees", "logic_timeout": "seconds", "logic_memory": "megabytes"}
_REASONING_KEYS |= {"min_confidence": "min_confidence", "min_support": "min_support"}

Values = dict[str, Any]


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
    test_facts: SampleSize


@dataclass(frozen=True)
class Grid:
    title: str
    columns: str | list[str] | None
    types: Path | None
    combinations: list[tuple[Setting, str, Training]]


def read_grid(path: Path, variants: Sequence[str]) -> Grid:
    file = _File(path, read_text(path))
    try:
        top = tomllib.loads(file.text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+)", str(error))
        place = file.place(int(line[1]) if line else file.text.rstrip().count("\n") + 1)
        message = f"{str(error).partition(' (at ')[0]}. In TOML, text stands in straight quotes."
        raise UserError(message, place) from error
    frame = file.checked({key: top.pop(key) for key in _Frame.__annotations__ if key in top}, _Frame)
    values, overrides = (
        file.checked(top),
        {name: file.checked(each) for name, each in frame.get("variants", {}).items()},
    )
    for name in variants:
        if name not in overrides:
            raise UserError(f"{path}: {unknown('variant', name, overrides)}")
        values |= overrides[name]
    merged = [values | file.checked(block) for block in frame.get("grid", [{}])]
    splits = {kind for block in merged for kind in _listed(block, "splits")}
    if any(block.get("evidence") for block in merged) and splits.isdisjoint(("evidence", "family")):
        raise file.fault("evidence", 'evidence has no effect without splits = "evidence" or "family".')
    if any("train_depth" in block for block in merged) and "derived" not in splits:
        raise file.fault("train_depth", 'train_depth has no effect without splits = "derived".')
    try:
        if (size := sum(map(_size, merged))) > MOST_TRIALS:
            raise UserError(f"has {size:,} trials, and {MOST_TRIALS:,} is the most. Divide it among several files.")
        combinations = dict.fromkeys(each for block in merged for each in _combinations(block, path.parent))
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    types = path.parent / frame["types"] if "types" in frame else None
    return Grid(str(frame.get("title", path.stem)), frame.get("columns"), types, list(combinations))


@dataclass(frozen=True)
class _File:
    path: Path
    text: str

    def place(self, line: int) -> Place:
        return Place(str(self.path), line, self.text.split("\n")[line - 1])

    def fault(self, key: str, message: str, value: object = "") -> UserError:
        """At the line that sets the key; of several, at one that shows the value."""
        numbered = enumerate(self.text.split("\n"), start=1)
        lines = {n: line for n, line in numbered if re.match(rf"[\s\[\"']*{re.escape(key)}\b", line)}
        return UserError(message, self.place(max(lines, key=lambda n: str(value) in lines[n], default=1)))

    def checked(self, table: Values, declared: type = Block) -> Values:
        """Key by key, so that a mistake has a line."""
        kinds, values = get_type_hints(declared, include_extras=True), {}
        for key, value in table.items():
            if key not in kinds:
                meant = _OTHER_NAMES.get(key) or closest(key, kinds)
                hint = f'Did you mean "{meant}"?' if meant else f"The keys are: {', '.join(kinds)}."
                raise self.fault(key, f'unknown key "{key}". {hint}')
            try:
                values[key] = msgspec.convert(value, kinds[key])
            except msgspec.ValidationError as error:
                raise self.fault(key, f"{key} takes {get_args(kinds[key])[-1]}.", value) from error
        return values


def _listed(values: Values, key: str, *default: object) -> list[Any]:
    value = values.get(key, list(default))
    return value if isinstance(value, list) else [value]


def _runs(values: Values) -> Sequence[int]:
    folds, runs = values.get("folds"), values.get("runs")
    if "seeds" in values and (folds or runs):
        raise UserError("seeds cannot be combined with runs or folds. Remove one of them.")
    check_range("folds", 3 if folds is None else folds, 3)
    check_range("runs", 1 if runs is None else runs, 1, folds or MOST_TRIALS)
    return values.get("seeds") or range(runs or folds or 1)


def _size(values: Values) -> int:
    return math.prod(len(_listed(values, key, None)) for key in _AXES) * len(_runs(values))


def _splittings(values: Values) -> Iterator[Splitting | None]:
    if "folds" in values and ("p" in values or _listed(values, "splits", "random") != ["random"]):
        raise UserError(
            "folds divide all facts at random, so they go with neither splits nor p. Remove folds, or those two."
        )
    for kind in _listed(values, "splits", "random" if "p" in values else GIVEN):
        check_choice("split", kind, Literal["given", SplitKind])
        evidence = tuple(_listed(values, "evidence")) if kind in ("evidence", "family") else ()
        depths = _listed(values, "train_depth", None) if kind == "derived" else [None]
        for depth, p in product(depths, _listed(values, "p", 0.8)):
            yield None if kind == GIVEN else Splitting(kind, p, evidence, depth)


def _combinations(values: Values, folder: Path) -> Iterator[tuple[Setting, str, Training]]:
    def beside(name: str) -> str:
        """A path is relative to the sweep file."""
        is_there = (folder / name).exists() and not (folder / name / SWEEP_FILE).exists()  # a sweep is no input
        return str(folder / name) if name and is_there else name

    for key, example in (("data", "families"), ("models", "complex")):
        if key not in values:
            raise UserError(f'the file names no {key}. Add a line such as {key} = ["{example}"].')
    reasoning = Reasoning(**{field: values[key] for key, field in _REASONING_KEYS.items() if key in values})
    axes = {key: _listed(values, key) for key in TRAINING_KEYS if key in values} | {
        "rank": _listed(values, "ranks", None)
    }
    if "rule_file" in axes:
        axes["rule_file"] = list(map(beside, axes["rule_file"]))
    trainings = [Training(**dict(zip(axes, chosen, strict=True))) for chosen in product(*axes.values())]
    rules = tuple(map(beside, _listed(values, "rules")))
    for run, data, splitting in product(_runs(values), _listed(values, "data"), _splittings(values)):
        check_settings(run)
        name = f"{data}/published" if values.get("published") else beside(data)
        setting = Setting(name, rules, reasoning, splitting, values.get("folds"), run, values.get("test_facts"))
        yield from ((setting, model, how) for model in _listed(values, "models") for how in trainings)
