import math
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym import Reasoning, Splitting, Training, UserError
from neurosym.data.facts import Facts
from neurosym.evaluation.predictor import Queries
from neurosym.models.mined.predictor import RuleModel
from neurosym.models.mined.rules import ModelRules
from neurosym.rules.library import find_rules

NEW_FAMILY = Splitting("family", 0)
EVERY_RULE = Reasoning(min_confidence=0, min_support=0)
AWKWARD = ['say "hi"', "Alice", "a-b", "007", "12", "x). p(y", "東京", "back\\slash", "50%", "not"]


def towns(false=False):
    """People who mostly speak the language of their town's country, some of whom know each other or themselves."""
    random, rows = np.random.default_rng(0), []
    for town in range(10):
        rows.append((AWKWARD[town], "/is/in", f"land{town % 3}", True))
    for person in range(150):
        town = random.integers(10)
        language = town % 3 if random.random() < 0.8 else random.integers(3)
        rows += [(f"p{person}", "lives", AWKWARD[town], True), (f"p{person}", "speaks", f"tongue{language}", True)]
        rows += [(f"p{person}", "speaks", f"tongue{(language + 1) % 3}", False)] * false
        rows += [(f"p{person}", "Citizen of", f"land{town % 3}", True)] * (random.random() < 0.7)
        rows += [(f"p{person}", "knows", f"p{person if town < 5 else random.integers(150)}", True)]
    return pd.DataFrame(rows, columns=["subject", "relation", "object", "label"])


def read(path, facts):
    return RuleModel.of(ModelRules.read(find_rules(path), facts), facts, 0.5)


@pytest.mark.parametrize("false", [False, True])
def test_clingo_counts_what_mining_counts(false):
    mined = neurosym.mine_rules(towns(false), whole=True, max_length=3 - false, out="mined.lp")
    checked = neurosym.check_rules("mined.lp", towns(false), reasoning=EVERY_RULE).table
    stated = pd.Series(mined.text.split("\n"))[checked["line"] - 1].str.extract(r"confidence (\S+), support (\d+)$")
    assert len(checked) == len(mined.rules) > 20
    assert checked["support"].tolist() == stated[1].astype(int).tolist()
    assert checked["confidence"].to_numpy() == pytest.approx(stated[0].astype(float).to_numpy(), abs=1e-4)
    assert 'fact(X,"Citizen of",Y) :- lives(X,A), fact(A,"/is/in",Y), #count{X;A;Y} = 3.' in set(mined.rules["rule"])
    assert any(rule.startswith('speaks(X,"tongue0") :- ') for rule in mined.rules["rule"])
    assert any(rule.startswith("knows(X,X) :- ") for rule in mined.rules["rule"])


def test_the_file_is_plain_clingo(write):
    """An extra space keeps the lines from the quick reader, so clingo applies them."""
    text, facts = neurosym.mine_rules(towns(), whole=True, max_length=2).text, Facts.of(towns())
    quick, slow = (read(write("r.lp", each), facts) for each in (text, text.replace(" :- ", "  :- ")))
    assert quick.size == slow.size == len(quick.grounded.table) > len(slow.grounded.table) == 0
    for relation in range(5):
        for side in ("head", "tail"):
            queries = Queries(facts.vocabulary, relation, np.arange(len(facts.vocabulary.entities)), side)
            assert quick.score_candidates(queries) == pytest.approx(slow.score_candidates(queries), abs=1e-6)


def test_kinship_is_found_and_can_be_used(cli):
    split = ["--split", "family", "--train-fraction", 0]
    assert cli("rules", "mine", "families", *split, "--out", "kin.lp").code == 0
    rules = [line.partition(", #count")[0] for line in find_rules("kin.lp").text.splitlines()]
    parent = {"father(A,Y)", "mother(A,Y)", "son(Y,A)", "daughter(Y,A)"}
    grandfather = {rule for rule in rules if rule.startswith("grandfather")}
    assert set() < grandfather <= {f"grandfather(X,Y) :- father(X,A), {step}" for step in parent}
    assert cli("rules", "add", "kin.lp").code == 0
    run = neurosym.compare("families", "kin", "mined-rules", split=NEW_FAMILY)
    assert run.table("ap", "all").iloc[-1].drop("popularity").min() >= 0.99
    assert run.record["rules"]["estimate"]


def test_test_facts_do_not_reach_mining(graph, write):
    before = neurosym.mine_rules(graph()).text
    write("graph/test.txt", "e0_0\tnear\te5_1\n")
    assert neurosym.mine_rules("graph").text == before


def test_shuffled_facts_score_at_chance():
    frame, random = towns(), np.random.default_rng(0)
    entities = pd.unique(frame[["subject", "object"]].to_numpy().ravel())
    shuffled = pd.concat([frame] * 4).assign(
        subject=lambda f: random.choice(entities, len(f)), object=lambda f: random.choice(entities, len(f))
    )
    model = neurosym.train(shuffled, "mined-rules")
    assert model.record["test"]["mrr"] < 1.3 * math.log(len(entities)) / len(entities)
    assert "near chance" in model.record["notes"][0]


def shop(seed, users, items, most, false=False):
    """Each user picks items by their popularity alone."""
    random, weights = np.random.default_rng(seed), 1 / np.arange(1, items + 1) ** 1.3
    rows = []
    for user in range(users):
        picked = random.choice(items, random.integers(2, most), replace=False, p=weights / weights.sum())
        for item in picked:
            rows.append((f"u{user}", "likes", f"i{item}", not false or random.random() < 0.97 / (1 + item / 8)))
        rows.append((f"u{user}", "lives", f"town{random.integers(20)}", True))
    return pd.DataFrame(rows, columns=["subject", "relation", "object", "label"])


@pytest.mark.parametrize(
    "sizes", [(1500, 200, 14), (1000, 3000, 12), (300, 40, 30), (2000, 30, 5), (1500, 100, 14, True)]
)
def test_popularity_is_no_rule(sizes):
    rules = neurosym.mine_rules(shop(0, *sizes), max_length=1).rules
    assert rules["rule"].tolist() == []


def test_a_true_link_between_items_is_found_among_the_popular():
    facts = shop(0, 1500, 200, 14)
    also = facts[facts["object"] == "i20"].assign(object="i9")
    rules = neurosym.mine_rules(pd.concat([facts, also]), whole=True, max_length=1).rules
    assert rules.query("confidence >= 0.9")["rule"].tolist() == [
        'likes(X,"i9") :- likes(X,"i20"), #count{X;"i20";"i9"} = 3.'
    ]


def test_the_model_ranks_by_popularity_but_its_file_deduces_nothing_from_it():
    facts = shop(0, 300, 100, 14)
    model = neurosym.train(facts, "mined-rules", training=Training(max_length=1), out="model")
    assert model.record["test"]["mrr"] > 0.1  # guessing gets 0.02
    assert np.array_equal(neurosym.load_model("model").score(model.split.test), model.score(model.split.test))
    assert all(line.startswith("%") for line in Path("model/rules.lp").read_text().splitlines() if line)
    why = neurosym.predict("model", "likes", subject="u0", top=1)["why"][0]
    assert "% a prior" in why.split("\n")[0]


def test_code_compiles_where_no_cache_can_be_written(write):
    """A file in the place of each folder stops even root."""
    shutil.copytree(Path(neurosym.__file__).parent, "install/neurosym", ignore=shutil.ignore_patterns("__pycache__"))
    write("install/neurosym/mining/__pycache__", "")
    home = str(write("home", "").resolve())
    environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": "", "PYTHONPATH": "install"}
    code = (
        "import neurosym, pandas; from neurosym.mining import search, walks; assert 'install' in walks.__file__;"
        "facts = neurosym.load_data(pandas.DataFrame([('a', 'r', 'b'), ('a', 'r', 'c')])).facts;"
        "assert walks.run_of(walks.edges_of(facts), 0, 0) == (0, 2)"
    )
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


RULE_FILES = {
    "anyburl": "10\t8\t0.8\taunt(X,Y) <= sister(X,A), mother(A,Y)\n20\t5\t0.25\taunt(X,cy) <= sister(X,A)\n",
    "amie": "Rule\tHead Coverage\tStd Confidence\tPCA Confidence\tPositive Examples\n"
    "?a  sister  ?f  ?f  mother  ?b   => ?a  aunt  ?b\t1\t0.8\t1\t8\n?a  sister  ?b   => ?a  aunt  cy\t1\t0.25\t1\t5\n",
    "clingo": "aunt(X,Y) :- sister(X,A), mother(A,Y).  % confidence 0.8, support 8\n"
    "aunt(X,cy) :- sister(X,_).  % confidence 0.25, support 5\n",
}


@pytest.mark.parametrize("kind", RULE_FILES)
def test_a_file_drives_the_predictor(kind, write):
    write("d/train.txt", "al sister bo\nbo mother cy\ndi sister ed\nfi aunt gu\n")
    write("d/valid.txt", "di aunt gu\n")
    write("d/test.txt", "al aunt cy\n")
    neurosym.train(
        "d", "mined-rules", training=Training(rule_file=str(write("rules.txt", RULE_FILES[kind]))), out="model"
    )
    [best] = neurosym.predict("model", "aunt", subject="al", top=1).itertuples()
    assert (best.object, best.known) == ("cy", "test")
    assert best.score == pytest.approx(1 - (1 - 8 / 15) * (1 - 5 / 25) ** 0.5)
    assert best.why.split("\n")[1].strip() == 'from sister("al","bo"), mother("bo","cy")'
    subjects = neurosym.predict("model", "aunt", object="cy", top=2)
    assert subjects[["subject", "score"]].to_numpy().tolist() == [
        ["al", pytest.approx(best.score)],
        ["di", pytest.approx(0.2)],
    ]
    write("new.txt", "xi sister yo\nyo mother zu\n")
    assert neurosym.predict("model", "aunt", subject="xi", top=1, data="new.txt")["object"].tolist() == ["zu"]


def test_a_file_without_confidences_is_refused(graph, write):
    with pytest.raises(UserError, match="no rule with a confidence"):
        neurosym.train(graph(), "mined-rules", training=Training(rule_file=str(write("r.lp", "symmetric(near)."))))


def test_a_saved_model_scores_as_before():
    model = neurosym.train(towns(), "mined-rules", out="model")
    assert np.array_equal(neurosym.load_model("model").score(model.split.test), model.score(model.split.test))


def test_rules_with_a_constant_stay_with_their_entities(write):
    text = (
        'speaks(X,"tongue0") :- lives(X,"Alice").  % confidence 0.5, support 9\nfact(X,"r",Y) :- lives(X,Y).  '
        "% confidence 1.5, support 2"
    )
    facts = Facts.of(towns())
    with pytest.raises(UserError, match=r"r.lp:2: a confidence must be from 0 to 1"):
        read(write("r.lp", text), facts)
    model = read(write("r.lp", text.partition("\n")[0]), facts)
    assert [model.given(facts, same).score(facts).any() for same in (True, False)] == [True, False]


def test_a_random_split_does_not_hide_a_rule_that_always_holds():
    pairs = pd.DataFrame([(f"{a}{n}", "wed", f"{b}{n}") for n in range(300) for a, b in ("ab", "ba")])
    [mined] = neurosym.mine_rules(pairs).rules["confidence"]
    assert mined == pytest.approx(neurosym.detect_patterns(pairs).patterns["confidence"][0], abs=1e-3) and mined > 0.95


def test_a_saved_model_reads_no_text_and_matches_another_graph_by_label(monkeypatch):
    model = neurosym.train(towns(), "mined-rules", training=Training(max_length=2), out="model")
    monkeypatch.setattr(ModelRules, "read", None)
    shifting = pd.DataFrame([("!a", "!first", "!b", True)], columns=towns().columns)
    other = Facts.of(pd.concat([shifting, towns()]))
    moved = neurosym.load_model("model").predictor.given(model.split.train.over(other.vocabulary), True)
    assert moved.score(model.split.test).tolist() == model.score(model.split.test).tolist()
    assert moved.score(model.split.test).any()


def test_a_saved_model_notices_a_changed_rule_but_not_a_deleted_comment(write):
    neurosym.train(towns(), "mined-rules", training=Training(max_length=2), out="model")
    text = Path("model/rules.lp").read_text().partition("\n")[2]
    write("model/rules.lp", text)
    neurosym.load_model("model")
    write("model/rules.lp", text.replace("lives(", "knows(", 1))
    with pytest.raises(UserError, match="cut short or changed"):
        neurosym.load_model("model")


@pytest.mark.parametrize(("false", "metric"), [(False, "mrr"), (True, "ap")])
def test_where_only_popularity_can_be_learned_the_model_is_as_good_as_that(false, metric):
    facts = shop(1, 600, 150, 14, false).query("relation == 'likes'")
    run = neurosym.compare(facts, models="mined-rules", training=Training(max_length=3))
    figures = run.table(metric, "all").iloc[-1]
    assert figures["mined-rules"] > figures["popularity"] - 0.005


def test_popularity_has_its_share_of_a_score(write):
    rows = [("a", "likes", "x"), ("b", "likes", "x"), ("b", "likes", "y"), ("c", "likes", "x"), ("d", "saw", "y")]
    facts = Facts.of(pd.DataFrame(rows, columns=["subject", "relation", "object"]).assign(label=True))
    model = replace(read(write("r.lp", "likes(X,Y) :- saw(X,Y).  % confidence 0.8"), facts), popularity=0.25)
    query = Queries(facts.vocabulary, 0, facts.vocabulary.entities.get_indexer(["d"]), "tail")
    answers = facts.vocabulary.entities.get_indexer(["x", "y", "a"])
    assert model.score_candidates(query)[0, answers] == pytest.approx([0.25, 0.25 / 3 + 0.75 * 0.8, 0])
    assert model.reasons(query, answers)["why"][0] == "1.000  its popularity as an answer, which counts for 25.0%"
    assert model.why(query, answers)[1].endswith("| 0.333  its popularity as an answer, which counts for 25.0%")


def test_a_rule_of_two_facts_is_found_among_many_relations():
    random = np.random.default_rng(0)
    rows = [(f"e{s}", f"r{r}", f"e{o}") for s, r, o in random.integers((2000, 200, 2000), size=(2000, 3))]
    for n in range(2):
        rows += [
            (f"e{n}", "r1", f"a{n}"),
            (f"b{n}", "r2", f"a{n}"),
            (f"b{n}", "r3", f"c{n}"),
            (f"e{n}", "rare", f"c{n}"),
        ]
    rules = neurosym.mine_rules(pd.DataFrame(rows), whole=True, max_length=3).rules.query("relation == 'rare'")
    assert "rare(X,Y) :- r1(X,A), r2(B,A), r3(B,Y), #count{X;A;B;Y} = 4." in set(rules["rule"])


def test_rules_that_derive_the_same_facts_count_once(write, facts):
    """`a` and `b` hold of the same pairs, and `c` of others, but for one."""
    given = [f"x{n} {body} y{n}" for n in range(20) for body in "ab"] + [f"x{n} c y{2 * n}" for n in range(20)]
    train = Facts.of(facts(", ".join(given + [f"x{n} r z" for n in range(20)])))
    text = "".join(f"r(X,Y) :- {body}(X,Y), #count{{X;Y}} = 2.  % confidence 0.5, support 1000000\n" for body in "abc")
    model = RuleModel.of(ModelRules.read(find_rules(write("r.lp", text)), train), train, fading=1)
    asked = Facts.of(facts("x1 r y1, x0 r y0"), train.vocabulary)
    assert model.score(asked) == pytest.approx([3 / 4, 7 / 8], abs=1e-3)
    assert model.merging(3).score(asked) == pytest.approx([1 / 2, 3 / 4], abs=1e-3)
