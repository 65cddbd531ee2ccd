"""Nothing is lost under --out, and what is written there has the format of its name."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import neurosym
from neurosym import Reasoning, Run, Training, UserError

TINY = Training(rank=2, epochs=1, max_length=1)
LENIENT = Reasoning(min_confidence=0.5)  # so that rules are found, and detected.lp is written


def contents(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize(
    "command",
    [
        "compare facts.parquet --out .",
        "compare graph --scores m=metrics.parquet --out .",
        "compare graph --names names.parquet --out .",
        "compare graph --model run/models/complex --out run",
        "compare graph --rules run/detected.lp --out run",
        "transfer facts.parquet --out .",
        "train graph --rules rules.lp --model hybrid --out .",
        "train graph --rule-file rules.lp --model mined-rules --out .",
        "deduce graph/train.txt --rules rules.lp --out graph/train.txt",
        "deduce graph --rules rules.lp --out link.tsv",
        "deduce graph --rules rules.txt --out rules.txt",
        "rules mine graph --out graph/valid.txt",
        "rules detect facts.parquet --out facts.parquet",
        "report run --out run/run.json",
        "report run --out run/facts.parquet",
        "sweep grid.toml --out .",
    ],
)
def test_no_command_writes_over_what_it_reads(command, cli, graph, write):
    facts = neurosym.load_data(graph(cliques=4)).facts.frame()
    facts.to_parquet("facts.parquet")
    facts.rename(columns={"label": "score"}).astype({"score": float}).to_parquet("metrics.parquet")
    pd.DataFrame({"label": ["e0_0"], "name": ["first"]}).to_parquet("names.parquet")
    facts.to_csv("table.csv", index=False)
    write("grid.toml", 'data = "table.csv"\nmodels = "cp"')
    for name in ("rules.lp", "rules.txt"):
        write(name, "symmetric(near).")
    Path("link.tsv").symlink_to("graph/test.txt")
    if " run" in command:
        neurosym.compare("graph", training=TINY, reasoning=LENIENT, out="run")
    before = contents()
    result = cli(*command.split(), "--overwrite")
    assert result.code == 2 and "is an input of this command" in result.err
    assert contents() == before


def test_overwrite_replaces_all_of_the_earlier_run_and_nothing_else(graph, write):
    neurosym.compare(graph(), models=["cp", "mined-rules"], training=TINY, reasoning=LENIENT, out="run")
    assert Path("run/detected.lp").exists()
    neurosym.train("graph", training=TINY, out="run/models/kept")
    foreign = [write(f"run/{name}", '{"format": 1}') for name in ("sweep.json", "facts.tsv", "models/cp/notes.txt")]
    foreign += Path("run/models/kept").iterdir()
    arguments = {"rules": write("near.lp", "symmetric(near)."), "models": "distmult", "training": TINY}
    neurosym.compare("graph", **arguments, out="run", overwrite=True)
    neurosym.compare("graph", **arguments, out="fresh")
    expected = {name.replace("fresh", "run") for name in contents("fresh")} | set(map(str, foreign))
    assert set(contents("run")) == expected
    assert (names_in("run/models")) == ["cp", "distmult", "kept"]
    assert "distmult" in neurosym.make_report("run", "markdown")
    neurosym.train("graph", "cp", training=TINY, out="fresh", overwrite=True)
    assert (names_in("fresh")) == ["facts.safetensors", "model.json", "weights.safetensors"]


def test_a_foreign_file_in_the_way_is_refused(graph, write):
    write("out/report.html", "mine")
    write("out/facts.tsv", "a r b")
    before = contents("out")
    with pytest.raises(UserError, match=r"report.html is in the way"):
        neurosym.compare(graph(), training=TINY, out="out", overwrite=True)
    with pytest.raises(UserError, match=r"facts.tsv is in the way"):
        neurosym.generate_data("properties/symmetric", "out", overwrite=True)
    assert contents("out") == before
    neurosym.generate_data("families", "out", shape=neurosym.FamilyShape(2, 2, 1), overwrite=True)
    assert before.items() <= contents("out").items()


def test_generated_data_replaces_generated_data():
    neurosym.generate_data("properties/symmetric", "d")
    neurosym.generate_data("families", "d", shape=neurosym.FamilyShape(1, 2, 1), overwrite=True)
    assert names_in("d") == [".generated", "family_1_13other.db", "family_1_4main.db"]


def test_a_second_command_is_refused_until_the_first_is_killed(graph, cli):
    holding = (
        "import time\nfrom neurosym.storage.outputs import *\nwith output_folder('m'), output_file('new.tsv', False):\n"
    )
    first = subprocess.Popen([sys.executable, "-c", holding + "    open('held', 'w'); time.sleep(600)"])
    try:
        while not Path("held").exists():
            assert first.poll() is None
            time.sleep(0.01)
        for command in ("train", "compare", "transfer"):
            assert "another command is writing to m" in cli(command, graph(), "--out", "m", "--overwrite").err
        assert "another command is writing" in cli("deduce", "properties/symmetric", "--out", "new.tsv").err
    finally:
        first.kill()
        first.wait()
    assert neurosym.train("graph", training=TINY, out="m").name == "complex"
    assert not list(Path("m").glob(".*"))


@pytest.mark.parametrize("earlier", [False, True])
def test_models_are_saved_before_the_diagnosis(graph, monkeypatch, earlier):
    graph()
    if earlier:
        neurosym.compare("graph", models="cp", training=Training(rank=3, epochs=1), out="run")
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr("neurosym.studies.compare.comparison.diagnose", lambda *arguments: bytearray(2**62))
        neurosym.compare("graph", models="cp", training=TINY, out="run", overwrite=earlier)
    assert neurosym.load_model("run/new-models/cp" if earlier else "run/models/cp").record["choices"]["rank"] == 2
    if earlier:
        assert Run.load("run").record["models"]["cp"]["rank"] == 3
        assert neurosym.load_model("run/models/cp").record["choices"]["rank"] == 3
    neurosym.compare("graph", models="f", training=TINY, out="run", overwrite=True)
    assert [str(path) for path in Path("run").glob("*models/*")] == ["run/models/f"]


def test_overwrite_with_other_settings_trains_anew(graph, write):
    rule = "near(Y,X) :- near(X,Y).  % confidence 0.9, support 9\n"
    how = Training(rule_file=str(write("r.lp", rule)))
    neurosym.compare(graph(), models="mined-rules", training=how, out="run")  # its model awaits evaluation
    write("r.lp", rule + "near(X,Z) :- near(X,Y), near(Y,Z).  % confidence 0.5, support 9\n")
    model = neurosym.train("graph", "mined-rules", training=how, out="run/models/mined-rules", overwrite=True)
    assert model.record["choices"]["rules"] == 2
    neurosym.compare("graph", training=Training(rank=2, time_budget=0.001), out="short")
    model = neurosym.train("graph", training=Training(rank=2), out="short/models/complex", overwrite=True)
    assert model.record["choices"]["epochs"] > 1


LABELS = ["007", "=1+1", "-5", "@x", "{=A1}", "http://x.org/a", "NA", "'=1", "1e3"]


@pytest.mark.parametrize("name", ["new.tsv", "new.txt.gz", "new.csv", "new.csv.gz", "new.xlsx", "new.parquet"])
def test_new_facts_have_the_format_of_their_suffix(name, write):
    data = pd.DataFrame({"subject": "a", "relation": "r", "object": LABELS})
    neurosym.deduce(data, write("r.lp", "s(Y,X) :- r(X,Y)."), out=name)
    assert sorted(neurosym.load_data(name).facts.frame()["subject"]) == sorted(LABELS)
    if name == "new.xlsx":
        cells = openpyxl.load_workbook(name).active["A"]
        assert {(cell.value, cell.data_type) for cell in cells} == {(text, "s") for text in ("subject", *LABELS)}
    if name == "new.csv":
        assert {'"007","s","a",1', '"\'=1+1","s","a",1'} <= set(Path(name).read_text().splitlines())
    if name == "new.parquet":
        assert sorted(pd.read_parquet(name)["subject"]) == sorted(LABELS)


def test_rules_and_reports_have_the_format_of_their_suffix(graph, cli):
    mined = neurosym.mine_rules(graph(), max_length=1, out="rules.xlsx")
    assert pd.read_excel("rules.xlsx", engine="openpyxl")["rule"].tolist() == mined.rules["rule"].tolist()
    run = neurosym.compare("graph", training=TINY, out="run")
    neurosym.make_report(run, out="report.json")
    assert json.loads(Path("report.json").read_text())["seed"] == 0
    assert cli("report", "run", "--out", "metrics.xlsx").code == 0
    assert len(pd.read_excel("metrics.xlsx", engine="openpyxl")) == len(run.metrics)
    assert "does not match" in cli("report", "run", "--format", "latex", "--out", "x.html").err
    assert "not written" in cli("deduce", "properties/symmetric", "--out", "new.json").err


def test_every_file_follows_the_umask(graph):
    before = os.umask(0o027)
    try:
        neurosym.compare(graph(), training=TINY, out="run")
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in Path("run").rglob("*")} == {0o640, 0o750}


def test_a_report_holds_no_path_of_the_machine(graph, write, tmp_path):
    data, rules = graph().absolute(), write("near.lp", "symmetric(near). asymmetric(next). near(zz,zz).").absolute()
    weighted = write("w.lp", "near(Y,X) :- near(X,Y).  % confidence 0.9, support 9\n").absolute()
    scores = write("s.tsv", "e0_0\tnear\te5_1\t1\n").absolute()
    how = Training(rank=2, epochs=1, rule_file=str(weighted))
    neurosym.compare(data, rules, ["cp", "mined-rules"], scores={"m": scores}, training=how, out="a/run")
    neurosym.compare(data, rules, tmp_path / "a/run/models/cp", out="b/run")
    neurosym.transfer(data, data, "cp", rules, training=TINY, out="transfer")
    grid = write("grid.toml", 'data = "graph"\nrules = "near.lp"\nmodels = "cp"\nepochs = 1\nranks = 2').absolute()
    neurosym.run_sweep(grid, "sweep", workers=1)
    for runs in (["a/run"], ["b/run"], ["a/run", "b/run"], ["transfer"], ["sweep"]):
        for format in ("html", "json", "csv"):
            assert tmp_path.name not in neurosym.make_report([tmp_path / run for run in runs], format)
    assert "near.lp:1" in Path("a/run/report.html").read_text()


def test_another_tools_checkpoint_is_kept(graph, write):
    theirs = write("out/checkpoint.safetensors", b"weights of my own")
    neurosym.compare(graph(), models="popularity", out="out", overwrite=True)
    with pytest.raises(UserError, match="is in the way"):
        neurosym.train("graph", "popularity", out="out", overwrite=True)
    assert theirs.read_bytes() == b"weights of my own"
