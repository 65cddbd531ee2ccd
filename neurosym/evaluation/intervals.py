"""The difference between each two predictors, with a paired bootstrap over test facts."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.data.facts import Ids, Mask, Scores
from neurosym.evaluation.metrics import agreement, by_predictor, is_deduced, ranks_of, strata, weights_of
from neurosym.progress import tracked

FEWEST = 10  # true facts; with fewer, a bootstrap says little
MOST_RESAMPLES, FEWEST_RESAMPLES = 1000, 200
_MOST_DRAWS, _DRAWS_AT_ONCE = 20_000_000, 2**21
_COLUMNS = ["first", "second", "relation", "subset", "metric", "difference", "low", "high", "p"]

Statistic = Callable[[np.ndarray], Scores]  # from how often each fact is drawn, (facts, resamples), to (resamples,)


def differences(facts: pd.DataFrame) -> pd.DataFrame:
    """The first predictor's metric minus the second's, with its 95% interval and its two-sided p-value."""
    predictors, rows = by_predictor(facts), []
    test = next(iter(predictors.values()))
    labels, scores = test["label"].to_numpy(), [scored["score"].to_numpy() for scored in predictors.values()]
    ranks = {entailed: [ranks_of(scored, entailed) for scored in predictors.values()] for entailed in (False, True)}
    agreements, weights = list(map(agreement, predictors.values())), weights_of(test)
    done: dict[tuple[bytes, bool], list[tuple[str, Scores]]] = {}
    groups = list(strata(test))
    for relation, subset, members in tracked(groups, [len(members) for *_, members in groups]):
        if (key := (members.tobytes(), is_deduced(subset) and bool(ranks[True][0].size))) not in done:
            done[key] = list(_samples(members, labels, scores, ranks[key[1]], weights))
        found = done[key]
        if is_deduced(subset) and len(members) and not labels.all():
            means = [_mean(each[members], np.ones(len(members))) for each in agreements]
            found = [*found, ("accuracy", _resampled(means, len(members)))]
        sizes = {"accuracy": len(members), "ap": labels[members].sum(), "mrr": np.count_nonzero(weights[members])}
        for metric, samples in found:
            size = int(sizes[metric])
            for (first, of_first), (second, of_second) in combinations(zip(predictors, samples, strict=True), 2):
                rows.append((first, second, relation, subset, metric, *_summary(of_first - of_second, size)))
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[5:], float))


def _samples(
    members: Ids, labels: Mask, scores: list[Scores], ranks: list[Scores], weights: Scores
) -> Iterator[tuple[str, Scores]]:
    """For each metric that is defined: (predictors, 1 + resamples). The facts themselves come first."""
    if 0 < labels[members].sum() < len(members):
        yield "ap", _resampled([_precision(labels[members], each[members]) for each in scores], len(members))
    ranked = members[weights[members] > 0]
    if len(ranked) and ranks[0].size:
        yield (
            "mrr",
            _resampled([_mean((1 / each[ranked]).mean(axis=1), weights[ranked]) for each in ranks], len(ranked)),
        )


def _mean(values: Scores, weights: Scores) -> Statistic:
    if (weights == 1).all():
        return lambda drawn: values @ drawn / len(values)
    return lambda drawn: (values * weights) @ drawn / (weights @ drawn)


def _precision(labels: Mask, scores: Scores) -> Statistic:
    """Only how many facts lie between the scores of two true ones matters."""
    thresholds = np.unique(-scores[labels])
    band, shape = thresholds.searchsorted(-scores), (len(thresholds) + 1, len(scores))
    every, true = (sparse.csc_array((w, band, np.arange(len(scores) + 1)), shape) for w in (labels | True, labels))

    def statistic(drawn: np.ndarray) -> Scores:
        hits, accepted = true @ drawn, (every @ drawn).cumsum(axis=0)
        with np.errstate(invalid="ignore"):  # a resample may hold no true fact
            return np.asarray((hits * hits.cumsum(axis=0) / accepted.clip(min=1)).sum(axis=0) / hits.sum(axis=0))

    return statistic


def _resampled(statistics: list[Statistic], size: int) -> Scores:
    random, resamples = np.random.default_rng(0), min(max(_MOST_DRAWS // size, FEWEST_RESAMPLES), MOST_RESAMPLES)
    pieces, at_once = [[statistic(np.ones((size, 1))) for statistic in statistics]], max(_DRAWS_AT_ONCE // size, 1)
    for start in range(0, resamples, at_once):
        count = min(at_once, resamples - start)
        cells = random.integers(size, size=(count, size)) + size * np.arange(count)[:, None]
        drawn = np.ascontiguousarray(np.bincount(cells.ravel(), minlength=cells.size).reshape(count, size).T, float)
        pieces.append([statistic(drawn) for statistic in statistics])
    return np.hstack(pieces)


def _summary(samples: Scores, size: int) -> tuple[float, float, float, float]:
    resampled = np.sort(samples[1:][~np.isnan(samples[1:])]).round(12)
    tail = int(0.025 * len(resampled))
    low, high = (resampled[tail], resampled[-1 - tail]) if size > 1 and len(resampled) else (np.nan, np.nan)
    p = min(2 * (min((resampled <= 0).sum(), (resampled >= 0).sum()) + 1) / (len(resampled) + 1), 1)
    return samples[0], low, high, p if size >= FEWEST and len(resampled) else np.nan
