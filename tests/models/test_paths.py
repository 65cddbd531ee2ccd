import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import neurosym
from neurosym import FamilyShape, Splitting, Training, UserError
from neurosym.data.facts import Facts
from neurosym.evaluation.distances import steps_to_answers
from neurosym.evaluation.learner import Task
from neurosym.evaluation.predictor import Queries
from neurosym.models.paths import hiding, network, operations
from neurosym.models.paths.descent import Descent
from neurosym.models.paths.learner import Paths
from neurosym.models.paths.links import Links
from neurosym.models.paths.network import Network, Shape
from neurosym.models.paths.predictor import PathModel
from neurosym.models.paths.selection import Cells, highest
from neurosym.storage import arrays

pytestmark = pytest.mark.full_training
NEW_FAMILY = Splitting("family", 0)


def random_facts(entities=30, size=120, seed=0):
    s, r, o = np.random.default_rng(seed).integers([entities, 3, entities], size=(size, 3)).T
    frame = pd.DataFrame({"subject": s, "relation": r, "object": o}).drop_duplicates().astype(str)
    return frame.assign(label=True)


def untrained(facts, conditioned, kept=100, messages=4096):
    torch.manual_seed(0)
    network = Network(3, Shape(8, 3, conditioned, kept, messages))
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.6)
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
    assert [husband, "husband", wife] in [line.split()[1:4] for line in result.out.splitlines()]


def test_it_opens_with_the_same_scores(trained):
    folder, model = trained
    assert np.array_equal(neurosym.load_model(folder).score(model.split.test), model.score(model.split.test))


def test_a_model_with_an_entity_table_takes_no_other_graph(graph):
    model = neurosym.train(graph(), training=Training(rank=2, epochs=1))
    with pytest.raises(UserError, match="a vector for each entity"):
        neurosym.predict(model, "near", subject="e0_0", data=graph("other"))


@pytest.mark.parametrize(("conditioned", "limits"), [(False, (4, 20)), (True, (4, 20)), (True, (100, 4096))])
def test_renaming_and_reordering_change_no_score(conditioned, limits):
    frame = random_facts()
    names = dict(zip(map(str, range(30)), (f"x{n}" for n in np.random.default_rng(1).permutation(30)), strict=True))
    renamed = frame.assign(subject=frame["subject"].map(names), object=frame["object"].map(names)).sample(
        frac=1, random_state=0
    )
    model, other = untrained(Facts.of(frame), conditioned, *limits), Facts.of(renamed)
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
    net = untrained(facts, True).network
    rows = net.scored(net.graph(Links.of(facts)), sources, sources * 0).passed.rows
    for query, source in enumerate(sources):
        expected = nx.single_source_shortest_path_length(graph, source, 3)
        assert sorted(rows.entities[rows.queries == query]) == sorted(expected)


def test_the_highest_values_fill_the_budget_and_ties_stay_together():
    values, costs = np.array([3, 1, 2, 2, 9, -5, 0, 4.0]), np.array([1, 1, 1, 1, 2, 1, 1, 9])
    queries = np.array([0, 0, 0, 0, 2, 2, 2, 3])
    assert np.flatnonzero(highest(values, costs, queries, 2)).tolist() == [0, 4]
    assert np.flatnonzero(highest(values, costs, queries, 3)).tolist() == [0, 2, 3, 4, 6]


def test_each_compiled_step_is_its_formula_in_torch():
    def products(state, asked, keys, bias):
        return ((state[b] + asked[a]) * keys[d[c]]).sum(1) + bias[c]

    def messages(weights, state, steps, gates):
        return (
            torch.zeros(5, 6).double().index_add(0, torch.tensor(d), weights[:, None] * state[b] * steps[c] * gates[a])
        )

    def renewed(news, kept, state, gain, shift):
        kept, state = (torch.nn.functional.pad(each, (0, 0, 0, 2)) for each in (kept, state))
        return state + torch.nn.functional.layer_norm(news + kept, (6,), gain, shift).relu()

    a, b, c, d = np.random.default_rng(0).integers(5, size=(4, 40))
    cases = [
        (products, lambda *inputs: operations.products((a, b, c, d), *inputs), [(5, 6)] * 3 + [(5,)]),
        (messages, lambda *inputs: operations.messages((a, b, c, d), 5, *inputs), [(40,)] + [(5, 6)] * 3),
        (renewed, lambda news, *rest: operations.renewed(news + 0, *rest), [(5, 6), (3, 6), (3, 6), (6,), (6,)]),
        (lambda w: torch.eye(5).double()[b].T @ w[a], lambda w: operations.arrivals((a, b), 5, w), [(5,)]),
    ]
    for plain, compiled, shapes in cases:
        inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
        slopes = torch.randn_like(plain(*inputs))
        found, expected = ((y, *torch.autograd.grad(y, inputs, slopes)) for y in (compiled(*inputs), plain(*inputs)))
        torch.testing.assert_close(found, expected)


def test_the_loss_is_a_softmax_over_all_entities_but_the_known_answers():
    facts = Facts.of(random_facts(60, 70))
    net, links, (given, relations, answers) = untrained(facts, True, 2).network, Links.of(facts), facts.ids[:9].T
    known = Cells(np.tile(np.arange(9), 2), np.append(answers, (answers + 1) % links.size))
    scores = torch.from_numpy(net.against_all(net.graph(links), given, relations))
    scores[known.queries[9:], known.entities[9:]] = -np.inf
    found = hiding._log_chances(net.scored(net.graph(links), given, relations), links, answers, known)
    assert found.numpy() == pytest.approx(scores.log_softmax(1)[np.arange(9), answers].numpy(), abs=1e-4)


def test_the_depth_is_the_distance_of_the_answers_in_valid(facts):
    chain = Facts.of(facts(", ".join(f"e{i} next e{i + 1}" for i in range(99))))
    for far, expected in ((2, 2), (5, 5), (7, 6)):
        valid = Facts.of(facts(", ".join(f"e{i} next e{i + far}" for i in range(90))), chain.vocabulary)
        assert steps_to_answers(chain, valid, 6) == expected


def test_it_resumes_to_the_same_weights(graph, monkeypatch, tmp_path):
    monkeypatch.setattr(arrays, "LEAST_SECONDS_APART", 0)
    monkeypatch.setattr(arrays, "PAUSE_PER_SECOND_OF_SAVING", 0)
    split, learner, step = neurosym.load_data(graph()).split(), Paths(rank=4, epochs=1, batch=40), Descent.step
    task = Task(split.train, split.valid, checkpoint=arrays.Checkpoint(tmp_path / "checkpoint", {}))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Descent, "step", lambda self, *rest: 1 / (self.steps - 13) and step(self, *rest))
        learner.fit(task)
    resumed, whole = learner.fit(task), learner.fit(Task(split.train, split.valid))
    assert resumed.notes[0].text == "was resumed after step 13."
    assert np.array_equal(resumed.predictor.score(split.test), whole.predictor.score(split.test))


def test_the_heaviest_path_is_the_one_that_the_rule_follows(write):
    """`grand` is two steps of `parent`. `knows` links the same people at random."""
    random = np.random.default_rng(0)
    rows = [f"p{n} parent p{n // 2}" for n in range(2, 300)] + [
        f"p{a} knows p{b}" for a, b in random.integers(1, 300, (300, 2))
    ]
    grand = [f"p{n} grand p{n // 4}" for n in range(4, 300)]
    for part, lines in (("train", rows + grand[::2]), ("valid", grand[1::4]), ("test", grand[3::4])):
        write(f"kin/{part}.txt", "\n".join(lines))
    model = neurosym.train("kin", "paths", training=Training(rank=16, max_length=2))
    [best] = neurosym.predict(model, "grand", subject="p99", top=1).itertuples()
    assert best.object == "p24"
    assert best.why.splitlines()[0].endswith('path parent("p99","p49"), parent("p49","p24")')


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
    net = untrained(facts, False).network
    graph, size = net.graph(Links.of(facts)), len(facts.vocabulary.entities)
    ids = random.integers((size, 6, size), size=(50, 3))
    expected = net.against_all(graph, ids[:, 0], ids[:, 1])[np.arange(50), ids[:, 2]]
    assert net.of_triples(graph, ids).numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["paths", "hybrid"])
def test_a_time_budget_cuts_the_training_short(graph, name):
    record = neurosym.train(graph(), name, training=Training(rank=4, max_length=2, time_budget=0.01)).record
    assert record["choices"]["steps"] < 20
    assert any("--time-budget" in note for note in record["notes"])


def test_no_query_gets_no_scores():
    model = untrained(Facts.of(random_facts()), True)
    assert model.score_candidates(Queries(model.vocabulary, 0, np.arange(0), "tail")).shape == (0, 30)
