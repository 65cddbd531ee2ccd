import numpy as np
import pytest

import neurosym
from neurosym import Splitting, UserError

MAIN = {"mother", "father", "son", "daughter"}
TABLE_5 = {
    ("random", 0.8): (35973, 4496, 4496),
    ("random", 0.4): (17987, 4496, 22482),
    ("random", 0.2): (8994, 4496, 31475),
    ("random", 0.1): (4496, 4496, 35973),
    ("evidence", 0.8): (38089, 3438, 3438),
    ("evidence", 0.4): (24334, 3438, 17193),
    ("evidence", 0.2): (17457, 3438, 24070),
    ("evidence", 0.1): (14019, 3438, 27508),
    ("family", 0.8): (43589, 688, 688),
    ("family", 0.4): (40839, 688, 3438),
    ("family", 0.2): (39463, 688, 4814),
    ("family", 0.1): (38776, 688, 5501),
    ("family", 0): (38088, 688, 6189),
}


@pytest.mark.parametrize(("setting", "sizes"), TABLE_5.items())
def test_sizes_of_table_5(families, setting, sizes):
    split = families.split(Splitting(*setting))
    parts = split.parts().values()
    assert [len(part) for part in parts] == pytest.approx(sizes, abs=2)
    assert len(np.unique(np.concatenate([part.keys for part in parts]))) == 44_965
    assert split.valid.labels.sum() == pytest.approx(split.test.labels.mean() * len(split.valid), abs=1.5)
    assert MAIN.isdisjoint(split.test.frame()["relation"]) == (setting[0] != "random")


def test_the_fifth_family_is_held_out(published, shared):
    fifth = neurosym.load_data(shared / "families" / "family_5_13other.db").vocabulary.entities
    assert set(published.split(Splitting("family", 0)).test.frame()["subject"]) == set(fifth)


def test_the_seed_decides_the_split_and_the_order_of_rows_does_not(families):
    shuffled = neurosym.load_data(families.facts.frame().sample(frac=1, random_state=0))
    assert shuffled.split(seed=1).test.digest() == families.split(seed=1).test.digest()
    assert families.split(seed=2).test.digest() != families.split(seed=1).test.digest()


def test_valid_and_test_share_what_a_large_fraction_leaves(families):
    split = families.split(Splitting("random", 0.98))
    assert (len(split.valid), len(split.test)) == (449, 450)


def test_a_missing_valid_file_is_carved_from_train(graph):
    (graph() / "valid.txt").unlink()
    assert [len(part) for part in neurosym.load_data("graph").split().parts().values()] == [396, 44, 50]


@pytest.mark.parametrize(
    ("how", "message"),
    [
        (Splitting("random", 0), "leaves none for train"),
        (Splitting("evidence"), "Name each with --evidence"),
        (Splitting("evidence", evidence=("nxt",)), 'Did you mean "next"'),
        (Splitting("family", evidence=("next",)), "all connected"),
    ],
)
def test_impossible_splits(graph, how, message):
    with pytest.raises(UserError, match=message):
        neurosym.load_data(graph()).split(how)
