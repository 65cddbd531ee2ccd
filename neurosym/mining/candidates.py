"""Rules that are worth counting: paths between the ends of true facts, and what entities have in common."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.data.facts import Ids, Mask, Scores
from neurosym.mining.table import SMOOTHING
from neurosym.mining.walks import OPEN, SELF, STEPS, Edges, Trail, compiled, rule_rows, run_of, turned
from neurosym.settings import MAX_LENGTH

FACTS_SAMPLED = 600  # of a relation, in each direction
WALKS_PER_FACT = 1500
_STRIDE = 7919  # a prime, so that each pair tries other edges
MOST_PATHS = 2**21  # found for one relation, direction and length
MOST_PER_CONSTANT, LEAST_MERIT = 40, 0.003
_PRODUCT_AT_ONCE = 2**22
_HASHING = np.random.default_rng(0).integers(2**62, size=MAX_LENGTH)
# How many edges of an entity to try, by the steps that are left after that one and the walks that it is allowed.
_BREADTH = np.array(
    [
        [min(int(2 * walks ** (1 / (left + 1))), walks) for walks in range(WALKS_PER_FACT + 1)]
        for left in range(MAX_LENGTH)
    ]
)


class _Search(NamedTuple):
    """The last steps into one goal, as a linked list for each entity, and the paths that were found."""

    newest: Ids  # by entity; 0 ends a list
    older: Ids
    last_step: Ids
    route: Ids  # the edges that were taken
    found: Ids  # rows of the pair's number and the steps
    chance: Scores  # that a walk along that body takes that path


@compiled
def _edge_range(edges: Edges, entity: int) -> tuple[int, int]:
    return edges.first_link[entity], edges.first_link[entity + 1]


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
    last, chance = search.found.shape[1] - 2, 1.0
    for step in range(last):
        trail.steps[step] = edges.relation[search.route[step]]
        chance /= edges.run_size[search.route[step]]
    mark = search.newest[trail.path[last]]
    while mark and number < full:
        trail.steps[last] = search.last_step[mark]
        first, end = run_of(edges, trail.path[last], trail.steps[last])
        search.found[number, 0], search.chance[number] = pair, chance / (end - first)
        for step in range(last + 1):
            search.found[number, 1 + step] = trail.steps[step]
        number, mark = number + 1, search.older[mark]
    return number


@compiled
def _paths_of_pair(edges: Edges, goal: int, trail: Trail, search: _Search, pair: int, number: int, full: int) -> int:
    """Of an entity with more edges than can be afforded, evenly spaced ones are tried."""
    path, taken, allowed, last = trail.path, trail.next_edge, trail.last_edge, search.found.shape[1] - 2
    if last == 0:
        return _finish(edges, trail, search, pair, number, full)
    depth, allowed[0], taken[0] = 0, WALKS_PER_FACT, 0
    while depth >= 0 and number < full:
        first, end = _edge_range(edges, path[depth])
        size = end - first
        tried = max(min(size, _BREADTH[last - 1 - depth, allowed[depth]]), 1)
        offset, here = _STRIDE * pair % max(size, 1), depth
        depth -= 1  # unless an edge leads on
        for attempt in range(taken[here], min(tried, size)):
            edge = first + offset + attempt * size // tried
            if edge >= end:
                edge -= size
            entity = edges.target[edge]
            if here == last - 1 and not search.newest[entity]:
                continue
            is_new = entity != goal
            for earlier in range(here + 1):
                is_new &= entity != path[earlier]
            if not is_new:
                continue
            search.route[here], path[here + 1] = edge, entity
            if here == last - 1:
                number = _finish(edges, trail, search, pair, number, full)
            else:
                depth, taken[here] = here + 1, attempt + 1
                allowed[depth], taken[depth] = allowed[here] // tried, 0
                break
    return number


@compiled
def _paths(edges: Edges, pairs: Ids, trail: Trail, search: _Search) -> int:
    """How many were found."""
    number = 0
    for pair in range(len(pairs)):
        goal, full = pairs[pair, 1], min(number + 4 * len(search.found) // len(pairs), len(search.found))
        _mark_last_steps(edges, goal, search)
        trail.path[0] = pairs[pair, 0]
        number = _paths_of_pair(edges, goal, trail, search, pair, number, full)
        first, end = _edge_range(edges, goal)
        for neighbour in edges.target[first:end]:
            search.newest[neighbour] = 0
    return number


def _best_bodies(found: Ids, chance: Scores, most: int) -> tuple[Ids, int]:
    """And how many bodies there were."""
    body, distinct = pd.factorize(found[:, 1:] @ _HASHING[: found.shape[1] - 1])
    example = np.zeros(len(distinct), np.int64)
    example[body] = np.arange(len(body))
    joining, keys = pd.factorize(body * FACTS_SAMPLED + found[:, 0])
    facts = np.bincount(keys // FACTS_SAMPLED)
    merit = np.bincount(keys // FACTS_SAMPLED, np.sqrt(np.bincount(joining, chance))) * np.where(facts > 1, 1, 0.5)
    best = np.argsort(-merit, kind="stable")[:most]
    return found[example[best], 1:], len(distinct)


@compiled
def _mark_relations(edges: Edges, entities: Ids, has: Mask) -> None:
    for column, entity in enumerate(entities):
        for relation in edges.run_relation[edges.first_run[entity] : edges.first_run[entity + 1]]:
            has[relation, column] = True


def _can_hold_twice(edges: Edges, rules: Ids, pairs: Ids) -> Mask:
    """Whether two pairs have both the first and the last step. Among many relations, most bodies fail this."""
    leaves, arrives = np.zeros((2, 2 * edges.relations, len(pairs)), dtype=bool)
    _mark_relations(edges, pairs[:, 0].copy(), leaves)
    _mark_relations(edges, pairs[:, 1].copy(), arrives)
    return np.asarray((leaves[rules[:, STEPS]] & arrives[turned(rules, edges.relations)[:, STEPS]]).sum(axis=1) > 1)


def path_rules(graphs: list[Edges], head: int, pairs: Ids, length: int, most: int) -> tuple[Ids, int]:
    """The bodies whose walks from either end most often arrive at the other, and the most that one search saw.

    The first of the `graphs` holds the others.
    """
    found, chance = np.empty((MOST_PATHS, 1 + length), np.int64), np.empty(MOST_PATHS)
    whole, sample = graphs[0], pairs[:FACTS_SAMPLED]
    degrees = whole.first_link[sample + 1] - whole.first_link[sample]
    older, last_step = np.zeros((2, degrees.max() + 1), np.int64)
    newest, route = np.zeros(len(whole.first_run), np.int64), np.zeros(length, np.int64)
    search, trail = _Search(newest, older, last_step, route, found, chance), Trail.over(whole)
    chosen, seen = [], 1
    for edges, backwards in product(graphs, (False, True)):
        number = _paths(edges, np.ascontiguousarray(sample[:, :: -1 if backwards else 1]), trail, search)
        bodies, distinct = _best_bodies(found[:number], chance[:number], most)
        rules = rule_rows(head + edges.relations * backwards, bodies)
        chosen.append(turned(rules, edges.relations) if backwards else rules)
        seen = max(seen, distinct)
    rules = np.concatenate(chosen)
    if len(sample) == len(pairs):
        rules = rules[_can_hold_twice(whole, rules, pairs)]
    rules = np.unique(rules, axis=0)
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
