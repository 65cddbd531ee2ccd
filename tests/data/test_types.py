import pandas as pd
import pytest

import neurosym
from neurosym.data.facts import Facts, Triples
from neurosym.data.formats.names import read_names
from neurosym.data.types import RDF_TYPE, Axioms, Signatures, Types

ENTITIES = ["aspirin", "flu", "statin"]
PAIRS = (("aspirin", "Drug"), ("aspirin", "Small molecule"), ("flu", "Disease"))


def facts(*rows):
    return Facts.of(
        pd.DataFrame([row.split() for row in rows], columns=["subject", "relation", "object"]).assign(label=True)
    )


def allowed(signatures, relation, side):
    return set(signatures.vocabulary.entities[signatures.candidates(relation, side)])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.tsv", "aspirin\tDrug\naspirin\tSmall molecule\nflu\tDisease\nother\tGene\nstatin\t\n"),
        ("t.txt", "aspirin Drug\naspirin Small molecule\nflu Disease\n"),
        ("t.csv", "Drug,aspirin\nSmall molecule,aspirin\nDisease,flu\n"),
        ("t.csv", "\ufeffName;ID;Category\r\nASA;aspirin;Drug\r\nASA;aspirin;Small molecule\r\nFlu, A;flu;Disease\r\n"),
        ("t.json", '{"aspirin": ["Drug", "Small molecule"], "flu": "Disease", "statin": null}'),
    ],
)
def test_files_as_users_save_them(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    assert Types.of(tmp_path / name, ENTITIES).pairs == PAIRS


def test_frames_and_dictionaries():
    assert Types.of(pd.DataFrame(PAIRS), ENTITIES).pairs == PAIRS
    assert Types.of(pd.DataFrame(PAIRS, columns=["entity", "class"]).iloc[:, ::-1], ENTITIES).pairs == PAIRS
    assert Types.of({"aspirin": {"Drug", "Small molecule"}, "flu": "Disease"}, ENTITIES).pairs == PAIRS
    assert Types.of({7: "Number"}, ["7"]).pairs == (("7", "Number"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [("aspirin\tASA\tDrug\n", "which column holds the types"), ("x\tDrug\n", "no entity"), ("", "no entity")],
)
def test_unusable_files(tmp_path, text, message):
    (tmp_path / "t.tsv").write_text(text)
    with pytest.raises(neurosym.UserError, match=message):
        Types.of(tmp_path / "t.tsv", ENTITIES)


def test_names_come_from_their_own_column(tmp_path):
    (tmp_path / "t.csv").write_text("kind,id,name\nDrug,aspirin,ASA\nAcid,aspirin,ASA\n")
    assert read_names(tmp_path / "t.csv", ENTITIES) == {"aspirin": "ASA"}


TRAIN = facts("d1 treats s1", "d2 treats s1", "d1 binds g1", "s2 binds g2", "d3 near loose")
KINDS = {"d": "Drug", "s": "Disease", "g": "Gene"}
TYPES = {name: [KINDS[name[0]], "Thing"] for name in TRAIN.vocabulary.entities if name != "loose"}


def test_signatures_are_inferred_from_train():
    signatures = Signatures.of(Types.of(TYPES, TRAIN.vocabulary.entities), TRAIN)
    assert allowed(signatures, "treats", "head") == {"d1", "d2", "d3", "loose"}
    assert allowed(signatures, "treats", "tail") == {"s1", "s2", "loose"}
    assert allowed(signatures, "binds", "head") == {"d1", "d2", "d3", "s1", "s2", "loose"}
    assert allowed(signatures, "near", "tail") == set(TRAIN.vocabulary.entities)
    asked = facts("d3 treats s2", "g1 treats s2", "d3 treats g1", "new treats s1", "g1 unheard g1")
    assert signatures.fits(Triples(asked.vocabulary, asked.ids)).tolist() == [True, False, False, True, True]
    assert signatures.fits(TRAIN).all()


def test_axioms_come_before_train():
    subclasses = (("Drug", "Chemical"), ("Chemical", "Matter"), ("Gene", "Matter"), ("Matter", "Matter"))
    axioms = Axioms((("treats", "Matter"),), (("treats", "Unheard of"),), subclasses)
    signatures = Signatures.of(Types.of(TYPES, TRAIN.vocabulary.entities), TRAIN, axioms)
    assert allowed(signatures, "treats", "head") == {"d1", "d2", "d3", "g1", "g2", "loose"}
    assert allowed(signatures, "treats", "tail") == {"s1", "s2", "loose"}


def test_a_held_out_rdf_type_stays_hidden():
    every = facts("a likes b", f"a {RDF_TYPE} Cat", f"b {RDF_TYPE} Fish", f"c {RDF_TYPE} Fish")
    types = Types.in_rdf(every.vocabulary)
    assert {"a", "b", "c"} & allowed(Signatures.of(types, every), "likes", "head") == {"a"}
    assert {"a", "b", "c"} & allowed(Signatures.of(types, every[:3]), "likes", "head") == {"a", "c"}
    assert Signatures.of(types, every[:1]).fits(every).all()
