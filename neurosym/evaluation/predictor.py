"""The one thing that the comparison knows about logic, models and anything else."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from neurosym.data.facts import Ids, Mask, Scores, Triples, Vocabulary
from neurosym.errors import UserError
from neurosym.evaluation.candidates import Sparse

Side = Literal["head", "tail"]  # the end that is asked for: the subject or the object
SIDES: tuple[Side, ...] = ("head", "tail")


@dataclass(frozen=True, eq=False)
class Queries:
    """Facts of one relation with one end left open. Every entity of the vocabulary is a candidate for it."""

    vocabulary: Vocabulary
    relation: int
    anchors: Ids
    """The end that is given."""
    side: Side

    def triples(self) -> Triples:
        """Each query with each candidate."""
        given, asked = np.meshgrid(self.anchors, np.arange(len(self.vocabulary.entities)), indexing="ij")
        ids = np.stack([given.ravel(), np.full(given.size, self.relation), asked.ravel()], axis=1)
        return Triples(self.vocabulary, ids if self.side == "tail" else ids[:, ::-1])


@runtime_checkable
class Predictor(Protocol):
    def score(self, triples: Triples) -> ArrayLike:
        """One finite number per triple; higher means more likely true."""


@runtime_checkable
class Ranker(Protocol):
    """A predictor with a faster way to score every candidate."""

    def score_candidates(self, queries: Queries) -> NDArray[np.floating[Any]]:
        """(queries, entities)."""


@runtime_checkable
class SparseRanker(Protocol):
    """A predictor that gives the same scores to all queries of a relation, except for a few candidates."""

    def sparse_scores(self, queries: Queries) -> Sparse | None:
        """None if these queries have no such scores."""


@runtime_checkable
class Deducing(Protocol):
    """A predictor that consults logic, whose work depends on what will be asked."""

    def asked(self, questions: Triples, ranked: bool) -> Self: ...


@runtime_checkable
class Overruled(Protocol):
    """A predictor whose scores give way to the verdicts of its own rules."""

    def without_logic(self) -> Self: ...

    def probabilities(self, triples: Triples) -> Scores | None:
        """Its own, if it has fitted any."""


@runtime_checkable
class Listing(Protocol):
    """A predictor that scores only what it lists."""

    def lists(self, triples: Triples) -> Mask: ...

    def lists_rivals_of(self, triples: Triples, test: Triples) -> Mask:
        """Which have enough candidates at both ends to be ranked."""


@runtime_checkable
class Explaining(Protocol):
    def reasons(self, query: Queries, candidates: Ids) -> pd.DataFrame:
        """For one query, a row per candidate that says where its score comes from."""

    def why(self, query: Queries, candidates: Ids) -> list[str]:
        """Only the rules that speak for each, on one line."""


def checked_scores(name: str, predictor: Predictor, triples: Triples) -> Scores:
    scores = np.asarray(predictor.score(triples), dtype=np.float64)
    scores = scores[:, 0] if scores.shape == (len(triples), 1) else scores
    if scores.shape != (len(triples),):
        raise UserError(
            f"{name} gave scores of shape {scores.shape} for {len(triples)} triples. "
            "Make score return one number for each triple."
        )
    if not np.isfinite(scores).all():
        raise _not_finite(name, triples, scores)
    return scores


def candidate_scores(name: str, predictor: Predictor, queries: Queries) -> NDArray[np.floating[Any]]:
    if not isinstance(predictor, Ranker):
        return checked_scores(name, predictor, queries.triples()).reshape(len(queries.anchors), -1)
    scores, shape = (
        np.asarray(predictor.score_candidates(queries)),
        (len(queries.anchors), len(queries.vocabulary.entities)),
    )
    if scores.shape != shape:
        raise UserError(
            f"{name} gave candidate scores of shape {scores.shape}, not queries × entities: {shape}. "
            "Make score_candidates return that shape."
        )
    scores = scores if scores.dtype.kind == "f" else scores.astype(float)
    if not np.isfinite([scores.min(), scores.max()]).all():
        raise _not_finite(name, queries.triples(), scores.ravel())
    return scores


class NotFinite(UserError):
    """A score is NaN or infinite."""


def _not_finite(name: str, triples: Triples, scores: NDArray[np.floating[Any]]) -> NotFinite:
    subject, relation, object_ = triples[~np.isfinite(scores)][:1].frame().iloc[0]
    return NotFinite(
        f"{name} gave {relation}({subject}, {object_}) a score that is not a finite number. "
        "Check the model for NaN weights and for overflow."
    )


def is_near_chance(value: float, chance: float) -> bool:
    """Within a quarter of the way from chance to perfect, or to 11 times chance where that is nearer.

    So is anything within 0.01 of chance, which on a large graph may be many times chance.
    """
    return value < chance + max(min(1 - chance, 10 * chance) / 4, 0.01)
