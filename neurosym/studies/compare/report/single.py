"""The report of one run."""

from dataclasses import replace

from neurosym.report.document import Document, Section, Table
from neurosym.studies.compare.report import tables
from neurosym.studies.compare.report.cases import case_sections
from neurosym.studies.compare.report.plots import run_charts
from neurosym.studies.compare.report.summary import conclusions, protocol, title_of
from neurosym.studies.compare.results import Run

_GAPS = (
    "A gap is logic's metric minus the model's. Orange is what a model missed; purple is where it beats logic. "
    "Beside each gap stands its 95% bootstrap interval."
)
_HYBRID = (
    "The hybrid follows the given rules, so on what they decide it closes the gap by design. "
    "Above 100% it beats logic. n/a: there was no gap to close."
)
_PROOFS = "A deducible fact counts for the last rule of its shortest proof. Depth is the longest chain of rules in it."
_PAIRS = "A paired bootstrap over test facts. It says nothing of other seeds, and p is not corrected for many tests."
_PATTERNS = (
    "Detected in train. A fact counts for every pattern of its relation. Its scope is that of the symmetry, inverses, "
    "compositions and transitivity of its relation, global before partial."
)


def run_document(run: Run) -> Document:
    metrics = [metric for metric in ("mrr", "ap") if (run.metrics["metric"] == metric).any()]
    figures, counts = {metric: tables.Figures(run, metric) for metric in metrics}, run.counts().iloc[-1]
    if "ap" in figures:
        figures["accuracy"] = tables.Figures(run, "accuracy")
    subsets = ["all", *["deducible", "undetermined"] * bool(counts["deducible"] and counts["undetermined"])]
    subsets += ["unseen"] * bool(counts["unseen"])
    views = dict.fromkeys([*run.main_views, *((metric, subset) for metric in metrics for subset in subsets)])

    def broken_down(in_place_of_ap: str, **headings: str) -> list[Table]:
        measured = [in_place_of_ap if each == "ap" else each for each in metrics]
        found = (tables.breakdown_table(figures[each], *kind) for each in measured for kind in headings.items())
        return [table for table in found if table.rows]

    main = [(figures[metric], subset) for metric, subset in run.main_views if metric in figures]
    by_relation = [tables.relation_table(figures[metric], subset) for metric, subset in views if metric in figures]
    sections = [
        Section("Gaps", _GAPS, ["gaps"], by_relation),
        *(Section("Hybrid", _HYBRID, tables=[table]) for table in tables.closing_tables(run)),
        Section("Overall", "", ["ranks", "precision-recall"], [tables.overview_table(run)]),
        Section("Coverage", "", ["coverage"]),
        Section("Proofs", _PROOFS, ["depth"], broken_down("accuracy", depth="proof depth", rule="rule")),
        *case_sections(run),
        Section(
            "Patterns",
            _PATTERNS,
            ["patterns", "attention"],
            [*broken_down("ap", scope="scope", pattern="pattern"), *tables.pattern_tables(run)],
        ),
        Section("Paired tests", _PAIRS, tables=[table for view in main for table in tables.paired_tables(*view)]),
        Section("Models", tables=[tables.model_table(run.record["models"])]),
    ]
    sections = [section for section in sections if section.title != "Proofs" or section.tables]
    return replace(run_opening(run), sections=sections, charts=run_charts(run))


def run_opening(run: Run) -> Document:
    return Document(title_of(run), conclusions(run), protocol(run), run.record["notes"], [], {}, run.record["versions"])


def printed_tables(run: Run) -> list[Table]:
    by_relation = [tables.relation_table(tables.Figures(run, metric), subset) for metric, subset in run.main_views]
    return by_relation + tables.closing_tables(run)
