import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console

from neurosym.report import terminal
from neurosym.report.document import Cell, Table


def test_generate_compare_and_report(cli):
    assert cli("data", "generate", "properties/symmetric", "--out", "d").code == 0
    assert "2,450" in cli("data", "info", "d").out
    assert "properties/joint" in cli("data", "list").out
    compared = cli("compare", "d", "--model", "distmult", "--train-fraction", "0.5")
    assert compared.code == 0
    assert "random, p = 0.5, seed 0: 1,225 train, 245 valid, 980 test" in compared.out
    page = Path("runs/d-1/report.html")
    page.unlink()
    assert (cli("report", "runs/d-1").code, page.exists()) == (0, True)
    assert cli("report", "runs/d-1", "--format", "csv").out.startswith("predictor,relation,subset,metric,value,n,gap,")


def test_rules_deduce_and_explain(cli, write):
    data = write("kin.tsv", "al\tfather\tbo\nbo\tfather\tcy\n")
    rules = write("kin.lp", "grandfather(X,Z) :- father(X,Y), father(Y,Z).\nloop(X,X) :- father(X,X).\n")
    assert cli("rules", "add", rules).code == 0
    assert "kin" in cli("rules", "list").out
    assert cli("rules", "show", "kin").out == rules.read_text()
    assert "1 rule never fires:\n  kin.lp:2" in cli("rules", "check", "kin", data).out
    assert "Wrote 1 new true fact" in cli("deduce", data, "--rules", "kin", "--out", "new.tsv").out
    assert Path("new.tsv").read_text() == "al\tgrandfather\tcy\t1\n"
    assert "kin.lp:1" in cli("explain", data, "al", "grandfather", "cy", "--rules", "kin").out
    assert cli("deduce", data, "--rules", "kin", "--out", data).code == 2
    assert cli("rules", "remove", "kin").code == 0


def test_train_and_predict(cli, graph):
    assert "Test: MRR" in cli("train", graph(), "--model", "complex", "--rank", "16", "--out", "m").out
    assert "e4_0" in cli("predict", "m", "--subject", "e3_0", "--relation", "next", "--top", "5").out
    assert "Test MRR" in cli("compare", "graph", "--model", "m").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare familes", 'Did you mean "families"'),
        ("compare properties/symmetric --model komplex", 'Did you mean "complex"'),
        ("compare properties/symmetric --rules famly", 'Did you mean "family"'),
        ("compare families --train-fraction 1.5", "below 1"),
        ("compare families --rank 0", "--rank must be"),
        ("compare families --seed -1", "--seed must be"),
        ("compare families --time-budget nan", "--time-budget must be"),
        ("data generate families --out d --entities 60", "--entities is only for properties"),
    ],
)
def test_a_mistake_exits_with_2(cli, arguments, message):
    result = cli(*arguments.split())
    assert (result.code, result.err[:7]) == (2, "error: ")
    assert message in result.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [("--help", "pandas"), ("rules list", "pandas"), ("deduce properties/symmetric --out new.tsv", "torch")],
)
def test_light_commands_load_no_heavy_library(arguments, absent):
    command = [sys.executable, "-X", "importtime", "-m", "neurosym", *arguments.split()]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert absent not in {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_a_wide_table_breaks_no_number(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_console", lambda: Console(width=40))
    names = [f"model{number}" for number in range(6)]
    terminal.show_table(Table("", ["relation", *names], [[Cell("granddaughter"), *[Cell("0.50", 0.5, 0.5)] * 6]]))
    printed = capsys.readouterr().out
    assert (printed.count("0.50 +0.50"), printed.count("granddaughter")) == (6, 3)
