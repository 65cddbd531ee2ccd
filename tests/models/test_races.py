"""What comes after a race, or breaks into it: a resumed run, the final model and an update."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import neurosym
from neurosym import Training
from neurosym.evaluation.learner import Start
from neurosym.models.embeddings import again, entrants, plans, recipes, training
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.learner import EmbeddingLearner, _packed, _unpacked


def material(data):
    split = neurosym.load_data(data).split()
    return plans.Material(split.train, split.valid)


def checkpoints(learner, facts):
    """The result of an undisturbed run, and its state at each check."""
    attempts, saved = training.Attempts(learner.time_budget), []

    def save():
        arrays, state = _packed(attempts)
        saved.append(({name: values.copy() for name, values in arrays.items()}, state))

    return training.fit(learner.model, facts, learner, 0, attempts=attempts, save=save), saved


def assert_resumes_from_every_check(learner, facts):
    undisturbed, saved = checkpoints(learner, facts)
    for checkpoint in saved:
        resumed = training.fit(learner.model, facts, learner, 0, attempts=_unpacked(*checkpoint, learner, facts))
        assert torch.equal(resumed.predictor.weights["e"], undisturbed.predictor.weights["e"])


def test_a_race_resumes_in_each_heat_in_the_floor_and_after_them(graph, monkeypatch):
    monkeypatch.setattr(training, "CLEAR_LEAD", 100)
    learner = EmbeddingLearner(label="atte", model=MODELS["atte"], rank=4, epochs=3)
    assert_resumes_from_every_check(learner, material(graph()))


def test_minibatches_resume_after_replicas_have_stopped(monkeypatch):
    monkeypatch.setattr(recipes, "MINIBATCHES", replace(recipes.MINIBATCHES, epochs_per_check=1, patience=1))
    monkeypatch.setattr(recipes, "NUMBERS_PER_MINIBATCH", 2**13)
    monkeypatch.setattr(plans, "blocks", lambda *_: [])
    ends = np.random.default_rng(0).integers(60, size=(2, 500))
    frame = pd.DataFrame({"subject": ends[0], "relation": "r", "object": ends[1], "label": ends.sum(0) % 3 == 0})
    learner = EmbeddingLearner(label="distmult", model=MODELS["distmult"], rank=4, epochs=50)
    assert_resumes_from_every_check(learner, material(frame))


def test_a_resumed_race_still_says_that_the_budget_cut_a_heat_short(graph, monkeypatch):
    monkeypatch.setattr(entrants, "_affords_a_race", lambda *_: True)
    learner, facts = (
        EmbeddingLearner(label="cp", model=MODELS["cp"], rank=4, epochs=3, time_budget=1e-3),
        material(graph()),
    )
    saved = checkpoints(learner, facts)[1]
    longer = replace(learner, time_budget=600)
    resumed = training.fit(learner.model, facts, longer, 0, attempts=_unpacked(*saved[1], longer, facts))
    assert "--time-budget" in resumed.notes[-1].text


@pytest.mark.parametrize(("ranks_per_second", "weight"), [(1, 0), (1e9, 0.54)])
def test_the_final_model_predicts_relations_only_if_the_tested_one_did(graph, monkeypatch, ranks_per_second, weight):
    monkeypatch.setattr(entrants, "RANKS_PER_SECOND", ranks_per_second)
    monkeypatch.setattr(training._Race, "_leader", 0)
    how, facts = recipes.Settings(rank=8, epochs=30, time_budget=600), material(graph())
    fitted = training.fit(MODELS["complex"], facts, how, 0)
    plan = again._plan(how, facts, Start(fitted.predictor, fitted.choices, facts.train))
    assert plan.recipe.relation_prediction == weight  # 440 facts on 60 entities


def test_an_l1_model_is_updated_on_a_graph_that_has_outgrown_the_l1_forms(graph, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(type(MODELS["transe"]), "variants", lambda model: [replace(model, norm=1)])
        neurosym.train(graph(), "transe", training=Training(rank=8, epochs=3), out="model")
    monkeypatch.setattr(plans, "MOST_FOR_ELEMENTWISE", 10)
    assert neurosym.train("graph", start="model").record["choices"]["norm"] == 1


def test_a_model_that_names_no_recipe_goes_on_with_the_softmax(graph):
    how, facts = recipes.Settings(rank=4, epochs=1), material(graph())
    stored = Start(training.fit(MODELS["atte"], facts, how, 0).predictor, {"lambda": 0.01}, facts.train)
    assert again._plan(how, facts, stored).recipe.name == "softmax"


def test_the_final_model_is_hurried_if_the_tested_one_was(graph, monkeypatch):
    monkeypatch.setattr(entrants, "MOST_FOR_ONE_AGAINST_ALL", 0)
    monkeypatch.setattr(entrants, "RANKS_PER_SECOND", 1)
    how, facts = recipes.Settings(rank=8, epochs=3, time_budget=600), material(graph())
    fitted = training.fit(MODELS["complex"], facts, how, 0)
    plan = again._plan(how, facts, Start(fitted.predictor, fitted.choices, facts.train))
    assert plan.recipe.rate == entrants.HURRIED_RATE != entrants.SHARED_NEGATIVES.rate
