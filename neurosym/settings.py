"""The settings that commands share. They import nothing heavy, so that the CLI starts at once."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from neurosym.errors import UserError, unknown

SplitKind = Literal["random", "evidence", "family", "derived"]
LogicSees = Literal["train", "train+valid"]
Validating = Literal["source", "target"]
Protocol = Literal["fast", "paper"]
Optimiser = Literal["adam", "adagrad"]
Device = Literal["auto", "cpu", "cuda"]
ReportFormat = Literal["html", "markdown", "latex", "csv", "json"]
VectorsOf = Literal["entities", "relations"]
ChartFormat = Literal["pdf", "png"]
SampleSize = int | Literal["all"] | None  # of the test facts that are ranked; None leaves it to the size of the graph

LOGIC, POPULARITY = "logic", "popularity"
VERSION = "0.3.0"
MAX_RANK = 4096
MAX_LENGTH = 8
_LARGEST_SEED = 2**32 - 1


def check_choice(kind: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise UserError(unknown(kind, str(value), get_args(choices)))


def check_range(option: str, value: float, low: float, high: float = math.inf) -> None:
    if not low <= value <= high or math.isinf(value):
        allowed = f"at least {low:,}" if math.isinf(high) else f"from {low:,} to {high:,}"
        raise UserError(f"{option} must be {allowed}, not {value}.")


def check_test_facts(size: object) -> None:
    is_count = isinstance(size, Integral) and not isinstance(size, bool) and int(size) >= 1
    if not (is_count or size is None or (isinstance(size, str) and size == "all")):
        raise UserError(f'--test-facts takes a whole number of at least 1, or "all", not {size!r}.')


def check_settings(seed: int = 0, **given: object) -> None:
    """The arguments that the API's functions share."""
    check_range("--seed", seed, 0, _LARGEST_SEED)
    for name, value in given.items():
        kind = {"split": Splitting, "reasoning": Reasoning, "training": Training}[name]
        if not isinstance(value, kind) and (name, value) != ("split", None):
            raise UserError(f"{name} takes a neurosym.{kind.__name__}(...), not {value!r}.")


@dataclass(frozen=True)
class Splitting:
    """How facts are divided into train, valid and test."""

    kind: SplitKind = "random"
    train_fraction: float = 0.8
    evidence: tuple[str, ...] = ()
    """The relations that the evidence and family splits keep in train."""
    train_depth: int | None = None
    """In the derived split, only consequences with a proof of at most this depth may go to train and valid."""

    def __post_init__(self) -> None:
        check_choice("split", self.kind, SplitKind)
        if not 0 <= self.train_fraction < 1:
            raise UserError(f"--train-fraction must be at least 0 and below 1, not {self.train_fraction}.")
        if self.evidence and self.kind in ("random", "derived"):
            raise UserError(f"--evidence has no effect on the {self.kind} split. Add --split evidence or family.")
        if self.train_depth is not None:
            check_range("--train-depth", self.train_depth, 1)
            if self.kind != "derived":
                raise UserError(f"--train-depth has no effect on the {self.kind} split. Add --split derived.")


@dataclass(frozen=True)
class Training:
    """How models are trained."""

    rank: int | None = None
    """The embedding size K; each model has its own default."""
    protocol: Protocol = "fast"
    time_budget: float | None = None
    """Seconds per model."""
    batches: int | None = None
    """Batches per epoch under the paper protocol."""
    device: Device = "auto"
    seed: int | None = None
    """For training alone, so that several runs can share one split."""
    optimiser: Optimiser | None = None
    rate: float | None = None
    penalty: float | None = None
    epochs: int | None = None
    batch: int | None = None
    negatives: int | None = None
    """These six replace the defaults that follow from the model and the data. 0 negatives is every entity."""
    max_length: int | None = None
    """The longest path that `paths` follows, and the longest rule that is mined."""
    base: str = "complex"
    """The embedding model inside `hybrid`."""
    rule_file: str | None = None
    """Rules with confidences, which `mined-rules` and `hybrid` then use in the place of mining their own."""
    relation_prediction: float | None = None
    """The weight of a second objective for an embedding that ranks: to tell the relation of a pair."""

    def __post_init__(self) -> None:
        check_choice("optimiser", self.optimiser or "adam", Optimiser)
        lowest = {"rate": 1e-12, "penalty": 0, "epochs": 1, "batch": 1, "negatives": 0, "relation_prediction": 0}
        for name, least in lowest.items():
            if getattr(self, name) is not None:
                check_range(name, getattr(self, name), least)
        check_range("--training-seed", self.seed or 0, 0, _LARGEST_SEED)
        check_choice("protocol", self.protocol, Protocol)
        check_choice("device", self.device, Device)
        if self.rank is not None:
            check_range("--rank", self.rank, 1, MAX_RANK)
        if self.time_budget is not None:
            check_range("--time-budget", self.time_budget, 0.001)
        if self.max_length is not None:
            check_range("--max-length", self.max_length, 1, MAX_LENGTH)
        if self.batches is not None:
            check_range("--batches", self.batches, 1)


@dataclass(frozen=True)
class Reasoning:
    """What logic sees, what it may spend, and which weighted rules it trusts."""

    sees: LogicSees = "train"
    seconds: float = 300
    megabytes: int = 4096
    min_confidence: float = 0.9
    min_support: int = 2
    """Rules that come with a confidence and a support are used if they reach both."""

    def __post_init__(self) -> None:
        check_choice("--logic-sees", self.sees, LogicSees)
        check_range("--logic-timeout", self.seconds, 0.001)
        check_range("--logic-memory", self.megabytes, 1)
        check_range("--min-confidence", self.min_confidence, 0, 1)
        check_range("--min-support", self.min_support, 0)
