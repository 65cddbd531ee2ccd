import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from neurosym.models.paths.unfolding import Links

import neurosym
from neurosym import FamilyShape, Splitting, Training, UserError
from neurosym.data.facts import Facts
from neurosym.evaluation.predictor import Queries
from neurosym.models.paths import network, unfolding
from neurosym.models.paths.network import Network
from neurosym.models.paths.predictor import PathModel

NEW_FAMILY = Splitting("family", 0)


def random_facts(entities=30, size=120, seed=0):
    s, r, o = np.random.default_rng(seed).integers([entities, 3, entities], size=(size, 3)).T
    frame = pd.DataFrame({"subject": s, "relation": r, "object": o}).drop_duplicates().astype(str)
    return frame.assign(label=True)


def untrained(facts, conditioned):
    torch.manual_seed(0)
    network = Network(3, 8, 3, conditioned)
    for parameter in (network.wanted, network.gates):
        torch.nn.init.normal_(parameter)
    return PathModel.of(network, facts)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paths")
    return folder, neurosym.train("families", "paths", split=NEW_FAMILY, out=folder)


def test_it_completes_a_new_family(trained):
    assert trained[1].record["test"]["ap"] >= 0.99


def test_a_saved_model_takes_a_family_of_another_shape(trained, cli):
    neurosym.generate_data("families", "other", shape=FamilyShape(2, 3, 2), seed=5)
    run = neurosym.compare("other", "family", trained[0], split=NEW_FAMILY)
    assert run.table("ap", "all")["paths"].iloc[-1] >= 0.95
    facts = neurosym.load_data("other").facts.frame().query("label")
    facts[facts["relation"].isin(["mother", "father", "son", "daughter"])].to_csv("parents.csv", index=False)
    [(husband, _, wife, _), *_] = facts.query("relation == 'husband'").to_numpy()
    result = cli(
        "predict", trained[0], "--data", "parents.csv", "--subject", husband, "--relation", "husband", "--top", 1
    )
    assert result.out.splitlines()[-1].split()[1:4] == [husband, "husband", wife]


def test_it_opens_with_the_same_scores(trained):
    folder, model = trained
    assert np.array_equal(neurosym.load_model(folder).score(model.split.test), model.score(model.split.test))


def test_a_model_with_an_entity_table_takes_no_other_graph(graph):
    model = neurosym.train(graph(), training=Training(rank=2, epochs=1))
    with pytest.raises(UserError, match="has an entity table"):
        neurosym.predict(model, "near", subject="e0_0", data=graph("other"))


@pytest.mark.parametrize(("conditioned", "budget"), [(False, 20), (True, 20), (True, 4096)])
def test_renaming_and_reordering_change_no_score(monkeypatch, conditioned, budget):
    monkeypatch.setattr(unfolding, "MOST_MESSAGES", budget)
    frame = random_facts()
    names = dict(zip(map(str, range(30)), (f"x{n}" for n in np.random.default_rng(1).permutation(30)), strict=True))
    renamed = frame.assign(subject=frame["subject"].map(names), object=frame["object"].map(names)).sample(
        frac=1, random_state=0
    )
    model, other = untrained(Facts.of(frame), conditioned), Facts.of(renamed)
    every = Queries(model.vocabulary, 1, np.arange(30), "tail").triples()
    asked = every.frame().replace({"subject": names, "object": names}).assign(label=True)
    moved = model.given(other, same_entities=False).score(Facts.of(asked, other.vocabulary))
    assert np.array_equal(moved, model.score(every))
    assert len(np.unique(moved)) > 500


@pytest.mark.parametrize("conditioned", [False, True])
def test_a_fact_scores_the_mean_of_its_two_queries(conditioned):
    model = untrained(Facts.of(random_facts()), conditioned)
    tails, heads = (Queries(model.vocabulary, 2, np.arange(30), side) for side in ("tail", "head"))
    expected = (model.score_candidates(tails) + model.score_candidates(heads).T) / 2
    assert model.score(tails.triples()) == pytest.approx(expected.ravel(), abs=1e-5)


def test_messages_reach_what_a_search_reaches():
    facts = Facts.of(random_facts(60, 70))
    graph, sources = nx.Graph(facts.ids[:, ::2].tolist()), np.array([0, 7, 7])
    reached = unfolding.unfold(unfolding.Links(facts), sources, 3).row_of >= 0
    for source, row in zip(sources, reached, strict=True):
        assert set(np.flatnonzero(row)) == set(nx.single_source_shortest_path_length(graph, source, 3))


def test_it_ranks_on_a_graph_of_true_facts(graph):
    assert neurosym.train(graph(), "paths", training=Training(rank=16)).record["test"]["mrr"] > 0.9


def test_a_relation_without_training_facts_sends_no_noise():
    facts = Facts.of(random_facts())
    model = untrained(facts[facts.relations < 2], True)
    assert np.array_equal(model.given(facts, same_entities=True).score(facts), model.score(facts))


@pytest.mark.parametrize("most", [0, 10**6])
def test_listed_triples_score_as_candidates_do(monkeypatch, most):
    monkeypatch.setattr(network, "MOST_SCORES_PER_TRIPLE", most)
    random = np.random.default_rng(0)
    facts = Facts.of(random_facts(9, 20))
    net, links = Network(3, 4, 2, conditioned=True), Links(facts)
    for weights in net.parameters():
        torch.nn.init.normal_(weights)
    ids, profiles = random.integers((links.size, 6, links.size), size=(50, 3)), net.profiles(links)
    expected = net.against_all(links, profiles, ids[:, 0], ids[:, 1])[np.arange(50), ids[:, 2]]
    assert torch.allclose(net.of_triples(links, profiles, ids), expected, atol=1e-3, rtol=1e-4)
