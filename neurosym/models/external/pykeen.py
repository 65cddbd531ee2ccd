"""A trained PyKEEN model as a predictor. PyKEEN itself is imported only by the pickle of a saved model."""

import os
from collections.abc import Mapping
from pathlib import Path
from pickle import UnpicklingError
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from neurosym.data.facts import Ids, Scores, Triples, Vocabulary
from neurosym.errors import UserError, count
from neurosym.evaluation.labels import ByLabel

_TRIPLES_AT_ONCE = 2**12
_SCORES_AT_ONCE = 2**19  # PyKEEN holds a vector for each
_REMEDY = (
    "PyKEEN's from_path_binary does that to ids such as 007 and NA. "
    'Give PyKEENModel the folder that the training run itself saved, as in PyKEENModel("DIR").'
)


class PyKEENModel(ByLabel):
    """Takes the result of PyKEEN's pipeline, the folder that it saved, or a model and its training TriplesFactory.

    A folder's model is a pickle, which can run code: open only one that you trust.
    """

    def __init__(self, model: Any, training: Any = None) -> None:
        if isinstance(model, str | os.PathLike):
            model, saved = _opened(Path(model), with_training=training is None)
            training = saved or training
        elif training is None:
            training = getattr(model, "training", None)
        if not hasattr(training, "entity_to_id"):
            raise UserError(
                "give a PyKEEN pipeline's result, the folder that it saved, "
                "or a model and its training TriplesFactory, with entity_to_id and relation_to_id."
            )
        self.model: Any = getattr(model, "model", model)
        self.name = f"pykeen-{type(self.model).__name__.lower()}"
        self.vocabulary = Vocabulary(
            _labels(training.entity_to_id, self.model.num_entities, "entity"),
            _labels(training.relation_to_id, self.model.num_real_relations, "relation"),
        )
        self.trained_on = Triples(self.vocabulary, training.mapped_triples.cpu().numpy())

    def check_labels(self, data: Vocabulary) -> None:
        """A map that was saved again after its labels had become numbers shows its damage only beside the data."""
        for own, given in ((self.vocabulary.entities, data.entities), (self.vocabulary.relations, data.relations)):
            lacking, spare = _by_number(given.difference(own)), _by_number(own.difference(given))
            for number in sorted(lacking.keys() & spare.keys()):
                raise UserError(
                    f'{self.name} has a damaged id map: "{spare[number]}" stands where the data has '
                    f'"{lacking[number]}". {_REMEDY}'
                )

    # Unlike its score methods, PyKEEN's predict methods renumber the relations of a model with inverses.
    @torch.inference_mode()
    def score_ids(self, ids: Ids) -> Scores:
        batches = torch.split(torch.tensor(ids), _TRIPLES_AT_ONCE)
        return torch.cat([self.model.predict_hrt(batch)[:, 0] for batch in batches]).double().cpu().numpy()

    @torch.inference_mode()
    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> NDArray[np.float32]:
        given = torch.tensor(anchors)
        queries = torch.stack([given, torch.full_like(given, relation)], dim=1)
        predict, queries = (self.model.predict_h, queries.flip(1)) if for_subject else (self.model.predict_t, queries)
        batches = torch.split(queries, max(_SCORES_AT_ONCE // len(self.vocabulary.entities), 1))
        return torch.cat([predict(batch) for batch in batches]).float().cpu().numpy()


def _opened(folder: Path, with_training: bool) -> tuple[Any, SimpleNamespace | None]:
    """What `save_to_directory` wrote. PyKEEN's own reader would take the labels for numbers and missing values."""

    def table(name: str) -> pd.DataFrame:
        return pd.read_csv(folder / "training_triples" / f"{name}.tsv.gz", sep="\t", dtype=str, na_filter=False)

    def id_map(name: str) -> dict[str, int]:
        rows = table(name)
        return dict(zip(rows["label"], map(int, rows["id"]), strict=True))

    try:
        model = torch.load(folder / "trained_model.pkl", map_location="cpu", weights_only=False)
        if not with_training:
            return model, None
        return model, SimpleNamespace(
            entity_to_id=id_map("entity_to_id"),
            relation_to_id=id_map("relation_to_id"),
            mapped_triples=torch.tensor(table("numeric_triples").to_numpy(dtype=np.int64)),
        )
    except FileNotFoundError as error:
        raise UserError(f"{error.filename} is missing. Give a folder that PyKEEN's save_to_directory wrote.") from error
    except ImportError as error:
        raise UserError(f"{folder}: opening this model needs {error.name}. Install it first.") from error
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, UnpicklingError) as error:
        raise UserError(f"{folder}: cannot be read as a folder that PyKEEN saved ({error}).") from error


def _labels(ids: Mapping[Any, int], size: int, kind: str) -> pd.Index:
    """By id."""
    wrong = [label for label in ids if not isinstance(label, str) or not label]
    if wrong:
        problem = f"it has {wrong[0]!r} where the text of an id belongs"
    elif sorted(ids.values()) != list(range(size)):
        problem = f"it has {count(len(ids), 'id')} for the model's rows 0 to {size - 1}"
    else:
        return pd.Index([str(label) for label in sorted(ids, key=ids.__getitem__)], dtype=object)
    raise UserError(f"this model's {kind} map is damaged: {problem}. {_REMEDY}")


def _by_number(labels: pd.Index) -> dict[float, str]:
    """Those that pandas would read as a number."""
    numbers = pd.to_numeric(labels.to_series().astype(object), errors="coerce").dropna()
    return dict(zip(numbers, numbers.index, strict=True))
