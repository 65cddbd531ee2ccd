"""Sweeps and transfers count no proven fact as the rival of a deducible one."""

import shutil
from pathlib import Path

import pytest

import neurosym
from neurosym import SweepRun, Training


@pytest.fixture
def chains(write):
    """Each has the steps of one and of two, so that most of what follows is not in the data."""
    pairs = [(chain, a, a + step) for chain in "wxyz" for a in range(15) for step in (1, 2)]
    write("chains.tsv", "".join(f"{chain}{a}\tbefore\t{chain}{b}\n" for chain, a, b in pairs))
    write("chains.lp", "transitive(before).")


def test_a_sweep_ranks_deducible_facts_as_compare_does(chains, write):
    grid = 'data = "chains.tsv"\nrules = "chains.lp"\nmodels = "distmult"\nranks = 2\nepochs = 1'
    sweep = neurosym.run_sweep(write("grid.toml", grid), "out", workers=1)
    run = neurosym.compare("chains.tsv", "chains.lp", "distmult", training=Training(rank=2, epochs=1))
    assert run.table("usual_mrr", "deducible")["logic"].iloc[-1] < 0.5
    for subset in ("all", "deducible"):
        found = sweep.table(subset=subset).set_index("model")["mean"]
        assert found.tolist() == pytest.approx(run.table("mrr", subset)[found.index].iloc[-1].tolist())
    assert found["logic"] == 1


def test_in_a_transfer_logic_ranks_first_what_it_proves(chains):
    run = neurosym.transfer("chains.tsv", models="distmult", rules="chains.lp", training=Training(rank=2, epochs=1))
    proven = run.facts.query("predictor == 'logic' and verdict == 'true'")
    assert proven["tail_rank"].max() > 1
    assert (proven[["entailed_head_rank", "entailed_tail_rank"]] == 1).all(axis=None)
    assert proven["correct"].all()


def test_the_trials_of_an_older_sweep_open_and_are_run_again():
    shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1", ".", dirs_exist_ok=True)
    old = SweepRun.load("sweep")
    assert (old.trials["status"] == "done").all()
    assert "count as rivals" in old.document().protocol["Ranks"]
    new = neurosym.run_sweep("grid.toml", "sweep", workers=1)
    assert set(new.trials["key"]).isdisjoint(old.trials["key"])
    assert "no other proven fact" in new.document().protocol["Ranks"]
