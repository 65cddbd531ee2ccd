"""A run as one HTML file that works offline."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from neurosym.comparison.metrics import SUBSETS
from neurosym.comparison.run import Run
from neurosym.errors import counts
from neurosym.report.charts import gap_svg
from neurosym.report.summary import conclusions, measure_name, protocol
from neurosym.report.tables import model_table, relation_table

MOST_ERRORS_LISTED = 100


def html(run: Run) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    metrics = [metric for metric in ("ap", "mrr") if (run.metrics["metric"] == metric).any()]
    overall = run.counts().iloc[-1]
    mixed = 0 < overall["deducible"] < overall["facts"]
    views = [(metric, subset) for metric in metrics for subset in (SUBSETS if mixed else SUBSETS[:1])]
    views.sort(key=lambda view: view != run.headline)
    return templates.get_template("page.html").render(
        record=run.record,
        conclusions=conclusions(run),
        protocol=protocol(run),
        measure=measure_name(*run.headline),
        heat_map=gap_svg(run.gaps()) if overall["deducible"] else None,
        tables=[relation_table(run, *view) for view in views],
        models=model_table(run),
        problems=counts(run.record["findings"]["totals"]),
        error_count=len(run.rule_errors),
        errors=run.rule_errors.head(MOST_ERRORS_LISTED).to_dict("records"),
    )
