"""A trained model's folder: settings and labels in JSON, weights in safetensors, and the facts it came from."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from neurosym.data.facts import Facts, Scores, Triples, Vocabulary
from neurosym.data.splits import Split
from neurosym.errors import UserError
from neurosym.evaluation.predictor import Queries
from neurosym.files import PathLike, read_record, replacing, write_record
from neurosym.latent.checkpoints import read_tensors, write_tensors
from neurosym.latent.embedding import Embedding
from neurosym.latent.models import MODELS
from neurosym.latent.training import device_for
from neurosym.settings import Device

FORMAT = 1
RECORD_FILE, CHECKPOINT_FILE = "model.json", "checkpoint.safetensors"
_WEIGHTS_FILE, _FACTS_FILE = "weights.safetensors", "facts.safetensors"


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A predictor that matches entities and relations by label."""

    embedding: Embedding
    split: Split
    record: dict[str, Any]
    """`model`, `data`, `split`, `seed`, `training`, `choices`, `notes` and, once evaluated, `test`."""

    @property
    def name(self) -> str:
        return str(self.record["model"])

    def score(self, triples: Triples) -> Scores:
        return self.embedding.score(triples)

    def score_candidates(self, queries: Queries) -> NDArray[np.float32]:
        return self.embedding.score_candidates(queries)

    def save(self, folder: Path) -> None:
        """Every file is complete before any takes its place; model.json does so last."""
        embedding = self.embedding
        weights = {name: values[0] for name, values in embedding.weights.items()}
        pairs = {} if embedding.pair_keys is None else {"pair_keys": embedding.pair_keys}
        rows = {name: np.column_stack([part.ids, part.labels]) for name, part in self.split.parts().items()}
        with (
            replacing(folder / RECORD_FILE) as record_file,
            replacing(folder / _WEIGHTS_FILE) as weights_file,
            replacing(folder / _FACTS_FILE) as facts_file,
        ):
            write_tensors(weights_file, weights | pairs)
            write_tensors(facts_file, {name: torch.from_numpy(ids).int() for name, ids in rows.items()})
            self.save_record(record_file.parent)

    def save_record(self, folder: Path) -> None:
        vocabulary = self.embedding.vocabulary
        labels = {"entities": vocabulary.entities.tolist(), "relations": vocabulary.relations.tolist()}
        write_record(folder / RECORD_FILE, self.record | {"reciprocal": self.embedding.reciprocal, "labels": labels})

    @classmethod
    def load(cls, folder: PathLike, device: Device = "auto") -> Self:
        folder = Path(folder)
        if (folder / CHECKPOINT_FILE).exists() and not (folder / RECORD_FILE).exists():
            raise UserError(f"{folder}: its training is unfinished. Run the same train command again to resume it.")
        record = read_record(folder / RECORD_FILE, "model", FORMAT)
        weights, facts = read_tensors(folder / _WEIGHTS_FILE)[0], read_tensors(folder / _FACTS_FILE)[0]
        try:
            labels, choices, model = record.pop("labels"), record["choices"], MODELS[record["model"]]
            vocabulary = Vocabulary(*(pd.Index(labels[axis], dtype=object) for axis in ("entities", "relations")))
            model = replace(model, **{option.name: choices[option.name] for option in fields(model)})
            blank = Embedding(
                model, choices["rank"], vocabulary, record.pop("reciprocal"), weights.get("pair_keys"), {}
            )
            if any(weights[name].shape != shape for name, shape in blank.shapes.items()):
                raise ValueError("shapes differ")
            rows = {name: values.long().numpy() for name, values in facts.items()}
            split = Split(**{name: Facts(vocabulary, ids[:, :3], ids[:, 3] > 0) for name, ids in rows.items()})
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(
                f"{folder}: its files do not belong together. Train the model again, with --overwrite."
            ) from error
        embedding = replace(blank, weights={name: weights[name][None] for name in blank.tables})
        return cls(embedding.to(device_for(device)), split, record)
