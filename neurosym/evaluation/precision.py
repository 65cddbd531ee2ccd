"""Average precision, and the threshold that turns scores into yes or no."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosym.data.facts import Mask, Scores


def average_precision(labels: Mask, scores: NDArray[np.floating[Any]]) -> float:
    """The mean, over true facts, of the precision among all that score at least as high.

    Tied scores form one threshold. It is NaN unless there are both true and false facts.
    """
    if labels.all() or not labels.any():
        return math.nan
    return float(precision_by_recall(labels, scores).mean())


def precision_by_recall(labels: Mask, scores: NDArray[np.floating[Any]]) -> Scores:
    """The precision at the score of each true fact, from the highest down."""
    every, true = np.sort(scores), np.sort(scores[labels])
    return ((len(true) - true.searchsorted(true)) / (len(every) - every.searchsorted(true)))[::-1]


def best_threshold(labels: Mask, scores: NDArray[np.floating[Any]]) -> float:
    """The threshold with the highest F1, halfway between two scores. There must be two different ones."""
    levels, level = np.unique(scores, return_inverse=True)
    accepted, true = (np.bincount(level, weights)[::-1].cumsum()[::-1] for weights in (None, labels))
    return _below(levels, 1 + int(np.argmax((true / (accepted + labels.sum()))[1:])))


def threshold_for_share(scores: NDArray[np.floating[Any]], share: float) -> float:
    """The threshold that comes nearest to accepting this share. There must be two different scores."""
    levels, sizes = np.unique(scores, return_counts=True)
    return _below(levels, 1 + int(np.argmin(abs(sizes[::-1].cumsum()[::-1] / len(scores) - share)[1:])))


def _below(levels: NDArray[np.floating[Any]], accepted: int) -> float:
    lower, upper = levels[accepted - 1 : accepted + 1]
    return float(max(lower / 2 + upper / 2, np.nextafter(lower, np.inf)))
