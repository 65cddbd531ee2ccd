"""The compiled loops and the sampling, against plain torch and against exact sums."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import neurosym
from neurosym.models.embeddings import kernels, pairwise
from neurosym.models.embeddings.batches import Batches
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.entrants import SHARED_NEGATIVES
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.geometry import dot
from neurosym.models.embeddings.neighbours import Neighbours
from neurosym.models.embeddings.optimisers import Optimiser, Use
from neurosym.models.embeddings.starts import smooth


def as_facts(subjects, relations, objects):
    frame = pd.DataFrame({"subject": subjects, "relation": relations, "object": objects})
    return neurosym.load_data(frame.astype(str).drop_duplicates()).facts


@pytest.fixture
def skewed():
    random = np.random.default_rng(0)
    return as_facts(random.integers(300, size=2000), random.integers(3, size=2000), random.geometric(0.02, size=2000))


def test_the_softmax_equals_that_of_torch():
    scores, log_weights = 30 * torch.randn(2, 5, 37), torch.rand(2, 37)
    exempt, found = torch.randint(37, (2, 5, 2)), torch.empty(2, 5, 37)
    kernels.softmax(scores.numpy(), 0.5, log_weights.numpy(), exempt.numpy(), found.numpy())
    weights = log_weights[:, None].repeat(1, 5, 1).scatter(-1, exempt, 0)
    torch.testing.assert_close(found, (0.5 * scores + weights).softmax(-1), rtol=1e-4, atol=1e-12)


@pytest.mark.skipif(not pairwise.HAS_INTEGER_PRODUCTS, reason="this processor trains in float32")
@pytest.mark.parametrize("has_vnni", [False, True])
def test_products_in_eight_bits_are_near_the_exact_ones(monkeypatch, has_vnni):
    monkeypatch.setattr(pairwise, "LEAST_FOR_INTEGERS", 0)
    monkeypatch.setattr(pairwise, "_HAS_VNNI", has_vnni)
    a, b = torch.randn(2, 9, 1, 64) * torch.logspace(-3, 3, 9)[:, None, None], torch.randn(2, 1, 50, 64)
    with pairwise.sampling(np.random.default_rng(0)):
        errors = (dot(a, b) - (a * b).sum(-1)).abs() / (a.norm(dim=-1) * b.norm(dim=-1))
    assert 1e-4 < errors.max() < 0.01


def test_the_sampled_backward_pass_is_unbiased():
    torch.manual_seed(0)
    a, b = torch.randn(1, 1, 1, 4), torch.randn(1, 1, 500, 4)
    slopes = torch.randn(500).sign() * (2 * torch.randn(500)).softmax(0)
    many = a.repeat(1, 4000, 1, 1).requires_grad_()
    with pairwise.sampling(np.random.default_rng(0)):
        dot(many, b).backward(slopes.expand(1, 4000, 500))
    draws = many.grad[0, :, 0]
    assert (draws.std(0) > 0.01).all()
    assert ((draws.mean(0) - slopes @ b[0, 0]).abs() < 4 * draws.std(0) / 4000**0.5).all()


@pytest.mark.parametrize("by_relation", [False, True])
def test_an_epoch_has_each_example_once_and_its_candidates_stand_for_every_entity(skewed, by_relation):
    recipe = replace(SHARED_NEGATIVES, negatives=64, by_relation=by_relation, batch=96)
    batches, random, size = Batches(skewed, recipe), np.random.default_rng(0), len(skewed.vocabulary.entities)
    steps = [runs for _ in range(20) for shards in batches.shuffled(random, 2) for runs in shards]
    batch = batches.batch(np.concatenate(steps), random)
    examples, times = np.unique(batch.examples[batch.signs > 0], axis=0, return_counts=True)
    assert examples.tolist() == sorted(skewed.both_ways().tolist()) and set(times) == {20}
    assert (np.take_along_axis(batch.candidates, batch.places[..., 0], 1) == batch.examples[..., 2]).all()
    assert (np.diff(np.sort(batch.candidates)) > 0).all()
    counted = np.bincount(batch.candidates.ravel(), np.exp(batch.log_weights).ravel(), size) / len(batch.candidates)
    assert counted == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("by_row", [False, True])
def test_row_updates_follow_adagrad(skewed, monkeypatch, compiled, by_row):
    monkeypatch.setattr(Optimiser, "is_compiled", compiled)
    embedding = Embedding.blank(MODELS["complex"], 3, skewed, reciprocal=True).initialised(1, 0.5, 0)
    recipe = replace(SHARED_NEGATIVES, rate=0.1, by_row=by_row, past=6)
    expected, optimiser = embedding.weights["e"][0].clone(), Optimiser(embedding, recipe)
    squares, rows = (
        torch.full_like(expected, by_row),
        {"entity": torch.tensor([4, 1, 4, 7]), "relation": torch.arange(4)},
    )
    for _ in range(3):
        found = {name: torch.randn(1, 4, 3, 2) for name in ("e", "w")}
        used = expected.requires_grad_()[rows["entity"]]
        loss = (used * found["e"][0]).sum() + 0.2 * torch.view_as_complex(used).abs().pow(3).sum()
        [gradient] = torch.autograd.grad(loss, expected)
        squares += gradient.square().mean((1, 2), keepdim=True) if by_row else gradient.square()
        expected = expected.detach() - 0.1 * gradient / (squares.sqrt() + 1e-8)
        optimiser.add([optimiser.joined([Use(rows, found, {"e": torch.full((1, 4), 0.2)})])])
    torch.testing.assert_close(embedding.weights["e"][0], expected)


def test_a_near_rival_is_a_neighbour_that_is_no_likely_answer():
    """`spouse` is symmetric, so a spouse in either direction may be a missing answer to it. A child is none."""
    facts = as_facts(
        *zip(("a", "spouse", "b"), ("b", "spouse", "a"), ("c", "spouse", "a"), ("a", "child", "d"), strict=True)
    )
    names, spouse = facts.vocabulary.entities, list(facts.vocabulary.relations).index("spouse")
    examples = np.tile([list(names).index("a"), spouse, list(names).index("b")], (1, 200, 1))
    rivals = Neighbours(facts).rivals(examples, 1.0, np.random.default_rng(0))
    assert {names[each] for each in rivals[0]} == {"a", "d"}


def test_a_smooth_start_puts_neighbours_near_each_other():
    ring = as_facts(np.arange(200), 0, (np.arange(200) + 1) % 200)
    embedding = Embedding.blank(MODELS["almp"], 64, ring, reciprocal=True).initialised(1, 0.001, 0)
    smooth(embedding, ring, 4.0, 0)
    vectors = embedding.weights["e"][0].flatten(1)
    assert vectors.norm(dim=1).numpy() == pytest.approx(4, abs=0.01)
    cosines = (vectors @ vectors.T / 16).numpy()
    assert cosines[ring.subjects, ring.objects].min() > 0.8 and abs(np.median(cosines)) < 0.1
