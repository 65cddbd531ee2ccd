"""The arguments and options that commands share."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import neurosym
from neurosym.data.families import MAIN_RELATIONS
from neurosym.settings import Device, LogicSees, Protocol, Reasoning, SampleSize, SplitKind, Splitting, Training

DEFAULT_EVIDENCE = f"Default: {', '.join(MAIN_RELATIONS)}."

DataName = Annotated[str, Argument(metavar="DATA", help="A built-in name, a file or a folder.", show_default=False)]
Columns = Annotated[
    str | None,
    Option(
        metavar="S,R,O[,L]",
        help="The columns of the subject, relation, object and any true/false label, by name or number.",
    ),
]
Rules = Annotated[
    list[str] | None,
    Option(metavar="R", help="A rule file, or a name from `rules list`. Repeatable. Default: the data's own."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
RunFolder = Annotated[Path | None, Option(metavar="DIR", help="The run folder. Default: a new one in runs/.")]
Seed = Annotated[int, Option(help="Decides every random choice.")]
Names = Annotated[Path | None, Option(metavar="FILE", help="Rows of an id and its readable name, for the report.")]
Types = Annotated[
    Path | None, Option(metavar="FILE", help="Rows of an entity's id and its type. Default: rdf:type facts.")
]
DeviceChoice = Annotated[Device, Option(help="`auto` takes a CUDA GPU if there is one.", rich_help_panel="Training")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter that is annotated with a function stands for that function's options, and gets its result."""
    parameters, groups = [], {}
    for parameter in inspect.signature(command).parameters.values():
        if inspect.isfunction(build := getattr(parameter.annotation, "__metadata__", [None])[0]):
            groups[parameter.name] = build, (options := inspect.signature(build).parameters)
            parameters += [option.replace(kind=option.KEYWORD_ONLY) for option in options.values()]
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @wraps(command)
    def run(**given: Any) -> None:
        built = {name: build(*map(given.pop, options)) for name, (build, options) in groups.items()}
        command(**given, **built)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _in(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


def opened(data: DataName, columns: Columns = None) -> Any:
    """The name, unless the columns have to be told."""
    return neurosym.load_data(data, columns) if columns and data is not None else data


_TrainFraction = Annotated[
    float | None, _in("Split", "The share of the divided facts that goes to train. Default: 0.8.", metavar="P")
]
_EVIDENCE = f"A relation that the evidence and family splits keep whole in train. Repeatable. {DEFAULT_EVIDENCE}"
_TRAIN_DEPTH = "In the derived split, facts whose proof is deeper than D all go to test."


def _splitting(
    split: Annotated[SplitKind | None, _in("Split", "How to split the facts, or what follows from them.")] = None,
    train_fraction: _TrainFraction = None,
    evidence: Annotated[list[str] | None, _in("Split", _EVIDENCE, metavar="RELATION")] = None,
    train_depth: Annotated[int | None, _in("Split", _TRAIN_DEPTH, metavar="D")] = None,
) -> Splitting | None:
    """None if the user asked for no split."""
    if split is None and train_fraction is None and not evidence and train_depth is None:
        return None
    fraction = Splitting.train_fraction if train_fraction is None else train_fraction
    return Splitting(split or "random", fraction, tuple(evidence or ()), train_depth)


_Sees = Annotated[LogicSees, _in("Logic", "The facts that the rules are applied to.", "--logic-sees")]
_Seconds = Annotated[float, _in("Logic", "The time cap for applying the rules.", "--logic-timeout", metavar="SECONDS")]
_Megabytes = Annotated[int, _in("Logic", "The memory cap for applying the rules.", "--logic-memory", metavar="MB")]
_Confidence = Annotated[float, _in("Logic", "Of rules with a confidence, use those that reach this one.")]
_Support = Annotated[int, _in("Logic", "Of rules with a confidence, use those that this many facts support.")]


def _reasoning(
    sees: _Sees = Reasoning.sees,
    seconds: _Seconds = Reasoning.seconds,
    megabytes: _Megabytes = Reasoning.megabytes,
    min_confidence: _Confidence = Reasoning.min_confidence,
    min_support: _Support = Reasoning.min_support,
) -> Reasoning:
    return Reasoning(sees, seconds, megabytes, min_confidence, min_support)


def _capping(
    seconds: _Seconds = Reasoning.seconds,
    megabytes: _Megabytes = Reasoning.megabytes,
    min_confidence: _Confidence = Reasoning.min_confidence,
    min_support: _Support = Reasoning.min_support,
) -> Reasoning:
    return Reasoning(Reasoning.sees, seconds, megabytes, min_confidence, min_support)


def _counting(
    sees: _Sees = Reasoning.sees,
    min_confidence: _Confidence = Reasoning.min_confidence,
    min_support: _Support = Reasoning.min_support,
) -> Reasoning:
    return Reasoning(sees, min_confidence=min_confidence, min_support=min_support)


_MaxLength = Annotated[int | None, _in("Training", "The longest path of `paths` or of a mined rule.", metavar="N")]


def _training(
    rank: Annotated[
        int | None, _in("Training", "The embedding size. Default: it depends on the model and the data.", metavar="K")
    ] = None,
    protocol: Annotated[
        Protocol, _in("Training", "How embeddings are trained. `paper` is Algorithm 1 of Trouillon et al.")
    ] = "fast",
    time_budget: Annotated[
        float | None, _in("Training", "The most time to spend on training each model.", metavar="SECONDS")
    ] = None,
    batches: Annotated[int | None, _in("Training", "Batches per epoch under --protocol paper.")] = None,
    device: DeviceChoice = "auto",
    training_seed: Annotated[
        int | None, _in("Training", "A seed for training alone, which keeps the split. Default: --seed.")
    ] = None,
    max_length: _MaxLength = None,
    base: Annotated[str, _in("Training", "The embedding model inside `hybrid`.", metavar="M")] = Training.base,
    rule_file: Annotated[
        str | None,
        _in(
            "Training",
            "Rules with confidences for `mined-rules` and `hybrid`. Default: they are mined from train.",
            metavar="R",
        ),
    ] = None,
) -> Training:
    shared = Training(rank, protocol, time_budget, batches, device, training_seed)
    return replace(shared, max_length=max_length, base=base, rule_file=rule_file)


_TEST_FACTS = "How many test facts to rank. Default: all, or a sample if test facts × entities exceeds a billion."


def _test_facts(test_facts: Annotated[str | None, Option(metavar="N|all", help=_TEST_FACTS)] = None) -> Any:
    return int(test_facts) if test_facts and test_facts.isdecimal() else test_facts


Data = Annotated[Any, opened]
TestFacts = Annotated[SampleSize, _test_facts]
SplitOptions = Annotated[Splitting | None, _splitting]
LogicOptions = Annotated[Reasoning, _reasoning]
CappingOptions = Annotated[Reasoning, _capping]  # for a command whose logic sees every known fact
CountingOptions = Annotated[Reasoning, _counting]  # for a command that does not run clingo
TrainingOptions = Annotated[Training, _training]
