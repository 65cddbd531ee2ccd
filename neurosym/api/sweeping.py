"""Grids of trials, resumable, on local cores or a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

from neurosym.api.data import load_data
from neurosym.api.reasoning import given_rules
from neurosym.api.records import versions
from neurosym.api.reporting import write_report
from neurosym.api.runs import SweepRun
from neurosym.api.training import for_dataset
from neurosym.comparison.results import REPORT_FILE
from neurosym.comparison.sweeps import FORMAT, RECORD_FILE, TRIALS_FOLDER
from neurosym.data.dataset import Dataset
from neurosym.data.splits import fold_of
from neurosym.data.writing import inert_csv
from neurosym.errors import UserError
from neurosym.files import PathLike, read_record, remove_scratch, replacing, write_record, write_text
from neurosym.logic.given import GivenRules
from neurosym.outputs import OutputFolder, output_folder
from neurosym.predictors.fitting import Lesson
from neurosym.predictors.names import added_models, model_name
from neurosym.settings import HYBRID, LOGIC, MINED_RULES, PATHS, Reasoning, Training, check_range
from neurosym.sweep.grid import GIVEN, TRAINING_KEYS, Grid, Setting, read_grid
from neurosym.sweep.running import estimated_seconds, missing, run_trials
from neurosym.sweep.trials import Problem, Trial
from neurosym.sweep.workers import cluster_workers, default_workers, local_workers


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
        return _swept(file, variants, workers, scheduler, output, overwrite)


def _swept(
    file: PathLike,
    variants: Sequence[str],
    workers: int | None,
    scheduler: str | None,
    output: OutputFolder,
    overwrite: bool,
) -> SweepRun:
    folder = output.path
    if (is_resumed := folder / RECORD_FILE in output.earlier) and not overwrite:
        read_record(folder / RECORD_FILE, "sweep", FORMAT)
    remove_scratch(folder / TRIALS_FOLDER)
    output.check_free(overwrite or is_resumed)
    grid, trials, notes, inputs = _planned(file, variants)
    output.protect([RECORD_FILE, REPORT_FILE, "table.csv", "trials.parquet", "metrics.parquet"], inputs)
    waiting = missing(trials, folder)
    rules = list(dict.fromkeys(file.name for trial in trials for file in trial.problem.given.files))
    plan = [{"key": trial.key, **trial.labels} for trial in trials]
    record = {
        "format": FORMAT,
        "title": grid.title,
        "rules": rules,
        "notes": notes,
        "versions": versions(),
        "trials": plan,
    }
    number = workers or default_workers(waiting)
    with cluster_workers(scheduler) if scheduler and waiting else local_workers(number) as pool:
        output.earlier -= set(folder.glob(f"{TRIALS_FOLDER}/*"))
        with output.replacing() as scratch:
            write_record(scratch / RECORD_FILE, record, compact=True)
        run_trials(waiting, folder, pool)
    results = SweepRun.load(folder)
    write_text(folder / "table.csv", inert_csv(results.table()))
    for name, frame in (("trials", results.trials), ("metrics", results.metrics)):
        with replacing(folder / f"{name}.parquet") as scratch:
            frame.to_parquet(scratch, index=False)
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
    folder, (_, trials, _, _) = None if out is None else Path(out), _planned(file, variants)
    waiting, splits = missing(trials, folder), len({trial.problem.key for trial in trials})
    number = workers or default_workers(waiting)
    seconds = estimated_seconds(waiting, trials, folder) / max(min(number, len(waiting)), 1)
    return Estimate(len({trial.key for trial in trials}) - splits, splits, len(waiting), seconds, number)


def _check_workers(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and scheduler:
        raise UserError("--workers counts local processes. With --scheduler, start workers by `dask worker`.")
    check_range("--workers", 1 if workers is None else workers, 1, 1024)


def _planned(file: PathLike, variants: Sequence[str]) -> tuple[Grid, list[Trial], list[str], list[Path]]:
    grid = read_grid(Path(file), [variants] if isinstance(variants, str) else variants)
    try:
        datasets = {
            name: load_data(name, grid.columns) for name in dict.fromkeys(each[0].data for each in grid.combinations)
        }
        trials = list({(trial.key, *trial.labels.values()): trial for trial in _trials(grid, datasets)}.values())
    except UserError as error:
        raise UserError(f"{file}: {error}") from error
    notes = [f"{name}: {note}" for name, dataset in datasets.items() for note in dataset.notes]
    inputs = {Path(file), *(path for dataset in datasets.values() for path in dataset.files)}
    inputs |= {path for trial in trials for path in trial.problem.given.paths}
    inputs |= {Path(how.rule_file) for *_, how in grid.combinations if how.rule_file}
    return grid, trials, notes, list(inputs)


def _trials(grid: Grid, datasets: dict[str, Dataset]) -> Iterator[Trial]:
    """Each split's logic, and then its models."""
    logics = list(dict.fromkeys((each[0].rules, each[0].reasoning) for each in grid.combinations))
    rules_of = cache(lambda data, rules, reasoning: _checked_rules(datasets[data], rules, reasoning))
    lesson_of = cache(Lesson.of)

    @cache
    def logic_of(setting: Setting) -> Trial:
        dataset, folds = datasets[setting.data], setting.folds
        how, share = dataset.splitting(setting.splitting), dataset.share_in_train(setting.splitting)
        split = fold_of(dataset.facts, folds, setting.run) if folds else dataset.split(how, setting.run)
        kind = f"{folds} folds" if folds else GIVEN if how is None else " ".join((how.kind, *how.evidence))
        labels = {
            "data": setting.data,
            "split": kind,
            "p": (folds - 2) / folds if folds else how and how.train_fraction,
            "logic": logics.index((setting.rules, setting.reasoning)) + 1,
            "run": setting.run,
        }
        given = rules_of(setting.data, setting.rules, setting.reasoning)
        problem = Problem(split, given, (folds - 2) / folds if folds else share)
        return Trial(labels | {"model": LOGIC, "rank": None}, problem, None)

    for setting, model, how in grid.combinations:
        logic, name = logic_of(setting), model_name(model)
        how = _that_apply(how, name)
        changed = {
            key: value for key, value in asdict(how).items() if key in TRAINING_KEYS and value != getattr(Training, key)
        }
        lesson = lesson_of(for_dataset(how, datasets[setting.data]), setting.run, logic.problem.given)
        yield logic
        yield Trial(
            logic.labels | {"model": name, "rank": how.rank} | changed,
            logic.problem,
            lesson,
            added_models(name, how.base.lower()),
        )


def _checked_rules(dataset: Dataset, rules: tuple[str, ...], reasoning: Reasoning) -> GivenRules:
    given = given_rules(dataset, rules, reasoning)
    given.theory(dataset.vocabulary)
    return given


def _that_apply(how: Training, model: str) -> Training:
    """Without the settings that the model ignores, so that it is not run again for each."""
    if model == MINED_RULES:
        return Training(time_budget=how.time_budget, max_length=how.max_length, rule_file=how.rule_file)
    if model == PATHS:
        return replace(
            how, protocol="fast", batches=None, optimiser=None, negatives=None, base=Training.base, rule_file=None
        )
    return how if model == HYBRID else replace(how, max_length=None, base=Training.base, rule_file=None)
