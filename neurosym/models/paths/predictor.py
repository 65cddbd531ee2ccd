"""A trained path network with the facts that it reasons from."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from neurosym.data.facts import Facts, Ids, Mask, Scores, Triples, Vocabulary
from neurosym.data.groups import members
from neurosym.evaluation.labels import ByLabel
from neurosym.evaluation.linked import PENALTY, Linked, pair_numbers
from neurosym.evaluation.predictor import Queries
from neurosym.mining.table import atom_writer, written
from neurosym.models.embeddings.threads import side_by_side
from neurosym.models.paths.explaining import heaviest_paths
from neurosym.models.paths.links import Links
from neurosym.models.paths.network import Graph, Network, Shape
from neurosym.storage.arrays import WEIGHTS_FILE, Arrays, write_arrays
from neurosym.storage.weight_migrations import upgraded_paths

QUERIES_AT_ONCE = 16
_NO_PATH = "no path; the score comes from the relations that each end takes part in"


@dataclass(frozen=True, eq=False)
class PathModel(ByLabel):
    network: Network
    evidence: Facts
    learned: Mask
    """The relations that had a true fact in training. Any other would send noise."""
    avoids_links: bool = False

    @classmethod
    def of(cls, network: Network, evidence: Facts, avoids_links: bool = False, exact: bool = True) -> Self:
        """If `exact`, sums are taken in double precision and then rounded, so that their order leaves no trace."""
        learned = np.bincount(evidence.relations[evidence.labels], minlength=len(evidence.vocabulary.relations)) > 0
        frozen = copy.deepcopy(network).to(torch.float64 if exact else torch.float32).requires_grad_(False)
        return cls(frozen, evidence, learned, avoids_links)

    @classmethod
    def of_arrays(cls, arrays: Arrays, evidence: Facts, conditioned: bool, avoids_links: bool) -> Self:
        true = evidence[evidence.labels]
        arrays = upgraded_paths(arrays, facts_per_pair=len(true) / (pair_numbers(true).max() + 1))
        depth, kept, messages = arrays.pop("limits").tolist()
        shape = Shape(arrays["start"].shape[1], depth, conditioned, kept, messages)
        network = Network(len(evidence.vocabulary.relations), shape)
        shapes = {name: values.shape for name, values in network.named_parameters()}
        if {name: values.shape for name, values in arrays.items()} != shapes:
            raise ValueError("other shapes")
        network.load_state_dict({name: torch.from_numpy(values) for name, values in arrays.items()})
        return cls.of(network, evidence, avoids_links)

    def arrays(self) -> Arrays:
        shape, weights = self.network.shape, self.network.state_dict().items()
        limits = np.array([shape.depth, shape.kept, shape.messages])
        return {"limits": limits} | {name: values.float().numpy() for name, values in weights}

    def save(self, folder: Path) -> None:
        write_arrays(folder / WEIGHTS_FILE, self.arrays())

    @property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return self.evidence.vocabulary

    def given(self, evidence: Facts, same_entities: bool) -> Self:
        evidence = evidence.within(evidence.vocabulary.with_relations_of(self.vocabulary))
        return replace(self, evidence=evidence, avoids_links=self.avoids_links and same_entities)

    @cached_property
    def _graph(self) -> Graph:
        return self.network.graph(Links.of(self.evidence[self.evidence.labels & self.learned[self.evidence.relations]]))

    @cached_property
    def _linked(self) -> Linked:
        return Linked(self.evidence)

    def score_ids(self, ids: Ids) -> Scores:
        """The mean of both directions."""
        triples, network, graph = Triples(self.vocabulary, ids), self.network, self._graph
        directed = triples.both_ways()
        keys = directed[:, 0] + len(self.vocabulary.entities) * directed[:, 1] * network.shape.conditioned
        _, examples, query = np.unique(keys, return_index=True, return_inverse=True)
        scores = np.empty(len(directed), dtype=np.float32)

        def fill(rows: Ids) -> None:
            if network.shape.conditioned:
                first = query[rows].min()
                given, relations, _ = directed[examples[first : first + QUERIES_AT_ONCE]].T
                scores[rows] = network.against_all(graph, given, relations)[query[rows] - first, directed[rows, 2]]
            else:
                scores[rows] = network.of_triples(graph, directed[rows]).numpy()

        batches = members(query // QUERIES_AT_ONCE)
        with side_by_side(len(batches)) as each:
            list(each(fill, batches))
        mean = scores.reshape(2, -1).mean(axis=0, dtype=np.float64)
        return np.asarray(mean - PENALTY * self._linked.holds(triples) if self.avoids_links else mean)

    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> NDArray[np.float32]:
        if not len(anchors):
            return np.zeros((0, len(self.vocabulary.entities)), dtype=np.float32)
        directed, graph = relation + len(self.vocabulary.relations) * for_subject, self._graph
        batches = np.array_split(anchors, len(anchors) // QUERIES_AT_ONCE + 1)
        with side_by_side(len(batches)) as each:
            found = each(lambda given: self.network.against_all(graph, given, np.full(len(given), directed)), batches)
            scores = np.concatenate(list(found))
        if self.avoids_links:
            queries = Queries(self.vocabulary, relation, anchors, "head" if for_subject else "tail")
            scores.flat[self._linked.cells(queries)] -= PENALTY
        return scores

    def reasons(self, query: Queries, candidates: Ids) -> pd.DataFrame:
        return pd.DataFrame(
            {"why": ["\n".join(lines) or _NO_PATH for lines in self.lines(query, candidates)]}, dtype=str
        )

    def why(self, query: Queries, candidates: Ids) -> list[str]:
        return [" | ".join(lines) or _NO_PATH for lines in self.lines(query, candidates)]

    def lines(self, query: Queries, candidates: Ids) -> Iterator[list[str]]:
        """For each, its heaviest paths: a weight, and the facts from the given end on."""
        directed = query.relation + len(self.vocabulary.relations) * (query.side == "head")
        for paths in heaviest_paths(self.network, self._graph, int(query.anchors[0]), directed, candidates):
            lines = []
            for weight, entities, relations in paths:
                labels = [written(label) for label in self.vocabulary.entities[list(entities)]]
                facts = map(atom_writer(self.vocabulary), labels, relations, labels[1:])
                lines.append(f"{weight:.2f}  path {', '.join(facts)}")
            yield lines
