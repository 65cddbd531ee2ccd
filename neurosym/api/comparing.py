"""The main job: deduce, train, and measure the gap."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from neurosym.api.data import Data, load_data
from neurosym.api.reasoning import Rules, theory_for
from neurosym.api.records import data_record, split_record, versions
from neurosym.api.reporting import make_report
from neurosym.api.training import for_dataset, is_ranked, model_name
from neurosym.comparison.bound import logic_bound
from neurosym.comparison.metrics import LOGIC, measure
from neurosym.comparison.run import FORMAT, REPORT_FILE, Run
from neurosym.comparison.scoring import Examination
from neurosym.data.facts import Facts
from neurosym.data.splits import Split
from neurosym.errors import UserError, count
from neurosym.files import PathLike, check_free
from neurosym.latent.models import MODELS
from neurosym.latent.storage import TrainedModel
from neurosym.latent.training import Fitted, check_trainable, fit, is_labelled
from neurosym.progress import progress
from neurosym.settings import Device, Reasoning, Splitting, Training, check_settings

PAPER_MODELS = ("cp", "rescal", "transe", "f", "distmult", "complex")
SMALL = 250_000  # training facts: up to this many labelled ones, all six models are trained by default

ModelChoice = PathLike | TrainedModel


def compare(
    data: Data,
    rules: Rules = (),
    models: ModelChoice | Sequence[ModelChoice] = (),
    *,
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
    timings: dict[str, float] = {}
    with _timed(timings, "data"):
        dataset = load_data(data)
        parts, training = dataset.split(split, seed), for_dataset(training, dataset)
        entrants = _entrants(models, parts, training.device)
    if None in entrants.values():
        check_trainable(parts.train, parts.valid, training)
    with _timed(timings, LOGIC), progress(LOGIC, measured=False):
        theory, ranked = theory_for(dataset, rules, reasoning), is_ranked(parts)
        bound = logic_bound(theory, parts.evidence(reasoning.sees), parts.test.triples, ranked, reasoning)
        examination = Examination(parts, bound.verdicts, ranked)
        scored = [examination.of(LOGIC, bound.predictor)]
    choices, notes = {}, [*dataset.notes, *theory.notes, *bound.notes]
    if untrained := sorted(set(parts.test.frame()["relation"]) - set(parts.train.frame()["relation"])):
        notes.append(f"Train has no fact of {', '.join(untrained)}, so a model can only guess there.")
    if None not in entrants.values() and (training.rank or training.time_budget):
        notes.append("Every model is already trained, so --rank and --time-budget have no effect.")
    for name, fitted in entrants.items():
        with _timed(timings, f"train {name}"), progress(name) as advance:
            fitted = fitted or fit(MODELS[name], (parts.train, parts.valid), training, seed, advance)
        with _timed(timings, f"test {name}"), progress(name, measured=False):
            scored.append(examination.of(name, fitted.embedding))
        choices[name] = fitted.choices
        notes += [f"{name} {note}" for note in fitted.notes]
    record = {
        "format": FORMAT,
        "data": data_record(dataset, parts),
        "split": split_record(dataset, split),
        "seed": seed,
        "rules": {"files": dict(theory.digests), "estimate": theory.estimate},
        "reasoning": asdict(reasoning),
        "training": asdict(training),
        "models": choices,
        "findings": bound.findings.record(),
        "notes": notes,
        "versions": versions(),
        "timings": timings,
    }
    facts = pd.concat(scored, ignore_index=True)
    run = Run(record, measure(facts), facts)
    if out is not None:
        run.save(Path(out))
        make_report(run, out=Path(out) / REPORT_FILE)
    return run


def _entrants(models: ModelChoice | Sequence[ModelChoice], split: Split, device: Device) -> dict[str, Fitted | None]:
    """By predictor name: a model that is already trained, or None for one to train."""
    chosen = list(dict.fromkeys([models] if isinstance(models, str | os.PathLike | TrainedModel) else models))
    if not chosen:
        small = is_labelled(split.train, split.valid) and len(split.train) <= SMALL
        return dict.fromkeys(PAPER_MODELS if small else ["complex"])
    names = [m for m in chosen if isinstance(m, str) and (m in MODELS or not (os.sep in m or Path(m).exists()))]
    entrants: dict[str, Fitted | None] = dict.fromkeys(map(model_name, names))
    for choice in chosen:
        if choice not in names:
            trained = choice if isinstance(choice, TrainedModel) else TrainedModel.load(choice, device)
            source = trained.name if isinstance(choice, TrainedModel) else str(choice)
            spellings = [trained.name, *(f"{trained.name} ({number})" for number in range(2, len(chosen) + 2))]
            entrants[next(name for name in spellings if name not in entrants)] = _reused(trained, source, split)
    return entrants


def _reused(trained: TrainedModel, source: str, split: Split) -> Fitted:
    test = split.test.over(trained.embedding.vocabulary)
    matched = test[(test.ids >= 0).all(axis=1)]
    if not len(matched):
        raise UserError(f"{source}: this model knows the labels of no test fact. Was it trained on other data?")
    if seen := int(matched.among(Facts.join([trained.split.train, trained.split.valid])).sum()):
        raise UserError(
            f"{source}: this model was trained or tuned on {count(seen, 'fact')} of the test set. Give compare the "
            f"data, --split, --train-fraction and --seed ({trained.record['seed']}) that it was trained with."
        )
    notes = list(trained.record["notes"])
    if unmatched := len(test) - len(matched):
        notes.append(f"lacks a label of {count(unmatched, 'test fact')}, which get its lowest score.")
    if not split.train.among(trained.split.train.over(split.train.vocabulary)).all() or len(split.train) != len(
        trained.split.train
    ):
        notes.append("was trained on other facts than this train set, which logic sees.")
    return Fitted(
        trained.embedding,
        trained.record["choices"] | {"protocol": trained.record["training"]["protocol"], "from": source},
        tuple(notes),
    )


@contextmanager
def _timed(timings: dict[str, float], step: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    timings[step] = round(time.monotonic() - start, 3)
