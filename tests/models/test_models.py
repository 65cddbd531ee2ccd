from dataclasses import replace

import numpy as np
import pytest
import torch

import neurosym
from neurosym.evaluation.predictor import Queries
from neurosym.models.embeddings import gradients, logistic, losses, pairwise
from neurosym.models.embeddings.batches import Batches
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.entrants import ONE_AGAINST_ALL
from neurosym.models.embeddings.formulas import MODELS
from tests.models.naive import NAIVE, as_complex

FORMS = MODELS | {f"{name}-l1": model.variants()[1] for name, model in MODELS.items() if hasattr(model, "norm")}
FORMS["complex-banded-2"] = MODELS["complex-banded"].variants()[1]


def drawn(name, rank, facts, replicas=1, deviation=1.0, reciprocal=False):
    """Every table is random, also those that training starts at a constant."""
    embedding = Embedding.blank(FORMS[name], rank, facts, reciprocal).initialised(replicas, deviation, 0)
    torch.manual_seed(0)
    for table, values in embedding.weights.items():
        values.add_(0.3 * torch.randn(values.shape) * bool(embedding.tables[table].start))
    return embedding


def rows_used(embedding, tables, s, r, o):
    pairs = embedding.cells(*torch.tensor([[s], [r], [o]])).pairs
    used = {"entity": [s, o], "relation": [r], "global": [0], "pair": [] if pairs is None else pairs.tolist()}
    return [(table, tables[name][i]) for name, table in embedding.tables.items() for i in used[table.axis]]


def binary_penalty(used):
    return sum(0.2 * (row * (row - 1)).square().sum() for table, row in used if table.binary)


def weight(name, facts, relation):
    return len(facts) / 2 / (facts.relations == relation % 2).sum() if name == "complex-weighted" else 1


def mean_singular_value(rows):
    values = torch.linalg.svdvals(as_complex(rows)) / len(rows) ** 0.5
    return (values.square() + 1e-4).sqrt().mean()


def naive(name, embedding, tables, s, r, o):
    pair = embedding.cells(*torch.tensor([[s], [r], [o]])).pairs
    return NAIVE[name](tables, s, r, o, None if pair is None else int(pair))


def tables_of(embedding, replica=0):
    return {name: values[replica].clone().requires_grad_() for name, values in embedding.weights.items()}


@pytest.fixture
def small(facts):
    text = "a r b, b r c -1, c s a, a s a -1, b s a, c r c, d r e, e s d -1, e r e, f r g, g s f"
    return neurosym.load_data(facts(text)).facts


@pytest.mark.parametrize("name", FORMS)
def test_every_mode_matches_the_naive_formula(small, name, monkeypatch):
    monkeypatch.setattr("neurosym.models.embeddings.embedding._NUMBERS_PER_TILE", 2)
    embedding = drawn(name, 4, small)
    tables = tables_of(embedding)
    expected = np.reshape([naive(name, embedding, tables, *cell).item() for cell in np.ndindex(7, 2, 7)], (7, 2, 7))
    close = {"abs": 2e-3}  # an expanded distance of 0 cancels to about this
    assert embedding.score(small) == pytest.approx(expected[tuple(small.ids.T)], **close)
    s, r, o = torch.arange(7)[:, None, None], torch.arange(2)[None, :, None], torch.arange(7)[None, None]
    assert embedding.scores(embedding.cells(s, r, o))[0].numpy() == pytest.approx(expected, **close)
    for side, table in (("tail", expected[:, 1]), ("head", expected[:, 1].T)):
        found = embedding.score_candidates(Queries(small.vocabulary, 1, np.array([2, 0]), side))
        assert found == pytest.approx(table[[2, 0]], **close)


def test_unseen_pairs_get_random_vectors(small):
    embedding = Embedding.blank(MODELS["f"], 4, small, reciprocal=False).initialised(1, 1.0, 0)
    every = Queries(small.vocabulary, 0, np.arange(7), "tail").triples()
    assert len(np.unique(embedding.score(every))) > 45


@pytest.mark.parametrize("layout", ["blocks", "list"])
@pytest.mark.parametrize("name", FORMS)
def test_logistic_gradients_are_those_of_equation_10(small, name, layout):
    embedding = drawn(name, 3, small, replicas=2)
    facts = small[:6]
    [batch] = (
        logistic.blocks(embedding, facts) if layout == "blocks" else [logistic.listed(embedding, facts, np.arange(6))]
    )
    rows = {n: batch.touched.get(table.axis, slice(None)) for n, table in embedding.tables.items()}
    gathered = {n: values[:, rows[n]].clone().requires_grad_() for n, values in embedding.weights.items()}
    found = logistic.gradients(embedding, gathered, batch, torch.tensor([0.0, 0.3]), 0.2)
    for replica, penalty in enumerate([0.0, 0.3]):
        tables, loss = tables_of(embedding, replica), 0
        for (s, r, o), label in zip(facts.ids, facts.labels, strict=True):
            used = rows_used(embedding, tables, s, r, o)
            by_row = [(t, row) for t, row in used if not t.start and (name, t.axis) != ("complex-nuclear", "entity")]
            squares = sum(row.square().sum() / np.prod(table.dims) for table, row in by_row)
            fit = torch.nn.functional.softplus((-1 if label else 1) * naive(name, embedding, tables, s, r, o))
            loss += weight(name, small, r) * (fit + penalty * squares + binary_penalty(used))
        loss = loss / sum(weight(name, small, r) for r in facts.relations)
        (loss + (penalty * mean_singular_value(tables["e"][rows["e"]]) if name == "complex-nuclear" else 0)).backward()
        for n, table in tables.items():
            assert found[n][replica].numpy() == pytest.approx(table.grad[rows[n]].numpy(), abs=1e-4)


def ranking_loss(kind, scores, answer, subject, is_true):
    """Of one example against all entities. The adversarial weights are constants, as in Sun et al."""
    if isinstance(kind, losses.Softmax):
        p = (kind.sharpness * scores).softmax(0)[answer]
        return -torch.log(p if is_true else 1 - p) / kind.sharpness
    logits, softplus = kind.sharpness * scores + kind.margin, torch.nn.functional.softplus
    if not is_true:
        return softplus(logits[answer]) / kind.sharpness
    rivals = logits[torch.arange(len(scores)) != answer]
    pushed = kind.rivals * ((kind.hardness * rivals.detach()).softmax(0) * softplus(rivals)).sum()
    near = kind.near * softplus(logits[subject]) * (subject != answer)
    return (softplus(-logits[answer]) + pushed + near) / kind.sharpness


def summed(embedding, uses):
    """By table, with the N3 penalty that the optimiser would add."""
    totals = {name: torch.zeros_like(values[0]) for name, values in embedding.weights.items()}
    for use in uses:
        for name, gradient in use.gradients.items():
            table, rows = embedding.tables[name], use.index[embedding.tables[name].axis].flatten()
            gradient = gradient.view(len(rows), *table.row_shape).clone()
            if name in use.penalties:
                losses.add_n3(gradient, embedding.weights[name][0, rows], table, use.penalties[name].flatten())
            totals[name].index_add_(0, rows, gradient)
    return totals


@pytest.mark.parametrize("name", sorted(set(FORMS) - {"f"}))
@pytest.mark.parametrize(
    ("kind", "by_relation"), [(losses.Softmax(1.5), False), (losses.Sigmoid(0.7, 2, 0.3, -0.5, 1.5), True)]
)
def test_ranking_gradients_are_those_of_the_full_loss(small, monkeypatch, name, kind, by_relation):
    monkeypatch.setattr(pairwise, "KEPT", 100_000)  # so that no slope is left to chance
    embedding, random = drawn(name, 3, small, deviation=0.5, reciprocal=True), np.random.default_rng(0)
    recipe = replace(ONE_AGAINST_ALL, loss=kind, binary_penalty=0.2, by_relation=by_relation, run_length=4)
    recipe = replace(recipe, relation_prediction=0.5 * embedding.model.trilinear)
    [[runs]] = (batches := Batches(small, recipe)).shuffled(random)
    batch = batches.batch(runs, random)
    found = summed(embedding, gradients.gradients(embedding, batch, torch.tensor([0.1]), recipe, random))
    tables, loss = tables_of(embedding), 0
    for (s, r, o), is_true in zip(small.both_ways(), np.tile(small.labels, 2), strict=True):
        scores = torch.stack([naive(name, embedding, tables, s, r, e) for e in range(7)])
        fit = ranking_loss(kind, scores, o, s, is_true)
        if recipe.relation_prediction and is_true:
            scores = torch.stack([naive(name, embedding, tables, s, other, o) for other in range(4)])
            fit = fit + 0.5 * ranking_loss(losses.Softmax(1.5), scores, r, None, True)
        used = rows_used(embedding, tables, s, r, o)
        cubes = sum(
            (as_complex(row.view(-1, 2)) if t.paired else row).abs().pow(3).sum() for t, row in used if not t.start
        )
        loss += weight(name, small, r) * fit + 0.1 * cubes * embedding.model.penalised + binary_penalty(used)
    if name == "complex-nuclear":
        loss += 0.1 * 2 * len(small) * mean_singular_value(tables["e"][batch.examples[..., 0].ravel()])
    loss.backward()
    for n, table in tables.items():
        assert found[n].numpy() == pytest.approx(table.grad.numpy(), abs=3e-3), n


@pytest.mark.parametrize("name", ["rescal", "almp", "rotate"])
@pytest.mark.parametrize("by_relation", [False, True])
def test_any_model_can_predict_relations(facts, monkeypatch, name, by_relation):
    """With one relation, every drawn rival is its reciprocal, so the sampled softmax is the full one."""
    monkeypatch.setattr(pairwise, "KEPT", 100_000)
    train = neurosym.load_data(facts("a r b, b r c, c r d, a r d")).facts
    embedding = drawn(name, 3, train, deviation=0.5, reciprocal=True)

    def found(share):
        recipe = replace(ONE_AGAINST_ALL, by_relation=by_relation, relation_prediction=share)
        [[runs]] = (batches := Batches(train, recipe)).shuffled(random := np.random.default_rng(0))
        uses = gradients.gradients(embedding, batches.batch(runs, random), torch.zeros(1), recipe, random)
        return summed(embedding, uses)

    tables, (both, alone) = tables_of(embedding), map(found, (2.0, 0.0))
    scores = [torch.stack([naive(name, embedding, tables, s, r, o) for r in (0, 1)]) for s, _, o in train.both_ways()]
    torch.nn.functional.cross_entropy(
        torch.stack(scores), torch.tensor(train.both_ways()[:, 1]), reduction="sum"
    ).backward()
    for n, table in tables.items():
        assert (both[n] - alone[n]).numpy() == pytest.approx(2 * table.grad.numpy(), abs=3e-3), n


@pytest.mark.parametrize("cells", [10, 2**17])
def test_blocks_hold_each_fact_once(small, monkeypatch, cells):
    monkeypatch.setattr(logistic, "CELLS_PER_BLOCK", cells)
    dense = logistic.blocks(Embedding.blank(MODELS["cp"], 2, small, reciprocal=False).initialised(1, 1.0, 0), small)
    observed = [batch.labels[batch.weight > 0] for batch in dense]
    assert (len(torch.cat(observed)), torch.cat(observed).sum()) == (11, 8)
