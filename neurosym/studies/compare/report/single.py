"""The report of one run."""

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
    "so other MRRs have no gap."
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
        Section("Overall", "", ["ranks", "precision-recall"], [tables.overview_table(run)]),
        *type_sections(run),
        Section("Coverage", "", ["coverage", "thresholds"], tables.threshold_tables(run)),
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
    sections = [section for section in sections if section.title != "Proofs" or section.tables]
    return replace(run_opening(run), sections=sections, charts=run_charts(run))


def run_opening(run: Run) -> Document:
    sentences = [*scorecard_sentences(run), *teaching_sentences(run), *conclusions(run), *type_sentences(run)]
    return Document(title_of(run), sentences, protocol(run), run.record["notes"], [], {}, run.record["versions"])


def printed_tables(run: Run) -> list[Table]:
    """The scorecard comes last, next to the sentences about it."""
    by_relation = [tables.relation_table(tables.Figures(run, metric), subset) for metric, subset in run.main_views]
    scorecard = [] if run.scorecard.empty else [printed_scorecard(run)]
    by_relation += type_tables(run)
    return [*by_relation, *tables.closing_tables(run), *tables.breach_tables(run), *teaching_tables(run), *scorecard]
