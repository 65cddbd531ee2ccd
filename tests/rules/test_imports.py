import pytest

import neurosym
from neurosym import Reasoning, UserError

PREFIXES = """@prefix : <http://example.com/kin#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""


@pytest.mark.parametrize(
    ("rule", "given", "expected"),
    [
        ("sib(X,Y) <= kid(X,A), kid(Y,A)", "a kid p, b kid p", {"a sib b", "b sib a"}),
        ("s(X,007) <= r(X,A)", "a r b, 007 r b, c r 007", {"a s 007"}),
        ("s(X,Paris_(band)) <= r(X,A)", "a r b", {"a s Paris_(band)"}),
        ("s(X,me_myself_i) <= r(me_myself_i,X)", "a r a, a r b", {"a s a"}),
    ],
)
def test_anyburl(deduced, rule, given, expected):
    assert deduced(f"10\t9\t0.9\t{rule}\n9\t2\t2.7E-4\tnever(X,Y) <= r(X,Y)\n", given) == expected


@pytest.mark.parametrize(
    "rule", ["?a  <kid>  ?f  ?b  <kid>  ?f   => ?a  <sib>  ?b", "KID(?a,?f) kid(?b,?f)  => sib(?a,?b)"]
)
def test_amie_variables_may_coincide_and_standard_confidence_decides(deduced, rule):
    text = "Loading files...\nRule\tHead Coverage\tStd Confidence\tPCA Confidence\tPositive Examples\n"
    text += f"{rule}\t0.1\t0.95\t0.5\t40\n{rule.replace('sib', 'never')}\t0.99\t0.5\t0.99\t40\n2 rules mined.\n"
    assert deduced(text, "a kid p") == {"a sib a"}


def test_what_was_left_out_is_counted(write, facts):
    rules = write("r.txt", "5\t5\t1.0\ts(X,Y) <= r(X,Y)\n2\t2\t1.0\tt(X,Y) <= r(X,Y)\n9\t3\t0.3\tu(X,Y) <= r(X,Y)\n")
    deduction = neurosym.deduce(facts("a r b"), rules, reasoning=Reasoning(min_support=5))
    assert deduction.facts["relation"].tolist() == ["s"]
    assert "chose 1 of 3 rules. Left out 1 below --min-confidence 0.9, and 1 more" in deduction.notes[0]
    assert "estimate" in deduction.notes[-1]


@pytest.mark.parametrize(
    ("axioms", "given", "expected"),
    [
        (":r owl:inverseOf :s .", "a r b, c s d", {"b s a", "d r c"}),
        (":r a owl:SymmetricProperty, owl:TransitiveProperty .", "a r b", {"b r a", "a r a", "b r b"}),
        (":r a owl:AsymmetricProperty .", "a r b", {"b r a -1", "a r a -1", "b r b -1"}),
        (":r a owl:FunctionalProperty .", "a r b", {"a r a -1"}),
        (":r rdfs:subPropertyOf :s . :s owl:equivalentProperty :t .", "a r b", {"a s b", "a t b"}),
        (":t owl:propertyChainAxiom (:r :r :r) .", "a r b, b r c, c r d", {"a t d"}),
        (":t owl:propertyChainAxiom (:r [ owl:inverseOf :s ]) .", "a r b, c s b", {"a t c"}),
        (":r a owl:SymmetricProperty .", "a http://example.com/kin#r b", {"b http://example.com/kin#r a"}),
    ],
)
def test_owl(write, facts, axioms, given, expected):
    found = neurosym.deduce(facts(given), write("o.ttl", PREFIXES + axioms), false=True).facts
    assert {f"{s} {r} {o}" + ("" if true else " -1") for s, r, o, true in found.to_numpy()} == expected


def test_rdf_xml(write, facts):
    text = """<?xml version="1.0"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:owl="http://www.w3.org/2002/07/owl#">
  <owl:SymmetricProperty rdf:about="http://example.com/kin#r"/>
</rdf:RDF>"""
    assert neurosym.explain(facts("a r b"), ("b", "r", "a"), write("o.owl", text)).proofs[0].source == "o.owl:3"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("o.ttl", PREFIXES + ":r a ;; nope", "o.ttl:4: not valid Turtle"),
        ("r.txt", "5\t5\t1.0\ts(X,Y) <= r(X,Y)\n5\t5\n", "r.txt:2: expected an AnyBURL rule"),
    ],
)
def test_faults_are_named(write, name, text, message):
    with pytest.raises(UserError, match=message):
        neurosym.check_rules(write(name, text))


@pytest.mark.parametrize(
    ("name", "total"), [("anyburl-wn18rr.txt", "24,018"), ("amieplus-wn18.txt", "140"), ("amie3-yago3-10.txt", "238")]
)
def test_real_files_are_read_whole(shared, name, total):
    assert f"of {total} rules" in neurosym.check_rules(shared / "rules" / name).notes[0]


def test_a_real_ontology(shared, facts):
    data = facts("cy hasFather bo, bo hasFather al")
    assert neurosym.explain(data, ("al", "isAncestorOf", "cy"), shared / "rules" / "fhkb.ttl").verdict == "true"


SWRL = """@prefix swrl: <http://www.w3.org/2003/11/swrl#> .
:x a swrl:Variable . :y a swrl:Variable . :z a swrl:Variable .
"""


def swrl(head, *body):
    def atom(name, *ends):
        kind = "a swrl:DifferentIndividualsAtom" if name == "!=" else f"swrl:propertyPredicate :{name}"
        if len(ends) == 1:
            return f"[ a swrl:ClassAtom ; swrl:classPredicate :{name} ; swrl:argument1 :{ends[0]} ]"
        return f"[ {kind} ; swrl:argument1 :{ends[0]} ; swrl:argument2 :{ends[1]} ]"

    premises = " ".join(atom(*each.split()) for each in body)
    return f"{SWRL}[ a swrl:Imp ; swrl:head ({atom(*head.split())}) ; swrl:body ({premises}) ] ."


def test_swrl(write, facts):
    rules = write("o.ttl", PREFIXES + swrl("sib x y", "kid x z", "kid y z", "!= x y", "in z rome"))
    deduction = neurosym.deduce(facts("a kid p, b kid p, p in rome, c kid q, d kid q"), rules)
    assert set(map(" ".join, deduction.facts.to_numpy()[:, :3])) == {"a sib b", "b sib a"}
    assert not deduction.notes


DENIAL = "[ a owl:NegativePropertyAssertion ; owl:sourceIndividual :a ; owl:assertionProperty :r ; {} ] ."


@pytest.mark.parametrize(
    ("axioms", "conflicts"),
    [
        ("[ a owl:AllDisjointProperties ; owl:members (:r :s :t) ] .", 2),
        (DENIAL.format("owl:targetIndividual :b"), 1),
        (DENIAL.format("owl:targetIndividual :c"), 0),
        (DENIAL.format("owl:targetValue 7"), 1),
    ],
)
def test_axioms_that_deny(write, facts, axioms, conflicts):
    check = neurosym.check_rules(write("o.ttl", PREFIXES + axioms), facts("a r b, a t b, a s c, a r 7"))
    assert check.findings.totals.get("conflict", 0) == conflicts and not check.notes


def test_every_other_axiom_is_counted_once(write):
    axioms = """:r a owl:ObjectProperty ; rdfs:label "r" ; rdfs:domain :A ; owl:novelty :s .
    :A a owl:Class ; rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :r ; owl:someValuesFrom :B ] .
    [ a owl:AllDisjointClasses ; owl:members (:A :B :C) ] .
    [ a owl:Axiom ; owl:annotatedSource :r ; owl:annotatedProperty rdfs:domain ; owl:annotatedTarget :A ; :by "me" ] .
    :a a owl:NamedIndividual, :A ; :r :b ; owl:differentFrom :b .
    """
    [note] = neurosym.check_rules(write("o.ttl", PREFIXES + axioms + swrl("r x y", "s x y", "A x"))).notes
    assert note.startswith("o.ttl: left out 6 axioms: individuals (3), ")
    assert all(f"{kind} (1)" in note for kind in ("subclasses", "novelty", "SWRL rules"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("o.ttl", PREFIXES + ":p a owl:TransitiveProperty ; rdfs:domain :A ."),
        ("r.txt", "9\t9\t1.0\tq(X,Y) <= p(X,Y)\n"),
        ("r.txt", "9\t9\t1.000000\tq(X,Y) <= p(X,Y)\n"),
    ],
)
def test_a_file_that_does_not_touch_the_data_says_so_first(write, facts, name, text):
    notes = neurosym.deduce(facts("a r b"), write(name, text)).notes
    assert notes[0].startswith(f"{name}: nothing in this file touches the data.")
    linked = neurosym.deduce(facts("a r b"), [write("link.lp", "p(X,Y) :- r(X,Y)."), name]).notes
    assert not any("touches" in note for note in linked)
