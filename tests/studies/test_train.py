import itertools
from pathlib import Path

import pytest

import neurosym
from neurosym import Training, UserError
from neurosym.models import registry
from neurosym.storage.arrays import Checkpoint

SMALL = Training(rank=8)


@pytest.fixture
def model(graph):
    return neurosym.train(graph(), training=Training(rank=16), out="model")


@pytest.fixture
def interrupt_after(monkeypatch):
    def interrupt_after(checks):
        save, numbers = Checkpoint.save, itertools.count(1)

        def interrupted(checkpoint, packed):
            checkpoint.due = 0
            save(checkpoint, packed)
            if next(numbers) == checks:
                raise KeyboardInterrupt

        monkeypatch.setattr(Checkpoint, "save", interrupted)

    return interrupt_after


@pytest.mark.parametrize("name", ["f", "transe", "complex"])
def test_a_saved_model_scores_the_same(graph, name):
    trained = neurosym.train(graph(), name, training=SMALL, out="model")
    opened = neurosym.load_model("model")
    assert opened.score(trained.split.test).tolist() == trained.score(trained.split.test).tolist()
    assert opened.record == trained.record
    assert sorted(path.name for path in Path("model").iterdir()) == [
        "facts.safetensors",
        "model.json",
        "weights.safetensors",
    ]


@pytest.mark.parametrize(("data", "name", "checks"), [("graph", "complex", 2), ("properties/joint", "transe", 9)])
def test_resumed_training_ends_where_undisturbed_training_does(graph, interrupt_after, data, name, checks):
    graph()
    undisturbed = neurosym.train(data, name, training=SMALL)
    interrupt_after(checks)
    with pytest.raises(KeyboardInterrupt):
        neurosym.train(data, name, training=SMALL, out="model")
    with pytest.raises(UserError, match="unfinished"):
        neurosym.load_model("model")
    with pytest.raises(UserError, match="other data or settings"):
        neurosym.train(data, name, training=SMALL, seed=1, out="model")
    resumed = neurosym.train(data, name, training=SMALL, out="model")
    assert resumed.record["notes"][0].startswith("was resumed after epoch")
    assert resumed.score(resumed.split.test).tolist() == undisturbed.score(undisturbed.split.test).tolist()


def test_the_model_is_saved_before_it_is_evaluated(graph, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("neurosym.evaluation.evaluate.measure", lambda facts: 1 / 0)
        neurosym.train(graph(), training=SMALL, out="model")
    assert "test" not in neurosym.load_model("model").record
    monkeypatch.setattr("neurosym.models.embeddings.learner.fit", None)
    assert "mrr" in neurosym.train("graph", training=SMALL, out="model").record["test"]


def test_a_finished_model_is_not_replaced_unasked(model):
    with pytest.raises(UserError, match="already exists"):
        neurosym.train("graph", "cp", training=SMALL, out="model")
    assert neurosym.train("graph", "cp", training=SMALL, out="model", overwrite=True).name == "cp"


def test_an_interrupted_overwrite_keeps_the_old_model_and_resumes(model, interrupt_after):
    interrupt_after(1)
    with pytest.raises(KeyboardInterrupt):
        neurosym.train("graph", "cp", training=SMALL, out="model", overwrite=True)
    assert neurosym.load_model("model").name == "complex"
    assert "resumed" in neurosym.train("graph", "cp", training=SMALL, out="model", overwrite=True).record["notes"][0]
    assert neurosym.load_model("model").name == "cp"


def test_a_model_named_after_its_data_keeps_the_name_and_the_declarations_usable():
    name = "properties/symmetric"
    neurosym.train(name, training=SMALL, out=name)
    assert neurosym.compare(name, models=name).models == ["complex"]
    found = neurosym.predict(name, "symmetric", subject="e0", top=50, rules="properties")
    assert (found.loc[~found["known"].str.endswith("train"), "verdict"] != "unknown").any()


def test_compare_reuses_a_model_by_label(model, write):
    # These labels sort first, so every id moves.
    write("graph/test.txt", Path("graph/test.txt").read_text() + "a\tabove\te0_0\n")
    run = neurosym.compare("graph", models="model")
    by_relation = run.table("mrr", "all")["complex"]
    assert (by_relation["near"] + by_relation["next"]) / 2 == pytest.approx(model.record["test"]["mrr"], abs=0.02)
    assert by_relation["above"] == pytest.approx(1 / 31)
    assert "lacks an id of 1 test fact" in run.record["notes"][-1]


def test_a_model_that_saw_the_test_facts_is_refused():
    neurosym.train("properties/symmetric", training=SMALL, seed=1, out="model")
    with pytest.raises(UserError, match=r"trained or tuned on .* of the test set"):
        neurosym.compare("properties/symmetric", models="model")


def test_predict(model, write):
    found = neurosym.predict("model", "near", subject="e3_0", top=60, rules=write("r.lp", "irreflexive(near)."))
    assert found["score"].is_monotonic_decreasing
    assert (
        set(found.loc[found["known"] != "", "object"]) == {"e3_1", "e3_2", "e3_3", "e3_4"} <= set(found["object"][:5])
    )
    assert found.loc[found["verdict"] == "false", "object"].tolist() == ["e3_0"]
    assert ((found["verdict"] == "true") == (found["known"] == "train")).all()
    assert set(neurosym.predict(model, "next", object="e3_0", top=5)["subject"]) == {f"e2_{i}" for i in range(5)}
    with pytest.raises(UserError, match='Did you mean "near"'):
        neurosym.predict(model, "naer", subject="e3_0")
    with pytest.raises(UserError, match="exactly one"):
        neurosym.predict(model, "near")


def test_a_plug_in_is_loaded_only_on_request(graph, write, monkeypatch):
    write("own.py", "from neurosym.models.embeddings.formulas.classic import CP\nclass Own(CP): pass\n")
    write("own-1.dist-info/METADATA", "Name: own\nVersion: 1\n")
    write("own-1.dist-info/entry_points.txt", "[neurosym.models]\nown = own:Own\nbroken = absent:Model\n")
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr(registry, "_added", {})
    monkeypatch.setattr(registry, "_installed", registry._installed.__wrapped__)
    run = neurosym.compare(graph(), models=["own", "cp"], training=Training(rank=2, epochs=1))
    assert run.table()["own"].equals(run.table()["cp"])
    with pytest.raises(UserError, match="installed as absent:Model, does not load"):
        neurosym.train("graph", "broken")
