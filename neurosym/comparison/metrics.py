"""Every metric, computed from the table of scored test facts and from nothing else."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from neurosym.evaluation.precision import average_precision

LOGIC = "logic"
SUBSETS = ("all", "deducible", "undetermined")
HITS = (1, 3, 10)
_COLUMNS = ["predictor", "relation", "subset", "metric", "value", "n"]


def is_deducible(facts: pd.DataFrame) -> pd.Series:
    return facts["verdict"].isin(["true", "false"])


def is_rule_error(facts: pd.DataFrame) -> pd.Series:
    """The verdict goes against the test label."""
    return is_deducible(facts) & ((facts["verdict"] == "true") != facts["label"])


def measure(facts: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for predictor, scored in facts.groupby("predictor", sort=False):
        columns = {name: scored[name].to_numpy() for name in scored.columns if scored[name].dtype.kind in "bf"}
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
    if "head_rank" in facts:
        head, tail = facts["head_rank"][facts["label"]], facts["tail_rank"][facts["label"]]
        for prefix, ranks in (("", np.concatenate([head, tail])), ("head_", head), ("tail_", tail)):
            outcomes = {"mrr": 1 / ranks} | {f"hits@{k}": ranks <= k for k in HITS}
            for metric, values in outcomes.items():
                yield prefix + metric, float(values.mean()) if len(ranks) else np.nan, len(head)
