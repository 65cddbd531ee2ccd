import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression

import neurosym
from neurosym import Splitting, Training
from neurosym.evaluation.predictor import Queries
from neurosym.models.hybrid import blending
from neurosym.models.hybrid.blending import Examples
from neurosym.models.hybrid.signals import Signals

WEAK = Training(rank=2, epochs=4, max_length=2)


def test_it_follows_every_verdict_of_the_given_rules(graph, write):
    """These rules are wrong, so neither part would agree with them."""
    rules = write("odd.lp", 'near("e0_0","e7_3").\n-near("e1_0",Y) :- next("e0_0",Y).\n')
    neurosym.train(graph(), "hybrid", rules=rules, training=WEAK, out="model")
    rules.unlink()
    first = neurosym.predict("model", "near", subject="e0_0", top=1, new=True)
    assert first[["object", "given rules"]].to_numpy().tolist() == [["e7_3", "true"]]
    every = neurosym.predict("model", "near", subject="e1_0", top=60)
    assert every["given rules"].iloc[-1] == "false"
    assert every["given rules"].map({"true": 0, "unknown": 1, "false": 2}).is_monotonic_increasing


def test_a_rule_with_a_confidence_gives_no_verdict(graph, write):
    rules = write("mined.lp", "near(X,Y) :- next(X,Y), X != Y.  % confidence 1.0, support 50\n")
    model = neurosym.train(graph(), "hybrid", rules=rules, training=WEAK)
    assert "given rules" not in neurosym.predict(model, "near", subject="e0_0")


def test_the_parts_add_up_to_the_score(graph):
    model = neurosym.train(graph(), "hybrid", training=WEAK, out="model")
    found = neurosym.predict("model", "next", object="e3_1", top=60)
    assert found[["embedding", "graph", "mined", "paths"]].sum(axis=1).to_numpy() == pytest.approx(
        found["score"], abs=1e-3
    )
    assert ":-" in found["why"][0]
    queries = Queries(model.predictor.vocabulary, 1, np.arange(60), "head")
    assert np.array_equal(neurosym.load_model("model").score_candidates(queries), model.score_candidates(queries))
    signals, weights = Signals(model.predictor.parts, queries), np.linspace(-1, 1, 14)
    assert signals.weighed(weights) == pytest.approx(signals.at(*np.indices((60, 60))) @ weights, abs=1e-4)


def test_the_report_shows_what_it_closes(graph, write):
    run = neurosym.compare(graph(), write("near.lp", "symmetric(near)."), "hybrid", training=WEAK, out="run")
    overall = run.table("mrr", "all").iloc[-1]
    assert overall["hybrid"] > max(overall["complex"] + 0.1, overall["mined-rules"] - 0.02)
    assert run.closed().loc["near", "closed"] == pytest.approx(1)
    assert "closes 100%" in repr(run)
    assert neurosym.load_model("run/models/hybrid").name == "hybrid"


def test_its_probabilities_are_calibrated():
    """A fact repeats its reverse, but for one in five."""
    random = np.random.default_rng(0)
    upper = np.triu(random.random((70, 70)) < 0.3, 1)
    labels = (upper | upper.T) ^ (random.random((70, 70)) < 0.1)
    s, o = np.nonzero(~np.eye(70, dtype=bool))
    frame = pd.DataFrame({"subject": s, "relation": "r", "object": o, "label": labels[s, o]})
    model = neurosym.train(frame, "hybrid", split=Splitting("random", 0.6), training=WEAK)
    test = model.split.test
    chances = model.score(test)
    assert chances.std() > 0.1
    for chosen in (chances < 0.5, chances >= 0.5):
        assert chances[chosen].mean() == pytest.approx(test.labels[chosen].mean(), abs=0.08)


def test_a_choice_of_two_is_a_logistic_regression():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 3)).astype(np.float32)
    y = random.random(300) < 1 / (1 + np.exp(-x @ [1, -2, 0]))
    signals = np.stack([0 * x, np.where(y[:, None], -x, x)], axis=1)
    examples = Examples(signals, np.zeros((300, 2), np.float32), np.zeros(300, int), floor=0)
    expected = LogisticRegression(C=0.5, fit_intercept=False).fit(x, y).coef_[0]
    assert examples.fitted(np.zeros(3), 2.0) == pytest.approx(expected, abs=0.01)
    floored, at = Examples(signals, examples.offsets, examples.groups, floor=0.2), np.array([0.5, 0.1, -0.3])
    assert floored.loss(at)[1] == pytest.approx(approx_fprime(at, lambda w: floored.loss(w)[0], 1e-3), abs=0.1)


def test_on_a_symmetric_star_it_does_not_rank_the_loop_of_the_hub_first(write):
    out, back = ([form.format(n) for n in range(1200)] for form in ("hub r leaf{}\n", "leaf{} r hub\n"))
    for part, lines in (("train", out + back[200:]), ("valid", back[:100]), ("test", back[100:200])):
        write(f"star/{part}.txt", "".join(lines))
    model = neurosym.train("star", "hybrid", training=Training(rank=8, epochs=2, max_length=1))
    assert neurosym.predict(model, "r", object="hub", new=False, top=1)["subject"][0] != "hub"
    assert model.record["test"]["mrr"] > 0.95


def test_a_blend_that_fails_on_validation_gives_way_to_the_best_part(graph, monkeypatch):
    monkeypatch.setattr(blending, "blend", lambda examples, size: np.zeros((size, 14)))
    run = neurosym.compare(graph(), models="hybrid", training=WEAK)
    overall = run.table("mrr", "all").iloc[-1]
    assert overall["hybrid"] == pytest.approx(max(overall["paths"], overall["mined-rules"]), abs=0.02)
    assert any("alone, which did better" in note for note in run.record["notes"])


def test_only_a_part_that_tells_the_answer_shows_a_gain():
    signals = np.random.default_rng(0).normal(size=(600, 10, 14)).astype(np.float32)
    signals[:, 0, 13] += 2
    examples = Examples(signals, np.zeros((600, 10), np.float32), np.zeros(600, int), floor=0)
    assert blending.gain_from("paths", examples) > 0.5
    assert blending.gain_from("mined", examples) < 0.002
