"""The main job: deduce, train, and measure the gap."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from neurosym.api.data import Data, load_data
from neurosym.api.entrants import Entrant, Models, ScoreLists, entrants_for
from neurosym.api.reasoning import Rules, given_rules
from neurosym.api.records import data_record, leak_cautions, split_record, versions
from neurosym.api.reporting import Names, files_among, model_files, names_table, write_report
from neurosym.api.runs import Run
from neurosym.api.training import for_dataset, model_record, trained_model
from neurosym.comparison.diagnosis import diagnose
from neurosym.comparison.intervals import differences
from neurosym.comparison.metrics import measure
from neurosym.comparison.results import DETECTED_FILE, FORMAT
from neurosym.comparison.scoring import Examination, Scored
from neurosym.files import PathLike
from neurosym.latent.attention import attention_shares
from neurosym.latent.embedding import Embedding
from neurosym.manifests import MODELS_FOLDER, written_files
from neurosym.mining.patterns import describe, detect
from neurosym.outputs import OutputFolder, output_folder
from neurosym.predictors.fitting import Fitter, Lesson
from neurosym.predictors.logic import reasoned
from neurosym.predictors.storage import TrainedModel
from neurosym.progress import progress
from neurosym.settings import LOGIC, MINED_RULES, Reasoning, Splitting, Training, check_settings


def compare(
    data: Data,
    rules: Rules = (),
    models: Models = (),
    *,
    scores: ScoreLists | None = None,
    names: Names | None = None,
    split: Splitting | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    training: Training = Training(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Run:
    """Compare what the models learn with what follows from the rules. With `out`, also write the run folder."""
    check_settings(seed, split=split, reasoning=reasoning, training=training)
    with output_folder(out) as output:
        if output:
            output.check_free(overwrite)
        return _compared(data, rules, models, scores, names, split, seed, reasoning, training, output)


def _compared(
    data: Data,
    rules: Rules,
    models: Models,
    scores: ScoreLists | None,
    names: Names | None,
    split: Splitting | None,
    seed: int,
    reasoning: Reasoning,
    training: Training,
    output: OutputFolder | None,
) -> Run:
    log = _Log()
    with log.timed("data"):
        dataset = load_data(data)
        parts, training = dataset.split(split, seed), for_dataset(training, dataset)
        entrants = entrants_for(models, {} if scores is None else scores, parts, training)
        given = given_rules(dataset, rules, reasoning)
        is_training = any(isinstance(entrant, str) for entrant in entrants.values())
        fitter = Fitter(parts.train, parts.valid, Lesson.of(training, seed, given)) if is_training else None
        log.caveats += leak_cautions(dataset, [*given.files, fitter.lesson.weighted if fitter else None])
        readable = names_table(names, [*dataset.vocabulary.entities, *dataset.vocabulary.relations])
        log.notes += [*dataset.notes, *dataset.untrained(parts), *_warnings(entrants.values(), training)]
    to_train = list(dict.fromkeys(entrant for entrant in entrants.values() if isinstance(entrant, str)))
    if output:
        inputs = [*dataset.files, *given.paths, *model_files(models)]
        inputs += files_among(names, training.rule_file, *(scores or {}).values())
        written = [f"{MODELS_FOLDER}/{name}/{file}" for name in to_train for file in TrainedModel.file_names(name)]
        output.protect([*Run.file_names(), *written, *([] if given.files else [DETECTED_FILE])], inputs)
    with log.timed("patterns"):
        patterns = detect(parts.train, reasoning, dataset.share_in_train(split))
    with log.timed(LOGIC):
        logic = reasoned(given, parts, lambda: patterns)
        bound, log.detected, log.notes = logic.bound, logic.detected, [*log.notes, *logic.notes]
        examination = Examination(parts, bound.verdicts)
        scored, findings = [examination.of(LOGIC, bound.predictor)], bound.findings
    trained = []
    for name in to_train:
        assert fitter
        trained.append(trained_model(model_record(name, dataset, parts, split, seed, fitter.lesson), parts, fitter))
        if output:
            trained[-1].save(output.models / name)
    scored += [_examined(name, entrant, examination, fitter, log) for name, entrant in entrants.items()]
    with log.timed("proofs"):
        facts = pd.concat([each.facts for each in scored], ignore_index=True)
        found = diagnose(bound, facts, pd.concat([each.rivals for each in scored], ignore_index=True))
    with log.timed("metrics"):
        facts = found.facts.assign(patterns=found.facts["relation"].map(describe(patterns)))
        metrics, compared = measure(facts), differences(facts)
    theory = bound.theory
    record = {
        "format": FORMAT,
        "data": data_record(dataset, parts),
        "split": split_record(dataset, split),
        "seed": seed,
        "rules": {"files": dict(theory.digests), "estimate": theory.estimate, "can_deny": bound.can_deny},
        "diagnosed_whole": not found.notes,
        "reasoning": asdict(reasoning),
        "training": asdict(training),
        "findings": findings.record(),
        "versions": versions(),
        **asdict(log),
        "notes": log.notes + found.notes,
    }
    run = Run(record, metrics, facts, compared, patterns, found.proofs, found.rivals, found.contradictions, readable)
    if output:
        output.earlier |= set(written_files(output.path)) & set(output.models.glob("*/*"))
        with output.replacing() as scratch:
            run.write(scratch)
            for model in trained:
                model.write(scratch / MODELS_FOLDER / model.name)
        write_report(run, output.path)
    return run


@dataclass
class _Log:
    """The parts of run.json that grow as the work goes on."""

    detected: str | None = None
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    attention: dict[str, Any] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        start = time.monotonic()
        with progress(step, measured=False):
            yield
        self.timings[step] = round(time.monotonic() - start, 3)


def _warnings(entrants: Collection[Entrant | str], training: Training) -> Iterator[str]:
    if not any(isinstance(entrant, str) for entrant in entrants) and (training.rank or training.time_budget):
        yield "Every model is already trained, so --rank and --time-budget have no effect."
    if training.rule_file and MINED_RULES not in entrants:
        yield "--rule-file has no effect without --model mined-rules or hybrid."


def _examined(name: str, entrant: Entrant | str, examination: Examination, fitter: Fitter | None, log: _Log) -> Scored:
    parts = examination.split
    if isinstance(entrant, str):
        assert fitter
        fitted = fitter.fitted(entrant)
        entrant = Entrant(fitted.predictor, fitted.choices, fitted.notes)
        log.timings[f"train {name}"] = fitted.choices["seconds"]
    with log.timed(f"test {name}"):
        scored = examination.of(name, entrant.predictor, diagnosed=True, ranks=entrant.ranks)
    log.models[name] = entrant.record | {"threshold": scored.threshold}
    log.notes += [f"{name} {note}" for note in entrant.notes]
    log.caveats += [f"{name} {caveat}" for caveat in entrant.caveats]
    if "regime" not in entrant.record and examination.near_chance(scored.facts):
        log.caveats.append(
            f"{name} is near chance or below it. It may be undertrained; if its scores are distances, negate them."
        )
    if isinstance(entrant.predictor, Embedding) and (shares := attention_shares(entrant.predictor, parts.train)):
        log.attention[name] = shares
    return scored
