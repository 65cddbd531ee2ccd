"""The results that the API returns, and the report of each kind."""

import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from neurosym.comparison.pooling import Pool
from neurosym.comparison.results import Results
from neurosym.comparison.sweeps import SweepResults
from neurosym.comparison.transfers import TransferResults
from neurosym.report import exports
from neurosym.report.document import Document
from neurosym.report.privacy import without_paths
from neurosym.report.several import pool_document
from neurosym.report.single import run_document
from neurosym.report.sweeps import sweep_document
from neurosym.report.transfers import transfer_document


class _Shown:
    """A notebook shows its report, and a prompt its conclusions."""

    def __repr__(self) -> str:
        return "\n".join(report_of(self).document().sentences)

    def _repr_html_(self) -> str:
        from neurosym.report import page

        text = html.escape(page.html(report_of(self).document()))
        return f'<iframe sandbox="allow-scripts" srcdoc="{text}" style="width:100%;height:48rem;border:0"></iframe>'


class Run(_Shown, Results):
    """The results of one comparison."""


class TransferRun(_Shown, TransferResults):
    """The results of `transfer`."""


class SweepRun(_Shown, SweepResults):
    """The results of a sweep."""


AnyRun = Run | TransferRun | SweepRun


@dataclass(frozen=True)
class Report:
    document: Callable[[], Document]
    table: Callable[[], pd.DataFrame]
    """For CSV."""
    whole: Callable[[], Mapping[str, object]]
    """For JSON."""


def report_of(results: object) -> Report:
    if isinstance(results, Pool):
        runs, summary = {name: run.record for name, run in results.runs.items()}, results.summary
        whole = {"runs": runs, "metrics": results.metrics, "summary": summary}
        return Report(partial(pool_document, results), lambda: summary, lambda: whole)
    assert isinstance(results, Results | TransferResults | SweepResults)
    results = without_paths(results, results.paths)
    if isinstance(results, SweepResults):
        tables = {"trials": results.trials, "table": results.table()}
        return Report(partial(sweep_document, results), results.table, lambda: results.record | tables)
    if isinstance(results, TransferResults):
        tables = {"metrics": results.metrics, "curve": results.curve()}
        return Report(partial(transfer_document, results), lambda: results.metrics, lambda: results.record | tables)
    table = partial(exports.with_gaps, results)
    return Report(partial(run_document, results), table, lambda: results.record | {"metrics": table()})
