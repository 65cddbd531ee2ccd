import numpy as np
import pandas as pd
import pytest
import torch

import neurosym
from neurosym import Splitting, Training, UserError
from neurosym.models.embeddings import entrants, recipes, training
from neurosym.models.embeddings.devices import one_thread
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.formulas.classic import ComplEx
from neurosym.models.embeddings.plans import plans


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
        [descent] = attempts.descents.values()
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
        monkeypatch.setattr(entrants, "MOST_FOR_ONE_AGAINST_ALL", 0)
        monkeypatch.setattr(entrants, "STEPS_PER_CHECK", 5)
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


def material(data):
    split = neurosym.load_data(data).split()
    return training.Material(split.train, split.valid)


def test_only_the_winner_of_the_race_goes_on(graph):
    attempts, seen = training.Attempts(), {}

    def note() -> None:
        seen.update({(n, each.epochs): each.best.quality for n, each in attempts.descents.items()})

    how, facts = recipes.Settings(rank=8), material(graph())
    every = [plan.recipe for plan in plans(MODELS["atte"], facts, how) if not plan.recipe.is_floor]
    fitted = training.fit(MODELS["atte"], facts, how, 0, attempts=attempts, save=note)
    at_the_line = [seen[number, recipe.race] for number, recipe in enumerate(every)]
    winner = at_the_line.index(max(at_the_line))
    assert len(set(at_the_line)) == 3
    assert {number for number, epochs in seen if epochs > every[0].race} == {winner}
    assert fitted.choices["recipe"] == every[winner].name


def test_a_model_keeps_up_with_popularity_where_nothing_else_can_be_learned():
    random = np.random.default_rng(0)
    users, items = random.integers(500, size=5000), random.zipf(1.3, size=5000) % 400
    frame = pd.DataFrame({"subject": users, "relation": "likes", "object": items + 1000}).drop_duplicates()
    trained = neurosym.train(frame.astype(str))
    assert trained.record["choices"]["recipe"] == "common start"
    assert trained.record["test"]["mrr"] > 0.95 * neurosym.train(frame.astype(str), "popularity").record["test"]["mrr"]


def test_it_does_so_on_labelled_data_too():
    random = np.random.default_rng(0)
    users, items = random.integers(400, size=3000), random.integers(60, size=3000)
    frame = pd.DataFrame({"subject": users, "relation": "likes", "object": items + 1000}).astype(str)
    frame = frame.assign(label=random.random(3000) < items / 60).drop_duplicates(["subject", "object"])
    trained = neurosym.train(frame, "distmult")
    assert trained.record["choices"]["recipe"] == "smoothed labels"
    assert trained.record["test"]["ap"] > neurosym.train(frame, "popularity").record["test"]["ap"] - 0.02


def test_a_short_time_budget_lowers_the_rank_and_the_validation_and_leaves_out_the_race():
    ends = np.random.default_rng(0).integers(20_000, size=(2, 60_000))
    facts = material(pd.DataFrame({"subject": ends[0], "relation": "r", "object": ends[1]}).drop_duplicates())
    free, short, given = (
        [plan.recipe for plan in plans(ComplEx(), facts, how) if not plan.recipe.is_floor]
        for how in (recipes.Settings(), recipes.Settings(time_budget=1), recipes.Settings(rank=200, time_budget=1))
    )
    assert (len(free), len(short), given[0].rank) == (2, 1, 200)
    assert short[0].rank < free[0].rank / 4 and short[0].validated < free[0].validated / 4


@pytest.mark.parametrize("model", ["complex", "almp"])
def test_one_thread_and_two_train_the_same_weights(graph, monkeypatch, model):
    monkeypatch.setattr(entrants, "MOST_FOR_ONE_AGAINST_ALL", 0)
    how, facts, found = recipes.Settings(rank=8, epochs=3, batch=128, negatives=32), material(graph()), []
    for threads in (1, 2):
        with one_thread():
            torch.set_num_threads(threads)
            found.append(training.fit(MODELS[model], facts, how, 0).predictor.weights["e"])
    assert torch.equal(*found)


def test_relation_prediction_can_be_asked_of_any_embedding(graph):
    trained = [
        neurosym.train(graph(), "rescal", training=Training(rank=8, epochs=20, relation_prediction=weight))
        for weight in (0, 1)
    ]
    assert trained[1].record["training"]["relation_prediction"] == 1 and trained[1].record["test"]["mrr"] > 0.25
    assert not torch.equal(*(each.predictor.weights["w"] for each in trained))
