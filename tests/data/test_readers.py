import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import neurosym
from neurosym import UserError
from neurosym.data.formats.writing import write_facts

CLEAN = [("Zoë", "likes", "New York", True), ("007", "likes", "NA", False), ("7", "knows", "Zoë", True)]
TABBED = "Zoë\tlikes\tNew York\t1\n007\tlikes\tNA\t-1\n7\tknows\tZoë\t1\n"


def rows(data):
    return list(neurosym.load_data(data).facts.frame().itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "content",
    [
        TABBED,
        TABBED.replace("\t", ","),
        TABBED.replace("\t", " ; "),
        TABBED.replace("New York", '"New York"').replace("\t", "  "),
        TABBED.replace("\n", "\t\r\n\r\n").encode("utf-8-sig"),
        TABBED.encode("utf-16"),
        TABBED.encode("cp1252"),
        TABBED.replace("-1", "FALSE").replace("\t1", "\tTrue"),
        TABBED.replace("-1", "0").replace("\t1", ""),
        "# exported facts, all of them\n" + TABBED,
        "source\tsubject\trelation\tobject\tlabel\n" + "".join(f"wiki\t{row}\n" for row in TABBED.splitlines()),
        "Our graph\n\nHead\tRelation\tTail\tTruth\n" + TABBED,
        ",object,label,subject,predicate\n0,New York,1,Zoë,likes\n1,NA,0,007,likes\n2,Zoë,1,7,knows\n",
    ],
)
def test_files_as_people_save_them(write, content):
    assert rows(write("facts.csv", content)) == CLEAN


@pytest.mark.parametrize("stray", [b"Ren\xe9e", b"it\x92s", b"Zo\xeb"])
def test_a_stray_byte_leaves_the_other_labels_alone(write, stray):
    content = "José\tr\t東京\n".encode() + stray + "\tr\tJosé\n".encode()
    assert rows(write("f.tsv", content)) == [("José", "r", "東京", True), (stray.decode("cp1252"), "r", "José", True)]


def test_gzip(write):
    assert rows(write("facts.tsv.gz", gzip.compress(TABBED.encode()))) == CLEAN


def test_short_utf8_is_not_taken_for_windows_1252(write):
    assert rows(write("facts.tsv", "Ünal\tr\t£\n")) == [("Ünal", "r", "£", True)]


def test_labels_survive_writing(tmp_path):
    labels = ['say "hi"', '"open', '"wrapped"', "x). p(y", "東京", "nan", "1e3", "#tag", "# one", "#", "a,b;c"]
    frame = pd.DataFrame({"subject": labels, "relation": "r", "object": labels[::-1], "label": True})
    write_facts(frame, tmp_path / "out.tsv")
    assert rows(tmp_path / "out.tsv") == list(frame.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.tsv", "a\tr\tb\n\nc\tr\n", "f.tsv:3: found 2 cells"),
        ("f.tsv", "a\tr\tb\nc\t\td\n", "f.tsv:2: the relation is empty"),
        ("f.csv", "a,r,b,1\nc,r,d,maybe\n", 'f.csv:2: unknown label "maybe"'),
        ("f.csv", "a,r,b,1\nc,r,d,\ne,r,f,0\n", "f.csv:2: the label is empty"),
        ("f.csv", 'a,r,b\n"c,r,d\ne,r,f"\n', "f.csv:2: a quote opens"),
        ("f.csv", "a,b;r;c,d\n", "cannot tell whether commas or semicolons"),
        ("f.csv", "head,relation,tail,x,y\na,r,b,1,0\n", "holds the labels"),
        ("f.csv", "source,head,relation,tail,label\nw,a,r,b,1\n", "which column holds the subject"),
        ("f.tsv", "\n\n", "holds no facts"),
        ("f.tsv", b"\x00\x01\x02\x81", "not text"),
        ("f.tsv", b"a\tr\tb\nc\x81\tr\tb\n", "f.tsv:2: this is not text"),
        ("f.tsv.gz", "plain", "cannot be read"),
        ("f.db", "r(a,b)\nr(a)\n", "f.db:2: expected relation"),
        ("f.mat", "plain", "not a MATLAB file"),
    ],
)
def test_faults_are_named(write, name, content, message):
    with pytest.raises(UserError, match=message):
        neurosym.load_data(write(name, content))


def test_atoms(write):
    assert rows(write("f.db", "// kin\nmother(W1, M2)\n\n!son(M2,M2)\n")) == [
        ("W1", "mother", "M2", True),
        ("M2", "son", "M2", False),
    ]


def test_a_zero_in_a_matrix_is_unobserved():
    savemat("r.mat", {"y": np.array([[0, 1], [-1, 0]])})
    assert rows("r.mat") == [("e0", "r", "e1", True), ("e1", "r", "e0", False)]


def test_frames(facts):
    assert rows(facts("a r b, b r c false")) == [("a", "r", "b", True), ("b", "r", "c", False)]
    with pytest.raises(UserError, match="row 1"):
        neurosym.load_data(facts("a r b, b r c maybe"))
    with pytest.raises(UserError, match='whether "weight"'):
        neurosym.load_data(facts("a r b 0").rename(columns={"label": "weight"}))


def test_nothing_counts_twice(write):
    write("d/train.txt", "a r b\na r b\nb r c 1\nb r c -1\nc r d\n")
    write("d/valid.txt", "d r e\ne r f\n")
    write("d/test.txt", "a r b\ne r f\n")
    write("d/test_negatives.txt", "f r a\n")
    dataset = neurosym.load_data("d")
    found = {name: part.frame().to_numpy().tolist() for name, part in dataset.parts.items()}
    assert found == {
        "train": [["a", "r", "b", True], ["c", "r", "d", True]],
        "valid": [["d", "r", "e", True]],
        "test": [["e", "r", "f", True], ["f", "r", "a", False]],
    }
    assert len(dataset.notes) == 4


def test_published_counts(published, shared):
    assert (len(published.facts), published.facts.labels.sum()) == (44_965, 1_300)
    info = neurosym.data_info(shared / "WN18RR")
    assert info.entities == 40_943
    assert info.parts.set_index("part").loc["test"].tolist() == [3_134, 3_134, 0, 210]


def test_inverse_leakage(write):
    write("d/train.txt", "".join(f"a{i} above b{i}\nb{i} below a{i}\n" for i in range(9)) + "x above y\np near q\n")
    write("d/test.txt", "y below x\nq near p\n")
    assert neurosym.data_info("d").leakage.to_numpy().tolist() == [["below", "above", 1.0, 1]]


def test_leakage_counts_a_pair_in_both_directions(write):
    parents = "".join(f"a{i} parent b{i}\n" for i in range(20))
    write("d/train.txt", parents + "".join(f"b{i} child a{i}\n" for i in range(9)) + "x child y\n")
    write("d/test.txt", "b18 child a18\nb19 child a19\ny parent x\n")
    assert neurosym.data_info("d").leakage.to_numpy().tolist() == [
        ["child", "parent", 0.9, 2],
        ["parent", "child", 0.9, 1],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("relation,object,label\nr,b,1\n", "f.csv:1: cannot tell whether this row is a header"),
        ("person1,rel,person2\na,r,b\n", "f.csv:1: cannot tell whether this row is a header"),
        ("x,y,z\n" + "".join(f"a{i},r,b\n" for i in range(20)), "f.csv:1: cannot tell whether this row is a header"),
        ("subject,relation,object,weight\na,r,b,0\n", 'f.csv:1: cannot tell whether "weight" holds the labels'),
    ],
)
def test_a_doubtful_header_is_refused(write, text, message):
    with pytest.raises(UserError, match=message):
        neurosym.load_data(write("f.csv", text))


def test_a_frame_may_use_the_names_of_a_header():
    frame = pd.DataFrame({"Tail": ["b"], "relation": "r", "head": "a"})
    assert neurosym.load_data(frame).facts.frame().to_numpy().tolist() == [["a", "r", "b", True]]
