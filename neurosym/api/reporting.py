"""Runs, and reports from them."""

import html
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from neurosym.comparison.pooling import Pool, pool
from neurosym.comparison.results import FORMAT, RECORD_FILE, REPORT_FILE, Results
from neurosym.comparison.sweeps import RECORD_FILE as SWEEP_FILE
from neurosym.comparison.sweeps import SweepResults
from neurosym.comparison.transfers import TransferResults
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
from neurosym.report.document import Document
from neurosym.report.several import pool_document
from neurosym.report.single import run_document
from neurosym.report.sweeps import sweep_document
from neurosym.report.transfers import transfer_document
from neurosym.settings import ChartFormat, ReportFormat, check_choice

if TYPE_CHECKING:
    from neurosym.predictors.storage import TrainedModel

MODELS_FOLDER = "models"
Names = PathLike | Mapping[str, str]


class _Shown:
    """A notebook shows its report, and a prompt its conclusions."""

    def __repr__(self) -> str:
        return "\n".join(_report(self).document().sentences)

    def _repr_html_(self) -> str:
        from neurosym.report import page

        text = html.escape(page.html(_report(self).document()))
        return f'<iframe sandbox="allow-scripts" srcdoc="{text}" style="width:100%;height:48rem;border:0"></iframe>'


class Run(_Shown, Results):
    """The results of one comparison."""


class TransferRun(_Shown, TransferResults):
    """The results of `transfer`."""


class SweepRun(_Shown, SweepResults):
    """The results of a sweep."""


AnyRun = Run | TransferRun | SweepRun
Runs = AnyRun | PathLike | Sequence[Run | PathLike]


@dataclass(frozen=True)
class _Report:
    document: Callable[[], Document]
    table: Callable[[], pd.DataFrame]
    """For CSV."""
    whole: Callable[[], Mapping[str, object]]
    """For JSON."""


def _report(results: object) -> _Report:
    if isinstance(results, Pool):
        runs = {name: run.record for name, run in results.runs.items()}
        whole = {"runs": runs, "metrics": results.metrics, "summary": results.summary}
        return _Report(partial(pool_document, results), lambda: results.summary, lambda: whole)
    if isinstance(results, SweepResults):
        tables = {"trials": results.trials, "table": results.table()}
        return _Report(partial(sweep_document, results), results.table, lambda: results.record | tables)
    if isinstance(results, TransferResults):
        tables = {"metrics": results.metrics, "curve": results.curve()}
        return _Report(partial(transfer_document, results), lambda: results.metrics, lambda: results.record | tables)
    assert isinstance(results, Results)
    table = partial(exports.with_gaps, results)
    return _Report(partial(run_document, results), table, lambda: results.record | {"metrics": table()})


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


def _opened(runs: Runs, names: Names | None) -> _Report:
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
    return _report(pool(opened) if len(opened) > 1 else next(iter(opened.values())))
