from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import neurosym
from neurosym import FamilyShape, Training, TransferRun, UserError
from neurosym.models.embeddings.devices import one_thread
from neurosym.models.embeddings.learner import EmbeddingLearner
from neurosym.studies.transfer import ahead

QUICK = Training(rank=6, epochs=60, penalty=0.01)


@pytest.fixture
def kin():
    neurosym.generate_data("families", "kin", shape=FamilyShape(3, 3, 2))
    return "kin"


@pytest.fixture
def pair(graph, write):
    """Two split graphs with no entity in common."""
    source, target = graph("source"), graph("target", cliques=9)
    for file in target.iterdir():
        write(file, file.read_text().replace("e", "x").replace("nxar", "near").replace("nxxt", "next"))
    return source, target


def test_each_family_in_turn(kin):
    run = neurosym.transfer(
        kin, None, ["complex", "mined-rules"], "family", fractions=[0, 0.8], training=QUICK, out="run"
    )
    rules, table = run.table("mined-rules"), run.table("complex")
    assert rules.loc["grandfather", "target"] == rules["logic"].iloc[-1] == 1
    assert rules["control"].iloc[-1] < 0.1
    assert table["drop"].iloc[-1] > 0.3
    assert "grandfather" in run.failing("complex") and "grandfather" not in run.failing("mined-rules")
    curve = run.curve().query("predictor == 'complex' and subset == 'target'").set_index("p")["value"]
    assert curve[0.8] > curve[0] + 0.3

    facts = pd.read_parquet("run/facts.parquet").query("predictor == 'complex'")
    by_fold = [
        average_precision_score(f["label"], f["score"]) for _, f in facts.query("subset == 'target'").groupby("fold")
    ]
    assert len(by_fold) == 3
    assert table["target"].iloc[-1] == pytest.approx(np.mean(by_fold))
    for _, fold in facts.groupby("fold"):
        source, target = (set(fold.loc[fold["subset"] == side, "subject"]) for side in ("source", "target"))
        assert source.isdisjoint(target)
    assert repr(TransferRun.load("run")) == repr(run)
    assert "no target label is used" in neurosym.make_report("run", "markdown")


def test_fits_in_other_processes_give_the_same_run(kin, monkeypatch):
    def run():
        return neurosym.transfer(kin, fractions=[0], training=Training(rank=4, epochs=2)).facts

    monkeypatch.setattr(ahead, "thread_count", lambda: 1)
    with one_thread():
        alone = run()
    monkeypatch.setattr(ahead, "thread_count", lambda: 2)
    monkeypatch.setattr(EmbeddingLearner, "fit", None)  # in this process only
    pd.testing.assert_frame_equal(run(), alone)


def test_no_target_label_reaches_a_model(pair, write):
    source, target = pair

    def scores():
        run = neurosym.transfer(source, target, ["complex", "paths", "mined-rules"], training=replace(QUICK, epochs=2))
        return run.facts.query("predictor != 'logic'")["score"].to_numpy()

    before = scores()
    write(target / "valid.txt", "x0_0\tnear\tx5_1\n")
    assert np.array_equal(scores(), before)
    run = neurosym.transfer(source, target, "complex", validate="target", training=QUICK)
    assert "target labels ARE used" in neurosym.make_report(run, "markdown")


def test_candidates_come_from_the_target_alone(pair, write):
    rules = write("idle.lp", "other(X,Y) :- near(X,Y).")
    ranks = neurosym.transfer(*pair, "mined-rules", rules).facts.query("predictor == 'logic' and relation == 'near'")
    assert set(ranks["tail_rank"]) == {(45 - 3 + 1) / 2}  # a tie of all entities, less the three other answers


def test_the_same_labels_count_as_other_entities(graph, cli):
    result = cli("transfer", graph("a"), graph("b", cliques=7), "--model", "mined-rules", "--out", "run")
    assert "35 ids are in both graphs" in result.out
    assert TransferRun.load("run").table("mined-rules")["target"].iloc[-1] > 0.9


def test_a_saved_model_is_not_trained_again(pair):
    neurosym.train(pair[0], "mined-rules", out="saved")
    run = neurosym.transfer(*pair, ["saved", "mined-rules"])
    pd.testing.assert_frame_equal(run.table("mined-rules (saved)"), run.table("mined-rules"))


def test_a_connected_graph_is_cut(graph, write):
    data = graph(cliques=6)
    write("groups.csv", "entity,group\n" + "".join(f"e{c}_{a},{c // 3}\n" for c in range(6) for a in range(5)))
    given = neurosym.transfer(data, None, "mined-rules", groups="groups.csv", fractions=[0.8]).record["groups"]
    assert given == {"how": "given groups", "groups": 2, "cut": 2 * 25}
    found = neurosym.transfer(data, None, "mined-rules", fractions=[0.8]).record["groups"]
    assert (found["how"], found["cut"]) == ("communities", found["groups"] * 25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fractions": [0]}, "at --train-fraction 0, a target .* has no evidence"),
        ({"evidence": ["naer"]}, 'Did you mean "near"'),
        ({"groups": {"e0_0": "a", "e0_1": "a"}}, "needs two groups"),
        ({"models": "pahts"}, 'Did you mean "paths"'),
    ],
)
def test_mistakes_are_named(graph, options, message):
    with pytest.raises(UserError, match=message):
        neurosym.transfer(graph(), **options)


def test_a_control_that_can_learn_the_rule_shows_that_nothing_was_carried_over(write):
    for name in "ab":
        write(
            f"{name}/train.txt",
            "".join(f"{name}{n} r x{name}{n}\n" + f"x{name}{n} r {name}{n}\n" * (n >= 40) for n in range(100)),
        )
        write(f"{name}/test.txt", "".join(f"x{name}{n} r {name}{n}\n" for n in range(40)))
    assert neurosym.transfer("a", "b", "mined-rules").table("mined-rules").iloc[-1][["target", "control"]].tolist() == [
        1,
        1,
    ]


def test_a_saved_model_that_knows_test_facts_is_refused(graph):
    facts = neurosym.load_data(graph()).facts.frame()
    model = neurosym.train(facts, "mined-rules", seed=5)
    with pytest.raises(UserError, match="trained or tuned on"):
        neurosym.compare(facts[::2], models=model)
    with pytest.raises(UserError, match="trained or tuned on"):
        neurosym.transfer(facts, facts.assign(object=facts["object"].to_numpy()[::-1]), model)


@pytest.mark.full_training
@pytest.mark.parametrize("model", ["paths", "mined-rules", "saved"])
def test_an_adapted_model_learns_a_relation_that_only_the_target_has(write, model):
    """In both graphs r is symmetric. In the target, `back` is also the inverse of `forth`."""
    for name in "ab":
        mirrored = [(f"{name}{n} r x{name}{n}\n", f"x{name}{n} r {name}{n}\n") for n in range(100)]
        if name == "b":
            mirrored += [(f"b{n} forth xb{(n + 7) % 100}\n", f"xb{(n + 7) % 100} back b{n}\n") for n in range(100)]
        held = {part: [pair[1] for pair in mirrored[first::8]] for first, part in enumerate(("valid", "test"))}
        for part, lines in held.items():
            write(f"{name}/{part}.txt", "".join(lines))
        lines = [line for pair in mirrored for line in pair if line not in held["valid"] + held["test"]]
        write(f"{name}/train.txt", "".join(lines))
    if model == "saved":
        neurosym.train("a", "paths", out="saved")
    run = neurosym.transfer("a", "b", model)
    table = run.table(run.models[0])
    assert table.loc["back", "target"] < 0.5
    assert table.loc[["back", "r"], "adapted"].min() > 0.95
    assert "Adapted to the target's evidence" in repr(run)
