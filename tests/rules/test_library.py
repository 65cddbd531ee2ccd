from pathlib import Path

import pytest

import neurosym
from neurosym import UserError


def test_add_use_and_remove(write, facts, monkeypatch):
    neurosym.add_rules(write("kin.lp", "symmetric(r).\n"))
    Path("kin.lp").unlink()
    monkeypatch.chdir(write("deeper/x", "").parent)
    assert [file.name for file in neurosym.list_rules()] == ["family-worlds", "family", "properties", "kin"]
    assert neurosym.show_rules("kin") == "symmetric(r).\n"
    assert len(neurosym.deduce(facts("a r b"), "kin").facts) == 1
    neurosym.remove_rules("kin")
    with pytest.raises(UserError, match="unknown rule set"):
        neurosym.show_rules("kin")


def test_nothing_is_replaced_unasked_or_by_a_faulty_file(write):
    neurosym.add_rules(write("kin.lp", "symmetric(r)."))
    with pytest.raises(UserError, match="already has"):
        neurosym.add_rules(write("kin.lp", "transitive(r)."))
    with pytest.raises(UserError, match="unsafe"):
        neurosym.add_rules(write("kin.lp", "r(X,Y)."), overwrite=True)
    assert neurosym.show_rules("kin") == "symmetric(r)."
    neurosym.add_rules(write("kin.txt", "5\t5\t1.0\ts(X,Y) <= r(X,Y)"), overwrite=True)
    assert [path.name for path in Path(".neurosym/rules").iterdir()] == ["kin.txt"]


@pytest.mark.parametrize("name", ["family", "../up", "", ".hidden"])
def test_names_that_cannot_be_used(write, name):
    with pytest.raises(UserError, match="--name"):
        neurosym.add_rules(write("kin.lp", "symmetric(r)."), name)


def test_shipped_rules_stay():
    with pytest.raises(UserError, match="shipped"):
        neurosym.remove_rules("family")
