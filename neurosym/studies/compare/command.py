"""The main job: which models are compared, in one run or in several."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, Literal, overload

import pandas as pd

from neurosym.catalogue import Data, load_data, names_and_types
from neurosym.data.types import TypeSource
from neurosym.errors import UserError
from neurosym.evaluation.learner import Learner, Pretrained
from neurosym.evaluation.validation import is_labelled
from neurosym.models.choices import Models, by_name, is_untrained, listed_models, model_files
from neurosym.models.external.pretrained import listed_scores, pretrained
from neurosym.models.registry import learner_for
from neurosym.reasoning.given import Rules
from neurosym.settings import Reasoning, SampleSize, Splitting, Training, check_range, check_settings, check_test_facts
from neurosym.storage.files import PathLike
from neurosym.storage.manifests import REPORT_FILE
from neurosym.storage.migrations import POOL_FILE
from neurosym.storage.outputs import OutputFolder, output_folder
from neurosym.studies.compare.comparison import Comparison
from neurosym.studies.compare.pooling import Pool, pool
from neurosym.studies.compare.results import Run
from neurosym.studies.experiment import Experiment, training_seed
from neurosym.studies.folders import Names, files_among, names_table
from neurosym.studies.reporting import write_report

PAPER_MODELS = ("cp", "rescal", "transe", "f", "distmult", "complex")
SMALL = 250_000  # training facts: up to this many labelled ones, all six models are trained by default

MOST_RUNS = 100

ScoreLists = Mapping[str, PathLike | pd.DataFrame]


@overload
def compare(data: Data, rules: Rules = (), models: Models = (), *, runs: Literal[1] = 1, **options: Any) -> Run: ...
@overload
def compare(data: Data, rules: Rules = (), models: Models = (), *, runs: int, **options: Any) -> Any: ...
def compare(  # type: ignore[misc]  # the overloads leave out the other options
    data: Data,
    rules: Rules = (),
    models: Models = (),
    *,
    scores: ScoreLists | None = None,
    names: Names | None = None,
    types: TypeSource | None = None,
    split: Splitting | None = None,
    test_facts: SampleSize = None,
    runs: int = 1,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    training: Training = Training(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Run | Pool:
    """Compare what the models learn with what follows from the rules. With `out`, also write the run folder.

    It returns a `Run`. With several `runs`, each trains from the next seed on the same split, and it returns a `Pool`.
    """
    check_test_facts(test_facts)
    check_range("--runs", runs, 1, MOST_RUNS)
    if not isinstance(scores := {} if scores is None else scores, Mapping):
        raise UserError('scores takes a name for each file or frame, as in {"mine": "scores.tsv"}.')
    with output_folder(out) as output:
        if output:
            output.check_free(overwrite)
        dataset = load_data(data)
        names, types = names_and_types(names, types, dataset.vocabulary.entities)
        experiment = Experiment.of(load_data(dataset, types=types), rules, split, seed, reasoning, training)
        learners, vocabulary = _learners(models, scores, experiment), experiment.dataset.vocabulary
        inputs = [*experiment.inputs, *model_files(models), *files_among(names, *scores.values())]
        readable = names_table(names or experiment.dataset.names, [*vocabulary.entities, *vocabulary.relations])
        comparison = Comparison(experiment, learners, test_facts, readable, inputs)
        return comparison.written(output) if runs == 1 else _pooled(comparison, runs, output)


def _pooled(first: Comparison, runs: int, output: OutputFolder | None) -> Pool:
    """Logic is asked once. In a new folder each run is kept as it ends. Earlier results are replaced only by all."""
    if all(isinstance(learner, Pretrained) for learner in first.learners.values()):
        raise UserError("--runs trains from several seeds, but every model is already trained. Leave out --runs.")
    start = training_seed(first.experiment.training, first.experiment.seed)
    check_settings(start + runs - 1)
    each = {f"seed-{seed}": first.with_seed(seed) for seed in range(start, start + runs)}
    if output is None:
        return pool({name: each.pop(name).written(None) for name in list(each)})
    files = (f"{name}/{file}" for name in each for file in first.file_names())
    output.protect([POOL_FILE, REPORT_FILE, *files], first.inputs)
    with output.replacing() if output.earlier else nullcontext(output.path) as folder:
        Pool.announce(folder, list(each))
        done = {}
        for name in list(each):
            with output_folder(folder / name) as own:
                done[name] = each.pop(name).written(own)
    pooled = pool(done)
    write_report(pooled, output.path)
    return pooled


def _learners(models: Models, scores: ScoreLists, experiment: Experiment) -> dict[str, Learner]:
    split, training, chosen = experiment.split, experiment.training, listed_models(models)
    if not chosen and not scores:
        is_small = is_labelled(split.train, split.valid) and len(split.train) <= SMALL
        chosen = [(None, name) for name in (PAPER_MODELS if is_small else ["complex"])]
    found: list[tuple[str | None, str, Learner]] = []
    for given, choice in chosen:
        if is_untrained(choice):
            learner = learner_for(choice).configured(training, experiment.given)
            found.append((given, learner.name, learner))
        else:
            found.append((given, *pretrained(choice, split, training.device)))
    asked_for = {learner.name for *_, learner in found}
    for inner in [each for *_, learner in found for each in learner.parts]:  # they come free, and show what it gains
        if inner.name not in asked_for and all(inner.fingerprint() != learner.fingerprint() for *_, learner in found):
            found.append((None, inner.name, inner))
    return by_name([*found, *((name, name, listed_scores(source, split)) for name, source in scores.items())])
