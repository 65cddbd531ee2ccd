"""Apply the clauses round by round, so that each fact is first derived at the depth of its shallowest proof."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice

from neurosym.reasoning.search.clauses import Clause, Clauses, Fact, Step, Table, Tables, transposed
from neurosym.reasoning.search.joins import firings, joined, last_position

_MOST_COMPARED = 8  # firings of one clause for one fact; any of them gives a shallowest proof

Round = list[tuple[Clause, Table]]  # the new facts that each clause derives


def rounds(clauses: Clauses) -> Iterator[Round]:
    """Each is added to the tables before it is given."""
    tables, news = clauses.tables, None
    readers = defaultdict(list)
    for clause in clauses.all:
        for place, literal in enumerate(clause.body):
            readers[literal.table].append((clause, place))
    due: list[tuple[Clause, int | None]] = [(clause, None) for clause in clauses.all]
    for depth in count(1):
        found = [(clause, new) for clause, place in due if (new := _new(clause, place, tables, news, tables, depth))]
        if not found:
            return
        news = Tables()
        for clause, new in found:
            _add(news[clause.head.table], new)
        # A firing without a premise from the last round has been seen before.
        due = [each for number in news for each in readers[number]]
        for number in list(news):
            _add(tables[number], news[number])
            if number + 1 in tables:
                _add(tables[number + 1], news[number + 1])
        yield found


def applied_once(clauses: Clauses) -> Iterator[tuple[Clause, Table]]:
    """All that each clause derives from the given facts, whether it is new or not."""
    for clause in clauses.all:
        yield clause, _new(clause, None, clauses.tables, None, Tables(), 1)


def _add(table: Table, more: Table) -> None:
    for first, row in more.items():
        table.setdefault(first, {}).update(row)


def _new(clause: Clause, newest: int | None, tables: Tables, news: Tables | None, old: Tables, depth: int) -> Table:
    head, values, last = clause.head, list(clause.values), last_position(clause, newest)
    if last == head.first != head.second:
        head = head.backwards()
    found: dict[int, set[int]] = defaultdict(set)
    for each in joined(clause, values, tables, newest, news):
        if last == head.first:
            found.update((value, {value}) for value in each)
        elif last == head.second:
            found[values[head.first]].update(each)
        else:
            found[values[head.first]].add(values[head.second])
    known, new = old[head.table], {}
    for first, seconds in found.items():
        if unknown := seconds.difference(known.get(first, ())):
            new[first] = dict.fromkeys(unknown, depth)
    return new if head == clause.head else transposed(new)


def shallowest(clauses: Clauses, goals: Sequence[Fact]) -> tuple[dict[Fact, Step], dict[Fact, list[int]]]:
    """A proof of the least depth for each goal that has one, and all the rules that end such a proof."""
    tables, history = clauses.tables, []
    unproved = {goal for goal in goals if not tables.has(goal)}
    for found in rounds(clauses) if unproved else ():
        history.append(found)
        unproved.difference_update(_facts(found))
        if not unproved:
            break
    needed = set(goals) - unproved
    chosen: dict[Fact, tuple[Clause, list[Fact]]] = {}
    last_rules: dict[Fact, list[int]] = {}
    while history:  # backwards, so that the tables hold only what is shallower than the facts of this round
        concluded = defaultdict(list)
        for clause, new in history.pop():
            for fact in _facts([(clause, new)]):
                _remove(tables, fact)
                if fact in needed:
                    concluded[fact].append(clause)
        for fact, found_by in concluded.items():
            ordered = sorted(dict.fromkeys(found_by), key=lambda clause: clause.rule)
            chosen[fact] = _smallest(ordered, fact, tables)
            last_rules[fact] = list(dict.fromkeys(clause.rule for clause in ordered))
            needed.update(chosen[fact][1])
    steps = {fact: Step(fact) for fact in needed - chosen.keys()}
    for fact, (clause, premises) in reversed(chosen.items()):
        steps[fact] = Step(fact, clause, tuple(steps[premise] for premise in premises))
    return {goal: steps[goal] for goal in goals if goal in steps}, last_rules


def _facts(found: Round) -> Iterator[Fact]:
    for clause, new in found:
        number = clause.head.table
        for first, row in new.items():
            for second in row:
                yield number, first, second


def _remove(tables: Tables, fact: Fact) -> None:
    number, first, second = fact
    tables[number][first].pop(second, None)
    if number + 1 in tables:
        tables[number + 1].get(second, {}).pop(first, None)


def _smallest(candidates: list[Clause], fact: Fact, tables: Tables) -> tuple[Clause, list[Fact]]:
    """A firing with shallow premises, which tends to make the proof small."""
    found = (
        (clause, [literal.fact(values) for literal in clause.body])
        for clause in candidates
        for values in islice(firings(clause, fact[1], fact[2], tables), _MOST_COMPARED)
    )
    return min(found, key=lambda each: sum(tables[number][first][second] for number, first, second in each[1]))
