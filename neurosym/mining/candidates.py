"""Rules that are worth counting: paths between the ends of true facts, and what entities have in common."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.data.facts import Ids, Scores
from neurosym.mining.table import SMOOTHING
from neurosym.mining.walks import OPEN, SELF, Edges, Trail, compiled, rule_rows, run_of, turned

FACTS_SAMPLED = 600  # of a relation, in each direction
WALKS_PER_FACT = 1500
_STRIDE = 7919  # a prime, so that each pair tries other edges
MOST_PATHS = 2**21  # found for one relation, direction and length
MOST_PER_CONSTANT, LEAST_MERIT = 40, 0.003
_PRODUCT_AT_ONCE = 2**22


class _Search(NamedTuple):
    """The last steps into one goal, as a linked list for each entity, and the paths that were found."""

    newest: Ids  # by entity; 0 ends a list
    older: Ids
    last_step: Ids
    found: Ids  # rows of the pair's number and the steps
    chance: Scores  # that a walk along that body takes that path


@compiled
def _edge_range(edges: Edges, entity: int) -> tuple[int, int]:
    return edges.first_edge[edges.first_run[entity]], edges.first_edge[edges.first_run[entity + 1]]


@compiled
def _mark_last_steps(edges: Edges, goal: int, search: _Search) -> None:
    mark = 0
    for run in range(edges.first_run[goal], edges.first_run[goal + 1]):
        for neighbour in edges.target[edges.first_edge[run] : edges.first_edge[run + 1]]:
            mark += 1
            search.last_step[mark] = (edges.run_relation[run] + edges.relations) % (2 * edges.relations)
            search.older[mark], search.newest[neighbour] = search.newest[neighbour], mark


@compiled
def _finish(edges: Edges, trail: Trail, search: _Search, pair: int, number: int, full: int) -> int:
    """Add a row for each step from the end of the trail to the goal. Returns the new number of rows."""
    length = search.found.shape[1] - 1
    mark = search.newest[trail.path[length - 1]]
    while mark and number < full:
        trail.steps[length - 1], search.found[number, 0], search.chance[number] = search.last_step[mark], pair, 1.0
        for step in range(length):
            first, end = run_of(edges, trail.path[step], trail.steps[step])
            search.found[number, 1 + step] = trail.steps[step]
            search.chance[number] /= end - first
        number, mark = number + 1, search.older[mark]
    return number


@compiled
def _paths(edges: Edges, pairs: Ids, trail: Trail, search: _Search) -> int:
    """How many were found. Of an entity with more edges than can be afforded, evenly spaced ones are tried."""
    path, taken, allowed, length, number = trail.path, trail.next_edge, trail.last_edge, search.found.shape[1] - 1, 0
    for pair in range(len(pairs)):
        goal, full = pairs[pair, 1], min(number + 4 * len(search.found) // len(pairs), len(search.found))
        _mark_last_steps(edges, goal, search)
        depth, path[0], allowed[0], taken[0] = 0, pairs[pair, 0], WALKS_PER_FACT, -1
        while depth >= 0 and number < full:
            if depth == length - 1:
                number, depth = _finish(edges, trail, search, pair, number, full), depth - 1
                continue
            first, end = _edge_range(edges, path[depth])
            tried = max(min(end - first, int(2 * allowed[depth] ** (1 / (length - 1 - depth))), allowed[depth]), 1)
            taken[depth] += 1
            if taken[depth] >= min(tried, end - first):
                depth -= 1
                continue
            edge = first + (taken[depth] * (end - first) // tried + _STRIDE * pair) % (end - first)
            is_new = edges.target[edge] != goal
            for earlier in range(depth + 1):
                is_new &= edges.target[edge] != path[earlier]
            if is_new:
                trail.steps[depth] = edges.relation[edge]
                depth += 1
                path[depth], allowed[depth], taken[depth] = edges.target[edge], allowed[depth - 1] // tried, -1
        first, end = _edge_range(edges, goal)
        for neighbour in edges.target[first:end]:
            search.newest[neighbour] = 0
    return number


def path_rules(edges: Edges, head: int, pairs: Ids, length: int, most: int) -> tuple[Ids, int]:
    """The bodies whose walks from either end most often arrive at the other, and how many were seen in all."""
    found, chance = np.empty((MOST_PATHS, 1 + length), np.int64), np.empty(MOST_PATHS)
    size = 1 + max(len(edges.first_run), np.diff(edges.first_edge[edges.first_run]).max())
    newest, older, last_step = np.zeros((3, size), np.int64)
    chosen, seen = [], 1
    for backwards in (False, True):
        ends = np.ascontiguousarray(pairs[:FACTS_SAMPLED, :: -1 if backwards else 1])
        number = _paths(edges, ends, Trail.over(edges), _Search(newest, older, last_step, found, chance))
        body, distinct = pd.factorize(found[:number, 1:] @ np.random.default_rng(0).integers(2**62, size=length))
        example = np.zeros(len(distinct), np.int64)
        example[body] = np.arange(number)
        by_fact = sparse.csr_array((chance[:number], (body, found[:number, 0])), (len(distinct), len(ends)))
        facts = np.diff(by_fact.indptr)
        merit: Scores = by_fact.sqrt().sum(axis=1) * np.where(facts > 1, 1, 0.5)
        best = example[np.argsort(-merit, kind="stable")[:most]]
        rules = rule_rows(head + edges.relations * backwards, found[best, 1:])
        chosen.append(turned(rules, edges.relations) if backwards else rules)
        seen = max(seen, len(distinct))
    rules = np.unique(np.concatenate(chosen), axis=0)
    return rules[(rules != rule_rows(head, np.array([[head]]))).any(axis=1)], seen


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
