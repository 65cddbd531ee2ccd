"""Every data file of a folder is read or named."""

from pathlib import Path

import pandas as pd
import pytest

import neurosym
from neurosym import UserError


def parts(folder):
    return {
        name: sorted(f"{s} {r} {o}" if true else f"not {s} {r} {o}" for s, r, o, true in part.frame().to_numpy())
        for name, part in neurosym.load_data(folder).parts.items()
    }


@pytest.fixture
def folder(write):
    write("d/train.txt", "a r b\n")
    write("d/valid.txt", "b r c\n")
    write("d/test.txt", "c r d\nd r e\ne r f\n")
    return Path("d").resolve()


@pytest.mark.parametrize(
    ("facts", "train"),
    [
        ("x r y\n", ["a r b", "x r y"]),
        ("x r y\nc r d\n", ["a r b", "c r d", "x r y"]),
        ("a r b\nc r d\nd r e\ne r f\n", ["a r b"]),
        ("a r b\nb r c\n", ["a r b"]),
    ],
)
def test_facts_beside_train(write, folder, facts, train):
    write("d/facts.txt", facts)
    assert parts(folder)["train"] == train
    assert neurosym.load_data(folder).notes[0].startswith("facts.txt is")


def test_files_of_false_facts(write, folder):
    write("d/valid_neg_rb.txt", "c r a\n")
    write("d/valid_negatives.db", "r(c,b)\n")
    assert parts(folder)["valid"] == ["b r c", "not c r a", "not c r b"]


def test_other_files_are_named(write, folder):
    for name in ("extra.tsv", "entities.dict", "README", "r.lp", "consequences.txt", "near_misses.txt"):
        write(f"d/{name}", "x r y\n")
    dataset = neurosym.load_data(folder)
    assert dataset.notes == ("Files that are not read: extra.tsv.", "Id maps that are not read: entities.dict.")
    assert {file.name for file in dataset.files} == {"train.txt", "valid.txt", "test.txt"}


def test_openke(write):
    write("d/entity2id.txt", "3\nNew York\t2\n007\t0\nb\t1\n")
    write("d/relation2id.txt", "2\np\t0\nq\t1\n")
    write("d/train2id.txt", "2\n0 2 1\n1\t0\t0\n")
    write("d/test2id.txt", "1\n2 1 0\n")
    assert parts("d") == {"train": ["007 q New York", "b p 007"], "test": ["New York p b"]}
    assert (len(neurosym.load_data("d").files), neurosym.load_data("d").notes) == (4, ())
    for text, message in [
        ("1\n2 5 0\n", "test2id.txt:2: entity2id.txt lacks the number 5"),
        ("2\n2 1 0\n", "has 1 fact"),
    ]:
        write("d/test2id.txt", text)
        with pytest.raises(UserError, match=message):
            parts("d")


def test_parquet_parts(write):
    frame = pd.DataFrame({"subject": ["a", "b"], "relation": ["007", "is/in"], "object": ["b", "c"]})
    write("d/train.parquet/_SUCCESS", "")
    frame.to_parquet("d/train.parquet", partition_cols=["relation"])
    write("d/test/_SUCCESS", "")
    for number, rows in enumerate((frame[:1], frame[:0], frame[1:])):
        rows.assign(object="z").to_parquet(f"d/test/part-{number}.snappy.parquet")
    assert parts("d") == {"train": ["a 007 b", "b is/in c"], "test": ["a 007 z", "b is/in z"]}
    assert parts("d/train.parquet") == {"all": ["a 007 b", "b is/in c"]}
    assert (len(neurosym.load_data("d").files), neurosym.load_data("d").notes) == (5, ())


@pytest.mark.parametrize("false", ["links_neg", "links-negatives", "negatives", "facts_neg"])
def test_a_parquet_part_of_false_facts(write, false):
    write("d/_SUCCESS", "")
    for name, object_ in (("links", "b"), (false, "c")):
        pd.DataFrame({"subject": ["a"], "relation": "r", "object": object_}).to_parquet(f"d/{name}.parquet")
    assert parts("d") == {"all": ["a r b", "not a r c"]}


def test_a_true_row_among_false_facts(write, folder):
    write("d/test_neg.txt", "a r e -1\na r f 1\n")
    with pytest.raises(UserError, match=r"test_neg.txt:2: this row is labelled true"):
        parts(folder)


def test_subfolders_with_data_are_named(write, folder):
    for name in ("more/test.txt", "raw/v1/x.csv", "docs/README.txt", "runs/a/run.json", "runs/a/facts.tsv"):
        write(f"d/{name}", "x r y\n")
    assert neurosym.load_data(folder).notes == ("Subfolders with data files that are not read: more/, raw/.",)
