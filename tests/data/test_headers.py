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
    with pytest.raises(UserError, match="Type is a direction"):
        rows(write("g.csv", "Source,Target,Type\na,b,Directed\n"))


@pytest.mark.parametrize("columns", [None, "1,3,2"])
def test_a_header_under_other_names_is_asked_about(write, columns):
    for part, facts in (("train", CHAIN[:4]), ("test", CHAIN[4:])):
        write(f"d/{part}.csv", "wer,wen,was\n" + lines(facts, "{0},{2},{1}"))
    with pytest.raises(UserError, match="If it is a header, give --columns its names"):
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
