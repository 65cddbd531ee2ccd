import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym.data.facts import Facts, Vocabulary
from neurosym.evaluation import sampling
from neurosym.evaluation.sampling import rank_weights, sampling_interval


def with_sizes(sizes, entities=10):
    relations = np.repeat(np.arange(len(sizes)), sizes)
    ids = np.column_stack([0 * relations, relations, 0 * relations])
    return Facts(Vocabulary(pd.RangeIndex(entities), pd.RangeIndex(len(sizes))), ids, np.ones(len(ids), dtype=bool))


@pytest.mark.parametrize(("sizes", "most"), [([900, 0, 90, 9, 1], 60), ([400, *[3] * 200], 40), ([5, 3], 1)])
def test_estimates_are_unbiased_and_their_intervals_hold(sizes, most):
    test = with_sizes(sizes)
    values = np.random.default_rng(0).random(len(test)) ** np.where(test.relations, 0.2, 5)
    estimates, covered = [], 0
    for seed in range(400):
        weights = rank_weights(test, most, seed)
        assert np.count_nonzero(weights) == most and weights.sum() == pytest.approx(len(test))
        estimates.append(np.average(values, weights=weights))
        low, high = sampling_interval(estimates[-1], weights)
        covered += low <= values.mean() <= high
    assert abs(np.mean(estimates) - values.mean()) < 3.5 * np.std(estimates) / 20
    assert covered >= 380


def test_a_small_relation_gets_more_than_its_share():
    test = with_sizes([9900, 90, 10])
    drawn = np.bincount(test.relations, rank_weights(test, 300, 0) > 0)
    assert drawn[2] == 10 and drawn[1] >= 50


@pytest.mark.parametrize(
    ("facts", "entities", "asked", "ranked"),
    [
        (5000, 123_182, None, 5000),  # YAGO3-10
        (20_000, 100_000, None, 10_000),
        (20_000, 5_000_000, None, 2000),
        (20_000, 5_000_000, "all", 20_000),
        (50, 10, 70, 50),
    ],
)
def test_how_many_are_ranked(facts, entities, asked, ranked):
    assert np.count_nonzero(rank_weights(with_sizes([facts], entities), asked, 0)) == ranked


class Arbitrary:
    def score(self, triples):
        return (triples.hashes() % 10**9).astype(float)


def test_a_sampled_run_has_the_ranks_of_a_whole_one_and_says_so(graph, write, tmp_path):
    arguments = graph(), write("rules.lp", "symmetric(near)."), {"mine": Arbitrary()}
    whole = neurosym.compare(*arguments, out="whole")
    neurosym.compare(*arguments, test_facts=20, out="run")
    run = neurosym.Run.load("run")
    ranked, columns = run.facts["weight"] > 0, list(run.facts.filter(like="rank"))
    assert whole.record["test_sample"] is None and run.counts().equals(whole.counts())
    assert (ranked.to_numpy().reshape(3, 50) == ranked.to_numpy()[:50]).all() and ranked.sum() == 60
    assert run.facts.loc[ranked, columns].equals(whole.facts.loc[ranked, columns])
    assert run.facts.loc[~ranked, [*columns, "correct"]].isna().all(axis=None)
    assert run.scorecard.equals(whole.scorecard)

    own = run.facts[ranked & (run.facts["predictor"] == "mine")]
    by_relation = ((1 / own["head_rank"] + 1 / own["tail_rank"]) / 2).groupby(own["relation"]).mean()
    expected = by_relation @ run.test["relation"].value_counts(normalize=True)
    mrr, low, high = run.record["test_sample"]["mrr"]["mine"]
    assert mrr == pytest.approx(expected) and low < whole.table("mrr", "all")["mine"].iloc[-1] < high
    pair = run.differences.query("first == 'logic' and second == 'mine' and subset == 'all' and relation.isna()")
    assert pair["difference"].item() == pytest.approx(run.gaps("mrr", "all")["mine"].iloc[-1])
    page = (tmp_path / "run" / "report.html").read_text()
    assert "a sample of 20 of the 50 true test facts" in page and f"{low:.3f} to {high:.3f}" in page
    pooled = neurosym.make_report(["whole", "run"], "markdown")
    assert "mine (test facts 20)" in pooled and "mine (test facts all)" in pooled


def test_every_command_samples_a_large_graph(graph, cli, write, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_PAIRS", 60 * 12)
    monkeypatch.setattr(sampling, "FEWEST_RANKED", 2)
    data, rules = graph(), write("rules.lp", "symmetric(near).")
    for command, *more in (["compare", "--max-gap", 1, "--rules", rules], ["train"], ["transfer", data]):
        arguments = command, data, *more, "--model", "popularity"
        printed = cli(*arguments, "--out", command)
        assert printed.code == 0 and "a sample of 12 of the 50" in printed.out and "95% interval" in printed.out
        assert "a sample of 9 of" in cli(*arguments, "--test-facts", 9, "--out", f"{command}-9").out
        assert "ranks are of a sample" not in cli(*arguments, "--test-facts", "all", "--out", f"{command}-all").out
    records = (json.loads(Path(file).read_text()) for file in ("compare/run.json", "train/model.json"))
    found = [record["test_sample"]["mrr"]["popularity"] for record in records]
    assert found[0] == found[1]

    def swept(line):
        file = write("sweep.toml", f'data = "graph"\nmodels = "popularity"\n{line}')
        sweep = neurosym.run_sweep(file, "sweep", workers=1)
        overall = sweep.metrics.query("relation.isna() and subset == 'all'").merge(sweep.trials[["key", "model"]])
        return overall[overall["model"] == "popularity"].set_index("metric")

    assert swept("test_facts = 12")["value"][["mrr", "mrr_low", "mrr_high"]].tolist() == pytest.approx(found[0])
    assert swept('test_facts = "all"')["n"]["mrr"] == 50


def test_false_facts_keep_their_exact_average_precision(graph, write):
    data = graph()
    write(data / "test_negatives.txt", "".join(f"e0_{a}\tnear\te5_{b}\n" for a in range(5) for b in range(5)))
    whole, run = (neurosym.compare(data, models={"mine": Arbitrary()}, test_facts=size) for size in ("all", 1))
    assert run.table("ap", "all").equals(whole.table("ap", "all"))
    assert "a sample of 1 of the 50 true" in neurosym.make_report(run)


def test_a_run_that_ranks_nothing_says_that_the_number_is_idle():
    notes = neurosym.compare("properties/symmetric", models="popularity", test_facts=5).record["notes"]
    assert any("--test-facts has no effect" in note for note in notes)


@pytest.mark.parametrize("given", ["0", "-3", "half", "1.5"])
def test_a_wrong_number_is_refused(cli, given):
    printed = cli("compare", "families", "--test-facts", given)
    assert printed.code == 2 and "--test-facts takes a whole number" in printed.err
