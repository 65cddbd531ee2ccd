"""`compare` and `report`."""

import re
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import neurosym
from neurosym.cli import options as shared
from neurosym.cli.options import DEFAULT
from neurosym.cli.terminal import say, show_run
from neurosym.errors import UserError
from neurosym.settings import Reasoning, ReportFormat, Training

_FORMAT_OF_SUFFIX: dict[str, ReportFormat] = {
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".tex": "latex",
    ".csv": "csv",
    ".json": "json",
}


def compare(
    data: shared.Data,
    rules: shared.Rules = None,
    model: Annotated[
        list[str] | None, Option(metavar="M", help="A model's name or a trained model's folder. Repeatable.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The run folder. Default: a new one in runs/.")] = None,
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
    rank: shared.Rank = None,
    protocol: shared.TrainingProtocol = "fast",
    time_budget: shared.TimeBudget = None,
    batches: shared.Batches = None,
    device: shared.DeviceChoice = "auto",
) -> None:
    """Deduce the test facts, train models, and report the gap between them."""
    out = out or _new_run_folder(data)
    run = neurosym.compare(
        data,
        rules or (),
        model or (),
        split=shared.splitting(split, train_fraction, evidence),
        seed=seed,
        reasoning=Reasoning(sees, seconds, megabytes, min_confidence, min_support),
        training=Training(rank, protocol, time_budget, batches, device),
        out=out,
        overwrite=overwrite,
    )
    show_run(run)
    say(f"\nReport: {out / 'report.html'}")


def _new_run_folder(data: str) -> Path:
    name = re.sub(r"\W+", "-", Path(data).stem).strip("-") or "run"
    return next(folder for number in count(1) if not (folder := Path("runs", f"{name}-{number}")).exists())


def report(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder.", show_default=False)],
    format: Annotated[ReportFormat | None, Option(help="Default: by the suffix of --out, else html.")] = None,
    out: Annotated[
        Path | None, Option(metavar="PATH", help="Default: RUN/report.html for html, else standard output.")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Rebuild the report of a run, or export its results."""
    format = format or _FORMAT_OF_SUFFIX.get(out.suffix.lower() if out else ".html")
    if format is None:
        raise UserError(f"{out}: no format has this suffix. Use one of {', '.join(_FORMAT_OF_SUFFIX)}, or --format.")
    if out is None and format == "html":
        out, overwrite = run / "report.html", True
    text = neurosym.make_report(run, format, out=out, overwrite=overwrite)
    if out:
        say(f"Report: {out}")
    else:
        print(text, end="")
