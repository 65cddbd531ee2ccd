"""A trained path network with the facts that it reasons from."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neurosym.data.facts import Facts, Ids, Mask, Scores, Triples, Vocabulary
from neurosym.data.groups import members
from neurosym.evaluation.labels import ByLabel
from neurosym.models.paths.network import Network
from neurosym.models.paths.unfolding import Links
from neurosym.storage.arrays import WEIGHTS_FILE, Arrays, write_arrays

SOURCES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class PathModel(ByLabel):
    network: Network
    evidence: Facts
    learned: Mask
    """The relations that had a true fact in training. Any other would send noise."""

    @classmethod
    def of(cls, network: Network, evidence: Facts) -> Self:
        """Sums are taken in double precision and then rounded, so that their order leaves no trace in a score."""
        learned = np.bincount(evidence.relations[evidence.labels], minlength=len(evidence.vocabulary.relations)) > 0
        return cls(copy.deepcopy(network).double().requires_grad_(False), evidence, learned)

    @classmethod
    def of_arrays(cls, arrays: Arrays, evidence: Facts, conditioned: bool, device: torch.device) -> Self:
        _, depth, width = arrays["gates"].shape
        network = Network(len(evidence.vocabulary.relations), width, depth, conditioned)
        shapes = {name: values.shape for name, values in network.named_parameters()}
        if {name: values.shape for name, values in arrays.items()} != shapes:
            raise ValueError("other shapes")
        network.load_state_dict({name: torch.from_numpy(values) for name, values in arrays.items()})
        return cls.of(network.to(device), evidence)

    def save(self, folder: Path) -> None:
        weights = self.network.state_dict().items()
        write_arrays(folder / WEIGHTS_FILE, {name: values.float().cpu().numpy() for name, values in weights})

    @property
    def vocabulary(self) -> Vocabulary:  # type: ignore[override]
        return self.evidence.vocabulary

    def given(self, evidence: Facts, same_entities: bool) -> Self:
        return replace(self, evidence=evidence.within(evidence.vocabulary.with_relations_of(self.vocabulary)))

    @cached_property
    def _graph(self) -> tuple[Links, Tensor]:
        links = Links(self.evidence[self.evidence.labels & self.learned[self.evidence.relations]])
        return links, self.network.profiles(links)

    def score_ids(self, ids: Ids) -> Scores:
        """The mean of both directions."""
        directed = Triples(self.vocabulary, ids).both_ways()
        queries = directed[:, 0] + len(self.vocabulary.entities) * directed[:, 1] * self.network.conditioned
        scores = np.empty(len(directed))
        for rows in members(np.unique(queries, return_inverse=True)[1] // SOURCES_AT_ONCE):
            scores[rows] = self.network.of_triples(*self._graph, directed[rows]).cpu().numpy()
        return np.asarray(scores.reshape(2, -1).mean(axis=0).astype(np.float32), dtype=np.float64)

    def against_all(self, anchors: Ids, relation: int, for_subject: bool) -> NDArray[np.float32]:
        if for_subject:
            relation += len(self.vocabulary.relations)
        batches = np.split(anchors, range(SOURCES_AT_ONCE, len(anchors), SOURCES_AT_ONCE))
        found = [self.network.against_all(*self._graph, each, np.full(len(each), relation)) for each in batches]
        return torch.cat(found).float().cpu().numpy()
