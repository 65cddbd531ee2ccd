"""What each model has learned of each rule: the table, and the sentences that open a report."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from neurosym.consequences.sample import MOST_RULES_APART, NO_SCORECARD
from neurosym.consequences.scorecard import LEARNED, NOT_LEARNED, PARTLY, REFUTED, TOO_FEW, UNTESTED, WHOLE
from neurosym.consequences.shapes import CONSTANT, NAMED, PROPERTIES
from neurosym.errors import count, listed
from neurosym.evaluation.intervals import FEWEST
from neurosym.reasoning.derivations import ALL_WORLDS
from neurosym.report.document import FEW, Cell, Section, Table, number
from neurosym.report.naming import Naming
from neurosym.settings import LOGIC, Reasoning
from neurosym.studies.compare.report.summary import best_model
from neurosym.studies.compare.report.tables import ALL_WORLDS_NOTE, MOST_ROWS
from neurosym.studies.compare.results import Run

MOST_DESCRIBED = 3  # models with sentences of their own, and relations named in one
SMALL_SAMPLE = 100
_TEXT = (
    "Each predictor is tested on a seeded sample of all that follows from the rules and is in neither train nor valid. "
    "MRR ranks such a fact among the candidates that are not known or proven to be true. AUC is how often it outscores "
    "a near miss: a fact that looks like it but does not follow, so 0.5 is chance. A fact counts for every rule that "
    "gives it a shortest proof."
)
_COLUMNS_NOTE = "follow: the facts that the rule adds. shown: the share of its one-step conclusions that train holds."
_LABELLED_NOTE = "AUC decides the judgement, because a model of true and false facts is not trained to rank."
_DOUBT_NOTE = "precision: on valid. usual: the MRR with proven facts left among the rivals."
_LOGIC_OPTIONS = {
    "sees": "logic-sees",
    "seconds": "logic-timeout",
    "megabytes": "logic-memory",
    "min_confidence": "min-confidence",
    "min_support": "min-support",
}
_MEASURES = {"mrr": "MRR", "auc": "AUC"}
_VERBS = {LEARNED: "learned", PARTLY: "partly learned", NOT_LEARNED: "did not learn"}
_TONES = {LEARNED: "good", PARTLY: "fair", NOT_LEARNED: "poor"}

Row = dict[Any, Any]


def scorecard_sections(run: Run) -> list[Section]:
    if run.scorecard.empty:
        return []
    tables = [scorecard_table(run)]
    if len(run.rules) > len(run.scorecard):
        tables.append(_table(run, run.rules, "Each rule by itself", is_main=False))
    return [Section("Scorecard", _TEXT, tables=tables)]


def scorecard_table(run: Run) -> Table:
    rows = run.scorecard
    if rows["rule"].nunique() == 2:  # the total would repeat the only rule
        rows = rows[rows["rule"] != WHOLE]
    return _table(run, rows, "What follows from the rules, and how much of it each model learned", is_main=True)


def printed_scorecard(run: Run) -> Table:
    """Of many models, a terminal has room for the one figure that each is judged by."""
    table = scorecard_table(run)
    if len(run.models) <= MOST_DESCRIBED:
        return table

    def brief(cell: Cell) -> Cell:
        return replace(cell, text=f"{cell.text} {cell.value:.2f}", lines=()) if cell.lines else cell

    measures = " or ".join(map(_MEASURES.__getitem__, run.scorecard["judged_by"].unique()))
    note = f"{_COLUMNS_NOTE} Beside each judgement stands its {measures}. The report adds the intervals."
    rows = [list(map(brief, row)) for row in table.rows]
    return replace(table, rows=rows, note=" ".join([note, *_marks(run.scorecard)]))


def _table(run: Run, rows: pd.DataFrame, title: str, is_main: bool) -> Table:
    name, in_doubt, lines = Naming(run.names), run.record["rules"]["estimate"], []
    predictors = [predictor for predictor in run.predictors if predictor != LOGIC]
    for _, of_rule in list(rows.groupby("rule", sort=False))[:MOST_ROWS]:
        own = of_rule.set_index("predictor").to_dict("index")
        about = own[LOGIC]
        label = rule_cell(about, name)
        if about["consequences"] < FEWEST:
            label = replace(label, text=f"{label.text} {FEW}")
        cells = [label, Cell.of(about["consequences"], ","), _share(about["shown"])]
        if in_doubt:
            cells.append(_share(about["precision"]))
        lines.append(cells + [_result_cell(own[predictor], in_doubt) for predictor in predictors])
    columns = ["rule", "follow", "shown", *(["precision"] if in_doubt else []), *predictors]
    notes = [_COLUMNS_NOTE, "In brackets: 95% intervals.", *_marks(rows)]
    if (rows.loc[rows["predictor"] == LOGIC, "judged_by"] == "auc").any():
        notes.append(_LABELLED_NOTE)
    if in_doubt:
        notes.append(_DOUBT_NOTE)
    if all(rows["rule"].str.startswith(kind).any() for kind in ("relation: ", "shape: ")):
        notes.append("Rules for the smaller relations are grouped by their shape.")
    return Table(title, columns, lines, rows["rule"].iloc[-1] == WHOLE, is_main, " ".join(notes), counts=2)


def _marks(rows: pd.DataFrame) -> Iterator[str]:
    if (rows["consequences"] < FEWEST).any():
        yield f"{FEW} Too few to trust: fewer than {FEWEST} facts follow."
    if (rows["rule"] == ALL_WORLDS).any():
        yield ALL_WORLDS_NOTE


def _share(value: float) -> Cell:
    return Cell.of(value, ".2%" if 0 < value < 0.01 else ".0%")


def rule_cell(row: Row, name: Naming) -> Cell:
    if row["rule"] in (WHOLE, ALL_WORLDS):
        return Cell(row["rule"])
    if row["rule"] == f"relation: {row['relation']}":
        return Cell(f"{count(row['rules'], 'rule')} for {name(row['relation'])}")
    if row["rule"] == REFUTED:
        return Cell(f"{count(row['rules'], 'rule')} that valid refutes")
    if row["rule"] == f"shape: {CONSTANT}":
        return Cell(f"{count(row['rules'], 'rule')} {CONSTANT}")
    if row["rule"] == f"shape: {row['shape']}":
        return Cell(count(row["rules"], f"{row['shape']} rule"))
    place, _, text = row["rule"].partition("  ")
    if row["shape"] in PROPERTIES:
        return Cell(f"{row['shape']} of {name(row['relation'])}", aside=place, detail=name.statements(text))
    return Cell(name.statements(text), aside=place)


def _result_cell(row: Row, in_doubt: bool) -> Cell:
    """The interval of an MRR is left out where every consequence was ranked."""
    lines = []
    for measure in dict.fromkeys([row["judged_by"], *_MEASURES]):
        value, low, high = (row[measure + end] for end in ("", "_low", "_high"))
        if pd.notna(value):
            lines.append(f"{_MEASURES[measure]} {value:.2f}" + (f" [{low:.2f}, {high:.2f}]" if low < high else ""))
    if in_doubt and pd.notna(row["usual_mrr"]):
        lines.append(f"usual {row['usual_mrr']:.2f}")
    text = row["judgement"] or "baseline"
    return Cell(text, row[row["judged_by"]], lines=lines, tone=_TONES.get(text, ""))


def scorecard_sentences(run: Run) -> Iterator[str]:
    if run.scorecard.empty:
        if (
            run.record["rules"]["files"]
            and run.record["baseline"]
            and not any(note.startswith(NO_SCORECARD) for note in run.record["notes"])
        ):
            yield f"{NO_SCORECARD}, because the rules add no true fact to a relation of the data."
        return
    whole = run.scorecard[run.scorecard["rule"] == WHOLE].set_index("predictor").to_dict("index")
    scored = [model for model in run.models if pd.notna(whole[model][whole[model]["judged_by"]])]
    scored = [model for model in scored if model != run.record["baseline"]]
    best = best_model(run)  # it comes first, so that the whole opening is about one model
    scored.sort(key=lambda model: (model != best, -whole[model][whole[model]["judged_by"]]))
    described = scored if len(scored) <= MOST_DESCRIBED else scored[:1]
    rules = dict(list(run.scorecard[run.scorecard["rule"] != WHOLE].groupby("predictor")))
    for model in described:
        yield _learned(model, rules[model], whole[model], Naming(run.names))
    for measure, title in _MEASURES.items():
        least = whole[run.record["baseline"]][measure]
        if behind := [m for m in scored if whole[m]["judged_by"] == measure and whole[m][measure] <= least]:
            verb = "does" if len(behind) == 1 else "do"
            yield f"On all that follows, {listed(behind)} {verb} not beat popularity, which has {title} {least:.2f}."
    if others := scored[len(described) :]:
        totals = (f"{model} {rules[model].query('judgement == @LEARNED')['rules'].sum():,}" for model in others)
        yield f"Rules learned by the other models, of {whole[LOGIC]['rules']:,}: {', '.join(totals)}."
    for model in run.models:
        if model not in scored and "coverage" in run.record["models"][model]:  # only a list of scores has one
            yield (
                f"{model} has no figures on the facts that follow, because its scores leave them out. "
                f"`{_listing_command(run)}` lists them, in consequences.txt and near_misses.txt."
            )


def _learned(model: str, rules: pd.DataFrame, whole: Row, name: Naming) -> str:
    sentence = _judged(model, rules, name)
    partly, failed = (rules[rules["judgement"] == each] for each in (PARTLY, NOT_LEARNED))
    if (weakest := failed if len(failed) else partly).empty:
        return f"{sentence}: {_figure(whole)}.{_doubt(whole)}{_unjudged(rules)}"
    largest = weakest.iloc[0].to_dict()
    if len(weakest) > 1 or sentence.startswith("Of the"):
        sentence += f". Most is lost on {_phrase(weakest[:1], rules, name) or rule_cell(largest, name).text}"
    return f"{sentence}: {_figure(largest)}.{_shown(largest)}{_doubt(largest)}{_unjudged(rules)}"


def _judged(model: str, rules: pd.DataFrame, name: Naming) -> str:
    """In words where few are enough, and else in numbers."""
    groups = {verb: rows for each, verb in _VERBS.items() if len(rows := rules[rules["judgement"] == each])}
    if not groups:
        return f"{model} could be judged on no rule"
    size = rules["rules"].sum()
    total = f"{size:,} rules" + (" that add facts" if size > MOST_RULES_APART else "")
    if len(rules) > 1 and (rules["judgement"] == NOT_LEARNED).all():
        return f"{model} learned {'neither rule' if size == 2 else f'none of the {total}'}"
    if len(rules) > 1 and rules["judgement"].nunique() == 1:
        return f"{model} {next(iter(groups))} {'both rules' if size == 2 else f'all {total}'}"
    phrases = {verb: _phrase(rows, rules, name) for verb, rows in groups.items()}
    if not all(phrases.values()) or len(phrases) == len(_VERBS):
        return f"Of the {total}, {model} {listed(f'{verb} {rows.rules.sum():,}' for verb, rows in groups.items())}"
    lacks = phrases.pop(_VERBS[NOT_LEARNED]) if len(phrases) > 1 and _VERBS[NOT_LEARNED] in phrases else None
    gains = " and ".join(f"{verb} {phrase}" for verb, phrase in phrases.items())
    return f"{model} {gains} but not {lacks}" if lacks else f"{model} {gains}"


def _phrase(rows: pd.DataFrame, rules: pd.DataFrame, name: Naming) -> str | None:
    """Some of the rules in a few words, if that can be done."""
    phrases = []
    for _, same in rows.groupby("shape", dropna=False, sort=False):
        shape, size, relations = same["shape"].iloc[0], int(same["rules"].sum()), same["relation"].unique()
        if shape == ALL_WORLDS:
            phrases.append(f"what holds in {ALL_WORLDS}")
        elif size == 1 and shape in PROPERTIES:
            phrases.append(f"the {shape} of {name(relations[0])}")
        elif shape in NAMED and 1 < size == rules.loc[rules["shape"] == shape, "rules"].sum():
            phrases.append(f"{shape} ({size:,} rules)")
        elif pd.isna(relations).any() or len(relations) > MOST_DESCRIBED:
            return None
        elif size == rules.loc[rules["relation"].isin(relations), "rules"].sum():
            phrases.append(f"{'the rule' if size == 1 else 'the rules'} for {listed(map(name, relations))}")
        else:
            phrases.append(f"{'a rule' if size == 1 else f'{size:,} rules'} for {listed(map(name, relations))}")
    return " and ".join(phrases) if len(phrases) <= 2 else None


def _figure(row: Row) -> str:
    facts = count(row["consequences"], "fact that follows", "facts that follow")
    figure = f"{_MEASURES[row['judged_by']]} {row[row['judged_by']]:.2f} on {facts}"
    if row["n"] < min(row["consequences"], SMALL_SAMPLE):
        figure += f", estimated from {row['n']} of them"
    if row["judged_by"] == "mrr" and row["judgement"] != LEARNED and row["auc"] < row["mrr"]:
        return f"{figure}, but AUC {number(row['auc'], '.2f')} against near misses"
    return figure


def _shown(row: Row) -> str:
    if not row["derived"] > 0:
        return ""
    whose = "its" if row["rules"] == 1 else "their"
    return f" Train holds {row['support']:,.0f} of {whose} {count(int(row['derived']), 'one-step conclusion')}."


def _doubt(row: Row) -> str:
    if pd.isna(row["precision"]):
        return ""
    usual = f", and under the usual filter the MRR is {row['usual_mrr']:.2f}" if row["judged_by"] == "mrr" else ""
    return f" Valid puts the share of these facts that are true at {row['precision']:.0%}{usual}."


def _unjudged(rules: pd.DataFrame) -> str:
    reasons = {REFUTED: "that valid refutes", TOO_FEW: "with too few facts", UNTESTED: "without rivals"}
    sizes = rules.groupby("judgement")["rules"].sum()
    left = [f"{count(sizes[each], 'rule')} {reason}" for each, reason in reasons.items() if each in sizes]
    return f" It is not judged on {' or on '.join(left)}." if left else ""


def _listing_command(run: Run) -> str:
    record, usual = run.record, Reasoning()
    if not (data := record["data"].get("arguments")):  # a frame or a graph
        return "neurosym.split_data"
    words = ["neurosym", "data", "split", *data, "--out", "split"]
    options: list[tuple[str, object]] = [("rules", file) for file in record["rules"].get("given", [])]
    if split := record["split"]:
        options += [("split", split["kind"]), ("train-fraction", split["train_fraction"])]
        options += [("evidence", relation) for relation in split["evidence"]]
        options += [("train-depth", split["train_depth"])]
    for key, option in _LOGIC_OPTIONS.items():
        options.append((option, value if (value := record["reasoning"][key]) != getattr(usual, key) else None))
    options.append(("seed", record["seed"] or None))
    return shlex.join(
        [*words, *(word for name, value in options if value is not None for word in (f"--{name}", str(value)))]
    )
