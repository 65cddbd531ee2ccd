"""A proof with the fewest steps, searched from the goal: Earley deduction, in the order of Dijkstra's algorithm."""

import heapq
import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import count

from neurosym.reasoning.search.clauses import FREE, Clause, Clauses, Fact, Step, bind
from neurosym.reasoning.search.walks import OutOfEffort, Walker, as_proof

_MOST_ITEMS = 200_000  # in a brief search: a second or two


@dataclass(eq=False, slots=True)
class _Call:
    """The facts of one table with given ends, of which either may be free."""

    offset: int
    """The steps that any proof of the goal has taken when it needs one of these."""
    answers: dict[Fact, tuple[int, Step]] = field(default_factory=dict)
    waiting: list["_Item"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class _Item:
    """A clause of which the first literals are proved, in the order of `places`."""

    call: _Call
    clause: Clause
    places: list[int]
    values: list[int]
    proved: tuple[Step, ...] = ()
    steps: int = 1


class Prover:
    """A `brief` one raises `OutOfEffort` if it cannot tell soon whether there is a proof."""

    def __init__(self, clauses: Clauses, brief: bool) -> None:
        self.clauses, self.walker = clauses, Walker(clauses)
        self.made, self.effort = count(), _MOST_ITEMS if brief else math.inf
        self.proofs: dict[Fact, Step | None] = {}

    def proof(self, goal: Fact) -> Step | None:
        """None if there is none. Either end of the goal may be free."""
        if goal not in self.proofs:
            self.proofs[goal] = self._searched(goal)
        return self.proofs[goal]

    def _searched(self, goal: Fact) -> Step | None:
        if self._is_walked(goal):
            with suppress(OutOfEffort):
                if (walk := self.walker.cheapest(goal)) is None:
                    return None
                if step := as_proof(walk, self.clauses.tables):
                    return step
        return _Search(self).run(goal)

    def is_refuted(self, pattern: Fact) -> bool:
        """By the walks alone, which is quick."""
        with suppress(OutOfEffort):
            return self._is_walked(pattern) and self.walker.cheapest(pattern) is None
        return False

    def _is_walked(self, pattern: Fact) -> bool:
        return FREE not in pattern and bool(self.clauses.concluding[pattern[0]])


class _Search:
    def __init__(self, prover: Prover) -> None:
        self.prover, self.clauses = prover, prover.clauses
        self.calls: dict[tuple[Fact, bool], _Call] = {}
        self.queue: list[tuple[int, int, _Item]] = []

    def run(self, goal: Fact) -> Step | None:
        root = self._call(goal, False, 0)
        while self.queue and not root.answers:
            offset, _, item = heapq.heappop(self.queue)
            if len(item.proved) == len(item.places):
                self._conclude(item)
                continue
            pattern = item.clause.body[item.places[len(item.proved)]].fact(item.values)
            # A path has as many steps however it is bracketed, so transitivity adds one link at a time.
            call = self._call(pattern, bool(item.proved) and _is_transitivity(item.clause), offset)
            call.waiting.append(item)
            for steps, step in call.answers.values():
                self._advance(item, steps, step)
        return next((step for _, step in root.answers.values()), None)

    def _call(self, pattern: Fact, is_link: bool, offset: int) -> _Call:
        if call := self.calls.get((pattern, is_link)):
            return call
        call = self.calls[pattern, is_link] = _Call(offset)
        call.answers = {fact: (0, Step(fact)) for fact in self._given(pattern)}
        number, first, second = pattern
        if (call.answers and FREE not in pattern) or (offset and not is_link and self.prover.is_refuted(pattern)):
            return call
        for clause in self.clauses.concluding[number]:
            values = clause.started(first, second)
            if values is not None and clause.allows(values) and not (is_link and _is_transitivity(clause)):
                self._push(_Item(call, clause, _order(clause, first != FREE, second != FREE), values))
        return call

    def _given(self, pattern: Fact) -> list[Fact]:
        tables, (number, first, second) = self.clauses.tables, pattern
        if FREE not in pattern:
            return [pattern] if tables.has(pattern) else []
        if second != FREE:
            return [(number, each, second) for each in tables[number + 1].get(second, ())]
        firsts = tables[number] if first == FREE else [first]
        return [(number, each, other) for each in firsts for other in tables[number].get(each, ())]

    def _push(self, item: _Item) -> None:
        if (number := next(self.prover.made)) > self.prover.effort:
            raise OutOfEffort
        heapq.heappush(self.queue, (item.call.offset + item.steps, -number, item))

    def _advance(self, item: _Item, steps: int, step: Step) -> None:
        clause, values = item.clause, item.values.copy()
        literal = clause.body[item.places[len(item.proved)]]
        fits = bind(values, literal.first, step.fact[1]) and bind(values, literal.second, step.fact[2])
        if fits and clause.allows(values):
            self._push(_Item(item.call, clause, item.places, values, (*item.proved, step), item.steps + steps))

    def _conclude(self, item: _Item) -> None:
        if (fact := item.clause.head.fact(item.values)) in item.call.answers:
            return
        if any(self.prover.proof(literal.fact(item.values)) for literal in item.clause.absent):
            return
        by_place = dict(zip(item.places, item.proved, strict=True))
        step = Step(fact, item.clause, tuple(by_place[place] for place in sorted(by_place)))
        item.call.answers[fact] = item.steps, step
        for waiting in item.call.waiting:
            self._advance(waiting, item.steps, step)


@cache
def _order(clause: Clause, first: bool, second: bool) -> list[int]:
    """Next comes the literal with the most ends that have a value."""
    bound = {position for position, value in enumerate(clause.values) if value != FREE}
    bound.update(end for end, is_given in zip(clause.head[1:], (first, second), strict=True) if is_given)
    places: list[int] = []
    while rest := [place for place in range(len(clause.body)) if place not in places]:
        places.append(max(rest, key=lambda place: sum(end in bound for end in clause.body[place][1:])))
        bound.update(clause.body[places[-1]][1:])
    return places


@cache
def _is_transitivity(clause: Clause) -> bool:
    table, start, end = clause.head
    if clause.values != (FREE,) * 3 or clause.different or clause.absent or start == end:
        return False
    [middle] = {0, 1, 2} - {start, end}
    return sorted(clause.body) == sorted([(table, start, middle), (table, middle, end)])
