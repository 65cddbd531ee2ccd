"""A run in plain sentences."""

import pandas as pd

from neurosym.comparison.metrics import LOGIC
from neurosym.comparison.run import Run
from neurosym.errors import count

_METRIC_NAMES = {"ap": "average precision", "mrr": "MRR"}
_NOTABLE_GAP = 0.05


def number(value: float, form: str = ".3f") -> str:
    return "n/a" if pd.isna(value) else format(value, form)


def measure_name(metric: str, subset: str) -> str:
    return _METRIC_NAMES.get(metric, metric) + ("" if subset == "all" else f" on {subset} facts")


def conclusions(run: Run) -> list[str]:
    counts, table, gaps = run.counts().iloc[-1], run.table(), run.gaps()
    sentences = [_coverage(run, int(counts["deducible"]), int(counts["facts"]))]
    overall, name = table.iloc[-1].dropna(), measure_name(*run.headline)
    if len(overall) < 2:
        return sentences
    best = str(overall.drop(LOGIC).idxmax())
    who = best if len(run.models) == 1 else f"The best model, {best},"
    if not counts["deducible"]:
        return [*sentences, f"{who} reaches {overall[best]:.3f} in {name}."]
    gap = gaps[best].iloc[-1]
    outcome = f"a gap of {abs(gap):.3f}" if round(gap, 3) >= 0 else f"it beats logic by {-gap:.3f}"
    sentences.append(f"{who} reaches {overall[best]:.3f} in {name}, against logic's {overall[LOGIC]:.3f}: {outcome}.")
    if run.headline[1] == "deducible" and counts["deducible"] < counts["facts"]:
        rest, whole = (run.table("mrr", subset)[best].iloc[-1] for subset in ("undetermined", "all"))
        sentences.append(f"On undetermined facts it reaches {number(rest)}, and on all facts {whole:.3f}.")
    by_relation: pd.Series = gaps[best].iloc[:-1].dropna()
    widest = by_relation[by_relation > _NOTABLE_GAP].sort_values(ascending=False)
    if len(widest) and len(by_relation) > 1:
        examples = ", ".join(f"{relation} ({value:.2f})" for relation, value in widest.head(3).items())
        sentences.append(
            f"Its gap is above {_NOTABLE_GAP} on {len(widest)} of {len(by_relation)} relations, widest on {examples}."
        )
    return sentences


def _coverage(run: Run, deducible: int, total: int) -> str:
    if not run.record["rules"]["files"]:
        return f"No rules were given, so none of the {total:,} test facts is deducible. Add some with --rules."
    share = f"all {total:,} test facts" if deducible == total else f"{deducible:,} of {total:,} test facts"
    share += "" if deducible == total else f" ({deducible / total:.1%})"
    errors = len(run.rule_errors)
    verdicts = f"{count(errors, 'verdict goes', 'verdicts go')} against the test label" if errors else "none is wrong"
    estimate = " This is an estimate: some rules were chosen by confidence." * run.record["rules"]["estimate"]
    return f"Logic decides {share}{f'; {verdicts}' if deducible else ''}.{estimate}"


def protocol(run: Run) -> dict[str, str]:
    record = run.record
    data, split, rules = record["data"], record["split"], record["rules"]
    how = f"{split['kind']}, p = {split['train_fraction']:g}" if split else "as given"
    sizes = ", ".join(f"{size:,} {part}" for part, size in data["sizes"].items())
    untested = sorted(set(data["relations"]) - set(run.test["relation"]))
    protocols = {model.get("protocol", record["training"]["protocol"]) for model in record["models"].values()}
    entities = count(data["entities"], "entity", "entities")
    lines = {
        "Data": f"{data['name']}: {entities}, {count(len(data['relations']), 'relation')}",
        "Split": f"{how}, seed {record['seed']}: {sizes}",
        "Rules": f"{', '.join(rules['files']) or 'none'}; logic sees {record['reasoning']['sees']}",
        "Training": f"{' and '.join(sorted(protocols))} protocol, tuned on valid",
    }
    if "head_rank" in run.facts:
        lines["Ranks"] = "both sides against all entities, filtered by train, valid and test; ties at their mean"
    if unseen := int(run.test["unseen"].sum()):
        lines["Unseen"] = f"{count(unseen, 'test fact')} with an entity absent from train, kept"
    if untested:
        more = f" and {len(untested) - 6} more" * (len(untested) > 6)
        lines["n/a"] = f"no test facts for {', '.join(untested[:6])}{more}"
    return lines
