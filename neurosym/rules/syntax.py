"""Rules as plain data. Terms are clingo text, and every relation is written as `fact/3`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

from neurosym.errors import Place
from neurosym.rules.terms import IDENTIFIER, is_constant, is_variable, readable, substitute, to_label

HOLE = "\x01"
INTERNAL = "#"  # starts the names of our own predicates, which no user can write
UNSTATED = -1  # the support of a rule that has only a confidence

Origin = Literal["user", "shipped", "imported"]


@dataclass(frozen=True)
class Atom:
    predicate: str
    terms: tuple[str, ...] = ()
    true: bool = True
    """False for a classically negated atom."""
    chosen: bool = False
    """Guessed by a choice or a disjunction."""

    @property
    def is_fact(self) -> bool:
        return self.predicate == "fact" and len(self.terms) == 3

    @property
    def is_false_fact(self) -> bool:
        return self.is_fact and not self.true

    @property
    def relation(self) -> str | None:
        """The relation's label, if this is a fact about one named relation."""
        return to_label(self.terms[1]) if self.is_fact and is_constant(self.terms[1]) else None

    @property
    def signature(self) -> str:
        return f"{self.predicate}/{len(self.terms)}"

    @property
    def is_simple(self) -> bool:
        """Its terms are only constants and named variables."""
        return all(is_variable(term) or is_constant(term) for term in self.terms)

    def bound(self, binding: Mapping[str, str]) -> Self:
        return replace(self, terms=tuple(substitute(term, binding) for term in self.terms))

    def code(self) -> str:
        """The atom as clingo gets it. Classical negation becomes a name, so that a clash can be reported."""
        if self.is_fact:
            name = "fact" if self.true else "_false"
        elif self.predicate.startswith(INTERNAL):
            name = self.predicate.replace(INTERNAL, "_")
        else:
            name = ("is_" if self.true else "not_") + self.predicate
        return f"{name}({','.join(self.terms)})" if self.terms else name

    def __str__(self) -> str:
        """The atom as a user writes it."""
        name, terms = self.predicate.lstrip(INTERNAL), self.terms
        if self.relation and re.fullmatch(IDENTIFIER, self.relation, re.ASCII) and self.relation != "not":
            name, terms = self.relation, terms[::2]
        return ("" if self.true else "-") + name + (f"({readable(','.join(terms))})" if terms else "")


def fact(subject: str, relation: str, object_: str, true: bool = True) -> Atom:
    return Atom("fact", (subject, relation, object_), true)


@dataclass(frozen=True)
class Part:
    """A rule's head or one element of its body: clingo text with a `HOLE` for each of its atoms."""

    text: str
    atoms: tuple[Atom, ...] = ()

    @classmethod
    def of(cls, atom: Atom) -> Self:
        return cls(HOLE, (atom,))

    @property
    def plain(self) -> Atom | None:
        """The atom, if there is nothing else: no `not`, no aggregate, no condition."""
        return self.atoms[0] if self.text == HOLE else None

    def bound(self, binding: Mapping[str, str]) -> "Part":
        return Part(substitute(self.text, binding), tuple(atom.bound(binding) for atom in self.atoms))

    def code(self) -> str:
        return self._filled(self.text, Atom.code)

    def __str__(self) -> str:
        return self._filled(readable(self.text), str)

    def _filled(self, text: str, write: Callable[[Atom], str]) -> str:
        first, *rest = text.split(HOLE)
        return first + "".join(write(atom) + after for atom, after in zip(self.atoms, rest, strict=True))


@dataclass(frozen=True)
class Rule:
    head: Part | None
    """None for a constraint."""
    body: tuple[Part, ...]
    place: Place
    """Where the user finds it: for a declared property, the declaration."""
    origin: Origin = "user"
    template: Place | None = None
    """For a declared property, the general rule that it instantiates."""
    confidence: float | None = None
    """None for a rule that is stated as certain."""
    support: int = UNSTATED

    @classmethod
    def horn(cls, head: Atom, body: list[Atom], place: Place, origin: Origin = "user") -> Self:
        return cls(Part.of(head), tuple(map(Part.of, body)), place, origin)

    @property
    def conclusion(self) -> Atom | None:
        return self.head.plain if self.head else None

    @property
    def label(self) -> str:
        """How tables name it."""
        return f"{self.place}  {self}"

    @property
    def is_choice(self) -> bool:
        return self.head is not None and self.head.plain is None

    @property
    def is_monotone(self) -> bool:
        """More facts can only make it derive more."""
        return self.conclusion is not None and all(part.plain or not part.atoms for part in self.body)

    @cached_property
    def premises(self) -> list[Atom]:
        """The body atoms that must hold."""
        return [part.plain for part in self.body if part.plain]

    @cached_property
    def defines(self) -> list[Atom]:
        return [atom for atom in self.head.atoms if atom.chosen or self.head.plain] if self.head else []

    @cached_property
    def reads(self) -> list[Atom]:
        conditions = [atom for atom in self.head.atoms if not atom.chosen] if self.head and self.is_choice else []
        return conditions + [atom for part in self.body for atom in part.atoms]

    def parts(self) -> Iterator[Part]:
        yield from (self.head, *self.body) if self.head else self.body

    def with_parts(self, change: Callable[[Part], Part]) -> Self:
        return replace(self, head=self.head and change(self.head), body=tuple(map(change, self.body)))

    def with_atoms(self, change: Callable[[Atom], Atom]) -> Self:
        return self.with_parts(lambda part: Part(part.text, tuple(map(change, part.atoms))))

    def bound(self, binding: Mapping[str, str]) -> Self:
        return self.with_parts(lambda part: part.bound(binding))

    def with_head(self, head: Atom) -> Self:
        return replace(self, head=Part.of(head))

    def code(self) -> str:
        body = "; ".join(part.code() for part in self.body)
        return f"{self.head.code() if self.head else ''} :- {body or '#true'}.\n"

    def __str__(self) -> str:
        body = ("; " if any(":" in part.text for part in self.body) else ", ").join(map(str, self.body))
        return f"{self.head or ''} :- {body}.".lstrip() if body else f"{self.head or ':-'}."


@dataclass(frozen=True)
class RuleSet:
    """The rules of one file."""

    rules: tuple[Rule, ...]
    includes: tuple[tuple[str, Place], ...] = ()
    notes: tuple[str, ...] = ()
    weighted: bool = False
    """Its rules were chosen by confidence, so their consequences are estimates."""
    relations: frozenset[str] = frozenset()
    """Those that its weighted rules name, whether chosen or not."""
