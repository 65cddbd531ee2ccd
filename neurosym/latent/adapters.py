"""A trained PyKEEN model as a predictor. PyKEEN itself is never imported."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from neurosym.data.facts import Ids, Scores, Triples, Vocabulary
from neurosym.errors import UserError
from neurosym.evaluation.labels import ByLabel

_TRIPLES_AT_ONCE = 2**12
_SCORES_AT_ONCE = 2**19  # PyKEEN holds a vector for each


class PyKEENModel(ByLabel):
    """Takes the result of PyKEEN's pipeline, or a model and the TriplesFactory that it was trained on."""

    def __init__(self, model: Any, training: Any = None) -> None:
        training = getattr(model, "training", None) if training is None else training
        if not hasattr(training, "entity_to_id"):
            raise UserError("give a PyKEEN pipeline's result, or a model and its labelled training TriplesFactory.")
        self.model: Any = model if isinstance(model, torch.nn.Module) else model.model
        self.name = f"pykeen-{type(self.model).__name__.lower()}"
        by_id = (sorted(ids, key=ids.get) for ids in (training.entity_to_id, training.relation_to_id))
        self.vocabulary = Vocabulary(*(pd.Index([str(label) for label in labels], dtype=object) for labels in by_id))
        self.trained_on = Triples(self.vocabulary, training.mapped_triples.cpu().numpy())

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
