"""One split of one data set, with the rules and the settings that every model on it shares."""

from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Self

from neurosym.catalogue import Data, load_data
from neurosym.data.dataset import Dataset
from neurosym.data.splits import Split
from neurosym.evaluation.learner import Fitted, Learner, Start, Task
from neurosym.models.bound import detected_rules, found_rules
from neurosym.models.folder import ModelRecord, TrainedModel
from neurosym.progress import progress, tracked
from neurosym.reasoning.given import GivenRules, Rules
from neurosym.reasoning.splitting import Splitter
from neurosym.settings import Reasoning, Splitting, Training, check_settings
from neurosym.storage.migrations import MODEL_FILE, newest_format
from neurosym.storage.records import ExperimentRecord, versions
from neurosym.studies.folders import files_among

RESUMABLE_WITH_OTHER = ("time_budget", "device")


def for_dataset(training: Training, dataset: Dataset) -> Training:
    batches = training.batches or dataset.paper_batches
    return replace(training, batches=batches) if training.protocol == "paper" else training


def training_seed(training: Training, seed: int) -> int:
    return seed if training.seed is None else training.seed


@dataclass(frozen=True, eq=False)
class Experiment:
    dataset: Dataset
    splitting: Splitting | None
    seed: int
    training: Training
    given: GivenRules

    @classmethod
    def of(
        cls, data: Data, rules: Rules, split: Splitting | None, seed: int, reasoning: Reasoning, training: Training
    ) -> Self:
        check_settings(seed, split=split, reasoning=reasoning, training=training)
        dataset = load_data(data)
        return cls(dataset, split, seed, for_dataset(training, dataset), GivenRules.of(dataset, rules, reasoning))

    @cached_property
    def split(self) -> Split:
        with progress("splitting", measured=False):
            return Splitter(self.dataset, self.given, found_rules).split(self.splitting, self.seed)

    @cached_property
    def task(self) -> Task:
        split, share = self.split, self.dataset.share_in_train(self.splitting)
        detected = cache(partial(detected_rules, split, self.given.reasoning, share))
        seed = training_seed(self.training, self.seed)
        return Task(split.train, split.valid, seed, detected=detected, start=self._start())

    def _start(self) -> Start | None:
        """Only an update has one."""
        return None

    @property
    def inputs(self) -> list[Path]:
        return [*self.dataset.files, *self.given.paths, *files_among(self.training.rule_file)]

    @cached_property
    def record(self) -> ExperimentRecord:
        dataset, parts, how = self.dataset, self.split.parts(), self.dataset.splitting(self.splitting)
        digested = parts | {"train+valid": self.split.evidence("train+valid")}
        with progress("checksums", measured=False):
            digests = {name: digested[name].digest() for name in tracked(list(digested), map(len, digested.values()))}
        return {
            "format": newest_format(MODEL_FILE),
            "data": {
                "name": dataset.name,
                "arguments": list(dataset.arguments),
                "entities": len(dataset.vocabulary.entities),
                "relations": dataset.vocabulary.relations.tolist(),
                "sizes": {name: len(part) for name, part in parts.items()},
                "sha256": digests,
                "notes": [*dataset.notes, *dataset.untrained(self.split), *self.split.notes],
                "declarations": dataset.declarations,
            },
            "split": asdict(how) | {"evidence": list(how.evidence)} if how else None,
            "seed": self.seed,
            "training": asdict(self.training),
            "versions": versions(),
            "notes": [],
        }

    def trained(self, learner: Learner, fitted: Fitted[Any]) -> TrainedModel:
        record: ModelRecord = {
            **self.record,  # type: ignore[typeddict-item]  # it has no test results yet
            "model": learner.name,
            "fingerprint": learner.fingerprint(ignoring=RESUMABLE_WITH_OTHER),
            "rules": self.given.record() if learner.follows_rules else None,
            "choices": fitted.choices,
            "notes": [note.text for note in fitted.notes],
            "files": [],
            "whole": False,
            "updated_from": None,
            "test_sample": None,
        }
        return TrainedModel(fitted.predictor, self.split, record, learner, self.dataset.types, names=self.dataset.names)
