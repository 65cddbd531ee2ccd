"""The figures of docs/teaching.md. Each job sets models beside their taught forms, on one split.

wn18rr      three symmetric relations and a transitive one; needs --data
families    the published families, with none of the 13 derived relations in train; needs --data
taxonomy    a generated hierarchy of 3,000 classes
breaches    an asymmetric relation and a type constraint, on generated graphs
properties  which model can be taught which property
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import neurosym
from neurosym import Splitting
from neurosym.data.facts import Facts
from neurosym.evaluation.precision import average_precision
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.taught.syllabus import is_set_aside

TAUGHT = "complex+rules"
WN18RR = "symmetric(_derivationally_related_form; _verb_group; _similar_to).\ntransitive(_hypernym)."
TYPES = """
person(X) :- knows(X,_).
person(X) :- lives_in(X,_).
person(Y) :- knows(_,Y).
place(Y) :- lives_in(_,Y).
place(X) :- borders(X,_).
:- person(X), place(X).
"""
PROPERTIES = {  # the generated antisymmetric relations are total, and without that no true fact would follow
    "symmetric": "symmetric(symmetric).",
    "antisymmetric": "antisymmetric(antisymmetric). total(antisymmetric).",
    "transitive": "transitive(transitive).",
}


def frame(subjects: Any, relation: str, objects: Any, kinds: str = "ee") -> pd.DataFrame:
    ends = pd.DataFrame({"subject": subjects, "object": objects}).query("subject != object").drop_duplicates()
    return ends.astype(str).radd(list(kinds)).assign(relation=relation)


def taxonomy(size: int) -> pd.DataFrame:
    """Each class lies under a random earlier one, and a tenth under a second one too."""
    random, classes = np.random.default_rng(1), np.arange(1, size)
    classes = np.append(classes, classes[random.random(size - 1) < 0.1])
    return frame(classes, "is_a", random.integers(classes))


def hierarchy(size: int) -> pd.DataFrame:
    """Each entity outranks some of the few that come after it."""
    random, entities = np.random.default_rng(1), np.arange(size).repeat(3)
    return frame(entities, "outranks", entities + random.integers(1, 8, len(entities)))


def towns(size: int) -> pd.DataFrame:
    """Who knows whom and who lives where is random, so the types are all that there is to learn."""
    random, people, places = np.random.default_rng(1), np.arange(size), np.arange(size // 2)
    homes, acquaintances = random.integers(len(places), size=size), random.integers(size, size=size)
    parts = [frame(people, "lives_in", homes, "pt"), frame(people, "knows", acquaintances, "pp")]
    return pd.concat([*parts, frame(places, "borders", np.roll(places, 1), "tt")])


def compared(data: Any, rules: str | None, models: Any = TAUGHT, **options: Any) -> neurosym.Run:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "rules.lp")).write_text(rules or "")
        return neurosym.compare(data, [file] if rules else [], models, **options)


def show(title: str, data: Any, rules: str | None, metric: str = "mrr", **options: Any) -> None:
    start = time.process_time()
    run = compared(data, rules, **options)
    rows = run.metrics[run.metrics["relation"].isna() & (run.metrics["metric"] == metric)]
    table = rows.pivot(index="subset", columns="predictor", values="value").reindex(columns=run.models)
    table = table.filter(["consequences", "deducible", "undetermined", "all"], axis=0)
    table.loc["seconds"] = [run.record["models"][name]["seconds"] for name in run.models]
    if len(run.breaches):
        by_model = run.breaches.groupby("predictor")
        table.loc["breaches"], table.loc["best candidates"] = by_model["n"].sum(), by_model["of"].first()
    print(f"\n{title}, in {metric}; {time.process_time() - start:.0f} s of processor time in all")
    print(table.round(3).to_string())
    print(run.record["models"][TAUGHT], run.record["teaching"][TAUGHT], flush=True)


def properties(models: list[str]) -> None:
    """AP on the test facts that the rules decide and that were not taught, before and after."""
    print("\n| Model |", " | ".join(PROPERTIES), "|")
    for model in models:
        cells = []
        for name, rules in PROPERTIES.items():
            run = compared(f"properties/{name}", rules, f"{model}+rules", split=Splitting("random", 0.4))
            cells.append(" → ".join(f"{untaught_ap(run, each):.2f}" for each in (model, f"{model}+rules")))
        print(f"| `{model}` |", " | ".join(cells), "|", flush=True)


def untaught_ap(run: neurosym.Run, model: str) -> float:
    facts = run.facts[(run.facts["predictor"] == model) & run.facts["verdict"].isin(["true", "false"])]
    facts = facts[is_set_aside(Facts.of(facts))]
    return average_precision(facts["label"].to_numpy(), facts["score"].to_numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="+", choices=["wn18rr", "families", "taxonomy", "breaches", "properties"])
    parser.add_argument("--data", type=Path, default=Path(), help="a folder that holds WN18RR and families")
    parser.add_argument("--models", nargs="+", default=list(MODELS), help="for the properties")
    options = parser.parse_args()
    for job in options.jobs:
        match job:
            case "wn18rr":
                show("WN18RR", options.data / "WN18RR", WN18RR)
            case "families":
                show("Families", options.data / "families", None, "ap", split=Splitting("evidence", 0))
            case "taxonomy":
                show("Taxonomy", taxonomy(3000), "transitive(is_a).")
            case "breaches":
                show("Asymmetric", hierarchy(600), "asymmetric(outranks).")
                show("Types", towns(300), TYPES)
            case "properties":
                properties(options.models)


if __name__ == "__main__":
    main()
