"""Proofs against brute force, and verdicts against the whole deduction, on random small programs."""

import itertools
import math
import random
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym import Reasoning, Splitting, UserError
from neurosym.data.facts import Facts
from neurosym.reasoning import circularity, derivations, proofs
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.deduction import derive
from neurosym.reasoning.given import GivenRules, rule_files
from neurosym.reasoning.search import needs, walks
from neurosym.rules.syntax import fact

ENTITIES, RELATIONS = "abcde", "pqr"
# R, S and T stand for any relations. `o` is only observed, so that it can be negated.
SHAPES = [
    "R(X,Z) :- R(X,Y), R(Y,Z).",
    "R(X,Z) :- R(X,Y), R(Y,Z).\n-R(Y,Z) :- R(X,Y), -R(X,Z).\n-R(X,Y) :- R(Y,Z), -R(X,Z).",
    "R(X,Z) :- R(X,Y), R(Y,Z), X != Z.",
    "R(Y,X) :- R(X,Y).\n-R(Y,X) :- -R(X,Y).",
    "R(Y,X) :- S(X,Y).\nS(Y,X) :- R(X,Y).\n-R(Y,X) :- -S(X,Y).",
    "R(X,Y) :- S(X,Y).",
    "R(X,Y) :- S(X,Y).\nS(X,Y) :- R(X,Y).",
    "R(X,Z) :- R(X,Y), S(Y,Z).",
    "R(X,Z) :- S(X,Y), R(Y,Z).",
    "R(X,Z) :- S(X,Y), T(Y,Z).",
    "R(X,W) :- S(Y,X), R(Y,Z), S(Z,W).",
    "R(X,Y) :- S(X,Y), T(Y,Z).",
    "R(X,Y) :- S(X,Y), T(X,Y).",
    'R(X,"a") :- S(X,Y), T(Y,"b").',
    "R(X,X) :- S(X,Y).",
    '-R("a",Y) :- S(Y,Z).',
    "R(X,Y) :- S(X,X), T(Y,Z).",
    "-R(Y,X) :- R(X,Y), X != Y.",
    "-R(X,X) :- entity(X).",
    "-R(X,Z) :- R(X,Y), entity(Z), Y != Z.",
    "R(Y,X) :- -R(X,Y), X != Y.",
    "R(X,Z) :- R(X,Y), S(Y,Z), not o(X,Z).",
    "-R(X,Y) :- S(X,Y), not o(Y,X).",
]
ATOM = re.compile(r'(not )?(-?[opqr])\("?(\w)"?,"?(\w)"?\)')


def random_program(seed):
    chance = random.Random(seed)
    shapes = chance.choices(SHAPES[: 10 if seed % 2 else None], k=chance.randint(2, 5))
    renamed = [shape.translate({ord(name): chance.choice(RELATIONS) for name in "RST"}) for shape in shapes]
    given = {(relation, *chance.choices(ENTITIES, k=2)) for relation in chance.choices(RELATIONS, k=5)}
    given |= {(relation, *pair) for relation, pair in zip("opqr", itertools.pairwise(ENTITIES), strict=True)}
    for relation, *pair in [(chance.choice(RELATIONS), *chance.choices(ENTITIES, k=2))]:
        given |= set() if (relation, *pair) in given else {(f"-{relation}", *pair)}
    return sorted(set("\n".join(renamed).splitlines())), given


def ground(rules, given):
    """Every instance of every rule, as its line, conclusion and premises."""
    for line, rule in enumerate(rules, 1):
        names = sorted(set(re.findall("[W-Z]", rule)))
        for values in itertools.product(ENTITIES, repeat=len(names)):
            text = rule.translate(dict(zip(map(ord, names), values, strict=True)))
            atoms = ATOM.findall(text)
            if not re.search(r"(\w) != \1", text) and not any(atom[0] and atom[1:] in given for atom in atoms):
                yield line, atoms[0][1:], tuple(atom[1:] for atom in atoms[1:] if not atom[0])


def least(firings, given, combine):
    costs, before = dict.fromkeys(given, 0), None
    while costs != before:
        before = dict(costs)
        for _, head, body in firings:
            if all(atom in costs for atom in body):
                costs[head] = min(costs.get(head, math.inf), 1 + combine([0, *(costs[atom] for atom in body)]))
    return costs


def parsed(proof):
    return ATOM.fullmatch(proof.statement).groups()[1:]


def checked_steps(proof, firings, given):
    if proof.source is None:
        assert parsed(proof) in given
        return 0
    assert (int(proof.source.partition(":")[2]), parsed(proof), tuple(map(parsed, proof.premises))) in firings
    return 1 + sum(checked_steps(premise, firings, given) for premise in proof.premises)


@pytest.fixture
def in_process(monkeypatch):
    for module in (proofs, derivations, circularity):
        monkeypatch.setattr(module, "capped", lambda function, caps: function())


@pytest.mark.parametrize("seed", range(30))
def test_proofs_are_valid_and_shortest(seed, write, in_process, monkeypatch):
    rules, given = random_program(seed)
    firings = set(ground(rules, given))
    steps, depths = least(firings, given, sum), least(firings, given, max)
    rows = [(s, r.lstrip("-"), o, r[0] != "-") for r, s, o in sorted(given)]
    evidence = Facts.of(pd.DataFrame(rows, columns=["subject", "relation", "object", "label"]))
    theory = GivenRules(tuple(rule_files(write("p.lp", "\n".join(rules))))).theory(evidence.vocabulary)
    every = itertools.product(ENTITIES, RELATIONS, ENTITIES, (True, False))
    goals = [fact(f'"{s}"', f'"{r}"', f'"{o}"', true) for s, r, o, true in every]
    for most_clauses in (walks.MOST_CLAUSES, -1):  # with the walks, and without
        monkeypatch.setattr(walks, "MOST_CLAUSES", most_clauses)
        found = proofs.prove_from_goals(Program(theory, evidence), evidence, goals, Reasoning(), brief=True).values()
        assert {parsed(proof): checked_steps(proof, firings, given) for proof in found} == {
            atom: cost for atom, cost in steps.items() if atom[0] != "o"
        }
    ending = {atom: set() for atom in depths if atom[0] != "o"}
    for line, head, body in firings:
        if head in depths and 1 + max([0, *(depths.get(atom, math.inf) for atom in body)]) == depths[head]:
            ending[head].add(line)
    found = proofs.prove(theory, evidence, goals, Reasoning()).values()
    assert {parsed(proof): lines_of(proof.last_rules) for proof in found} == ending
    assert all(checked_steps(proof, firings, given) >= proof.depth == depths[parsed(proof)] for proof in found)
    closure = derive(theory, evidence, Reasoning(), "all")
    assert {(r if true else f"-{r}", s, o) for s, r, o, true in closure.facts.frame().to_numpy()} == set(depths)
    derived = derivations.derivations(theory, evidence, closure, Reasoning())
    table = zip(derived.facts.frame().to_numpy(), derived.depths, derived.rule_texts(), strict=True)
    assert {(r, s, o): (depth, lines_of(text.splitlines())) for (s, r, o), depth, text in table} == {
        (r, s, o): (depth, ending[r, s, o])
        for (r, s, o), depth in depths.items()
        if depth and r[0] != "-" and (f"-{r}", s, o) not in depths
    }


def lines_of(labels):
    return {int(re.match(r"p.lp:(\d+)", label)[1]) for label in labels}


@pytest.mark.parametrize(
    "rules",
    [
        "transitive(p). asymmetric(p). inverse(p,q).",
        "transitive(p). r(X,Y) :- q(X,_), entity(Y), not p(X,Y).",
        "transitive(p). top(X) :- entity(X), not p(_,X). r(X,Y) :- p(X,Y), not top(X). "
        "-r(X,a) :- p(a,X), not -q(X,a). -q(Y,X) :- q(X,Y), not r(b,d). -q(c,a).",
        "r(X,Y) :- p(X,Y), #count { Z : p(X,Z) } > 1. -r(X,Y) :- q(X,Y).",
        "closed_relation(q). q(X,Z) :- p(X,Y), p(Y,Z). r(Y,X) :- q(X,Y). -r(X,Y) :- -q(X,Y).",
        "via(X,Y,Z) :- p(X,Y), p(Y,Z). some :- via(_,_,d). r(X,Z) :- via(X,_,Z), some, X < Z.",
        "fact(Y,R,X) :- fact(X,R,Y), fact(X,S,_), R != S. r(X,Y) :- p(X,Y).",
        "far(X,Y,1) :- p(X,Y). far(X,Z,N+1) :- far(X,Y,N), p(Y,Z), N < 3. r(X,Y) :- far(X,Y,2..3).",
        "r(X,Y) :- p(X,Y), not s(X,Y). s(X,Y) :- p(X,Y), not r(X,Y). :- s(a,b).",
        "independent_groups. transitive(p). r(X,Y) :- p(X,Y). -r(X,Y) :- q(X,_), entity(Y).",
    ],
)
def test_explain_agrees_with_deduce(rules, write, facts, in_process):
    data, file = facts("a p b, b p c, c p d, b p d, a q c, a q d, d r a"), write("p.lp", rules)
    dataset = neurosym.load_data(data)
    theory = GivenRules(tuple(rule_files(file))).theory(dataset.vocabulary)
    closure = derive(theory, dataset.facts, Reasoning(), "all")
    questions = Facts.of(
        facts("a r b, a r c, a r d, b r d, c r a, d r a, d p a, d q b").assign(label=True), dataset.vocabulary
    )
    explained = [neurosym.explain(dataset, tuple(row), file) for row in questions.triples.frame().to_numpy()]
    assert [each.verdict for each in explained] == closure.verdicts(questions).tolist()
    if not closure.by_worlds:
        assert [len(each.proofs) for each in explained] == [
            {"unknown": 0, "conflict": 2}.get(each.verdict, 1) for each in explained
        ]


ORDER = "transitive(r). asymmetric(r). inverse(r,s)."


@pytest.mark.parametrize(
    ("rules", "goal", "verdict", "observed"),
    [
        ("transitive(r).", "e0 r e5000", "true", 5000),
        ("transitive(r).", "e2501 r e2500", "unknown", 0),
        ("transitive(r). symmetric(r).", "e2502 r e2500", "true", 2),
        ("t(X,Y) :- r(X,Y). t(X,Z) :- r(X,Y), t(Y,Z).", "e2500 t e2700", "true", 200),
        ("t(X,Y) :- r(X,Y). t(X,Z) :- t(X,Y), r(Y,Z).", "e2500 t e2700", "true", 200),
        (ORDER, "e2700 s e2500", "true", 200),
        (ORDER, "e2700 r e2500", "false", 200),
        ("transitive(r). antisymmetric(r). irreflexive(r).", "e2500 r e2502", "true", 2),
        ("transitive(r). last(X) :- r(_,X). t(X,Y) :- r(X,Y), last(Y).", "e2500 t e2502", "true", 2),
        ("transitive(r). t(X,Y) :- r(X,Y), not r(Y,X).", "e2500 t e2502", "true", 2),
        ("transitive(r). t(X,Y) :- r(X,Y), not r(e7,Y).", "e2500 t e2502", "unknown", 0),
        ("transitive(r). -r(e7,e3).", "e2500 r e2502", "true", 2),
        ("functional(r). implication(r,t). transitive(t). asymmetric(t).", "e2500 r e2501", "true", 1),
    ],
)
def test_explain_never_derives_the_closure_of_a_long_chain(rules, goal, verdict, observed, write, facts):
    chain = facts(", ".join(f"e{i} r e{i + 1}" for i in range(5000)))
    caps = Reasoning(megabytes=200)  # a tenth of what the closure takes
    explanation = neurosym.explain(chain, tuple(goal.split()), write("p.lp", rules), reasoning=caps)
    assert (explanation.verdict, sum(len(proof.observed()) for proof in explanation.proofs)) == (verdict, observed)


def test_the_search_for_a_proof_is_under_the_caps(write, facts):
    with pytest.raises(UserError, match="memory cap"):
        neurosym.explain(
            facts("a r b"), ("b", "r", "a"), write("p.lp", "symmetric(r)."), reasoning=Reasoning(megabytes=1)
        )


@pytest.mark.parametrize("backwards", [0, 40])
def test_a_dense_order_is_closed_and_counted_as_matrices_say(backwards, write):
    chance, size = np.random.default_rng(0), 70
    links = np.triu(chance.random((size, size)) < 0.6, 1)
    links[tuple(chance.integers(size // 2, size, (2, backwards)))] = True
    subjects, objects = links.nonzero()
    data = pd.DataFrame({"subject": subjects, "relation": "r", "object": objects}).astype(str)
    rules, closure = write("p.lp", "r(X,Z) :- r(X,Y), r(Y,Z)."), links
    for _ in range(7):
        closure = closure | closure @ closure
    found = neurosym.deduce(data, rules).facts[["subject", "object"]].astype(int)
    assert sorted(found.to_numpy().tolist()) == np.argwhere(closure & ~links).tolist()
    proper = links & ~np.eye(size, dtype=bool)  # with a loop, a fact would be its own premise
    counts = neurosym.check_rules(rules, data).table[["derived", "support"]]
    assert counts.to_numpy().tolist() == [[(proper @ proper).sum(), (proper @ proper & links).sum()]]


def test_a_split_by_depth_derives_in_rounds_once(write, facts, monkeypatch):
    calls = []
    monkeypatch.setattr(derivations, "capped", lambda function, caps: calls.append(function) or function())
    chain = facts(", ".join(f"e{i} r e{i + 1}" for i in range(30)))
    made = neurosym.split_data(chain, write("p.lp", "transitive(r)."), split=Splitting("derived", train_depth=2))
    assert len(made.files["consequences.txt"]) and len(calls) == 1


HELPED = "t(X,Y) :- r(X,Y).\nt(X,Z) :- t(X,Y), t(Y,Z).\nr(X,Y) :- t(X,Y)."


@pytest.mark.parametrize("few", [1, needs.FEW_FIRINGS])
def test_a_helper_supports_the_facts_that_have_a_way_around(few, write, facts, in_process, monkeypatch):
    monkeypatch.setattr(needs, "FEW_FIRINGS", few)
    graph = nx.gnm_random_graph(14, 26, seed=0, directed=True)
    around = sum(nx.has_path(nx.restricted_view(graph, [], [edge]), *edge) for edge in graph.edges)
    data = facts(", ".join(f"e{subject} r e{object_}" for subject, object_ in graph.edges))
    assert 0 < neurosym.check_rules(write("p.lp", HELPED), data).table["support"].iloc[-1] == around < 26


def test_support_through_a_helper_does_not_try_each_triangle(write, facts):
    order = facts(", ".join(f"e{a} r e{b}" for a, b in itertools.combinations(range(150), 2)))
    table = neurosym.check_rules(write("p.lp", HELPED), order, reasoning=Reasoning(megabytes=150)).table
    assert table["support"].iloc[-1] == len(order) - 149
