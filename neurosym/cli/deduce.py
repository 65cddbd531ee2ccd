"""`deduce` and `explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import neurosym
from neurosym.cli import options as shared
from neurosym.errors import count
from neurosym.report.terminal import say, show_findings, show_notes


@shared.with_groups
def deduce(
    data: shared.Data,
    out: Annotated[
        Path,
        Option(
            metavar="FILE", help="Write the new facts to this .tsv, .csv, .xlsx or .parquet file.", show_default=False
        ),
    ],
    rules: shared.Rules = None,
    types: shared.Types = None,
    false: Annotated[bool, Option("--false", help="Write the false facts that follow too.")] = False,
    overwrite: shared.Overwrite = False,
    seed: shared.Seed = 0,
    *,
    split: shared.SplitOptions,
    reasoning: shared.LogicOptions,
) -> None:
    """Write the new facts that follow from the rules."""
    deduction = neurosym.deduce(
        data,
        rules or (),
        false=false,
        types=types,
        split=split,
        seed=seed,
        reasoning=reasoning,
        out=out,
        overwrite=overwrite,
    )
    show_notes(deduction.notes)
    true = int(deduction.facts["label"].sum())
    also = f" and {count(len(deduction.facts) - true, 'false one')}" if false else ""
    say(f"Wrote {count(true, 'new true fact')}{also} to {out}.")
    show_findings(**deduction.findings.record())


@shared.with_groups
def explain(
    data: shared.Data,
    subject: Annotated[str, Argument(metavar="SUBJECT", help="The id of the fact's subject.")],
    relation: Annotated[str, Argument(metavar="RELATION", help="The id of its relation.")],
    object_: Annotated[str, Argument(metavar="OBJECT", help="The id of its object.")],
    rules: shared.Rules = None,
    types: shared.Types = None,
    seed: shared.Seed = 0,
    *,
    split: shared.SplitOptions,
    reasoning: shared.LogicOptions,
) -> None:
    """Say whether the rules make one fact true, false or unknown, and give the proof."""
    explanation = neurosym.explain(
        data, (subject, relation, object_), rules or (), types=types, split=split, seed=seed, reasoning=reasoning
    )
    show_notes(explanation.notes)
    say(explanation)
