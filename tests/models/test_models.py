from dataclasses import replace

import numpy as np
import pytest
import torch

import neurosym
from neurosym.evaluation.predictor import Queries
from neurosym.models.embeddings import contrastive, logistic, losses, recipes
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.formulas import MODELS
from tests.models.naive import NAIVE, as_complex

FORMS = MODELS | {f"{name}-l1": model.variants()[1] for name, model in MODELS.items() if hasattr(model, "norm")}
FORMS["complex-banded-2"] = MODELS["complex-banded"].variants()[1]


def drawn(name, rank, facts, replicas=1, deviation=1.0):
    """Every table is random, also those that training starts at a constant."""
    embedding = Embedding.blank(FORMS[name], rank, facts, reciprocal=False).initialised(replicas, deviation, 0)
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
    return len(facts) / 2 / (facts.relations == relation).sum() if name == "complex-weighted" else 1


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


@pytest.mark.parametrize("name", sorted(set(FORMS) - {"f"}))
@pytest.mark.parametrize("kind", [losses.softmax, losses.sigmoid])
def test_ranking_gradients_are_those_of_the_full_loss(small, name, kind):
    embedding = drawn(name, 3, small, deviation=0.5)
    examples = np.column_stack([small.ids, np.where(small.labels, 1, -1)])
    recipe = replace(recipes.ONE_AGAINST_ALL, sharpness=1.5, loss=kind, binary_penalty=0.2)
    found = contrastive.gradients(embedding, examples[:, None], np.arange(7), np.zeros(7), torch.tensor([0.1]), recipe)
    tables, loss = tables_of(embedding), 0
    for s, r, o, sign in examples:
        scores = 1.5 * torch.stack([naive(name, embedding, tables, s, r, e) for e in range(7)])
        p = scores.softmax(0)[o] if kind is losses.softmax else scores[o].sigmoid()
        if kind is losses.sigmoid and sign > 0:
            weights = {e: losses.SUBJECT_WEIGHT if e == s else losses.NEGATIVES_WEIGHT / 7 for e in range(7) if e != o}
            loss += weight(name, small, r) * sum(
                w * torch.nn.functional.softplus(scores[e]) for e, w in weights.items()
            )
        used = rows_used(embedding, tables, s, r, o)
        cubes = sum((as_complex(row) if t.complex else row).abs().pow(3).sum() for t, row in used if not t.start)
        loss += -torch.log(p if sign > 0 else 1 - p) * weight(name, small, r)
        loss += 0.1 * cubes * embedding.model.penalised + binary_penalty(used)
    if name == "complex-nuclear":
        loss += 0.1 * len(small) * mean_singular_value(tables["e"][small.subjects])
    loss.backward()
    for n, table in tables.items():
        total = torch.zeros_like(table)
        for index, gradients in found:
            if n in gradients:
                total.index_add_(0, index[embedding.tables[n].axis].flatten(), gradients[n].view(-1, *table.shape[1:]))
        assert total.numpy() == pytest.approx(table.grad.numpy(), abs=1e-3)


@pytest.mark.parametrize("cells", [10, 2**17])
def test_blocks_hold_each_fact_once(small, monkeypatch, cells):
    monkeypatch.setattr(logistic, "CELLS_PER_BLOCK", cells)
    dense = logistic.blocks(Embedding.blank(MODELS["cp"], 2, small, reciprocal=False).initialised(1, 1.0, 0), small)
    observed = [batch.labels[batch.weight > 0] for batch in dense]
    assert (len(torch.cat(observed)), torch.cat(observed).sum()) == (11, 8)
