"""A trained model's folder: settings and labels in JSON, the model's own files, and the facts that it came from."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurosym.data.dataset import Dataset
from neurosym.data.facts import Facts, Scores, Triples, Vocabulary
from neurosym.data.splits import Split
from neurosym.data.types import Types
from neurosym.errors import UserError
from neurosym.evaluation.calibration import Calibrated, Calibration
from neurosym.evaluation.learner import Learner, Saved
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.sampling import SampleRecord
from neurosym.models.mined.learner import RULES_FILE
from neurosym.models.registry import is_model_name, named_learner
from neurosym.progress import part, progress
from neurosym.reasoning.given import GivenRules, RulesRecord
from neurosym.settings import Device, Training
from neurosym.storage.arrays import read_arrays, write_arrays
from neurosym.storage.files import PathLike, current, replacing_together
from neurosym.storage.manifests import CHECKPOINT_FILE
from neurosym.storage.migrations import MODEL_FILE
from neurosym.storage.records import Choices, ExperimentRecord, read_record, write_record

FACTS_FILE = "facts.safetensors"
_SEEN_BEFORE = "seen before"


class Ancestry(TypedDict):
    sha256: str
    """Of the train and valid of the model that it was updated from."""
    whole: bool
    """That model, or one before it, was made from every fact."""


class ModelRecord(ExperimentRecord):
    model: str
    fingerprint: str
    """Of its learner, apart from the time budget and the device."""
    rules: RulesRecord | None
    """Those that it follows."""
    choices: Choices
    files: list[str]
    whole: bool
    """It was trained again on every fact. Its test figures are those of the split run before."""
    updated_from: Ancestry | None
    test: NotRequired[dict[str, float]]
    test_notes: NotRequired[list[str]]
    test_sample: SampleRecord | None
    """None where every true test fact was ranked."""
    calibration: NotRequired[Calibration]


def was_whole(record: ModelRecord) -> bool:
    """Of this model, or of one before it."""
    return record["whole"] or bool((earlier := record["updated_from"]) and earlier["whole"])


class _Labels(TypedDict):
    entities: list[str]
    relations: list[str]


class _StoredModel(ModelRecord):
    labels: _Labels
    types: NotRequired[Types | None]
    names: NotRequired[dict[str, str]]


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """A predictor that matches entities and relations by label."""

    predictor: Any
    split: Split
    record: ModelRecord
    learner: Learner
    types: Types | None = None
    seen_before: Facts | None = None
    """What the models that it was updated from have seen, beyond its own train."""
    names: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.record["model"]

    def __repr__(self) -> str:
        test = self.record.get("test", {})
        figures = "".join(f", test {name.upper()} {test[name]:.3f}" for name in ("mrr", "ap") if name in test)
        return f"<TrainedModel {self.name} of {self.record['data']['name']}{figures}>"

    @property
    def dataset(self) -> Dataset:
        parts, declarations = self.split.parts(), self.record["data"].get("declarations", "")
        nothing = {name: part[:0] for name, part in parts.items()}
        return Dataset(self.name, parts, nothing, declarations=declarations, types=self.types)

    @cached_property
    def calibrated(self) -> Calibrated:
        """By the record's calibration. One that it lacks is fitted on valid, and added to it."""
        split = self.split
        if "calibration" not in self.record:
            self.record["calibration"] = Calibrated.fitted(self.name, self.predictor, split.train, split.valid).record
        return Calibrated.of(self.name, self.predictor, self.learned, self.record["calibration"])

    @property
    def learned(self) -> Facts:
        return _learned(self.split, self.record)

    @property
    def seen(self) -> Facts:
        """All that it, or a model before it, was trained or tuned on."""
        return Facts.join([self.learned, self.split.valid, self.seen_before or self.split.valid[:0]]).distinct()

    def score(self, triples: Triples) -> Scores:
        scores: Scores = self.predictor.score(triples)
        return scores

    def score_candidates(self, queries: Queries) -> NDArray[np.floating[Any]]:
        return np.asarray(self.predictor.score_candidates(queries))

    def save(self, folder: PathLike) -> None:
        with replacing_together(Path(folder)) as scratch:
            self.write(scratch)

    def write(self, folder: Path) -> None:
        """Into a scratch folder."""
        folder.mkdir(parents=True, exist_ok=True)
        stored = self.split.parts() | ({_SEEN_BEFORE: self.seen_before} if self.seen_before else {})
        with progress(f"saving {self.name}", measured=False):
            with part(0.5):
                self.predictor.save(folder)
            with part(0.2):
                write_arrays(folder / FACTS_FILE, {name: _as_rows(facts) for name, facts in stored.items()})
            files = (file for file in folder.rglob("*") if file.is_file())
            self.record["files"] = sorted(file.relative_to(folder).as_posix() for file in files)
            self.save_record(folder)

    def save_record(self, folder: Path) -> None:
        vocabulary = self.split.train.vocabulary
        labels = {"entities": vocabulary.entities.tolist(), "relations": vocabulary.relations.tolist()}
        types = asdict(self.types) if self.types else None
        write_record(folder / MODEL_FILE, {**self.record, "labels": labels, "types": types, "names": dict(self.names)})

    @classmethod
    def load(cls, folder: PathLike, device: Device = "auto") -> Self:
        folder = Path(folder)
        if (folder / CHECKPOINT_FILE).exists() and not current(folder / MODEL_FILE).exists():
            raise UserError(f"{folder}: its training is unfinished. Run the same train command again to resume it.")
        record = read_record(folder / MODEL_FILE, "model", _StoredModel)
        if not is_model_name(name := record["model"]):
            raise UserError(f'{folder} holds the model "{name}". Install its plug-in, or call register_model first.')
        facts, labels = read_arrays(folder / FACTS_FILE), record.pop("labels")  # type: ignore[misc]
        types = msgspec.convert(record.pop("types", None), Types | None)
        names = record.pop("names", {})
        vocabulary = Vocabulary(pd.Index(labels["entities"], dtype=object), pd.Index(labels["relations"], dtype=object))
        try:
            parts = {name: Facts(vocabulary, ids[:, :3].astype(np.int64), ids[:, 3] > 0) for name, ids in facts.items()}
            seen_before = parts.pop(_SEEN_BEFORE, None)
            if {name: len(each) for name, each in parts.items()} != record["data"]["sizes"]:
                raise ValueError("other facts")
            split = Split(parts["train"], parts["valid"], parts["test"])
            training = replace(Training(**record["training"]), device=device)
            if training.rule_file:  # the folder has a copy
                training = replace(training, rule_file=str(current(folder / RULES_FILE)))
            given = GivenRules.of_record(record["rules"], types) if record["rules"] else GivenRules()
            learner = named_learner(name).configured(training, given)
            predictor = learner.load(Saved(folder, _learned(split, record), split.valid, record["choices"]))
            return cls(predictor, split, record, learner, types, seen_before, names)
        except (KeyError, TypeError, ValueError, OSError) as error:
            message = f"{folder}: its files are damaged or do not belong together. Train it again, with --overwrite."
            raise UserError(message) from error


def _as_rows(facts: Facts) -> NDArray[np.int32]:
    return np.hstack([facts.ids, facts.labels[:, None]], dtype=np.int32)


def _learned(split: Split, record: ModelRecord) -> Facts:
    return split.facts.sorted() if record["whole"] else split.train


def load_model(folder: PathLike, device: Device = "auto") -> TrainedModel:
    return TrainedModel.load(folder, device)
