"""Train one model: every variant and λ, keeping the best on validation."""

import math
import time
from dataclasses import asdict, dataclass
from typing import Any

from neurosym.data.facts import Facts
from neurosym.latent.embedding import Embedding
from neurosym.latent.logistic import train_grid
from neurosym.latent.model import Model
from neurosym.progress import Advance
from neurosym.settings import Training


@dataclass(frozen=True, eq=False)
class Fitted:
    embedding: Embedding
    choices: dict[str, Any]
    """What was used and what validation chose, for the record."""


def fit(model: Model, train: Facts, valid: Facts, how: Training, seed: int, advance: Advance) -> Fitted:
    start, variants, trials = time.monotonic(), model.variants(), []
    for done, variant in enumerate(variants):
        deadline = start + (how.time_budget or math.inf) * (done + 1) / len(variants)

        def advance_whole(share: float, status: str, done: int = done) -> None:
            advance((done + share) / len(variants), status)

        trials += train_grid(variant, train, valid, how, seed, deadline, advance_whole)
    best = max(trials, key=lambda trial: trial.quality)
    choices = {
        "rank": best.embedding.rank,
        "lambda": best.penalty if model.penalised else None,
        **asdict(best.embedding.model),
        "batching": best.batching,
        "epochs": best.epochs,
        "valid_ap": best.quality[0] if valid.has_false and valid.labels.any() else None,
        "seconds": round(time.monotonic() - start, 2),
    }
    return Fitted(best.embedding, choices)
