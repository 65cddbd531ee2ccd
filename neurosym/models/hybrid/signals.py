"""What the hybrid's parts say of each candidate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from neurosym.data.facts import Ids, Scores, Triples
from neurosym.evaluation.linked import Linked
from neurosym.evaluation.predictor import Queries
from neurosym.evaluation.ranking import query_batches
from neurosym.mining.walks import CONSTANT
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.mined.predictor import RuleModel
from neurosym.models.paths.predictor import PathModel

SIGNALS = (
    "embedding",
    "has the relation", "has it often", "degree",
    "is the anchor", "is linked to the anchor",
    "some rule", "log of all rules", "all rules",
    "some path rule", "log of path rules", "path rules",
    "popularity", "paths",
)  # fmt: skip
PARTS = {"embedding": [0], "graph": [1, 2, 3, 4, 5, 12], "mined": [6, 7, 8, 9, 10, 11], "paths": [13]}
_OF_ENTITY, _OF_PAIR = [1, 2, 3, 12], slice(4, 12)
_FAINTEST = 1e-3  # rules that add up to less count as this much


@dataclass(frozen=True, eq=False)
class Parts:
    embedding: Embedding
    rules: RuleModel
    paths: PathModel | None
    """A hybrid of 0.2.0 has none."""

    @classmethod
    def of(cls, embedding: Embedding, rules: RuleModel, paths: PathModel | None) -> Self:
        """The blend has weights of its own for popularity, and for linked candidates."""
        rules = replace(rules, popularity=0.0, avoids_links=False)
        return cls(embedding, rules, paths and replace(paths, avoids_links=False))

    @cached_property
    def graph(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Which entities a fact links, and how often each entity answers each directed relation."""
        evidence = self.rules.grounded.evidence
        (sources, relations, targets), size = evidence[evidence.labels].both_ways().T, len(evidence.vocabulary.entities)
        ones, directed = np.ones(len(sources), np.float32), 2 * len(evidence.vocabulary.relations)
        linked = sparse.csr_array((ones > 0, (sources, targets)), (size, size))
        return linked, sparse.csr_array((ones, (relations, targets)), (directed, size))

    @cached_property
    def degrees(self) -> NDArray[np.float32]:
        return np.asarray(self.graph[1].sum(axis=0))

    @cached_property
    def linked(self) -> Linked:
        return Linked(self.rules.grounded.evidence)

    def of_triples(self, triples: Triples, by_paths: np.ndarray | None = None) -> NDArray[np.float32]:
        """(triples, signals)."""
        found = np.zeros((len(triples), len(SIGNALS)), dtype=np.float32)
        for rows, _, queries, places in query_batches(triples, sides=["tail"]):
            found[rows] = Signals(self, queries).of_graph(places, triples.objects[rows])
        found[:, 0] = self.embedding.score(triples)
        if self.paths:
            found[:, -1] = self.paths.score(triples) if by_paths is None else by_paths
        return found


@dataclass(frozen=True, eq=False)
class Signals:
    """For some queries, each part as (queries, entities)."""

    parts: Parts
    queries: Queries

    @property
    def directed(self) -> int:
        return self.queries.relation + len(self.queries.vocabulary.relations) * (self.queries.side == "head")

    @cached_property
    def embedding(self) -> NDArray[np.floating[Any]]:
        return self.parts.embedding.score_candidates(self.queries)

    @cached_property
    def paths(self) -> NDArray[np.floating[Any]]:
        if self.parts.paths is None:
            return np.zeros((len(self.queries.anchors), len(self.queries.vocabulary.entities)), dtype=np.float32)
        return self.parts.paths.score_candidates(self.queries)

    @cached_property
    def rules(self) -> list[NDArray[np.float32]]:
        """The totals of the rules without a constant, and of those with one."""
        grounded, fading = self.parts.rules.grounded, self.parts.rules.fading
        query, rows = grounded.serving(self.queries.relation, self.queries.side == "head")
        is_path = grounded.readings[0][rows, CONSTANT] < 0
        return [grounded.totals(query, rows[chosen], self.queries.anchors, fading) for chosen in (is_path, ~is_path)]

    @cached_property
    def linked(self) -> NDArray[np.bool_]:
        return np.asarray(self.parts.graph[0][self.queries.anchors].toarray())

    @cached_property
    def of_entities(self) -> NDArray[np.float32]:
        answered = self.parts.graph[1][[self.directed]].toarray()[0]
        popularity = self.parts.rules.grounded.popularity(self.queries.relation, self.queries.side == "head")
        found = [answered > 0, np.log1p(answered), np.log1p(self.parts.degrees), popularity]
        return np.column_stack(found).astype(np.float32)

    def _of_pairs(self, rows: Ids, entities: Ids) -> list[np.ndarray]:
        paths, constants = (totals[rows, entities] for totals in self.rules)
        every = np.maximum(paths, constants) + self.parts.rules.fading * np.minimum(paths, constants)
        found = [self.queries.anchors[rows] == entities, self.linked[rows, entities]]
        for total in (every, paths):
            found += [total > 0, np.log(np.maximum(total / _FAINTEST, 1)), -np.expm1(-total)]
        return found

    def of_graph(self, rows: Ids, entities: Ids) -> NDArray[np.float32]:
        """(*shape, signals), with 0 for the embedding and for paths."""
        found = np.zeros((*entities.shape, len(SIGNALS)), dtype=np.float32)
        found[..., _OF_ENTITY] = self.of_entities[entities]
        found[..., _OF_PAIR] = np.stack(self._of_pairs(rows, entities), axis=-1)
        return found

    def at(self, rows: Ids, entities: Ids) -> NDArray[np.float32]:
        """(*shape, signals)."""
        found = self.of_graph(rows, entities)
        found[..., 0], found[..., -1] = self.embedding[rows, entities], self.paths[rows, entities]
        return found

    def weighed(self, weights: Scores) -> NDArray[np.float32]:
        """The weighted sum for every candidate. The signals of a pair are nearly all 0."""
        narrow = weights.astype(np.float32)
        sums = narrow[0] * self.embedding + self.of_entities @ narrow[_OF_ENTITY]
        if narrow[-1]:
            sums += narrow[-1] * self.paths
        special = (self.rules[0] > 0) | (self.rules[1] > 0) | self.linked
        special[np.arange(len(special)), self.queries.anchors] = True
        rows, entities = np.divmod(np.flatnonzero(special), special.shape[1])
        terms = zip(narrow[_OF_PAIR], self._of_pairs(rows, entities), strict=True)
        sums[rows, entities] += sum(weight * signal for weight, signal in terms)
        return np.asarray(sums)
