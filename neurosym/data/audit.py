"""Flaws in a split that inflate results."""

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts

LEAKY_SHARE = 0.8
LEAST_PAIRS = 5


def inverse_leakage(train: Facts, test: Facts) -> pd.DataFrame:
    """Pairs of relations such that, in train, nearly every fact of one of them has its reverse in the other.

    `share` is the larger of the two shares, and `test facts` is how many true ones can be read off train that way.
    """
    size, names = len(train.vocabulary.entities), train.vocabulary.relations

    def pairs(facts: Facts, column: str, turned: bool = False) -> pd.DataFrame:
        true = facts[facts.labels & (facts.subjects != facts.objects)]
        first, second = (true.objects, true.subjects) if turned else (true.subjects, true.objects)
        return pd.DataFrame({"pair": first * size + second, column: true.relations, "fact": np.arange(len(true))})

    backwards, both = pairs(train, "inverse", turned=True).drop(columns="fact"), ["relation", "inverse"]
    found = pairs(train, "relation").merge(backwards).groupby(both).size().reset_index(name="share")
    found = found[found["share"] >= LEAST_PAIRS].copy()
    sizes = backwards["inverse"].value_counts()
    found["share"] /= np.minimum(found["inverse"].map(sizes), found["relation"].map(sizes))
    leaked = pairs(test, "relation").merge(backwards).merge(found[found["share"] >= LEAKY_SHARE])
    # A test fact that several relations give away is counted for the most reliable.
    leaked = leaked.sort_values(["share", "inverse"], ascending=False).drop_duplicates("fact")
    table = leaked.groupby([*both, "share"]).size().reset_index(name="test facts")
    table = table.assign(**{column: names.take(table[column].to_numpy()) for column in both})
    return table.sort_values("test facts", ascending=False, kind="stable", ignore_index=True)
