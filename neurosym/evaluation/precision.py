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
    best = 1 + int(np.argmax((true / (accepted + labels.sum()))[1:]))
    return float(max(levels[best - 1] / 2 + levels[best] / 2, np.nextafter(levels[best - 1], np.inf)))
