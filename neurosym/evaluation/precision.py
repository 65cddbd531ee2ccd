"""Average precision."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosym.data.facts import Mask


def average_precision(labels: Mask, scores: NDArray[np.floating[Any]]) -> float:
    """The mean, over true facts, of the precision among all that score at least as high.

    Tied scores form one threshold. It is NaN unless there are both true and false facts.
    """
    if labels.all() or not labels.any():
        return math.nan
    every, true = np.sort(scores), np.sort(scores[labels])
    return float(np.mean((len(true) - true.searchsorted(true)) / (len(every) - every.searchsorted(true))))
