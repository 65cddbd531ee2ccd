"""Which given facts a conclusion cannot do without."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import islice

from neurosym.reasoning.search.clauses import Clauses, Fact, Problem
from neurosym.reasoning.search.joins import firings
from neurosym.reasoning.search.rounds import rounds
from neurosym.rules.syntax import Atom

FEW_FIRINGS = 4  # of one clause for one fact


def indispensable(problem: Problem, pairs: Sequence[tuple[Atom, Atom]]) -> list[bool]:
    """For each goal and given fact, whether every proof of the goal rests on that fact.

    A transitive rule fires for each triangle. A few of those firings clear most goals, so they are tried first.
    """
    clauses = Clauses(problem)
    numbered = [(clauses.fact(goal), clauses.fact(fact)) for goal, fact in pairs]
    for _ in rounds(clauses):
        pass
    suspects = {(goal, fact) for goal, fact in numbered if clauses.tables.has(goal)}
    for most in (FEW_FIRINGS, None):
        found, are_all = _firings_behind(clauses, (goal for goal, _ in suspects), most)
        needs = _needs(clauses, found)
        suspects = {(goal, fact) for goal, fact in suspects if goal not in needs or fact in needs[goal]}
        if are_all:
            break
    return [pair in suspects for pair in numbered]


def _firings_behind(clauses: Clauses, goals: Iterable[Fact], most: int | None) -> tuple[list[list[Fact]], bool]:
    """Each as its conclusion and its premises, and whether `most` surely left none out."""
    seen = set(goals)
    found, waiting, are_all = [], list(seen), True
    while waiting:
        number, first, second = conclusion = waiting.pop()
        for clause in clauses.concluding[number]:
            taken = list(islice(firings(clause, first, second, clauses.tables), most))
            are_all &= len(taken) != most
            for values in taken:
                premises = [literal.fact(values) for literal in clause.body]
                waiting += set(premises) - seen
                seen.update(premises)
                found.append([conclusion, *premises])
    return found, are_all


def _needs(clauses: Clauses, found: list[list[Fact]]) -> dict[Fact, set[Fact]]:
    """For each fact that these firings prove, the given facts that all of those proofs share."""
    users = defaultdict(list)
    for facts in found:
        for premise in facts[1:]:
            users[premise].append(facts)
    needs = {fact: {fact} for fact in users if clauses.tables[fact[0]][fact[1]][fact[2]] == 0}
    waiting = deque(facts for facts in found if all(premise in needs for premise in facts[1:]))
    while waiting:  # shallow proofs come first, since their sets are small. Further ones only shrink them
        conclusion, *premises = waiting.popleft()
        if all(premise in needs for premise in premises):
            used = {fact for premise in premises for fact in needs[premise]}
            if conclusion not in needs or not needs[conclusion] <= used:
                needs[conclusion] = needs.get(conclusion, used) & used
                waiting += users[conclusion]
    return needs
