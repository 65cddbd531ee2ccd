import itertools
import operator

import pytest

from neurosym import UserError

LARGEST = 2**31 - 1
BEYOND = "rules.lp:1: this rule computes a number beyond"
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "**": operator.pow}


@pytest.mark.parametrize("sign", OPERATIONS)
def test_results_that_fit_are_exact(deduced, sign):
    values = [0, 1, -1, 2, -2, 3, 30, 1290, 46340, -46340, 2**30, LARGEST - 1, LARGEST, -LARGEST]
    pairs = [(a, b) for a, b in itertools.product(values, values) if sign != "**" or (a and 0 <= b <= 30)]
    fitting = {pair: result for pair in pairs if abs(result := OPERATIONS[sign](*pair)) <= LARGEST}
    given = ", ".join(f"x{a}_{b} a {a}, x{a}_{b} b {b}" for a, b in fitting)
    expected = {f"x{a}_{b} c {result}" for (a, b), result in fitting.items()}
    assert deduced(f"c(X,A{sign}B) :- a(X,A), b(X,B).", given) == expected


@pytest.mark.parametrize(
    ("rules", "a", "b"),
    [
        ("c(X,A+B) :- a(X,A), b(X,B).", LARGEST, 1),
        ("c(X,A-B) :- a(X,A), b(X,B).", -LARGEST, 2),
        ("c(X,A*B) :- a(X,A), b(X,B).", 46341, -46341),
        ("c(X,A*65536*65536) :- a(X,A).", 1, 1),
        ("c(X,A**B) :- a(X,A), b(X,B).", 1291, 3),
        ("c(X,A**B) :- a(X,A), b(X,B).", 2, 64),
        ("c(X,-(A-B)) :- a(X,A), b(X,B).", -LARGEST, 1),
        ("c(X,X) :- a(X,A), b(X,B), A*B > 0, A*A > 0.", 65536, 65536),
        ("c(X,X) :- D > 0, D = C/2, C = A*B, a(X,A), b(X,B).", 65536, 65536),
        ("c(X,Y) :- a(X,A), b(Y,A*A).", 65536, 0),
        ("c(X,X) :- a(X,A), not b(X,A*A).", 65536, 0),
        ("c(X,X) :- a(X,A), A < 65536*65536.", 1, 1),
        (":- a(X,A), b(X,B), A*B > 5.", 65536, 65536),
        ("{ c(X,A*B) : b(X,B) } :- a(X,A).", 65536, 65536),
        ("c(X,X) :- a(X,A), A*B > 0 : b(X,B).", 65536, 65536),
        ("c(X,N) :- a(X,A), N = #max { A*B : b(X,B) }.", 65536, 65536),
        ("c(X,N) :- a(X,_), N = #sum { V,R : fact(X,R,V), R != c }.", LARGEST, 1),
        ("c(X,N) :- a(X,_), N = #sum { A,1 : a(X,A); B,2 : b(X,B) }.", -LARGEST, -9),
        ("c(X,N) :- a(X,_), N = #sum+ { A,1 : a(X,A); B,2 : b(X,B); -9 }.", LARGEST, 1),
        ("c(x,M) :- N = #count { R : fact(x,R,_), R != c }, M = #max { V*N,R : fact(x,R,V), R != c }.", 2**30, 1),
        ("c(X,A) :- a(X,A). c(X,3*C+1) :- c(X,C).", 1, 1),
    ],
)
def test_results_that_do_not_fit_are_errors(deduced, rules, a, b):
    with pytest.raises(UserError, match=BEYOND):
        deduced(rules, f"x a {a}, x b {b}")


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("c(X,C) :- C = A*A, a(X,A), A < 1000.", {"y c 9"}),
        ("c(X,A*A) :- a(X,A), A <= 2147483647/A.", {"y c 9"}),
        ("c(X,A) :- a(X,A+1).", {"y c 2", f"x c {LARGEST - 4}"}),
        ("c(X,Q) :- a(X,A), (P,Q) = (A-1,A/3), not P+1 = 7, P < 9, a(_,P+1).", {"y c 1"}),
        ("p(-3). c(y,N) :- p(-N), not p(N-1;N+1).", {"y c 3"}),
        ("N-1 { c(y,1..N-1) } :- a(y,N).", {"y c 1", "y c 2"}),
        ("c(y,N*N) :- 1 < N < 4.", {"y c 4", "y c 9"}),
        ("c(y,N) :- N = #sum { A,X : a(X,A) }.", {f"y c {LARGEST}"}),
        ("c(y,N) :- N = #sum { -A,X : a(X,A) }.", {f"y c {-LARGEST}"}),
        ("f(0,1). f(N+1,F*(N+1)) :- f(N,F), N < 12. auxiliary_relation(f). c(y,F) :- f(12,F).", {"y c 479001600"}),
    ],
)
def test_only_what_is_computed_counts(deduced, rules, expected):
    assert deduced(rules, f"x a {LARGEST - 3}, y a 3") == expected
