import io
import json
from pathlib import Path

import pandas as pd
import pytest

import neurosym
from neurosym import UserError


@pytest.fixture
def run(awkward_run):
    return awkward_run


def test_html_is_rebuilt_from_the_folder_and_works_offline(run):
    page = neurosym.make_report(run)
    assert page == (run / "report.html").read_text(encoding="utf-8")
    assert page.count("<script>") == 1
    assert ">$x_1$</text>" in page
    assert "<td>&lt;script&gt;alert(1)&lt;/script&gt;" in page


def test_labels_stay_text_in_exports(run, labels):
    assert r"| a\|b " in neurosym.make_report(run, "markdown")
    assert "<script" not in neurosym.make_report(run, "markdown")
    assert r"50\%\_\# " in neurosym.make_report(run, "latex")
    assert "'=1+1" in set(pd.read_csv(io.StringIO(neurosym.make_report(run, "csv")))["relation"])
    assert {row["relation"] for row in json.loads(neurosym.make_report(run, "json"))["metrics"]} == {*labels, None}


def test_labels_stay_text_on_the_terminal(run, labels, capsys):
    from neurosym.cli.compare import show_run
    from neurosym.report.terminal import say

    show_run(neurosym.Run.load(run))
    say("\x1b[2J")
    printed = capsys.readouterr().out
    assert all(label in printed for label in labels)
    assert "\x1b" not in printed


def test_what_is_not_a_run():
    with pytest.raises(UserError, match="not a run folder"):
        neurosym.make_report(Path())


def test_charts_as_files(run, cli):
    assert cli("report", run, "--format", "png", "--out", "charts").code == 0
    names = {path.stem for path in Path("charts").iterdir() if path.read_bytes().startswith(b"\x89PNG")}
    assert names == {"gaps", "coverage", "patterns", "precision-recall", "attention"}
    assert cli("report", run, "--out", "figure.pdf", "--chart", "coverage").code == 0
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
    assert [cli("report", run, "--out", name).code for name in ("figure.pdf", "figure.docx")] == [2, 2]


@pytest.mark.parametrize("text", ["a|b\tmy pipe\tignored\n", "id,name\na|b,my pipe\n", "a|b my pipe\n"])
def test_readable_names(run, write, text):
    page = neurosym.make_report(run, names=write("names.txt", text))
    assert "a|b" not in page
    assert "<td>my pipe" in page


def test_a_notebook_shows_the_report_in_a_frame(run):
    shown = neurosym.Run.load(run)._repr_html_()
    assert (shown.count("<"), "Missed deductions" in shown) == (2, True)
