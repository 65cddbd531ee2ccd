"""Rules that were found in some facts are never tested on them, by any route."""

from pathlib import Path

import pytest

import neurosym
from neurosym import Training, UserError

TINY = Training(rank=2, epochs=1, max_length=1)
REFUSED = r"found in facts that are now test facts.*delete line 1 of"


@pytest.fixture
def data(graph):
    neurosym.load_data(graph()).facts.frame().to_csv("facts.csv", index=False)
    return "facts.csv"


@pytest.mark.parametrize(
    "command",
    [
        "compare facts.csv --rules whole.lp",
        "compare graph --rules whole.lp",
        "compare facts.csv --model mined-rules --rule-file whole.lp",
        "train facts.csv --model hybrid --rules whole.lp --out m",
        "train facts.csv --model hybrid --rule-file whole.lp --out m",
        "transfer facts.csv --rules whole.lp --model cp",
        "transfer facts.csv graph --model mined-rules --rule-file whole.lp",
        "sweep rules.toml --out s",
        "sweep file.toml --out s",
    ],
)
def test_rules_from_the_whole_data_are_refused(data, cli, write, command):
    neurosym.detect_patterns(data, whole=True, out="whole.lp")
    write("rules.toml", 'data = "facts.csv"\nmodels = "cp"\nrules = "whole.lp"')
    write("file.toml", 'data = "facts.csv"\nmodels = "mined-rules"\nrule_file = "whole.lp"\nfolds = 3')
    result = cli(*command.split())
    assert result.code == 2 and "delete line 1 of whole.lp" in result.err


def test_rules_serve_their_own_split_and_no_other(data, write):
    neurosym.mine_rules(data, max_length=1, seed=0, out="mined.lp")
    neurosym.compare(data, "mined.lp", training=TINY, seed=0)
    with pytest.raises(UserError, match=REFUSED):
        neurosym.compare(data, "mined.lp", training=TINY, seed=1)
    grown = write("grown.csv", Path(data).read_text() + "new,near,e0_0,True\n")
    with pytest.raises(UserError, match=REFUSED):
        neurosym.compare(grown, "mined.lp", training=TINY, seed=1)
    write("mined.lp", Path("mined.lp").read_text().partition("\n")[2])
    assert neurosym.compare(data, "mined.lp", training=TINY, seed=1).models


def test_the_rule_files_of_a_run_record_their_facts_too(data):
    neurosym.compare(data, models="mined-rules", training=TINY, out="run")
    for file in ("run/detected.lp", "run/models/mined-rules/rules.lp"):
        with pytest.raises(UserError, match=REFUSED):
            neurosym.compare(data, file, training=TINY, seed=1)


@pytest.mark.parametrize("model", ["mined-rules", "hybrid"])
def test_a_saved_model_carries_the_origin_of_its_rules(data, write, model):
    """The model's own data lacks the test facts, but its rules have seen them."""
    neurosym.detect_patterns(data, whole=True, out="whole.lp")
    for part in ("train", "valid"):
        write(f"own/{part}.txt", Path(f"graph/{part}.txt").read_text())
    write("own/test.txt", "e0_0\tnear\te5_0\n")
    neurosym.train("own", model, training=Training(rank=2, epochs=1, rule_file="whole.lp"), out="m")
    with pytest.raises(UserError, match=REFUSED):
        neurosym.compare("graph", models="m")


def test_the_mark_of_an_earlier_release_is_heeded(data, write):
    digest = neurosym.load_data(data).facts.digest()[:16]
    write("old.lp", f"% Found in all facts of the data set {digest}, so it cannot be tested on them.\nsymmetric(near).")
    with pytest.raises(UserError, match=REFUSED):
        neurosym.transfer(data, None, "cp", "old.lp", training=TINY)
