"""`compare` and `report`."""

import sys
from pathlib import Path
from typing import Annotated, Literal, cast

from typer import Argument, Exit, Option

import neurosym
from neurosym.cli import options as shared
from neurosym.errors import UserError
from neurosym.report.terminal import (
    MOST_FINDINGS_SHOWN,
    printable,
    say,
    show_conclusions,
    show_document,
    show_findings,
    show_notes,
    show_table,
)
from neurosym.settings import ChartFormat, ReportFormat, check_range
from neurosym.storage.outputs import new_run_folder

Format = Literal[ReportFormat, ChartFormat]


@shared.with_groups
def compare(
    data: shared.Data,
    rules: shared.Rules = None,
    model: Annotated[
        list[str] | None, Option(metavar="M", help="A model's name or a trained model's folder. Repeatable.")
    ] = None,
    scores: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Another tool's scores or ranking file. Repeatable.")
    ] = None,
    names: shared.Names = None,
    types: shared.Types = None,
    max_gap: Annotated[
        float | None,
        Option(metavar="X", help="Exit with 1 if a model is more than X behind logic on the facts that follow."),
    ] = None,
    runs: Annotated[int, Option(metavar="N", help="Train each model from N seeds, and pool the results.")] = 1,
    out: shared.RunFolder = None,
    overwrite: shared.Overwrite = False,
    seed: shared.Seed = 0,
    *,
    test_facts: shared.TestFacts,
    split: shared.SplitOptions,
    reasoning: shared.LogicOptions,
    training: shared.TrainingOptions,
) -> None:
    """Deduce the test facts, train models, and report the gap between them."""
    check_range("--max-gap", max_gap or 0, -1, 1)
    with new_run_folder(out, str(getattr(data, "name", data))) as out:
        run = neurosym.compare(
            data,
            rules or (),
            model or (),
            scores=_named_files(scores or []),
            names=names,
            types=types,
            split=split,
            test_facts=test_facts,
            runs=runs,
            seed=seed,
            reasoning=reasoning,
            training=training,
            out=out,
            overwrite=overwrite,
        )
    if runs == 1:
        show_run(run)
    else:
        show_document(run.document())
    say(f"\nReport: {out / 'report.html'}")
    if max_gap is not None:
        exceeded = [_exceeds(each, max_gap) for each in ([run] if runs == 1 else run.runs.values())]
        raise Exit(int(any(exceeded)))


def _exceeds(run: "neurosym.Run", max_gap: float) -> bool:
    """Each model needs a gap: on the consequences, on the deducible test facts, or on both."""
    of_consequences = run.consequence_gaps()
    gaps = [(name, f"{metric} on the consequences", gap) for name, metric, gap in of_consequences.itertuples()]
    try:
        of_test = run.deducible_gaps()
        gaps += [(name, f"{of_test.name} on deducible facts", gap) for name, gap in of_test.items()]
    except UserError:
        if len(of_consequences) < len(run.models) or (len(run.rule_errors) and not run.is_mostly_right):
            raise
    for name in run.models:
        if name not in of_consequences.index and not run.scorecard.empty:
            say(f"{name}: it is not judged on the consequences, so it has no gap there.", "yellow")
    for name, where, gap in gaps:
        outcome, style = ("exceeds", "bold red") if gap > max_gap else ("is within", "green")
        say(f"{name}: its gap in {where}, {gap:.4f}, {outcome} {max_gap:g}.", style)
    return any(gap > max_gap for *_, gap in gaps)


def show_run(run: "neurosym.Run") -> None:
    from neurosym.studies.compare.report.single import printed_tables, run_opening

    show_notes(run.record["notes"])
    for table in printed_tables(run):
        show_table(table)
    show_findings(**run.record["findings"])
    if len(run.rule_errors):
        say("\nTest facts that the rules get wrong:", "bold yellow")
    for fact in run.rule_errors.head(MOST_FINDINGS_SHOWN).itertuples():
        say(f"  {fact.relation}({fact.subject}, {fact.object}) is deduced to be {fact.verdict}, against its label")
    show_conclusions(run_opening(run))


def _named_files(options: list[str]) -> dict[str, str]:
    pairs = [option.partition("=")[::2] if "=" in option else (Path(option).stem, option) for option in options]
    for option, (name, file) in zip(options, pairs, strict=True):
        if not name or not file or sum(other == name for other, _ in pairs) > 1:
            raise UserError(f'--scores takes NAME=FILE, each with a name of its own, not "{option}".')
    return dict(pairs)


def report(
    runs: Annotated[
        list[Path],
        Argument(
            metavar="RUN...",
            help="The folder of a sweep or a transfer, or of one or more runs with the same test set.",
            show_default=False,
        ),
    ],
    format: Annotated[
        Format | None, Option(help="What to write. Default: what the suffix of --out says, or else html.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="Where to write. Default: RUN/report.html or RUN/charts, and standard output for other formats.",
        ),
    ] = None,
    chart: Annotated[str | None, Option(metavar="NAME", help="Write only this chart, as pdf or png.")] = None,
    names: shared.Names = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Rebuild the report of a run, set several side by side, or export tables and charts."""
    runs = [run.parent if run.name in ("report.html", "run.json", "runs.json", "sweep.json") else run for run in runs]
    suffix = out.suffix.lower() if out else ""
    if format is None and (out is None or suffix in (".pdf", ".png")):
        format = cast(Format, suffix[1:] or "html")
    if out is None and format in ("html", "pdf", "png"):
        place = Path("report.html" if format == "html" else "charts")
        out, overwrite = (runs[0] / place, True) if len(runs) == 1 else (place, overwrite)
    if out and (format == "pdf" or format == "png"):
        for path in neurosym.save_charts(runs, out, format, chart=chart, names=names, overwrite=overwrite):
            say(f"Chart: {path}")
        return
    if chart:
        raise UserError("--chart works only with the formats pdf and png. Add --format pdf, or leave out --chart.")
    text = neurosym.make_report(runs, cast(ReportFormat | None, format), names=names, out=out, overwrite=overwrite)
    if out:
        say(f"Report: {out}")
    else:
        print(printable(text) if sys.stdout.isatty() else text, end="")
