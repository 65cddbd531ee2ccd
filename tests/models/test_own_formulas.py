"""Formulas that a user may write, and none of ours does, against the compiled loops."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import neurosym
from neurosym import Global, Model, PerEntity, PerPair, PerRelation, Training, dot, l1_distance
from neurosym.models.embeddings import pairwise
from neurosym.models.embeddings.optimisers import Optimiser
from neurosym.models.embeddings.plans import Material, plans
from neurosym.models.embeddings.recipes import Settings, Weighting

SHORT = Training(rank=8, epochs=6)


class Sum(Model):
    def tables(self, rank):
        return {"e": PerEntity(rank), "w": PerRelation(rank), "more": PerRelation(rank)}

    def score(self, s, r, o):
        return dot(s.e * (r.w + r.more), o.e)


class Doubled(Sum):
    penalised = False

    def score(self, s, r, o):
        return dot((s.e * r.w).double(), o.e.double())


class WithoutObject(Sum):
    def score(self, s, r, o):
        return dot(s.e * r.w, s.e)


class ScaledPairs(Model):
    def tables(self, rank):
        return {"pair": PerPair(rank), "w": PerRelation(rank), "scale": Global(1, start=(1, 0))}

    def score(self, s, r, o):
        return r.scale[..., 0] * dot(r.w, o.pair)


def test_two_tables_that_are_added_get_the_same_gradient(graph):
    split = neurosym.load_data(graph()).split()
    material = Material(split.train, split.valid)
    regime, start = plans(Sum(), material, Settings(rank=8))[0].prepared(material, 0)
    optimiser = Optimiser(start, replace(regime.recipe, rate=0))
    next(regime.epoch(optimiser, [Weighting(0, 1)], np.random.default_rng(0)))
    assert optimiser.state["w"][0].min() > 0
    assert torch.equal(optimiser.state["w"][0], optimiser.state["more"][0])


def test_a_formula_may_work_in_float64(graph):
    assert neurosym.train(graph(), Doubled(), training=SHORT).record["test"]["mrr"] > 0.2  # chance is 0.08


def test_the_default_type_of_torch_changes_nothing(graph):
    expected = neurosym.train(graph(), training=SHORT).predictor.weights["e"]
    torch.set_default_dtype(torch.float64)
    try:
        found = neurosym.train("graph", training=SHORT).predictor.weights["e"]
    finally:
        torch.set_default_dtype(torch.float32)
    torch.testing.assert_close(found, expected)


def test_a_formula_that_forgets_the_object_ends_near_chance(graph):
    assert "near chance" in neurosym.train(graph(), WithoutObject(), training=SHORT).record["notes"][0]


def test_a_model_of_pairs_finds_its_global_table_when_it_ranks(graph):
    embedding = neurosym.train(graph(), ScaledPairs(), training=SHORT).predictor
    ids = np.array([[0, 1, entity] for entity in range(60)])
    expected = embedding.triple_scores(ids).numpy()
    assert embedding.against_all(np.array([0]), 1, for_subject=False) == pytest.approx(expected, abs=1e-5)


def test_vectors_of_two_lengths_do_not_reach_the_loops():
    a, b = torch.randn(1, 3, 1, 1), torch.randn(1, 1, 5, 4)
    torch.testing.assert_close(l1_distance(a, b), (a - b).abs().sum(-1))
    with pytest.raises(RuntimeError, match="must match"):
        l1_distance(a.repeat(1, 1, 1, 2), b)


def test_products_of_single_numbers(monkeypatch):
    monkeypatch.setattr(pairwise, "LEAST_FOR_INTEGERS", 0)
    a, b = torch.randn(1, 768, 1, 1), torch.randn(1, 1, 2048, 1)
    with pairwise.sampling(np.random.default_rng(0)):
        torch.testing.assert_close(dot(a, b), (a * b).sum(-1))
