import io
import json
from pathlib import Path

import pandas as pd
import pytest

import neurosym
from neurosym import Training, UserError

LABELS = ["<script>alert(1)</script>", "$x_1$", "a|b", "50%_#", "=1+1", "[bold]東京"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    rows = [(f"e{a}", label, f"e{b}", (a + b) % 2) for label in LABELS for a in range(10) for b in range(10)]
    (folder / "r.lp").write_text("".join(f'symmetric("{label}").\n' for label in LABELS), encoding="utf-8")
    frame = pd.DataFrame(rows, columns=["subject", "relation", "object", "label"])
    neurosym.compare(frame, folder / "r.lp", "distmult", training=Training(rank=4), out=folder / "run")
    return folder / "run"


def test_html_is_rebuilt_from_the_folder_and_works_offline(run):
    page = neurosym.make_report(run)
    assert page == (run / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "src=" not in page
    assert ">$x_1$</text>" in page
    assert "<td>&lt;script&gt;alert(1)&lt;/script&gt;</td>" in page


def test_labels_stay_text_in_exports(run):
    assert r"| a\|b |" in neurosym.make_report(run, "markdown")
    assert "<script" not in neurosym.make_report(run, "markdown")
    assert r"50\%\_\# &" in neurosym.make_report(run, "latex")
    assert "'=1+1" in set(pd.read_csv(io.StringIO(neurosym.make_report(run, "csv")))["relation"])
    assert {row["relation"] for row in json.loads(neurosym.make_report(run, "json"))["metrics"]} == {*LABELS, None}


def test_labels_stay_text_on_the_terminal(run, capsys):
    from neurosym.cli.terminal import say, show_run

    show_run(neurosym.Run.load(run))
    say("\x1b[2J")
    printed = capsys.readouterr().out
    assert all(label in printed for label in LABELS)
    assert "\x1b" not in printed


def test_what_is_not_a_run(write):
    with pytest.raises(UserError, match="not a run folder"):
        neurosym.make_report(Path())
    write("run.json", '{"format": 1}')
    with pytest.raises(UserError, match=r"metrics\.parquet: missing or damaged"):
        neurosym.make_report(Path())
