"""A run in plain sentences."""

from collections.abc import Iterator
from itertools import permutations
from pathlib import PurePath
from typing import NamedTuple

import pandas as pd

from neurosym.data.facts import COLUMNS
from neurosym.errors import count, listed
from neurosym.evaluation.evaluate import as_claims
from neurosym.evaluation.intervals import FEWEST
from neurosym.evaluation.metrics import CONSEQUENCES, is_deducible, is_rule_error
from neurosym.evaluation.sampling import sample_sentences
from neurosym.report.document import Cell, signed
from neurosym.report.naming import Naming
from neurosym.settings import LOGIC
from neurosym.studies.compare.results import Run

_METRIC_NAMES = {"ap": "average precision", "mrr": "MRR", "auc": "AUC"}
_NOTABLE_GAP = 0.05
SIGNIFICANCE = 0.05


def measure_name(metric: str, subset: str = "all") -> str:
    where = {"all": "", CONSEQUENCES: " on all that follows"}.get(subset, f" on {subset} facts")
    return _METRIC_NAMES.get(metric, metric) + where


def title_of(run: Run) -> str:
    name = run.record["data"]["name"]
    return f"Learned and deduced: {name if name.startswith('properties/') else PurePath(name).name or name}"


def best_model(run: Run) -> str:
    """On all facts: several models may well be perfect on the deducible ones."""
    return str(run.table(run.headline[0], "all").iloc[-1][run.models].fillna(0).idxmax())


def runner_up(ordered: pd.DataFrame, column: str) -> str:
    """For models by their falling `mean`, with their `deviation` over seeds. `column` has their names."""
    if len(ordered) < 2:
        return ""
    first, second = ordered.iloc[0], ordered.iloc[1]
    is_level = first["mean"] - second["mean"] <= ordered["deviation"].iloc[:2].max()
    figure = Cell.of_mean(second["mean"], second["deviation"]).text
    return f" The next is {second[column]}, with {figure}{', which is within the deviation' if is_level else ''}."


class Conclusions(NamedTuple):
    main: list[str]
    minor: list[str]
    cautions: list[str]


def conclusions(run: Run) -> Conclusions:
    counts, best = run.counts().iloc[-1], best_model(run)
    coverage = _coverage(run, int(counts["deducible"]), int(counts["facts"]))
    caveats = [f"Caution: {caveat}" for caveat in run.record["caveats"]]
    sampled = [sample_sentences(sample, [best])] if (sample := run.record["test_sample"]) else []
    if run.table().iloc[-1][[LOGIC, best]].isna().any():
        return Conclusions([coverage], sampled, caveats)
    minor = [*sampled, *_weak_relations(run, best), *_mistakes(run, best), *_others(run, best), *_closing(run)]
    main = [coverage, " ".join([*_lead(run, best), _standing(run, best)]).strip()]
    return Conclusions(main, minor, [*_below_popularity(run), *caveats])


def _lead(run: Run, best: str) -> Iterator[str]:
    """A model is called the best only if the paired test tells it from every other."""
    metric = run.headline[0]
    values = run.table(metric, "all").iloc[-1][run.models].dropna().sort_values(ascending=False, kind="stable")
    if len(values) < 2:
        return
    pairs = run.differences.query("relation.isna() and subset == 'all' and metric == @metric")
    p = pd.concat([pairs[pairs[one] == best].set_index(other)["p"] for one, other in permutations(("first", "second"))])
    level = [model for model in values.index.drop(best) if not p.get(model, 1) < SIGNIFICANCE]
    facts = "the sample of test facts" if run.record["test_sample"] else "all test facts"
    highest = f"On {facts}, {best} has the highest {measure_name(metric)}, {values[best]:.3f}"
    if not level:
        yield f"{highest}, which makes it the best model: the next is {values.index[1]}, with {values.iloc[1]:.3f}."
        return
    figures = [f"{values[model]:.3f}" + (f", p = {p[model]:.2f}" if pd.notna(p.get(model)) else "") for model in level]
    others = listed(f"{model} ({figure})" for model, figure in zip(level, figures, strict=True))
    yield f"{highest}, but a paired test cannot tell it from {others}."


def doubt(run: Run, metric: str | None = None) -> str:
    """What stands beside a figure that rests on rules which can be wrong."""
    if not (precision := run.record["precision"]):
        return ""
    interval = f"95% interval {precision['low']:.0%} to {precision['high']:.0%}"
    text = f"The rules' precision on valid is {precision['value']:.0%} ({interval})."
    if metric != "mrr" or (usual := run.table("usual_mrr", "deducible").iloc[-1].dropna()).empty:
        return text
    return f"{text} MRR under the usual filter: {', '.join(f'{name} {value:.3f}' for name, value in usual.items())}."


def _coverage(run: Run, deducible: int, total: int) -> str:
    if not run.record["rules"]["files"] and not deducible:
        return (
            f"No rules were given and none was found that holds, so none of the {total:,} test facts is deducible. "
            "Add rules with --rules."
        )
    share = f"all {total:,} test facts" if deducible == total else f"{deducible:,} of {total:,} test facts"
    share += "" if deducible == total else f" ({deducible / total:.1%})"
    sentences = [f"Logic decides {share}{_verdicts(run)}."]
    if run.record["rules"]["estimate"]:
        reason = "its rules were found in train" if run.record["detected"] else "some rules were chosen by confidence"
        sentences += [f"This is an estimate: {reason}.", doubt(run)]
    return " ".join(filter(None, sentences))


def _verdicts(run: Run) -> str:
    """Where the test has no false fact of a relation, a wrong deduction goes unseen."""
    if errors := len(run.rule_errors):
        return f"; {count(errors, 'verdict goes', 'verdicts go')} against the test label"
    test = run.test
    could_be_wrong = is_deducible(test) & test["relation"].isin(test.loc[~test["label"], "relation"])
    return "; none is wrong" if could_be_wrong.any() else ""


def _standing(run: Run, best: str) -> str:
    (metric, subset), counts, overall = run.headline, run.counts().iloc[-1], run.table().iloc[-1]
    where = measure_name(metric) + (" on the test facts" if subset == "all" else f" on the {subset} test facts")
    sentence = f"{best} reaches {overall[best]:.3f} in {where}"
    if not run.has_headline_gap:
        return f"{sentence}." if len(run.models) == 1 else ""
    pair = run.differences.query("first == @LOGIC and second == @best and metric == @metric and subset == @subset")
    gap, low, high = pair.loc[pair["relation"].isna(), ["difference", "low", "high"]].iloc[0]
    interval = "" if pd.isna(low) else f" (95% interval {signed(low, 3)} to {signed(high, 3)})"
    ahead = ", so it beats logic" if round(high, 3) < 0 and run.record["entailed_filter"] else ""
    if run.headline_sizes.iloc[-1] < FEWEST:
        ahead = ", on too few facts to trust"
    sentence += f", against logic's {overall[LOGIC]:.3f}:"
    if subset == "all" and len(run.models) > 1:  # the sentence before has given the model's figure
        sentence = f"Logic has {overall[LOGIC]:.3f}, which leaves {best}"
    sentence += f" a gap of {signed(gap, 3)}{interval}{ahead}."
    if run.record["precision"] and run.headline == ("mrr", "deducible"):
        sentence += f" Under the usual filter it has {run.table('usual_mrr', subset)[best].iloc[-1]:.3f} there."
    if not counts["undetermined"]:
        return sentence
    others = {other: run.table(metric, other)[best].iloc[-1] for other in ("deducible", "undetermined", "all")}
    if len(run.models) > 1:  # the sentence before has given it
        del others["all"]
    names = {"all": "the whole sample" if run.record["test_sample"] else "all facts"}
    parts = [
        f"{value:.3f} on {names.get(other, f'{other} facts')}"
        for other, value in others.items()
        if other != subset and pd.notna(value)
    ]
    return f"{sentence} It reaches {' and '.join(parts)}." if parts else sentence


def _below_popularity(run: Run) -> Iterator[str]:
    metric, baseline = run.headline[0], run.record["baseline"]
    if baseline is None:
        return
    overall = run.table(metric, "all").iloc[-1]
    if behind := [model for model in run.models if model != baseline and overall[model] <= overall[baseline]]:
        yield (
            f"{listed(behind)} {'does' if len(behind) == 1 else 'do'} not beat popularity, which only counts how "
            f"common each answer is and has {overall[baseline]:.3f} in {measure_name(metric)} on all test facts."
        )


def _others(run: Run, best: str) -> Iterator[str]:
    values = run.table().iloc[-1][run.models].drop(best).dropna().sort_values(ascending=False)
    if len(values):
        listed = ", ".join(f"{model} {value:.3f}" for model, value in values.items())
        yield f"The other model{'s' if len(values) > 1 else ''}, in {measure_name(*run.headline)}: {listed}."


def _closing(run: Run) -> Iterator[str]:
    if len(closed := run.closed()) and run.has_headline_gap and pd.notna(share := closed["closed"].iloc[-1]):
        (base, hybrid, _), overall = closed.columns, run.table(run.headline[0], "all").iloc[-1]
        why = "" if run.record["detected"] or run.record["rules"]["estimate"] else ", since it follows the rules"
        whole = f"On all facts it goes from {overall[base]:.3f} to {overall[hybrid]:.3f}."
        yield f"{hybrid} closes {share:.0%} of the gap of {base}{why}. {whole}"


def _weak_relations(run: Run, best: str) -> Iterator[str]:
    counts, name = run.counts().iloc[:-1], Naming(run.names)
    gaps: pd.Series = run.gaps()[best].iloc[:-1][counts["deducible"] > 0].dropna()
    trusted = gaps[run.headline_sizes[gaps.index] >= FEWEST]
    wide = trusted[trusted > _NOTABLE_GAP].sort_values(ascending=False)
    if len(wide) and len(trusted) > 1 and run.has_headline_gap:
        examples = ", ".join(f"{name(str(relation))} ({value:.2f})" for relation, value in wide.head(3).items())
        relations = f"{len(trusted)} relations" + (" with enough facts to judge" if len(trusted) < len(gaps) else "")
        some = ", such as" if len(wide) > 3 else ":"
        yield f"The gap of {best} is above {_NOTABLE_GAP} on {len(wide)} of the {relations}{some} {examples}."


def _mistakes(run: Run, best: str) -> Iterator[str]:
    def of(cases: pd.DataFrame) -> int:
        return int((cases["predictor"] == best).sum())

    counts = run.counts().iloc[-1]
    is_judged = run.facts.loc[run.facts["predictor"] == best, "correct"].notna().any()
    if not is_judged or not (counts["deducible"] or run.record["rules"]["files"]):
        return
    judged = run.facts[(run.facts["predictor"] == best) & run.facts["correct"].notna()]
    deduced, undetermined = (is_deducible(judged) & ~is_rule_error(judged)).sum(), (~is_deducible(judged)).sum()
    kind = "rightly deduced fact" if len(run.rule_errors) else "deducible fact"
    parts = [f"{of(run.missed):,} of {count(deduced, kind)} wrong"] if counts["deducible"] else []
    if counts["undetermined"]:
        parts.append(f"{of(run.beyond_logic):,} of {count(undetermined, 'undetermined fact')} right")
    where = " in the sample" if run.record["test_sample"] else ""
    sentences = [f"{best} gets {' and '.join(parts)}{where}."]
    if loops := _lost_to_loops(run, best):
        sentences.append(f"{loops:,} of the wrong ones lose only to the given entity itself, as in r(x, x).")
    if justified := of(run.justified):
        verb = "follows" if justified == 1 else "follow"
        where = " on undetermined facts" if run.record["entailed_filter"] and run.rule_errors.empty else ""
        sentences.append(f"{justified:,} of the answers that count against it{where} {verb} from the rules.")
    yield " ".join([*sentences, _contradictions(run, best)])


def _lost_to_loops(run: Run, model: str) -> int:
    """How many missed deductions have no rival but a fact with one entity at both ends."""
    missed = run.missed[run.missed["predictor"] == model]
    if missed.empty or run.rivals.empty:
        return 0
    rivals = as_claims(run.rivals.merge(missed[["predictor", *COLUMNS]].reset_index()))
    return int((rivals["subject"] == rivals["object"]).groupby(rivals["index"]).all().sum())


def _contradictions(run: Run, best: str) -> str:
    if not run.record["rules"]["can_deny"]:
        return "The rules have no constraint and deny nothing, so no prediction can contradict them."
    own = run.contradictions[run.contradictions["predictor"] == best]
    number, tried = len(own.drop_duplicates(COLUMNS)), ""
    if not run.breaches.empty and len(sizes := run.breaches.loc[run.breaches["predictor"] == best, "of"]):
        tried = f"{sizes.iloc[0]:,} "
    found = f"{number:,} of its {tried}best candidates {'contradicts' if number == 1 else 'contradict'} the rules."
    if run.record["diagnosed_whole"]:
        return found
    return f"At least {found}" if number else "Not every rule could be tried on its predictions; see the notes."


def protocol(run: Run) -> dict[str, str]:
    record, name = run.record, Naming(run.names)
    data, split, rules = record["data"], record["split"], record["rules"]
    how = f"{split['kind']}, p = {split['train_fraction']:g}" if split else "as given"
    if split and split["train_depth"]:
        how += f" of the consequences up to depth {split['train_depth']}"
    sizes = ", ".join(f"{size:,} {part}" for part, size in data["sizes"].items())
    untested = sorted(map(name, set(data["relations"]) - set(run.test["relation"])))
    trained = [model for model in record["models"].values() if "regime" in model]
    protocols = {model.get("protocol", record["training"]["protocol"]) for model in trained}
    entities = count(data["entities"], "entity", "entities")
    files = "found in train" if record["detected"] else ", ".join(rules["files"]) or "none"
    lines = {
        "Data": f"{data['name']}: {entities}, {count(len(data['relations']), 'relation')}",
        "Split": f"{how}, seed {record['seed']}: {sizes}",
        "Rules": f"{files}; logic sees {record['reasoning']['sees']}",
    }
    if trained:
        lines["Training"] = f"{' and '.join(sorted(protocols))} protocol, tuned on valid"
    if "head_rank" in run.facts:
        lines["Ranks"] = "both sides against all entities, filtered by train, valid and test; ties at their mean"
    if sample := record["test_sample"]:
        ranked = f"{sample['ranked']:,} of {sample['of']:,} true test facts"
        lines["Sample"] = f"every predictor ranks the same {ranked}, weighted to stand for all"
    if record["entailed_filter"] and ("head_rank" in run.facts or len(run.scorecard)):
        lines["Proven"] = "for a fact that follows from the rules, no other proven fact counts as a rival"
    if not run.test["label"].all():
        lines["AP"] = "tied scores form one threshold; yes or no is decided by a threshold fitted on valid"
    unseen = int(run.test["unseen"].sum())
    lines["Unseen"] = f"{count(unseen, 'test fact')} with an entity absent from train" + (", kept" if unseen else "")
    if untested:
        more = f" and {len(untested) - 3} more" if len(untested) > 4 else ""
        lines["n/a"] = f"no test facts for {', '.join(untested[: 3 if more else 4])}{more}"
    return lines
