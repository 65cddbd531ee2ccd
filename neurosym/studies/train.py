"""Train a model into a folder."""

from dataclasses import replace
from typing import Any

from neurosym.catalogue import Data, load_data
from neurosym.data.types import TypeSource
from neurosym.errors import UserError
from neurosym.evaluation.evaluate import Evaluator, evaluate
from neurosym.evaluation.learner import Fitted, Learner, Note, Pretrained, Task
from neurosym.models.embeddings.model import Model
from neurosym.models.folder import FACTS_FILE, ModelRecord, TrainedModel
from neurosym.models.registry import learner_for
from neurosym.models.taught.predictor import Taught
from neurosym.reasoning.given import Rules
from neurosym.settings import Reasoning, Splitting, Training
from neurosym.storage.arrays import Checkpoint
from neurosym.storage.files import PathLike
from neurosym.storage.manifests import CHECKPOINT_FILE
from neurosym.storage.migrations import MODEL_FILE
from neurosym.storage.outputs import OutputFolder, output_folder
from neurosym.storage.records import read_record
from neurosym.studies.experiment import RESUMABLE_WITH_OTHER, Experiment


def train(
    data: Data,
    model: str | Model | Learner = "complex",
    *,
    rules: Rules = (),
    types: TypeSource | None = None,
    split: Splitting | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    training: Training = Training(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> TrainedModel:
    """Train, save to `out`, and then evaluate on test. The same call resumes training that was interrupted.

    `rules` and `reasoning` are for a model that follows rules, and for the derived split.
    """
    learner = learner_for(model)
    if rules and not learner.follows_rules and getattr(split, "kind", None) != "derived":
        raise UserError(
            f"{learner.name} does not follow --rules. Choose hybrid, or teach them to an embedding, as in "
            "--model complex+rules. To drive mined-rules by a file, give it as --rule-file."
        )
    with output_folder(out) as output:
        experiment = Experiment.of(load_data(data, types=types), rules, split, seed, reasoning, training)
        learner, kept = learner.configured(experiment.training, experiment.given), []

        def keep(fitted: Fitted[Any]) -> None:
            kept.append(experiment.trained(learner, fitted))
            if output:  # a model that is being overwritten has stayed whole until now
                with output.replacing() as scratch:
                    kept[0].write(scratch)

        remaining, task = _resumed(learner, experiment, output, overwrite) if output else (learner, experiment.task)
        evaluator = Evaluator(experiment.split, signatures=experiment.given.signatures(task.train))
        metrics = evaluate(learner.name, remaining, task, evaluator, keep).metrics
        overall, [trained] = metrics.query("relation.isna() and subset == 'all'").dropna(subset="value"), kept
        trained.record["test"] = dict(zip(overall["metric"], overall["value"], strict=True))
        if isinstance(trained.predictor, Taught):
            taught = int(trained.predictor.was_taught(experiment.split.test.triples).sum())
            trained.record["test"]["taught_facts"] = taught
        with task.progress("calibrate", measured=False):
            trained.record["calibration"] = trained.calibrated.record
        if output:
            trained.save_record(output.path)
    return trained


def _job(record: ModelRecord) -> dict[str, Any]:
    """All that decides the result of training."""
    job = {name: record["training"][name] for name in ("seed", *RESUMABLE_WITH_OTHER)}
    return job | {
        "inputs": [record["fingerprint"], record["seed"], record["data"]["sha256"], record["versions"]["neurosym"]]
    }


def _resumed(learner: Learner, experiment: Experiment, output: OutputFolder, overwrite: bool) -> tuple[Learner, Task]:
    """What is left to do in a folder where the same training may have been started, or even finished."""
    output.protect([MODEL_FILE, FACTS_FILE, CHECKPOINT_FILE, *learner.files], experiment.inputs)
    job = _job(experiment.trained(learner, Fitted[Any](None)).record)
    checkpoint = Checkpoint(output.path / CHECKPOINT_FILE, job, () if overwrite else RESUMABLE_WITH_OTHER)
    output.earlier.add(checkpoint.path)
    if not checkpoint.is_resumable():
        if _awaits_evaluation(output, job):
            saved = TrainedModel.load(output.path, experiment.training.device)
            fitted = Fitted(saved.predictor, saved.record["choices"], tuple(map(Note, saved.record["notes"])))
            return Pretrained(fitted, learner.exposures), experiment.task
        if checkpoint.path.exists() and not overwrite:
            raise UserError(
                f"{output.path} holds unfinished training with other data or settings. "
                "Repeat that command to resume it, choose another --out, or add --overwrite."
            )
        output.check_free(overwrite)
    return learner, replace(experiment.task, checkpoint=checkpoint)


def _awaits_evaluation(output: OutputFolder, job: dict[str, Any]) -> bool:
    try:
        record = read_record(output.path / MODEL_FILE, "model", ModelRecord)
    except UserError:
        return False
    return "test" not in record and _job(record) == job
