"""A list of scores as a predictor."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS, Ids, Mask, Scores, Triples, Vocabulary
from neurosym.errors import UserError
from neurosym.evaluation.labels import LOWEST_SCORE
from neurosym.evaluation.predictor import SIDES, Queries, Side

FEWEST_CANDIDATES = 10
_SAME = 1e-4  # a triple that is scored once for each side differs by about this much through rounding
_STEP = 2**-48  # of the largest score: a few times its rounding error


class _Listing(NamedTuple):
    """The triples that serve one side, sorted by key."""

    keys: Ids
    stated: Scores
    ranked_by: Scores
    """As stated, except that those of a ranking file fall strictly along each list."""


class ListedScores:
    """A candidate that is not listed ties with the other such, below every listed one."""

    def __init__(self, rows: pd.DataFrame, vocabulary: Vocabulary, source: str) -> None:
        """`rows` has the columns of a triple and `score`.

        Rows with a `side` serve only the queries for that side, and their order is their ranking.
        """
        ids, scores = vocabulary.encode(rows[COLUMNS]), rows["score"].to_numpy(dtype=float)
        matched = (ids >= 0).all(axis=1)
        self.vocabulary, self.unmatched = vocabulary, rows[~matched]
        if not matched.any():
            subject, relation, object_ = rows[COLUMNS].iloc[0]
            raise UserError(
                f"{source}: no row matches the ids of the data. Its first is {relation}({subject}, {object_}), "
                f'and the data has entities such as "{vocabulary.entities[0]}". '
                "Write those ids, not a model's own numbers, "
                "in the order subject, relation, object, or name the columns in a header."
            )
        self.is_ordered = "side" in rows
        ranked_by = _falling(scores, ids, (rows["side"] == "head").to_numpy()) if self.is_ordered else scores
        self._floor = min(LOWEST_SCORE, float(np.nextafter(ranked_by.min(), -np.inf)))
        self._by_side: dict[Side, _Listing] = {}
        for side in SIDES:
            used = matched & (rows["side"] == side).to_numpy() if self.is_ordered else matched
            triples = Triples(vocabulary, ids[used]).asking_for(side)
            spread = pd.Series(scores[used]).groupby(triples.keys).agg(["min", "max"])
            differing = spread.index[~np.isclose(spread["min"], spread["max"], rtol=_SAME, atol=_SAME)]
            if len(differing) and not self.is_ordered:
                subject, relation, object_ = rows[used][triples.keys == differing[0]][COLUMNS].iloc[0]
                raise UserError(
                    f"{source}: {relation}({subject}, {object_}) has two different scores. Keep one, or write "
                    "a ranking file if the model scores subjects and objects differently."
                )
            highest = pd.Series(ranked_by[used]).groupby(triples.keys).max()
            self._by_side[side] = _Listing(spread.index.to_numpy(), spread["max"].to_numpy(), highest.to_numpy())

    def lists(self, triples: Triples) -> Mask:
        return self.score(triples) > self._floor

    def _rivals(self, facts: Triples, known: Triples) -> Iterator[tuple[_Listing, int, Ids]]:
        """For each side of each fact: its own row or -1, and the rows of its query that are not `known`."""
        size = len(self.vocabulary.entities)
        for side, listing in self._by_side.items():
            keys, asked = pd.Index(listing.keys), facts.asking_for(side).keys
            rivals = np.flatnonzero(~keys.isin(known.asking_for(side).keys))
            starts, ends = (listing.keys[rivals].searchsorted((asked // size + step) * size) for step in (0, 1))
            for own, start, end in zip(keys.get_indexer(pd.Index(asked)), starts, ends, strict=True):
                yield listing, int(own), rivals[start:end]

    def lists_rivals(self, facts: Triples, known: Triples) -> bool:
        return any(len(rivals) for _, _, rivals in self._rivals(facts, known))

    def tie_effects(self, facts: Triples, known: Triples) -> tuple[float, float]:
        """How far MRR would fall if each answer came last among equal scores, and rise if it came first."""
        fall = rise = 0.0
        for listing, own, rivals in self._rivals(facts, known):
            if own >= 0:
                ahead = listing.ranked_by[rivals] > listing.ranked_by[own]
                tied = listing.stated[rivals] == listing.stated[own]
                rank = 1 + ahead.sum()
                fall += 1 / rank - 1 / (rank + (tied & ~ahead).sum())
                rise += 1 / (rank - (tied & ahead).sum()) - 1 / rank
        return fall / (2 * len(facts)), rise / (2 * len(facts))

    def candidates_per_query(self, facts: Triples, side: Side) -> Ids:
        keys, size = self._by_side[side].keys, len(self.vocabulary.entities)
        firsts = facts.asking_for(side).keys // size * size
        return np.asarray(keys.searchsorted(firsts + size) - keys.searchsorted(firsts))

    def share_without_rivals(self, facts: Triples, known: Triples) -> float:
        """Of the queries whose answer is listed."""
        return float(np.mean([not len(rivals) for _, own, rivals in self._rivals(facts, known) if own >= 0] or [False]))

    def lists_rivals_of(self, triples: Triples, test: Triples) -> Mask:
        """A row of one query also falls into others, so a list counts only if it is as long as those for the test."""
        fewest = min(FEWEST_CANDIDATES, len(self.vocabulary.entities) // 2)
        if not self.is_ordered and len(test):
            lengths = np.concatenate([self.candidates_per_query(test, side) for side in SIDES])
            fewest = max(fewest, int(0.9 * np.quantile(lengths, 0.1)))
        return np.asarray(np.minimum(*(self.candidates_per_query(triples, side) for side in SIDES)) >= fewest)

    def score(self, triples: Triples) -> Scores:
        """The higher of the two sides."""
        found = np.full(len(triples), self._floor)
        for side, (keys, scores, _) in self._by_side.items():
            rows = pd.Index(keys).get_indexer(pd.Index(triples.asking_for(side).keys))
            found[rows >= 0] = np.maximum(found[rows >= 0], scores[rows[rows >= 0]])
        return found

    def score_candidates(self, queries: Queries) -> Scores:
        (keys, _, scores), size = self._by_side[queries.side], len(self.vocabulary.entities)
        found = np.full((len(queries.anchors), size), self._floor)
        for row, first in zip(found, (queries.relation * size + queries.anchors) * size, strict=True):
            listed = slice(*keys.searchsorted([first, first + size]))
            row[keys[listed] - first] = scores[listed]
        return found


def _falling(scores: Scores, ids: Ids, is_head: Mask) -> Scores:
    """Scores that are lowered just enough to put each row below the earlier ones of its query."""
    lists = pd.Series(scores).groupby([is_head, ids[:, 1], np.where(is_head, ids[:, 2], ids[:, 0])])
    step = _STEP * (np.abs(scores).max() or 1)
    return np.asarray(lists.cummin() - step * lists.cumcount())
