import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score

import neurosym
from neurosym import UserError
from neurosym.evaluation import ranking
from neurosym.evaluation.precision import average_precision
from neurosym.evaluation.ranking import Answers, chance_mrr, filtered_ranks


class Lookup:
    def __init__(self, table):
        self.table = table

    def score(self, triples):
        return self.table[tuple(triples.ids.T)]


@pytest.fixture
def data(graph):
    return neurosym.load_data(graph())


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_average_precision_agrees_with_scikit_learn(levels):
    random = np.random.default_rng(levels)
    labels, scores = random.random(300) < 0.2, random.integers(levels, size=300).astype(float)
    assert average_precision(labels, scores) == pytest.approx(average_precision_score(labels, scores))


@pytest.mark.parametrize("labels", [[], [True], [False, False]])
def test_average_precision_needs_both_labels(labels):
    assert np.isnan(average_precision(np.array(labels, dtype=bool), np.zeros(len(labels))))


@pytest.mark.parametrize("at_once", [100, 2**22])
def test_ranks_agree_with_scipy(data, monkeypatch, at_once):
    monkeypatch.setattr(ranking, "SCORES_AT_ONCE", at_once)
    monkeypatch.setattr(ranking, "FEWEST_QUERIES", 1)
    table = np.random.default_rng(0).integers(8, size=(60, 2, 60)).astype(float)
    known = set(map(tuple, data.facts.ids))
    expected = []
    for s, r, o in data.parts["test"].ids:
        heads = [table[s, r, o]] + [table[e, r, o] for e in range(60) if (e, r, o) not in known]
        tails = [table[s, r, o]] + [table[s, r, e] for e in range(60) if (s, r, e) not in known]
        expected.append([rankdata(np.negative(scores))[0] for scores in (heads, tails)])
    assert filtered_ranks("m", Lookup(table), data.parts["test"], Answers(data.facts)).tolist() == expected


def test_a_constant_model_ranks_in_the_middle(data):
    ranks = filtered_ranks("m", Lookup(np.zeros((60, 2, 60))), data.parts["test"], Answers(data.facts))
    assert set(ranks.ravel()) == {(57 + 1) / 2, (56 + 1) / 2}  # 4 or 5 answers are known, one of them the test's


def test_chance_is_what_random_scores_get(data):
    random, test, known = np.random.default_rng(0), data.parts["test"], Answers(data.facts)
    drawn = [1 / filtered_ranks("m", Lookup(random.random((60, 2, 60))), test, known) for _ in range(100)]
    assert chance_mrr(test, known) == pytest.approx(np.mean(drawn), rel=0.07)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_score_that_is_not_finite_is_an_error(data, bad):
    table = np.zeros((60, 2, 60))
    table[:, :, 7] = bad
    with pytest.raises(UserError, match="not a finite number"):
        filtered_ranks("m", Lookup(table), data.parts["test"], Answers(data.facts))
