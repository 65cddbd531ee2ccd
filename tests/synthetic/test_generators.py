import numpy as np
import pytest

import neurosym
from neurosym import FamilyShape, UserError

PROPERTY_SETS = list(neurosym.list_data()["name"][1:14])


def test_the_default_families_have_the_papers_shape(families):
    info = neurosym.data_info(families)
    assert (info.entities, info.groups, len(info.relations)) == (115, 5, 17)
    assert info.parts.to_numpy().tolist() == [["all", 44_965, 1_300, 43_665]]


def test_other_shapes():
    dataset = neurosym.generate_data("families", "out", shape=FamilyShape(families=11, generations=4, children=1))
    true = neurosym.data_info(dataset).relations.set_index("relation")["true"]
    # A line of three couples, two of them with parents-in-law: 11 people, and no siblings.
    assert len(dataset.vocabulary.entities) == 11 * 11
    assert (true["husband"], true["father"], true["cousin"]) == (11 * 5, 11 * 5, 0)
    assert dataset.rules == ("family-worlds",)


def test_overwriting_leaves_no_family_of_the_earlier_data(write):
    neurosym.generate_data("families", "out", shape=FamilyShape(3, 2, 2))
    mine = write("out/notes.txt", "mine")
    with pytest.raises(UserError, match="already exists"):
        neurosym.generate_data("families", "out")
    assert (
        len(neurosym.generate_data("families", "out", shape=FamilyShape(2, 2, 2), overwrite=True).facts) == 2 * 16 * 17
    )
    assert mine.read_text() == "mine"


def test_an_enormous_shape_is_refused():
    with pytest.raises(UserError, match="over 20,000,000 facts"):
        FamilyShape(generations=30)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", PROPERTY_SETS)
def test_a_relation_has_its_properties_and_no_others(name, seed):
    facts = neurosym.generate_data(name, "out", seed=seed).facts
    y = np.zeros((50, 50), dtype=int)
    y[facts.subjects, facts.objects] = np.where(facts.labels, 1, -1)
    off_diagonal, true = ~np.eye(50, dtype=bool), (y > 0).astype(int)
    holds = {
        "reflexive": (y.diagonal() == 1).all(),
        "irreflexive": (y.diagonal() == -1).all(),
        "symmetric": (y == y.T).all(),
        "antisymmetric": (y == -y.T)[off_diagonal].all(),
        "transitive": not ((true @ true > 0) & (y < 0)).any(),
    }
    assert {word for word, it_does in holds.items() if it_does} == set(name.split("/")[1].split("-"))
    assert 0.49 <= facts.labels.mean() <= 0.51


def test_the_joint_set_has_five_relations():
    assert len(set(PROPERTY_SETS)) == 13
    assert len(neurosym.load_data("properties/joint").vocabulary.relations) == 5


@pytest.mark.parametrize("name", ["family_1_4main.db", "family_9_4main.db"])
@pytest.mark.parametrize("after_a_generation", [False, True])
def test_a_file_written_by_hand_is_never_replaced(write, name, after_a_generation):
    if after_a_generation:
        neurosym.generate_data("families", "out", shape=FamilyShape(1, 2, 1))
    mine = write(f"out/{name}", "mother(a,b)\n")
    with pytest.raises(UserError, match=f"{name} is in the way"):
        neurosym.generate_data("families", "out", shape=FamilyShape(1, 2, 1), overwrite=True)
    assert mine.read_text() == "mother(a,b)\n"
