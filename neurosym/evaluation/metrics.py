"""Every metric of the test facts, computed from the table of their scores and from nothing else."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from neurosym.data.facts import Ids, Mask, Scores
from neurosym.data.groups import members
from neurosym.evaluation.precision import average_precision
from neurosym.evaluation.sampling import sampling_interval
from neurosym.evaluation.typed import FIGURES, TOPS, TYPED_COLUMNS

RANKS = ["head_rank", "tail_rank"]
ENTAILED_RANKS = ["entailed_head_rank", "entailed_tail_rank"]
USUAL_RANKS = ["usual_head_rank", "usual_tail_rank"]  # of a consequence, whose own ranks are the entailed ones
HITS = (1, 3, 10)
CONSEQUENCES = "consequences"  # the subset that is estimated from a sample, and not from the test facts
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
    if "rule" in test:
        yield from _by_item("rule", test["rule"], lambda text: text.split("\n"))
        yield from ((None, f"depth: {depth}", chosen) for depth, chosen in _positions(test["depth"]))
    if "patterns" in test:
        yield from _by_item("scope", test["patterns"].fillna(""), _scope)
        yield from _by_item("pattern", test["patterns"], lambda text: text.split("; ") if text else [])


def _scope(patterns: str) -> list[str]:
    """Global comes before partial."""
    return [min((each.split()[0] for each in patterns.split("; ") if each.endswith(_DERIVING)), default="none")]


def _by_item(kind: str, column: pd.Series, items: Callable[[str], list[str]]) -> Iterator[Stratum]:
    """A fact may have several items."""
    found: dict[str, list[Ids]] = {}
    for text, chosen in _positions(column):
        for item in items(text):
            found.setdefault(item, []).append(chosen)
    return ((None, f"{kind}: {item}", np.sort(np.concatenate(found[item]))) for item in sorted(found))


def _positions(column: pd.Series) -> list[tuple[str, Ids]]:
    present = np.flatnonzero(column.notna())
    codes, values = pd.factorize(column.iloc[present], sort=True)
    return [(str(value), present[rows]) for value, rows in zip(values, members(codes), strict=False)]


def is_deduced(subset: str) -> bool:
    """Its ranks take the entailed filter. It also has an accuracy, since AP says nothing of facts with one label."""
    return subset.startswith(("deducible", "rule: ", "depth: "))


def has_gap(metric: str, subset: str) -> bool:
    """Logic ranks what it cannot prove by chance, so its ranks are a bound only on what it deduces."""
    return metric in ("ap", "accuracy") or is_deduced(subset) or subset == CONSEQUENCES


def ranks_of(scored: pd.DataFrame, entailed: bool) -> Scores:
    """(facts, 2), or (facts, 0) where nothing is ranked."""
    return scored.filter(ENTAILED_RANKS if entailed and ENTAILED_RANKS[0] in scored else RANKS).to_numpy()


def weights_of(scored: pd.DataFrame) -> Scores:
    """How many true test facts each one stands for in the ranks. A run from before sampling ranked them all."""
    return scored["weight" if "weight" in scored else "label"].to_numpy(float)


def agreement(scored: pd.DataFrame) -> Scores:
    """1 where the predictor's yes or no is the label, 0 where it is not, and NaN if it gives none."""
    return np.asarray((scored["accepted"] == scored["label"]).astype(float), dtype=float)


def measure(facts: pd.DataFrame) -> pd.DataFrame:
    predictors, rows = by_predictor(facts), []
    groups = list(strata(next(iter(predictors.values()))))
    for predictor, scored in predictors.items():
        labels, scores, agrees = scored["label"].to_numpy(), scored["score"].to_numpy(), agreement(scored)
        usual, entailed, labelled = ranks_of(scored, False), ranks_of(scored, True), not labels.all()
        typed, weights = scored.filter(TYPED_COLUMNS).to_numpy(), weights_of(scored)
        is_sampled = weights.max() > 1
        for relation, subset, chosen in groups:
            values, true = [], chosen[weights[chosen] > 0]
            if labelled:
                values.append(("ap", average_precision(labels[chosen], scores[chosen]), len(chosen)))
            if usual.size:
                found = list(_rank_metrics((entailed if is_deduced(subset) else usual)[true], weights[true]))
                values += found
                if is_sampled:
                    low, high = sampling_interval(found[0][1], weights[true])
                    values += [("mrr_low", low, len(true)), ("mrr_high", high, len(true))]
            if typed.size and subset == "all":
                values += _typed_metrics(typed[true].reshape(-1, 2, len(FIGURES)), weights[true])
            if usual.size and is_deduced(subset):
                values.append(("usual_mrr", *next(_rank_metrics(usual[true], weights[true]))[1:]))
            if labelled and is_deduced(subset) and len(chosen):
                values.append(("accuracy", agrees[chosen].mean(), len(chosen)))
            rows += [(predictor, relation, subset, *measured) for measured in values]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"value": float})


def _typed_metrics(figures: Scores, weights: Scores) -> Iterator[tuple[str, float, int]]:
    for metric, value, size in islice(_rank_metrics(figures[..., 0], weights), 1 + len(HITS)):  # of both sides together
        yield f"typed_{metric}", value, size
    for number, top in enumerate(TOPS, start=1):
        yield f"wrong_type@{top}", _mean(figures[..., number], weights) if len(figures) else np.nan, len(figures)


def _rank_metrics(both: Scores, weights: Scores) -> Iterator[tuple[str, float, int]]:
    is_defined = len(both) and not np.isnan(both).any()
    for prefix, ranks in (("", both), ("head_", both[:, :1]), ("tail_", both[:, 1:])):
        outcomes = {"mrr": 1 / ranks} | {f"hits@{k}": ranks <= k for k in HITS}
        for metric, values in outcomes.items():
            yield prefix + metric, _mean(values, weights) if is_defined else np.nan, len(both)


def _mean(values: np.ndarray, weights: Scores) -> float:
    """Of (facts, sides)."""
    return float((values.sum(axis=1) * weights).sum() / (values.shape[1] * weights.sum()))
