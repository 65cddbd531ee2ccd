"""Every metric, computed from the table of scored test facts and from nothing else."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from neurosym.evaluation.precision import average_precision

LOGIC = "logic"
SUBSETS = ("all", "deducible", "undetermined")
_COLUMNS = ["predictor", "relation", "subset", "metric", "value", "n"]


def is_deducible(facts: pd.DataFrame) -> pd.Series:
    return facts["verdict"].isin(["true", "false"])


def is_rule_error(facts: pd.DataFrame) -> pd.Series:
    """The verdict goes against the test label."""
    return is_deducible(facts) & ((facts["verdict"] == "true") != facts["label"])


def measure(facts: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for predictor, scored in facts.groupby("predictor", sort=False):
        columns = {name: scored[name].to_numpy() for name in scored if scored[name].dtype.kind in "bf"}
        deducible = is_deducible(scored).to_numpy()
        labelled = not columns["label"].all()
        for relation, members in [
            (None, np.arange(len(scored))),
            *sorted(scored.groupby("relation").indices.items()),
        ]:
            subsets = (members, members[deducible[members]], members[~deducible[members]])
            for subset, chosen in zip(SUBSETS, subsets, strict=True):
                values = _metrics({name: column[chosen] for name, column in columns.items()}, labelled)
                rows += [(predictor, relation, subset, *measured) for measured in values]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"value": float})


def _metrics(facts: dict[str, np.ndarray], labelled: bool) -> Iterator[tuple[str, float, int]]:
    if labelled:
        yield "ap", average_precision(facts["label"], facts["score"]), len(facts["label"])
