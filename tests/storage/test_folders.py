"""What was stored stays whole, and keeps opening."""

import errno
import json
import shutil
from pathlib import Path

import pytest

import neurosym
from neurosym import Run, SweepRun, Training, UserError

STORED = Path(__file__).parents[1] / "stored" / "format-1"
TINY = Training(rank=2, epochs=1)


@pytest.fixture
def stored():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_format_1_opens(stored, cli):
    """The figures are those that the version which wrote these folders printed."""
    assert Run.load("run").table("mrr", "all").iloc[-1].round(2).tolist() == [0.35, 0.92]
    best = neurosym.predict("model", "next", subject="e0_0", top=2)
    assert best[["object", "score"]].round(3).to_numpy().tolist() == [["e1_1", 2.933], ["e1_3", 2.888]]
    new = neurosym.compare("graph", "near", "model", out="new")
    assert new.table("mrr", "all")["complex"].iloc[-1] == pytest.approx(0.9167, abs=1e-4)
    assert neurosym.make_report("sweep", "csv") == Path("sweep/table.csv").read_text()
    for folders in (["run"], ["sweep"], ["transfer"], ["run", "new"]):
        assert cli("report", *folders).code == 0


def test_format_2_opens(stored, cli):
    """The figures are those that the version which wrote these folders printed."""
    shutil.copytree(STORED.with_name("format-2"), "later")
    assert Run.load("later/run").table("mrr", "consequences").iloc[-1].round(2).tolist() == [1, 0.92, 0.1]
    assert cli("report", "later/run").code == 0
    for name, mrr in (("taught", 0.9167), ("mined-rules", 0.354), ("run/models/complex", 0.9167)):
        table = neurosym.compare("graph", "near", f"later/{name}").table("mrr", "all")
        assert table.iloc[-1, 1] == pytest.approx(mrr, abs=1e-4)


def test_the_later_weights_of_paths_and_the_hybrid_and_pooled_runs_open(stored, cli):
    shutil.copytree(STORED.with_name("format-2"), "later")
    for name in ("paths", "hybrid"):
        recorded, run = neurosym.load_model(f"later/{name}").record, neurosym.compare("graph", "near", f"later/{name}")
        assert run.table("mrr", "all")[name].iloc[-1] == pytest.approx(recorded["test"]["mrr"])
    assert list(neurosym.Pool.load("later/runs").runs) == ["seed-0", "seed-1"]
    assert cli("report", "later/runs").code == cli("report", "later/transfer").code == 0


@pytest.mark.parametrize("name", ["paths", "mined-rules", "hybrid"])
def test_every_kind_of_model_of_format_1_scores_as_it_did(stored, name):
    recorded = neurosym.load_model(name).record["test"]["mrr"]
    assert neurosym.compare("graph", "near", f"./{name}").table("mrr", "all")[name].iloc[-1] == pytest.approx(recorded)


@pytest.mark.parametrize(
    "file",
    ["run/run.json", "run/facts.parquet", "sweep/sweep.json", "model/model.json", "model/weights.safetensors",
     "model/facts.safetensors", "hybrid/rules.lp"],
)  # fmt: skip
def test_a_truncated_file_is_named(stored, cli, file):
    path = Path(file)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    is_model = path.parent.name in ("model", "hybrid")
    result = cli(
        *(["predict", path.parent, "--subject", "e0_0", "--relation", "near"] if is_model else ["report", path.parent])
    )
    assert result.code == 2 and file in result.err


@pytest.mark.parametrize(
    ("file", "load"),
    [("run/run.json", Run.load), ("model/model.json", neurosym.load_model), ("sweep/sweep.json", SweepRun.load)],
)
def test_a_newer_or_hollow_record_is_refused(stored, write, file, load):
    write(file, json.dumps({"format": 99}))
    with pytest.raises(UserError, match=r"has format 99.*Upgrade"):
        load(Path(file).parent)
    write(file, json.dumps({"format": 1}))
    with pytest.raises(UserError, match="missing required field"):
        load(Path(file).parent)


def test_a_full_disk_damages_nothing(stored, monkeypatch, write):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write("other.lp", "transitive(near).")
    before = contents(".")
    monkeypatch.setattr("os.fsync", full)
    for job in (
        lambda: neurosym.compare("graph", training=TINY, out="run", overwrite=True),
        lambda: neurosym.train("graph", training=TINY, out="model", overwrite=True),
        lambda: neurosym.add_rules("other.lp", "near", overwrite=True),
    ):
        with pytest.raises(UserError, match="No space left"):
            job()
    assert contents(".") == before


@pytest.mark.parametrize("moves", range(3))
def test_a_model_that_is_cut_off_while_it_is_replaced_is_whole(stored, monkeypatch, moves):
    new, done, replace = neurosym.train("graph", training=TINY), [], Path.replace

    def dying(path, target):
        if ".neurosym-new" in path.parts and len(done) >= moves:
            raise KeyboardInterrupt
        done.extend([path] * (".neurosym-new" in path.parts))
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        new.save("model")
    assert neurosym.load_model("model").score(new.split.test).tolist() == new.score(new.split.test).tolist()


def test_results_are_safe_when_the_report_fails(graph, monkeypatch):
    monkeypatch.setattr("neurosym.report.page.html", lambda document: 1 / 0)
    with pytest.raises(UserError, match="The results are saved in run"):
        neurosym.compare(graph(), training=TINY, out="run")
    assert Run.load("run").models == [neurosym.load_model("run/models/complex").name]


def test_what_appears_during_the_work_is_not_overwritten(graph, write):
    class Intruder:
        def score(self, triples):
            write("run/run.json", "mine")
            return triples.objects

    with pytest.raises(UserError, match="the results are in run-2"):
        neurosym.compare(graph(), models=Intruder(), out="run")
    assert Path("run/run.json").read_text() == "mine" and Run.load("run-2").models == ["Intruder"]


@pytest.mark.parametrize("command", ["compare", "train", "transfer"])
def test_an_unwritable_out_fails_before_any_work(cli, write, command):
    result = cli(command, "families", "--out", write("file", "") / "below")
    assert result.code == 2 and "cannot be written" in result.err
