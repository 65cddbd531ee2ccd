import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, f1_score

from neurosym.evaluation.intervals import differences
from neurosym.evaluation.precision import best_threshold

SIZE = 400


def table(labels, **columns_by_predictor):
    common = {"relation": "r", "label": labels, "verdict": "unknown", "unseen": False, "accepted": True, "score": 0.0}
    parts = [pd.DataFrame(common | {"predictor": name} | columns) for name, columns in columns_by_predictor.items()]
    return differences(pd.concat(parts).astype({"accepted": "boolean"})).iloc[0]


def test_mrr_agrees_with_the_paired_t_test():
    first, second = np.random.default_rng(0).integers(1, [[[6]], [[7]]], size=(2, SIZE, 2))
    ranks = {name: {"head_rank": each[:, 0], "tail_rank": each[:, 1]} for name, each in (("a", first), ("b", second))}
    found, expected = table(np.ones(SIZE, bool), **ranks), stats.ttest_rel((1 / first).mean(1), (1 / second).mean(1))
    assert found["difference"] == pytest.approx((1 / first).mean() - (1 / second).mean())
    assert (found["low"], found["high"]) == pytest.approx(tuple(expected.confidence_interval()), abs=0.004)
    assert found["p"] == pytest.approx(expected.pvalue, abs=0.02)


def test_ap_agrees_with_scipys_bootstrap():
    random = np.random.default_rng(0)
    labels = random.random(SIZE) < 0.3
    first, second = ((labels + random.normal(0, noise, SIZE)).round(1) for noise in (0.6, 0.9))

    def gap(labels, first, second):
        return average_precision_score(labels, first) - average_precision_score(labels, second)

    expected = stats.bootstrap(
        (labels, first, second), gap, paired=True, n_resamples=1000, method="percentile", rng=random
    )
    found = table(labels, a={"score": first}, b={"score": second})
    assert found["difference"] == pytest.approx(gap(labels, first, second))
    assert (found["low"], found["high"]) == pytest.approx(tuple(expected.confidence_interval), abs=0.015)


def test_equal_predictors_do_not_differ():
    scores = {"score": np.arange(SIZE) % 7}
    assert table(np.arange(SIZE) % 3 == 0, a=scores, b=scores)[["difference", "low", "high", "p"]].tolist() == [
        0,
        0,
        0,
        1,
    ]


def test_the_threshold_has_the_best_f1():
    random = np.random.default_rng(1)
    labels = random.random(60) < 0.4
    scores = (labels + random.normal(size=60)).round(1)
    best = max(f1_score(labels, scores > level) for level in scores)
    assert f1_score(labels, scores >= best_threshold(labels, scores)) == best
