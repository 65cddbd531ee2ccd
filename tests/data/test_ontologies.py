import gzip
from collections import Counter

import networkx as nx
import pytest

import neurosym
from neurosym import UserError

OBO = """format-version: 1.2
import: absent.obo

[Term]
id: P:1
name: leaf
def: a definition without its quotes
xref: Wikipedia:Leaf (of a plant)
is_a: P:2 ! organ
relationship: part_of P:3
relationship: part_of P:9 {cardinality="0"}

[Term]
id: P:2
name: organ
is_a: P:5
disjoint_from: P:6
intersection_of: P:5
intersection_of: part_of P:4

[Term]
id: P:3
name: shoot
relationship: part_of P:4

[Term]
id: P:7
is_a: P:1

[Term]
id: P:8
is_obsolete: true
is_a: P:1

[Typedef]
id: part_of
xref: BFO:0000050
is_transitive: true
inverse_of: has_part
"""
FUNCTIONAL = """Prefix(o:=<http://purl.obolibrary.org/obo/>)
Prefix(rdfs:=<http://www.w3.org/2000/01/rdf-schema#>)
Ontology(<http://example.com/plants>
Import(<absent:plants>)
Declaration(ObjectProperty(o:BFO_0000050))
AnnotationAssertion(<http://www.geneontology.org/formats/oboInOwl#shorthand> o:BFO_0000050 "part_of")
AnnotationAssertion(rdfs:label o:P_1 "Blatt"@de)
AnnotationAssertion(rdfs:label o:P_1 "leaf"@en)
SubClassOf(o:P_1 o:P_2)
SubClassOf(o:P_2 o:P_5)
SubClassOf(o:P_7 o:P_1)
SubClassOf(o:P_1 ObjectSomeValuesFrom(o:BFO_0000050 o:P_3))
SubClassOf(o:P_3 ObjectSomeValuesFrom(o:BFO_0000050 o:P_4))
SubClassOf(o:P_3 ObjectAllValuesFrom(o:BFO_0000050 o:P_9))
DisjointClasses(o:P_2 o:P_6)
TransitiveObjectProperty(o:BFO_0000050)
InverseObjectProperties(o:BFO_0000050 o:BFO_0000051)
)
"""
STATED = {"P:1 is_a P:2", "P:2 is_a P:5", "P:7 is_a P:1", "P:1 part_of P:3", "P:3 part_of P:4", "P:2 disjoint_from P:6"}
FOLLOWING = {"P:1 is_a P:5", "P:7 is_a P:2", "P:7 is_a P:5", "P:6 disjoint_from P:2"}
FOLLOWING |= {"P:1 part_of P:4", "P:7 part_of P:3", "P:7 part_of P:4"}


def triples(frame):
    return set(map(" ".join, frame[["subject", "relation", "object"]].to_numpy()))


def saved_as(syntax):
    import pyoxigraph as rdf
    from pyhornedowl import open_ontology_from_string

    if syntax == "ttl":
        quads = rdf.parse(saved_as("rdf"), rdf.RdfFormat.RDF_XML)
        return rdf.serialize(quads, format=rdf.RdfFormat.TURTLE).decode()
    return open_ontology_from_string(FUNCTIONAL, "ofn").save_to_string(syntax)


@pytest.fixture(params=["obo", "obo.gz", "ofn", "owx", "rdf", "ttl"])
def plants(request, write):
    if request.param == "obo.gz":
        return write("p.obo.gz", gzip.compress(OBO.replace("\n", "\r\n").encode("utf-8-sig")))
    if request.param == "obo":
        return write("p.obo", OBO)
    return write("p.ttl" if request.param == "ttl" else "p.owl", saved_as(request.param))


def test_every_syntax_gives_the_same_facts_names_and_consequences(plants):
    data = neurosym.load_data(plants)
    assert triples(data.facts.frame()) == STATED
    assert data.names["P:1"] == "leaf"
    assert "imports (1)" in data.notes[0] and "inverses (1)" in data.notes[0]
    assert triples(neurosym.deduce(plants).facts) == FOLLOWING


def test_what_is_left_out_is_counted(write):
    [note] = neurosym.load_data(write("p.obo", OBO)).notes
    assert note.startswith("p.obo: left out 5 axioms: ")
    assert all(f"{kind} (1)" in note for kind in ("qualified clauses", "class definitions", "obsolete terms"))


def test_an_inverse_holds_between_individuals_but_not_between_classes(write, facts):
    """That every leaf is part of some shoot does not give every shoot a leaf."""
    relations = write("r.obo", "[Typedef]\nid: part_of\nis_transitive: true\ninverse_of: has_part\n")
    assert triples(neurosym.deduce(write("p.obo", OBO), relations).facts) == {"P:1 part_of P:4"}
    assert triples(neurosym.deduce(facts("a part_of b"), relations).facts) == {"b has_part a"}


def test_an_ontology_of_individuals_brings_all_its_axioms(write):
    axioms = "ObjectPropertyAssertion(:r :a :b) SymmetricObjectProperty(:r)"
    path = write("o.ofn", f"Prefix(:=<http://e.com/>) Ontology({axioms})")
    assert triples(neurosym.deduce(path).facts) == {"http://e.com/b http://e.com/r http://e.com/a"}


def test_turtle_that_is_mostly_about_individuals_stays_plain_data(write):
    text = """@prefix : <http://e.com/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    :o a <http://www.w3.org/2002/07/owl#Ontology> . :A rdfs:subClassOf :B . :a :r :b, :c ."""
    data = neurosym.load_data(write("g.ttl", text))
    assert "is_a" not in data.vocabulary.relations and not data.rules


@pytest.mark.parametrize(
    "label", ["part_of", "partOf", "BFO:0000050", "BFO_0000050", "http://purl.obolibrary.org/obo/BFO_0000050"]
)
def test_a_relation_matches_by_any_of_its_names(plants, facts, label):
    found = neurosym.deduce(facts(f"a {label} b, b {label} c"), plants).facts
    assert f"a {label} c" in triples(found)


def test_a_label_matches_unless_it_is_shared_or_taken(write, facts):
    def deduced(other):
        text = f"[Typedef]\nid: R:1\nname: part of\nis_transitive: true\n\n[Typedef]\n{other}\n"
        return triples(neurosym.deduce(facts("a part_of b, b part_of c"), write("r.obo", text)).facts)

    assert deduced("id: R:2\nname: near") == {"a part_of c"}
    assert deduced("id: R:2\nname: part of") == set()
    assert deduced("id: part_of") == set()


def test_chains_of_obo(write, facts):
    text = "[Typedef]\nid: r\ntransitive_over: s\n\n[Typedef]\nid: t\nholds_over_chain: s r\n"
    assert triples(neurosym.deduce(facts("a r b, b s c, c r d"), write("r.obo", text)).facts) == {"a r c", "b t d"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("o.obo", '[Term]\nid: A:1\ndef: "x" []\nis_a A:2\n', "o.obo:4: not valid OBO"),
        ("o.obo", "[Typedef]\nid: r\n", "give it with --rules"),
        ("o.owl", "Ontology(\nNonsense(", "o.owl:2: not valid OWL functional syntax"),
        ("o.owl", '<Ontology xmlns="http://www.w3.org/2002/07/owl#"><Declaration>', "not valid OWL/XML"),
        ("o.owl", "Prefix: : <http://e.com/>\nOntology: <http://e.com/>", "Manchester syntax is not read"),
    ],
)
def test_faults_are_named(write, name, text, message):
    with pytest.raises(UserError, match=message):
        neurosym.load_data(write(name, text))


def test_an_import_is_not_followed(write):
    other = write("other.obo", "[Term]\nid: A:2\nis_a: A:3\n").resolve()
    data = neurosym.load_data(write("o.obo", f"import: {other.as_uri()}\n\n[Term]\nid: A:1\nis_a: A:2\n"))
    assert len(data.facts) == 1 and data.notes == ("o.obo: left out 1 axiom: imports (1).",)


def test_the_plant_ontology(shared):
    data = neurosym.load_data(shared / "ontologies" / "po.obo")
    assert len(data.facts) == 2920 and data.names["PO:0025034"] == "leaf"
    new = neurosym.deduce(data).facts
    assert Counter(new["relation"]).items() >= {"is_a": 9550, "part_of": 13130}.items()
    is_a = data.facts.frame().query("relation == 'is_a'")
    closure = nx.transitive_closure(nx.DiGraph(zip(is_a["subject"], is_a["object"], strict=True)))
    assert triples(new.query("relation == 'is_a'")) | triples(is_a) == {f"{a} is_a {b}" for a, b in closure.edges}


def test_the_relation_ontology_gives_the_same_in_both_syntaxes(shared, facts):
    data = facts("a RO:0002202 b, b RO:0002202 c, c BFO:0000050 d")
    obo, owl = (triples(neurosym.deduce(data, shared / "ontologies" / name).facts) for name in ("ro.obo", "ro.owl"))
    assert {"a RO:0002202 c", "d BFO:0000051 c"} <= obo <= owl


def test_its_own_rules_pass_through_a_relation_without_facts(write):
    terms = "[Term]\nid: A:1\nrelationship: r A:2\nrelationship: t A:3\n"
    links = "[Typedef]\nid: r\nis_a: s\n[Typedef]\nid: s\nis_a: t\n[Typedef]\nid: idle\nis_a: t\n"
    deduction = neurosym.deduce(write("o.obo", terms + links))
    assert triples(deduction.facts) == {"A:1 s A:2", "A:1 t A:2"}
    assert deduction.notes == ("o.obo: left out 1 axiom: sub-properties (1).",)


def test_the_axioms_about_classes_are_rules_about_types(write, facts):
    text = """[Term]\nid: C:1\nname: drug\nis_a: C:2\n[Term]\nid: C:2\ndisjoint_from: C:3
[Term]\nid: C:3\nname: disease
[Typedef]\nid: R:1\nname: treats\ndomain: C:2\nrange: C:3\n"""
    rules = write("o.obo", text)
    data = neurosym.load_data(facts("aspirin treats pain, flu near pain"), types={"aspirin": "Drug", "flu": "Disease"})
    assert neurosym.explain(data, ("flu", "treats", "pain"), rules).verdict == "false"
    assert neurosym.explain(data, ("aspirin", "treats", "aspirin"), rules).verdict == "false"
    assert neurosym.explain(data, ("aspirin", "treats", "flu"), rules).verdict == "unknown"


def test_every_pair_of_several_disjoint_classes_is_a_fact(write):
    text = 'Prefix(:=<urn:e:>) Ontology(DisjointClasses(Annotation(rdfs:comment "all three") :A :B :C))'
    stated = neurosym.load_data(write("o.ofn", text)).facts.frame()
    assert sorted(map(sorted, stated[["subject", "object"]].to_numpy())) == [
        ["urn:e:A", "urn:e:B"],
        ["urn:e:A", "urn:e:C"],
        ["urn:e:B", "urn:e:C"],
    ]


def test_entities_of_owl_xml_are_expanded_but_no_file_is_read_for_one(write):
    text = """<!DOCTYPE Ontology [<!ENTITY e "http://e.com/"> <!ENTITY other SYSTEM "other.xml">]>
    <Ontology xmlns="http://www.w3.org/2002/07/owl#">{}</Ontology>"""
    axiom = '<SubClassOf><Class IRI="&e;A"/><Class IRI="&e;B"/></SubClassOf>'
    data = neurosym.load_data(write("o.owx", text.format(axiom)))
    assert triples(data.facts.frame()) == {"http://e.com/A is_a http://e.com/B"}
    write("other.xml", axiom)
    with pytest.raises(UserError, match="not valid OWL/XML: undefined entity"):
        neurosym.load_data(write("o.owx", text.format("&other;")))


def test_a_saved_model_still_knows_that_its_facts_are_about_classes(write):
    terms = (f"[Term]\nid: P:{n}\nis_a: P:{n // 2}\nrelationship: part_of P:{n + 40}\n" for n in range(2, 30))
    relations = write("r.obo", "[Typedef]\nid: part_of\nis_symmetric: true\nis_transitive: true\n")
    neurosym.train(write("p.obo", "\n".join(terms)), "popularity", out="model")
    found = neurosym.predict("model", "part_of", object="P:5", top=100, rules=relations)
    assert "true" not in set(found["verdict"])
