import pytest

import neurosym


@pytest.mark.parametrize(
    ("rules", "given", "derived", "support"),
    [
        ("t(X,Y) :- b(X,G), b(Z,G), t(Z,Y).", "a b g, a t x", 0, 0),
        ("t(X,Y) :- b(X,G), b(Z,G), t(Z,Y).", "a b g, c b g, a t x, c t x, a t y", 3, 2),
        ("t(X,Y) :- b(X,Y), t(_,Y).", "a b x, a t x, c b y, c t y, d t y", 1, 1),
        ("t(Y,X) :- t(X,Y).", "a t a, a t b", 1, 0),
        ("fact(X,R,Y) :- fact(X,R,Y), b(X,_).", "a b g, a t x", 0, 0),
        ("-t(Y,X) :- -t(X,Y).", "a t a -1, a t b -1, b t a -1, c t d", 2, 2),
        ("t(X,Y) :- b(X,Y), #count { Z : t(Z,Y) } > 0.", "a b x, a t x, c b y, c t y, d t y", 1, 1),
        ("h(Y,X) :- t(X,Y).\nt(Y,X) :- h(X,Y).", "a t b, c t d", 0, 0),
        ("h(X,Y) :- t(X,Y). h(Y,X) :- h(X,Y).\nt(X,Y) :- h(X,Y).", "a t b, b t a, c t d", 3, 2),
        ("seen(Y) :- t(_,Y).\nt(X,Y) :- b(X,Y), seen(Y).", "a b x, a t x, c b y, c t y, d t y", 1, 1),
        ("h(X,Y) :- t(X,Y). transitive(h).\nt(X,Y) :- h(X,Y).", "a t b, b t c, a t c", 1, 1),
    ],
)
def test_no_fact_supports_itself(write, facts, rules, given, derived, support):
    table = neurosym.check_rules(write("r.lp", rules), facts(given)).table
    [row] = table[table["line"] == len(rules.splitlines())].itertuples()
    assert (row.derived, row.support) == (derived, support)


def test_detected_patterns_have_the_support_that_a_check_counts(write, facts):
    pairs = [(a, b) for a in range(40) for b in range(40) if a // 4 == b // 4]
    data = facts(", ".join(f"e{a} t e{b}" for a, b in pairs))
    patterns = neurosym.detect_patterns(data, whole=True).patterns.set_index("pattern")
    for name in ("symmetric", "transitive"):
        table = neurosym.check_rules(write("r.lp", f"{name}(t)."), data).table
        assert table["support"].tolist() == [patterns.loc[name, "support"]]
