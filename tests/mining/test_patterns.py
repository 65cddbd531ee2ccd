import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import neurosym
from neurosym import Reasoning, Training
from neurosym.data.facts import Facts, Vocabulary
from neurosym.data.properties import published_combination
from neurosym.mining import graph as sparse_graph
from neurosym.mining.graph import Graph
from neurosym.mining.patterns import detect


def found(data, scope, **options):
    patterns = neurosym.detect_patterns(data, **options).patterns
    return set(patterns.loc[patterns["scope"] == scope, ["relation", "pattern"]].itertuples(index=False, name=None))


def has_counterexample(pattern, y):
    true, false, apart = y > 0, y < 0, ~np.eye(len(y), dtype=bool)
    return {
        "symmetric": true & false.T,
        "asymmetric": true & true.T,
        "antisymmetric": true & true.T & apart,
        "total": false & false.T & apart,
        "transitive": (true @ true) & false,
        "reflexive": false & ~apart,
        "irreflexive": true & ~apart,
    }[pattern].any()


def test_the_published_matrices(shared):
    paths = list((shared / "relation_properties").glob("*.mat"))
    assert len(paths) == 13
    for path in paths:
        patterns = {pattern for _, pattern in found(path, "global")}
        assert patterns >= set(published_combination(path.stem))
        assert not any(has_counterexample(pattern, loadmat(path)["y"]) for pattern in patterns)


def test_wn18rr(shared):
    patterns = neurosym.detect_patterns(shared / "WN18RR").patterns.query(
        "pattern == 'symmetric' and scope != 'absent'"
    )
    assert dict(zip(patterns["relation"], patterns["scope"], strict=True)) == {
        "_also_see": "partial",
        "_derivationally_related_form": "global",
        "_similar_to": "global",
        "_verb_group": "global",
    }


@pytest.fixture
def planted():
    """back is step reversed, and skip is two steps. half is mutual on the first 20 entities only."""
    rows = [row for i in range(60) for row in [(i, "step", i + 1), (i + 1, "back", i)]]
    rows += [(i, "skip", i + 2) for i in range(59)]
    rows += [(i, "half", (i + 10) % 20) for i in range(20)] + [(i, "half", i + 17) for i in range(20, 37)]
    return pd.DataFrame(rows, columns=["subject", "relation", "object"])


def test_inverses_compositions_and_a_partial_pattern(planted):
    patterns = neurosym.detect_patterns(planted, whole=True).patterns
    rules = set(patterns.loc[patterns["scope"] == "global", "rule"])
    assert {'composition("step","step","skip").', 'fact(Y,"back",X) :- fact(X,"step",Y).'} <= rules
    [half] = patterns.query("relation == 'half' and pattern == 'symmetric'").to_dict("records")
    assert (half["scope"], half["support"], half["confidence"]) == ("partial", 20, 20 / 37)
    assert sorted(map(int, half["entities"])) == list(range(20))
    assert patterns.groupby("relation")["pattern"].nunique().eq(9).all()


def test_a_product_with_too_many_paths_is_sampled(planted, monkeypatch):
    monkeypatch.setattr(sparse_graph, "MOST_PATHS", 40)
    patterns = neurosym.detect_patterns(planted, whole=True).patterns.set_index("rule")
    assert patterns.loc['composition("step","step","skip").', ["support", "confidence"]].tolist() == [40, 1]


def test_an_unobserved_cell_counts_neither_way():
    cells = [(a, "r", b, (a + b) % 2 == 0) for a, b in itertools.permutations(range(30), 2)]
    frame = pd.DataFrame(cells, columns=["subject", "relation", "object", "label"]).sample(frac=0.4, random_state=0)
    assert ("r", "symmetric") in found(frame, "global")
    assert ("r", "symmetric") not in found(frame[frame["label"]], "global", whole=True)


def test_random_facts_have_no_pattern_that_derives_a_true_fact():
    ids = np.random.default_rng(0).integers([200, 12, 200], size=(6000, 3))
    frame = pd.DataFrame(ids, columns=["subject", "relation", "object"])
    patterns = {pattern for scope in ("global", "partial") for _, pattern in found(frame, scope)}
    assert patterns <= {"asymmetric", "antisymmetric", "irreflexive"}


@pytest.mark.parametrize("label", ["r", 'say "hi"', "x). p(y", "東京 % confidence"])
def test_the_rule_file_deduces_and_keeps_its_confidences(cli, write, label):
    pairs = [(a, b) for i in range(20) for a, b in [(f"a{i}", f"b{i}"), (f"b{i}", f"a{i}")]][1:]
    data = write("d.tsv", "".join(f"{a}\t{label}\t{b}\n" for a, b in pairs))
    assert "symmetric" in cli("rules", "detect", data, "--whole", "--out", "found.lp").out
    deduction = neurosym.deduce(data, "found.lp")
    assert deduction.facts.to_numpy().tolist() == [["a0", label, "b0", True]]
    assert "estimate" in deduction.notes[-1]
    assert neurosym.deduce(data, "found.lp", reasoning=Reasoning(min_confidence=0.99)).facts.empty


def test_compare_without_rules_uses_the_patterns_of_train(graph):
    run = neurosym.compare(graph(), models="almp", training=Training(rank=4), reasoning=Reasoning(min_confidence=0.75))
    assert "detected in train" in run.record["notes"][0]
    assert run.record["rules"]["estimate"]
    assert run.counts().loc["near", "deducible"] > 10
    assert run.table("mrr", "pattern: global symmetric")["almp"].iloc[-1] == run.table("mrr", "all")["almp"]["near"]
    shares = run.record["attention"]["almp"]["near"]
    assert (list(shares), sum(shares.values())) == (["reflection", "rotation", "projection"], pytest.approx(1))


def mutual(pairs=300):
    return [(f"{a}{i}", "r", f"{b}{i}", True) for i in range(pairs) for a, b in ("ab", "ba")]


def frame(rows):
    return pd.DataFrame(rows, columns=["subject", "relation", "object", "label"])


def test_unsplit_data_is_read_without_its_test_facts_and_allowing_for_them():
    data = frame(mutual())
    train = {tuple(row) for row in neurosym.load_data(data).split().train.frame()[["subject", "object"]].to_numpy()}
    [row] = neurosym.detect_patterns(data).patterns.query("pattern == 'symmetric'").to_dict("records")
    assert (row["scope"], row["support"]) == ("global", sum(pair[::-1] in train for pair in train))


def test_one_false_fact_does_not_hide_a_pattern():
    assert ("r", "symmetric") in found(frame([*mutual(), ("x", "r", "y", False)]), "global", whole=True)


def test_loops_support_nothing_but_reflexivity():
    rows = [(i, r, i, True) for i in range(200) for r in "pq"]
    rows += [(i, r, i + step, True) for i in range(15) for r, step in (("p", 1), ("q", 50))]
    assert {pattern for _, pattern in found(frame(rows), "global", whole=True)} == {"reflexive", "antisymmetric"}


def test_memory_does_not_grow_with_relations_times_entities():
    entities, relations = 50_000, 100
    ids = np.random.default_rng(0).integers([entities, relations, entities], size=(2000, 3))
    vocabulary = Vocabulary(*(pd.Index(np.arange(size).astype(str), dtype=object) for size in (entities, relations)))
    tracemalloc.start()
    try:
        detect(Facts(vocabulary, ids, np.ones(len(ids), dtype=bool)), Reasoning())
        assert tracemalloc.get_traced_memory()[1] < 2 * entities * relations  # bytes
    finally:
        tracemalloc.stop()


def test_a_dense_graph_shares_its_paths_among_the_relations_and_still_shows_its_rules(monkeypatch):
    monkeypatch.setattr("neurosym.mining.graph.ALL_PATHS", 0)
    random = np.random.default_rng(0)
    first, second, noise = (random.random((200, 200)) < density for density in (0.01, 0.01, 0.2))
    cells = {"first": first, "second": second, "noise": noise, "both": first @ second}
    rows = [(f"e{s}", name, f"e{o}") for name, true in cells.items() for s, o in np.argwhere(true)]
    facts = Facts.of(pd.DataFrame(rows, columns=["subject", "relation", "object"]).assign(label=True))
    graph = Graph(facts, 1)
    assert graph.paths.sum() > 5 * 8 * len(facts)
    assert graph.paths.clip(max=graph.most_paths).sum() == pytest.approx(8 * len(graph.steps), abs=4)
    found = detect(facts, Reasoning()).query("scope == 'global' and pattern == 'composition'")
    assert found["rule"].tolist() == ['composition("first","second","both").']
