"""Reports and charts, written from runs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from neurosym.data.formats.writing import TABLE_SUFFIXES, inert_csv, write_table
from neurosym.errors import UserError, unknown
from neurosym.progress import progress
from neurosym.report import exports
from neurosym.report.latex import latex
from neurosym.report.privacy import short_names
from neurosym.report.reportable import Reportable
from neurosym.settings import ChartFormat, ReportFormat, check_choice
from neurosym.storage.files import PathLike, replacing, write_text
from neurosym.storage.manifests import REPORT_FILE, written_files
from neurosym.storage.migrations import POOL_FILE, RUN_FILE, SWEEP_FILE
from neurosym.storage.outputs import output_file
from neurosym.storage.records import Stored, read_record
from neurosym.studies.compare.pooling import Pool, pool
from neurosym.studies.compare.results import Run
from neurosym.studies.folders import Names, RunFolder, files_among, names_table
from neurosym.studies.sweep.results import SweepRun
from neurosym.studies.transfer.results import TransferRun
from neurosym.texts import plain_suffix

_FORMAT_OF_SUFFIX: dict[str, ReportFormat] = {
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".tex": "latex",
    ".json": "json",
    **dict.fromkeys(TABLE_SUFFIXES, "csv"),
}

Runs = Reportable | PathLike | Sequence[Run | PathLike]


def write_report(run: Reportable, folder: Path) -> None:
    try:
        with progress("report", measured=False):
            make_report(run, out=folder / REPORT_FILE, overwrite=True)
    except Exception as error:
        saved = f"The results are saved in {folder}, and `neurosym report {folder}` tries again"
        raise UserError(f"the report failed: {str(error).rstrip('.') or type(error).__name__}. {saved}.") from error


def make_report(
    runs: Runs,
    format: ReportFormat | None = None,
    *,
    names: Names | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> str:
    """The report's text, also written to `out` if that is given. Several runs are set side by side.

    The format is by default that of the suffix of `out`, or else HTML.
    """
    format = _format(format, out)
    with output_file(out, overwrite) as output:
        if output:
            output.protect(_inputs(runs, names))
        report = _opened(runs, names)
        if format == "html":
            from neurosym.report import page

            text = page.html(report.document())
        elif format in ("csv", "json"):
            text = inert_csv(report.as_table()) if format == "csv" else exports.as_json(report.as_mapping())
        else:
            text = (exports.markdown if format == "markdown" else latex)(report.document())
        if output and plain_suffix(output.path) in (".tsv", ".xlsx", ".parquet"):
            write_table(report.as_table(), output.path)
        elif output:
            write_text(output.path, text)
    return text


def _format(format: ReportFormat | None, out: PathLike | None) -> ReportFormat:
    if format is not None:
        check_choice("format", format, ReportFormat)
    if out is None:
        return format or "html"
    suffix = plain_suffix(Path(out))
    if suffix in (".pdf", ".png") or (format and _FORMAT_OF_SUFFIX.get(suffix, format) != format):
        raise UserError(
            f"{out}: its suffix does not match the format {format or 'html'}. Change the suffix, or --format."
        )
    if chosen := format or _FORMAT_OF_SUFFIX.get(suffix):
        return chosen
    raise UserError(f"{out}: no format has this suffix. Use {', '.join(_FORMAT_OF_SUFFIX)}, .pdf or .png, or --format.")


def _listed(runs: Runs) -> Sequence[Reportable | PathLike]:
    return [runs] if isinstance(runs, Reportable | str | os.PathLike) else runs


def _inputs(runs: Runs, names: Names | None) -> Iterator[Path]:
    yield from files_among(names)
    for folder in files_among(*_listed(runs)):
        yield from (file for file in written_files(folder) if file.name not in (REPORT_FILE, "table.csv"))


def save_charts(
    runs: Runs,
    out: PathLike,
    format: ChartFormat | None = None,
    *,
    chart: str | None = None,
    names: Names | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write every chart into the folder `out`; or, if it ends in .pdf or .png, the named chart or else the first."""
    from neurosym.report.charts import rendered

    out, suffix = Path(out), Path(out).suffix.lower()[1:]
    is_file = suffix in ("pdf", "png")
    kind = format or (suffix if is_file else "pdf")
    check_choice("format", kind, ChartFormat)
    if is_file and kind != suffix:
        raise UserError(f"{out}: its suffix does not match the format {kind}. Change the suffix, or --format.")
    if not (charts := _opened(runs, names).document().charts):
        raise UserError("there are no results to draw. Export the tables instead, as with --format markdown.")
    if chart is not None and chart not in charts:
        raise UserError(unknown("chart", chart, charts))
    chosen = [chart] if chart else list(charts)
    paths = {chosen[0]: out} if is_file else {name: out / f"{name}.{kind}" for name in chosen}
    with ExitStack() as outputs:
        for path in paths.values():
            output = outputs.enter_context(output_file(path, overwrite))
            assert output
            output.protect(files_among(names))
        for name, path in paths.items():
            with replacing(path) as scratch:
                scratch.write_bytes(rendered(charts[name], kind))
    return list(paths.values())


def _loaded(folder: Path) -> Reportable:
    if folder / SWEEP_FILE in written_files(folder):
        return SweepRun.load(folder)
    if folder / POOL_FILE in written_files(folder):
        return Pool.load(folder)
    is_transfer = read_record(folder / RUN_FILE, "run", Stored).get("kind") == "transfer"
    return TransferRun.load(folder) if is_transfer else Run.load(folder)


def _named(run: Any, names: Names) -> Any:
    if isinstance(run, Pool):
        return replace(run, runs={name: _named(each, names) for name, each in run.runs.items()})
    if not isinstance(run, RunFolder):
        return run
    labels = [*run.record["data"]["relations"], *run.facts["subject"], *run.facts["object"]]
    return replace(run, names=names_table(names, labels))


def _opened(runs: Runs, names: Names | None) -> Reportable:
    opened, short = {}, short_names(str(run) for run in _listed(runs) if not isinstance(run, Reportable))
    for number, given in enumerate(_listed(runs), start=1):
        run = given if isinstance(given, Reportable) else _loaded(Path(given))
        run = run if names is None else _named(run, names)
        opened[f"run {number}" if isinstance(given, Reportable) else short.get(str(given), str(given))] = (
            run.shareable()
        )
    if not opened:
        raise UserError("give at least one run.")
    if len(opened) == 1:
        return opened.popitem()[1]
    comparisons = {name: run for name, run in opened.items() if isinstance(run, Run)}
    for name in opened.keys() - comparisons.keys():
        raise UserError(f"{name} is a sweep, a transfer or a set of runs, which is reported by itself. Give it alone.")
    return pool(comparisons)
