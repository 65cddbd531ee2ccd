"""Every kind of model goes through one evaluation."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

import neurosym
from neurosym import Model, PerEntity, PerRelation, Training, UserError, dot
from neurosym.models import registry

TINY = Training(rank=2, epochs=1, max_length=2)
OWN_MODEL = (Path(__file__).parents[2] / "docs" / "own-model.md").read_text(encoding="utf-8")
LEARNER = re.findall(r"```python\n(.*?)```", OWN_MODEL, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def no_plug_ins(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})


@pytest.fixture
def neighbours():
    exec(LEARNER, names := {"__name__": "__main__"})
    return names["CommonNeighbours"]


@pytest.fixture
def target(graph):
    return neurosym.load_data(graph("other", cliques=7)).facts.frame().replace("e(\\d)", "x\\1", regex=True)


def test_a_learner_from_outside_works_in_every_command(neighbours, graph, target, write):
    assert len(LEARNER.splitlines()) < 40
    run = neurosym.compare(graph(), models="neighbours", out="run")
    assert run.table("hits@3", "all").loc["near", "neighbours"] > 0.8  # members of a clique share most neighbours
    trained = neurosym.train("graph", neighbours(power=2.0), out="model")
    assert trained.record["test"]["mrr"] == pytest.approx(run.table("mrr", "all")["neighbours"].iloc[-1])
    found = neurosym.predict("model", "near", subject="e3_0", top=5)
    assert set(found["object"]) == {f"e3_{n}" for n in range(5)}
    assert found.equals(neurosym.predict(trained, "near", subject="e3_0", top=5))
    across = neurosym.transfer("graph", target, ["neighbours", "model"], fractions=[0.8])
    assert [across.table(name, "hits@10").loc["near", "target"] > 0.7 for name in across.models] == [True, True]
    sweep = neurosym.run_sweep(write("g.toml", 'data = "graph"\nmodels = "neighbours"\nranks = [2, 3]'), "s", workers=1)
    assert sweep.trials["test"].tolist()[1:] == [pytest.approx(trained.record["test"]["mrr"])]
    neurosym.train("graph", "cp", training=TINY, out="model", overwrite=True)
    assert not Path("model/weights.npy").exists()


class Plain(Model):
    """No dataclass, so any two of these are equal."""

    def __init__(self, scale):
        self.scale = scale

    def tables(self, rank):
        return {"e": PerEntity(rank), "w": PerRelation(rank)}

    def score(self, s, r, o):
        return self.scale * dot(s.e * r.w, o.e)


@dataclass(frozen=True)
class Declared(Plain):
    scale: float


@pytest.mark.parametrize("kind", [Plain, Declared])
def test_two_instances_of_a_model_are_trained_apart(graph, kind):
    run = neurosym.compare(graph(), models={"a": kind(1.0), "b": kind(0.0)}, training=TINY, out="run")
    scores = run.facts.groupby("predictor")["score"].std()
    assert scores["a"] > 0 == scores["b"]
    saved = [neurosym.load_model(folder) for folder in sorted(Path("run/models").iterdir())]
    assert [model.score(model.split.test).any() for model in saved] == [True, False]
    assert len(neurosym.transfer("graph", "graph", [kind(1.0), kind(0.0)], training=TINY).models) == 2


def test_transfer_keeps_two_saved_models_of_a_kind(graph, target):
    for name, length in (("m1", 1), ("m2", 2)):
        neurosym.train(graph(), "mined-rules", training=Training(max_length=length), out=name)
    run = neurosym.transfer("graph", target, ["m1", "m2"], fractions=[0.8])
    assert run.models == ["mined-rules (saved)", "mined-rules (saved) (2)"]
    assert len({model["rules"] for model in run.record["models"].values()}) == 2


def test_a_control_that_fails_says_why(graph, neighbours):
    class Hungry(neighbours):
        def fit(self, task):
            if len(task.train.vocabulary.entities) < 60:
                raise UserError("training diverged.")
            return super().fit(task)

    notes = neurosym.transfer(graph(), graph("other", cliques=7), Hungry()).record["notes"]
    assert "hungry lacks a control, because training diverged." in notes
    assert not any("too little" in note for note in notes)


def test_a_sweep_notices_a_change_in_a_parent_class(graph, write, monkeypatch):
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write("child.py", "from parent import Parent\nclass Child(Parent): pass\n")
    grid, missing = write("g.toml", f'data = "{graph()}"\nmodels = "child"\nepochs = 1\nranks = 2'), []
    for base in ("CP", "CP", "DistMult"):
        formulas = "neurosym.models.embeddings.formulas.classic"
        write("parent.py", f"from {formulas} import {base} as Base\nclass Parent(Base): pass\n")
        for module in ("child", "parent"):
            monkeypatch.delitem(sys.modules, module, raising=False)
        neurosym.register_model("child", __import__("child").Child())
        missing.append(neurosym.run_sweep(grid, "out", workers=1).record["ran"])
    assert missing == [2, 0, 1]


def test_the_hybrid_reaches_the_verdicts_of_logic(write):
    """The rules deny facts between two groups that they declare independent."""
    rows = [f"{group}{n} likes {group}{(n + step) % 6}\n" for group in "ab" for n in range(6) for step in (1, 2)]
    write("d/train.txt", "".join(rows[2:]) + "a0 boss a1\nb0 boss b1\n")
    write("d/valid.txt", "".join(rows[:2]))
    write("d/test.txt", "a0 boss b1\nb2 boss a3\n")
    rules = write("r.lp", "independent_groups. functional(boss).")
    run = neurosym.compare("d", rules, "hybrid", training=TINY, out="run")
    assert run.test["verdict"].tolist() == ["false", "unknown"]
    hybrid = run.facts[run.facts["predictor"] == "hybrid"]
    assert (hybrid["score"] < -500).tolist() == [True, False]
    found = neurosym.predict("run/models/hybrid", "boss", subject="a0", top=12, rules=rules)
    assert found["given rules"].tolist() == found["verdict"].tolist() == ["true", *["false"] * 11]


@pytest.mark.parametrize("labelled", [True, False], ids=["labelled", "ranked"])
def test_test_labels_reach_neither_logic_nor_any_learner(write, graph, neighbours, labelled):
    split, runs = neurosym.load_data("properties/symmetric" if labelled else graph(cliques=5)).split(), []
    models = ["complex", "almp", "f", "paths", "mined-rules", "hybrid", "neighbours"]
    for folder, flipped in (("plain", 0), ("flipped", 1)):
        for name, part in split.parts().items():
            frame = part.frame()
            if name == "test":
                frame["label"] = frame.index % 2 == flipped
            write(f"{folder}/{name}.csv", frame.to_csv(index=False))
        rules = write("r.lp", f"symmetric({split.train.vocabulary.relations[0]}).")
        runs.append(neurosym.compare(folder, rules, models, training=TINY))
    columns = ["predictor", "subject", "relation", "object", "verdict", "score", "accepted"]
    pd.testing.assert_frame_equal(*(run.facts[columns] for run in runs), check_exact=True)
    assert (runs[0].facts["label"] != runs[1].facts["label"]).all()
