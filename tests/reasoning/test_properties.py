import itertools

import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym import Reasoning, Splitting
from neurosym.reasoning.clingo import groups
from neurosym.reasoning.deduction import decide, derive
from neurosym.reasoning.given import GivenRules

WORDNET = 'symmetric(_derivationally_related_form; _verb_group; _similar_to; "_also_see").\ntransitive(_hypernym).\n'


@pytest.fixture(scope="module")
def matrices():
    """Every relation on four entities, and which properties each one has."""
    y = np.array(list(itertools.product([False, True], repeat=16))).reshape(-1, 4, 4)
    t, eye = y.transpose(0, 2, 1), np.eye(4, dtype=bool)
    holds = {
        "reflexive": y | ~eye,
        "irreflexive": ~(y & eye),
        "symmetric": y == t,
        "asymmetric": ~(y & t),
        "antisymmetric": ~(y & t) | eye,
        "total": y | t | eye,
        "transitive": y | ~(y @ y),
        "functional": y.sum(axis=2, keepdims=True) <= 1,
        "inverse_functional": y.sum(axis=1, keepdims=True) <= 1,
    }
    return y, {name: cells.all(axis=(1, 2)) for name, cells in holds.items()}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "properties",
    [
        "symmetric irreflexive",
        "asymmetric",
        "antisymmetric total reflexive",
        "transitive",
        "transitive reflexive",
        "symmetric transitive",
        "antisymmetric total transitive",
        "functional",
        "inverse_functional",
    ],
)
def test_verdicts_agree_with_brute_force(matrices, write, properties, seed):
    y, holds = matrices
    random = np.random.default_rng(seed)
    worlds = y[np.all([holds[name] for name in properties.split()], axis=0)].reshape(-1, 16)
    world, seen = random.choice(worlds), random.permutation(16) < 6
    fitting = worlds[(worlds[:, seen] == world[seen]).all(axis=1)]
    expected = np.select([fitting.all(axis=0), ~fitting.any(axis=0)], ["true", "false"], "unknown")
    ends = np.indices((4, 4)).reshape(2, 16)
    dataset = neurosym.load_data(pd.DataFrame({"subject": ends[0], "relation": "r", "object": ends[1], "label": world}))
    theory = GivenRules.of(
        dataset, write("p.lp", "".join(f"{name}(r).\n" for name in properties.split())), Reasoning()
    ).theory(dataset.vocabulary)
    facts = dataset.facts
    for found in (decide(theory, facts[seen], facts, Reasoning()), derive(theory, facts[seen], Reasoning(), "all")):
        assert found.verdicts(facts).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("declaration", "given", "expected"),
    [
        ("inverse(r,s).", "a r b, c s d, a r c -1, a s d -1", {"b s a", "d r c", "c s a -1", "d r a -1"}),
        ("implication(r,s).", "a r b, c s d -1, e s f, e r a -1", {"a s b", "c r d -1"}),
        ("composition(r,s,t).", "a r b, b s c, a t d -1, e t c -1", {"a t c", "b s d -1", "e r b -1"}),
        ("inverse(r,new).", "a r b", {"b new a"}),
    ],
)
def test_properties_of_several_relations(deduced, declaration, given, expected):
    assert deduced(declaration, given, false=True) == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("symmetric(r). reflexive(r). implication(s,t).", {"b r a", "a r a", "b r b", "a t b"}),
        ("symmetric(r). t(X,X) :- entity(X), not s(X,_).", {"b r a", "b t b"}),
    ],
)
def test_solving_relations_side_by_side_changes_nothing(deduced, monkeypatch, rules, expected):
    monkeypatch.setattr(groups, "FEWEST_TO_DIVIDE", 0)
    assert deduced(rules, "a r b, a s b") == expected


def test_a_false_fact_is_found_through_others_that_nobody_asked_about(write, facts):
    rules = write("p.lp", "functional(r). inverse(r,s). implication(t,s).")
    explanation = neurosym.explain(facts("a r b, c t d"), ("c", "t", "a"), rules)
    assert explanation.verdict == "false"
    assert explanation.proofs[0].observed() == ['r("a","b")']


def test_the_published_matrices_bring_rules_that_are_never_wrong(shared):
    dataset = neurosym.load_data(shared / "relation_properties")
    split = dataset.split(Splitting("random", 0.8))
    found = decide(
        GivenRules.of(dataset, (), Reasoning()).theory(dataset.vocabulary), split.train, split.test, Reasoning()
    ).verdicts(split.test)
    assert (found != "unknown").mean() > 0.85
    assert not np.where(split.test.labels, found == "false", found == "true").any()


@pytest.mark.parametrize(("sees", "new", "tested"), [("train", 160_327, 1_088), ("train+valid", 178_287, 1_129)])
def test_wordnet(shared, write, sees, new, tested):
    dataset = neurosym.load_data(shared / "WN18RR")
    found = neurosym.deduce(dataset, write("wn.lp", WORDNET), reasoning=Reasoning(sees)).facts
    assert len(found) == new
    assert len(found.merge(dataset.parts["test"].frame())) == tested


def test_checking_wordnet(shared, write):
    table = neurosym.check_rules(write("wn.lp", WORDNET), shared / "WN18RR").table
    by_relation = table.set_index(table["rule"].str.partition("(")[0])["confidence"]
    assert by_relation["_also_see"] == pytest.approx(0.64, abs=0.01)
    assert by_relation["_hypernym"] < 0.01
