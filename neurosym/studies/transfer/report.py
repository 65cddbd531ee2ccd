"""The report of a transfer."""

from collections.abc import Iterator
from pathlib import PurePath

import numpy as np
import pandas as pd

from neurosym.errors import count, some
from neurosym.evaluation.intervals import FEWEST
from neurosym.report.document import FEW, Cell, Document, Section, Table, number, signed
from neurosym.report.naming import Naming
from neurosym.settings import LOGIC
from neurosym.studies.compare.report.plots import MOST_ROWS, Draw, lazily
from neurosym.studies.compare.report.summary import measure_name
from neurosym.studies.compare.report.tables import model_table
from neurosym.studies.transfer.results import ADAPTED, CONTROL, FAILING_DROP, SOURCE, TARGET, TransferRun

MOST_NAMED, MOST_NEW = 15, 3
_COLUMNS = (
    "Source: on source facts withheld from training. Target: on the new entities. Drop: the first minus the second. "
    "Adapted: on the new entities, after the model has also learned from the target's evidence. "
    "Control: the same kind of model, trained on that evidence alone, so only what lies above it was carried over. "
    f"A relation fails if it drops by more than {FAILING_DROP}."
)
_P = "p is the share of the target's other facts that is shown beside its evidence."


def transfer_document(run: TransferRun) -> Document:
    record, metric = run.record, measure_name(run.metric)
    tables = {model: run.table(model) for model in run.models}
    at = f"at p = {record['p']:g}"
    drops = pd.DataFrame({model: table["drop"] for model, table in tables.items()})
    drops = drops.iloc[[-1, *range(min(len(drops) - 1, MOST_ROWS))]].dropna(how="all")
    charts: dict[str, Draw] = {"curve": _curve(run)} if len(record["fractions"]) > 1 else {}
    if len(drops):
        named = drops.set_axis(list(map(Naming(run.names), drops.index)))
        charts["drops"] = lazily("heat_map", named, f"Source minus target: {metric} {at}")
    by_relation = [_by_relation(run, model, table, f"{model}: {metric} {at}") for model, table in tables.items()]
    sections = [
        Section("Relations", _COLUMNS, ["drops"], by_relation),
        Section("Over p", _P, ["curve"], [_over_p(run)]),
        Section("Models", "As chosen in the first fold, at the lowest p.", tables=[model_table(record["models"])]),
    ]
    ends = (record["data"], record["target"])
    title = "Transfer: " + " to ".join(PurePath(end["name"]).name for end in ends if end)
    sentences = list(_conclusions(run, tables))
    return Document(title, sentences, _protocol(run), record["notes"], sections, charts, record["versions"])


def _conclusions(run: TransferRun, tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    name, logic = Naming(run.names), next(iter(tables.values()))[LOGIC].iloc[-1]
    aside = " That is no bound, since it ties whatever it cannot decide." if run.metric == "mrr" else ""
    if run.record["rules"]["estimate"]:
        aside += " Its rules were chosen by confidence."
    p, metric = run.record["p"], measure_name(run.metric)
    yield f"On the target at p = {p:g}, logic reaches {number(logic)} in {metric}.{aside}"
    for model, table in tables.items():
        overall, failing = table.iloc[-1], run.failing(model)
        if failing:
            measured = count(int(table["drop"].iloc[:-1].count()), "relation")
            verb = "fails" if len(failing) == 1 else "fail"
            verdict = f"{len(failing)} of {measured} {verb}: {some(list(map(name, failing)), MOST_NAMED)}."
        elif table["drop"].count():
            verdict = "No relation fails."
        else:
            verdict = "No drop can be measured: give both graphs false facts, or neither."
        adapted = f"Adapted to the target's evidence, it reaches {number(overall[ADAPTED])}. " * _adapts(run, model)
        yield (
            f"{model} goes from {number(overall[SOURCE])} on the source to {number(overall[TARGET])} on the target. "
            f"{adapted}Its control, trained on the target alone, reaches {number(overall[CONTROL])}. {verdict}"
        )
        if len(new := table.iloc[:-1].query("source.isna() and target.notna()")) and table[SOURCE].count():
            figures = [f"{name(str(each))} ({_on_target(run, model, row)})" for each, row in new.iterrows()]
            lacking = count(len(new), "relation")
            yield f"{model} has no drop for {lacking} that the source does not test: {some(figures, MOST_NEW)}."


def _on_target(run: TransferRun, model: str, row: pd.Series) -> str:
    return f"target {row[TARGET]:.2f}" + (f", adapted {row[ADAPTED]:.2f}" if _adapts(run, model) else "")


def _adapts(run: TransferRun, model: str) -> bool:
    """A model with an entity table has learned the target's evidence from the start, and 0.2.0 adapted none."""
    return run.record["models"][model]["fitted on"] == SOURCE and bool((run.metrics["subset"] == ADAPTED).any())


def _by_relation(run: TransferRun, model: str, table: pd.DataFrame, title: str) -> Table:
    name, failing = Naming(run.names), set(run.failing(model))
    table, rows = table if _adapts(run, model) else table.drop(columns=ADAPTED), []
    fewest = run.fewest_facts(model)
    for relation, row in zip(table.index, table.to_dict("records"), strict=True):
        label = Cell(f"{name(relation)} {FEW}" if row["true"] < FEWEST else name(relation))
        values = [Cell(signed(row[c]), row[c]) if c == "drop" else Cell.of(row[c], ".2f") for c in table.columns[1:]]
        outcome = ""
        if relation in failing:
            outcome = "fails"
        elif relation and row["drop"] > FAILING_DROP:
            side = TARGET if fewest[relation] == row["true"] else SOURCE
            outcome = f"too few facts to tell: {fewest[relation]} in the {side}"
        elif relation and pd.isna(row[SOURCE]):
            outcome = "not tested in the source"
        elif relation and pd.notna(row["drop"]):
            outcome = "holds"
        rows.append([label, Cell.of(row["true"], ",.0f"), *values, Cell(outcome)])
    note = f"{FEW} Fewer than {FEWEST} true facts in the target." if (table["true"] < FEWEST).any() else ""
    return Table(title, ["relation", *table.columns, "outcome"], rows, has_total=True, note=note, counts=1)


def _series(run: TransferRun) -> Iterator[tuple[str, str, pd.DataFrame]]:
    curve = run.curve()
    for subset in (TARGET, ADAPTED, CONTROL):
        shown = [model for model in run.models if subset != ADAPTED or _adapts(run, model)]
        for predictor in (LOGIC, *shown) if shown else ():
            own = curve[curve["predictor"] == predictor]
            own = own[own["subset"] == (TARGET if predictor == LOGIC else subset)]
            yield subset, predictor, own.set_index("p").reindex(run.record["fractions"])


def _over_p(run: TransferRun) -> Table:
    rows = []
    for subset, predictor, own in _series(run):
        if subset == TARGET or predictor != LOGIC:
            name = predictor if subset == TARGET else f"{predictor}, {subset}"
            rows.append([Cell(name), *map(Cell.of_mean, own["value"], own["deviation"])])
    columns = ["predictor", *(f"p = {p:g}" for p in run.record["fractions"])]
    spread = ", ± the deviation over folds" if len(run.record["sizes"]) > 1 else ""
    return Table(f"Target {measure_name(run.metric)}{spread}", columns, rows)


def _curve(run: TransferRun) -> Draw:
    titles = {
        TARGET: "With the source",
        ADAPTED: "Adapted to the target",
        CONTROL: "Control: the target's evidence alone",
    }
    panels: dict[str, dict[str, tuple[np.ndarray, ...]]] = {}
    for subset, predictor, own in _series(run):
        line = own.index.to_numpy(), own["value"].to_numpy(), own["deviation"].to_numpy()
        panels.setdefault(titles[subset], {})[predictor] = line
    return lazily("curves", panels, "p", measure_name(run.metric), points=True)


def _protocol(run: TransferRun) -> dict[str, str]:
    record, groups = run.record, run.record["groups"]
    lines = {}
    for side in (SOURCE, TARGET):
        size = pd.DataFrame([fold[side] for fold in record["sizes"]]).mean().round().astype(int)
        text = f"{size['entities']:,} entities, {size['train']:,} facts shown and {size['test']:,} tested"
        lines[side.title()] = f"{text}, in the mean fold" if groups else text
    if groups:
        folds = f"{len(record['sizes'])} folds from {groups['groups']:,} {groups['how']}, each the target in turn"
        lines["Groups"] = f"{folds}; {count(groups['cut'], 'fact')} between folds, left out where they cross"
    lines["Evidence"] = "the share p of the target's facts"
    if named := ", ".join(map(Naming(run.names), record["evidence"])):
        lines["Evidence"] = f"{named}, and the share p of the target's other facts"
    how = {
        SOURCE: "trained on the source alone, then shown the target's evidence",
        "both": "trained anew for each p on the source and the target's evidence together, with a row for every entity",
    }
    kinds = {kind: [model for model, each in record["models"].items() if each["fitted on"] == kind] for kind in how}
    lines["Fitting"] = "; ".join(f"{', '.join(models)}: {how[kind]}" for kind, models in kinds.items() if models)
    lines["Validation"] = "on the source; no target label is used, and a control holds out a tenth of its evidence"
    if record["validate"] == TARGET:
        lines["Validation"] = "target labels ARE used: its valid facts tune every model that trains on the target"
    lines["Rules"] = ", ".join(record["rules"]["files"]) or "those found in the source"
    if run.metric == "mrr":
        lines["Ranks"] = "both sides, with candidates and filter from that graph alone; ties at their mean"
    return lines
