"""The one thing that the comparison knows about logic, models and anything else."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from neurosym.data.facts import Scores, Triples
from neurosym.errors import UserError


class Predictor(Protocol):
    def score(self, triples: Triples) -> ArrayLike:
        """One finite number per triple; higher means more likely true."""


def checked_scores(name: str, predictor: Predictor, triples: Triples) -> Scores:
    scores = np.asarray(predictor.score(triples), dtype=np.float64)
    if scores.shape != (len(triples),):
        raise UserError(f"{name} gave scores of shape {scores.shape} for {len(triples)} triples.")
    if not np.isfinite(scores).all():
        subject, relation, object_ = triples[~np.isfinite(scores)][:1].frame().iloc[0]
        raise UserError(f"{name} gave {relation}({subject}, {object_}) a score that is not a finite number.")
    return scores
