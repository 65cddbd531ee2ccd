import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from neurosym.data.facts import Facts, Vocabulary
from neurosym.data.splits import Split
from neurosym.evaluation.claims import precision_on_valid

VOCABULARY = Vocabulary(pd.Index([f"{n:04}" for n in range(2000)], dtype=object), pd.Index(["q", "r"], dtype=object))


def facts(objects, label=True, relation=1):
    ids = np.array([[0, relation, each] for each in objects], dtype=np.int64).reshape(-1, 3)
    return Facts(VOCABULARY, ids, np.full(len(ids), label))


TRUE_ONLY = Split(facts(range(100)), facts(range(100, 200)), facts(range(200, 500)))


def test_with_false_facts_right_counts_against_wrong():
    train = Facts.join([facts(range(50)), facts(range(50, 100), False)])
    split = Split(train, Facts.join([facts(range(100, 110)), facts(range(110, 120), False)]), TRUE_ONLY.test)
    claims = Facts.join([facts(range(112)), facts(range(115, 700), False), facts([100])])
    found, exact = precision_on_valid(claims, split), binomtest(15, 17).proportion_ci()
    assert (found.right, found.tried, found.refuted) == (15, 17, False)
    assert (found.value, found.low, found.high) == pytest.approx((15 / 17, exact.low, exact.high))


def test_with_true_facts_alone_valid_sees_its_share():
    half_right = facts([*range(50), *range(100, 125), *range(200, 275), *range(500, 600)])
    found = precision_on_valid(half_right, TRUE_ONLY)
    assert (found.right, found.tried, found.value, found.refuted) == (25, 50, 0.5, False)
    assert precision_on_valid(half_right, replace(TRUE_ONLY, withheld=facts(range(1000, 1100)))).tried == 40


@pytest.mark.parametrize(("wrong", "refuted"), [(5, False), (200, True)])
def test_it_takes_enough_claims_to_refute(wrong, refuted):
    assert precision_on_valid(facts(range(500, 500 + wrong)), TRUE_ONLY).refuted is refuted


def test_the_interval_covers_the_true_precision():
    random, claims, covered = np.random.default_rng(0), facts(range(100, 300)), 0
    for _ in range(200):
        held_out = random.permutation([*range(100, 220), *range(1000, 1280)])
        found = precision_on_valid(claims, replace(TRUE_ONLY, valid=facts(held_out[:100]), test=facts(held_out[100:])))
        covered += found.low <= 0.6 <= found.high
    assert covered >= 190


def test_a_denial_falls_to_one_fact_of_valid_and_to_none_of_test():
    assert precision_on_valid(facts(range(199, 2000), False), TRUE_ONLY).refuted
    untried = precision_on_valid(facts(range(200, 2000), False), TRUE_ONLY)
    assert not untried.refuted and math.isnan(untried.value) and math.isnan(untried.high)


def test_no_claims_have_no_precision():
    found = precision_on_valid(facts([]), TRUE_ONLY)
    assert (found.right, found.tried, found.refuted) == (0, 0, False) and math.isnan(found.value)


def test_valid_says_nothing_of_linked_pairs_if_it_was_made_without_them():
    twice = Facts.join([facts(range(100)), facts(range(100), relation=0), facts(range(600, 800), relation=0)])
    split, linked = replace(TRUE_ONLY, train=twice), facts(range(600, 800))
    assert precision_on_valid(linked, split).tried == 0
    assert precision_on_valid(linked, replace(split, valid=facts([*range(100, 199), 600]))).refuted


def test_sampled_false_facts_in_valid_do_not_hide_wrong_claims():
    split = replace(TRUE_ONLY, valid=Facts.join([TRUE_ONLY.valid, facts(range(1500, 1600), False)]))
    found = precision_on_valid(facts([*range(100, 105), *range(500, 695)]), split)
    assert (found.right, found.tried, found.refuted) == (5, 50, True)
