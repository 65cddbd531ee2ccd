"""The report of a sweep."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from neurosym.errors import count, duration
from neurosym.report.document import Cell, Document, Section, Table
from neurosym.settings import LOGIC
from neurosym.studies.compare.report.plots import Draw, lazily
from neurosym.studies.compare.report.summary import measure_name, runner_up
from neurosym.studies.compare.report.tables import MOST_ROWS
from neurosym.studies.sweep.results import SETTING, SweepRun

_Lines = dict[str, tuple[np.ndarray, ...]]  # by model: x, the mean and the deviation

MOST_CHARTS, MOST_PANELS, MOST_DESCRIBED = 60, 12, 3
_CHOICES = "For each run, validation chose among a model's ranks and other settings. ± is the deviation over runs."
_RANKED = "On all facts, logic's MRR is no bound, since it ties whatever it cannot decide."
_ENTAILED = "for a deducible fact, no other proven fact counts as a rival"
_USUAL = "proven facts that the data lacks count as rivals, as in version 0.2.0; run the sweep again to leave them out"


def sweep_document(sweep: SweepRun) -> Document:
    trials, table = sweep.trials.drop_duplicates("key"), with_names(sweep.table())
    statuses, models = trials["status"].value_counts(), trials[trials["model"] != LOGIC]
    finished = int((models["status"] == "done").sum())
    done = f"{finished:,} of {count(len(models), 'trial')} {'is' if 1 in (finished, len(models)) else 'are'} done"
    splits, spent = count(len(trials) - len(models), "split"), duration(trials["seconds"].sum())
    sentences = [*_winners(table), f"{done}, on {splits}. They took {spent} of one core."]
    if failed := statuses.get("failed", 0):
        sentences.append(f"{failed:,} failed, and a rerun tries them again. The first: {sweep.failed['error'].iloc[0]}")
    if waiting := statuses.get("missing", 0):
        sentences.append(f"{waiting:,} have not run yet, so the figures may change.")
    charts = dict(islice(_charts(sweep, table), MOST_CHARTS))
    notes = list(sweep.record["notes"])
    if "mrr" in set(table.loc[~_is_derived(table), "metric"]):
        notes.append(_RANKED)
    notes += dict.fromkeys(trials.loc[(trials["model"] == LOGIC) & (trials["notes"] != ""), "notes"])
    deducible = with_names(sweep.table(subset="deducible")).query("metric == 'mrr' and runs > 0")
    deducible = deducible[~_is_derived(deducible)]  # there these are all the test facts
    results = [_results(rows, sweep.models, "all") for _, rows in table.groupby("metric")]
    results += [_results(deducible, sweep.models, "deducible")] if len(deducible) else []
    sections = [Section("Results", _CHOICES, tables=[*results, *_examples(sweep), _chosen_ranks(sweep)])]
    if charts:
        sections.append(
            Section(
                "Curves",
                "Bars are deviations over runs. Logic is dotted. A star is a rank that validation chose.",
                list(charts),
            )
        )
    if failed:
        sections.append(Section("Failed trials", tables=[_failures(sweep.failed)]))
    protocol = {"Rules": ", ".join(sweep.record["rules"]) or "those found in the data of each split"}
    if len(deducible):
        protocol["Ranks"] = _ENTAILED if sweep.record["entailed_filter"] else _USUAL
    title = f"Sweep: {sweep.record['title']}"
    return Document(title, sentences, protocol, notes[:20], sections, charts, sweep.record["versions"])


def with_names(table: pd.DataFrame) -> pd.DataFrame:
    """With a `name` for the data and the split, and one for the whole `setting`."""
    several = table.groupby(SETTING[:-1], dropna=False)["logic"].transform("nunique") > 1
    name = table["data"] + ", " + table["split"] + (", rules " + table["logic"].astype(str)).where(several, "")
    is_fixed = table["p"].isna() | table["split"].str.match(r"\d+ folds")
    p = ", p = " + table["p"].map("{:g}".format).astype(str)
    return table.assign(name=name, setting=name + p.mask(is_fixed, ""))


def _is_derived(table: pd.DataFrame) -> pd.Series:
    return table["split"].str.startswith("derived")


def _examples(sweep: SweepRun) -> Iterator[Table]:
    if "examples" in sweep.trials:
        sizes = with_names(sweep.trials.dropna(subset="examples")).groupby("setting", sort=False)["examples"].first()
        rows = [[Cell(str(setting)), Cell.of(size, ",.0f")] for setting, size in sizes.items()]
        yield Table("The consequences in train", ["setting", "examples"], rows[:MOST_ROWS])


def _results(table: pd.DataFrame, models: list[str], subset: str) -> Table:
    names, rows = [name for name in (LOGIC, *models) if name in set(table["model"])], []
    for setting, own in table.groupby("setting", sort=False):
        found = own.set_index("model").reindex(names)
        cells = map(Cell.of_mean, found["mean"], found["deviation"])
        rows.append([Cell(str(setting)), Cell.of(int(own["runs"].min()), "d"), *cells])
    return Table(f"Test {measure_name(table['metric'].iloc[0], subset)}", ["setting", "runs", *names], rows[:MOST_ROWS])


def _winners(table: pd.DataFrame) -> Iterator[str]:
    models = table[table["model"] != LOGIC].dropna(subset="mean")
    wins = models[models["mean"] == models.groupby("setting")["mean"].transform("max")]["model"].value_counts()
    for setting, own in list(models.groupby("setting", sort=False))[:MOST_DESCRIBED]:
        best = (ordered := own.sort_values("mean", ascending=False, kind="stable")).iloc[0]
        logic = table.loc[(table["model"] == LOGIC) & (table["setting"] == setting), "mean"].dropna()
        figure = f"{Cell.of_mean(best['mean'], best['deviation']).text} over {count(int(best['runs']), 'run')}"
        bound = f" Logic has {logic.iloc[0]:.3f}." if len(logic) and best["metric"] == "ap" else ""
        figure += f" in test {measure_name(best['metric'])}"
        has = "leads with" if len(own) > 1 else "has"
        yield f"On {setting}, {best['model']} {has} {figure}.{runner_up(ordered, 'model')}{bound}"
    if (settings := models["setting"].nunique()) > MOST_DESCRIBED:
        listed = ", ".join(f"{model} in {times}" for model, times in wins.items())
        yield f"Over all {settings:,} settings, the best or tied model is {listed}."


def _chosen_ranks(sweep: SweepRun) -> Table:
    chosen = with_names(sweep.chosen().dropna(subset="rank"))
    ranks = chosen.astype({"rank": str}).groupby(["setting", "model"], sort=False)["rank"].agg(", ".join)
    rows = [list(map(Cell, row)) for row in ranks.reset_index().to_numpy().tolist()]
    title = "The rank that validation chose in each run"
    return Table(title, ["setting", "model", "ranks"], rows[:MOST_ROWS], is_main=False)


def _failures(failed: pd.DataFrame) -> Table:
    columns = ["data", "split", "p", "run", "model", "rank", "error"]
    shown = failed[columns].to_numpy()[:MOST_ROWS]
    rows = [[Cell("" if pd.isna(value) else str(value)) for value in row] for row in shown]
    return Table(count(len(failed), "failure"), columns, rows)


def _charts(sweep: SweepRun, table: pd.DataFrame) -> Iterator[tuple[str, Draw]]:
    """Against rank, a panel for each p; and against p. With neither to vary, a dot for each model."""
    by_rank = with_names(sweep.table(by_rank=True))
    picks = with_names(sweep.chosen().dropna(subset="rank")).groupby(["setting", "model"])["rank"]
    chosen = {key: ranks.astype(float).tolist() for key, ranks in picks}
    for name, rows in table.groupby("name", sort=False):
        ranked, metric = by_rank[by_rank["name"] == name], measure_name(rows["metric"].iloc[0])
        slug, models = re.sub(r"\W+", "-", str(name)).strip("-"), list(dict.fromkeys([LOGIC, *rows["model"]]))
        if has_ranks := ranked["rank"].nunique() > 1:
            yield f"rank-{slug}", lazily("curves", rank_panels(ranked), "rank", metric, points=True, chosen=chosen)
        if rows["p"].nunique() > 1:
            panels = {str(name): _lines(rows, "p", models)}
            axis = "p, the share in train"
            if _is_derived(rows).all():
                panels |= _relation_panels(sweep, str(name), models)
                axis = "p, the share of the consequences in train"
            yield f"p-{slug}", lazily("curves", panels, axis, metric, points=True)
        elif not has_ranks and len(rows) > 1:
            indexed = rows.set_index("model")
            yield slug, lazily("dots", indexed["mean"], indexed["deviation"], f"{name}: {metric}")


def _relation_panels(sweep: SweepRun, name: str, models: list[str]) -> dict[str, _Lines]:
    """For the relations with the most test facts, since one rule may need far more examples than another."""
    trials = with_names(sweep.trials)
    keys = trials.loc[trials["name"] == name, "key"]
    sizes = sweep.metrics[sweep.metrics["key"].isin(keys)].groupby("relation")["n"].max()
    if len(sizes) < 2:
        return {}
    relations = sizes.nlargest(MOST_PANELS - 1).index
    tables = {relation: with_names(sweep.table(relation=relation)) for relation in relations}
    return {relation: _lines(table[table["name"] == name], "p", models) for relation, table in tables.items()}


def rank_panels(by_rank: pd.DataFrame) -> dict[str, _Lines]:
    ends = np.array([by_rank["rank"].min(), by_rank["rank"].max()])
    models = list(dict.fromkeys([LOGIC, *by_rank["model"]]))
    return {str(title): _lines(own, "rank", models, ends) for title, own in by_rank.groupby("setting", sort=False)}


def _lines(rows: pd.DataFrame, x: str, models: list[str], ends: np.ndarray | None = None) -> _Lines:
    """A predictor that has no x is a level line between the `ends`."""
    lines = {}
    for model in models:
        own = rows[rows["model"] == model].sort_values(x)
        if ends is not None and len(own) and own[x].isna().all():
            own = own.iloc[[0, 0]].assign(**{x: ends})
        lines[model] = tuple(own[column].to_numpy(dtype=float, na_value=np.nan) for column in (x, "mean", "deviation"))
    return lines
