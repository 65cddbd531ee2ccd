"""Random relations with given properties and as many true facts as false ones."""

import numpy as np
import pandas as pd

from neurosym.data.facts import Mask
from neurosym.data.formats.published import matrix_facts
from neurosym.data.properties import COMBINATIONS, Combination
from neurosym.settings import check_range

ENTITIES = 50  # with fewer, the diagonal alone tips a reflexive tournament by more than 1%
IMBALANCE = 0.01


def generate_relation(combination: Combination, entities: int, seed: int) -> pd.DataFrame:
    """The diagonal is left unobserved unless the relation is reflexive or irreflexive."""
    check_range("--entities", entities, ENTITIES, 2000)
    random = np.random.default_rng([seed, COMBINATIONS.index(combination)])
    while True:
        signs = np.where(_candidate(combination, entities, random), 1, -1)
        np.fill_diagonal(signs, ("reflexive" in combination) - ("irreflexive" in combination))
        if abs(signs.sum()) <= 2 * IMBALANCE * np.count_nonzero(signs):
            return matrix_facts(signs, "_".join(combination))


def _candidate(combination: Combination, size: int, random: np.random.Generator) -> Mask:
    if "transitive" not in combination:
        upper = np.triu(random.random((size, size)) < 0.5, 1)
        return upper | (upper.T if "symmetric" in combination else np.tril(~upper.T, -1))
    # Closing a dense random relation under transitivity makes it all true, so these are built to have it.
    if "antisymmetric" in combination:
        places = random.permutation(size)
        return np.less.outer(places, places)
    if "symmetric" in combination:
        classes = np.where(random.random(size) < random.uniform(0.6, 0.75), 0, random.integers(1, 10, size))
        return np.equal.outer(classes, classes)
    # A preorder with ties and with pairs that it cannot compare: one point dominates another.
    x = random.integers(0, 10, size)
    y = x + random.integers(0, random.integers(2, 8), size)
    return np.asarray(np.less_equal.outer(x, x) & np.less_equal.outer(y, y))
