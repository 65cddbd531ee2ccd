"""The main job: deduce, train, and measure the gap."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurosym.api.data import Data, load_data
from neurosym.api.entrants import Entrant, Models, ScoreLists, entrants_for
from neurosym.api.reasoning import Rules, theory_for
from neurosym.api.records import data_record, split_record, versions
from neurosym.api.reporting import Names, Run, make_report, names_table
from neurosym.api.training import for_dataset, is_ranked
from neurosym.comparison.bound import Bound, logic_bound
from neurosym.comparison.diagnosis import diagnose
from neurosym.comparison.intervals import differences
from neurosym.comparison.metrics import LOGIC, measure
from neurosym.comparison.results import DETECTED_FILE, FORMAT, REPORT_FILE
from neurosym.comparison.scoring import Examination, Scored
from neurosym.data.dataset import Dataset
from neurosym.data.splits import Split
from neurosym.files import PathLike, check_free
from neurosym.latent.attention import attention_shares
from neurosym.latent.embedding import Embedding
from neurosym.latent.models import MODELS
from neurosym.latent.training import check_trainable, fit
from neurosym.logic.library import RuleFile
from neurosym.logic.solver import CapExceeded
from neurosym.logic.theory import build_theory
from neurosym.mining.patterns import describe, detect, global_rules
from neurosym.progress import progress
from neurosym.settings import Reasoning, Splitting, Training, check_settings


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
    if out is not None:
        check_free(Path(out), overwrite=overwrite, folder=True)
    log = _Log()
    with log.timed("data"):
        dataset = load_data(data)
        parts, training = dataset.split(split, seed), for_dataset(training, dataset)
        entrants = entrants_for(models, {} if scores is None else scores, parts, training.device)
        readable = names_table(names, [*dataset.vocabulary.entities, *dataset.vocabulary.relations])
        log.notes += [*dataset.notes, *_warnings(entrants, parts, training)]
    with log.timed("patterns"):
        patterns = detect(parts.train, reasoning, dataset.share_in_train(split))
    with log.timed(LOGIC):
        bound = _bound(dataset, parts, rules, patterns, reasoning, log)
        examination = Examination(parts, bound.verdicts, is_ranked(parts))
        scored, findings = [examination.of(LOGIC, bound.predictor)], bound.findings
    scored += [_examined(name, entrant, examination, training, seed, log) for name, entrant in entrants.items()]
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
    if out is not None:
        run.save(Path(out))
        make_report(run, out=Path(out) / REPORT_FILE)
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


def _warnings(entrants: dict[str, Entrant | str], parts: Split, training: Training) -> Iterator[str]:
    if any(isinstance(entrant, str) for entrant in entrants.values()):
        check_trainable(parts.train, parts.valid, training)
    elif training.rank or training.time_budget:
        yield "Every model is already trained, so --rank and --time-budget have no effect."
    untrained = parts.test.vocabulary.relations[np.setdiff1d(parts.test.relations, parts.train.relations)]
    if len(untrained):
        yield f"Train has no fact of {', '.join(untrained)}, so a model can only guess there."


def _bound(dataset: Dataset, parts: Split, rules: Rules, patterns: pd.DataFrame, how: Reasoning, log: _Log) -> Bound:
    """By the rules that are given or that came with the data, or else by the global patterns of train."""
    given = theory_for(dataset, rules, how)
    problem = (parts.evidence(how.sees), parts.test.triples, is_ranked(parts), how)

    def by_patterns(chosen: pd.DataFrame) -> Bound:
        log.detected = global_rules(chosen)
        file = RuleFile(DETECTED_FILE, Path(DETECTED_FILE), "file", log.detected)
        return logic_bound(build_theory([file], dataset.vocabulary, how), *problem)

    found = patterns[patterns["scope"] == "global"]
    if given.digests or found.empty:
        bound = logic_bound(given, *problem)
    else:
        log.notes.append(
            f"No rules were given, so logic uses the global patterns detected in train. They are in the run's "
            f"{DETECTED_FILE}; give your own with --rules."
        )
        try:
            bound = by_patterns(found)
        except CapExceeded:
            bound = by_patterns(found[~found["pattern"].isin(["composition", "transitive"])])
            log.notes.append("Composition and transitivity derived too much for logic's caps, and were left out.")
    log.notes += [*bound.theory.notes, *bound.notes]
    return bound


def _examined(
    name: str, entrant: Entrant | str, examination: Examination, how: Training, seed: int, log: _Log
) -> Scored:
    parts = examination.split
    if isinstance(entrant, str):
        with progress(name) as advance:
            fitted = fit(MODELS[entrant], (parts.train, parts.valid), how, seed, advance)
        entrant = Entrant(fitted.embedding, fitted.choices, fitted.notes)
        log.timings[f"train {name}"] = fitted.choices["seconds"]
    with log.timed(f"test {name}"):
        scored = examination.of(name, entrant.predictor, diagnosed=True, ranks=entrant.ranks)
    log.models[name] = entrant.record | {"threshold": scored.threshold}
    log.notes += [f"{name} {note}" for note in entrant.notes]
    log.caveats += [f"{name} {caveat}" for caveat in entrant.caveats]
    if not isinstance(entrant.predictor, Embedding) and examination.near_chance(scored.facts):
        log.caveats.append(f"{name} is near chance or below it. Higher scores must mean more likely: negate distances.")
    if isinstance(entrant.predictor, Embedding) and (shares := attention_shares(entrant.predictor, parts.train)):
        log.attention[name] = shares
    return scored
