"""Sift the firings of constraints, of which there can be far more than facts."""

from collections import Counter
from collections.abc import Iterator, Sequence

from neurosym.reasoning.clingo.witnesses import Firing, firing, rows
from neurosym.rules.syntax import Atom, Rule

Listing = tuple[Sequence[Rule], str]  # constraints, and clingo's answer with their witnesses


def _distinct(listing: Listing) -> Iterator[Firing]:
    constraints, answer = listing
    seen = set()
    for number, *terms in sorted(rows(answer, "_witness")):
        fired = firing(constraints[int(number)], terms)
        if (key := (number, *sorted({atom.code() for atom in fired.premises}))) not in seen:  # X and Y swapped are one
            seen.add(key)
            yield fired


def counted_breaches(listing: Listing, most: int) -> tuple[list[Firing], dict[Rule, int]]:
    """The first ones, and how often each constraint is broken."""
    first: list[Firing] = []
    counts: Counter[Rule] = Counter()
    for fired in _distinct(listing):
        counts[fired.rule] += 1
        if len(first) < most:
            first.append(fired)
    return first, dict(counts)


def new_breaches(before: Listing, after: Listing) -> list[Firing]:
    """Enough of them to show each atom that helps to break each constraint anew."""

    def key(fired: Firing) -> tuple[Rule, frozenset[Atom]]:
        return fired.rule, frozenset(atom for atom in fired.premises if atom.predicate != "entity")

    old, found = set(map(key, _distinct(before))), []
    shown: set[tuple[Rule, Atom]] = set()
    for fired in _distinct(after):
        rule, atoms = key(fired)
        if (rule, atoms) not in old and (unshown := {(rule, atom) for atom in atoms} - shown):
            shown |= unshown
            found.append(fired)
    return found
