"""The main job: deduce, train, and measure the gap."""

import platform
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.api.data import Data, load_data
from neurosym.api.reasoning import Rules, theory_for
from neurosym.api.reporting import make_report
from neurosym.comparison.metrics import LOGIC, measure
from neurosym.comparison.run import FORMAT, REPORT_FILE, Run
from neurosym.comparison.scoring import scored_facts
from neurosym.data.dataset import Dataset
from neurosym.data.splits import Split
from neurosym.errors import UserError, unknown
from neurosym.files import PathLike, check_free
from neurosym.latent.models import MODELS
from neurosym.latent.training import fit
from neurosym.logic.deduction import decide
from neurosym.progress import progress
from neurosym.settings import Reasoning, Splitting, Training, check_seed

PAPER_MODELS = ("cp", "rescal", "transe", "f", "distmult", "complex")
SMALL = 250_000  # facts: up to this many labelled ones, all six models are trained by default


def compare(
    data: Data,
    rules: Rules = (),
    models: str | Sequence[str] = (),
    *,
    split: Splitting | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    training: Training = Training(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Run:
    """Compare what the models learn with what follows from the rules. With `out`, also write the run folder."""
    check_seed(seed)
    names = list(dict.fromkeys(name.lower() for name in ([models] if isinstance(models, str) else models)))
    for name in names:
        if name not in MODELS:
            raise UserError(unknown("model", name, MODELS))
    if out is not None:
        check_free(Path(out), overwrite=overwrite, folder=True)
    timings: dict[str, float] = {}
    with _timed(timings, "data"):
        dataset = load_data(data)
        split = split or (None if dataset.is_split else Splitting())
        parts = dataset.split(split, seed)
    if not (parts.train.has_false and parts.test.has_false):
        raise UserError(f"{dataset.name}: compare needs both true and false facts in train and in test.")
    with _timed(timings, LOGIC), progress(LOGIC, measured=False):
        theory = theory_for(dataset, rules, reasoning)
        logic = decide(theory, parts.evidence(reasoning.sees), parts.test.triples, reasoning)
    verdicts = logic.verdicts(parts.test.triples)
    scored, choices = [scored_facts(LOGIC, logic, parts, verdicts)], {}
    if training.protocol == "paper":
        training = replace(training, batches=training.batches or dataset.paper_batches)
    for name in names or (PAPER_MODELS if len(parts.train) <= SMALL else ["complex"]):
        with _timed(timings, name), progress(name) as advance:
            fitted = fit(MODELS[name], parts.train, parts.valid, training, seed, advance)
            scored.append(scored_facts(name, fitted.embedding, parts, verdicts))
            choices[name] = fitted.choices
    record = {
        "format": FORMAT,
        "data": _data_record(dataset, parts),
        "split": split and asdict(split) | {"evidence": list(split.evidence)},
        "seed": seed,
        "rules": {"files": dict(theory.digests), "estimate": theory.estimate},
        "reasoning": asdict(reasoning),
        "training": asdict(training),
        "models": choices,
        "findings": logic.findings.record(),
        "notes": [*dataset.notes, *theory.notes],
        "versions": {"python": platform.python_version()}
        | {p: version(p) for p in ("neurosym", "torch", "clingo", "numpy", "pandas")},
        "timings": timings,
    }
    facts = pd.concat(scored, ignore_index=True)
    run = Run(record, measure(facts), facts)
    if out is not None:
        run.save(Path(out))
        make_report(run, out=Path(out) / REPORT_FILE)
    return run


@contextmanager
def _timed(timings: dict[str, float], step: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    timings[step] = round(time.monotonic() - start, 3)


def _data_record(dataset: Dataset, split: Split) -> dict[str, Any]:
    return {
        "name": dataset.name,
        "entities": len(dataset.vocabulary.entities),
        "relations": dataset.vocabulary.relations.tolist(),
        "sizes": {name: len(part) for name, part in split.parts().items()},
        "sha256": {name: part.digest() for name, part in split.parts().items()},
        "unseen_entity_facts": int(split.test.with_entity_outside(split.train).sum()),
    }
