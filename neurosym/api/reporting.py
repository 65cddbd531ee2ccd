"""Runs, and reports from them."""

import html
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from neurosym.comparison.pooling import Pool, pool
from neurosym.comparison.results import Results
from neurosym.data.names import read_names
from neurosym.errors import UserError, unknown
from neurosym.files import PathLike, check_free, replacing, write_text
from neurosym.report import exports
from neurosym.report.document import Document
from neurosym.report.several import pool_document
from neurosym.report.single import run_document
from neurosym.report.summary import conclusions
from neurosym.settings import ChartFormat, ReportFormat, check_choice

Names = PathLike | Mapping[str, str]


class Run(Results):
    """The results of one comparison. A notebook shows its report, and a prompt its conclusions."""

    def __repr__(self) -> str:
        return "\n".join(conclusions(self))

    def _repr_html_(self) -> str:
        page = html.escape(make_report(self))
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="width:100%;height:48rem;border:0"></iframe>'


Runs = Run | PathLike | Sequence[Run | PathLike]


def names_table(names: Names | None, labels: Collection[str]) -> pd.DataFrame:
    found = {} if names is None else names if isinstance(names, Mapping) else read_names(Path(names), set(labels))
    return pd.DataFrame({"label": list(found), "name": list(found.values())}, dtype=str)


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
    results = _opened(runs, names)
    if format == "html":
        from neurosym.report import page

        text = page.html(_document(results))
    elif format in ("csv", "json"):
        text = exports.csv(results) if format == "csv" else exports.as_json(results)
    else:
        text = (exports.markdown if format == "markdown" else exports.latex)(_document(results))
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
    charts = _document(_opened(runs, names)).charts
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


def _opened(runs: Runs, names: Names | None) -> Results | Pool:
    opened: dict[str, Results] = {}
    for number, given in enumerate([runs] if isinstance(runs, Run | str | os.PathLike) else runs, start=1):
        run = given if isinstance(given, Run) else Run.load(given)
        if names is not None:
            labels = [*run.record["data"]["relations"], *run.test["subject"], *run.test["object"]]
            run = replace(run, names=names_table(names, labels))
        opened[f"run {number}" if isinstance(given, Run) else str(given)] = run
    if not opened:
        raise UserError("give at least one run.")
    return pool(opened) if len(opened) > 1 else next(iter(opened.values()))


def _document(results: Results | Pool) -> Document:
    return pool_document(results) if isinstance(results, Pool) else run_document(results)
