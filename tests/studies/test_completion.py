import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

import neurosym
from neurosym import Training, UserError
from neurosym.data.facts import COLUMNS, Triples
from neurosym.evaluation.predictor import Queries

SMALL = Training(rank=4, epochs=6, max_length=2)
STORED = Path(__file__).parents[1] / "stored" / "format-1"


@pytest.fixture
def drugs(write):
    """Drugs of one of four classes mostly bind the genes, and treat the diseases, of that class."""
    random = np.random.default_rng(0)
    rows = [
        f"d{drug}\t{relation}\t{letter}{other}\n"
        for relation, letter, size in (("binds", "g", 24), ("treats", "x", 16))
        for drug in range(40)
        for other in range(size)
        if random.random() < (0.6 if drug % 4 == other % 4 else 0.02)
    ]
    kinds = (("d", "Drug", 40), ("g", "Gene", 24), ("x", "Disease", 16))
    nodes = (f"{letter}{n}\t{kind} no. {n}\t{kind}\n" for letter, kind, size in kinds for n in range(size))
    write("nodes.tsv", "id\tname\tkind\n" + "".join(nodes))
    return write("drugs.tsv", "".join(rows))


def brute_force(model, keep=lambda s, r, o: True):
    """Every new fact with its score, best first."""
    vocabulary = model.split.train.vocabulary
    size = len(vocabulary.entities)
    every = Triples(vocabulary, np.indices((size, len(vocabulary.relations), size)).reshape(3, -1).T)
    new = every[~every.among(model.split.facts)]
    frame = new.frame().assign(score=model.calibrated.comparable.score(new))
    frame = frame[[keep(*row) for row in frame[COLUMNS].to_numpy()]]
    return frame.sort_values(["score", "relation", "subject", "object"], ascending=[False, True, True, True])


def rows(frame):
    return list(map(tuple, frame[COLUMNS].to_numpy()))


@pytest.mark.parametrize("name", ["complex", "f", "popularity", "mined-rules", "hybrid", "paths"])
def test_the_list_equals_a_brute_force_one(drugs, name):
    model = neurosym.train(drugs, name, training=SMALL)
    expected = brute_force(model)
    for top in (1, 25):
        found = neurosym.complete(model, top=top).facts
        assert found["score"].to_numpy() == pytest.approx(expected["score"][:top], abs=1e-4)
        own = found.merge(expected, on=COLUMNS)
        assert len(own) == top
        assert own["score_x"].to_numpy() == pytest.approx(own["score_y"], abs=1e-4)
    assert list(found) == [*COLUMNS, "score", "probability", "verdict", "reason"]
    assert found["probability"].is_monotonic_decreasing
    assert found["probability"].between(0, 1, inclusive="neither").all()
    assert len(neurosym.complete(model, top=10**6).facts) == len(expected)
    best = found.iloc[0]
    for end, other in (("subject", "object"), ("object", "subject")):
        answers = neurosym.predict(model, best["relation"], top=80, **{end: best[end]}).set_index(other)
        assert answers.loc[best[other], "probability"] == pytest.approx(best["probability"], rel=1e-3)


def test_a_score_is_the_log_of_a_share_of_the_expected_answers(drugs):
    model = neurosym.train(drugs, training=SMALL)
    train, scale = model.split.train, model.record["calibration"]["scale"]
    assert scale["sides"] == {"binds": "head", "treats": "head"}
    entities, drugs_of = train.vocabulary.entities, train.frame().query("object == 'x0'")["subject"]
    [raw] = model.score_candidates(Queries(train.vocabulary, 1, entities.get_indexer(["x0"]), "head"))
    shares = pd.Series(raw, entities).drop([*drugs_of, "x0"]) * scale["sharpness"]
    expected = log_softmax(shares) + np.log(len(drugs_of) * scale["factors"]["treats"][3])
    found = neurosym.complete(model, "treats", top=10**6).facts.query("object == 'x0' and subject != 'x0'")
    assert found["score"].to_numpy() == pytest.approx(pd.Series(expected, shares.index)[found["subject"]], abs=0.01)


def test_labelled_data_is_listed_by_the_models_own_scores():
    model = neurosym.train("properties/symmetric", training=SMALL)
    found = neurosym.complete(model, top=20, keep_test=True)
    test = model.split.test
    assert found.facts["score"].to_numpy() == pytest.approx(np.sort(model.score(test))[::-1][:20], abs=1e-4)
    assert "chance that the fact is true" in found.notes[-1]


def test_types_and_names_from_one_file(drugs, cli):
    model = neurosym.train(drugs, "hybrid", training=SMALL, out="model")
    result = cli("complete", "model", "--relation", "treats", "--top", 900, "--names", "nodes.tsv", "--out", "new.xlsx")
    found, known = pd.read_excel("new.xlsx", engine="openpyxl"), (model.split.facts.relations == 1).sum()
    expected = brute_force(model, lambda s, r, o: (s[0], r, o[0]) == ("d", "treats", "x"))
    assert set(rows(found)) == set(rows(expected))
    assert rows(found)[:10] == rows(expected)[:10]
    assert f"{known} known facts and {80 * 80 - 40 * 16:,} candidates of the wrong type" in result.out
    assert (found["subject_name"] == "Drug no. " + found["subject"].str[1:]).all()
    assert ":-" in found["reason"][0]
    assert "Drug no." in found["reason"][0]
    answers = neurosym.predict(model, "treats", subject="d0", top=80, types="nodes.tsv")
    assert set(answers["object"]) == {f"x{n}" for n in range(16)}
    assert (
        "wrong type: in its place"
        in neurosym.predict(model, "treats", subject="g0", types="nodes.tsv").attrs["notes"][-1]
    )


def test_what_the_rules_deny_or_forbid_is_left_out_and_counted(drugs, write):
    model = neurosym.train(drugs, training=SMALL)
    rules = write(
        "r.lp",
        'rare("x0"; "x1"). :- helps(X,Y), rare(Y). helps(X,Y) :- treats(X,Y).\n'
        '-binds(X,"g0") :- entity(X).\nbinds(X,"g2") :- treats(X,"x2").\n',
    )
    found, every = neurosym.complete(model, top=400, rules=rules), brute_force(model)
    is_forbidden = (every["relation"] == "treats") & every["object"].isin(["x0", "x1"])
    is_denied = (every["relation"] == "binds") & (every["object"] == "g0")
    assert rows(found.facts) == rows(every[~is_forbidden & ~is_denied])[:400]
    better = every["score"] > found.facts["score"].min()
    assert found.left_out["forbidden"] == (is_forbidden & better).sum() > 0
    assert found.left_out["denied"] == (is_denied & better).sum() > 0
    proven = found.facts[found.facts["verdict"] == "true"].iloc[0]
    assert proven["reason"].endswith(f'from treats("{proven["subject"]}","x2")')


def test_a_reason_counts_the_rest_of_a_long_proof(facts, write):
    model = neurosym.train(facts(", ".join(f"e{i} r e{i + 1}" for i in range(60))), "popularity")
    found = neurosym.complete(model, top=61**2, rules=write("r.lp", "transitive(r).")).facts
    [reason] = found.query("subject == 'e0' and object == 'e60'")["reason"]
    assert reason.endswith('r("e49","e50") and 10 more')


def test_the_search_goes_on_until_enough_is_allowed(drugs, write):
    model = neurosym.train(drugs, training=SMALL)
    rules = write("r.lp", ':- binds(X,Y).\n:- treats(X,Y), X != "g3".')
    found = neurosym.complete(model, top=70, rules=rules).facts
    assert rows(found) == rows(brute_force(model, lambda s, r, o: (s, r) == ("g3", "treats")))[:70]


def test_the_hybrid_keeps_to_its_own_rules(drugs, write):
    rules = write("r.lp", 'treats("d1","g5").\n:- treats(X,"x1").')
    neurosym.train(drugs, "hybrid", rules=rules, training=SMALL, out="model")
    found = neurosym.complete("model", "treats", top=50).facts
    assert found.loc[0, [*COLUMNS, "probability", "verdict"]].tolist() == ["d1", "treats", "g5", 1, "true"]
    assert "x1" not in set(found["object"])
    last = neurosym.predict("model", "treats", subject="g1", top=80).iloc[-1]
    assert last[["object", "given rules", "probability"]].tolist() == ["x1", "false", 0]


def test_predict_puts_a_forbidden_candidate_last(drugs, write):
    model = neurosym.train(drugs, training=SMALL)
    best = neurosym.predict(model, "treats", subject="d1", new=True)["object"][0]
    rules = write("r.lp", f':- treats("d1","{best}").')
    found = neurosym.predict(model, "treats", subject="d1", new=True, top=80, rules=rules)
    assert found["verdict"].tolist() == ["unknown"] * (len(found) - 1) + ["forbidden"]
    assert found["object"].iloc[-1] == best


@pytest.mark.parametrize("name", ["model", "hybrid", "mined-rules", "paths"])
def test_a_folder_without_a_calibration_gets_one_and_stays_as_it_is(name):
    before = (shutil.copytree(STORED / name, Path("old")) / "model.json").read_bytes()
    assert neurosym.complete("old", top=5).facts["probability"].between(0, 1).all()
    assert Path("old/model.json").read_bytes() == before


def test_a_stored_calibration_is_used(drugs):
    neurosym.train(drugs, training=SMALL, out="model")
    record = json.loads(Path("model/model.json").read_text())
    record["calibration"] |= {"scores": [0.0], "log_odds": [np.log(0.25)]}
    Path("model/model.json").write_text(json.dumps(record))
    assert neurosym.complete("model", top=3).facts["probability"].tolist() == pytest.approx([0.25] * 3)


def test_mistakes(drugs):
    neurosym.train(drugs, "popularity", out="model")
    with pytest.raises(UserError, match='Did you mean "treats"'):
        neurosym.complete("model", "treat")
    with pytest.raises(UserError, match="not written"):
        neurosym.complete("model", out="new.json")
    for target in ("nodes.tsv", "model/facts.safetensors"):
        before = Path(target).read_bytes()
        with pytest.raises(UserError):
            neurosym.complete("model", names="nodes.tsv", out=target, overwrite=True)
        assert Path(target).read_bytes() == before


def test_an_ontology_brings_its_names(write):
    terms = (f"[Term]\nid: T:{n}\nname: term {n}\nis_a: T:{n // 2}\n\n" for n in range(2, 40))
    data = write("tree.obo", "format-version: 1.2\n\n[Term]\nid: T:1\nname: term 1\n\n" + "".join(terms))
    neurosym.train(data, "popularity", out="model")
    found = neurosym.complete("model", top=5).facts
    assert (found["object_name"] == "term " + found["object"].str[2:]).all()


@pytest.mark.full_training
@pytest.mark.parametrize("name", ["complex", "hybrid"])
def test_false_facts_in_valid_alone_give_the_chance_of_being_true(graph, write, name):
    folder = graph()
    write("graph/valid_negatives.txt", "".join(f"e{n % 12}_{n % 5}\tnear\te{(n + 5) % 12}_0\n" for n in range(50)))
    model = neurosym.train(folder, name, training=Training(rank=12, epochs=30, max_length=2))
    found = neurosym.complete(model, top=20, keep_test=True)
    assert "chance that the fact is true" in found.notes[-1]
    assert found.facts["probability"].mean() > 0.6
    assert len(found.facts.merge(model.split.test.frame(), on=COLUMNS)) > 12
