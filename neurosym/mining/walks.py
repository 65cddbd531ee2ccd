"""Rules whose body is a path through distinct entities, and the compiled search that follows one.

A rule is a row of numbers. Relation r + relations is r read backwards, so that every body leads away from X:

    head(X,Y) :- step1(X,A), step2(A,Y).      no CONSTANT
    head(X,c) :- step1(X,A), step2(A,end).    END may be left OPEN, and c may be X itSELF
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np

from neurosym.compiling import compiling
from neurosym.data.facts import Ids, Triples
from neurosym.settings import MAX_LENGTH

HEAD, CONSTANT, END, LENGTH, STEPS = range(5)  # the columns of a rule
WIDTH = STEPS + MAX_LENGTH
NONE, SELF, LISTED = -1, -2, -3  # as CONSTANT. A LISTED rule has one step, which may be a loop
OPEN, EVERY = -1, -2  # as the end of a walk: the first that is found, or all of them
LONGEST_WALK = 100_000  # edges tried from one entity

Item = TypeVar("Item")
Result = TypeVar("Result")

compiled = compiling()


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as threads:
        return list(threads.map(work, items))


class Edges(NamedTuple):
    """Facts in both directions, sorted into runs of one entity and one directed relation."""

    relations: int
    first_run: Ids  # by entity
    first_link: Ids  # by entity: its first edge
    run_relation: Ids
    first_edge: Ids  # by run
    relation: Ids  # by edge
    target: Ids
    run_size: Ids
    first_source: Ids  # by directed relation
    sources: Ids  # the entities that have each directed relation, in a fixed random order


def edges_of(facts: Triples) -> Edges:
    size, directed = len(facts.vocabulary.entities), 2 * len(facts.vocabulary.relations)
    sources, relations, targets = facts.both_ways().T
    runs, targets = np.divmod(np.sort((sources * directed + relations) * size + targets), size)
    firsts = np.flatnonzero(np.diff(runs, prepend=-1))
    sources, relations = np.divmod(runs[firsts], directed)
    order = np.lexsort((np.random.default_rng(0).random(len(firsts)), relations))
    first_run, first_edge = sources.searchsorted(np.arange(size + 1)), np.append(firsts, len(runs))
    return Edges(
        directed // 2,
        first_run,
        first_edge[first_run],
        relations,
        first_edge,
        runs % directed,
        targets,
        np.diff(first_edge).repeat(np.diff(first_edge)),
        relations[order].searchsorted(np.arange(directed + 1)),
        sources[order],
    )


class Trail(NamedTuple):
    """One thread's working memory."""

    found: Ids
    seen_at: Ids  # by entity: the last walk that ended there
    path: Ids
    next_edge: Ids
    last_edge: Ids
    steps: Ids
    counters: Ids  # walks, and edges tried

    @classmethod
    def over(cls, edges: Edges) -> "Trail":
        size = len(edges.first_run)
        return cls(*(np.zeros(length, np.int64) for length in (size, size, *[MAX_LENGTH + 1] * 4, 2)))


def rule_rows(heads: Any, steps: Ids, constants: Any = NONE, ends: Any = OPEN) -> Ids:
    """`steps` is (rules, length)."""
    rows = np.zeros((len(steps), WIDTH), dtype=np.int64)
    rows[:, HEAD], rows[:, CONSTANT], rows[:, END], rows[:, LENGTH] = heads, constants, ends, steps.shape[1]
    rows[:, STEPS : STEPS + steps.shape[1]] = steps
    return rows


def turned(rules: Ids, relations: int) -> Ids:
    """Path rules as read from Y to X."""
    position = rules[:, [LENGTH]] - 1 - np.arange(MAX_LENGTH)
    steps = (np.take_along_axis(rules[:, STEPS:], position.clip(0), axis=1) + relations) % (2 * relations)
    heads = (rules[:, HEAD] + relations) % (2 * relations)
    return np.column_stack([heads, rules[:, CONSTANT:STEPS], steps * (position >= 0)])


@compiled
def run_of(edges: Edges, entity: int, relation: int) -> tuple[int, int]:
    """Its first edge, and the one after its last."""
    low, high = edges.first_run[entity], edges.first_run[entity + 1]
    while low < high:
        middle = (low + high) >> 1
        if edges.run_relation[middle] == relation:
            return edges.first_edge[middle], edges.first_edge[middle + 1]
        if edges.run_relation[middle] < relation:
            low = middle + 1
        else:
            high = middle
    return 0, 0


@compiled
def walk(edges: Edges, steps: Ids, start: int, avoided: int, end: int, trail: Trail) -> int:
    """How many ends there are, which are left in `trail.found`. A walk that stops at one leaves its `trail.path`."""
    path, next_edge, last_edge = trail.path, trail.next_edge, trail.last_edge
    trail.counters[0] += 1
    path[0], depth, found, tried, stamp = start, 0, 0, 0, trail.counters[0]
    next_edge[0], last_edge[0] = run_of(edges, start, steps[0])
    while depth >= 0 and tried < LONGEST_WALK:
        if next_edge[depth] == last_edge[depth]:
            depth -= 1
            continue
        entity, is_last = edges.target[next_edge[depth]], depth == len(steps) - 1
        next_edge[depth] += 1
        tried += 1
        is_new = entity != avoided or (is_last and entity == end)
        for earlier in range(depth + 1):
            is_new &= entity != path[earlier]
        if not is_new or (end >= 0 and is_last != (entity == end)):
            continue
        path[depth + 1] = entity
        if not is_last:
            depth += 1
            tried += 4
            next_edge[depth], last_edge[depth] = run_of(edges, entity, steps[depth])
        elif trail.seen_at[entity] != stamp:
            trail.seen_at[entity], trail.found[found] = stamp, entity
            found += 1
            if end != EVERY:
                break
    trail.counters[1] += tried + 4
    return found


@compiled
def derive(edges: Edges, rule: Ids, given: int, trail: Trail) -> int:
    """How many entities the rule puts opposite X = `given`. They are left in `trail.found`."""
    steps, constant = rule[STEPS : STEPS + rule[LENGTH]], rule[CONSTANT]
    if constant == NONE:
        return walk(edges, steps, given, NONE, EVERY, trail)
    if constant == LISTED:
        first, last = run_of(edges, given, steps[0])
        for edge in range(first, last):
            trail.found[edge - first] = edges.target[edge]
        return last - first
    if given == constant or (len(steps) and not walk(edges, steps, given, constant, rule[END], trail)):
        return 0
    trail.found[0] = given if constant == SELF else constant
    return 1


@compiled
def holders(edges: Edges, rule: Ids, trail: Trail, found: Ids) -> int:
    """How many X satisfy the body of a rule with a constant. They are left in `found`."""
    length, number = rule[LENGTH], 0
    if rule[END] == OPEN:
        for source in edges.sources[edges.first_source[rule[STEPS]] : edges.first_source[rule[STEPS] + 1]]:
            found[number] = source
            number += derive(edges, rule, source, trail)
        return number
    for step in range(length):
        trail.steps[step] = (rule[STEPS + length - 1 - step] + edges.relations) % (2 * edges.relations)
    number = walk(edges, trail.steps[:length], rule[END], rule[CONSTANT], EVERY, trail)
    for position in range(number):
        found[position] = trail.found[position]
    return number
