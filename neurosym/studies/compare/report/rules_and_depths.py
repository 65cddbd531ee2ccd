"""Several runs by rule and by the depth of a proof, each figure pooled over the seeds."""

from collections.abc import Iterator

import pandas as pd

from neurosym.consequences.scorecard import LEARNED, WHOLE
from neurosym.errors import count
from neurosym.report.document import Cell, Section, Table
from neurosym.report.naming import Naming
from neurosym.settings import LOGIC
from neurosym.studies.compare.pooling import Pool
from neurosym.studies.compare.report.plots import MOST_IN_ORDER, Draw, lazily
from neurosym.studies.compare.report.scorecard import MOST_DESCRIBED, rule_cell
from neurosym.studies.compare.report.summary import measure_name
from neurosym.studies.compare.report.tables import MOST_ROWS

_BY_RULE = (
    "Each predictor is tested on a sample of all that follows from the rules. A figure is the mean over the seeds, "
    "± their deviation."
)
_BY_DEPTH = "The deducible test facts, by the longest chain of rules in their shortest proof."


def learned_sentences(pool: Pool) -> Iterator[str]:
    if pool.scorecard.empty:
        return
    rows = pool.scorecard[(pool.scorecard["rule"] != WHOLE) & (pool.scorecard["judgement"].fillna("") != "")]
    for model, own in list(rows.groupby("predictor", sort=False))[:MOST_DESCRIBED]:
        sizes, share = own.groupby("rule")["rules"].first(), own["judgement"].eq(LEARNED).groupby(own["rule"]).mean()
        always, sometimes = sizes[share == 1].sum(), sizes[share.between(0, 1, "neither")].sum()
        some = f", and {sometimes:,} more from some seeds" if sometimes else ""
        yield f"{model} learned {always:,} of {count(sizes.sum(), 'rule')} from every seed{some}."


def pooled_sections(pool: Pool) -> Iterator[tuple[Section, dict[str, Draw]]]:
    """Each with its charts."""
    name = Naming(pool.first.names)
    if len(pool.scorecard):
        yield _scorecard(pool, name)
    metric = "mrr" if "head_rank" in pool.first.facts else "accuracy"
    rows = pool.summary[pool.summary["relation"].isna() & (pool.summary["metric"] == metric)].dropna(subset="mean")
    tables, charts = [], {}
    for kind, heading in (("depth", "proof depth"), ("rule", "rule")):
        own = rows[rows["subset"].str.startswith(f"{kind}: ")]
        own = own.assign(row=own["subset"].str.removeprefix(f"{kind}: "))
        if len(own):
            labels = {row: Cell(name.statements(row)) for row in own["row"]}
            tables.append(_table(f"Test {measure_name(metric)} by {heading}", heading, labels, own))
        if kind == "depth" and own["row"].nunique() > 1:
            lines = {
                str(predictor): (each["row"].astype(int).to_numpy(), *each[["mean", "deviation"]].to_numpy().T)
                for predictor, each in own.groupby("predictor", sort=False)
            }
            charts["depth"] = lazily(
                "curves", {"By the depth of the proof": lines}, "depth", measure_name(metric), points=True
            )
    if tables:
        yield Section("Proofs", _BY_DEPTH, list(charts), tables), charts


def _scorecard(pool: Pool, name: Naming) -> tuple[Section, dict[str, Draw]]:
    rows = pool.scorecard[pool.scorecard["predictor"].str.partition(" (")[0] != LOGIC]
    if rows["rule"].nunique() == 2:  # the total would repeat the only rule
        rows = rows[rows["rule"] != WHOLE]
    labels = {row["rule"]: rule_cell(row, name) for row in rows.drop_duplicates("rule").to_dict("records")}
    rows = rows.assign(value=rows["mrr"].where(rows["judged_by"] == "mrr", rows["auc"]))
    rows = rows.assign(
        learned=rows["judgement"] == LEARNED, judged=rows["judgement"].fillna("") != "", row=rows["rule"]
    )
    columns = {"mean": ("value", "mean"), "deviation": ("value", "std"), "seeds": ("value", "size")}
    columns |= {"learned": ("learned", "sum"), "judged": ("judged", "any")}
    pooled = rows.groupby(["row", "predictor"], sort=False).agg(**columns).reset_index()
    measures = " or ".join(map(measure_name, rows["judged_by"].unique()))
    table = _table(f"How much of each rule each model learned, in {measures}", "rule", labels, pooled)
    shown = list(labels)[:MOST_IN_ORDER]
    means, deviations = (
        pooled.pivot(index="row", columns="predictor", values=column)
        .loc[shown, pooled["predictor"].unique()]
        .set_axis([labels[rule].text for rule in shown])
        for column in ("mean", "deviation")
    )
    charts = {"rules": lazily("dots", means, deviations, f"Mean and deviation: {measures} on all that follows")}
    return Section("Scorecard", _BY_RULE, ["rules"], [table]), charts


def _table(title: str, heading: str, labels: dict[str, Cell], pooled: pd.DataFrame) -> Table:
    predictors, cells = list(pooled["predictor"].unique()), {}
    for row in pooled.to_dict("records"):
        cell = Cell.of_mean(row["mean"], row["deviation"])
        aside = f"{row['learned']} of {row['seeds']}" if row.get("judged") else ""
        cells[row["row"], row["predictor"]] = Cell(cell.text, cell.value, aside=aside)
    rows = [[label, *(cells.get((key, each), Cell("n/a")) for each in predictors)] for key, label in labels.items()]
    note = "With each figure stands how many of the seeds learned the rule." if "judged" in pooled else ""
    return Table(title, [heading, *predictors], rows[:MOST_ROWS], list(labels)[:MOST_ROWS][-1] == WHOLE, note=note)
