"""A header is never a fact, and the advice for a doubtful row leads to the right facts."""

import re

import pytest

import neurosym
from neurosym import UserError

FACTS = [("a", "knows", "b", True), ("b", "likes", "c", True)]
CHAIN = [(f"n{i}", "knows", f"n{i + 1}", True) for i in range(6)]


def rows(data, columns=None):
    return list(neurosym.load_data(data, columns).facts.frame().itertuples(index=False, name=None))


def lines(facts, form="{0},{1},{2}"):
    return "".join(form.format(*fact) + "\n" for fact in facts)


@pytest.mark.parametrize(
    ("header", "form", "numbers"),
    [
        (":START_ID,:END_ID,:TYPE", "{0},{2},{1}", "1,3,2"),
        ("who:START_ID(Person),since:int,:END_ID(Person),:TYPE,type", "{0},0,{2},{1},x", "1,4,3"),
        ("_id,_labels,name,_start,_end,_type\n7,:Person,Ann,,,", ",,,{0},{2},{1}", "4,6,5"),
        ("a.name,type(r),b.name", "{0},{1},{2}", "1,2,3"),
        ("id(n),id(m),TYPE(e),e.since", "{0},{2},{1},1999", "1,3,2"),
        ("Source,Target,Type,Id,Label,timeset,Weight", "{0},{2},Directed,0,{1},,1.0", "1,5,2"),
        ("id,subject,predicate,object,relation,provided_by", "u,{0},{1},{2},RO:1,x", "2,3,4"),
        ("source,metaedge,target", "{0},{1},{2}", "1,2,3"),
        ("src,dst,rel", "{0},{2},{1}", "1,3,2"),
        ("head,rel,tail", "{0},{1},{2}", "1,2,3"),
    ],
)
def test_usual_headers(write, header, form, numbers):
    file = write("f.csv", f"{header}\n{lines(FACTS, form)}")
    assert rows(file) == rows(file, numbers) == FACTS


@pytest.mark.parametrize("columns", [None, "subject,predicate,object", "subject,predicate,object,negated", "1,2,3"])
def test_a_negated_edge_is_false(write, columns):
    text = "subject,predicate,object,negated,category\na,r,b,,x\na,r,c,True,x\nb,r,c,False,x\n"
    assert rows(write("f.csv", text), columns) == [("a", "r", "b", True), ("a", "r", "c", False), ("b", "r", "c", True)]


def test_gephi_types_are_directions(write):
    file = write("f.csv", "Source,Target,Type,Label\na,b,Undirected,no\nb,c,Directed,r\n")
    assert sorted(rows(file)) == [("a", "no", "b", True), ("b", "no", "a", True), ("b", "r", "c", True)]
    with pytest.raises(UserError, match="Type column holds directions"):
        rows(write("g.csv", "Source,Target,Type\na,b,Directed\n"))


@pytest.mark.parametrize("columns", [None, "1,3,2"])
def test_a_header_under_other_names_is_asked_about(write, columns):
    for part, facts in (("train", CHAIN[:4]), ("test", CHAIN[4:])):
        write(f"d/{part}.csv", "wer,wen,was\n" + lines(facts, "{0},{2},{1}"))
    with pytest.raises(UserError, match="If it is a header, give --columns the names"):
        rows("d", columns)
    assert sorted(rows("d", "wer,was,wen")) == CHAIN


@pytest.mark.parametrize(("form", "columns"), [("{0},{1},{2},{3}", None), ("{0},{2},x,{1},{3}", "1,4,2,5")])
def test_the_advice_for_a_lone_fact_keeps_it(write, form, columns):
    facts = [("x", "rare", "y", False), *CHAIN]
    file = write("f.csv", lines(facts, form))
    with pytest.raises(UserError) as caught:
        rows(file, columns)
    assert rows(file, re.search(r"If it is a fact, give --columns (\S+)\.", str(caught.value))[1]) == facts


@pytest.mark.parametrize("header", ["0,1,2", "drug,relation,disease"])
def test_a_header_whose_names_are_also_entities(write, header):
    facts = [("0", "is", "drug", True), ("2", "is", "disease", True)]
    file = write("f.csv", f"{header}\n{lines(facts)}")
    with pytest.raises(UserError, match="a header or a fact"):
        rows(file)
    assert rows(file, header) == facts


def test_another_file_settles_a_first_row(write):
    write("d/train.txt", lines([*CHAIN, ("y", "rare", "z")]))
    write("d/test.txt", lines([("x", "rare", "y"), *((o, r, s) for s, r, o, _ in CHAIN)]))
    assert ("x", "rare", "y", True) in rows("d")


def test_the_advice_for_swapped_columns_keeps_the_labels(write):
    facts = [(f"n{i}", "r", f"n{i + 1}", i % 2 == 0) for i in range(30)]
    file = write("f.csv", lines(facts, "{0},{2},{1},{3}"))
    assert rows(file, re.search(r"--columns (\S+)\.", neurosym.load_data(file).notes[0])[1]) == facts


def test_a_fact_above_the_header_of_a_joined_file_is_kept(write):
    assert rows(write("f.csv", lines(CHAIN[:1]) + "head,relation,tail\n" + lines(CHAIN[1:]))) == CHAIN


@pytest.mark.parametrize(
    "body",
    [
        "w1,wrote,b1\nw2,wrote,b2\nw3,edited,b3\n",
        "w1,wrote,b1\nw2,wrote,b2\nw1,is_a,Writer\nb1,is_a,Book\n",
        "w1,Book,b1\nw2,Book,b2\n",
        "w1,wrote,b1\nWriter,Deed,Book\nw2,wrote,b2\n",
    ],
)
def test_a_header_is_no_fact_in_a_small_file_or_where_its_names_recur(write, body):
    file = write("f.csv", f"Writer,Deed,Book\n{body}")
    with pytest.raises(UserError, match="a header or a fact"):
        rows(file)
    assert "Deed" not in {row[1] for row in rows(file, "Writer,Deed,Book")}


def test_a_first_row_with_a_relation_of_its_own_is_noted(write):
    file = write("f.csv", lines([("x", "rare", "n0"), *CHAIN]))
    assert neurosym.load_data(file).notes[0].startswith('Took the first row, "x rare n0", for a fact')
    assert neurosym.load_data(file, "subject,relation,object").notes == ()


def test_typed_columns_of_neo4j(write):
    file = write("f.csv", ":START_ID,:END_ID,:TYPE,negated:boolean\na,b,r,true\nb,c,r,false\n")
    assert rows(file) == [("a", "r", "b", False), ("b", "r", "c", True)]


def test_id_spaces_stay_apart_in_every_file(write):
    write("d/train.csv", ":START_ID(User),:END_ID(Song),:TYPE\n1,2,plays\n")
    assert rows("d/train.csv") == [("1", "plays", "2", True)]
    write("d/test.csv", ":START_ID(User),:END_ID(User),:TYPE\n1,2,knows\n")
    assert sorted(rows("d")) == [("User:1", "knows", "User:2", True), ("User:1", "plays", "Song:2", True)]


@pytest.mark.parametrize("before", [1, 300])
def test_a_mixed_edge_is_named(write, before):
    file = write("f.csv", "Source,Target,Type,Label\n" + "a,b,Directed,r\n" * before + "b,c,Mixed,r\n")
    with pytest.raises(UserError, match=f'f.csv:{before + 2}: the Type "Mixed" .* Write Directed or Undirected'):
        rows(file)


def test_relative_iris_stay_apart(write):
    pytest.importorskip("pyoxigraph")
    iris = ["x", "../x", "../../x", "/x", "//x", "#x", "./", "../", "../base/x"]
    file = write("f.ttl", "".join(f"<{iri}> <p> <./o> .\n" for iri in iris))
    assert rows(file) == [(iri, "p", "o", True) for iri in iris]


def test_a_number_in_two_forms_is_noted(write):
    assert '"2" and "2.0" count as two' in neurosym.load_data(write("f.csv", "1,r,2\n2.0,r,3\n")).notes[0]
    assert neurosym.load_data(write("g.csv", "1,r,2\n2.5,r,3.0\n")).notes == ()
