"""One run of a comparison: deduce, train, and measure the gap."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.consequences.results import Results, results
from neurosym.consequences.sample import NO_SCORECARD, Sample, sample_consequences
from neurosym.evaluation.evaluate import Evaluation, Evaluator, evaluate
from neurosym.evaluation.intervals import differences
from neurosym.evaluation.learner import Fitted, Learner, Pretrained
from neurosym.evaluation.metrics import measure
from neurosym.evaluation.sampling import sample_record
from neurosym.evaluation.validation import is_ranked
from neurosym.mining.found import Found
from neurosym.mining.patterns import describe
from neurosym.models.bound import DETECTED_FILE, Bound, logic_bound
from neurosym.models.choices import by_name
from neurosym.models.embeddings.attention import attention_shares
from neurosym.models.folder import FACTS_FILE, TrainedModel
from neurosym.models.logic import Logic
from neurosym.models.popularity import Popularity
from neurosym.models.taught.learner import SUFFIX, TaughtLearner, is_taught
from neurosym.models.taught.predictor import Taught
from neurosym.progress import part, progress
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.settings import LOGIC, POPULARITY, SampleSize
from neurosym.storage.files import write_text
from neurosym.storage.manifests import MODELS_FOLDER, written_files
from neurosym.storage.migrations import MODEL_FILE, RUN_FILE, newest_format
from neurosym.storage.outputs import OutputFolder
from neurosym.studies.compare.diagnosis import diagnose
from neurosym.studies.compare.results import Run, RunRecord, precision_record, typing_record
from neurosym.studies.experiment import Experiment
from neurosym.studies.reporting import write_report


@dataclass(eq=False)
class Comparison:
    experiment: Experiment
    learners: dict[str, Learner]
    test_facts: SampleSize
    names: pd.DataFrame
    inputs: list[Path]
    deduced: list[tuple[Bound, Sample | None]] = field(default_factory=list)
    """Logic's part, once it is done. The runs of other seeds share it, and its timings and notes."""
    output: OutputFolder | None = None
    trained: dict[str, TrainedModel] = field(default_factory=dict)
    """By the name of its folder."""
    timings: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def _folders(self) -> dict[str, str]:
        """For each predictor that is trained here."""
        own = {name: each.name for name, each in self.learners.items() if not isinstance(each, Pretrained)}
        folders = by_name([(None, folder, name) for name, folder in own.items()])
        return {name: folder.replace(" (", "-").removesuffix(")") for folder, name in folders.items()}

    def with_seed(self, seed: int) -> "Comparison":
        experiment = replace(self.experiment, training=replace(self.experiment.training, seed=seed))
        vars(experiment)["split"] = self.experiment.split  # as its cached property
        return replace(self, experiment=experiment, trained={})

    def written(self, output: OutputFolder | None) -> Run:
        self.output = output
        if output:
            output.protect(self.file_names(), self.inputs)
        run = self._run()
        if output:
            self._write(run, output)
        return run

    def file_names(self) -> Iterator[str]:
        yield from Run.file_names()
        if not self.experiment.given.files:
            yield DETECTED_FILE
        for name, folder in self._folders.items():
            for file in (MODEL_FILE, FACTS_FILE, *self.learners[name].files):
                yield f"{MODELS_FOLDER}/{folder}/{file}"

    @contextmanager
    def _timed(self, step: str) -> Iterator[None]:
        start = time.monotonic()
        with progress(step, measured=False):
            yield
        self.timings[step] = round(time.monotonic() - start, 3)

    def _keep(self, name: str, fitted: Fitted[Any]) -> None:
        if self.output and (folder := self._folders.get(name)):
            self.trained[folder] = self.experiment.trained(self.learners[name], fitted)
            self.trained[folder].save(self.output.models / folder)

    def _run(self) -> Run:
        experiment, split, given = self.experiment, self.experiment.split, self.experiment.given
        exposures = [*given.origins, *(each for learner in self.learners.values() for each in learner.exposures)]
        Evaluator(split).refuse_leaks(exposures)  # all at once, before any of them has cost time
        bound, sample = self._deduced()
        logic, patterns = bound.logic, bound.found.patterns
        evaluator = Evaluator(
            split,
            logic.verdicts,
            logic.proven if sample or logic.ranked else None,
            diagnosing=True,
            consequences=sample.drawn.facts if sample else None,
            near_misses=sample.near_misses if sample else None,
            signatures=given.signatures(split.train),
            test_facts=self.test_facts,
            seed=experiment.seed,
        )
        evaluations = {
            name: evaluate(name, learner, experiment.task, evaluator, partial(self._keep, name))
            for name, learner in {LOGIC: bound.learner, **self.learners, self._baseline: Popularity()}.items()
        }
        with self._timed("proofs"):
            facts = pd.concat([each.facts for each in evaluations.values()], ignore_index=True)
            rivals = pd.concat([each.rivals for each in evaluations.values()], ignore_index=True)
            found = diagnose(logic, facts, rivals, list(self.learners), sample.derived if sample else None)
        with self._timed("metrics"):
            facts, learned = found.facts.assign(patterns=found.facts["relation"].map(describe(patterns))), Results()
            if sample and len(sample.drawn):
                scores = {name: each.consequences for name, each in evaluations.items()}
                with part(0.6):
                    learned = results(sample, scores, self._baseline, logic, split)
            metrics = pd.concat([measure(facts), learned.metrics], ignore_index=True)
            with part(0.4):
                compared = pd.concat([differences(facts), learned.differences], ignore_index=True)
        with self._timed("checking rules"):
            record, thresholds = self._record(bound, diagnosed_whole=not found.notes), bound.thresholds
        for name in self.learners:
            self._describe(name, evaluations[name], evaluator, record)
        record["notes"] += found.notes
        record["timings"] = dict(self.timings)
        record["test_sample"] = sample_record(evaluator.weights, metrics)
        if evaluator.signatures:
            record["types"] = typing_record(evaluator.signatures, split.test)
        diagnosis = (found.proofs, found.rivals, found.contradictions, found.breaches)
        scorecard = (learned.consequences, learned.rules, learned.scorecard)
        return Run(record, metrics, facts, self.names, compared, patterns, *diagnosis, *scorecard, thresholds)

    def _deduced(self) -> tuple[Bound, Sample | None]:
        if not self.deduced:
            bound = self._bound()
            with self._timed("consequences"):
                self.deduced.append((bound, self._sample(bound.logic)))
        return self.deduced[0]

    def _bound(self) -> Bound:
        experiment, split, given = self.experiment, self.experiment.split, self.experiment.given
        searched = Found(split, given.reasoning, experiment.dataset.share_in_train(experiment.splitting))
        with self._timed("patterns"):
            _ = searched.patterns
        if not given.files and not split.found_rules:
            with self._timed("finding rules"):
                _ = searched.selection
        with self._timed(LOGIC):
            return logic_bound(given, split, searched)

    @cached_property
    def _baseline(self) -> str:
        """Its name, which gives way to that of a user's own predictor."""
        is_free = isinstance(self.learners.get(POPULARITY, Popularity()), Popularity)
        return POPULARITY if is_free else f"{POPULARITY} (built in)"

    def _sample(self, logic: Logic) -> Sample | None:
        try:
            untaught = any(map(is_taught, self.learners.values()))
            sample = sample_consequences(logic, self.experiment.split, self.experiment.seed, untaught)
        except CapExceeded as error:
            self.notes.append(f"{NO_SCORECARD}, because not all that follows could be listed: {error}")
            return None
        self.notes += sample.notes
        return sample

    def _record(self, bound: Bound, diagnosed_whole: bool) -> RunRecord:
        experiment, logic, precision = self.experiment, bound.logic, bound.precision
        return {
            **experiment.record,
            "format": newest_format(RUN_FILE),
            "rules": {
                "files": dict(logic.theory.digests),
                "given": experiment.given.names,
                "estimate": logic.theory.estimate,
                "can_deny": bool(logic.forbidding),
            },
            "precision": precision_record(precision) if precision and precision.tried else None,
            "baseline": self._baseline,
            "entailed_filter": True,
            "diagnosed_whole": diagnosed_whole,
            "reasoning": asdict(experiment.given.reasoning),
            "findings": logic.decided.findings.record(),
            "detected": bound.detected,
            "models": {},
            "attention": {},
            "teaching": {},
            "types": None,
            "test_sample": None,
            "calibration": {},
            "caveats": [],
            "notes": [*experiment.record["data"]["notes"], *self._idle_settings(), *bound.notes, *self.notes],
            "timings": {},
            "files": [],
        }

    def _idle_settings(self) -> Iterator[str]:
        training = self.experiment.training
        if not self._folders and (training.rank or training.time_budget):
            yield "Every model is already trained, so --rank and --time-budget have no effect."
        if self.test_facts and not is_ranked(self.experiment.split):
            yield "This data has false facts to test on, so nothing is ranked and --test-facts has no effect."
        if training.rule_file and not any("rule_file" in learner.settings for learner in self.learners.values()):
            yield "--rule-file has no effect without --model mined-rules or hybrid."

    def _describe(self, name: str, evaluation: Evaluation, evaluator: Evaluator, record: RunRecord) -> None:
        fitted, learner = evaluation.fitted, self.learners[name]
        record["models"][name] = fitted.choices | {"threshold": evaluation.threshold}
        for note in evaluation.notes:
            record["caveats" if note.kind == "caveat" else "notes"].append(f"{name} {note.text}")
        if (
            isinstance(learner, Pretrained)
            and not learner.validated
            and evaluator.near_chance(evaluation.facts, evaluation.consequences)
        ):
            record["caveats"].append(
                f"{name} scores very low. It may be undertrained; if its scores are distances, negate them."
            )
        predictor = fitted.predictor
        if isinstance(predictor, Taught):
            taught = int(predictor.was_taught(evaluator.split.test.triples).sum())
            record["teaching"][name] = {"before": self._untaught(name), "test": taught}
            predictor = predictor.pupil
        if seen := evaluator.seen_consequences(learner.exposures):
            record["caveats"].append(
                f"{name} has no figures on what follows, because it was trained on {seen:,} of the sampled facts."
            )
        if shares := attention_shares(predictor, evaluator.split.train):
            record["attention"][name] = shares
        if name in self._folders:
            self.timings[f"train {name}"] = fitted.choices["seconds"]
            trained = self.trained.get(self._folders[name]) or self.experiment.trained(learner, fitted)
            with self._timed(f"calibrate {name}"):
                with part(0.55):
                    calibrated = trained.calibrated
                with part(0.45):
                    record["calibration"][name] = calibrated.checked(evaluator.split)
        self.timings[f"test {name}"] = round(evaluation.seconds, 3)

    def _untaught(self, name: str) -> str | None:
        """The same model without the rules, if the run has it. A saved one is known by its name."""
        if isinstance(learner := self.learners[name], TaughtLearner):
            pupil = learner.pupil.fingerprint()
            return next(other for other, each in self.learners.items() if each.fingerprint() == pupil)
        plain = name.removesuffix(SUFFIX)
        return plain if plain != name and plain in self.learners else None

    def _write(self, run: Run, output: OutputFolder) -> None:
        """The results and the models are safe before the report is begun."""
        output.earlier |= {file for file in written_files(output.path) if file.is_relative_to(output.models)}
        with output.replacing() as scratch:
            if detected := run.record["detected"]:
                write_text(scratch / DETECTED_FILE, detected)
            run.write(scratch)
            for folder, model in self.trained.items():
                model.write(scratch / MODELS_FOLDER / folder)
        write_report(run, output.path)
