"""What teaching the rules gained on each of them, and what it cost on the facts that they leave open."""

from collections.abc import Iterator

import pandas as pd

from neurosym.consequences.scorecard import WHOLE
from neurosym.errors import count
from neurosym.report.document import Cell, Section, Table, signed
from neurosym.report.naming import Naming
from neurosym.studies.compare.report.scorecard import rule_cell
from neurosym.studies.compare.report.summary import measure_name
from neurosym.studies.compare.report.tables import MOST_ROWS
from neurosym.studies.compare.results import Run

_TEXT = (
    "A taught model trains on what the rules derive from train. A hash of the ids sets a tenth of all triples "
    "aside, and the figures of each rule come from that tenth, so memorising earns nothing there. The test facts are "
    "the same for every model, and those that follow may have been taught."
)
_NOTE = "n: the facts behind a figure. For a rule they are a sample of its consequences that were not taught."
_SUBSETS = {"undetermined": "test facts that the rules leave open", "all": "all test facts"}


def teaching_sections(run: Run) -> list[Section]:
    tables = teaching_tables(run)
    return [Section("Teaching", _TEXT, tables=tables)] if tables else []


def teaching_tables(run: Run) -> list[Table]:
    tables = []
    for after, taught in run.record["teaching"].items():
        if before := taught["before"]:
            rows = [*_by_rule(run, before, after), *_on_test(run, before, after)]
            columns = ["rule or facts", "measure", "n", before, after, "change"]
            tables.append(Table(f"Before and after teaching {before} the rules", columns, rows, note=_NOTE))
    return tables


def _by_rule(run: Run, before: str, after: str) -> Iterator[list[Cell]]:
    rules = list(run.scorecard.groupby("rule", sort=False))
    if len(rules) == 2:  # the total would repeat the only rule
        rules.pop()
    for _, of_rule in rules[:MOST_ROWS]:
        own = of_rule.set_index("predictor").to_dict("index")
        about, metric = own[after], own[after]["judged_by"]
        figures = _change(own[before][metric], about[metric])
        yield [rule_cell(about, Naming(run.names)), Cell(metric.upper()), Cell.of(about["n"], ","), *figures]


def _on_test(run: Run, before: str, after: str) -> Iterator[list[Cell]]:
    metric = run.headline[0]
    for subset, title in _SUBSETS.items():
        if (rows := _overall(run, subset, before, after)) is not None:
            size = Cell.of(rows["n"][after], ",")
            yield [Cell(title), Cell(measure_name(metric)), size, *_change(*rows["value"])]


def _overall(run: Run, subset: str, before: str, after: str) -> pd.DataFrame | None:
    """The rows of the two models for the headline metric, if both have a value."""
    rows = run.metrics[run.metrics["relation"].isna() & (run.metrics["subset"] == subset)]
    rows = rows[rows["metric"] == run.headline[0]].set_index("predictor").reindex([before, after])
    return rows if rows["value"].notna().all() else None


def _change(before: float, after: float) -> list[Cell]:
    return [Cell.of(before), Cell.of(after), Cell(signed(after - before, 3), after - before)]


def teaching_sentences(run: Run) -> Iterator[str]:
    for after, taught in run.record["teaching"].items():
        if (before := taught["before"]) and (effects := [*_gain(run, before, after), *_cost(run, before, after)]):
            yield f"Teaching the rules takes {before} {', and '.join(effects)}."
        facts = count(len(run.test), "test fact")
        if taught["test"]:
            yield f"{after} was taught {taught['test']:,} of the {facts}, because the rules decide them from train."
        else:
            yield f"{after} was taught none of the {facts}."
    if run.record["teaching"] and not run.scorecard.empty:
        yield "Every figure on the facts that follow comes from a tenth of them that no model was taught."


def _gain(run: Run, before: str, after: str) -> Iterator[str]:
    whole = run.scorecard[run.scorecard["rule"] == WHOLE].set_index("predictor")
    if len(whole):
        metric = whole["judged_by"][after]
        was, now = whole[metric][[before, after]]
        facts = count(int(whole["n"][after]), "untaught consequence")
        if pd.notna(was) and pd.notna(now):
            yield f"from {metric.upper()} {was:.2f} to {now:.2f} on {facts}"


def _cost(run: Run, before: str, after: str) -> Iterator[str]:
    if (rows := _overall(run, "undetermined", before, after)) is not None:
        (was, now), facts = rows["value"], count(int(rows["n"][after]), "test fact")
        yield f"from {measure_name(run.headline[0])} {was:.3f} to {now:.3f} on the {facts} that the rules leave open"
