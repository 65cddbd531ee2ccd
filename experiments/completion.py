"""Check a model's list of new facts: against the test facts, against scoring every candidate, and time `predict`.

The models come from `benchmark.py DATA --keep DIR public/fb15k-237 public/hybrid-hetionet`. Then:

    completion.py DIR/fb --top 1000
    completion.py DIR/hetionet --top 200 --relation CtD --types DATA/hetionet/nodes.tsv.gz
"""

import argparse
import time

import numpy as np
import pandas as pd

import neurosym
from neurosym.data.facts import COLUMNS, Triples


def against_test(model: neurosym.TrainedModel, facts: pd.DataFrame) -> None:
    test, valid = (part[part.labels] for part in (model.split.test, model.split.valid))
    expected, found = facts["probability"].sum() * len(test) / len(valid), len(facts.merge(test.frame(), on=COLUMNS))
    print(f"Of the {len(facts)} best, {expected:.1f} are expected in test, and {found} are there.")


def against_brute_force(model: neurosym.TrainedModel, facts: pd.DataFrame, relation: str, nodes: str) -> None:
    """`nodes` has the columns `id` and `kind`."""
    known, vocabulary = model.split.evidence("train+valid"), model.split.train.vocabulary
    kinds = pd.read_csv(nodes, sep="\t", index_col="id")["kind"].reindex(vocabulary.entities).to_numpy()
    number = vocabulary.relations.get_loc(relation)
    seen = known[known.relations == number]
    subjects, objects = (np.flatnonzero(pd.Index(kinds).isin(kinds[end])) for end in (seen.subjects, seen.objects))
    every = Triples(vocabulary, np.stack(np.meshgrid(subjects, [number], objects), axis=-1).reshape(-1, 3))
    new = every[~every.among(known)]
    best = new.frame().assign(score=model.calibrated.comparable.score(new)).nlargest(len(facts), "score")
    print(f"Scoring all {len(new):,} candidates gives {len(facts.merge(best, on=COLUMNS))} of the same facts.")


def time_predict(model: neurosym.TrainedModel, facts: pd.DataFrame) -> None:
    for end in ("subject", "object"):
        seconds = []
        for row in facts.drop_duplicates(end).head(10).to_dict("records"):
            start = time.perf_counter()
            neurosym.predict(model, row["relation"], top=30, **{end: row[end]})
            seconds.append(time.perf_counter() - start)
        print(f"predict --{end} --top 30: median {np.median(seconds):.2f} s, at most {max(seconds):.2f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--top", type=int, default=1000)
    parser.add_argument("--relation")
    parser.add_argument("--types")
    options = parser.parse_args()
    model = neurosym.load_model(options.model)
    facts = neurosym.complete(model, options.relation or (), top=options.top, types=options.types, keep_test=True).facts
    against_test(model, facts)
    if options.relation and options.types:
        against_brute_force(model, facts, options.relation, options.types)
    time_predict(model, facts)


if __name__ == "__main__":
    main()
