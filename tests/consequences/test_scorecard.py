"""The expected values come from closures and ranks computed here with plain sets."""

import itertools
import random
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym import Reasoning, Splitting, Training, UserError

RULES = ["transitive(is_a).", "symmetric(like)."]
TRANSITIVITY, SYMMETRY = "transitivity", "symmetry"


def taxonomy(size):
    """A deep tree of `is_a`, and `like` between some entities, of which train holds only one direction."""
    chance = random.Random(0)
    tree = [(f"e{child}", "is_a", f"e{chance.randrange(child // 3, child)}") for child in range(1, size)]
    likes = [
        (f"e{a}", "like", f"e{b}") for a, b in sorted({tuple(sorted(chance.sample(range(size), 2))) for _ in tree})
    ]
    back = [(b, r, a) for a, r, b in likes]
    return {"train": tree + likes + back[40:], "valid": back[:15], "test": back[15:40]}


def closure(facts):
    parents = {s: o for s, r, o in facts if r == "is_a"}
    found = {(o, r, s) for s, r, o in facts if r == "like"} | set(facts)
    for child in parents:
        above = child
        while above := parents.get(above):
            found.add((child, "is_a", above))
    return found


@pytest.fixture
def folder(write):
    def folder(parts, rules=RULES, name="graph"):
        for part, rows in parts.items():
            write(f"{name}/{part}.txt", "".join("\t".join(row) + "\n" for row in rows))
        return name, write("my.lp", "\n".join(rules))

    return folder


class Scoring:
    def __init__(self, score):
        self.of = score

    def score(self, triples):
        return np.array([self.of(row) for row in triples.frame().itertuples(index=False, name=None)], dtype=float)


def knowing(facts):
    return Scoring(set(facts).__contains__)


def row(run, predictor, shape):
    [found] = run.rules.query("predictor == @predictor and shape == @shape").to_dict("records")
    return found


def test_each_rule_is_judged_by_itself(folder):
    parts = taxonomy(120)
    follows = closure(parts["train"])
    new = follows - {*parts["train"], *parts["valid"]}
    symmetric = knowing([*parts["train"], *(fact for fact in follows if fact[1] == "like")])
    run = neurosym.compare(*folder(parts), {"half": symmetric, "whole": knowing(follows)}, out="run")

    sizes = Counter(relation for _, relation, _ in new)
    assert row(run, "half", TRANSITIVITY)["consequences"] == sizes["is_a"]
    assert row(run, "half", SYMMETRY)["consequences"] == sizes["like"] == 25
    assert row(run, "half", TRANSITIVITY)["shown"] == 0
    assert [row(run, "half", each)["judgement"] for each in (SYMMETRY, TRANSITIVITY)] == ["learned", "not learned"]
    assert run.table("mrr", "consequences")[["logic", "whole"]].eq(1).all(axis=None)
    assert run.table("auc", "consequences")[["logic", "whole"]].eq(1).all(axis=None)

    parents = {s: o for s, r, o in parts["train"] if r == "is_a"}
    two_steps = sum(parent in parents for parent in parents.values())
    half, whole = neurosym.Run.load("run").document().sentences[:2]
    assert whole == f"whole learned both rules: MRR 1.00 on {len(new):,} facts that follow."
    assert half.startswith("half learned the symmetry of like but not the transitivity of is_a: MRR 0.")
    assert half.endswith(f"{sizes['is_a']:,} facts that follow. Train holds 0 of its {two_steps} one-step conclusions.")


def test_the_estimate_agrees_with_a_full_count(folder):
    parts = taxonomy(700)
    true = closure(parts["train"]) | {*parts["valid"], *parts["test"]}
    new = sorted(true - {*parts["train"], *parts["valid"]})
    numbers = np.arange(700)
    matrix = {r: np.zeros((700, 700), dtype=bool) for r in ("is_a", "like")}
    for s, r, o in true:
        matrix[r][int(s[1:]), int(o[1:])] = True
    scores = -abs(numbers[:, None] * 0.6 - numbers[None, :]) + np.random.default_rng(0).random((700, 700))

    def reciprocal(s, r, o):
        s, o = int(s[1:]), int(o[1:])
        lines = ((scores[s], matrix[r][s]), (scores[:, o], matrix[r][:, o]))
        return np.mean([1 / (1 + np.sum((line > scores[s, o]) & ~known)) for line, known in lines])

    class Near:
        def score(self, triples):
            numbered = np.array([int(label[1:]) for label in triples.vocabulary.entities])
            return scores[numbered[triples.subjects], numbered[triples.objects]]

    run = neurosym.compare(*folder(parts), {"near": Near()})
    [whole] = run.scorecard.query("predictor == 'near' and rule == 'all rules'").to_dict("records")
    assert whole["n"] < 2100 < len(new) == whole["consequences"]
    assert whole["mrr_low"] < np.mean([reciprocal(*fact) for fact in new]) < whole["mrr_high"] < whole["mrr_low"] + 0.04
    drawn = run.consequences.query("predictor == 'near' and kind == 'consequence'")
    assert drawn["weight"].sum() == pytest.approx(len(new))
    misses = run.consequences.query("kind == 'near miss'")
    assert len(misses) and not true & set(misses[["subject", "relation", "object"]].itertuples(index=False, name=None))
    assert run.table("auc", "consequences")["popularity"].iloc[-1] < 0.6


def test_looking_facts_up_in_train_is_at_chance(folder):
    parts = taxonomy(120)
    run = neurosym.compare(*folder(parts), {"lookup": knowing(parts["train"])})
    true = closure(parts["train"])
    new = [fact for fact in true - set(parts["train"]) if fact[1] == "is_a"]
    objects, subjects = (Counter(fact[end] for fact in true if fact[1] == "is_a") for end in (0, 2))
    candidates = [121 - known for s, _, o in new for known in (objects[s], subjects[o])]
    found = row(run, "lookup", TRANSITIVITY)
    assert found["chance"] == pytest.approx(np.mean([np.mean(1 / np.arange(1, n + 1)) for n in candidates]))
    assert found["mrr"] == pytest.approx(np.mean([2 / (n + 1) for n in candidates]))
    assert found["mrr"] <= found["chance"] and found["auc"] == pytest.approx(0.5)
    assert set(run.rules.query("predictor == 'lookup'")["judgement"]) == {"not learned"}
    assert "On all that follows, lookup does not beat popularity" in " ".join(run.document().sentences)


def test_a_rule_with_a_premise_dropped_is_exposed(folder):
    cells = list(itertools.product(range(60), range(2)))
    parents = [(f"p{family}_{k}", "parent", f"c{family}") for family, k in cells]
    sexes = [(f"p{family}_{k}", "sex", ("male", "female")[(family + k) % 2]) for family, k in cells]
    fathers = [(s, "father", o) for (s, _, o), (*_, sex) in zip(parents, sexes, strict=True) if sex == "male"]
    parts = {"train": parents + sexes + fathers[20:], "valid": fathers[:5], "test": fathers[5:20]}
    any_parent = knowing((s, "father", o) for s, _, o in parents)
    run = neurosym.compare(*folder(parts, ["father(X,Y) :- parent(X,Y), sex(X,male)."]), {"wide": any_parent})
    auc = run.table("auc", "consequences").iloc[-1]
    assert auc["logic"] == 1 and auc["wide"] < 0.8
    assert run.rules.query("predictor == 'wide'")["judgement"].tolist() != ["learned"]


def test_no_figure_depends_on_the_order_of_rules_or_facts(folder):
    parts, rules = (
        taxonomy(400),
        [*RULES, "like(X,Y) :- like(Y,X), X != Y.", "is_a(X,Z) :- is_a(Y,Z), is_a(X,Y), X != Z."],
    )
    model = Scoring(lambda fact: (int(fact[0][1:]) * 7 + int(fact[2][1:]) * 3) % 11)
    first = neurosym.compare(*folder(parts, rules), {"model": model})
    second = neurosym.compare(
        *folder({k: rows[::-1] for k, rows in parts.items()}, rules[::-1], "other"), {"model": model}
    )

    def placeless(frame, column):
        frame = frame.assign(**{column: frame[column].str.replace(r"my\.lp:\d+", "", regex=True)})
        return frame.sort_values(list(frame.select_dtypes(exclude="number")), ignore_index=True)

    pd.testing.assert_frame_equal(placeless(first.rules, "rule"), placeless(second.rules, "rule"))
    pd.testing.assert_frame_equal(placeless(first.metrics, "subset"), placeless(second.metrics, "subset"))
    assert first.rules.query("predictor == 'logic' and relation == 'like'")["consequences"].tolist() == [25, 25]
    by_rule = first.metrics.query("predictor == 'logic' and metric == 'mrr' and subset.str.startswith('rule')")
    assert by_rule["n"].tolist() == [25, 25]


def chain(length):
    links = [(f"e{a}", "is_a", f"e{b}") for a, b in itertools.combinations(range(length), 2)]
    far = [fact for fact in links if int(fact[2][1:]) - int(fact[0][1:]) > 1]
    return {"train": sorted(set(links) - set(far)), "valid": far[::9], "test": far[1::4][:30]}


def test_proven_rivals_are_no_errors(folder, cli):
    parts = chain(20)
    parts["test"] = sorted(set(parts["test"]) - set(parts["valid"]))
    data, rules = folder(parts, RULES[:1])
    run = neurosym.compare(data, rules, {"perfect": knowing(closure(parts["train"]))})
    assert run.table("mrr", "deducible").iloc[-1][["logic", "perfect"]].tolist() == [1, 1]
    assert run.table("mrr", "all")["logic"].iloc[-1] < 0.5 and run.missed.empty
    text = neurosym.make_report(run, "markdown")
    assert "beats logic" not in text and "none is wrong" not in text
    assert run.as_table().query("metric == 'mrr' and subset == 'all'")["gap"].isna().all()
    [usual] = [table for table in run.document().main_tables if table.title == "Test MRR"]
    assert not any(cell.gap_text for cells in usual.rows for cell in cells)


def test_max_gap_fails_on_the_consequences(folder, cli):
    data, rules = folder(taxonomy(120))
    result = cli("compare", data, "--rules", rules, "--model", "mined-rules", "--max-gap", 0.1)
    assert result.code == 1
    assert "mrr on deducible facts, 0.0000, is within" in result.out
    assert re.search(r"mrr on the consequences, 0\.\d+, exceeds 0\.1", result.out)


def test_max_gap_needs_no_deducible_test_fact(folder, cli):
    data, rules = folder(taxonomy(120), RULES[:1])
    assert cli("compare", data, "--rules", rules, "--model", "mined-rules", "--max-gap", 0.1).code == 1


def test_breaches_are_counted_by_rule(folder):
    parts = taxonomy(120)
    loops = Scoring(lambda fact: fact[0] == fact[2])
    rules = ["irreflexive(like).", "irreflexive(is_a)."]
    run = neurosym.compare(*folder(parts, rules), {"loops": loops})
    ends = len({end for s, _, o in parts["test"] for end in (s, o)})
    counts = {"like" in rule: (n, of) for _, rule, n, of in run.breaches.itertuples(index=False)}
    assert counts == {True: (ends, ends), False: (0, ends)}
    assert f"| {ends} of {ends} |" in neurosym.make_report(run, "markdown")


def test_a_predictor_may_be_named_popularity(folder):
    parts = taxonomy(120)
    run = neurosym.compare(*folder(parts), {"popularity": knowing(closure(parts["train"]))})
    mrr = run.table("mrr", "consequences").iloc[-1]
    assert mrr["popularity"] == 1 > mrr["popularity (built in)"]
    assert neurosym.compare(*folder(parts), "popularity").predictors == ["logic", "popularity"]


def test_a_closure_past_the_caps_says_so(folder):
    links = [(f"e{k}", "is_a", f"e{k + 1}") for k in range(6000)]
    parts = {"train": links[20:], "valid": links[:10], "test": links[10:20]}
    with pytest.raises(UserError, match="--logic-timeout"):
        neurosym.compare(*folder(parts, RULES[:1]), {"none": knowing([])}, reasoning=Reasoning(seconds=1))


@pytest.mark.parametrize("sees", ["train", "train+valid"])
def test_no_model_is_judged_on_a_rule_that_valid_refutes(folder, sees):
    parts = taxonomy(120)
    rules = ["like(Y,X) :- like(X,Y).  % confidence 0.95", "is_a(Y,X) :- is_a(X,Y).  % confidence 0.95"]
    model = knowing(closure(parts["train"]))
    run = neurosym.compare(*folder(parts, rules), {"sound": model}, reasoning=Reasoning(sees=sees))
    rows = run.scorecard.query("predictor == 'sound'").set_index("relation").iloc[:2]
    assert rows["judgement"].to_dict() == {"is_a": "refuted by valid", "like": "learned"}
    assert rows["precision"].to_dict() == {"is_a": 0, "like": 1}  # valid holds 15 of the 40 held out, as is its share
    assert run.consequence_gaps()["gap"].to_dict() == {"sound": 0}
    assert "It is not judged on 1 rule that valid refutes." in run.document().sentences[0]


def test_many_rules_are_grouped(folder):
    pairs = [(f"a{k}", f"b{k}") for k in range(12)]
    train = [(a, f"r{n}", b) for n in range(120) for a, b in pairs] + [(f"x{k}", "big", f"y{k}") for k in range(50)]
    parts = {"train": train, "valid": [("y0", "big", "x0")], "test": [("y1", "big", "x1")]}
    rules = [f"symmetric({relation})." for relation in ("big", *(f"r{n}" for n in range(120)))]
    run = neurosym.compare(*folder(parts, rules), {"lookup": knowing(train)})
    shown = [(cells[0].text, cells[1].value) for cells in run.document().main_tables[0].rows]
    assert shown == [("120 symmetry rules", 1440), ("1 rule for big", 49), ("all rules", 1489)]
    assert run.rules["rule"].nunique() == 121


def test_remembering_false_facts_does_not_help_either():
    data, how = neurosym.load_data("properties/symmetric"), Splitting("random", 0.6)
    train = data.split(how, 0).train
    labels = dict(zip(train.triples.frame().itertuples(index=False, name=None), train.labels * 2 - 1, strict=True))
    run = neurosym.compare(data, models={"lookup": Scoring(lambda fact: labels.get(fact, 0))}, split=how)
    assert run.table("auc", "consequences")["lookup"].iloc[-1] == pytest.approx(0.5)


def test_a_rule_that_is_repeated_counts_once(folder):
    parts = taxonomy(60)
    twice = neurosym.compare(*folder(parts, ["is_a(X,Z) :- is_a(X,Y), is_a(Y,Z). " * 2, RULES[1]]), "popularity")
    sizes = Counter(relation for _, relation, _ in closure(parts["train"]) - {*parts["train"], *parts["valid"]})
    assert twice.rules.query("predictor == 'logic'").set_index("relation")["consequences"].to_dict() == sizes


def test_a_model_that_was_trained_on_the_consequences_gets_no_figure_on_them(folder):
    parts = taxonomy(60)
    more = sorted(fact for fact in closure(parts["train"]) if fact[1] == "is_a" or fact in parts["train"])
    model = neurosym.train(folder(parts | {"train": more}, name="more")[0], training=Training(rank=2, epochs=1))
    run = neurosym.compare(*folder(parts), model)
    assert run.table("mrr", "consequences")["complex"].isna().all() and run.consequence_gaps().empty
    assert f"because it was trained on {len(more) - len(parts['train'])} of" in " ".join(run.document().sentences)


def test_near_misses_that_a_file_omits_do_not_raise_its_auc(folder):
    data = folder(taxonomy(120))
    sample = neurosym.compare(*data, "popularity").consequences.query("predictor == 'logic'")
    listed = sample[["subject", "relation", "object"]].drop_duplicates()[:-60].assign(score=1.0)
    run = neurosym.compare(*data, scores={"flat": listed})
    assert run.table("auc", "consequences")["flat"].iloc[-1] == pytest.approx(0.5)


def test_a_file_for_the_test_queries_alone_gets_no_figure_on_the_consequences(folder):
    parts = taxonomy(40)
    far = sorted(fact for fact in closure(parts["train"]) - set(parts["train"]) if fact[1] == "is_a")
    parts["test"] += far[::12]
    entities = [f"e{number}" for number in range(40)]
    rows = {each for s, r, o in parts["test"] for e in entities for each in ((s, r, e), (e, r, o))}
    listed = pd.DataFrame(sorted(rows), columns=["subject", "relation", "object"]).assign(score=1.0)
    run = neurosym.compare(*folder(parts), scores={"mine": listed})
    assert run.table("mrr", "consequences")["mine"].isna().all()


def test_pooled_runs_keep_their_scorecards(folder):
    parts = taxonomy(60)
    for name in ("one", "two"):
        neurosym.compare(*folder(parts), {"lookup": knowing(parts["train"])}, out=name)
    text = neurosym.make_report(["one", "two"], "markdown")
    assert "| rule | lookup | popularity |" in text and "lookup learned 0 of 2 rules" in text
    assert re.search(r"\| transitivity of is\\_a [^|]*\| 0\.\d+ \(0 of 1\) \|", text)
    assert re.search(r"In MRR on all that follows, lookup has .*No model beats popularity", text)


def test_rules_that_add_nothing_say_so(folder):
    run = neurosym.compare(*folder(taxonomy(60), ["above(X,Z) :- is_a(X,Y), is_a(Y,Z)."]), "popularity")
    assert run.scorecard.empty and run.document().sentences[0].startswith(
        "There is no scorecard, because the rules add no"
    )
