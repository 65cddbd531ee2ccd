"""A rule's confidence, as `rules check`, `rules detect` and `rules mine` all count it."""

import numpy as np
from numpy.typing import ArrayLike

from neurosym.data.facts import Facts, Mask, Scores

LEAST_FALSE_SHARE = 0.05


def labelled_relations(facts: Facts) -> Mask:
    """Those for which an unobserved fact counts neither way. With hardly any false facts, it counts as not true."""
    size = len(facts.vocabulary.relations)
    every, false = (np.bincount(chosen.relations, minlength=size) for chosen in (facts, facts[~facts.labels]))
    return np.asarray((false > 0) & (false >= LEAST_FALSE_SHARE * every))


def tried(support: ArrayLike, denied: ArrayLike, derived: ArrayLike, labelled: ArrayLike) -> np.ndarray:
    """How many of the derived facts count."""
    return np.where(labelled, np.add(support, denied), derived)


def confidence(support: ArrayLike, cases: ArrayLike, visibility: ArrayLike = 1.0) -> Scores:
    """NaN without cases. `visibility` allows for true facts that are known to be held out."""
    return np.asarray(np.minimum(np.divide(support, np.where(np.greater(cases, 0), cases, np.nan) * visibility), 1))
