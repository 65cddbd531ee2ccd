"""`deduce` and `explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import neurosym
from neurosym.cli import options as shared
from neurosym.cli.options import DEFAULT
from neurosym.cli.terminal import say, show_findings, show_notes
from neurosym.errors import count
from neurosym.settings import Reasoning


def deduce(
    data: shared.Data,
    out: Annotated[Path, Option(metavar="FILE.tsv", help="Where the new facts go.", show_default=False)],
    rules: shared.Rules = None,
    false: Annotated[bool, Option("--false", help="Write the false facts that follow too.")] = False,
    overwrite: shared.Overwrite = False,
    seed: shared.Seed = 0,
    split: shared.Split = None,
    train_fraction: shared.TrainFraction = None,
    evidence: shared.Evidence = None,
    sees: shared.Sees = DEFAULT.sees,
    seconds: shared.Seconds = DEFAULT.seconds,
    megabytes: shared.Megabytes = DEFAULT.megabytes,
    min_confidence: shared.MinConfidence = DEFAULT.min_confidence,
    min_support: shared.MinSupport = DEFAULT.min_support,
) -> None:
    """Write the new facts that follow from the rules."""
    deduction = neurosym.deduce(
        data,
        rules or (),
        false=false,
        split=shared.splitting(split, train_fraction, evidence),
        seed=seed,
        reasoning=Reasoning(sees, seconds, megabytes, min_confidence, min_support),
        out=out,
        overwrite=overwrite,
    )
    show_notes(deduction.notes)
    true = int(deduction.facts["label"].sum())
    also = f" and {count(len(deduction.facts) - true, 'false one')}" * false
    say(f"Wrote {count(true, 'new true fact')}{also} to {out}.")
    show_findings(**deduction.findings.record())


def explain(
    data: shared.Data,
    subject: Annotated[str, Argument(metavar="SUBJECT")],
    relation: Annotated[str, Argument(metavar="RELATION")],
    object_: Annotated[str, Argument(metavar="OBJECT")],
    rules: shared.Rules = None,
    seed: shared.Seed = 0,
    split: shared.Split = None,
    train_fraction: shared.TrainFraction = None,
    evidence: shared.Evidence = None,
    sees: shared.Sees = DEFAULT.sees,
    seconds: shared.Seconds = DEFAULT.seconds,
    megabytes: shared.Megabytes = DEFAULT.megabytes,
    min_confidence: shared.MinConfidence = DEFAULT.min_confidence,
    min_support: shared.MinSupport = DEFAULT.min_support,
) -> None:
    """Give the verdict on one fact, with its proof."""
    explanation = neurosym.explain(
        data,
        (subject, relation, object_),
        rules or (),
        split=shared.splitting(split, train_fraction, evidence),
        seed=seed,
        reasoning=Reasoning(sees, seconds, megabytes, min_confidence, min_support),
    )
    show_notes(explanation.notes)
    say(explanation)
