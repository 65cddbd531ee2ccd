import json
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

import neurosym
from neurosym import Reasoning, UserError

KIN = "al father bo, bo father cy, di mother cy"


@pytest.mark.parametrize(
    ("rules", "given", "expected"),
    [
        ("grandfather(X,Z) :- father(X,Y), father(Y,Z).", KIN, {"al grandfather cy"}),
        ('\ufeffkid(Y,X) :- fact(X,"mother",Y).\r\n% “curly” is fine here\r\n', KIN, {"cy kid di"}),
        ('r(X,al) :- father(X,"cy"). s(X,"al") :- fact(X,father,cy).', KIN, {"bo r al", "bo s al"}),
        ("fact(Y,R,X) :- both(R), fact(X,R,Y). both(mother).", KIN, {"cy mother di"}),
        ("fact(Y,R,X) :- both(R), fact(X,R,Y). both(R) :- fact(di,R,_).", KIN, {"cy mother di"}),
        ("fact(Y,S,X) :- opposite(R,S), fact(X,R,Y). opposite(mother,kid).", KIN, {"cy kid di"}),
        ("fact(X,S,Y) :- sub(R,S), fact(X,R,Y).", "r sub s, a r b", {"a s b"}),
        ("top(X,X) :- father(X,_), not father(_,X).", KIN, {"al top al"}),
        ("parents(C,N) :- mother(_,C), N = #count { P : fact(P,_,C) }.", KIN, {"cy parents 2"}),
        (
            "older(X,Y) :- age(X,A), age(Y,B), A > B.",
            "a age 9, b age 10, c age -3",
            {"b older a", "b older c", "a older c"},
        ),
        (
            '#const n = 9. is(X,nine) :- age(X,n). is(X,low) :- age(X,"-3").',
            "a age 9, c age -3",
            {"a is nine", "c is low"},
        ),
        (
            "t(X,X) :- r(X,00260881). u(X,X) :- r(X,2147483648).",
            "a r 00260881, b r 260881, c r 2147483648",
            {"a t a", "c u c"},
        ),
        ("kid(Y,X) :- mother(X,Y). #show father/2. %* %* nested *% kid(a,b). *%", KIN, {"cy kid di"}),
        ("p(f(X,Y)) :- mother(X,Y). kid(Y,X) :- p(f(X,Y)).", KIN, {"cy kid di"}),
        ("a(X,Y); b(X,Y) :- mother(X,Y). c(X,Y) :- a(X,Y). c(X,Y) :- b(X,Y).", KIN, {"di c cy"}),
        ("a(X,Y) :- r(X,Y), not b(X,Y). b(X,Y) :- r(X,Y), not a(X,Y). :- a(x,y).", "x r y, y r z", {"x b y"}),
        ("transitive(p). irreflexive(p). asymmetric(R) :- transitive(R), irreflexive(R).", "a p b, b p c", {"a p c"}),
        ("inverse(p,c). inverse(S,R) :- inverse(R,S).", "a p b", {"b c a"}),
        ("total(N) :- N = #count { X : p(X,_) }. n(X,N) :- p(X,_), total(N).", "a p b", {"a n 1"}),
        ("-likes(Y,X) :- likes(X,Y), -owns(X,_). s(X,Y) :- likes(X,Y).", "a likes b, a owns c -1", {"a s b"}),
        ("good(a). { q(X,Y) } :- p(X,Y). -good(X) :- p(X,Y), not q(X,Y).", "a p b", {"a q b"}),
        ("g(X,Z) :- p(X,Y), p(Y,Z). closed_relation(g). q(X,Y) :- p(X,Y), -g(X,Y).", "a p b", {"a q b"}),
        ("X = Y :- m(X,C), m(Y,C). not m(Y,X) :- m(X,Y). k(C,X) :- m(X,C).", "a m a, b m a", {"a k a", "a k b"}),
        ("s(X,Y) :- r(Y,X), X < Y.", "02 r 01, 01 h 1.5", {"01 s 02"}),
        ('#include "family.lp".', "al father bo, bo father cy", {"al grandfather cy", "bo son al"}),
    ],
)
def test_meaning(deduced, rules, given, expected):
    assert deduced(rules, given) == expected


@pytest.mark.parametrize(
    "label",
    ["Alice", "00260881", "2147483648", "-0", "a-b", "not", 'say "hi"', "x). p(y", "東京", "a\\b", "%2C", "a,b", "_"],
)
def test_any_label_works_in_data_and_in_rules(deduced, write, label):
    data = pd.DataFrame({"subject": [label, "other"], "relation": label, "object": ["x", "y"]})
    text = json.dumps(label, ensure_ascii=False)
    assert deduced(f"fact(Y,{text},{text}) :- fact({text},{text},Y).", data) == {f"x {label} {label}"}
    assert neurosym.explain(data, ("x", label, label), "rules.lp").verdict == "true"


def test_many_rules_of_one_shape_keep_their_own_entities(deduced):
    rules = "".join(f"s(X,b{i}) :- r(X,a{i}), X != b{i}.\n" for i in range(30))
    assert deduced(rules, "x r a3, b4 r a4, y r a29, z r a30") == {"x s b3", "y s b29"}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("% kin\ng(X,Z) :- fathr(X,Y), father(Y,Z).", 'rules.lp:2: unknown relation "fathr". Did you mean "father"'),
        ("g(X,Y) :- h(X,Y).\nh(X,Y) :- father(X,Y), not mothr(X,Y), fathr(X,Y).", "rules.lp:2: unknown relation"),
        ("\nsymmetric(fathr).", 'rules.lp:2: unknown relation "fathr"'),
        ("fact(X,R,Z) :- fact(X,R,Y), mother(Y,Z). g(X,Y) :- fathr(X,Y).", 'unknown relation "fathr"'),
        ("irreflexive(fathr).", '^rules.lp: nothing in this file touches the data.*\n.*unknown relation "fathr"'),
        ("closed_relation(fathr).", 'unknown relation "fathr"'),
        ("functional(mothr).", 'unknown relation "mothr"'),
        ("symetric(father).", 'Did you mean "symmetric/1"'),
        ("invers(father,son).", 'Did you mean "inverse/2"'),
        ("male(X) :- father(X,_). g(X,X) :- mael(X).", 'Did you mean "male/1"'),
        ("g(X,X) :- father(X).", 'Did you mean "father/2"'),
        ("g(X,Z) :- father(X,Y).", r"rules.lp:1: unsafe variable Z.*\n +1 \| g\(X,Z\)"),
        ("g(X,Y) :- father(X,Y), X != Y\n\n", "rules.lp:1: .*full stop"),
        ("g(X,Y) :- father(X,Y).\nh(X,Y :- father(X,Y).", "rules.lp:2: syntax error"),
        ("\n\nsymmetric(“father”).", "rules.lp:3: .*straight quotes"),
        ("g(X,X) :- father(X,東京).", "double quotes"),
        ('g(X,X) :- father(X,"bo).', "not closed"),
        ("g(X,X) :- father(X,a-b).", "arithmetic on an id"),
        ("g(X,X) :- father(X,2020-10-12).", "is not an id"),
        ("#program later.\ng(X,Y) :- father(X,Y).", "would never run"),
        ("#script (python)\nprint(1)\n#end.", "cannot run code"),
        ("g(X,@f(Y)) :- father(X,Y).", "cannot run code"),
        ('#include "other.lp".', "only the shipped rule files"),
        ("#include <incmode>.", "write an include as"),
        (":~ father(X,Y). [1,X]", "not supported"),
        ("p(f(X)) :- father(X,_). g(T,T) :- p(T).", "only ids and numbers"),
    ],
)
def test_mistakes_are_named(deduced, rules, message):
    with pytest.raises(UserError, match=message):
        deduced(rules, KIN)


@pytest.mark.parametrize(
    ("rules", "warning"),
    [
        ("g(X,X) :- father(X,pariss).", 'unknown entity "pariss". Did you mean "paris"'),
        ("g(X,X) :- father(X,Alice).", "Alice is a variable here"),
        ("same(fathr). symmetric(R) :- same(R).", 'Did you mean "father"'),
        ("fathr(X,Y) :- father(Y,X).", 'Did you mean "father"'),
    ],
)
def test_doubtful_names_get_a_warning(write, facts, rules, warning):
    [note] = neurosym.deduce(facts("Alice father paris"), write("rules.lp", rules)).notes
    assert warning in note


@pytest.mark.parametrize(
    ("rules", "value"),
    [
        ("t(X,X) :- h(X,H), H > 180.", "175.5"),
        ("t(X,X) :- h(X,H), 180 < H.", "099"),
        ("t(X,X) :- h(X,H), H < 3000000000.", "5"),
        ("t(X,H+1) :- h(X,H).", "10000000000"),
        ("p(H) :- h(_,H). t(A,B) :- p(A), p(B), A < B.", "1e3"),
        ("t(X,N) :- h(X,_), N = #sum { H : h(X,H) }.", "0.5"),
    ],
)
def test_numbers_that_clingo_would_take_for_text_are_refused(deduced, rules, value):
    with pytest.raises(UserError, match="only whole numbers"):
        deduced(rules, f"a h {value}, b h 7")


def test_shipped_rules_that_do_not_apply_say_so(facts):
    deduction = neurosym.deduce(facts("a r b"), "family-worlds")
    assert deduction.facts.empty
    assert (
        all("touches the data" in note and "skipped" in note for note in deduction.notes) and len(deduction.notes) == 2
    )


ENDLESS = "n(0). n(X+1) :- n(X)."


@pytest.mark.parametrize(
    ("rules", "caps", "message"),
    [
        (ENDLESS, Reasoning(seconds=0.5), "time cap of 0.5 s"),
        ("n(1..2000). p(A,B,C) :- n(A), n(B), n(C).", Reasoning(megabytes=80), "memory cap of 80 MB"),
    ],
)
def test_caps(deduced, rules, caps, message):
    with pytest.raises(UserError, match=message):
        deduced(rules, KIN, reasoning=caps)
    assert not psutil.Process().children()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_worker_ends_with_its_parent(write, stop):
    arguments = ["deduce", write("d.txt", "a r b"), "--rules", write("r.lp", ENDLESS), "--out", "out.tsv"]
    with subprocess.Popen(
        [sys.executable, "-m", "neurosym", *arguments],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as parent:
        while not (workers := psutil.Process(parent.pid).children()):
            assert parent.poll() is None
            time.sleep(0.05)
        time.sleep(0.3)
        parent.send_signal(stop)
        assert b"Traceback" not in parent.stderr.read()
    _, alive = psutil.wait_procs(workers, timeout=3)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)


@pytest.mark.parametrize(
    "definitions",
    ["#const top = 10.", "#const top = ten. #const ten = 10.", "#const top = 1. #const top = 10. [override]"],
)
def test_a_constant_holds_in_every_file(write, facts, definitions):
    files = [write("a.lp", "low(X,X) :- size(X,N), N < top."), write("b.lp", definitions)]
    assert neurosym.deduce(facts("a size 9, b size 10"), files).facts["subject"].tolist() == ["a"]


def test_a_constant_has_one_value(write):
    with pytest.raises(UserError, match=r"b\.lp:1: a\.lp:1 gives top another value"):
        neurosym.check_rules([write("a.lp", "#const top = 1."), write("b.lp", "#const top = 2.")])


def test_a_relation_that_the_data_lacks_can_be_denied(deduced, facts):
    rules = "-s(X,Y) :- r(X,Y). t(Y,X) :- -s(X,Y)."
    assert deduced(rules, "a r b", false=True) == {"a s b -1", "b t a"}
    assert neurosym.explain(facts("a r b"), ("a", "s", "b"), "rules.lp").verdict == "false"


@pytest.mark.parametrize(
    ("rules", "value"),
    [
        ("z(X,60*60) :- pop(X,5).", 3600),
        ("#const y=60*60.\nz(X,y) :- pop(X,5).", 3600),
        ("#const y=60/4.\nz(X,y) :- pop(X,2+3).", 15),
        ("z(X,60 - 1) :- pop(X,5).", 59),
        ("z(X,-(2**3)) :- pop(X,5).", -8),
    ],
)
def test_arithmetic_on_constants_is_computed(facts, write, rules, value):
    data, file = facts("a pop 5"), write("rules.lp", rules)
    assert neurosym.deduce(data, file).facts["object"].tolist() == [str(value)]
    assert neurosym.explain(data, ("a", "z", str(value)), file).proofs


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("z(X,3-1) :- pop(X,5).", "3-1 is not an id.*spaces"),
        ("#const day=2020-10-12.\nz(X,day) :- pop(X,5).", "is not an id"),
        ("z(X,60000*60000) :- pop(X,5).", "beyond"),
    ],
)
def test_doubtful_arithmetic_on_constants_is_refused(facts, write, rules, message):
    with pytest.raises(UserError, match=message):
        neurosym.deduce(facts("a pop 5"), write("rules.lp", rules))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
@pytest.mark.parametrize("find", ["mine_rules", "detect_patterns"])
def test_a_table_of_rules_is_not_taken_for_a_rule_file(graph, find, suffix):
    getattr(neurosym, find)(graph(), out=f"found.{suffix}")
    with pytest.raises(UserError, match=r"is a table, not a rule file.*\.lp"):
        neurosym.deduce("graph", f"found.{suffix}")
