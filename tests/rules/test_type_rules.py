import pandas as pd
import pytest

import neurosym
from neurosym.data.types import RDF_TYPE

ROWS = ["aspirin treats flu", "statin binds hmgcr", "hmgcr binds apob", "mystery treats gout"]
TYPES = {"aspirin": "Drug", "statin": "Drug", "flu": "Disease", "hmgcr": "Gene", "apob": "Gene"}


def frame(rows):
    return pd.DataFrame([row.split() for row in rows], columns=["subject", "relation", "object"])


@pytest.fixture
def program(tmp_path):
    def written(text):
        (tmp_path / "r.lp").write_text(text)
        return tmp_path / "r.lp"

    return written


def deduced(rules, rows=ROWS, **options):
    facts = neurosym.deduce(frame(rows), rules, **options).facts
    return {" ".join(row) for row in facts[["subject", "relation", "object"]].to_numpy()}


def test_rules_read_types(program):
    rules = program('targets(X,Y) :- binds(X,Y), type(X,"Drug").')
    assert deduced(rules, types=TYPES) == {"statin targets hmgcr"}
    proof = str(neurosym.explain(frame(ROWS), ("statin", "targets", "hmgcr"), rules, types=TYPES))
    assert 'type("statin","Drug")  [observed]' in proof
    assert neurosym.check_rules(rules, frame(ROWS), types=TYPES).table["derived"].tolist() == [1]
    assert neurosym.check_rules(rules).rules == 1
    with pytest.raises(neurosym.UserError, match="--types"):
        deduced(rules)


def test_a_misspelt_type_or_relation_is_named(program):
    notes = neurosym.deduce(frame(ROWS), program('t(X,Y) :- binds(X,Y), type(X,"Drugs").'), types=TYPES).notes
    assert any('Did you mean "Drug"?' in note for note in notes)
    with pytest.raises(neurosym.UserError, match='Did you mean "treats"'):
        deduced(program('domain(treets,"Drug").'), types=TYPES)


def test_domains_ranges_and_subclasses_give_types(program):
    rules = program(
        'domain(treats,"Drug"). range(treats,"Disease"). subclass("Drug","Chemical").\n'
        'made_of(X,atoms) :- type(X,"Chemical"). is_bad(X,yes) :- type(X,"Disease").'
    )
    without = {"aspirin made_of atoms", "mystery made_of atoms", "flu is_bad yes", "gout is_bad yes"}
    assert deduced(rules) == without
    assert deduced(rules, types=TYPES) == without | {"statin made_of atoms"}


def test_disjoint_types_deny_facts_and_report_breaches(program):
    rules = program('domain(treats,"Drug"). subclass("Drug","Chemical"). disjoint_types("Gene","Chemical").')
    for subject, verdict in (("apob", "false"), ("statin", "unknown"), ("flu", "unknown")):
        assert neurosym.explain(frame(ROWS), (subject, "treats", "gout"), rules, types=TYPES).verdict == verdict
    assert not neurosym.deduce(frame(ROWS), rules, types=TYPES).findings.breaches
    dirty = neurosym.deduce(frame([*ROWS, "apob treats flu"]), rules, types=TYPES)
    assert list(dirty.findings.breaches.values()) == [1]


def test_rdf_types_are_read_and_stay_facts(program):
    rows = [*ROWS, f"statin {RDF_TYPE} Drug"]
    assert len(neurosym.load_data(frame(rows)).facts) == 5
    assert deduced(program('targets(X,Y) :- binds(X,Y), type(X,"Drug").'), rows) == {"statin targets hmgcr"}


@pytest.mark.parametrize("name", ["type", "domain", "range", "subclass", "disjoint_types"])
def test_the_data_and_a_program_may_use_the_names(program, name):
    reads = f"r(Y,X) :- {name}(X,Y)."
    assert deduced(program(f"{name}(c,d). {reads}"), [f"a {name} b"]) == {"b r a", "d r c", f"c {name} d"}
    assert deduced(program(f"{name}(a,b). {reads}"), ["a p b"]) == {"b r a", f"a {name} b"}
    assert deduced(program(f"{name}(X,Y) :- p(X,Y)."), ["a p b", f"a {RDF_TYPE} c"]) == {f"a {name} b"}
    assert deduced(program(f"{name}(a,b). symmetric({name})."), ["a p b"]) == {f"a {name} b", f"b {name} a"}
    assert deduced(program(f"{name}(p,both). fact(Y,R,X) :- {name}(R,both), fact(X,R,Y)."), ["a p b"]) == {"b p a"}
