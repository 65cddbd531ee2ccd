from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym.evaluation.candidates import Dense
from neurosym.evaluation.typed import typed_figures


@pytest.mark.parametrize("seed", range(8))
def test_ties_count_as_the_mean_of_all_orders(seed):
    random = np.random.default_rng(seed)
    scores, fitting = random.integers(3, size=7).astype(float), random.random(7) < 0.6
    found = []
    for order in permutations([0, 2, 3, 4, 5, 6]):  # 0 is the answer, and 1 is another known one
        ranked = sorted(order, key=lambda entity: -scores[entity])
        typed = sorted(ranked, key=lambda entity: not fitting[entity])
        found.append([typed.index(0) + 1, ~fitting[ranked[0]], np.mean(~fitting[ranked[:10]])])
    rivals = Dense(scores[None].copy())
    rivals.strike(np.array([0, 1]))
    assert typed_figures(rivals, np.array([0]), scores[:1], fitting)[0] == pytest.approx(np.mean(found, axis=0))


class Arbitrary:
    def score(self, triples):
        return (triples.hashes() % 10**9).astype(float)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("clinic"), np.random.default_rng(0)
    rows = {
        (f"d{a}", *end)
        for a, b in random.integers(15, size=(90, 2))
        for end in (("treats", f"s{b}"), ("binds", f"g{b}"))
    }
    facts = pd.DataFrame(sorted(rows), columns=["subject", "relation", "object"])
    facts.to_csv(folder / "facts.csv", index=False)
    kinds = {"d": "Drug", "s": "Disease", "g": "Gene"}
    nodes = [(label, label.upper(), kinds[label[0]]) for label in sorted({*facts["subject"], *facts["object"]})]
    pd.DataFrame(nodes, columns=["id", "name", "kind"]).to_csv(folder / "nodes.csv", index=False)
    (folder / "rules.lp").write_text('domain(treats,"Drug").')
    return folder


@pytest.mark.parametrize("option", ["types", "names"])
def test_a_run_has_the_figures_of_a_plain_sort(clinic, tmp_path, option):
    data, given = neurosym.load_data(clinic / "facts.csv"), {option: clinic / "nodes.csv"}
    neurosym.compare(data, clinic / "rules.lp", {"mine": Arbitrary()}, out=tmp_path, **given)
    run, vocabulary, expected = neurosym.Run.load(tmp_path), data.vocabulary, []
    known = set(map(tuple, data.facts.ids))
    for fact in data.split().test.ids:
        for end in (0, 2):
            rivals = np.tile(fact, (len(vocabulary.entities), 1))
            rivals[:, end] = range(len(rivals))
            rivals = rivals[[tuple(row) not in known or row[end] == fact[end] for row in rivals]]
            order = vocabulary.entities[
                rivals[np.argsort(-Arbitrary().score(neurosym.Triples(vocabulary, rivals))), end]
            ]
            answer = vocabulary.entities[fact[end]]
            wrong = [label[0] != answer[0] for label in order]
            rank = [label for label in order if label[0] == answer[0]].index(answer) + 1
            expected.append([1 / rank, rank <= 3, wrong[0], np.mean(wrong[:10])])
    found = [
        run.table(metric, "all")["mine"].iloc[-1]
        for metric in ("typed_mrr", "typed_hits@3", "wrong_type@1", "wrong_type@10")
    ]
    assert found == pytest.approx(np.mean(expected, axis=0))
    assert run.record["types"]["signatures"] == {"binds": ["Drug", "Gene"], "treats": ["Drug (declared)", "Disease"]}
    assert "D1" in set(run.names["name"])
    assert "wrong type in top 10" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_model_keeps_its_types(clinic, tmp_path):
    trained = neurosym.train(clinic / "facts.csv", "popularity", types=clinic / "nodes.csv", out=tmp_path)
    assert ("d1", "Drug") in neurosym.load_model(tmp_path).types.pairs
    assert trained.record["test"]["wrong_type@1"] == 0


def test_a_sweep_takes_types(clinic, tmp_path):
    (clinic / "s.toml").write_text('data = "facts.csv"\ntypes = "nodes.csv"\nrules = "rules.lp"\nmodels = "popularity"')
    assert "typed_mrr" in set(neurosym.run_sweep(clinic / "s.toml", out=tmp_path).metrics["metric"])


def test_consequences_rest_on_types(clinic, tmp_path):
    (tmp_path / "r.lp").write_text('treats(X,"s0") :- binds(X,Y), type(Y,"Gene").')
    data, types = clinic / "facts.csv", clinic / "nodes.csv"
    split = neurosym.load_data(data).split()
    binding = set(split.train.frame().query("relation == 'binds'")["subject"])
    expected = binding - set(split.evidence("train+valid").frame().query("object == 's0'")["subject"])
    written = neurosym.split_data(data, tmp_path / "r.lp", types=types)
    assert set(written.files["consequences.txt"]["subject"]) == expected
    run = neurosym.compare(data, tmp_path / "r.lp", ["popularity"], types=types)
    assert set(run.scorecard["consequences"]) == {len(expected)}
