"""Rules that are worth counting: bodies sampled between the ends of true facts, and constants that go together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.data.facts import Ids, Scores
from neurosym.mining.walks import OPEN, SELF, Edges, Trail, compiled, rule_rows, run_of, turned

FACTS_SAMPLED = 600  # of a relation, in each direction
WALKS_PER_FACT = 1500
MOST_PATHS = 2**21  # found for one relation, direction and length
MOST_PER_CONSTANT, LEAST_MERIT = 40, 0.003
SMOOTHING = 5  # failures added to every rule's cases, so that 2 of 2 counts for less than 90 of 100
_PRODUCT_AT_ONCE = 2**22


@compiled
def _paths(edges: Edges, pairs: Ids, length: int, trail: Trail, last: Ids, found: Ids, chance: Scores) -> int:
    """The bodies of paths between each pair, as rows of the pair's number and the steps, with the chance that a walk
    along that body takes that path. An entity with more edges than can be afforded has every n-th tried."""
    path, next_edge, allowed, steps, number = trail.path, trail.next_edge, trail.last_edge, trail.steps, 0
    into, before = last[0], last[1]  # by entity, a run that leads from it to the goal; by such a run, the one before
    for pair in range(len(pairs)):
        start, goal = pairs[pair, 0], pairs[pair, 1]
        marked = 0
        for run in range(edges.first_run[goal], edges.first_run[goal + 1]):
            for edge in range(edges.first_edge[run], edges.first_edge[run + 1]):
                marked += 1
                before[marked], last[2, marked] = into[edges.target[edge]], edges.run_relation[run]
                into[edges.target[edge]] = marked
        depth, path[0], allowed[0], next_edge[0] = 0, start, WALKS_PER_FACT, -1
        full = min(number + 4 * len(found) // len(pairs), len(found))
        while depth >= 0 and number < full:
            entity = path[depth]
            first, end = edges.first_edge[edges.first_run[entity]], edges.first_edge[edges.first_run[entity + 1]]
            if depth == length - 1:
                mark = into[entity]
                while mark and number < full:
                    steps[depth] = (last[2, mark] + edges.relations) % (2 * edges.relations)
                    found[number, 0], chance[number] = pair, 1.0
                    for step in range(length):
                        low, high = run_of(edges, path[step], steps[step])
                        found[number, 1 + step] = steps[step]
                        chance[number] /= high - low
                    number, mark = number + 1, before[mark]
                depth -= 1
                continue
            tried = max(min(end - first, int(2 * allowed[depth] ** (1 / (length - 1 - depth))), allowed[depth]), 1)
            next_edge[depth] += 1
            if next_edge[depth] >= min(tried, end - first):
                depth -= 1
                continue
            edge = first + (next_edge[depth] * (end - first) // tried + 7919 * pair) % (end - first)
            is_new = edges.target[edge] != goal
            for earlier in range(depth + 1):
                is_new &= edges.target[edge] != path[earlier]
            if is_new:
                run = edges.first_run[entity]
                while edges.first_edge[run + 1] <= edge:
                    run += 1
                steps[depth] = edges.run_relation[run]
                depth += 1
                path[depth], allowed[depth], next_edge[depth] = edges.target[edge], allowed[depth - 1] // tried, -1
        for edge in range(edges.first_edge[edges.first_run[goal]], edges.first_edge[edges.first_run[goal + 1]]):
            into[edges.target[edge]] = 0
    return number


def path_rules(edges: Edges, head: int, pairs: Ids, length: int, most: int) -> tuple[Ids, int]:
    """The bodies whose walks from either end most often arrive at the other, and how many were seen in all."""
    found, chance = np.empty((MOST_PATHS, 1 + length), np.int64), np.empty(MOST_PATHS)
    last = np.zeros((3, 1 + max(len(edges.first_run), np.diff(edges.first_edge[edges.first_run]).max())), np.int64)
    chosen, seen = [], 1
    for backwards in (False, True):
        ends = np.ascontiguousarray(pairs[:FACTS_SAMPLED, :: -1 if backwards else 1])
        number = _paths(edges, ends, length, Trail.over(edges), last, found, chance)
        body, distinct = pd.factorize(found[:number, 1:] @ np.random.default_rng(0).integers(2**62, size=length))
        example = np.zeros(len(distinct), np.int64)
        example[body] = np.arange(number)
        by_fact = sparse.csr_array((chance[:number], (body, found[:number, 0])), (len(distinct), len(ends)))
        facts = np.diff(by_fact.indptr)
        merit: Scores = by_fact.sqrt().sum(axis=1) * np.where(facts > 1, 1, 0.5)
        rules = rule_rows(
            head + edges.relations * backwards, found[example[np.argsort(-merit, kind="stable")[:most]], 1:]
        )
        chosen.append(turned(rules, edges.relations) if backwards else rules)
        seen = max(seen, len(distinct))
    rules = np.unique(np.concatenate(chosen), axis=0)
    return rules[(rules != rule_rows(head, np.array([[head]]))).any(axis=1)], seen


class Traits:
    """What can be said of an X: that it has a relation to some entity, to a certain one, or to itself."""

    def __init__(self, edges: Edges) -> None:
        size, sizes = len(edges.first_run) - 1, np.diff(edges.first_edge)
        owners = np.repeat(np.arange(size), np.diff(edges.first_run))
        sources, relations = np.repeat(owners, sizes), np.repeat(edges.run_relation, sizes)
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
