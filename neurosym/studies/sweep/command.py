"""Grids of trials, resumable, on local cores or a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from neurosym.catalogue import load_data
from neurosym.data.dataset import Dataset
from neurosym.data.formats.writing import inert_csv, write_table
from neurosym.data.splits import fold_of
from neurosym.errors import UserError
from neurosym.evaluation.evaluate import Evaluator
from neurosym.evaluation.learner import Learner
from neurosym.models.bound import found_rules
from neurosym.models.registry import named_learner
from neurosym.reasoning.given import GivenRules
from neurosym.reasoning.splitting import Splitter
from neurosym.settings import LOGIC, Device, Reasoning, Splitting, Training, check_range
from neurosym.storage.files import PathLike, remove_scratch, write_text
from neurosym.storage.manifests import SWEEP_FILES, TRIALS_FOLDER
from neurosym.storage.migrations import SWEEP_FILE
from neurosym.storage.outputs import output_folder
from neurosym.storage.records import read_record, versions, write_record
from neurosym.studies.experiment import for_dataset
from neurosym.studies.reporting import write_report
from neurosym.studies.sweep.grid import GIVEN, TRAINING_KEYS, Grid, Setting, read_grid
from neurosym.studies.sweep.results import StoredSweep, SweepRun
from neurosym.studies.sweep.running import estimated_seconds, missing, run_trials
from neurosym.studies.sweep.trials import Problem, Trial
from neurosym.studies.sweep.workers import cluster_workers, default_workers, local_workers


def run_sweep(
    file: PathLike,
    out: PathLike,
    *,
    variants: Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> SweepRun:
    """Run the trials of a sweep file that `out` does not hold yet, and write its tables and its report."""
    _check_workers(workers, scheduler)
    with output_folder(out) as output:
        assert output
        folder = output.path
        if (is_resumed := folder / SWEEP_FILE in output.earlier) and not overwrite:
            read_record(folder / SWEEP_FILE, "sweep", StoredSweep)
        remove_scratch(folder / TRIALS_FOLDER)
        output.check_free(overwrite or is_resumed)
        plan = _planned(Path(file), variants)
        output.protect(SWEEP_FILES, plan.inputs)
        output.earlier -= set(folder.glob(f"{TRIALS_FOLDER}/*"))
        waiting = missing(plan.trials, folder)
        number = workers or default_workers(waiting)
        with cluster_workers(scheduler) if scheduler and waiting else local_workers(number) as pool:
            with output.replacing() as scratch:
                write_record(scratch / SWEEP_FILE, plan.record, compact=True)
            run_trials(waiting, folder, pool)
        results = SweepRun.load(folder)
        write_text(folder / "table.csv", inert_csv(results.table()))
        write_table(results.trials, folder / "trials.parquet")
        write_table(results.metrics, folder / "metrics.parquet")
        write_report(results, folder)
    results.record["ran"] = len(waiting)
    return results


@dataclass(frozen=True)
class Estimate:
    trials: int
    """Of models."""
    splits: int
    """Logic runs once for each."""
    missing: int
    """Of both."""
    seconds: float
    workers: int


def estimate_sweep(
    file: PathLike, out: PathLike | None = None, *, variants: Sequence[str] = (), workers: int | None = None
) -> Estimate:
    """Count the trials, and estimate the time for those that `out` lacks. Nothing is written."""
    _check_workers(workers, None)
    folder, trials = None if out is None else Path(out), _planned(Path(file), variants).trials
    waiting, splits = missing(trials, folder), len({trial.problem.key for trial in trials})
    number = workers or default_workers(waiting)
    seconds = estimated_seconds(waiting, trials, folder) / max(min(number, len(waiting)), 1)
    return Estimate(len({trial.key for trial in trials}) - splits, splits, len(waiting), seconds, number)


def _check_workers(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and scheduler:
        raise UserError(
            "--workers counts local processes. With --scheduler, leave it out and start workers with `dask worker`."
        )
    check_range("--workers", 1 if workers is None else workers, 1, 1024)


@dataclass(frozen=True, eq=False)
class _Plan:
    trials: list[Trial]
    record: StoredSweep
    inputs: list[Path]


def _planned(file: Path, variants: Sequence[str]) -> _Plan:
    grid = read_grid(file, [variants] if isinstance(variants, str) else variants)
    try:
        names = dict.fromkeys(setting.data for setting, _, _ in grid.combinations)
        datasets = {name: load_data(name, grid.columns, types=grid.types) for name in names}
        trials = list({(trial.key, *trial.labels.values()): trial for trial in _trials(grid, datasets)}.values())
    except UserError as error:
        raise UserError(f"{file}: {error}") from error
    rules = dict.fromkeys(rule_file for trial in trials for rule_file in trial.problem.given.files)
    record: StoredSweep = {
        "format": 1,
        "title": grid.title,
        "entailed_filter": True,
        "rules": [rule_file.name for rule_file in rules],
        "notes": [f"{name}: {note}" for name, dataset in datasets.items() for note in dataset.notes],
        "versions": versions(),
        "trials": [{"key": trial.key, **trial.labels} for trial in trials],
    }
    inputs = [file, *(each.path for each in rules), *(path for each in datasets.values() for path in each.files)]
    return _Plan(trials, record, inputs + [Path(how.rule_file) for *_, how in grid.combinations if how.rule_file])


def _split_name(how: Splitting) -> str:
    return f"derived to depth {how.train_depth}" if how.train_depth else " ".join((how.kind, *how.evidence))


def _trials(grid: Grid, datasets: dict[str, Dataset]) -> Iterator[Trial]:
    """Each split's logic, and then its models."""
    logics = list(dict.fromkeys((setting.rules, setting.reasoning) for setting, _, _ in grid.combinations))
    sample_sizes = {setting.test_facts for setting, _, _ in grid.combinations}

    @cache
    def rules_of(data: str, rules: tuple[str, ...], reasoning: Reasoning) -> GivenRules:
        given = GivenRules.of(datasets[data], rules, reasoning)
        given.theory(datasets[data].vocabulary)  # a faulty rule file fails before any trial
        return given

    @cache
    def splitter_of(data: str, given: GivenRules) -> Splitter:
        return Splitter(datasets[data], given, found_rules)

    @cache
    def learner_of(model: str, how: Training, given: GivenRules) -> Learner:
        device: Device = (
            "cuda" if how.device == "cuda" else "cpu"
        )  # left to choose, all workers would crowd onto one GPU
        return named_learner(model).configured(replace(how, device=device), given)

    @cache
    def logic_of(setting: Setting) -> Trial:
        dataset, folds = datasets[setting.data], setting.folds
        how, given = dataset.splitting(setting.splitting), rules_of(setting.data, setting.rules, setting.reasoning)
        p: float | None
        if folds:
            split = fold_of(dataset.facts, folds, setting.run)
            problem = Problem(split, given, (folds - 2) / folds, setting.run, setting.test_facts)
            kind, p = f"{folds} folds", problem.share_in_train
        else:
            split = splitter_of(setting.data, given).split(how, setting.run)
            problem = Problem(split, given, dataset.share_in_train(how), setting.run, setting.test_facts)
            kind, p = (_split_name(how), how.train_fraction) if how else (GIVEN, None)
        if len(sample_sizes) > 1 and setting.test_facts:  # so that no table pools them
            kind += f", {setting.test_facts} ranked"
        Evaluator(problem.split).refuse_leaks(given.origins)
        number = logics.index((setting.rules, setting.reasoning)) + 1
        labels = {"data": setting.data, "split": kind, "p": p, "logic": number, "run": setting.run}
        if premises := problem.split.premises:
            labels["examples"] = len(problem.split.train) - len(premises)
        return Trial(labels | {"model": LOGIC, "rank": None}, problem, None)

    for setting, model, how in grid.combinations:
        logic = logic_of(setting)
        learner = learner_of(model, for_dataset(how, datasets[setting.data]), logic.problem.given)
        Evaluator(logic.problem.split).refuse_leaks(learner.exposures)
        heeded = {key: getattr(how, key) for key in ("rank", *TRAINING_KEYS) if key in learner.settings}
        changed = {key: value for key, value in heeded.items() if value != getattr(Training, key)}
        yield logic
        yield Trial(logic.labels | {"model": learner.name} | changed, logic.problem, learner)
