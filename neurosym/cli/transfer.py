"""`transfer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import neurosym
from neurosym.cli import options as shared
from neurosym.cli.options import DEFAULT_EVIDENCE
from neurosym.report.terminal import say, show_document
from neurosym.settings import Validating
from neurosym.storage.outputs import new_run_folder


@shared.with_groups
def transfer(
    source: Annotated[str, Argument(metavar="SOURCE", help="The graph to learn from.", show_default=False)],
    target: Annotated[
        str | None, Argument(metavar="[TARGET]", help="The graph to test on. Default: each group of SOURCE in turn.")
    ] = None,
    model: Annotated[
        list[str] | None, Option(metavar="M", help="A model to transfer. Repeatable. Default: complex and paths.")
    ] = None,
    rules: shared.Rules = None,
    evidence: Annotated[
        list[str] | None,
        Option(
            metavar="RELATION",
            help=f"A relation whose facts in the target are all shown to the models. Repeatable. {DEFAULT_EVIDENCE}",
        ),
    ] = None,
    train_fraction: Annotated[
        list[float] | None, Option(metavar="P", help="The share of the target's other facts that is shown. Repeatable.")
    ] = None,
    groups: Annotated[Path | None, Option(metavar="FILE", help="Rows of an entity's id and its group.")] = None,
    folds: Annotated[
        int, Option(metavar="N", help="The most folds. More groups than this are merged into N folds.")
    ] = 5,
    validate: Annotated[
        Validating, Option(help="Whose validation facts choose the penalty λ and when training stops.")
    ] = "source",
    columns: shared.Columns = None,
    names: shared.Names = None,
    out: shared.RunFolder = None,
    overwrite: shared.Overwrite = False,
    seed: shared.Seed = 0,
    *,
    test_facts: shared.TestFacts,
    reasoning: shared.LogicOptions,
    training: shared.TrainingOptions,
) -> None:
    """Measure what models carry over to new entities."""
    with new_run_folder(out, source) as out:
        run = neurosym.transfer(
            shared.opened(source, columns), target and shared.opened(target, columns), model or (),
            rules or (), evidence=evidence, fractions=train_fraction or (), groups=groups,
            folds=folds, validate=validate, names=names, seed=seed, reasoning=reasoning, training=training, out=out,
            test_facts=test_facts, overwrite=overwrite,
        )  # fmt: skip
    show_document(run.document())
    say(f"\nReport: {out / 'report.html'}")
