import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import neurosym
from neurosym import Reasoning, Run, Splitting, Training, UserError

SMALL = Training(rank=8)


def test_the_main_job(families):
    neurosym.compare(families, split=Splitting("family", 0), out="run")
    tables = "breaches consequences contradictions differences facts metrics names patterns proofs rivals rules"
    files = {f"{table}.parquet" for table in [*tables.split(), "scorecard", "thresholds"]}
    assert {path.name for path in Path("run").iterdir()} == files | {"models", "report.html", "run.json"}
    run = Run.load("run")
    assert run.models == ["cp", "rescal", "transe", "f", "distmult", "complex"]
    assert (run.table()["logic"] == 1).all()
    assert len(run.gaps()) == 13 + 1
    assert (run.gaps()["complex"] > 0.2).all()
    for row in run.metrics[run.metrics["subset"] == "all"].itertuples():
        facts = run.facts[run.facts["predictor"] == row.predictor]
        facts = facts if pd.isna(row.relation) else facts[facts["relation"] == row.relation]
        assert (row.value, row.n) == (
            pytest.approx(average_precision_score(facts["label"], facts["score"])),
            len(facts),
        )
    assert run.metrics.loc[run.metrics["subset"] == "undetermined", "value"].isna().all()


def test_ranks_on_true_facts(graph, write):
    run = neurosym.compare(graph(), write("r.lp", "symmetric(near)."), training=SMALL)
    train = {tuple(line.split()) for line in Path("graph/train.txt").read_text().splitlines()}
    expected = [
        r == "near" and (o, r, s) in train for s, r, o in run.test[["subject", "relation", "object"]].to_numpy()
    ]
    assert (run.test["verdict"] == "true").tolist() == expected
    assert run.headline == ("mrr", "deducible")
    assert run.table()["logic"].iloc[-1] == 1
    assert run.table("mrr", "undetermined").loc["next", "logic"] == pytest.approx(1 / 28.5)  # a tie of 56
    ranks = run.facts.loc[run.facts["predictor"] == "complex", ["head_rank", "tail_rank"]].to_numpy()
    assert run.table("mrr", "all")["complex"].iloc[-1] == pytest.approx(np.mean(1 / ranks))
    assert run.table("head_hits@3", "all")["complex"].iloc[-1] == pytest.approx(np.mean(ranks[:, 0] <= 3))


@pytest.mark.parametrize(("most", "head_rank"), [(10**6, 1.5), (0, 3)])
def test_an_answer_and_its_rivals_get_their_verdicts_alike(write, monkeypatch, most, head_rank):
    monkeypatch.setattr("neurosym.models.logic.MOST_WIDE_FACTS", most)
    write("d/train.txt", "a r x\nb r x\nc s y\n")
    write("d/valid.txt", "c s x\n")
    write("d/test.txt", "c r y\n")
    run = neurosym.compare("d", write("r.lp", "functional(r). irreflexive(r)."), training=Training(rank=2))
    # (?, r, y): y is denied as irreflexive, and a and b as functional, unless those rules are held back.
    assert run.test["head_rank"].tolist() == [head_rank]


def test_logic_scores_by_its_verdicts_when_wide_rules_are_held_back(write, monkeypatch):
    monkeypatch.setattr("neurosym.models.logic.MOST_WIDE_FACTS", 0)
    write("d/train.txt", "a r x\nb r y\n")
    write("d/valid.txt", "c r x\n")
    write("d/test.txt", "a r y -1\nc r y 1\n")
    run = neurosym.compare("d", write("r.lp", "functional(r)."), training=Training(rank=2))
    assert run.test[["verdict", "score"]].to_numpy().tolist() == [["false", 0.0], ["unknown", 0.5]]


def test_parts_of_a_family_are_not_taken_for_whole_families(write):
    write("d/train.txt", "f father a\nm mother a\ng husband h\n")
    write("d/valid.txt", "a son f\n")
    write("d/test.txt", "g father f\nf husband m\n")
    run = neurosym.compare("d", "family-worlds", training=Training(rank=2))
    assert run.record["findings"]["totals"] == {}
    assert run.test["verdict"].tolist() == ["unknown", "true"]


def test_a_wrong_verdict_is_an_error_of_the_rules(write):
    run = neurosym.compare("properties/antisymmetric", write("r.lp", "symmetric(antisymmetric)."), "cp", training=SMALL)
    assert len(run.rule_errors) == run.counts()["deducible"].iloc[-1] > 100
    assert run.record["findings"]["totals"]["conflict"] > 0


def test_logic_sees_valid_only_on_request():
    runs = [
        neurosym.compare("properties/symmetric", models="f", reasoning=Reasoning(s)) for s in ("train", "train+valid")
    ]
    coverage = [run.counts()["deducible"].iloc[-1] / len(run.test) for run in runs]
    assert coverage == [pytest.approx(0.8, abs=0.06), pytest.approx(0.9, abs=0.06)]
    assert coverage[0] < coverage[1]


@pytest.mark.parametrize("data", ["properties/joint", "graph"])
def test_a_new_process_gives_the_same_results(graph, data):
    graph()
    here = neurosym.compare(data, models=["complex", "f"], seed=3, training=SMALL)
    arguments = ["compare", data, "--model", "complex", "--model", "f", "--seed", "3", "--rank", "8", "--out", "run"]
    subprocess.run([sys.executable, "-m", "neurosym", *arguments], check=True, capture_output=True)
    pd.testing.assert_frame_equal(here.facts, Run.load("run").facts, check_exact=True)


def test_a_folder_in_use_is_refused_before_any_work(write):
    mine = write("run/thesis.tex", "mine")
    with pytest.raises(UserError, match="already exists"):
        neurosym.compare("no such data", out="run")
    with pytest.raises(UserError, match="cannot be written"):
        neurosym.compare("no such data", out="run/thesis.tex/below")
    neurosym.compare("properties/symmetric", models="f", out="run", overwrite=True)
    assert mine.read_text() == "mine"
