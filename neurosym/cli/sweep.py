"""`sweep`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import neurosym
from neurosym.cli import options as shared
from neurosym.errors import UserError, count, duration
from neurosym.report.terminal import say, show_document


def sweep(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The file that describes the grid.", show_default=False)],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The sweep folder. Trials that it holds are not run again.")
    ] = None,
    variant: Annotated[
        list[str] | None, Option(metavar="NAME", help="Apply the file's table [variants.NAME]. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count the trials and estimate their time.")] = False,
    workers: Annotated[
        int | None,
        Option(metavar="N", help="How many local processes to use. Default: one for each core, or one for a GPU."),
    ] = None,
    scheduler: Annotated[str | None, Option(metavar="tcp://HOST:PORT", help="Run on a Dask cluster.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Run a grid of data, splits, models and settings. The same command resumes it."""
    if dry_run:
        found = neurosym.estimate_sweep(file, out, variants=variant or (), workers=workers)
        say(f"{count(found.trials, 'trial')} of models and {found.splits:,} of logic, one for each split.")
        time = f"about {duration(found.seconds)} on {count(found.workers, 'local worker')}"
        if found.missing:
            say(f"{found.missing:,} still to run: {time}, or less where training stops early.")
        else:
            say("All of them are already done.")
        return
    if out is None:
        raise UserError("a sweep needs a folder for its trials. Give --out DIR, or --dry-run to only count them.")

    try:
        run = neurosym.run_sweep(
            file, out, variants=variant or (), workers=workers, scheduler=scheduler, overwrite=overwrite
        )
    except KeyboardInterrupt:
        say(f"\nStopped. Finished trials are kept in {out}, and the same command resumes.")
        raise
    show_document(run.document())
    say(f"\nRan {count(run.record['ran'], 'trial')} of models and logic.\nReport: {out / 'report.html'}")
    raise Exit(int(not run.failed.empty))
