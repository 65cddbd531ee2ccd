import numpy as np
import pytest

import neurosym
from neurosym.data.facts import Facts, Triples
from neurosym.reasoning.barring import forbidden
from neurosym.reasoning.deduction import derive
from neurosym.reasoning.given import GivenRules


@pytest.mark.parametrize(
    "rules",
    [
        ":- r(X,Y), q(Y,_).",
        ":- fact(X,R,X).",
        ":- fact(X,_,Y), q(Y,_).",
        "kind(a; b; c). :- r(X,Y), not kind(Y).",
        ":- r(X,Y), r(Y,X), X != Y.",
        "q(X,Y) :- r(Y,X). :- q(d,a).",
        ":- entity(X), #count{Y : r(X,Y)} > 2.",
        ":- entity(Y), #count{X : r(X,Y)} >= 2.",
        ":- r(X,_), #count{Y : r(X,Y)} < 1.",
    ],
)
def test_it_equals_adding_each_fact_and_looking_for_a_breach(rules, facts, write):
    dataset = neurosym.load_data(facts("a r b, a r c, d q b"))
    given, evidence = GivenRules.of(dataset, write("r.lp", rules), neurosym.Reasoning()), dataset.facts
    theory, vocabulary = given.theory(dataset.vocabulary), dataset.vocabulary
    every = Triples(vocabulary, np.array([[s, 1, o] for s in (0, 1, 3) for o in (0, 2, 3)]))

    def breaks(ids):
        more = Facts.join([evidence, Facts(vocabulary, ids[None], np.ones(1, bool))])
        return bool(derive(theory, more, given.reasoning).findings.totals)

    assert forbidden(theory, evidence, every, given.reasoning).tolist() == list(map(breaks, every.ids))
