"""A trained model's folder: settings and labels in JSON, weights in safetensors, and the facts it came from."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurosym.data.facts import Facts, Scores, Triples, Vocabulary
from neurosym.data.splits import Split
from neurosym.errors import UserError
from neurosym.evaluation.labels import ByLabel
from neurosym.evaluation.predictor import Queries
from neurosym.files import PathLike, current, read_record, replacing_together, write_record, write_text
from neurosym.latent.checkpoints import read_arrays, write_arrays
from neurosym.latent.embedding import Arrays, Embedding
from neurosym.latent.paths.predictor import PathModel
from neurosym.latent.training import device_for
from neurosym.logic.given import GivenRules
from neurosym.logic.library import RuleFile
from neurosym.predictors.names import embedding_model, model_names
from neurosym.settings import HYBRID, MINED_RULES, PATHS, Device

FORMAT = 1
RECORD_FILE, CHECKPOINT_FILE = "model.json", "checkpoint.safetensors"
_WEIGHTS_FILE, _FACTS_FILE, _RULES_FILE = "weights.safetensors", "facts.safetensors", "rules.lp"
_REQUIRED = ("model", "data", "seed", "training", "choices", "notes", "reciprocal", "labels")
_BLEND = ("ranking", "calibration")


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A predictor that matches entities and relations by label."""

    predictor: ByLabel
    split: Split
    record: dict[str, Any]
    """`model`, `data`, `split`, `seed`, `training`, `choices`, `notes` and, once evaluated, `test`."""

    @property
    def name(self) -> str:
        return str(self.record["model"])

    def score(self, triples: Triples) -> Scores:
        return self.predictor.score(triples)

    def score_candidates(self, queries: Queries) -> NDArray[np.floating[Any]]:
        return self.predictor.score_candidates(queries)

    @staticmethod
    def file_names(model: str) -> list[str]:
        return [RECORD_FILE, _WEIGHTS_FILE, _FACTS_FILE, *([_RULES_FILE] if model in (HYBRID, MINED_RULES) else [])]

    def save(self, folder: PathLike) -> None:
        with replacing_together(Path(folder)) as scratch:
            self.write(scratch)

    def write(self, folder: Path) -> None:
        """Into a scratch folder."""
        self.save_record(folder)
        weights, rules = _taken_apart(self.name, self.predictor)
        write_arrays(folder / _WEIGHTS_FILE, weights)
        parts = self.split.parts().items()
        write_arrays(
            folder / _FACTS_FILE, {name: np.column_stack([p.ids, p.labels]).astype(np.int32) for name, p in parts}
        )
        if rules is not None:
            write_text(folder / _RULES_FILE, rules)

    def save_record(self, folder: Path) -> None:
        vocabulary = self.split.train.vocabulary
        labels = {"entities": vocabulary.entities.tolist(), "relations": vocabulary.relations.tolist()}
        write_record(folder / RECORD_FILE, self.record | {"labels": labels})

    @classmethod
    def load(cls, folder: PathLike, device: Device = "auto") -> Self:
        folder = Path(folder)
        if (folder / CHECKPOINT_FILE).exists() and not current(folder / RECORD_FILE).exists():
            raise UserError(f"{folder}: its training is unfinished. Run the same train command again to resume it.")
        record = read_record(folder / RECORD_FILE, "model", FORMAT, _REQUIRED)
        weights, facts = read_arrays(folder / _WEIGHTS_FILE), read_arrays(folder / _FACTS_FILE)
        try:
            labels = record.pop("labels")
            vocabulary = Vocabulary(*(pd.Index(labels[axis], dtype=object) for axis in ("entities", "relations")))
            parts = {name: Facts(vocabulary, ids[:, :3].astype(np.int64), ids[:, 3] > 0) for name, ids in facts.items()}
            if {name: len(part) for name, part in parts.items()} != record["data"]["sizes"]:
                raise ValueError("other facts")
            split = Split(**parts)
            return cls(_Opening(folder, record, weights, split, device).predictor(record["model"]), split, record)
        except (KeyError, TypeError, ValueError, OSError) as error:
            message = f"{folder}: its files are damaged or do not belong together. Train it again, with --overwrite."
            raise UserError(message) from error


def _taken_apart(name: str, predictor: Any) -> tuple[Arrays, str | None]:
    """Its weights, and the text of its mined rules."""
    if name == HYBRID:
        blend = {f"blend.{kind}": weights for kind in _BLEND if (weights := getattr(predictor, kind)) is not None}
        return predictor.parts.embedding.arrays() | blend, predictor.parts.rules.file.text
    return ({}, predictor.file.text) if name == MINED_RULES else (predictor.arrays(), None)


@dataclass(frozen=True, eq=False)
class _Opening:
    folder: Path
    record: dict[str, Any]
    weights: Arrays
    split: Split
    device: Device

    def predictor(self, name: str) -> Any:
        choices, train, device = self.record["choices"], self.split.train, device_for(self.device)
        if name == PATHS:
            return PathModel.of_arrays(self.weights, train, self.record["reciprocal"], device)
        if name == MINED_RULES:
            from neurosym.mining.predictor import RuleModel  # numba takes a while to load

            path = self.folder / _RULES_FILE
            file = RuleFile(str(path), path, "file", current(path).read_text(encoding="utf-8"))
            if (rules := RuleModel.read(file, train, choices["fading"])).size != choices["rules"]:
                raise UserError(f"{path}: cut short or changed. To use other rules, train with --rule-file.")
            return rules
        if name == HYBRID:
            from neurosym.predictors.hybrid import Hybrid
            from neurosym.predictors.signals import Parts

            parts, given = (
                Parts(*map(self.predictor, (choices["base"], MINED_RULES))),
                GivenRules.of_record(self.record["rules"]),
            )
            ranking, calibration = (self.weights.get(f"blend.{kind}") for kind in _BLEND)
            return Hybrid(parts, given, self.split.evidence(given.reasoning.sees), ranking, calibration)
        if name not in model_names():
            raise UserError(
                f'{self.folder} holds the model "{name}". Install its plug-in, or call register_model first.'
            )
        model = embedding_model(name)
        model = replace(model, **{option.name: choices[option.name] for option in fields(model)})
        blank = Embedding(model, choices["rank"], train.vocabulary, self.record["reciprocal"], None, {})
        return blank.with_arrays(self.weights).to(device)
