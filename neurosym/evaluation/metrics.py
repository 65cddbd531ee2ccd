"""Every metric, computed from the table of scored test facts and from nothing else."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from neurosym.data.facts import Ids, Mask, Scores
from neurosym.data.groups import members
from neurosym.evaluation.precision import average_precision

RANKS = ["head_rank", "tail_rank"]
HITS = (1, 3, 10)
_DERIVING = (" symmetric", " inverse", " composition", " transitive")  # nearly every relation has one that denies
_COLUMNS = ["predictor", "relation", "subset", "metric", "value", "n"]

Stratum = tuple[str | None, str, Ids]  # relation, subset, and positions among the test facts


def is_deducible(facts: pd.DataFrame) -> pd.Series:
    return facts["verdict"].isin(["true", "false"])


def is_rule_error(facts: pd.DataFrame) -> pd.Series:
    """The verdict goes against the test label."""
    return is_deducible(facts) & ((facts["verdict"] == "true") != facts["label"])


def by_predictor(facts: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each predictor has the same test facts, in the same order."""
    return {str(name): scored for name, scored in facts.groupby("predictor", sort=False)}


def strata(test: pd.DataFrame) -> Iterator[Stratum]:
    """The subsets of each relation and of the whole, and then the breakdowns of the whole."""
    deducible, everything = is_deducible(test).to_numpy(), np.ones(len(test), dtype=bool)
    subsets: dict[str, Mask] = {"all": everything, "deducible": deducible, "undetermined": ~deducible}
    if test["unseen"].any():
        subsets["unseen"] = test["unseen"].to_numpy()
    relations: list[tuple[str | None, Ids]] = [(None, np.arange(len(test))), *_positions(test["relation"])]
    for relation, chosen in relations:
        yield from ((relation, subset, chosen[mask[chosen]]) for subset, mask in subsets.items())
    for column in test.columns.intersection(["rule", "depth"]):
        yield from ((None, f"{column}: {value}", chosen) for value, chosen in _positions(test[column]))
    if "patterns" in test:
        patterns = test["patterns"].reset_index(drop=True).str.split("; ").explode().replace("", None).dropna()
        deriving = patterns[patterns.str.endswith(_DERIVING)].str.split().str[0]
        scopes = deriving.groupby(level=0).min().reindex(range(len(test)), fill_value="none")  # global before partial
        yield from ((None, f"scope: {value}", chosen) for value, chosen in _positions(scopes))
        for value, chosen in _positions(patterns):
            yield None, f"pattern: {value}", patterns.index[chosen].to_numpy()


def _positions(column: pd.Series) -> list[tuple[str, Ids]]:
    present = np.flatnonzero(column.notna())
    codes, values = pd.factorize(column.iloc[present], sort=True)
    return [(str(value), present[rows]) for value, rows in zip(values, members(codes), strict=False)]


def has_accuracy(subset: str) -> bool:
    """A rule proves only true or only false facts, of which AP says nothing."""
    return subset.startswith(("deducible", "rule: ", "depth: "))


def agreement(scored: pd.DataFrame) -> Scores:
    """1 where the predictor's yes or no is the label, 0 where it is not, and NaN if it gives none."""
    return np.asarray((scored["accepted"] == scored["label"]).astype(float), dtype=float)


def measure(facts: pd.DataFrame) -> pd.DataFrame:
    predictors, rows = by_predictor(facts), []
    groups = list(strata(next(iter(predictors.values()))))
    for predictor, scored in predictors.items():
        columns = {str(name): scored[name].to_numpy() for name in scored.filter(["label", "score", *RANKS])}
        labelled, agrees = not columns["label"].all(), agreement(scored)
        for relation, subset, chosen in groups:
            values = list(_metrics({name: column[chosen] for name, column in columns.items()}, labelled))
            if labelled and has_accuracy(subset) and len(chosen):
                values.append(("accuracy", agrees[chosen].mean(), len(chosen)))
            rows += [(predictor, relation, subset, *measured) for measured in values]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"value": float})


def _metrics(facts: dict[str, np.ndarray], labelled: bool) -> Iterator[tuple[str, float, int]]:
    if labelled:
        yield "ap", average_precision(facts["label"], facts["score"]), len(facts["label"])
    if "head_rank" in facts:
        head, tail = facts["head_rank"][facts["label"]], facts["tail_rank"][facts["label"]]
        is_defined = len(head) and not np.isnan(head).any()
        for prefix, ranks in (("", np.concatenate([head, tail])), ("head_", head), ("tail_", tail)):
            outcomes = {"mrr": 1 / ranks} | {f"hits@{k}": ranks <= k for k in HITS}
            for metric, values in outcomes.items():
                yield prefix + metric, float(values.mean()) if is_defined else np.nan, len(head)
