import pytest

import neurosym
from neurosym import UserError


def test_a_proof_names_its_rules_and_does_not_go_in_circles(write, facts):
    rules = write("p.lp", "symmetric(r).\ntransitive(r).\n")
    explanation = neurosym.explain(facts("a r b, b r c, a r x, x r y, y r c"), ("c", "r", "a"), rules)
    assert str(explanation).splitlines() == [
        'r("c","a") is true.',
        "",
        'r("c","a")  [p.lp:1  r(Y,X) :- r(X,Y).]',
        '└─ r("a","c")  [p.lp:2  r(X,Z) :- r(X,Y), r(Y,Z).]',
        '   ├─ r("a","b")  [observed]',
        '   └─ r("b","c")  [observed]',
    ]


def test_a_proof_shows_helpers_and_what_had_to_be_absent(write, facts):
    rules = write("p.lp", "dad(X) :- father(X,_).\ntop(X,X) :- dad(X), not father(_,X).")
    [proof] = neurosym.explain(facts("al father bo"), ("al", "top", "al"), rules).proofs
    assert proof.conditions == ('not father(_,"al")',)
    assert (proof.premises[0].source, proof.observed()) == ("p.lp:1", ['father("al","bo")'])


def test_a_long_proof_needs_no_deep_recursion(write, facts):
    chain = facts(", ".join(f"n{i} next n{i + 1}" for i in range(1500)) + ", x sees n0")
    rules = write("p.lp", "sees(X,Z) :- sees(X,Y), next(Y,Z).")
    assert len(neurosym.explain(chain, ("x", "sees", "n1500"), rules).proofs[0].observed()) == 1501


def test_a_verdict_of_all_worlds_gets_a_minimal_set(write, facts):
    rules = write("p.lp", "1 { owns(P,T) : person(P,yes) } 1 :- thing(T,yes).")
    data = facts("a person yes, t thing yes, u thing yes, b person yes, b owns t -1, a owns u -1")
    explanation = neurosym.explain(data, ("a", "owns", "t"), rules)
    assert explanation.verdict == "true"
    assert set(explanation.forced_by) == {'thing("t","yes")', '-owns("b","t")'}


def test_unknown_observed_and_misspelt(write, facts):
    data, rules = facts("anna r b, b r c"), write("p.lp", "symmetric(r).")
    assert "Neither it nor its negation follows" in str(neurosym.explain(data, ("anna", "r", "c"), rules))
    assert str(neurosym.explain(data, ("b", "r", "c"), rules).proofs[0]) == 'r("b","c")  [observed]'
    with pytest.raises(UserError, match='Did you mean "anna"'):
        neurosym.explain(data, ("ana", "r", "c"), rules)


def test_labels_that_the_rules_introduce(write, facts):
    rules = write("p.lp", "reflexive(p). n(X,N) :- p(X,_), N = #count { Y : p(X,Y) }.")
    assert neurosym.explain(facts("a p b"), ("a", "n", "2"), rules).verdict == "true"
    with pytest.raises(UserError, match='unknown entity "2"'):
        neurosym.explain(facts("a p b"), ("2", "p", "2"), rules)


def test_a_conflict_is_a_finding_and_the_rest_stands(write, facts):
    data, rules = facts("a r b, b r c, a r c -1, x r y, y r z"), write("p.lp", "r(X,Z) :- r(X,Y), r(Y,Z).")
    deduction = neurosym.deduce(data, rules)
    assert deduction.facts.to_numpy().tolist() == [["x", "r", "z", True]]
    [finding] = deduction.findings.listed
    assert finding.summary == 'r("a","c") is true by p.lp:1 and false as observed'
    assert set(finding.witnesses) == {'r("a","b")', 'r("b","c")', '-r("a","c")'}
    explanation = neurosym.explain(data, ("a", "r", "c"), rules)
    assert (explanation.verdict, len(explanation.proofs)) == ("conflict", 2)


def test_a_broken_constraint_is_a_finding_and_the_verdicts_stand(write, facts):
    rules = write("p.lp", "kid(C,M) :- mother(M,C).\n:- mother(X,C), mother(Y,C), X != Y.")
    deduction = neurosym.deduce(facts("a mother c, b mother c, a mother d"), rules)
    assert len(deduction.facts) == 3
    assert deduction.findings.totals == {"broken constraint": 1}
    assert set(deduction.findings.listed[0].witnesses) == {'mother("a","c")', 'mother("b","c")'}


def test_a_helper_and_its_negation_are_a_finding(write, facts):
    rules = write("p.lp", "male(X) :- father(X,_). -male(X) :- mother(X,_).")
    [finding] = neurosym.deduce(facts("a father c, a mother d"), rules).findings.listed
    assert finding.witnesses == ('male("a")', '-male("a")')


def test_statistics_of_true_facts(write, facts):
    lines = ["symmetric(r).", "s(X,Z) :- r(X,Y), r(Y,Z), X != Z.", "t(X,X) :- r(X,X).", ":- r(X,Y), r(Y,X)."]
    lines += ["t(X,Y) :- r(X,Y), X = d.", "functional(r)."]
    table = neurosym.check_rules(write("p.lp", "\n".join(lines)), facts("a r b, b r a, b r c, c r d, a s c")).table
    rows = (
        table.set_index("line").astype(object).where(table.notna().set_axis(table["line"]).drop(columns="line"), None)
    )
    assert rows[["derived", "support", "lacking", "denied", "confidence", "fires"]].T.to_dict("list") == {
        1: [4, 2, 2, 0, 0.5, True],
        2: [2, 1, 1, 0, 0.5, True],
        3: [0, 0, 0, 0, None, False],
        4: [None, None, None, 3, None, None],
        5: [0, 0, 0, 0, None, True],  # it fires only on a derived fact
        6: [None, 0, None, 2, None, True],
    }


def test_with_false_labels_an_unobserved_fact_counts_neither_way(write, facts):
    data = facts("a r b, b r a, c r d, d r c -1, e r f")
    table = neurosym.check_rules(write("p.lp", "r(Y,X) :- r(X,Y)."), data).table
    assert table[["derived", "support", "lacking", "denied"]].to_numpy().tolist() == [[4, 2, 1, 1]]
    assert table["confidence"].tolist() == [pytest.approx(2 / 3)]
