"""Near rivals: a model confuses an answer with the subject's other neighbours, which uniform draws seldom hit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from neurosym.data.facts import Facts, Ids

MOST_OVERLAP = 0.02  # of the pairs of a neighbour's relation. With more, the neighbour may be a missing answer


@dataclass(frozen=True, eq=False)
class Neighbours:
    facts: Facts

    @cached_property
    def degrees(self) -> Ids:
        return np.bincount(self.facts.ids[:, ::2].ravel(), minlength=len(self.facts.vocabulary.entities))

    @cached_property
    def _edges(self) -> tuple[Ids, Ids]:
        """The examples in the order of their subjects, and where those of each entity begin."""
        return np.argsort(self.facts.ids[:, ::2].ravel(), kind="stable"), np.append(0, self.degrees.cumsum())

    @cached_property
    def _overlaps(self) -> Any:
        """Whether the pairs of one relation often have another. Each relation may be a reciprocal one."""
        ids, size = self.facts.both_ways(), 2 * len(self.facts.vocabulary.relations)
        _, pairs = np.unique(ids[:, 0] * len(self.facts.vocabulary.entities) + ids[:, 2], return_inverse=True)
        has = sparse.csr_array((np.ones(len(ids), dtype=np.float32), (pairs, ids[:, 1])), (len(ids), size))
        shared = has.T @ has
        return (sparse.diags_array(1 / shared.diagonal().clip(min=1)) @ shared > MOST_OVERLAP).tocsr()

    def rivals(self, examples: Ids, share: float, random: np.random.Generator) -> Ids:
        """For this share of the examples a neighbour of the subject, if it is no likely answer. Else the subject."""
        if not share:
            return examples[..., 0]
        (order, starts), subjects = self._edges, examples[..., 0].ravel()
        rows, is_backward = np.divmod(order[random.integers(starts[subjects], starts[subjects + 1])], 2)
        relations = self.facts.ids[rows, 1] + is_backward * len(self.facts.vocabulary.relations)
        is_rival = ~self._overlaps[relations, examples[..., 1].ravel()] & (random.random(len(rows)) < share)
        return np.where(is_rival, self.facts.ids[rows, 2 - 2 * is_backward], subjects).reshape(examples.shape[:-1])
