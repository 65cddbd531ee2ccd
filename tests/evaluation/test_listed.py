import numpy as np
import pytest

import neurosym


@pytest.fixture
def data(write):
    write("d/train.txt", "a r b\nc r d\ne r f\ng r h\n")
    write("d/valid.txt", "h r g\n")
    write("d/test.txt", "b r a\nb r c\n")
    write("r.lp", "symmetric(r).")
    return "d"


def ranks(run):
    return run.facts.query("predictor == 'm'")[["head_rank", "tail_rank"]].to_numpy()


# Both facts ask r(b, ?). Each has a list of its own, without the other's answer and with ties in another order.
RANKING = """\
b r a
Heads: b {0} c {0} d {0}
Tails: e {0} f {0} a {0} g {0}
b r c
Heads: e {0} b {1} f {1}
Tails: g {0} c {0} f {0} e {0}
"""


@pytest.mark.parametrize("scores", [(0.9, 0.5), (0, -1), (1e300, -1e300), (1, 2)])
def test_the_order_of_a_list_is_its_ranking(data, write, scores):
    run = neurosym.compare(data, "r.lp", scores={"m": write("ranking.txt", RANKING.format(*scores))})
    assert ranks(run).tolist() == [[1, 3], [2, 2]]
    assert run.facts.query("predictor == 'm'")["score"].tolist() == [scores[0], max(scores)]


def test_the_run_says_how_much_ties_could_change(data, write, cli):
    result = cli("compare", data, "--rules", "r.lp", "--scores", f"m={write('ranking.txt', RANKING.format(0.9, 0.5))}")
    listed, worst, best = (np.mean(1 / np.array(each)) for each in ([1, 3, 2, 2], [3, 4, 3, 4], [1, 1, 2, 1]))
    said = " ".join((result.out + result.err).split())
    assert f"by up to {listed - worst:.3f}, or raise it by up to {best - listed:.3f}." in said


@pytest.mark.parametrize(
    "text", ["b r a 1\nb r c 2\n", "b r a 1\nb r c 2\na r b 3\ng r e 0\n", "b r a\nHeads: b 1\nTails: a 1 c 1\n"]
)
def test_a_list_without_rivals_gets_no_ranks(data, write, cli, text):
    run = neurosym.compare(data, "r.lp", scores={"m": write("s.txt", text)}, out="run")
    assert np.isnan(ranks(run)).all() and np.isnan(run.table("mrr", "all")["m"]).all()
    result = cli("compare", data, "--rules", "r.lp", "--scores", "m=s.txt", "--max-gap", "1")
    assert "n/a" in result.out
    assert result.code == 2 and "m has no" in result.err
