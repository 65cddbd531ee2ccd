import pytest

import neurosym
from neurosym import Reasoning, Training, UserError
from neurosym.rules.importers.weighted import weighted_lines

# Of the four pairs of `owns`, three are reversed in `of`. The fourth has no `of` at all, so PCA ignores it.
OWNED = "a owns p, b owns q, c owns r, d owns s, p of a, q of b, r of c"
AMIE = "?b  owns  ?a   => ?a  of  ?b"
PCA_ONLY = [
    "Rule\tHead Coverage\tStandard Confidence\tPca Confidence\tSupport\tBody Size\tPca Body Size\n"
    f"{AMIE}\t1.000000\t-2.000000\t1.000000\t3\t-1\t3\n",
    f"Rule\tHead Coverage\tPca Confidence\tSupport\tPca Body Size\n{AMIE}\t1.000000\t1.000000\t3\t3\n",
    f"{AMIE}\t1.000000\t1.000000\t3\t3\t-1\n",
    "3\t3\t1.000000\tof(X,Y) <= owns(Y,X)\n",
    "Loading files...\n3\t3\t1.0\tof(?a,?b) <= owns(?b,?a)\n1 rules mined.\n",
    "3\t3\t1.0\tof(X,Y) <= owns(Y,X)\n",
]


def predicted(write, rules, subject, relation):
    write("g/train.txt", "".join("\t".join(fact.split()) + "\n" for fact in OWNED.split(",")))
    write("g/valid.txt", "a\towns\tq\n")
    write("g/test.txt", "b\towns\tr\n")
    model = neurosym.train("g", "mined-rules", training=Training(rule_file=str(write("weighted.txt", rules))))
    return neurosym.predict(model, subject=subject, relation=relation).iloc[0]


@pytest.mark.parametrize("text", PCA_ONLY)
def test_a_pca_confidence_is_replaced_by_the_counted_one(deduced, write, text):
    assert deduced(text, OWNED, reasoning=Reasoning(min_confidence=0.76)) == set()
    assert deduced(text, OWNED, reasoning=Reasoning(min_confidence=0.75)) == {"s of d"}
    assert predicted(write, text, "s", "of")["why"].startswith("0.750")


@pytest.mark.parametrize("text", PCA_ONLY[:-1])
def test_without_data_the_remedy_is_named(write, text):
    check = neurosym.check_rules(write("amie.tsv", text))
    assert check.rules == 0 and "-enstd" in check.notes[0]


def test_the_confidence_of_anyburl_stands(deduced):
    assert deduced("20\t19\t0.95\tof(X,Y) <= owns(Y,X)\n", OWNED) == {"s of d"}


def test_a_rule_without_a_body_is_only_a_prior(write, facts):
    text = "30\t30\t1\tof(X,a) <= \n30\t30\t1\towns(a,Y) <=\n"
    deduction = neurosym.deduce(facts(OWNED), write("r.txt", text))
    assert deduction.facts.empty and "Left out 2 rules without a body" in deduction.notes[0]
    best = predicted(write, text, "s", "of")
    assert best["object"] == "a" and 0 < best["score"] < 0.1


@pytest.mark.parametrize(
    "comment", ["confidence {}", "Confidence: {} (a guess)", "conf={}, support=12", "support 12, confidence {}"]
)
@pytest.mark.parametrize("rule", ["of(X,Y) :- owns(Y,X).", "of(X,Y) :-\n  owns(Y,X)."])
def test_a_confidence_needs_no_support(deduced, rule, comment):
    assert deduced(f"{rule} % {comment.format('4e-3')}", OWNED) == set()
    assert deduced(f"{rule} % {comment.format('95%')}", OWNED) == {"s of d"}


def test_only_a_comment_after_a_rule_is_its_confidence(deduced):
    rules = '% confidence 7 would be absurd\nof(X,Y) :- owns(Y,X), X != "5% confidence 0".'
    assert deduced(rules, OWNED) == {"s of d"}
    with pytest.raises(UserError, match="from 0 to 1"):
        deduced("of(X,Y) :- owns(Y,X). % confidence 7", OWNED)


def test_a_confidence_without_a_support_is_the_score(write):
    best = predicted(write, "of(X,Y) :-\n owns(Y,X). % confidence 0.4", "s", "of")
    assert best["object"] == "d" and best["score"] == pytest.approx(0.4)


MINED = "of(X,Y) :- owns(Y,X), X != Y.  % confidence 1.0000, support 3"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (MINED.replace(", X !=", " :- owns(Y,X), X !="), "syntax error"),
        (MINED.replace("(Y,X)", "(Y,X"), "syntax error"),
        (MINED.replace("owns(Y,X)", "owns(A,X)"), "unsafe variable Y"),
        (MINED.replace("1.0000", "1.5"), "from 0 to 1"),
        (MINED.replace("owns", "ownz").replace("X != Y", "X != X"), "unknown relation"),
    ],
)
def test_a_bad_line_among_mined_ones_is_named(deduced, line, message):
    with pytest.raises(UserError, match=f":2: .*{message}"):
        deduced(f"{MINED}\n{line}\n{MINED}\n", OWNED)


@pytest.mark.parametrize(("count", "expected"), [(2, {"s of d"}), (1, set())])
def test_the_count_of_a_mined_line_means_what_it_says(deduced, count, expected):
    assert deduced(MINED.replace("X != Y", f"#count{{X;Y}} = {count}"), OWNED) == expected


def test_only_the_lines_inside_a_block_comment_are_kept_from_the_quick_reader():
    labelled = 'of(X,"%*") :- owns(X,"*%"), #count{X;"%*";"*%"} = 3.  % confidence 0.5000, support 2'
    lines = [MINED, "%* off", MINED, "%* nested *%", MINED, "*%", labelled, "% not a block: %*", MINED]
    assert [rule.place.line for rule in weighted_lines("\n".join(lines), "r.lp")] == [1, 7, 9]
