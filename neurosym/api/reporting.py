"""Reports from run folders."""

from pathlib import Path

from neurosym.comparison.run import Run
from neurosym.files import PathLike, check_free, write_text
from neurosym.report import exports
from neurosym.settings import ReportFormat, check_choice


def make_report(
    run: Run | PathLike,
    format: ReportFormat = "html",
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> str:
    """The report's text, also written to `out` if that is given."""
    check_choice("format", format, ReportFormat)
    if out is not None:
        check_free(Path(out), overwrite=overwrite, folder=False)
    run = run if isinstance(run, Run) else Run.load(run)
    if format == "html":
        from neurosym.report.page import html

        text = html(run)
    else:
        text = {
            "markdown": exports.markdown,
            "latex": exports.latex,
            "csv": exports.csv,
            "json": exports.as_json,
        }[format](run)
    if out is not None:
        write_text(Path(out), text)
    return text
