"""How many facts are scored against all entities, and the sample of test facts that stands for all of a large graph."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts, Ids, Scores, Vocabulary
from neurosym.settings import SampleSize

MOST_PAIRS = 10**9  # true test facts × entities. YAGO3-10 has 616 million
FEWEST_RANKED = 2000
_Z = 1.96


class SampleRecord(TypedDict):
    ranked: int
    of: int
    """The true test facts."""
    mrr: dict[str, list[float]]
    """By predictor: the estimate for all of them, and the ends of its 95% interval."""


def affordable(vocabulary: Vocabulary) -> int:
    """How many facts to rank at the most, so that the work grows no faster than the graph."""
    return max(MOST_PAIRS // len(vocabulary.entities), FEWEST_RANKED)


def rank_weights(test: Facts, size: SampleSize, seed: int) -> Scores:
    """How many true test facts each one stands for in the ranks. It is 0 for one that is not ranked."""
    true, weights = np.flatnonzero(test.labels), test.labels.astype(float)
    most = len(true) if size == "all" else size or affordable(test.vocabulary)
    if most < len(true):
        weights[true] = _drawn(_strata(test.relations[true], most), most, seed)
    return weights


def _strata(relations: Ids, most: int) -> Ids:
    """The relations, from the largest. Where there are too many for the sample, the smallest share a stratum."""
    places = np.argsort(np.argsort(-np.bincount(relations), kind="stable"))
    return np.asarray(places[relations].clip(max=most // 2))


def _drawn(strata: Ids, most: int, seed: int) -> Scores:
    """Half of the sample is shared out evenly, for the small relations, and half by size, for the whole."""
    sizes, order = np.bincount(strata), np.random.default_rng([seed, most]).permutation(len(strata))
    shares = 1 / len(sizes) + sizes / len(strata)
    turns = pd.Series(order).groupby(strata[order]).cumcount().to_numpy() / shares[strata[order]]
    rows = order[np.lexsort((strata[order], turns))[:most]]
    weights = np.zeros(len(strata))
    weights[rows] = (sizes / np.bincount(strata[rows]))[strata[rows]]
    return weights


def wilson(share: float, size: float) -> tuple[float, float]:
    """A 95% interval. Values between 0 and 1 vary no more than a share does, so it holds for an MRR and an AUC too."""
    spread = _Z**2 / size
    centre, half = share + spread / 2, np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return max((centre - half) / (1 + spread), 0.0), min((centre + half) / (1 + spread), 1.0)


def sampling_interval(mean: float, weights: Scores) -> tuple[float, float]:
    """For the mean of all that a weighted sample stands for. It has no width where everything was drawn."""
    uncertain = (weights * (weights - 1)).sum()
    return wilson(mean, weights.sum() ** 2 / uncertain) if uncertain else (mean, mean)


def sample_record(weights: Scores, metrics: pd.DataFrame) -> SampleRecord | None:
    """None where every true test fact is ranked."""
    if weights.max() <= 1:
        return None
    overall = metrics[metrics["relation"].isna() & (metrics["subset"] == "all")]
    table = overall.pivot(index="predictor", columns="metric", values="value")[["mrr", "mrr_low", "mrr_high"]].dropna()
    mrr = dict(zip(table.index, table.to_numpy().tolist(), strict=True))
    return {"ranked": int(np.count_nonzero(weights)), "of": round(weights.sum()), "mrr": mrr}


def sample_sentences(sample: SampleRecord, names: Sequence[str], facts: str = "true test facts") -> str:
    """With the intervals of these predictors."""
    sentences = [
        f"The ranks are of a sample of {sample['ranked']:,} of the {sample['of']:,} {facts}, drawn by relation."
    ]
    for name, (mrr, low, high) in sample["mrr"].items():
        if name in names:
            sentences.append(
                f"On all of them, {name} has an MRR of about {mrr:.3f} (95% interval {low:.3f} to {high:.3f})."
            )
    return " ".join([*sentences, "To rank more, use --test-facts."])
