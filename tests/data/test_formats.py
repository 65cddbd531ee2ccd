"""Every way in gives the same facts."""

import csv
import gzip
import io
from pathlib import Path

import networkx as nx
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import neurosym
from neurosym import Training, UserError
from neurosym.data.formats.names import read_names
from neurosym.data.formats.scores import read_scores

EXACT = ["NA", "nan", "null", "None", "00260881", "260881", "1e3", "1000", '"open', "TRUE"]
CLEAN = [(label, "r_inverse" if n % 2 else "r", EXACT[n - 1], n % 3 > 0) for n, label in enumerate(EXACT)]
FRAME = pd.DataFrame(CLEAN, columns=["subject", "relation", "object", "label"])


def rows(data, columns=None):
    return list(neurosym.load_data(data, columns).facts.frame().itertuples(index=False, name=None))


def workbook(name, *sheets):
    book = openpyxl.Workbook(write_only=False)
    for number, cells in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in cells:
            sheet.append(row)
    book.save(name)
    return name


def test_labels_stay_exact_in_every_format(write):
    FRAME[["object", "label", "relation", "subject"]].rename(columns=str.upper).to_parquet("f.parquet")
    FRAME.to_csv("f.csv.gz")
    tabbed = write("f.tsv", "".join("\t".join(map(str, row)) + "\n" for row in CLEAN))
    book = workbook("f.xlsx", [["Our facts"], [], ["Source", "Type", "Target", "Label"], *CLEAN], [])
    for data in (FRAME, pd.DataFrame(CLEAN), "f.parquet", "f.csv.gz", tabbed, book):
        assert rows(data) == CLEAN


def test_labels_stay_exact_in_a_model_and_a_run():
    every = pd.DataFrame([(s, r, o) for s in EXACT for r in ("r", "r_inverse") for o in EXACT])
    neurosym.compare(every, models="cp", training=Training(rank=2, epochs=1), out="run")
    assert set(neurosym.predict("run/models/cp", "r_inverse", subject="NA")["object"]) == set(EXACT)
    facts = neurosym.Run.load("run").facts
    assert {*facts["subject"], *facts["object"]} == set(EXACT)


def test_numbers_in_typed_formats_are_read_as_written():
    pd.DataFrame({"head": [7], "relation": ["r"], "tail": [2**60 + 1], "label": [0.0]}).to_parquet("f.parquet")
    assert rows("f.parquet") == [("7", "r", str(2**60 + 1), False)]
    assert rows(workbook("f.xlsx", [[7, " r ", 2.5, -1]])) == [("7", "r", "2.5", False)]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("title\nid;Wer;Wen;Was;Wahr\n1;a;b;r;1\n2;b;c;r;0\n", "wer,was,wen,wahr"),
        ("1,a,b,r,1,x\n2,b,c,r,0,y\n", "2,4,3,5"),
        ("a\tb\t1\tr\nb\tc\t0\tr\n", ["subject", "object", "label", "relation"]),
    ],
)
def test_columns(write, text, columns, cli):
    assert rows(write("f.csv", text), columns) == [("a", "r", "b", True), ("b", "r", "c", False)]
    option = columns if isinstance(columns, str) else ",".join(columns)
    assert "3 entities" in cli("data", "info", "f.csv", "--columns", option).out


def test_a_title_with_commas_and_a_relation_named_type(write):
    text = "Our facts, exported in May, by hand\nsource,type,target\na,type,b\n"
    assert rows(write("f.csv", text)) == [("a", "type", "b", True)]


def test_rdf(write):
    a, b, r = "http://x.org/a#1", "http://x.org/b%20c", "http://x.org/r"
    triples = write(
        "f.nt.gz", gzip.compress(f'<{a}> <{r}> <{b}> .\n<{a}> <{r}> "text"@en .\n_:n <{r}> <{a}> .\n'.encode())
    )
    turtle = write("f.ttl", f"\ufeff@prefix x: <http://x.org/> .\r\n<{a}> x:r <{b}>, 7 .\r\n_:n x:r <{a}> .")
    for file in (triples, turtle):
        assert rows(file) == [(a, r, b, True), ("_:n", r, a, True)]
        assert neurosym.data_info(file).notes == (f"{file}: skipped 1 statement whose object is a literal.",)
    unnamed = write("g.ttl", f"<{a}> <{r}> [ <{r}> [] ] .")
    assert rows(unnamed) == rows(unnamed)


def test_relative_iris_are_the_same_in_every_file(write):
    write("d/train.ttl", "@prefix : <#> .\n:a :r <b> .")
    write("d/test.ttl", "<b> <#r> <#a> .")
    assert rows("d") == [("#a", "#r", "b", True), ("b", "#r", "#a", True)]
    assert neurosym.load_data("d").notes == ()


def test_invalid_iris_are_kept_and_counted(write):
    iris = ["http://x.org/a b", "http://x.org/{c}", "http://x.org/AC\\DC", "http://x.org/fine"]
    file = write("f.nt", "".join(f"<{iri}> <x:r> <x:\\u00e9> .\n" for iri in iris))
    assert rows(file) == [(iri, "x:r", "x:é", True) for iri in iris]
    assert neurosym.load_data(file).notes == ("f.nt: kept 3 invalid IRIs as written, such as <http://x.org/a b>.",)


@pytest.mark.parametrize("kind", ["float64", "float32", "Float64", "category", object])
def test_a_whole_float_is_its_integer(kind):
    frame = pd.DataFrame({"subject": [1, 2, 3, 4], "relation": "r", "object": [2, None, 1, 2.5]}).dropna()
    frame.astype({"object": kind}).to_parquet("f.parquet")
    for data in (frame.astype({"object": kind}).set_axis([0, 0, 1]), "f.parquet"):
        assert rows(data) == [("1", "r", "2", True), ("3", "r", "1", True), ("4", "r", "2.5", True)]


def test_typed_formats_get_the_column_checks_of_text():
    table = [["source", "head", "relation", "tail", "label"], ["wiki", "a", "r", "b", 1]]
    frame = pd.DataFrame(table[1:], columns=table[0])
    frame.to_parquet("f.parquet")
    for data in (frame, "f.parquet", workbook("f.xlsx", table)):
        with pytest.raises(UserError, match="which column holds the subject"):
            rows(data)


def test_networkx():
    keyed, named, plain = nx.MultiDiGraph(), nx.DiGraph(), nx.Graph()
    keyed.add_edges_from([(1, "b", "r", {}), (1, "b", "s", {"label": False})])
    named.add_edge("a", "b", Type="r", weight=3)
    plain.add_edge("a", "b", label="r")
    assert rows(keyed) == [("1", "r", "b", True), ("1", "s", "b", False)]
    assert rows(named) == [("a", "r", "b", True)]
    assert rows(plain) == [("a", "r", "b", True), ("b", "r", "a", True)]
    with pytest.raises(UserError, match="from 0 to 1 names no relation"):
        rows(nx.path_graph(2))


def test_scores_and_names(write):
    expected = [["NA", "r", "007", -0.25], ["b", "r", "c", 1500.0]]
    pd.DataFrame(expected, columns=["head", "relation", "tail", "score"]).to_parquet("s.parquet")
    for file in (write("s.csv", "NA;r;007;-0,25;\r\nb;r;c;1,5E+03;\r\n"), workbook("s.xlsx", expected), "s.parquet"):
        assert read_scores(Path(file)).to_numpy().tolist() == expected
    texts = {"n.csv": 'Q1,"New York, NY"', "m.tsv": "New York, NY\tQ1", "n.json": '{"Q1": {"label": "New York, NY"}}'}
    for file in (*map(write, texts, texts.values()), Path(workbook("n.xlsx", [["Q1", "New York, NY"]]))):
        assert read_names(file, {"Q1"}) == {"Q1": "New York, NY"}


def test_faults_name_the_file_and_the_line(write):
    FRAME.assign(object=[None, *EXACT[1:]]).to_parquet("f.parquet")
    FRAME.set_axis(list("abcd"), axis=1).to_parquet("g.parquet")
    far = openpyxl.Workbook()
    far.active["A1"] = far.active["XFD1048576"] = "x"
    far.save("far.xlsx")
    for file, message in [
        (workbook("f.xlsx", [["a", "r", "b"], [], ["a", None, "c"]]), "f.xlsx:3: the relation is empty"),
        (workbook("g.xlsx", [["a", "r", "b"]], [["c"]]), "which sheet"),
        ("far.xlsx", "far.xlsx: spans 17,179,869,184 cells"),
        ("f.parquet", "row 1 of f.parquet: the object is empty"),
        ("g.parquet", "g.parquet: its columns are a, b, c, d.*--columns"),
        (write("h.parquet", "PAR1"), "h.parquet: cannot be read as Parquet"),
        (write("h.xlsx", "a,r,b"), "h.xlsx: cannot be read as an Excel workbook"),
        (write("f.nt", "<a:a> <a:r> <a:b> .\n<a:a> <a:r> b .\n"), "f.nt:2: not valid N-Triples"),
        (write("f.txt", "\na:r:b\n"), "f.txt:2: cannot tell what separates"),
        (write("g.txt", "a r b\nNew York lies in America\n"), "g.txt:2: .* cannot be split at its relation"),
    ]:
        with pytest.raises(UserError, match=message):
            neurosym.load_data(file)


def test_a_relation_that_cannot_be_split(write):
    with pytest.raises(UserError, match=r'f.tsv:3: relation "s" has 1 fact, and cannot be split'):
        neurosym.load_data(write("f.tsv", "a r b\nb r c\na s c\n")).split()
    dataset = neurosym.load_data(write("g.tsv", "".join(f"a{n} r b\n" for n in range(19)) + "a s c\n"))
    notes = {note for seed in range(40) for note in dataset.untrained(dataset.split(seed=seed))}
    assert notes == {'g.tsv:20: relation "s" has 1 fact, which cannot be split, so a model can only guess there.'}


def test_two_unicode_forms_are_pointed_out(write):
    assert "two Unicode forms" in neurosym.load_data(write("f.tsv", "Zo\u00eb r Zoe\u0308\n")).notes[-1]


def test_input_past_the_limits_is_refused(write, monkeypatch, graph):
    with pytest.raises(UserError, match=r"f.tsv.gz:2: this line is longer than 4,000,000 bytes"):
        neurosym.load_data(write("f.tsv.gz", gzip.compress(b"a r b\n" + b"x" * 4_000_001 + b"\n", 1)))
    with write("huge.tsv", "").open("wb") as sparse:
        sparse.truncate(3 * 2**30)
    with pytest.raises(UserError, match=r"huge.tsv: holds over 2 GB"):
        neurosym.load_data("huge.tsv")
    for model, how in [
        ("tucker", Training(rank=4096)),
        ("paths", Training(batch=10**9)),
    ]:
        with pytest.raises(UserError, match=r"needs about [\d,.]+ GB"):
            neurosym.train(graph(), model, training=how)
    monkeypatch.setattr("neurosym.texts.MOST_BYTES", 10_000)
    with pytest.raises(UserError, match="the most for one file"):
        neurosym.load_data(write("g.tsv.gz", gzip.compress(b"a r b\n" * 2000)))


LABELS = (
    st.text(st.characters(codec="cp1252", exclude_categories=["Cc"]), min_size=1, max_size=6)
    .map(str.strip)
    .filter(bool)
)
FACTS = st.lists(
    st.tuples(LABELS, LABELS, LABELS, st.booleans()), min_size=1, max_size=6, unique_by=lambda fact: fact[:3]
)
SEEDED = settings(
    derandomize=True, database=None, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck)
)


@SEEDED
@given(FACTS, st.sampled_from("\t,; "), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.permutations(range(4)))
def test_whatever_a_csv_writer_saves_is_read_back(write, facts, separator, encoding, order):
    text = io.StringIO()
    table = [("Head", "Relation", "Tail", "Label"), *facts]
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows([row[i] for i in order] for row in table)
    assert rows(write("f.csv", text.getvalue().encode(encoding))) == facts


@SEEDED
@given(
    st.binary(max_size=60) | st.text('ab1,;\t "\n#é', max_size=40),
    st.sampled_from(["tsv", "db", "nt", "ttl", "xlsx", "parquet"]),
)
def test_any_bytes_give_facts_or_a_message(write, content, suffix):
    try:
        assert all(all(fact[:3]) for fact in rows(write(f"f.{suffix}", content)))
    except UserError as error:
        assert f"f.{suffix}" in str(error)


@settings(SEEDED, max_examples=15)
@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=5),
        min_size=5,
        max_size=5,
        unique=True,
    )
)
def test_any_label_passes_through_a_rule(write, labels):
    a, b, c, r, s = labels
    text = {label: '"' + label.replace("\\", "\\\\").replace('"', '\\"') + '"' for label in labels}
    rules = write("r.lp", f"fact(Y,{text[s]},X) :- fact(X,{text[r]},Y), X != {text[c]}.")
    found = neurosym.deduce(pd.DataFrame([(a, r, b), (c, r, b)]), rules).facts
    assert found.to_numpy().tolist() == [[b, s, a, True]]


@pytest.mark.parametrize(
    "above",
    [
        "head,type,tail",
        "Our facts, saved in May, by hand\nfrom,relation,to",
        "Title\nSaved, in, May\nsubject,type,object",
    ],
)
def test_usual_headers_are_no_facts(write, above):
    assert rows(write("f.csv", f"{above}\na,type,b\nb,type,c\n")) == [
        ("a", "type", "b", True),
        ("b", "type", "c", True),
    ]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("subject,relation,object,label\na,r,b,1\nb,r,c\nc,r,d,-1\n", None, "f.csv:3: the label is empty"),
        ("a,r,b,-1,\nb,r,c,\nc,r,d,1,\n", None, "f.csv:2: the label is empty"),
        ('a,r,b,"1,000"\n', None, "unknown label"),
        ("source,target,relation\na,b,r\n", "source,type,target", 'f.csv:1: --columns: unknown column "type"'),
        ("subject,relation,object,label\na,r,b,0\n", "subject,relation,object,lable", 'Did you mean "label"'),
        ("a,r,b,0\n", "1,2,3,5", "from 1 to 4"),
    ],
)
def test_no_label_or_column_is_guessed(write, text, columns, message):
    with pytest.raises(UserError, match=message):
        rows(write("f.csv", text), columns)


def test_edges_are_not_misread():
    graph = nx.MultiDiGraph([("a", "b", "knows", {"p": 0.3, "Truth": False})])
    assert rows(graph) == [("a", "knows", "b", False)]
    with pytest.raises(UserError, match="two relations"):
        rows(nx.DiGraph([("a", "b", {"type": "directed", "predicate": "knows"})]))
    with pytest.raises(UserError, match="the label is empty"):
        rows(FRAME.assign(label=None))


def test_text_comes_before_a_copy_in_another_format(write):
    write("d/facts.tsv", "# one\n# two, three\na b\tr\tc d e\n")
    FRAME.set_index("subject", drop=False).to_parquet("d/facts.parquet")
    assert rows("d") == [("a b", "r", "c d e", True)]
    assert rows("d/facts.parquet") == CLEAN
