"""A graph small enough to diagnose by hand, with scores that are written out."""

import pytest

import neurosym
from neurosym import UserError
from neurosym.reasoning.clingo.solver import CapExceeded

RULES = "above(X,Z) :- above(X,Y), above(Y,Z).\n-above(Y,X) :- above(X,Y).\n:- likes(X,Y), likes(X,Z), Y != Z.\n"
SCORES = """
a above c 5
a above d 9
b above d 5
b above a 9
e likes f 5
g likes h 5
x likes h 7
"""


@pytest.fixture
def data(write):
    write("d/train.txt", "a above b\nb above c\nc above d\nx likes y\np likes q\np likes r\n")
    write("d/valid.txt", "f likes g\n")
    write("d/test.txt", "a above c\nb above d\ne likes f\ng likes h\n")
    write("r.lp", RULES)
    write("s.txt", SCORES)
    return "d"


@pytest.fixture
def run(data):
    neurosym.compare(data, "r.lp", scores={"mine": "s.txt"}, out="run")
    return neurosym.Run.load("run")


def triples(frame):
    return sorted(map(" ".join, frame[["subject", "relation", "object"]].to_numpy()))


def test_missed_deductions_have_proofs_and_rivals(run):
    assert triples(run.missed) == ["b above d"]
    assert run.missed["proof"][0].splitlines()[1:] == ['├─ above("b","c")  [observed]', '└─ above("c","d")  [observed]']
    rivals = run.rivals.query("subject == 'b'")[["side", "rival", "verdict"]]
    assert rivals.to_numpy().tolist() == [["tail", "a", "false"]]
    assert run.table("mrr", "depth: 1")["mine"].iloc[-1] == (3 + 1 / 2) / 4  # a above d is proven, and so no rival
    assert run.table("usual_mrr", "depth: 1")["mine"].iloc[-1] == (1 + 3 / 2) / 4


def test_beyond_logic_and_errors_that_follow(run, data, write):
    assert triples(run.beyond_logic) == ["e likes f"] and run.justified.empty
    write("d/test.txt", "a above x\n")
    undetermined = neurosym.compare(data, "r.lp", scores={"mine": write("s.txt", SCORES + "a above x 7\n")})
    assert triples(undetermined.justified) == ["a above d"]


def test_contradictions_leave_out_what_the_data_breaks(run):
    found = run.contradictions.set_index("kind")
    assert triples(found) == ["b above a", "x likes h"]
    assert 'above("a","b")  [observed]' in found.loc["denied", "witnesses"]
    witnesses = sorted(found.loc["constraint", "witnesses"].splitlines())
    assert witnesses == ['likes("x","h")  [predicted]', 'likes("x","y")  [observed]']
    assert run.record["findings"]["totals"] == {"broken constraint": 1}
    assert "2 of its 6 best candidates contradict" in repr(run)


def test_without_constraints_no_zero_is_printed(data, write):
    run = neurosym.compare(
        data, write("r.lp", "transitive(likes). above(X,Z) :- above(X,Y), above(Y,Z)."), scores={"m": "s.txt"}
    )
    assert "no prediction can contradict" in repr(run)


@pytest.mark.parametrize(("limit", "code"), [("0.5", 0), ("0.01", 1)])
def test_max_gap(cli, data, limit, code):
    assert cli("compare", data, "--rules", "r.lp", "--scores", "m=s.txt", "--max-gap", limit).code == code


def test_max_gap_needs_a_deducible_fact(cli, data, write):
    result = cli(
        "compare", data, "--rules", write("r.lp", "symmetric(likes)."), "--scores", "m=s.txt", "--max-gap", "1"
    )
    assert (result.code, "no test fact is deducible" in result.err) == (2, True)


def test_a_threshold_comes_from_valid_alone(write):
    write("d/train.txt", "a r b 1\nc r d -1\n")
    write("d/valid.txt", "e r f 1\nf r g -1\n")
    write("d/test.txt", "b r a 1\nd r c -1\ng r h 1\n")
    scores = write("s.txt", "e r f 8\nf r g 4\nb r a 1\nd r c 7\ng r h 9\n")
    run = neurosym.compare("d", write("r.lp", "symmetric(r)."), scores={"m": scores})
    assert run.record["models"]["m"]["threshold"] == 6
    assert (triples(run.missed), triples(run.contradictions)) == (["b r a", "d r c"], ["d r c"])
    assert run.table("accuracy", "depth: 1").iloc[-1].tolist()[:2] == [1, 0]


@pytest.mark.parametrize(
    "text",
    [
        "Score;Tail;Relation;Head\r\n"
        + "".join(";".join(row.split()[::-1]).replace(";", ",0;", 1) + "\r\n" for row in SCORES.split("\n") if row),
        "a above c\nHeads: a\t5\t\nTails: d\t9\tc\t5\t\nb above d\nHeads: a\t9\tb\t5\nTails: a\t9\td\t5\n"
        "e likes f\nHeads: e\t5\nTails: f\t5\ng likes h\nHeads: x\t7\tg\t5\nTails: h\t5\n",
    ],
)
def test_other_forms_of_the_same_scores(run, write, text):
    other = neurosym.compare("d", "r.lp", scores={"mine": write("other.csv", text)})
    assert other.facts[["head_rank", "tail_rank", "score"]].equals(run.facts[["head_rank", "tail_rank", "score"]])


def test_an_omitted_answer_ties_below_the_listed_ones(data, write):
    run = neurosym.compare(data, "r.lp", scores={"m": write("s.txt", "e likes a -1e300\nzz likes a 1\n")})
    assert run.facts.query("predictor == 'm' and subject == 'e'")["tail_rank"].item() == 1 + (12 + 1) / 2
    assert "scores 0 of 4 test facts" in run.record["notes"][0]
    assert "1 row with an id that the data lacks" in run.record["notes"][1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a above c nan\n", 's.txt:1: the score "nan"'),
        ("a above c 1\na above d\n", "s.txt:2: the score is missing"),
        ("0 0 1 0.5\n", "no row matches the ids"),
        ("a above c 1\na above c 2\n", "two different scores"),
        ("a above c\nHeads: a\n", "s.txt:2: expected candidates and finite scores"),
    ],
)
def test_faulty_scores(data, write, text, message):
    with pytest.raises(UserError, match=message):
        neurosym.compare(data, "r.lp", scores={"m": write("s.txt", text)})


def test_any_object_with_a_score_method(data):
    class Neighbours:
        def score(self, triples):
            frame = triples.frame()
            return frame["object"].map(ord) - frame["subject"].map(ord) == 1

    run = neurosym.compare(data, "r.lp", {"next letter": Neighbours()})
    assert run.table("mrr", "undetermined").loc["likes", "next letter"] == 1
    with pytest.raises(UserError, match="is not a model"):
        neurosym.compare(data, "r.lp", [object()])


@pytest.fixture
def labelled(write):
    write("d/train.txt", "a r b 1\nc r d -1\n")
    write("d/valid.txt", "e r f 1\nf r g -1\ng r e -1\n")
    write("d/test.txt", "b r a 1\nh r i 1\nx r y -1\ny r x -1\n")
    return "d"


def test_test_scores_of_0_and_1_are_cut_between_the_two(labelled, write, cli):
    scores = write("s.txt", "b r a 1\nh r i 1\nx r y 0\ny r x 0\n")
    run = neurosym.compare(labelled, write("r.lp", "r(Y,X) :- r(X,Y)."), scores={"m": scores})
    assert run.facts.query("predictor == 'm'")["correct"].all()
    assert cli("compare", labelled, "--rules", "r.lp", "--scores", "m=s.txt", "--max-gap", "0").code == 0


@pytest.mark.parametrize("rule", ["asymmetric(r).", ":- r(X,Y), r(Y,X)."])
def test_two_predictions_can_contradict_each_other_but_true_facts_are_not_blamed(labelled, write, rule):
    scores = write("s.txt", "e r f 1\nf r g 0\ng r e 0\nb r a 1\nx r y 1\ny r x 1\n")
    run = neurosym.compare(labelled, write("r.lp", rule), scores={"m": scores})
    assert triples(run.contradictions) == ["x r y", "y r x"]


def test_a_constraint_that_is_not_tried_is_not_called_unbroken(data, write):
    run = neurosym.compare(data, write("r.lp", ":- entity(X), #count { Y : likes(X,Y) } > 1."), scores={"m": "s.txt"})
    assert "Not every rule could be tried" in repr(run)


def test_scores_for_ap_alone_get_no_ranks(data, write):
    write("d/test_negatives.txt", "a likes b\n")
    run = neurosym.compare(
        data, "r.lp", scores={"m": write("ap.txt", "a above c 2\na likes b 1\n"), "n": "s.txt"}, out="run"
    )
    assert run.table("ap", "all")["m"].iloc[-1] == pytest.approx((1 + 3 * 4 / 5) / 4)
    assert run.table("hits@1", "all").iloc[-1].isna().tolist() == [False, True, False, False]
    assert neurosym.compare(data, "r.lp", scores={"m": "ap.txt"}, out="alone").headline == ("ap", "all")


@pytest.mark.parametrize(
    ("text", "caution"),
    [
        ("a above c 1\nf likes g 1\n", "lists only facts of the data"),
        (
            "".join(f"{s} {e} 1\n" for s in ("a above", "b above", "e likes", "g likes") for e in "abcdefgh"),
            "but 8 for an object",
        ),
        ("".join(f"{e} likes f 1\n" for e in "abcd"), "negate them"),
    ],
)
def test_a_flattering_or_reversed_list_gets_a_caution(data, write, text, caution):
    assert caution in repr(neurosym.compare(data, "r.lp", scores={"m": write("s.txt", text)}))


def test_rules_that_are_mostly_wrong_set_no_bound(data, write, cli):
    result = cli("compare", data, "--rules", write("r.lp", "-likes(e,f)."), "--scores", "s.txt", "--max-gap", "1")
    assert (result.code, "on deducible facts" in result.out) == (2, False)


def test_a_cap_on_the_proofs_alone_loses_nothing_else(data, run, monkeypatch):
    def over_cap(function, caps):
        raise CapExceeded("too much")

    monkeypatch.setattr("neurosym.reasoning.proofs.capped", over_cap)
    monkeypatch.setattr("neurosym.reasoning.findings.capped", over_cap)
    capped = neurosym.compare(data, "r.lp", scores={"mine": "s.txt"})
    assert capped.proofs.empty and any("no proofs" in note for note in capped.record["notes"])
    assert triples(capped.missed) == triples(run.missed)
    assert "counted twice" in capped.record["findings"]["listed"][0]["summary"]


def test_a_denial_of_all_worlds_names_the_rule_that_closes_its_relation(data, write):
    rules = write(
        "r.lp",
        "{ odd(X) } :- entity(X). above(X,Z) :- above(X,Y), above(Y,Z).\nclosed_relation(likes).\n"
        "likes(x,y). likes(p,q). likes(p,r). likes(X,Y) :- above(X,Y), odd(X).",
    )
    found = neurosym.compare(data, rules, scores={"m": "s.txt"}).contradictions.query("subject == 'x'")
    assert set(found["rule"]) == {"r.lp:2  -likes(X,Y) :- entity(X), entity(Y), not likes(X,Y)."}
