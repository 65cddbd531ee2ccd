"""A run's metrics as tables of text."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from neurosym.evaluation.intervals import FEWEST
from neurosym.evaluation.metrics import HITS, has_gap, is_deduced, strata, weights_of
from neurosym.reasoning.derivations import ALL_WORLDS
from neurosym.report.choices import title_of_choice, worded
from neurosym.report.document import FEW, Cell, Table, number, signed
from neurosym.report.naming import Naming
from neurosym.settings import LOGIC
from neurosym.studies.compare.report.summary import best_model, doubt, measure_name
from neurosym.studies.compare.results import Run

MOST_ROWS = 500
_FEW_NOTE = f"{FEW} Too few to trust: the metric rests on fewer than {FEWEST} facts, or true facts for AP and MRR."

ALL_WORLDS_NOTE = f"{ALL_WORLDS}: so in every world that the rules' choices allow, though no single rule proves it."

Key = tuple[str | None, str]  # relation, subset


class Figures:
    """The values of one metric, by relation and subset."""

    def __init__(self, run: Run, metric: str) -> None:
        self.run, self.metric, self.name = run, metric, Naming(run.names)
        self.values = _by(run.metrics[run.metrics["metric"] == metric], ["predictor"], ["value"])
        compared = run.differences[run.differences["metric"] == metric]
        self.differences = _by(compared, ["first", "second"], ["difference", "low", "high", "p"])
        counted = weights_of(run.test) > 0 if metric == "mrr" else run.test["label"].to_numpy()
        self.sizes = {(r, subset): (len(rows), int(counted[rows].sum())) for r, subset, rows in strata(run.test)}

    def label(self, text: str, key: Key) -> Cell:
        size, true = self.sizes[key]
        return Cell(f"{text} {FEW}" if (size if self.metric == "accuracy" else true) < FEWEST else text)

    def cells(self, key: Key) -> list[Cell]:
        """Each predictor's value, and a model's gap where logic is a bound."""
        cells = []
        for predictor in self.run.predictors:
            [value], (gap, low, high, _) = self.values[*key, predictor], self.difference(key, LOGIC, predictor)
            if predictor in self.run.models and has_gap(self.metric, key[1]) and pd.notna(gap):
                cells.append(Cell(number(value, ".2f"), value, gap, _interval(low, high)))
            else:
                cells.append(Cell.of(value, ".2f"))
        return cells

    def difference(self, key: Key, first: str, second: str) -> Sequence[float]:
        if (found := self.differences.get((*key, second, first))) is not None:
            return -found[0], -found[2], -found[1], found[3]
        return self.differences.get((*key, first, second), [float("nan")] * 4)

    def relations(self, subset: str) -> list[str]:
        """Those with facts in the subset; of very many, the largest."""
        sizes = {r: size for (r, each), (size, _) in self.sizes.items() if r is not None and each == subset and size}
        return sorted(sorted(sizes, key=lambda relation: -sizes[relation])[:MOST_ROWS], key=self.name)


def _by(frame: pd.DataFrame, keys: list[str], columns: list[str]) -> dict[tuple[Any, ...], list[float]]:
    relations = [relation if isinstance(relation, str) else None for relation in frame["relation"].tolist()]
    index = zip(relations, *(frame[name].tolist() for name in ("subset", *keys)), strict=True)
    return dict(zip(index, frame[columns].to_numpy().tolist(), strict=True))


def _interval(low: float, high: float, digits: int = 2) -> str:
    return "" if pd.isna(low) else f"[{signed(low, digits)}, {signed(high, digits)}]"


def _note(rows: Sequence[Sequence[Cell]], *more: str) -> str:
    notes = list(more)
    if any(row[0].text.endswith(f" {FEW}") for row in rows):
        notes.append(_FEW_NOTE)
    if len(rows) >= MOST_ROWS:
        notes.append(f"At most {MOST_ROWS} rows are listed; metrics.parquet has all.")
    return " ".join(filter(None, notes))


def _sample_note(figures: Figures) -> str:
    if figures.metric != "mrr" or not (sample := figures.run.record["test_sample"]):
        return ""
    return f"The counts are of all test facts, but only {sample['ranked']:,} were ranked, so each MRR is an estimate."


def relation_table(figures: Figures, subset: str) -> Table:
    run, counts, rows = figures.run, figures.run.counts(), []
    kinds = ["facts", "deducible", "undetermined", *(["unseen"] if counts["unseen"].iloc[-1] else [])]
    sizes = dict(zip(counts.index, counts[kinds].to_numpy().tolist(), strict=True))
    for relation in [*figures.relations(subset), None]:
        label = figures.label(figures.name(relation), (relation, subset))
        rows.append([label, *(Cell.of(size, ",") for size in sizes[relation]), *figures.cells((relation, subset))])
    title = f"Test {measure_name(figures.metric, subset)}"
    if has_gap(figures.metric, subset):
        title += ", and each model's gap to logic"
    is_main = (figures.metric, subset) in run.main_views
    note = _note(rows, doubt(run, figures.metric) if is_deduced(subset) else "", _sample_note(figures))
    return Table(title, ["relation", *kinds, *run.predictors], rows, True, is_main, note, len(kinds))


def breach_tables(run: Run) -> list[Table]:
    """The rules that are broken most come first."""
    if run.breaches.empty or not run.breaches["n"].any():
        return []
    counts, name = run.breaches.pivot(index="rule", columns="predictor", values="n"), Naming(run.names)
    sizes = run.breaches.groupby("predictor", sort=False)["of"].first()
    totals = counts.sum(axis=1).sort_values(ascending=False, kind="stable")
    rows = []
    for rule in totals.index[totals > 0][:MOST_ROWS]:
        found = counts.loc[rule]
        cells = (Cell(f"{found[model]:,} of {size:,}", found[model]) for model, size in sizes.to_dict().items())
        rows.append([Cell(name.statements(rule)), *cells])
    notes = ["No model breaks any other rule."] if (totals == 0).any() else []
    if ALL_WORLDS in totals:
        notes.append(ALL_WORLDS_NOTE)
    title = "How many of each model's best candidates break a rule"
    return [Table(title, ["rule", *sizes.index], rows, note=" ".join(notes))]


def threshold_tables(run: Run) -> list[Table]:
    forms = {
        "confidence": "g",
        "rules": ",.0f",
        "decided": ",.0f",
        "coverage": ".1%",
        "accuracy": ".1%",
        "precision": ".1%",
    }
    rows = [[Cell.of(row[column], form) for column, form in forms.items()] for row in run.thresholds.to_dict("records")]
    columns = ["least confidence", "rules", "test facts decided", "coverage", "accuracy on test", "precision on valid"]
    note = (
        "Each rule is applied once. --min-confidence sets the threshold. Accuracy is n/a where no verdict could have "
        "been found wrong. Precision is the estimated share of all that the rules derive which is true."
    )
    return [Table("The rules found in train, by confidence", columns, rows, note=note)] if rows else []


def closing_tables(run: Run) -> list[Table]:
    if (closed := run.closed()).empty or not run.has_headline_gap:
        return []
    (base, hybrid, _), name, whole, rows = closed.columns, Naming(run.names), run.table(run.headline[0], "all"), []
    for relation, (before, after, share), values in zip(
        closed.index, closed.to_numpy(), whole[[base, hybrid]].to_numpy(), strict=True
    ):
        if relation is not None and pd.isna(before):
            continue
        gaps = [Cell(signed(gap), gap) for gap in (before, after)]
        rows.append([Cell(name(relation)), *gaps, Cell.of(share, ".0%"), *map(Cell.of, values)])
    columns = ["relation", f"gap of {base}", f"gap of {hybrid}", "closed", f"{base}, all facts", f"{hybrid}, all facts"]
    title = f"What {hybrid} closes of the gap in {measure_name(*run.headline)}"
    return [Table(title, columns, [*rows[:-1][:MOST_ROWS], rows[-1]], has_total=True)]


def breakdown_table(figures: Figures, kind: str, heading: str) -> Table:
    """`kind` is rule, depth, scope or pattern."""
    keys = [key for key in figures.sizes if key[0] is None and key[1].startswith(f"{kind}: ")]
    keys = sorted(keys, key=lambda key: -figures.sizes[key][0]) if kind == "rule" else keys
    rows = [
        [
            figures.label(figures.name.statements(key[1].partition(": ")[2]), key),
            Cell.of(figures.sizes[key][0], ","),
            *figures.cells(key),
        ]
        for key in keys[:MOST_ROWS]
    ]
    title = f"Test {measure_name(figures.metric)} by {heading}"
    return Table(
        title,
        [heading, "facts", *figures.run.predictors],
        rows,
        note=_note(rows, doubt(figures.run) if is_deduced(f"{kind}: ") else "", _sample_note(figures)),
    )


def overview_table(run: Run) -> Table:
    overall = run.metrics[run.metrics["relation"].isna()]
    values, rows = _by(overall, ["metric", "predictor"], ["value", "n"]), []
    names = {"ap": "AP", "mrr": "MRR"} | {f"hits@{k}": f"Hits@{k}" for k in HITS}
    for subset in ("all", "deducible", "undetermined", "unseen"):
        for metric in names:
            is_defined = pd.notna(values.get((None, subset, metric, LOGIC), [None])[0])
            if is_defined and (subset == "all" or metric in ("ap", "mrr")):
                found = [values[None, subset, metric, predictor] for predictor in run.predictors]
                size = Cell.of(int(found[0][1]), ",")
                rows.append([Cell(f"{names[metric]}, {subset}"), size, *(Cell.of(value) for value, _ in found)])
    return Table("Test metrics", ["metric and facts", "facts", *run.predictors], rows)


def paired_tables(figures: Figures, subset: str) -> list[Table]:
    """The best model against every other predictor: overall, and by relation."""
    run, best = figures.run, best_model(figures.run)
    others, name = [each for each in run.predictors if each != best], measure_name(figures.metric, subset)
    if not has_gap(figures.metric, subset):
        others.remove(LOGIC)
    if not others:
        return []
    overall, by_relation = [], []
    for other in others:
        difference, low, high, p = figures.difference((None, subset), best, other)
        shown = Cell(signed(difference, 3), difference)
        overall.append([Cell(f"{best} − {other}"), shown, Cell(_interval(low, high, 3), low), Cell.of(p)])
    for relation in figures.relations(subset):
        found = (figures.difference((relation, subset), best, other) for other in others)
        cells = [Cell(signed(value), value, aside="" if pd.isna(p) else f"p {p:.3f}") for value, _, _, p in found]
        by_relation.append([figures.label(figures.name(relation), (relation, subset)), *cells])
    columns = ["relation", *(f"− {other}" for other in others)]
    return [
        Table(f"Paired differences in {name}", ["pair", "difference", "95% interval", "p"], overall),
        Table(
            f"{best} minus each other, in {name}, by relation",
            columns,
            by_relation,
            is_main=False,
            note=_note(by_relation),
        ),
    ]


def pattern_tables(run: Run) -> list[Table]:
    """Each relation's patterns: once beside the weights of each attention model, or else alone."""
    name, tables = Naming(run.names), []
    found = run.patterns[run.patterns["scope"] != "absent"].drop_duplicates(["relation", "pattern", "scope"])
    patterns = found.groupby(["relation", "scope"])["pattern"].agg(", ".join).to_dict()

    def row(relation: str, weights: dict[str, float]) -> list[Cell]:
        scopes = (Cell(patterns.get((relation, scope), "")) for scope in ("global", "partial"))
        return [Cell(name(relation)), *map(Cell.of, weights.values()), *scopes]

    for model, shares in run.record["attention"].items():
        rows = [row(relation, weights) for relation, weights in shares.items()][:MOST_ROWS]
        columns = ["relation", *next(iter(shares.values())), "global", "partial"]
        tables.append(Table(f"The attention of {model}, beside the patterns", columns, rows))
    rows = [row(relation, {}) for relation in run.patterns["relation"].unique()[:MOST_ROWS]]
    return tables or [Table("The patterns of each relation", ["relation", "global", "partial"], rows, is_main=False)]


def model_table(models: dict[str, dict[str, Any]]) -> Table:
    """What validation chose for each model."""
    settings = pd.DataFrame.from_dict(models, orient="index", dtype=object).dropna(axis=1, how="all")
    rows = [
        [
            Cell(title_of_choice(str(key))),
            *(Cell("" if pd.isna(value) else worded(str(key), value)) for value in values),
        ]
        for key, values in settings.to_dict("list").items()
    ]
    return Table("What validation chose", ["choice", *settings.index], rows)
