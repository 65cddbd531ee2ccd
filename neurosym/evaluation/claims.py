"""How often derived facts are right, as far as valid can show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from neurosym.data.facts import Facts, Ids, Mask
from neurosym.data.splits import Split
from neurosym.evaluation.linked import Linked, avoids_links
from neurosym.rules.confidence import labelled_relations

TAIL = 0.025  # on each side of an interval
LEAST_PRECISION = 0.5


@dataclass(frozen=True)
class Precision:
    """The share of some claims that are right, with its 95% interval. It is NaN where valid can say nothing."""

    right: int
    tried: float
    """How many valid would confirm, on average, if all were right."""
    value: float
    low: float
    high: float
    refuted: bool
    """Valid shows that most are wrong, or it holds more of the facts that they deny than it confirms claims."""


def precision_on_valid(claims: Facts, split: Split) -> Precision:
    """The claims must be derived without valid. Those that train holds are ignored."""
    claims = claims.distinct()
    return precision_by_group(claims, np.zeros(len(claims), np.int64), 1, split)[0]


def precision_by_group(claims: Facts, groups: Ids, size: int, split: Split) -> list[Precision]:
    """For each of `size` groups of distinct claims.

    Where train and valid have false facts of a relation, the claims that valid holds are right or wrong. Elsewhere a
    true claim is right if it is held out, of which valid sees its share. A denial counts only if valid holds it.
    """

    def total(rows: Mask) -> Ids:
        return np.bincount(groups[rows & is_new], minlength=size)

    valid, is_new = split.valid, ~claims.among(split.train)
    is_true, is_false = claims.among(valid[valid.labels]), claims.among(valid[~valid.labels])
    is_labelled = (labelled_relations(split.train) & labelled_relations(valid))[claims.relations]
    is_sought = claims.labels & ~is_labelled
    right = total(np.where(claims.labels, is_true, is_false))
    contradicted = total(~is_labelled & np.where(claims.labels, is_false, is_true))
    checked = total(~is_sought & (is_true | is_false))
    sought = total(is_sought & ~never_held_out(claims, split))
    held_out = sum(int(part.labels.sum()) for part in (valid, split.test, split.withheld) if part)
    tried = checked + sought * valid.labels.sum() / max(held_out, 1)

    cases = checked + sought
    rates = np.stack([right / cases.clip(min=1), *_interval(right, cases)])
    value, low, high = np.minimum(rates * cases / np.where(tried > 0, tried, np.nan), 1)
    refuted = (high < LEAST_PRECISION) | (contradicted > right)
    columns = (right, tried, value, low, high, refuted)
    return [Precision(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def never_held_out(claims: Facts, split: Split) -> Mask:
    """Some benchmarks, such as FB15k-237, hold out no fact whose two ends are linked in train."""
    return Linked(split.train).holds(claims) if avoids_links(split.train, split.valid) else np.zeros(len(claims), bool)


def _interval(right: Ids, cases: Ids) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Clopper and Pearson's. Cases with unequal chances vary less than it assumes, so it covers them too."""
    low = np.where(right > 0, betaincinv(right, cases - right + 1, TAIL), 0)
    return low, np.where(right < cases, betaincinv(right + 1, cases - right, 1 - TAIL), 1)
