"""Which charts a run has, and the numbers in each."""

from collections.abc import Callable, Container
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from neurosym.errors import count
from neurosym.evaluation.intervals import FEWEST
from neurosym.evaluation.metrics import by_predictor, is_deducible, ranks_of, weights_of
from neurosym.evaluation.precision import precision_by_recall
from neurosym.report.document import FEW
from neurosym.report.naming import Naming
from neurosym.studies.compare.report.summary import measure_name
from neurosym.studies.compare.results import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_IN_ORDER = 30  # relations; more are sorted by what the chart shows
MOST_ROWS = 300

Draw = Callable[[], "Figure"]


def lazily(chart: str, *arguments: object, **options: object) -> Draw:
    """matplotlib is imported only if the chart is drawn."""

    def draw() -> "Figure":
        from neurosym.report import charts

        figure: Figure = getattr(charts, chart)(*arguments, **options)
        return figure

    return draw


def run_charts(run: Run) -> dict[str, Draw]:
    found = {"gaps": _gaps(run), "coverage": _coverage(run), "depth": _depth(run), "patterns": _patterns(run)}
    found["thresholds"] = _thresholds(run)
    if "head_rank" in run.facts:
        limits = np.unique(np.geomspace(1, run.record["data"]["entities"], 60).round())
        found["ranks"] = _curves(run, partial(_ranked_within, limits), "rank at most", "share of queries", log=True)
    if not run.test["label"].all():
        found["precision-recall"] = _curves(run, _precision_curve, "recall", "precision")
    for number, (model, shares) in enumerate(run.record["attention"].items(), start=1):
        found["attention" if number == 1 else f"attention-{number}"] = _attention(run, model, pd.DataFrame(shares).T)
    return {name: draw for name, draw in found.items() if draw}


def _rows(run: Run, table: pd.DataFrame, order: pd.Series, few: Container[str | None] = ()) -> pd.DataFrame:
    """The overall row first."""
    name, relations = Naming(run.names), table.iloc[:-1]
    if len(relations) > MOST_IN_ORDER:
        relations = relations.loc[order[relations.index].sort_values(ascending=False, kind="stable").index[:MOST_ROWS]]
    labels = [name(each) + (f" {FEW}" if each in few else "") for each in (None, *relations.index)]
    return pd.concat([table.iloc[-1:], relations]).set_axis(labels)


def _gaps(run: Run) -> Draw | None:
    gaps, sizes = run.gaps().dropna(how="all"), run.headline_sizes
    if len(gaps) <= 2 or not run.has_headline_gap:  # the overall row would repeat the only relation
        return None
    few = set(sizes.index[sizes < FEWEST])
    title = f"Logic minus the model: {measure_name(*run.headline)}"
    return lazily("heat_map", _rows(run, gaps, gaps.mean(axis=1), few), title)


def _coverage(run: Run) -> Draw | None:
    """Only if the relations differ, and only those with a deducible fact."""
    counts = run.counts()
    shares, is_shown = counts["deducible"] / counts["facts"], (counts["deducible"] > 0).to_numpy()
    if is_shown[:-1].sum() < 2 or shares.nunique() == 1:
        return None
    others = f" (none in {count(int((~is_shown).sum()), 'other relation')})" if not is_shown.all() else ""
    counts = _rows(run, counts[is_shown], shares)
    remarks = [f"{part:,} of {whole:,}" for part, whole in zip(counts["deducible"], counts["facts"], strict=True)]
    bars = pd.DataFrame({"deducible": counts["deducible"].to_numpy() / counts["facts"].to_numpy()}, counts.index)
    return lazily("stacked_bars", bars, remarks, f"The share of test facts that logic decides{others}")


def _thresholds(run: Run) -> Draw | None:
    if len(run.thresholds) < 2:
        return None
    table = run.thresholds.dropna(axis=1, how="all")
    names = {"coverage": "coverage of test", "accuracy": "accuracy on test", "precision": "precision on valid"}
    lines = {
        name: (table["confidence"].to_numpy(), table[each].to_numpy()) for each, name in names.items() if each in table
    }
    return lazily("curves", {"The rules found in train": lines}, "least confidence", "share", points=True)


def _patterns(run: Run) -> Draw | None:
    scopes = run.patterns.groupby(["pattern", "relation"], sort=False)["scope"].agg(set)
    best = scopes.map(lambda found: next(scope for scope in ("global", "partial", "absent") if scope in found))
    sizes = pd.DataFrame(
        {scope: (best == scope).groupby("pattern", sort=False).sum() for scope in ("global", "partial")}
    )
    total, sizes = run.patterns["relation"].nunique(), sizes[sizes.any(axis=1)]
    if len(sizes) < 2 or total < 2:
        return None
    remarks = [f"{whole} global, {part} partial" for whole, part in sizes.to_numpy()]
    return lazily("stacked_bars", sizes / total, remarks, f"The share of the {total:,} relations with each pattern")


def _attention(run: Run, model: str, shares: pd.DataFrame) -> Draw:
    patterns, shares = dict(zip(run.test["relation"], run.test["patterns"], strict=True)), shares.head(MOST_ROWS)
    remarks = [patterns.get(relation, "") for relation in shares.index]
    return lazily("stacked_bars", shares.rename(index=Naming(run.names)), remarks, f"The attention of {model}")


def _depth(run: Run) -> Draw | None:
    metric = "mrr" if "head_rank" in run.facts else "accuracy"
    rows = run.metrics[(run.metrics["metric"] == metric) & run.metrics["subset"].str.startswith("depth: ")]
    if rows.dropna(subset="value")["subset"].nunique() < 2:
        return None
    lines = {
        str(predictor): (own["subset"].str.removeprefix("depth: ").astype(int).to_numpy(), own["value"].to_numpy())
        for predictor, own in rows.groupby("predictor", sort=False)
    }
    return lazily("curves", {"By the depth of the proof": lines}, "depth", measure_name(metric), points=True)


def _curves(
    run: Run, curve: Callable[[pd.DataFrame], tuple[np.ndarray, np.ndarray]], x: str, y: str, log: bool = False
) -> Draw | None:
    deducible, panels = is_deducible(run.test).to_numpy(), {}
    for title, chosen in (("Deducible facts", deducible), ("Undetermined facts", ~deducible)):
        labels = run.test["label"][chosen]
        if weights_of(run.test)[chosen].any() if log else 0 < labels.sum() < len(labels):
            panels[title] = {name: curve(facts[chosen]) for name, facts in by_predictor(run.facts).items()}
    return lazily("curves", panels, x, y, log=log) if panels else None


def _ranked_within(limits: np.ndarray, facts: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    weights = weights_of(facts)
    ranks, weights = ranks_of(facts[weights > 0], entailed=True).ravel(), weights[weights > 0].repeat(2)
    if np.isnan(ranks).any():
        return limits, np.full(len(limits), np.nan)
    return limits, np.array([weights[ranks <= limit].sum() for limit in limits]) / weights.sum()


def _precision_curve(facts: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    precisions, recalls = (
        precision_by_recall(facts["label"].to_numpy(), facts["score"].to_numpy()),
        np.linspace(0, 1, 201),
    )
    return recalls, precisions[(np.ceil(recalls * len(precisions)).astype(int) - 1).clip(0)]
