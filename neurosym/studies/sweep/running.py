"""Run the trials that a sweep's folder lacks, or estimate how long that would take."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from neurosym.errors import UserError
from neurosym.models.embeddings.devices import one_thread
from neurosym.progress import progress
from neurosym.studies.sweep.results import read_outcome, write_outcome
from neurosym.studies.sweep.trials import Trial, run_trial
from neurosym.studies.sweep.workers import Workers

PROBE_SECONDS = 1.5


def missing(trials: Sequence[Trial], folder: Path | None) -> list[Trial]:
    """Those that are not stored, that failed, or that ran without verdicts because logic had failed."""

    def is_done(trial: Trial) -> bool:
        outcome = folder and read_outcome(folder, trial.key)
        return bool(outcome and "error" not in outcome and outcome.get("had_verdicts", True))

    return [trial for trial in {trial.key: trial for trial in trials}.values() if not is_done(trial)]


def run_trials(trials: Sequence[Trial], folder: Path, workers: Workers) -> None:
    """Logic comes first, since its verdicts divide every model's test facts."""
    done = failed = 0
    with progress("sweep") as advance:
        for is_logic in (True, False):
            chosen = [trial for trial in trials if (trial.learner is None) == is_logic]
            problems = {trial.problem.key for trial in chosen}
            logic = {key: read_outcome(folder, key) or {} for key in problems}
            for trial, outcome in workers.outcomes((trial, logic[trial.problem.key]) for trial in chosen):
                write_outcome(folder, trial.key, trial.labels, outcome)
                done, failed = done + 1, failed + ("error" in outcome)
                advance(done / len(trials), f"{done:,} of {len(trials):,}, {failed:,} failed")


class _SeenEnough(Exception):
    pass


def estimated_seconds(trials: Sequence[Trial], every: Sequence[Trial], folder: Path | None) -> float:
    """On one core. Like trials are those of one model and protocol on about as many facts."""

    def kind(trial: Trial) -> tuple[object, ...]:
        return trial.labels["model"], trial.labels.get("protocol"), len(trial.problem.split.train).bit_length() // 3

    waiting, measured = defaultdict(list), defaultdict(list)
    for trial in trials:
        waiting[kind(trial)].append(trial)
    for trial in every if folder else ():
        if (outcome := folder and read_outcome(folder, trial.key)) and "error" not in outcome:
            measured[kind(trial)].append(outcome["seconds"])
    with progress("estimate") as advance:
        for number, (each, alike) in enumerate(waiting.items()):
            advance(number / len(waiting), "")
            middle = sorted(alike, key=lambda trial: trial.labels.get("rank") or 0)[len(alike) // 2]
            measured[each] = measured[each] or [_probe(middle)]
    return sum(len(alike) * sum(measured[each]) / len(measured[each]) for each, alike in waiting.items())


def _probe(trial: Trial) -> float:
    """Start the trial, and extrapolate from the share that gets done, as though it would never stop early."""
    if trial.learner is None:
        return float(run_trial(trial, {})["seconds"])
    if trial.learner.parts:
        return sum(_probe(replace(trial, learner=part)) for part in trial.learner.parts)
    start, marks = time.monotonic(), []

    def advance(share: float, status: str) -> None:
        marks.append((time.monotonic(), share))
        if marks[-1][0] - marks[0][0] > PROBE_SECONDS and share > marks[0][1]:
            raise _SeenEnough

    try:
        with suppress(UserError), one_thread():
            trial.problem.task(advance).fitted(trial.learner)
    except _SeenEnough:
        return (marks[-1][0] - marks[0][0]) / (marks[-1][1] - marks[0][1])
    return time.monotonic() - start
