import pytest

import neurosym
from neurosym import UserError
from neurosym.rules.importers.published import in_rule_language


@pytest.mark.parametrize(
    "relation", ["_hypernym", "CtD", "/film/film/genre./a/b", "Gr>G", "concept:plays-for", "größer"]
)
@pytest.mark.parametrize(
    "rule",
    [
        "new(X, Z) :- {0}(X, Y), {0}(Y, Z)",
        "new(X0,X2) :- {0}(X0,X1), {0}(X1,X2).",
        "new(X,Z) <= {0}(X,Y), {0}(Y,Z)  % a comment",
        "new(X,Z) <-- {0}(X,Y) ∧ {0}(Y,Z)",
        "{0}(x,y) & {0}(y,z) => new(x,z)\t0.95",
        "{0}(?a,?b) {0}(?b,?c) ==> new(?a,?c)",
        "0.95::new(X,Z) :- '{0}'(X,Y), \"{0}\"(Y,Z).",
    ],
)
def test_a_rule_on_a_line(deduced, rule, relation):
    assert deduced(f"# Rules\n{rule.format(relation)}\n", f"a {relation} b, b {relation} c") == {"a new c"}


def test_several_lines_with_constants_denials_and_confidences(deduced):
    text = "S(X,Y) :- R(Y,X)\n\nT(X,/m/07) :- R(X,b)\n!R(Y,X) :- R(X,Y)\n0.2 Never(X,Y) :- R(X,Y)\n"
    assert deduced(text, "a R b, c R d", false=True) == {"b S a", "d S c", "a T /m/07", "b R a -1", "d R c -1"}


@pytest.mark.parametrize("rest", ["\n  , s(Y,Y).", "\n% why\n  ; s(Y,Y)\n.", ",\n s(Y,Y)."])
def test_a_rule_that_goes_on_is_not_cut_short(deduced, rest):
    assert deduced("t(X,Y) :- r(X,Y)" + rest, "a r b, a r c, c s c") == {"a t c"}


def test_a_slip_is_named_with_its_line(write, facts):
    with pytest.raises(UserError, match=r'r.pl:2: unknown relation "CtDD". Did you mean "CtD"'):
        neurosym.deduce(facts("a CtD b"), write("r.pl", "CpD(X,Y) :- CtD(X,Y)\nCpD(X,Y) :- CtDD(X,Y)\n"))


@pytest.mark.parametrize(
    "text",
    [
        "t(X,Y) :- r(X,Y), not -s(X,Y).",
        "t(X,Y):-r(X,Y).s(a,b).",
        "t(X,Y):-r(X,Y),s(X,Z):r(Y,Z).",
        "t(X,Y) :- r(X,Y), s(Z,_), Z=(X,Y).",
        "t(X,Y) :- r(X,Y), s(Z,_), Z<(X,Y).",
        "t(X,H+1) :- r(X,H)",
        "t(a,b) :- r(a,b).",
        "% T(X,Y) :- R(X,Y)",
    ],
)
def test_clingo_is_left_as_it_is(text):
    assert in_rule_language(text) == text
