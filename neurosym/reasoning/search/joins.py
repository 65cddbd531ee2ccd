"""Join the body of a clause one variable at a time. The last one's values stay a set, which Python unites quickly."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cache

from neurosym.reasoning.search.clauses import FREE, Clause, Table, Tables

_NO_ROW: dict[int, int] = {}


@dataclass(frozen=True)
class _Level:
    """How to find the values of one variable. Literals are named by their place in the body, and by 1 if backwards."""

    position: int
    links: list[tuple[int, int, int]]
    """Those whose other end has a value, with the position of that end."""
    scans: list[tuple[int, int]]
    """Without a link, all that mention it."""
    loops: list[int]
    different: list[int]


@cache
def _levels(clause: Clause, newest: int | None, head_is_bound: bool) -> list[_Level]:
    """The newest literal is the smallest, so it comes first. The ends of the head come last."""
    head, early = clause.head[1:], () if newest is None else clause.body[newest][1:]
    bound = {position for position, value in enumerate(clause.values) if value != FREE}
    bound.update(head if head_is_bound else ())
    both_ways = [(n, way, each) for n, one in enumerate(clause.body) for way, each in enumerate((one, one.backwards()))]
    levels = []
    while free := [position for position in range(len(clause.values)) if position not in bound]:
        linked = {each.second for *_, each in both_ways if each.first in bound}
        position = max(free, key=lambda each: (each in early, each in linked, each not in head, each != head[1]))
        links = [(n, way, each.first) for n, way, each in both_ways if each.second == position and each.first in bound]
        scans = [] if links else [(n, way) for n, way, each in both_ways if each.first == position]
        loops = [n for n, each in enumerate(clause.body) if each.first == each.second == position]
        bound.add(position)
        others = [sum(pair) - position for pair in clause.different if position in pair and bound.issuperset(pair)]
        levels.append(_Level(position, links, scans, loops, others))
    return levels


def last_position(clause: Clause, newest: int | None) -> int | None:
    levels = _levels(clause, newest, False)
    return levels[-1].position if levels else None


def joined(
    clause: Clause, values: list[int], tables: Tables, newest: int | None = None, news: Tables | None = None
) -> Iterator[Collection[int]]:
    """Set `values` in each way but for the last variable, and give what that one can be.

    The literal at `newest` is read from the `news`.
    """
    sources = [news if news is not None and n == newest else tables for n in range(len(clause.body))]
    for source, literal in zip(sources, clause.body, strict=True):
        if FREE not in (fact := literal.fact(values)) and not source.has(fact):
            return iter(())
    if not clause.allows(values) or any(first == second for first, second in clause.different):
        return iter(())
    levels = _levels(clause, newest, FREE not in clause.head.fact(values))
    return _descend(levels, clause, values, sources) if levels else iter([(FREE,)])


def firings(clause: Clause, first: int, second: int, tables: Tables) -> Iterator[list[int]]:
    """The values with which the clause concludes these ends."""
    if (values := clause.started(first, second)) is None:
        return
    levels = _levels(clause, None, True)
    for found in joined(clause, values, tables):
        for value in found:
            if levels:
                values[levels[-1].position] = value
            yield values.copy()


def _descend(
    levels: Sequence[_Level], clause: Clause, values: list[int], sources: list[Tables]
) -> Iterator[Collection[int]]:
    def table(place: int, way: int) -> Table:
        return sources[place][clause.body[place].table + way]

    links = [[(table(place, way), end) for place, way, end in level.links] for level in levels]
    loops = [[table(place, 0) for place in level.loops] for level in levels]

    def candidates(number: int) -> Collection[int]:
        level = levels[number]
        found: Set[int] | None = None
        for rows, end in links[number]:
            row = rows.get(values[end], _NO_ROW).keys()
            found = row if found is None else row & found
        if found is None:
            found = min((table(*scan) for scan in level.scans), key=len).keys()
        for rows in loops[number]:
            found = {value for value in found if value in rows.get(value, ())}
        if level.different and found:
            found = set(found).difference([values[other] for other in level.different])
        return found

    return _below(0, levels, values, candidates) if len(levels) > 1 else filter(None, [candidates(0)])


def _below(
    number: int, levels: Sequence[_Level], values: list[int], candidates: Callable[[int], Collection[int]]
) -> Iterator[Collection[int]]:
    """As a closure, this would be a cycle, which the child process never frees."""
    position = levels[number].position
    for values[position] in candidates(number):
        if number + 2 < len(levels):
            yield from _below(number + 1, levels, values, candidates)
        elif found := candidates(number + 1):
            yield found
