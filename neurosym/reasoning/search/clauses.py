"""Rules as clauses over numbered terms, in which every atom has two ends.

An atom with another number of terms has them, as one term, at both ends. What only clingo can evaluate, such as a
negation, a count or a sum, it lists beforehand, and a clause looks that up in hidden literals.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

from neurosym.reasoning.clingo.witnesses import arguments, rows
from neurosym.rules.syntax import HOLE, Atom, Part, Rule
from neurosym.rules.terms import STRING, VARIABLE, is_constant, is_variable, variables

_END = rf"({STRING}|{VARIABLE}|-?[0-9]+)"
_DIFFERENT = re.compile(rf"{_END} ?!= ?{_END}")

Fact = tuple[int, int, int]  # the number of its table, and its two ends
Table = dict[int, dict[int, int]]  # from one end to the other, and then to the depth of the fact


class Tables(dict[int, Table]):
    """Predicates have even numbers. The next odd one is the same table read backwards, and is made on request."""

    def __missing__(self, number: int) -> Table:
        self[number] = transposed(self[number - 1]) if number % 2 else {}
        return self[number]

    def has(self, fact: Fact) -> bool:
        return fact[2] in self[fact[0]].get(fact[1], ())


def transposed(table: Table) -> Table:
    result: Table = {}
    for first, row in table.items():
        for second, depth in row.items():
            result.setdefault(second, {})[first] = depth
    return result


class Literal(NamedTuple):
    table: int
    first: int
    second: int
    """The ends are positions among the values of a clause."""

    def backwards(self) -> "Literal":
        return Literal(self.table ^ 1, self.second, self.first)

    def fact(self, values: Sequence[int]) -> Fact:
        return self.table, values[self.first], values[self.second]


FREE = -1


@dataclass(frozen=True, eq=False)
class Clause:
    rule: int
    head: Literal
    body: tuple[Literal, ...]
    """The premises of the rule, and then the hidden literals."""
    different: tuple[tuple[int, int], ...]
    values: tuple[int, ...]
    """The constants, with `FREE` for each variable."""
    absent: tuple[Literal, ...]
    """Those under `not`, if clingo has not evaluated them. Only the search from a goal can."""

    def started(self, first: int, second: int) -> list[int] | None:
        """The values with these ends in the head, if they fit. Either may be `FREE`."""
        values = list(self.values)
        return values if bind(values, self.head.first, first) and bind(values, self.head.second, second) else None

    def allows(self, values: Sequence[int]) -> bool:
        return all(values[a] != values[b] or values[a] == FREE for a, b in self.different)


def bind(values: list[int], position: int, value: int) -> bool:
    if values[position] == FREE:
        values[position] = value
    return value in (values[position], FREE)


@dataclass(frozen=True, eq=False, slots=True)
class Step:
    fact: Fact
    clause: Clause | None = None
    """None for a given fact."""
    premises: tuple["Step", ...] = ()


def ends(atom: Atom) -> tuple[str, str]:
    if atom.is_fact or len(atom.terms) == 2:
        return atom.terms[0], atom.terms[-1]
    whole = atom.terms[0] if len(atom.terms) == 1 else f"({','.join(atom.terms)})" if atom.terms else "0"
    return whole, whole


def _difference(part: Part) -> tuple[str, ...]:
    match = _DIFFERENT.fullmatch(part.text)
    return match.groups() if match else ()


def _is_absence(part: Part, terms: Collection[str]) -> bool:
    """Whether it is `not` before an atom that these terms make into a pattern of the search."""
    if part.text != f"not {HOLE}":
        return False
    [atom] = part.atoms
    is_pair = bool(atom.relation) or len(atom.terms) <= 2
    return is_pair and all(end in terms or end == "_" or is_constant(end) for end in ends(atom))


def listed_terms(rule: Rule, whole: bool, negates: bool = False) -> tuple[str, ...] | None:
    """The terms whose values clingo has to list for an explicit rule; None if the search can apply it alone.

    `negates` says that the search can tell what is absent.
    """
    atoms = [*rule.defines, *rule.premises]
    terms = dict.fromkeys(term for atom in atoms for term in ends(atom) if not is_constant(term))
    relations = dict.fromkeys(atom.terms[1] for atom in atoms if atom.is_fact and not atom.relation)
    computed = [*relations, *(term for term in terms if not is_variable(term))]
    conditions = [part for part in rule.body if not part.plain]
    if not whole and not computed and all(_difference(p) or (negates and _is_absence(p, terms)) for p in conditions):
        return None
    if any(term not in terms and is_variable(term) for part in conditions for term in _difference(part)):
        whole = True
    named = set(variables(" ".join([*computed, *(part.code() for part in conditions if not _difference(part))])))
    return tuple(dict.fromkeys([*computed, *(term for term in terms if whole or term in named)]))


@dataclass(frozen=True)
class Problem:
    """What the child process is sent."""

    rules: list[Rule]
    listed: dict[int, tuple[str, ...]]
    """The `listed_terms` of the rules that have them."""
    witnesses: str
    """clingo's answer: `_witness(rule, values of its listed terms…)`."""
    entities: list[str]
    facts: list[tuple[Atom, "array[int]", "array[int]"]]
    """For each relation and label, the subjects and the objects, as positions in `entities`."""
    given: list[Atom]
    """The atoms that hold apart from those."""


class Clauses:
    """A problem in numbers."""

    def __init__(self, problem: Problem) -> None:
        self.rules, self.tables = problem.rules, Tables()
        self._listed = problem.listed
        self.terms: dict[str, int] = defaultdict(count(len(problem.entities)).__next__)
        self.terms.update(zip(problem.entities, count()))
        self.predicates: dict[int, Atom] = {}
        self._numbers: dict[object, int] = defaultdict(count(0, 2).__next__)
        for atom, subjects, objects in problem.facts:
            table = self.tables[self.table(atom)]
            for subject, object_ in zip(subjects, objects, strict=True):
                table.setdefault(subject, {})[object_] = 0
        for number, first, second in map(self.fact, problem.given):
            self.tables[number].setdefault(first, {})[second] = 0
        witnesses = defaultdict(list)
        for rule, *values in sorted(rows(problem.witnesses, "_witness")):
            witnesses[int(rule)].append(values)
        self.all: list[Clause] = []
        for number in range(len(self.rules)):
            if number in problem.listed:
                self.all += self._looking_up(number, problem.listed[number], witnesses[number])
            else:
                self.all.append(self._clause(number, {}, []))
        self.concluding: dict[int, list[Clause]] = defaultdict(list)
        for clause in self.all:
            self.concluding[clause.head.table].append(clause)

    def table(self, atom: Atom) -> int:
        number = self._numbers[atom.signature, atom.true, atom.is_fact and atom.terms[1]]
        self.predicates.setdefault(number, atom)
        return number

    def fact(self, atom: Atom) -> Fact:
        first, second = ends(atom)
        return self.table(atom), self.terms[first], self.terms[second]

    def atom(self, fact: Fact) -> Atom:
        like, first, second = self.predicates[fact[0]], self._texts[fact[1]], self._texts[fact[2]]
        terms = [first, second][: len(like.terms)]
        if like.is_fact:
            terms.insert(1, like.terms[1])
        elif len(like.terms) > 2:
            terms = arguments(first[1:-1])
        return Atom(like.predicate, tuple(terms), like.true)

    @cached_property
    def _texts(self) -> list[str]:
        return list(self.terms)

    def _looking_up(self, number: int, terms: Sequence[str], witnesses: list[list[str]]) -> Iterator[Clause]:
        """A clause for each choice of relations. A hidden literal links the number of a witness to each term."""
        rule = self.rules[number]
        relations = {atom.terms[1] for atom in (*rule.defines, *rule.premises) if atom.is_fact}
        places = [place for place, term in enumerate(terms) if term in relations]
        alike = defaultdict(list)
        for values in witnesses:
            alike[tuple(values[place] for place in places)].append(values)
        for names, group in alike.items():
            hidden = [(self._numbers[number, names, term], term) for term in terms]
            for (table, _), column in zip(hidden, zip(*group, strict=True), strict=True):
                self.tables[table] = {row: {self.terms[value]: 0} for row, value in enumerate(column)}
            yield self._clause(number, {terms[place]: name for place, name in zip(places, names, strict=True)}, hidden)

    def _clause(self, number: int, relations: dict[str, str], hidden: list[tuple[int, str]]) -> Clause:
        rule = self.rules[number]
        positions: dict[str, int] = defaultdict(count().__next__)
        literals = []
        for atom in (*rule.defines, *rule.premises):
            first, second = ends(atom)
            if atom.is_fact and atom.terms[1] in relations:
                atom = Atom("fact", (first, relations[atom.terms[1]], second), atom.true)
            literals.append(Literal(self.table(atom), positions[first], positions[second]))
        pairs = [
            pair
            for pair in map(_difference, rule.body)
            if pair and all(term in positions or is_constant(term) for term in pair)
        ]
        different = tuple((positions[first], positions[second]) for first, second in pairs)
        literals += [Literal(table, positions["#witness"], positions[term]) for table, term in hidden]
        negated = [] if number in self._listed else [a for part in rule.body if not part.plain for a in part.atoms]
        absent = tuple(Literal(self.table(atom), *(positions[end] for end in ends(atom))) for atom in negated)
        values = tuple(self.terms[term] if is_constant(term) else FREE for term in positions)
        return Clause(number, literals[0], tuple(literals[1:]), different, values, absent)
