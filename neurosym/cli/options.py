"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from neurosym.settings import Device, LogicSees, Protocol, Reasoning, SplitKind, Splitting

_SPLIT, _LOGIC, _TRAINING = "Split", "Logic", "Training"
DEFAULT = Reasoning()

Data = Annotated[str, Argument(metavar="DATA", help="A built-in name, a file or a folder.", show_default=False)]
Rules = Annotated[
    list[str] | None,
    Option(
        "--rules",
        metavar="R",
        help="A rule file, or a name from `rules list`. Repeatable. Default: the data's own.",
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
Seed = Annotated[int, Option(help="Decides every random choice.")]

Split = Annotated[SplitKind | None, Option(help="How to split the facts.", rich_help_panel=_SPLIT)]
TrainFraction = Annotated[
    float | None,
    Option(metavar="P", help="The share that goes to train. Default: 0.8.", rich_help_panel=_SPLIT),
]
Evidence = Annotated[
    list[str] | None,
    Option(
        metavar="RELATION",
        help="Kept in train by the evidence and family splits. Repeatable. Default: mother, father, son, daughter.",
        rich_help_panel=_SPLIT,
    ),
]

Sees = Annotated[LogicSees, Option("--logic-sees", help="The facts that logic starts from.", rich_help_panel=_LOGIC)]
Seconds = Annotated[
    float, Option("--logic-timeout", metavar="SECONDS", help="clingo's time cap.", rich_help_panel=_LOGIC)
]
Megabytes = Annotated[int, Option("--logic-memory", metavar="MB", help="clingo's memory cap.", rich_help_panel=_LOGIC)]
MinConfidence = Annotated[float, Option(help="Use weighted rules of at least this confidence.", rich_help_panel=_LOGIC)]
MinSupport = Annotated[int, Option(help="Use weighted rules of at least this support.", rich_help_panel=_LOGIC)]

Rank = Annotated[
    int | None, Option(metavar="K", help="The embedding size. Default: by model.", rich_help_panel=_TRAINING)
]
TrainingProtocol = Annotated[
    Protocol, Option(help="`paper` is Algorithm 1 of Trouillon et al.", rich_help_panel=_TRAINING)
]
TimeBudget = Annotated[
    float | None, Option(metavar="SECONDS", help="Training time per model.", rich_help_panel=_TRAINING)
]
Batches = Annotated[int | None, Option(help="Batches per epoch under --protocol paper.", rich_help_panel=_TRAINING)]
TrainingSeed = Annotated[
    int | None, Option(metavar="N", help="Vary the training on one split. Default: --seed.", rich_help_panel=_TRAINING)
]
Names = Annotated[Path | None, Option(metavar="FILE", help="Rows of a label and its readable name, for the report.")]
DeviceChoice = Annotated[Device, Option(help="`auto` takes CUDA where there is one.", rich_help_panel=_TRAINING)]


def splitting(kind: SplitKind | None, train_fraction: float | None, evidence: list[str] | None) -> Splitting | None:
    """None if the user asked for no split."""
    if kind is None and train_fraction is None and not evidence:
        return None
    fraction = Splitting().train_fraction if train_fraction is None else train_fraction
    return Splitting(kind or "random", fraction, tuple(evidence or ()))
