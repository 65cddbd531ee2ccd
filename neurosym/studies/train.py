"""Train a model into a folder."""

from dataclasses import replace
from typing import Any

from neurosym.catalogue import Data, load_data
from neurosym.data.types import TypeSource
from neurosym.errors import UserError
from neurosym.evaluation.evaluate import Evaluator, evaluate
from neurosym.evaluation.learner import Fitted, Learner, Note, Pretrained, Task
from neurosym.evaluation.validation import is_labelled
from neurosym.models.embeddings.model import Model
from neurosym.models.folder import FACTS_FILE, ModelRecord, TrainedModel
from neurosym.models.registry import learner_for
from neurosym.models.taught.predictor import Taught
from neurosym.reasoning.given import Rules
from neurosym.settings import Reasoning, SampleSize, Splitting, Training, check_test_facts
from neurosym.storage.arrays import Checkpoint
from neurosym.storage.files import PathLike
from neurosym.storage.manifests import CHECKPOINT_FILE
from neurosym.storage.migrations import MODEL_FILE
from neurosym.storage.outputs import OutputFolder, output_folder
from neurosym.storage.records import read_record
from neurosym.studies.experiment import RESUMABLE_WITH_OTHER, Experiment
from neurosym.studies.updating import Update


def train(
    data: Data,
    model: str | Model | Learner | None = None,
    *,
    rules: Rules = (),
    types: TypeSource | None = None,
    whole: bool = False,
    start: TrainedModel | PathLike | None = None,
    split: Splitting | None = None,
    test_facts: SampleSize = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    training: Training = Training(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> TrainedModel:
    """Train, save to `out`, and then evaluate on test. The same call resumes training that was interrupted.

    `rules` and `reasoning` are for a model that follows rules, and for the derived split.
    `start` is an earlier model to update. With `whole`, the final model is then trained on every fact.
    `model` is that of `start`, or else ComplEx.
    """
    check_test_facts(test_facts)
    earlier = start if start is None or isinstance(start, TrainedModel) else TrainedModel.load(start, training.device)
    learner = _chosen(model, earlier)
    _check_options(learner, rules, split, whole, earlier)
    with output_folder(out) as output:
        experiment = Experiment.of(
            load_data(data, types=None if earlier else types), rules, split, seed, reasoning, training
        )
        if earlier:
            experiment = Update.after(earlier, experiment, training, bool(rules), types)
        learner = learner.configured(experiment.training, experiment.given)
        parts = experiment.split
        if whole and is_labelled(parts.train, parts.valid) != is_labelled(parts.facts, parts.valid):
            raise UserError(
                "train and the whole data differ in whether they have enough false facts to learn from. "
                "Add --split random, so that the model that is tested is trained like the final one."
            )
        trained = _tested(learner, experiment, test_facts, output, overwrite)
        if whole:
            trained = _from_every_fact(trained, experiment.task)
            _write(trained, output)
        elif output:
            trained.save_record(output.path)
    return trained


def _chosen(model: str | Model | Learner | None, earlier: TrainedModel | None) -> Learner:
    if model is None:
        return learner_for(earlier.name if earlier else "complex")
    learner = learner_for(model)
    if earlier and learner.name != earlier.name:
        raise UserError(f"--from holds {earlier.name}, which cannot become {learner.name}. Leave out --model.")
    return learner


def _check_options(
    learner: Learner, rules: Rules, split: Splitting | None, whole: bool, earlier: TrainedModel | None
) -> None:
    is_derived = getattr(split, "kind", None) == "derived"
    if rules and not learner.follows_rules and not is_derived:
        raise UserError(
            f"{learner.name} does not follow --rules. Choose hybrid, or teach them to an embedding, as in "
            "--model complex+rules. To drive mined-rules by a file, give it as --rule-file."
        )
    was_derived = earlier and (earlier.record["split"] or {}).get("kind") == "derived"
    if was_derived or (is_derived and (whole or earlier)):
        raise UserError(
            "a derived split is an experiment on consequences, so it goes with neither --whole nor --from. "
            "For a model that knows what follows, train one such as complex+rules on another split."
        )
    if whole and any(type(each).whole is Learner.whole for each in (learner, *learner.parts)):
        raise UserError(
            f"{learner.name} trains and stops by itself, so --whole cannot repeat its training on every fact. "
            "Leave out --whole."
        )


def _write(trained: TrainedModel, output: OutputFolder | None) -> None:
    if output:  # a model that is being overwritten has stayed intact until now
        with output.replacing() as scratch:
            trained.write(scratch)


def _tested(
    learner: Learner, experiment: Experiment, test_facts: SampleSize, output: OutputFolder | None, overwrite: bool
) -> TrainedModel:
    """The model of the split. It is saved before it is tested, and so far without its test figures."""
    kept = []

    def keep(fitted: Fitted[Any]) -> None:
        kept.append(experiment.trained(learner, fitted))
        _write(kept[0], output)

    remaining, task = _resumed(learner, experiment, output, overwrite) if output else (learner, experiment.task)
    signatures = experiment.given.signatures(task.train)
    evaluator = Evaluator(experiment.split, signatures=signatures, test_facts=test_facts, seed=experiment.seed)
    evaluation = evaluate(learner.name, remaining, task, evaluator, keep)
    metrics = evaluation.metrics
    overall, [trained] = metrics.query("relation.isna() and subset == 'all'").dropna(subset="value"), kept
    trained.record["test"] = dict(zip(overall["metric"], overall["value"], strict=True))
    trained.record["test_notes"] = [note.text for note in evaluation.findings]
    trained.record["test_sample"] = evaluation.sample
    if isinstance(trained.predictor, Taught):
        taught = int(trained.predictor.was_taught(experiment.split.test.triples).sum())
        trained.record["test"]["taught_facts"] = taught
    with task.progress("calibrate", measured=False):
        trained.record["calibration"] = trained.calibrated.record
    return trained


def _from_every_fact(trained: TrainedModel, task: Task) -> TrainedModel:
    """With the record of the split run, since nothing is left to test or to calibrate the final model on."""
    record = trained.record.copy()
    fitted = Fitted(trained.predictor, record["choices"], tuple(map(Note, record["notes"])))
    final = trained.learner.whole(task, fitted, trained.split.facts.sorted())
    record.update({"whole": True, "choices": final.choices, "notes": [note.text for note in final.notes]})
    return replace(trained, predictor=final.predictor, record=record)


def _job(record: ModelRecord) -> dict[str, Any]:
    """All that decides the result of training."""
    job = {name: record["training"][name] for name in ("seed", *RESUMABLE_WITH_OTHER)}
    inputs = [record["fingerprint"], record["seed"], record["data"]["sha256"], record["versions"]["neurosym"]]
    return job | {"inputs": [*inputs, record["updated_from"]]}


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
