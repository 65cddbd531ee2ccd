"""A proof as a walk through the graph, from the subject of the goal to its object.

Most rules link the ends of their head by a path of premises, so the rules make an automaton, and the search takes
linear time however large the closure is. The automaton leaves out other premises and conditions, and loses count of
nested recursion. Every proof is still one of its walks, at the cost of its steps. So without a walk there is no
proof, and if the cheapest walk is a proof, none has fewer steps.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Literal as OneOf
from typing import NamedTuple

from neurosym.reasoning.search.clauses import FREE, Clause, Clauses, Fact, Literal, Step, Tables, bind

MOST_CLAUSES = 200
_MOST_NODES, _NODES_TO_START = 500_000, 200  # for all the walks on behalf of one goal: a second or two
_MOST_FRAMES = 100  # beyond that, they are shared
_HALF_STEP = 2**24  # a rule costs that on entering and on leaving, and a move that loses count costs 1


class OutOfEffort(Exception):
    """The search has found neither a proof nor that there is none."""


class _Reading(NamedTuple):
    """A clause as a path. `recursion` says where its own predicate stands in that."""

    clause: Clause
    head: Literal
    places: list[int]
    path: list[Literal]
    recursion: OneOf["none", "first", "last", "both"]


class _Move(NamedTuple):
    to: int
    cost: int = 0
    along: int | None = None
    """The table of the given fact that it walks along."""
    jump: tuple[int, int] | None = None
    """For a rule that links its ends by no path: from which term to which. `FREE` stands for any."""
    leaves: bool = False
    """It comes from the frame of a premise."""
    enters: bool = False
    completes: _Reading | None = None
    is_exact: bool = True


class _Automaton:
    """A frame of two states, for entering and for leaving, stands for a predicate in one place of one rule."""

    def __init__(self, clauses: Clauses, table: int) -> None:
        self.clauses = clauses
        self.moves: list[list[_Move]] = []
        self.first_frames: dict[int, int] = {}
        self._frame(table, [])

    def _frame(self, table: int, stack: list[tuple[int, int]]) -> tuple[int, bool]:
        """Its first state, and whether it serves this place alone."""
        concluding = self.clauses.concluding[table - table % 2]
        readings = [_reading(clause, table % 2) for clause in concluding]
        outer = [state for each, state in stack if each == table]
        if len(outer) >= (1 if any(each and each.recursion != "none" for each in readings) else 2):
            return outer[-1], False
        if len(self.moves) > 2 * _MOST_FRAMES and table in self.first_frames:
            return self.first_frames[table], False
        enter, leave = len(self.moves), len(self.moves) + 1
        self.first_frames.setdefault(table, enter)
        self.moves += [[_Move(leave, along=table)], []]
        for clause, reading in zip(concluding, readings, strict=True):
            if reading is None:
                head = clause.head.backwards() if table % 2 else clause.head
                self.moves[enter].append(
                    _Move(leave, 2 * _HALF_STEP, jump=head.fact(clause.values)[1:], is_exact=False)
                )
                continue
            start, end, path = {
                "none": (enter, leave, reading.path),
                "first": (leave, leave, reading.path[1:]),
                "last": (enter, enter, reading.path[:-1]),
                "both": (leave, enter, []),
            }[reading.recursion]
            self._link(start, end, reading, [self._frame(each.table, [*stack, (table, enter)]) for each in path])
        return enter, True

    def _link(self, start: int, end: int, reading: _Reading, frames: list[tuple[int, bool]]) -> None:
        if not frames:
            self.moves[start].append(_Move(end, 2 * _HALF_STEP, completes=reading))
            return
        (first, own_first), (last, own_last) = frames[0], frames[-1]
        self.moves[start].append(_Move(first, _HALF_STEP, enters=True, is_exact=own_first))
        for (one, own_one), (other, own_other) in pairwise(frames):
            self.moves[one + 1].append(_Move(other, leaves=True, enters=True, is_exact=own_one and own_other))
        self.moves[last + 1].append(_Move(end, _HALF_STEP, leaves=True, completes=reading, is_exact=own_last))


@cache
def _reading(clause: Clause, backwards: int) -> _Reading | None:
    """By the shortest path of literals between the ends of the head, if there is one."""
    head = clause.head.backwards() if backwards else clause.head
    routes: dict[int, list[tuple[int, Literal]]] = {head.first: []}
    for end in (reached := [head.first]):
        for place, literal in enumerate(clause.body):
            for each in (literal, literal.backwards()):
                if each.first == end and each.second not in routes:
                    routes[each.second] = [*routes[end], (place, each)]
                    reached.append(each.second)
    if head.second not in routes:
        return None
    places, path = [place for place, _ in routes[head.second]], [each for _, each in routes[head.second]]
    own = [each.table == head.table for each in path]
    if own == [True, True]:
        return _Reading(clause, head, places, path, "both")
    if len(own) > 1 and (own[0] or own[-1]):
        return _Reading(clause, head, places, path, "first" if own[0] else "last")
    return _Reading(clause, head, places, path, "none")


_Node = tuple[int, int]  # a state and a term
Walk = list[tuple[int, _Move, int]]  # each move, between two terms


class Walker:
    """It raises `OutOfEffort` once its walks together have reached too many nodes."""

    def __init__(self, clauses: Clauses) -> None:
        self.clauses = clauses
        self.effort = _MOST_NODES if len(clauses.all) <= MOST_CLAUSES else 0
        self.automata: dict[int, _Automaton] = {}

    def cheapest(self, goal: Fact) -> Walk | None:
        """By Dijkstra's algorithm."""
        self._spend(_NODES_TO_START)
        if goal[0] not in self.automata:
            self.automata[goal[0]] = _Automaton(self.clauses, goal[0])
        moves, start, target = self.automata[goal[0]].moves, (0, goal[1]), (1, goal[2])
        costs, queue = {start: 0}, [(0, start)]
        before: dict[_Node, tuple[_Node, _Move]] = {}
        everywhere: set[int] = set()
        while queue:
            cost, here = heapq.heappop(queue)
            if here == target:
                return _traced(before, start, target)
            if cost > costs[here]:
                continue
            reached = len(costs)
            for move in moves[here[0]]:
                total = cost + move.cost + (not move.is_exact)
                for term in self._ends(move, here[1], everywhere):
                    if total < costs.get(there := (move.to, term), total + 1):
                        costs[there], before[there] = total, (here, move)
                        heapq.heappush(queue, (total, there))
            self._spend(len(costs) - reached)
        return None

    def _spend(self, nodes: int) -> None:
        self.effort -= nodes
        if self.effort < 0:
            raise OutOfEffort

    def _ends(self, move: _Move, term: int, everywhere: set[int]) -> Iterable[int]:
        """`everywhere` has the states in which a jump has reached every term. A later one would cost more."""
        if move.along is not None:
            return self.clauses.tables[move.along].get(term, ())
        if move.jump is None:
            return (term,)
        start, end = move.jump
        if start not in (term, FREE) or move.to in everywhere:
            return ()
        if end != FREE:
            return (end,)
        everywhere.add(move.to)
        return range(len(self.clauses.terms))


def _traced(before: dict[_Node, tuple[_Node, _Move]], start: _Node, here: _Node) -> Walk:
    walk = []
    while here != start:
        earlier, move = before[here]
        walk.append((earlier[1], move, here[1]))
        here = earlier
    return walk[::-1]


class _NoProof(Exception):
    """The walk needs something that the automaton left out."""


class _Span(NamedTuple):
    start: int
    end: int
    step: Step


@dataclass
class _Frame:
    """What a walk has proved since it entered a frame."""

    tables: Tables
    spans: list[_Span] = field(default_factory=list)
    """The links of a transitive path, of which the last may still grow."""
    joins: list[_Reading] = field(default_factory=list)
    premises: list[_Span] = field(default_factory=list)
    postponed: dict[int, list[tuple[_Reading, list[_Span]]]] = field(default_factory=lambda: defaultdict(list))
    """For each link, the rules whose last premise it is."""

    def complete(self, reading: _Reading, term: int) -> None:
        premises, self.premises = self.premises, []
        if reading.recursion == "both":
            self.joins.append(reading)
        elif reading.recursion == "last":
            self.postponed[len(self.spans)].append((reading, premises))
        elif reading.recursion == "first":
            self.spans[-1] = self._applied(reading, [self.spans[-1], *premises])
        else:
            self.spans.append(self._applied(reading, premises, term))

    def whole(self) -> _Span:
        for link, rules in self.postponed.items():
            for reading, premises in reversed(rules):
                self.spans[link] = self._applied(reading, [*premises, self.spans[link]])
        return self._joined(0, len(self.spans))

    def _joined(self, start: int, end: int) -> _Span:
        """By halves, which takes as many steps as any other order, and is the shallowest."""
        if end - start == 1:
            return self.spans[start]
        middle = (start + end + 1) // 2
        return self._applied(self.joins[middle - 1], [self._joined(start, middle), self._joined(middle, end)])

    def _applied(self, reading: _Reading, spans: Sequence[_Span], term: int = FREE) -> _Span:
        clause, values = reading.clause, list(reading.clause.values)
        fits = bind(values, reading.head.second, term)
        for literal, span in zip(reading.path, spans, strict=True):
            fits = fits and bind(values, literal.first, span.start) and bind(values, literal.second, span.end)
        walked = {place: span.step for place, span in zip(reading.places, spans, strict=True)}
        steps = [walked.get(place) or Step(literal.fact(values)) for place, literal in enumerate(clause.body)]
        fits = fits and clause.allows(values) and not clause.absent
        if not (fits and all(step.clause or self.tables.has(step.fact) for step in steps)):
            raise _NoProof
        step = Step(clause.head.fact(values), clause, tuple(steps))
        return _Span(values[reading.head.first], values[reading.head.second], step)


def as_proof(walk: Walk, tables: Tables) -> Step | None:
    """None if the walk is no proof."""
    if not all(move.is_exact for _, move, _ in walk):
        return None
    frames = [_Frame(tables)]
    try:
        for start, move, end in walk:
            if move.along is not None:
                fact = (move.along - 1, end, start) if move.along % 2 else (move.along, start, end)
                frames[-1].spans.append(_Span(start, end, Step(fact)))
            if move.leaves:
                premise = frames.pop().whole()
                frames[-1].premises.append(premise)
            if move.enters:
                frames.append(_Frame(tables))
            if move.completes:
                frames[-1].complete(move.completes, end)
        return frames[0].whole().step
    except _NoProof:
        return None
