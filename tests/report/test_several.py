import io
import statistics
from pathlib import Path

import pandas as pd
import pytest

import neurosym
from neurosym import Training
from neurosym.studies.compare.comparison import Comparison


def compared(out, rank=2, training_seed=0, seed=0):
    how = Training(rank=rank, seed=training_seed)
    return neurosym.compare("properties/symmetric", models="distmult", seed=seed, training=how, out=out)


def test_seeds_are_pooled_and_other_settings_are_not(cli):
    values = [compared(f"s{seed}", training_seed=seed).table()["distmult"].iloc[-1] for seed in range(3)]
    compared("again"), compared("wide", rank=3)
    text = cli("report", "s0", "s1", "s2", "again", "wide", "--format", "csv").out
    rows = pd.read_csv(io.StringIO(text)).query("relation.isna() and subset == 'all'").set_index("predictor")
    assert rows["seeds"].to_dict() == {"logic": 1, "distmult (rank 2)": 3, "distmult (rank 3)": 1, "popularity": 1}
    expected = [statistics.mean(values), statistics.stdev(values)]
    assert rows.loc["distmult (rank 2)", ["mean", "deviation"]].tolist() == pytest.approx(expected)
    for format in ("html", "markdown"):
        assert "{:.3f} ± {:.3f}".format(*expected) in neurosym.make_report(["s0", "s1", "s2"], format)


def test_other_test_sets_are_refused(cli):
    compared("a"), compared("b", seed=1)
    result = cli("report", "a", "b")
    assert (result.code, "different test sets" in result.err) == (2, True)


def test_other_training_facts_are_no_other_seed(graph, write):
    for name in ("a", "b"):
        train = graph(name) / "train.txt"
        write(train, train.read_text() + f"e0_0\tnear\te{5 if name == 'a' else 6}_0\n")
        neurosym.compare(name, training=Training(rank=2, epochs=1), out=f"run-{name}")
    assert set(pd.read_csv(io.StringIO(neurosym.make_report(["run-a", "run-b"], "csv")))["seeds"]) <= {0, 1}


def test_runs_trains_several_seeds_and_pools_them_by_rule(graph, write, cli):
    options = graph(), "--rules", write("r.lp", "symmetric(near).\ntransitive(near).\n"), "--rank", 1
    result = cli("compare", *options, "--runs", 3, "--training-seed", 4, "--out", "all")
    runs = [neurosym.Run.load(f"all/seed-{seed}") for seed in (4, 5, 6)]
    alone = neurosym.compare("graph", "r.lp", training=Training(rank=1, seed=5))
    pd.testing.assert_frame_equal(alone.table(), runs[1].table())

    def best(run):
        rivals = run.rivals.query("rank == 1")
        return dict(
            zip(map(tuple, rivals[["side", "subject", "relation", "object"]].to_numpy()), rivals["rival"], strict=True)
        )

    answers = list(map(best, runs))
    differing = sum(len({each.get(query) for each in answers}) > 1 for query in set().union(*answers))
    assert 0 < differing < 100
    assert f"disagree on the best answer for {differing / 100:.1%} of the 100 test queries" in result.out
    values = [run.scorecard.query("predictor == 'complex' and rule == 'all rules'")["mrr"].item() for run in runs]
    text = cli("report", "all", "--format", "markdown").out
    [row] = [line for line in text.splitlines() if line.startswith("| all rules")]
    assert f"{statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}" in row
    assert "by proof depth" in text
    assert Path("all/charts/rules.pdf") in neurosym.save_charts("all", "all/charts")


def test_fewer_runs_replace_more_and_spare_other_files(graph, write):
    how = Training(rank=2, epochs=1)
    neurosym.compare(graph(), runs=3, training=how, out="all")
    mine = write("all/seed-2/mine.txt", "kept")
    with pytest.raises(neurosym.UserError, match="already exists"):
        neurosym.compare("graph", runs=2, training=how, out="all")
    assert list(neurosym.compare("graph", runs=2, training=how, out="all", overwrite=True).runs) == ["seed-0", "seed-1"]
    assert list(mine.parent.iterdir()) == [mine]
    assert list(neurosym.Pool.load("all").runs) == ["seed-0", "seed-1"]


def test_an_interrupted_overwrite_leaves_the_earlier_runs_whole(graph, monkeypatch):
    how, run = Training(rank=2, epochs=1), Comparison._run
    before = neurosym.compare(graph(), runs=2, training=how, out="all").summary
    monkeypatch.setattr(Comparison, "_run", lambda self: 1 / (1 - self.experiment.training.seed) and run(self))
    with pytest.raises(ZeroDivisionError):
        neurosym.compare(graph("other", cliques=9), runs=2, training=how, out="all", overwrite=True)
    assert neurosym.Pool.load("all").summary["mean"].equals(before["mean"])
