import numpy as np
import pandas as pd
import pytest
import torch

import neurosym
from neurosym import Splitting, Training, UserError
from neurosym.models.embeddings import recipes, training
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.formulas.classic import ComplEx


@pytest.mark.parametrize(
    ("model", "how", "least"),
    [("complex", Splitting(), 0.97), ("rescal", Splitting(), 0.97), ("rescal", Splitting("family", 0.1), 0.9)],
)
def test_defaults_on_the_published_families(published, model, how, least):
    trained = neurosym.train(published, model, split=how)
    assert trained.record["choices"]["regime"] == "blocks"
    assert trained.record["test"]["ap"] >= least


def test_the_search_narrows_around_the_best_penalty():
    split, attempts, going = neurosym.load_data("properties/symmetric").split(None, 0), training.Attempts(), {}

    def note() -> None:
        [descent] = attempts.descents
        leader = max(descent.trials.values(), key=lambda trial: trial.quality).weighting
        places = [recipes.LAMBDAS.index(each.penalty) for each in (leader, *descent.failures)]
        going[descent.epochs] = [abs(place - places[0]) for place in places[1:]]

    material, how = training.Material(split.train, split.valid), recipes.Settings(rank=5, epochs=100)
    training.fit(ComplEx(), material, how, 0, attempts=attempts, save=note)
    assert len(going[60]) == 8 and max(going[80]) == 2


def test_transe_keeps_unit_entities_and_chooses_its_norm():
    trained = neurosym.train("properties/symmetric", "transe")
    assert trained.predictor.weights["e"].norm(dim=-1).numpy() == pytest.approx(1, abs=1e-5)
    assert trained.record["choices"]["norm"] in (1, 2)
    assert trained.record["choices"]["lambda"] is None


def test_the_paper_protocol_learns_an_order():
    trained = neurosym.train("properties/antisymmetric-transitive", training=Training(rank=5, protocol="paper"))
    assert trained.record["training"]["batches"] == 10
    assert trained.record["choices"]["epochs"] % 50 == 0
    assert trained.record["test"]["ap"] > 0.98


def test_sparse_labelled_data_takes_minibatches():
    ends = np.random.default_rng(0).integers(1000, size=(2, 15_000))
    frame = pd.DataFrame({"subject": ends[0], "relation": "r", "object": ends[1], "label": ends[0] % 2 == ends[1] % 2})
    trained = neurosym.train(frame, "distmult", training=Training(rank=4))
    assert trained.record["choices"]["regime"] == "minibatches"
    assert trained.record["test"]["ap"] > 0.95


@pytest.mark.parametrize("regime", ["one against all", "shared negatives"])
@pytest.mark.parametrize("model", sorted(set(MODELS) - {"f"}))
def test_every_model_learns_to_rank(graph, monkeypatch, model, regime):
    if regime == "shared negatives":
        monkeypatch.setattr(recipes, "MOST_FOR_ONE_AGAINST_ALL", 0)
        monkeypatch.setattr(recipes, "STEPS_PER_CHECK", 5)
    trained = neurosym.train(graph(), model, training=Training(rank=16))
    assert trained.record["choices"]["regime"] == regime
    assert trained.record["test"]["mrr"] > 0.25  # chance is 0.08


def test_f_stores_only_observed_pairs_and_is_called_near_chance(graph):
    trained = neurosym.train(graph(), "f", training=Training(rank=4))
    ids = trained.split.train.ids
    assert len(trained.predictor.pair_keys) == len({*map(tuple, ids[:, ::2]), *map(tuple, ids[:, ::-2])})
    assert "near chance" in neurosym.train("properties/symmetric", "f").record["notes"][0]


def test_false_facts_in_valid_and_test_alone_give_ranks_and_ap(graph, write):
    folder = graph()
    write(folder / "valid_negatives.txt", "".join(f"e0_{i}\tnear\te5_0\n" for i in range(5)))
    write(folder / "test_negatives.txt", "".join(f"e1_{i}\tnear\te7_0\n" for i in range(5)))
    test = neurosym.train(folder, training=Training(rank=16)).record["test"]
    assert test["ap"] > 0.98
    assert test["mrr"] > 0.5


def test_the_time_budget_stops_training(graph):
    record = neurosym.train(graph(), training=Training(time_budget=0.001)).record
    assert record["choices"]["epochs"] == 1
    assert "--time-budget" in record["notes"][-1]


def test_what_cannot_be_trained(graph):
    with pytest.raises(UserError, match="needs false facts"):
        neurosym.train(graph(), training=Training(protocol="paper"))
    if not torch.cuda.is_available():
        with pytest.raises(UserError, match="no CUDA device"):
            neurosym.train("graph", training=Training(device="cuda"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("data", ["graph", "properties/joint"])
def test_a_model_trained_on_cuda_opens_on_the_cpu(graph, data, model):
    graph()
    trained = neurosym.train(data, model, training=Training(rank=8, device="cuda"), out="m")
    test = trained.split.test
    assert neurosym.load_model("m", "cpu").score(test) == pytest.approx(trained.score(test), abs=1e-3)
