"""Rules with a constant that are worth counting, from what entities have in common."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from neurosym.data.facts import Ids
from neurosym.mining.table import SMOOTHING
from neurosym.mining.walks import OPEN, SELF, Edges, rule_rows

MOST_PER_CONSTANT, LEAST_MERIT = 40, 0.003
_PRODUCT_AT_ONCE = 2**22


class Traits:
    """What can be said of an X: that it has a relation to some entity, to a certain one, or to itself."""

    def __init__(self, edges: Edges) -> None:
        size, sizes = len(edges.first_run) - 1, np.diff(edges.first_edge)
        owners = np.repeat(np.arange(size), np.diff(edges.first_run))
        sources, relations = np.repeat(owners, sizes), edges.relation
        ends = np.concatenate([np.where(edges.target == sources, SELF, edges.target), np.full(len(owners), OPEN)])
        keys = np.append(relations, edges.run_relation) * (size + 2) + ends + 2
        distinct, trait, times = np.unique(keys, return_inverse=True, return_counts=True)
        held = sparse.csc_array((np.ones(len(keys), np.int32), (np.append(sources, owners), trait)))[:, times > 1]
        self.relations, self.ends = distinct[times > 1] // (size + 2), distinct[times > 1] % (size + 2) - 2
        self.sizes = times[times > 1]
        self.holders, self.held = sparse.csr_array(held.T), sparse.csr_array(held)
        is_head = (self.ends >= 0) | ((self.ends == SELF) & (self.relations < edges.relations))
        self.heads = np.flatnonzero(is_head)

    def batches(self) -> Iterator[Ids]:
        """The traits that can be a head, in pieces whose products fit in memory."""
        cost = (self.holders @ np.diff(self.held.indptr))[self.heads].clip(max=len(self.sizes)).cumsum()
        yield from filter(len, np.split(self.heads, np.flatnonzero(np.diff(cost // _PRODUCT_AT_ONCE)) + 1))

    def rules(self, heads: Ids) -> Ids:
        """For each head, the traits that best predict it: some with a constant, and some with an open end."""
        together = sparse.coo_array(self.holders[heads] @ self.held)
        head, body = heads[together.row], together.col
        useful = (together.data > 1) & (head != body) & (self.ends[body] != SELF)
        useful &= together.data >= LEAST_MERIT * self.sizes[body]
        head, body, merit = head[useful], body[useful], (together.data / (self.sizes[body] + SMOOTHING))[useful]
        kind = 2 * head + (self.ends[body] == OPEN)
        order = np.argsort(kind - merit / 2, kind="stable")
        place = np.arange(len(order)) - kind[order].searchsorted(kind[order])
        best = order[place < np.where(kind[order] % 2, MOST_PER_CONSTANT // 8, MOST_PER_CONSTANT)]
        head, body = head[best], body[best]
        return rule_rows(self.relations[head], self.relations[body, None], self.ends[head], self.ends[body])
