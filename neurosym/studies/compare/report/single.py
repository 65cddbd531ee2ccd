"""The report of one run."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from neurosym.report.document import Document, Section, Table
from neurosym.studies.compare.report import tables
from neurosym.studies.compare.report.calibration import calibration_sections
from neurosym.studies.compare.report.cases import case_sections
from neurosym.studies.compare.report.plots import run_charts
from neurosym.studies.compare.report.scorecard import printed_scorecard, scorecard_sections, scorecard_sentences
from neurosym.studies.compare.report.summary import conclusions, protocol, title_of
from neurosym.studies.compare.report.teaching import teaching_sections, teaching_sentences, teaching_tables
from neurosym.studies.compare.report.types import type_sections, type_sentences, type_tables
from neurosym.studies.compare.results import Run

_GAPS = (
    "A gap is logic's metric minus the model's. Orange is what a model missed; purple is where it beats logic. "
    "Beside each gap stands its 95% bootstrap interval. Logic bounds an MRR only on the facts that it deduces, "
    "so other MRRs have no gap. Click a model's name to sort by its metric, or the word gap to sort by that."
)
_HYBRID = (
    "The hybrid follows the given rules, so on what they decide it closes the gap by design. "
    "Above 100% it also gains on what they leave open. n/a: there was no gap to close."
)
_PROOFS = (
    "A deducible test fact counts for every rule that ends a shortest proof of it. "
    "Depth is the longest chain of rules in that proof."
)
_PAIRS = "A paired bootstrap over test facts. It says nothing of other seeds, and p is not corrected for many tests."
_PATTERNS = (
    "Detected in train. A fact counts for every pattern of its relation. Its scope is that of the symmetry, inverses, "
    "compositions and transitivity of its relation, global before partial."
)


def run_document(run: Run) -> Document:
    measured = set(run.metrics.loc[run.metrics["subset"] == "all", "metric"])
    metrics = [metric for metric in ("mrr", "ap") if metric in measured]
    figures, counts = {metric: tables.Figures(run, metric) for metric in metrics}, run.counts().iloc[-1]
    if "ap" in figures:
        figures["accuracy"] = tables.Figures(run, "accuracy")
    subsets = ["all", "deducible", "undetermined"] if counts["deducible"] and counts["undetermined"] else ["all"]
    if counts["unseen"]:
        subsets.append("unseen")
    views = dict.fromkeys([*run.main_views, *((metric, subset) for metric in metrics for subset in subsets)])

    def broken_down(in_place_of_ap: str, **headings: str) -> list[Table]:
        shown = [in_place_of_ap if each == "ap" else each for each in metrics]
        found = (tables.breakdown_table(figures[each], *kind) for each in shown for kind in headings.items())
        return [table for table in found if table.rows]

    main = [(figures[metric], subset) for metric, subset in run.main_views if metric in figures]
    by_relation = [tables.relation_table(figures[metric], subset) for metric, subset in views if metric in figures]
    sections = [
        *scorecard_sections(run),
        *teaching_sections(run),
        Section("Gaps", _GAPS, ["gaps"], by_relation),
        *(Section("Hybrid", _HYBRID, tables=[table]) for table in tables.closing_tables(run)),
        Section("All relations together", "", ["ranks", "precision-recall"], [tables.overview_table(run)]),
        *type_sections(run),
        Section(
            "Coverage",
            "How much of the test the rules decide.",
            ["coverage", "thresholds"],
            tables.threshold_tables(run),
        ),
        Section("Proofs", _PROOFS, ["depth"], broken_down("accuracy", depth="proof depth", rule="rule")),
        *case_sections(run),
        Section(
            "Patterns",
            _PATTERNS,
            ["patterns", "attention"],
            [*broken_down("ap", scope="scope", pattern="pattern"), *tables.pattern_tables(run)],
        ),
        *calibration_sections(run),
        Section("Paired tests", _PAIRS, tables=[table for view in main for table in tables.paired_tables(*view)]),
        Section("Models", tables=[tables.model_table(run.record["models"])]),
    ]
    charts = run_charts(run)
    return replace(run_opening(run), sections=list(_without_repeats(sections, charts)), charts=charts)


def _without_repeats(sections: list[Section], charts: Collection[str]) -> Iterator[Section]:
    """A table is left out if an earlier one has all of its figures, and a section if that leaves it empty."""
    earlier: list[set[tuple[str, ...]]] = []
    for section in sections:
        kept = []
        for table in section.tables:
            figures = {tuple(str(cell) for cell in row[1 + table.counts :]) for row in table.rows}
            if not (any(table.with_gaps) and any(figures <= each for each in earlier)):
                kept.append(table)
                earlier.append(figures)
        if kept or any(name in charts for name in section.charts) or not (section.tables or section.charts):
            yield replace(section, tables=kept)


def run_opening(run: Run) -> Document:
    """The page leads with what one model learned, its standing, and every reason for caution."""
    scorecard, teaching, found = list(scorecard_sentences(run)), list(teaching_sentences(run)), conclusions(run)
    sentences = [*scorecard, *teaching, *found.main, *found.minor, *found.cautions, *type_sentences(run)]
    leading = [*scorecard[:1], *teaching[:1], *found.main, *found.cautions]
    folded, record = [sentence for sentence in sentences if sentence not in leading], run.record
    return Document(title_of(run), sentences, protocol(run), record["notes"], [], {}, record["versions"], folded)


def printed_tables(run: Run) -> list[Table]:
    """The scorecard comes last, next to the sentences about it."""
    by_relation = [tables.relation_table(tables.Figures(run, metric), subset) for metric, subset in run.main_views]
    scorecard = [] if run.scorecard.empty else [printed_scorecard(run)]
    by_relation += type_tables(run)
    return [*by_relation, *tables.closing_tables(run), *tables.breach_tables(run), *teaching_tables(run), *scorecard]
