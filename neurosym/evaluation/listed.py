"""A list of scores as a predictor."""

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS, Mask, Scores, Triples, Vocabulary
from neurosym.errors import UserError
from neurosym.evaluation.labels import LOWEST_SCORE
from neurosym.evaluation.predictor import SIDES, Queries, Side

_SAME = 1e-4  # a triple that is scored once for each side differs by about this much through rounding


class ListedScores:
    """A candidate that is not listed ties with the other such, below every listed one."""

    def __init__(self, rows: pd.DataFrame, vocabulary: Vocabulary, source: str) -> None:
        """`rows` has the columns of a triple and `score`. A row with a `side` serves only the queries for that side."""
        ids, scores = vocabulary.encode(rows[COLUMNS]), rows["score"].to_numpy(dtype=float)
        matched = (ids >= 0).all(axis=1)
        self.vocabulary, self.unmatched = vocabulary, rows[~matched]
        if not matched.any():
            subject, relation, object_ = rows[COLUMNS].iloc[0]
            raise UserError(
                f"{source}: no row matches the labels of the data. Its first is {relation}({subject}, {object_}), "
                f'and the data has entities such as "{vocabulary.entities[0]}". Write labels, not a model\'s own ids, '
                "in the order subject, relation, object, or name the columns in a header."
            )
        self._floor = min(LOWEST_SCORE, float(np.nextafter(scores.min(), -np.inf)))
        self._by_side: dict[Side, tuple[np.ndarray, Scores]] = {}
        for side in SIDES:
            used = matched & (rows["side"] == side).to_numpy() if "side" in rows else matched
            triples = Triples(vocabulary, ids[used]).asking_for(side)
            spread = pd.Series(scores[used]).groupby(triples.keys).agg(["min", "max"])
            differing = spread.index[~np.isclose(spread["min"], spread["max"], rtol=_SAME, atol=_SAME)]
            if len(differing) and "side" not in rows:
                subject, relation, object_ = rows[used][triples.keys == differing[0]][COLUMNS].iloc[0]
                raise UserError(
                    f"{source}: {relation}({subject}, {object_}) has two different scores. Keep one, or write "
                    "a ranking file if the model scores subjects and objects differently."
                )
            self._by_side[side] = (spread.index.to_numpy(), spread["max"].to_numpy())

    def lists(self, triples: Triples) -> Mask:
        return self.score(triples) > self._floor

    def lists_more_than(self, triples: Triples) -> bool:
        sides = self._by_side.items()
        return any(not pd.Index(keys).isin(triples.asking_for(side).keys).all() for side, (keys, _) in sides)

    def candidates_per_query(self, facts: Triples, side: Side) -> float:
        """The median number that it lists."""
        keys, size = self._by_side[side][0], len(self.vocabulary.entities)
        firsts = (facts.relations * size + (facts.subjects if side == "tail" else facts.objects)) * size
        return float(np.median(keys.searchsorted(firsts + size) - keys.searchsorted(firsts)))

    def score(self, triples: Triples) -> Scores:
        """The higher of the two sides."""
        found = np.full(len(triples), self._floor)
        for side, (keys, scores) in self._by_side.items():
            rows = pd.Index(keys).get_indexer(pd.Index(triples.asking_for(side).keys))
            found[rows >= 0] = np.maximum(found[rows >= 0], scores[rows[rows >= 0]])
        return found

    def score_candidates(self, queries: Queries) -> Scores:
        (keys, scores), size = self._by_side[queries.side], len(self.vocabulary.entities)
        found = np.full((len(queries.anchors), size), self._floor)
        for row, first in zip(found, (queries.relation * size + queries.anchors) * size, strict=True):
            listed = slice(*keys.searchsorted([first, first + size]))
            row[keys[listed] - first] = scores[listed]
        return found
