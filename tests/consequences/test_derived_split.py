"""The derived split and `data split`, against a closure that is computed with plain sets."""

import itertools
import random
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import neurosym
from neurosym import Reasoning, Splitting, Training, UserError

COLUMNS = ["subject", "relation", "object"]
TINY = Training(rank=2, epochs=1)
STATEMENTS = ["symmetric(near).", "above(X,Z) :- above(X,Y), above(Y,Z).", "unheard_of(X,Y) :- near(X,Y)."]
TRUE = sorted(
    {(f"n{i // 2}", "above", f"n{i}") for i in range(2, 64)} | {(f"n{i}", "near", f"n{i + 7}") for i in range(1, 40)}
)


def depths(true):
    """Of each new fact of the data's relations: the round of forward chaining that first gives it."""
    known, found = set(true), {}
    for depth in itertools.count(1):
        above = [(s, o) for s, r, o in known if r == "above"]
        new = {(o, r, s) for s, r, o in known if r == "near"}
        new |= {(a, "above", d) for a, b in above for c, d in above if b == c}
        if not (new := new - known):
            return found
        known |= new
        found |= dict.fromkeys(new, depth)


DEPTHS = depths(TRUE)
COUPLES = [(f"a{i}", "wed", f"b{i}") for i in range(200)]


def lines(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def rows(file):
    return {tuple(line.split("\t")) for line in Path(file).read_text().splitlines()}


def triples(frame):
    return set(frame[COLUMNS].itertuples(index=False, name=None))


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def sampled(run, kind):
    return triples(run.consequences[run.consequences["kind"] == kind])


class Constant:
    def score(self, triples):
        return [0.0] * len(triples)


@pytest.fixture(autouse=True)
def tree(write):
    write("tree.tsv", lines(TRUE))
    write("wed.tsv", lines([*COUPLES, *((o, r, s) for s, r, o in COUPLES[10:])]))
    write("tree.lp", "\n".join(STATEMENTS))


@pytest.mark.parametrize(("p", "depth"), [(0, None), (0.5, None), (0.5, 1), (0.25, 2)])
def test_the_own_facts_stay_in_train_and_the_consequences_are_divided(p, depth):
    neurosym.split_data("tree.tsv", "tree.lp", split=Splitting("derived", p, train_depth=depth), out="out")
    train, valid, test = (rows(f"out/{part}.txt") for part in ("train", "valid", "test"))
    shallow, taught = {fact for fact in DEPTHS if DEPTHS[fact] <= (depth or 99)}, train - set(TRUE)
    assert max(DEPTHS.values()) == 3
    assert train >= set(TRUE)
    assert sorted([*taught, *valid, *test]) == sorted(DEPTHS)
    assert taught | valid <= shallow
    assert len(taught) == pytest.approx(p * len(shallow), abs=1)
    assert len(valid) == pytest.approx(0.1 * len(shallow), abs=0.5)
    assert rows("out/train_consequences.txt") == taught
    assert rows("out/consequences.txt") == test
    assert rows("out/near_misses.txt").isdisjoint([*TRUE, *DEPTHS])
    assert not list(Path("out").glob("*neg*"))  # nothing denies a near miss


def test_neither_order_nor_an_earlier_split_matters(write):
    how, shuffled = Splitting("derived", 0.3, train_depth=2), random.Random(0).sample(TRUE, len(TRUE))
    for part, chosen in (("train", shuffled[:70]), ("valid", shuffled[70:85]), ("test", shuffled[85:])):
        write(f"parts/{part}.txt", lines(chosen))
    neurosym.split_data("tree.tsv", "tree.lp", split=how, out="first")
    neurosym.split_data("parts", write("other.lp", "\n".join(STATEMENTS[::-1])), split=how, out="second")
    neurosym.split_data("tree.tsv", "tree.lp", split=how, seed=1, out="third")
    assert contents("first") == contents("second") != contents("third")


def test_false_facts_stay_in_train_and_what_the_data_doubts_is_no_consequence(write):
    denied, disputed = ("n1", "above", "n60"), ("n8", "near", "n1")
    labelled = [*((*fact, 1) for fact in [*TRUE, disputed]), (*denied, -1), (*disputed, -1)]
    neurosym.split_data(write("both.tsv", lines(labelled)), "tree.lp", split=Splitting("derived", 0), out="out")
    assert rows("out/train.txt") == set(TRUE)
    assert rows("out/train_negatives.txt") == {denied}
    assert rows("out/valid.txt") | rows("out/test.txt") == set(DEPTHS) - {denied, disputed}


def test_compare_counts_depths_from_the_own_facts_and_the_written_folder_gives_the_same_run(monkeypatch):
    monkeypatch.setattr("neurosym.consequences.sample.SAMPLE_SIZE", 40)
    how = Splitting("derived", 0.5, train_depth=2)
    neurosym.split_data("tree.tsv", "tree.lp", split=how, seed=3, out="out")
    run = neurosym.compare("tree.tsv", "tree.lp", Constant(), split=how, seed=3, out="run")
    test = run.facts[run.facts["predictor"] == "logic"]
    assert dict(zip(test[COLUMNS].itertuples(index=False, name=None), test["depth"], strict=True)) == {
        fact: DEPTHS[fact] for fact in rows("out/test.txt")
    }
    assert run.table("mrr", "all")["logic"].iloc[-1] == 1
    assert neurosym.Run.load("run").record["split"]["train_depth"] == 2
    assert sampled(run, "consequence") == rows("out/consequences.txt") < rows("out/test.txt")
    assert sampled(run, "near miss") == rows("out/near_misses.txt")
    again = neurosym.compare("out", "tree.lp", Constant(), seed=3)
    assert again.record["data"]["sha256"] == run.record["data"]["sha256"]
    assert not again.record["data"]["notes"]
    pd.testing.assert_frame_equal(again.consequences, run.consequences)


def test_under_other_rules_a_written_folder_is_plain_data(write):
    neurosym.split_data("tree.tsv", "tree.lp", split=Splitting("derived", 0.5), out="out")
    run = neurosym.compare("out", write("other.lp", "near(Y,X) :- above(X,Y)."), Constant())
    follows = run.consequences[run.consequences["kind"] == "consequence"]
    assert len(follows) > len(TRUE)
    assert set(follows["depth"]) == {1}


def test_deduce_gives_what_train_lacks():
    how = Splitting("derived", 0.5)
    files = neurosym.split_data("tree.tsv", "tree.lp", split=how).files
    deduced = triples(neurosym.deduce("tree.tsv", "tree.lp", split=how).facts.query("relation != 'unheard_of'"))
    assert deduced == triples(files["valid.txt"]) | triples(files["test.txt"])


def test_a_saved_model_is_accepted_on_its_split_and_refused_on_another(cli):
    options = ["--rules", "tree.lp", "--split", "derived", "--train-fraction", 0.5, "--train-depth", 1]
    neurosym.train("tree.tsv", rules="tree.lp", split=Splitting("derived", 0.5, (), 1), training=TINY, out="model")
    same = cli("compare", "tree.tsv", "--model", "model", *options)
    assert same.code == 0
    assert "other facts" not in same.out
    for other in ([*options, "--seed", 1], options[:-2], options[:2]):
        assert "of the test set" in cli("compare", "tree.tsv", "--model", "model", *other).err


def test_without_rules_those_of_the_own_facts_make_the_split():
    how = Splitting("derived", 0.2)
    neurosym.split_data("wed.tsv", split=how, out="out")
    divided = set().union(*(rows(f"out/{name}.txt") for name in ("train_consequences", "valid", "test")))
    assert divided == {(o, r, s) for s, r, o in COUPLES[:10]}
    run = neurosym.compare("wed.tsv", models=Constant(), split=how)
    assert run.record["detected"] == Path("out/detected.lp").read_text()
    assert run.record["precision"] is None
    assert "may be false" in " ".join(neurosym.train("wed.tsv", split=how, training=TINY).record["data"]["notes"])
    assert sampled(run, "consequence") == rows("out/test.txt")
    again = neurosym.compare("out", "out/detected.lp", Constant())
    assert sampled(again, "near miss") == sampled(run, "near miss")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("data split tree.tsv --split derived --out out", "no confident one was found"),
        ("data split tree.tsv --rules idle.lp --split derived --out out", "derive no new fact"),
        ("data split tree.tsv --rules few.lp --split derived --out out", "of 1 consequence with .* none for valid"),
        ("compare tree.tsv --train-depth 1", "Add --split derived"),
        ("compare tree.tsv --split derived --train-depth 0", "at least 1"),
        ("compare tree.tsv --split derived --evidence near", "no effect on the derived split"),
        ("deduce tree.tsv --split derived --out out.tsv", "Give some with --rules"),
        ("data info tree.tsv --split derived", "neurosym data split"),
        ("rules detect tree.tsv --split derived", "neurosym data split"),
    ],
)
def test_what_cannot_be_split_is_refused(command, message, cli, write):
    write("idle.lp", "unheard_of(X,Y) :- near(X,Y).")
    write("few.lp", 'near("n2","n1") :- above("n1","n2").')
    result = cli(*command.split())
    assert result.code == 2
    assert re.search(message, result.err)
    assert not Path("out").exists()


def test_a_cap_names_its_option():
    with pytest.raises(UserError, match=r"needs all that follows.*--logic-timeout"):
        neurosym.split_data("tree.tsv", "tree.lp", split=Splitting("derived"), reasoning=Reasoning(seconds=0.001))


@pytest.mark.parametrize(
    "options",
    [
        "tree.tsv --rules 'my rules.lp' --split derived --train-fraction 0.3 --train-depth 1 --seed 2",
        "turned.tsv --columns 3,2,1 --rules tree.lp --logic-sees train+valid",
        "properties/symmetric-transitive --train-fraction 0.1",
        "wed.tsv",
    ],
)
def test_another_tool_fills_its_scorecard_by_the_printed_command(options, cli, write):
    write("my rules.lp", "\n".join(STATEMENTS))
    write("turned.tsv", lines(fact[::-1] for fact in TRUE))
    assert cli("data", "split", *shlex.split(options), "--out", "first").code == 0
    write("scores.tsv", lines([(*min(rows("first/test.txt")), 1)]))
    printed = cli("compare", *shlex.split(options), "--scores", "tool=scores.tsv", "--out", "lacking").out
    assert neurosym.Run.load("lacking").rules.query("predictor == 'tool'")[["mrr", "auc"]].isna().all(axis=None)
    assert cli(*shlex.split(re.search(r"`neurosym ([^`]+)`", printed)[1])).code == 0
    assert contents("split") == contents("first")

    everything = rows("split/train.txt") | rows("split/valid.txt") | rows("split/test.txt")
    follows, entities = rows("split/consequences.txt"), {end for fact in everything for end in fact[::2]}
    rivals = {fact for s, r, o in follows for entity in entities for fact in ((entity, r, o), (s, r, entity))}
    listed = follows | rivals | rows("split/near_misses.txt")
    write("scores.tsv", lines((*fact, int(fact in follows)) for fact in listed))
    assert cli("compare", *shlex.split(options), "--scores", "tool=scores.tsv", "--out", "full").code == 0
    scorecard = neurosym.Run.load("full").rules.query("predictor == 'tool'")
    assert len(scorecard)
    assert (scorecard[["mrr", "auc"]] == 1).all(axis=None)


def test_labelled_data_reads_back_with_its_split_and_its_rules():
    name, how = "properties/antisymmetric", Splitting("random", 0.3)
    neurosym.split_data(name, split=how, out="out")
    first, second = neurosym.compare(name, models=Constant(), split=how), neurosym.compare("out", models=Constant())
    assert rows("out/test_negatives.txt") == triples(first.facts[~first.facts["label"]])
    pd.testing.assert_frame_equal(first.metrics, second.metrics)


@pytest.mark.parametrize("label", ['"quoted"', "# remark", "#", "007", "NA", "a,b c", "=1+1", "é\u2028x", "sep=;"])
def test_odd_labels_survive(label):
    frame = pd.DataFrame(TRUE, columns=COLUMNS).replace("n1", label)
    neurosym.split_data(frame, "tree.lp", split=Splitting("derived"), out="out")
    read = triples(neurosym.load_data("out").facts.frame())
    assert read == {tuple(label if cell == "n1" else cell for cell in fact) for fact in [*TRUE, *DEPTHS]}


@pytest.mark.parametrize("label", ["a\tb", "a\nb", "a\rb"])
def test_a_label_that_would_break_its_row_is_refused(label):
    with pytest.raises(UserError, match="a tab or a line break"):
        neurosym.split_data(pd.DataFrame(TRUE, columns=COLUMNS).replace("n1", label), "tree.lp", out="out")
    assert not Path("out").exists()


@pytest.mark.parametrize(("others", "verb"), [([], "could"), ([("w", "x", "y")], "would")])
def test_a_fact_that_would_be_read_as_a_header_is_refused(write, others, verb):
    write("odd/train.txt", lines([*TRUE, ("w", "x", "z")]))
    write("odd/test.txt", lines([COLUMNS, ("source", "type", "target"), *others]))
    with pytest.raises(UserError, match=rf"{verb} not be read back.* test\.txt"):
        neurosym.split_data("odd", "tree.lp", out="out")
    assert not Path("out").exists()


def test_only_an_earlier_split_is_replaced(write):
    neurosym.split_data("tree.tsv", "tree.lp", split=Splitting("derived"), out="out")
    before = contents("out")
    with pytest.raises(UserError, match="already exists"):
        neurosym.split_data("tree.tsv", out="out")
    with pytest.raises(UserError, match="is an input"):
        neurosym.split_data("out", out="out", overwrite=True)
    foreign = write("out/test_neg.tsv", "a\tb\tc\n")
    with pytest.raises(UserError, match=r"test_neg\.tsv is in the way"):
        neurosym.split_data("tree.tsv", out="out", overwrite=True)
    foreign.unlink()
    assert contents("out") == before
    write("out/README.md", "mine")
    neurosym.split_data("tree.tsv", out="out", overwrite=True)
    assert set(contents("out")) == {".generated", "README.md", "train.txt", "valid.txt", "test.txt"}


def test_a_sweep_over_p_and_depth(write):
    grid = 'data = "tree.tsv"\nrules = "tree.lp"\nsplits = "derived"\np = [0, 0.5]\ntrain_depth = [1, 3]\n'
    sweep = neurosym.run_sweep(write("grid.toml", grid + 'models = "popularity"'), "out", workers=1)
    logic, shallow = sweep.trials.query("model == 'logic'"), list(DEPTHS.values()).count(1)
    assert logic["split"].tolist() == ["derived to depth 1"] * 2 + ["derived to depth 3"] * 2
    assert logic["examples"].tolist() == pytest.approx([0, shallow / 2, 0, len(DEPTHS) / 2], abs=0.5)
    assert (logic["test"] == 1).all()
    assert len(sweep.document().charts) == 2
    run = neurosym.compare("tree.tsv", "tree.lp", "popularity", split=Splitting("derived", 0.5, train_depth=1))
    found = sweep.table(relation="above").query("model == 'popularity' and p == 0.5")["mean"].iloc[0]
    assert found == pytest.approx(run.table("mrr", "all")["popularity"]["above"])
    with pytest.raises(UserError, match=r"grid\.toml:5: train_depth has no effect"):
        neurosym.estimate_sweep(write("grid.toml", grid.replace("derived", "random") + 'models = "cp"'))
