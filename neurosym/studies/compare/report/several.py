"""The report of several runs on one test set."""

from collections.abc import Iterator

import pandas as pd

from neurosym.errors import count
from neurosym.evaluation.metrics import CONSEQUENCES, has_gap
from neurosym.report.document import Cell, Document, Section, Table, signed
from neurosym.report.naming import Naming
from neurosym.settings import LOGIC, POPULARITY
from neurosym.studies.compare.pooling import Pool, training_seed
from neurosym.studies.compare.report.plots import lazily
from neurosym.studies.compare.report.rules_and_depths import learned_sentences, pooled_sections
from neurosym.studies.compare.report.scorecard import MOST_DESCRIBED
from neurosym.studies.compare.report.summary import measure_name, protocol, runner_up, title_of
from neurosym.studies.compare.report.tables import MOST_ROWS

_POOLING = (
    "Results are pooled where only the seed differs; the deviation is the sample's. "
    "A predictor that gave the same scores twice counts once."
)
_SAMPLED = (
    "Ranks are estimated from a sample of the test facts, and each run's report has its interval. "
    "Runs with the same --seed rank the same sample, so their deviation leaves out the error of sampling."
)


def pool_document(pool: Pool) -> Document:
    first, charts = pool.first, {}
    sections: list[Section] = []
    judged_by = (measure for run in pool.runs.values() for measure in run.consequence_gaps()["metric"])
    views = dict.fromkeys((measure, CONSEQUENCES) for measure in judged_by)
    views |= dict.fromkeys(view for run in pool.runs.values() for view in run.main_views)
    notes = dict.fromkeys(f"{name}: {note}" for name, run in pool.runs.items() for note in run.record["caveats"])
    notes |= dict.fromkeys(note for run in pool.runs.values() for note in run.record["notes"])
    if any(not run.test["verdict"].equals(first.test["verdict"]) for run in pool.runs.values()):
        views = dict.fromkeys((metric, "all") for metric, subset in views if subset != CONSEQUENCES)
        notes["The runs' rules decide different facts, so they are compared on all facts only."] = None
    if any(run.record["test_sample"] for run in pool.runs.values()):
        notes[_SAMPLED] = None
    for metric, subset in views:
        name = measure_name(metric, subset)
        summary, metrics = (
            rows[(rows["metric"] == metric) & (rows["subset"] == subset)] for rows in (pool.summary, pool.metrics)
        )
        overall = summary[summary["relation"].isna()].set_index("predictor")
        charts[chart := f"{metric}-{subset}"] = lazily(
            "dots", overall["mean"], overall["deviation"], f"Mean and deviation: {name}"
        )
        tables = [
            _side_by_side(pool, overall, metrics, name, has_gap(metric, subset)),
            _by_relation(pool, summary, name),
        ]
        sections.append(Section(name[0].upper() + name[1:], "" if sections else _POOLING, [chart], tables))
    for section, drawn in pooled_sections(pool):
        sections.insert(0 if section.title == "Scorecard" else len(sections), section)
        charts |= drawn
    sections += _disagreement_sections(pool)
    protocols = [protocol(run) for run in pool.runs.values()]
    lines = {key: text for key, text in protocols[0].items() if all(each.get(key) == text for each in protocols)}
    lines["Runs"] = ", ".join(f"{name} (training seed {training_seed(run)})" for name, run in pool.runs.items())
    title = f"{title_of(first)}, {count(len(pool.runs), 'run')}"
    sentences = [*learned_sentences(pool), *(_best(pool, *view) for view in views), *_disagreement_sentences(pool)]
    return Document(title, sentences, lines, list(notes), sections, charts, first.record["versions"])


def _best(pool: Pool, metric: str, subset: str) -> str:
    models = {name.partition(" (")[0] for run in pool.runs.values() for name in run.models}
    rows = pool.summary[pool.summary["relation"].isna() & (pool.summary["metric"] == metric)]
    rows = rows[rows["subset"] == subset]
    names = rows["predictor"].str.partition(" (")[0]
    best = (ordered := rows[names.isin(models)].sort_values("mean", ascending=False, kind="stable")).iloc[0]
    value = f"{Cell.of_mean(best['mean'], best['deviation']).text} over {count(int(best['seeds']), 'seed')}"
    has = "has the highest mean:" if names.isin(models).sum() > 1 else "has"
    sentence = f"In {measure_name(metric, subset)}, {best['predictor']} {has} {value}.{runner_up(ordered, 'predictor')}"
    baseline = rows.loc[(names == POPULARITY) & ~names.isin(models), "mean"].max()
    return f"{sentence} No model beats popularity, which has {baseline:.3f}." if best["mean"] <= baseline else sentence


def _asked(pool: Pool) -> tuple[str, str]:
    """What the seeds can disagree on, and in what."""
    return ("the best answer", "test queries") if "head_rank" in pool.first.facts else ("true or false", "test facts")


def _disagreement_sentences(pool: Pool) -> Iterator[str]:
    what, where = _asked(pool)
    for row in pool.disagreement.head(MOST_DESCRIBED).to_dict("records"):
        share = f"{row['any']:.1%} of the {row['n']:,} {where}"
        yield f"The {row['seeds']} seeds of {row['predictor']} disagree on {what} for {share}."


def _disagreement_sections(pool: Pool) -> Iterator[Section]:
    what, where = _asked(pool)
    rows = [
        [Cell(model), Cell.of(seeds, "d"), Cell.of(size, ","), Cell.of(some, ".1%"), Cell.of(pair, ".1%")]
        for model, seeds, size, some, pair in pool.disagreement.itertuples(index=False)
    ]
    columns = ["model", "seeds", where, "not all agree", "two seeds differ"]
    table = Table(f"How often the seeds disagree on {what}", columns, rows)
    if rows:
        yield Section("Disagreement", "Seeds with the same metric may still answer differently.", tables=[table])


def _side_by_side(pool: Pool, overall: pd.DataFrame, metrics: pd.DataFrame, name: str, with_gaps: bool) -> Table:
    values = metrics[metrics["relation"].isna()].pivot(index="predictor", columns="run", values="value")
    values = values.reindex(index=overall.index, columns=list(pool.runs))
    columns = {
        "predictor": [Cell(str(predictor)) for predictor in overall.index],
        "mean ± deviation": list(map(Cell.of_mean, overall["mean"], overall["deviation"])),
    }
    if with_gaps:
        gaps = overall["mean"].get(LOGIC, float("nan")) - overall["mean"]
        columns["gap"] = [Cell(signed(gap, 3), gap) for gap in gaps]
    columns["seeds"] = [Cell.of(int(seeds), "d") for seeds in overall["seeds"]]
    pooled = zip(*columns.values(), strict=True)
    rows = [[*cells, *map(Cell.of, own)] for cells, own in zip(pooled, values.to_numpy(), strict=True)]
    return Table(f"{name[0].upper()}{name[1:]}, run by run", [*columns, *pool.runs], rows)


def _by_relation(pool: Pool, summary: pd.DataFrame, name: str) -> Table:
    predictors, naming = (
        list(summary["predictor"].unique()),
        Naming(max(pool.runs.values(), key=lambda run: len(run.names)).names),
    )
    means, deviations = (
        summary.dropna(subset="relation").pivot(index="relation", columns="predictor", values=column)[predictors]
        for column in ("mean", "deviation")
    )
    rows = [
        [Cell(naming(relation)), *map(Cell.of_mean, means.loc[relation], deviations.loc[relation])]
        for relation in means.dropna(how="all").index[:MOST_ROWS]
    ]
    return Table(f"{name[0].upper()}{name[1:]}, by relation", ["relation", *predictors], rows)
