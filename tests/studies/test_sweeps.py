import asyncio
import json
import random
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from distributed.cli import dask_worker

import neurosym
from neurosym import Splitting, SweepRun, Training, UserError
from neurosym.data.splits import fold_of
from neurosym.studies.sweep.command import _planned
from neurosym.studies.sweep.grid import read_grid
from neurosym.studies.sweep.workers import default_workers

GRID = """
data = "properties/symmetric"
p = [0.4, 0.8]
models = ["distmult", "cp"]
ranks = [2, 4, 8]
epochs = 100
runs = 2
"""
TRIALS = 4 + 24
PAPER = Path(__file__).parents[2] / "experiments" / "paper"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "grid.toml").write_text(GRID)
    return neurosym.run_sweep(folder / "grid.toml", folder / "out", workers=1), folder


def stored(folder):
    return {path.name: path.read_bytes() for path in Path(folder, "trials").glob("*.json")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def at_a_random_moment(folder):
    wanted = random.randint(2, TRIALS - 12)
    wait_for(lambda: len(stored(folder)) >= wanted)
    time.sleep(random.random() / 10)


def assert_equal_to(undisturbed, run):
    pd.testing.assert_frame_equal(run.trials.drop(columns="seconds"), undisturbed[0].trials.drop(columns="seconds"))
    pd.testing.assert_frame_equal(run.metrics, undisturbed[0].metrics, check_exact=True)


def test_a_trial_is_what_compare_measures(undisturbed):
    trials = undisturbed[0].trials.query("p == 0.4 and run == 1")
    run = neurosym.compare(
        "properties/symmetric",
        models="cp",
        split=Splitting("random", 0.4),
        seed=1,
        training=Training(rank=4, epochs=100),
    )
    found = trials.query("model == 'logic' or (model == 'cp' and rank == 4)")["test"]
    assert found.tolist() == pytest.approx(run.table()[["logic", "cp"]].iloc[-1].tolist(), abs=1e-3)


def test_validation_alone_chooses(undisturbed):
    run = SweepRun.load(undisturbed[1] / "out")
    run.trials["valid"] = (run.trials["rank"] == 4).astype(float)
    expected = run.trials.query("rank == 4").groupby(["p", "model"], sort=False)["test"].mean()
    assert run.table().query("model != 'logic'")["mean"].tolist() == pytest.approx(expected.tolist())
    assert (run.trials.query("rank == 8")["test"].to_numpy() > run.trials.query("rank == 4")["test"].to_numpy()).any()


def test_the_report(undisturbed, cli):
    folder = undisturbed[1] / "out"
    assert cli("report", folder, "--format", "png", "--out", "charts").code == 0
    assert {path.stem for path in Path("charts").iterdir()} == {
        f"{x}-properties-symmetric-random" for x in ("rank", "p")
    }
    assert "24 of 24 trials are done, on 4 splits" in cli("report", folder, "--format", "markdown").out
    assert (
        "All of them are already done" in cli("sweep", undisturbed[1] / "grid.toml", "--out", folder, "--dry-run").out
    )


def test_a_dry_run_writes_nothing(write, cli):
    result = cli("sweep", write("grid.toml", GRID), "--out", "out", "--dry-run")
    assert "24 trials of models and 4 of logic" in result.out and "28 still to run: about" in result.out
    assert not Path("out").exists()


def test_only_what_changed_or_failed_runs_again(write, graph):
    data, rules = graph(), write("near.lp", "symmetric(near).")
    grid = 'data = "graph"\nrules = "near.lp"\nmodels = "cp"\nepochs = 1\nranks = [2]\n'

    def missing(text):
        return neurosym.estimate_sweep(write("grid.toml", text), "out").missing

    first = neurosym.run_sweep(write("grid.toml", grid + 'protocol = ["paper", "fast"]'), "out", workers=1)
    assert first.trials["status"].tolist() == ["done", "failed", "done"]
    assert "needs false facts" in first.failed["error"].iloc[0]
    assert [missing(grid), missing(grid + 'protocol = "paper"'), missing(grid.replace("[2]", "[2, 3]"))] == [0, 1, 1]
    write(rules, "transitive(near).")
    assert missing(grid) == 2
    write(rules, "symmetric(near).")
    write(data / "valid.txt", "e0_0\tnext\te5_0\n")
    assert missing(grid) == 2


def test_a_killed_sweep_loses_nothing(undisturbed, write):
    command = [sys.executable, "-m", "neurosym", "sweep", write("grid.toml", GRID), "--out", "out", "--workers", "2"]
    process = psutil.Popen(command, stderr=subprocess.DEVNULL)
    at_a_random_moment("out")
    children = process.children()
    process.kill()
    process.wait()
    wait_for(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))
    before = stored("out")
    assert "have not run yet" in repr(SweepRun.load("out"))
    with ThreadPoolExecutor() as background:
        resumed = background.submit(neurosym.run_sweep, "grid.toml", "out", workers=2)
        wait_for(lambda: len(stored("out")) > len(before))
        next(child for child in psutil.Process().children() if "popen_loky" in " ".join(child.cmdline())).kill()
    assert before.items() <= stored("out").items()
    assert resumed.result().record["ran"] == TRIALS - len(before)
    assert_equal_to(undisturbed, resumed.result())


@pytest.fixture
def cluster():
    """A scheduler and two workers on loopback, in a folder that holds none of the sweep's files."""
    Path("far").mkdir()

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        return subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0"], cwd="far", stderr=subprocess.DEVNULL)

    processes, file = [start("scheduler", "--port", "0", "--scheduler-file", "s.json")], Path("far/s.json")
    try:
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        processes += [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_survives_the_death_of_a_worker(undisturbed, write, cluster):
    address, workers = cluster
    with ThreadPoolExecutor() as background:
        running = background.submit(neurosym.run_sweep, write("grid.toml", GRID), "out", scheduler=address)
        at_a_random_moment("out")
        workers[0].kill()
    assert_equal_to(undisturbed, running.result())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRID + "rank = 3", 'grid.toml:8: unknown key "rank". Did you mean "ranks"'),
        (GRID + "[[grid]]\nlambda = 3", 'grid.toml:9: unknown key "lambda". Did you mean "penalty"'),
        (GRID + 'rate = "0,1"', "grid.toml:8: rate takes a number"),
        (GRID + "protocol = “paper”", "grid.toml:8: .* straight quotes"),
        (GRID.replace("runs = 2", "seeds = 2"), r"seeds = \[2\]"),
        (GRID + '[[grid]]\ndata = ""', 'unknown data set ""'),
        (GRID + "folds = 10", "neither splits nor p"),
        (GRID.replace("cp", "rescale"), 'Did you mean "rescal"'),
        (GRID.replace("runs = 2", "runs = 100000"), "1,200,000 trials"),
        ("", "names no data"),
    ],
)
def test_mistakes_are_named(write, text, message):
    with pytest.raises(UserError, match=message):
        neurosym.run_sweep(write("grid.toml", text), "out")
    assert not Path("out").exists()


def test_a_foreign_folder_is_left_alone(write):
    write("out/report.html", "mine")
    with pytest.raises(UserError, match="already exists"):
        neurosym.run_sweep(write("grid.toml", GRID), "out")


def test_folds_test_each_fact_once(families):
    splits = [fold_of(families.facts, 10, number) for number in range(10)]
    assert sorted(key for split in splits for key in split.test.keys) == sorted(families.facts.keys)
    assert {split.test.labels.sum() for split in splits} <= {families.facts.labels.sum() // 10 + n for n in (0, 1)}
    assert not any(split.test.among(part).any() for split in splits for part in (split.train, split.valid))


def test_the_papers_grid_has_its_size():
    grids = [read_grid(PAPER / f"{name}.toml", ()) for name in ("properties", "joint", "families")]
    assert [len(grid.combinations) for grid in grids] == [settings * 6 * 10 * 10 for settings in (13, 4, 13)]


def test_a_cap_counts_only_where_it_can_change_the_rules(write, graph):
    def key(text):
        return _planned(write("grid.toml", f'data = "{graph()}"\nmodels = "cp"\n{text}'), ()).trials[0].key

    assert key("logic_timeout = 1") != key("logic_timeout = 2")
    assert key('rules = "family"\nlogic_timeout = 1') == key('rules = "family"\nlogic_timeout = 2')


@pytest.mark.parametrize(("device", "trains_on", "workers"), [("auto", "cpu", 8), ("cuda", "cuda", 1)])
def test_workers_do_not_crowd_onto_the_gpu(write, monkeypatch, device, trains_on, workers):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("loky.cpu_count", lambda: 8)
    trials = _planned(write("grid.toml", f'{GRID}device = "{device}"'), ()).trials
    assert default_workers(trials) == workers
    assert trials[-1].learner.device == trains_on


def test_the_documented_dask_command_gives_each_core_a_worker_of_one_thread(monkeypatch):
    started = []

    def nanny(*arguments, nthreads, **options):
        started.append(nthreads)
        return asyncio.sleep(0)

    monkeypatch.setattr(dask_worker, "Nanny", nanny)
    monkeypatch.setattr(dask_worker, "CPU_COUNT", 16)
    [command] = re.findall(r"^dask worker (.*)", (PAPER.parents[1] / "docs/sweeps.md").read_text("utf-8"), re.MULTILINE)
    CliRunner().invoke(dask_worker.main, command.replace("HOST", "127.0.0.1").split())
    assert started == [1] * 16
