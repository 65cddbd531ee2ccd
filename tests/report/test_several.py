import io
import statistics

import pandas as pd
import pytest

import neurosym
from neurosym import Training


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
