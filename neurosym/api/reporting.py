"""Reports and charts, written from runs."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from neurosym.api.runs import AnyRun, Report, Run, SweepRun, TransferRun, report_of
from neurosym.comparison.pooling import pool
from neurosym.comparison.results import FORMAT, RECORD_FILE, REPORT_FILE
from neurosym.comparison.sweeps import RECORD_FILE as SWEEP_FILE
from neurosym.data.names import read_names
from neurosym.errors import UserError, unknown
from neurosym.files import (
    PathLike,
    check_free,
    read_record,
    remove_scratch,
    replacing,
    replacing_together,
    still_free,
    write_text,
)
from neurosym.report import exports
from neurosym.settings import ChartFormat, ReportFormat, check_choice

if TYPE_CHECKING:
    from neurosym.predictors.storage import TrainedModel

MODELS_FOLDER = "models"
Names = PathLike | Mapping[str, str]


Runs = AnyRun | PathLike | Sequence[Run | PathLike]


def names_table(names: Names | None, labels: Collection[str]) -> pd.DataFrame:
    found = {} if names is None else names if isinstance(names, Mapping) else read_names(Path(names), set(labels))
    return pd.DataFrame({"label": list(found), "name": list(found.values())}, dtype=str)


def keep(run: Run | TransferRun, out: Path, overwrite: bool, models: Sequence["TrainedModel"] = ()) -> None:
    """The results and the models are safe before the report is begun."""
    folder = still_free(out, overwrite)
    remove_scratch(folder)
    with replacing_together(folder, outdated=[REPORT_FILE, SWEEP_FILE]) as scratch:
        run.write(scratch)
        for model in models:
            model.write(scratch / MODELS_FOLDER / model.name)
    write_report(run, folder)
    if folder != out:
        raise UserError(f"something else was written to {out} in the meantime, so the results are in {folder}.")


def write_report(run: AnyRun, folder: Path) -> None:
    try:
        make_report(run, out=folder / REPORT_FILE, overwrite=True)
    except Exception as error:
        saved = f"The results are saved in {folder}, and `neurosym report {folder}` tries again"
        raise UserError(f"the report failed: {str(error).rstrip('.') or type(error).__name__}. {saved}.") from error


def make_report(
    runs: Runs,
    format: ReportFormat = "html",
    *,
    names: Names | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> str:
    """The report's text, also written to `out` if that is given. Several runs are set side by side."""
    check_choice("format", format, ReportFormat)
    if out is not None:
        check_free(Path(out), overwrite=overwrite, folder=False)
    report = _opened(runs, names)
    if format == "html":
        from neurosym.report import page

        text = page.html(report.document())
    elif format in ("csv", "json"):
        text = exports.inert_csv(report.table()) if format == "csv" else exports.as_json(report.whole())
    else:
        text = (exports.markdown if format == "markdown" else exports.latex)(report.document())
    if out is not None:
        write_text(Path(out), text)
    return text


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
        raise UserError(f"{out}: its suffix does not match the format {kind}.")
    if not (charts := _opened(runs, names).document().charts):
        raise UserError("there are no results to draw.")
    if chart is not None and chart not in charts:
        raise UserError(unknown("chart", chart, charts))
    chosen = [chart] if chart else list(charts)
    paths = {chosen[0]: out} if is_file else {name: out / f"{name}.{kind}" for name in chosen}
    for path in paths.values():
        check_free(path, overwrite=overwrite, folder=False)
    for name, path in paths.items():
        with replacing(path) as scratch:
            scratch.write_bytes(rendered(charts[name], kind))
    return list(paths.values())


def _loaded(folder: Path) -> AnyRun:
    if (folder / SWEEP_FILE).is_file():
        return SweepRun.load(folder)
    is_transfer = read_record(folder / RECORD_FILE, "run", FORMAT).get("kind") == "transfer"
    return TransferRun.load(folder) if is_transfer else Run.load(folder)


def _opened(runs: Runs, names: Names | None) -> Report:
    opened: dict[str, Any] = {}
    for number, given in enumerate([runs] if isinstance(runs, AnyRun | str | os.PathLike) else runs, start=1):
        run = given if isinstance(given, AnyRun) else _loaded(Path(given))
        if names is not None and not isinstance(run, SweepRun):
            labels = [*run.record["data"]["relations"], *run.facts["subject"], *run.facts["object"]]
            run = replace(run, names=names_table(names, labels))
        opened[f"run {number}" if isinstance(given, AnyRun) else str(given)] = run
    if not opened:
        raise UserError("give at least one run.")
    if len(opened) > 1 and (alone := [name for name, run in opened.items() if not isinstance(run, Run)]):
        raise UserError(f"{alone[0]} is a sweep or a transfer, which is reported by itself.")
    return report_of(pool(opened) if len(opened) > 1 else next(iter(opened.values())))
