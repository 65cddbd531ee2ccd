"""Rewrites that keep a program's meaning and make it cheap to ground."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from neurosym.rules.declarations import match
from neurosym.rules.syntax import INTERNAL, Atom, Part, Rule, fact
from neurosym.rules.terms import is_constant, is_variable, substitute, to_term, variables

_FEWEST_TO_TABULATE = 20


def asked(atom: Atom) -> Atom:
    return Atom("#asked", atom.terms)


def step(atom: Atom) -> Atom:
    return Atom("#step", atom.terms)


def is_wide(rule: Rule) -> bool:
    """Whether it denies a relation between entities that its premises do not link: about entities² facts."""
    head = rule.conclusion
    if not (head and head.is_false_fact and is_variable(head.terms[0]) and is_variable(head.terms[2])):
        return False
    linked = {head.terms[0]}
    for atom in rule.premises * len(rule.premises):
        if linked.intersection(atom.terms):
            linked.update(filter(is_variable, atom.terms))
    return head.terms[2] not in linked


def sweep(rule: Rule) -> int:
    """The power of the number of entities that its false facts grow with, whatever is observed: 2, 1 or 0."""
    denies = rule.conclusion is not None and rule.conclusion.is_false_fact
    return 2 if is_wide(rule) else int(denies and [atom.signature for atom in rule.premises] == ["entity/1"])


def guarded(rules: Sequence[Rule]) -> list[Rule]:
    """Derive a false fact only if it is asked about, since there can be entities² of them per relation.

    A guarded rule asks in turn about the false facts that it reads. A relation whose false facts are read in
    any other way is derived in full. True facts are always asked about, so that no conflict is missed.
    """
    in_full: set[str | None] = set()

    def is_guarded(rule: Rule) -> bool:
        head = rule.conclusion
        if not (head and head.is_false_fact and head.is_simple):
            return False
        return not (in_full & {head.relation, None} if head.relation else in_full)

    def support(rule: Rule) -> list[Atom]:
        return [asked(rule.defines[0]), *(a for a in rule.premises if not a.is_false_fact and a.is_simple)]

    def unaskable(rule: Rule) -> Iterator[Atom]:
        bound = {term for atom in support(rule) for term in atom.terms} if is_guarded(rule) else None
        for atom in rule.reads:
            askable = bound is not None and atom.is_simple and set(variables(",".join(atom.terms))) <= bound
            only_as_premise = rule.reads.count(atom) == rule.premises.count(atom)
            if atom.is_false_fact and not (askable and only_as_premise):
                yield atom

    while more := {atom.relation for rule in rules for atom in unaskable(rule)} - in_full:
        in_full |= more
    result, denied = [], {}
    for rule in rules:
        if is_guarded(rule):
            head = rule.defines[0]
            result.append(replace(rule, body=(Part.of(asked(head)), *rule.body)))
            demands = [atom for atom in rule.premises if atom.is_false_fact and atom not in unaskable(rule)]
            result += [Rule.horn(asked(atom), support(rule), rule.place) for atom in demands]
            denied[fact("S", head.terms[1] if head.relation else "R", "O")] = rule.place
        else:
            result.append(rule)
    return result + [Rule.horn(asked(atom), [atom], place) for atom, place in denied.items()]


def linearised(rules: Sequence[Rule], closed: set[str]) -> tuple[list[Rule], set[str]]:
    """Close a transitive relation one step at a time, instead of joining the closure with itself.

    Also returns the relations whose observed facts must be given as steps.
    """
    heads = [(rule, atom) for rule in rules for atom in rule.defines if atom.is_fact and atom.true]
    if any(atom.relation is None for _, atom in heads):
        return list(rules), set()
    unfit = closed | {atom.relation for rule, atom in heads if rule.is_choice}
    transitive = {a.relation: r.place for r, a in heads if a.relation and has_shape(r, "XZ", "XY", "YZ")}
    copies = {copy for rule in rules if (copy := _copy(rule))}
    for source, target, backwards in sorted(copies):
        if source in transitive and (target, source, backwards) in copies:
            transitive.setdefault(target, transitive[source])  # it is the same relation, or its inverse
    stepped, result = transitive.keys() - unfit, []
    for relation in sorted(stepped):
        first, rest, whole = (fact(start, to_term(relation), end) for start, end in ("XY", "YZ", "XZ"))
        result.append(Rule.horn(first, [step(first)], transitive[relation]))
        result.append(Rule.horn(whole, [step(first), rest], transitive[relation]))
    for rule in rules:
        head = rule.conclusion
        if not (head and head.true and head.relation in stepped):
            result.append(_along_steps(rule, stepped))
        elif (copy := _copy(rule)) and copy[0] in stepped:
            result.append(rule.with_atoms(step))  # the closure of the copied steps holds the copy of their closure
        elif not has_shape(rule, "XZ", "XY", "YZ"):
            result.append(_along_steps(rule, stepped).with_head(step(head)))
    return result, stepped


def _copy(rule: Rule) -> tuple[str, str, bool] | None:
    """If it copies all the facts of a relation: from which, to which, and whether backwards."""
    if not (rule.conclusion and len(rule.body) == len(rule.premises) == 1):
        return None
    head, [premise] = rule.conclusion, rule.premises
    ends = set(filter(is_variable, head.terms[::2]))
    if head.relation and premise.relation and head.true and premise.true and len(ends) == 2:
        return (
            (premise.relation, head.relation, head.terms[0] != premise.terms[0])
            if ends == set(premise.terms[::2])
            else None
        )
    return None


def _along_steps(rule: Rule, stepped: set[str]) -> Rule:
    """A rule that passes something along a transitive relation, such as a denial, gets as far by its steps."""
    if not (rule.conclusion and len(rule.body) == len(rule.premises) == 2):
        return rule
    for link, passed in permutations(rule.premises):
        if link.true and link.relation in stepped and passed.is_simple and all(map(is_variable, link.terms[::2])):
            for start, end in permutations(link.terms[::2]):
                if start in passed.terms and end not in passed.terms and passed.bound({start: end}) == rule.conclusion:
                    return replace(rule, body=(Part.of(step(link)), Part.of(passed)))
    return rule


def has_shape(rule: Rule, head: str, *body: str) -> bool:
    """Whether the rule is about one relation and, but for the names of its variables, reads as given."""
    if not rule.conclusion or not len(rule.body) == len(rule.premises) == len(body):
        return False
    relation = rule.conclusion.terms[1]
    pattern = Atom("", tuple(term for ends in (head, *body) for term in (ends[0], relation, ends[1])))
    for premises in (rule.premises, rule.premises[::-1]):
        if all(atom.is_fact and atom.true for atom in premises):
            binding = match(pattern, Atom("", tuple(t for atom in (rule.conclusion, *premises) for t in atom.terms)))
            if binding and len(set(filter(is_variable, binding.values()))) == len(binding):
                return True
    return False


def tabulated(rules: Sequence[Rule], name: str = "table") -> list[Rule]:
    """Merge rules that differ only in their entities: clingo scans every fact once for each distinct pattern."""
    shapes: dict[str, list[tuple[Rule, Rule, tuple[str, ...]]]] = defaultdict(list)
    for rule in rules:
        general, constants = _without_entities(rule)
        shapes[general.code()].append((rule, general, constants))
    result = []
    for number, members in enumerate(shapes.values()):
        _, general, constants = members[0]
        if len(members) < _FEWEST_TO_TABULATE or not constants:
            result += [rule for rule, _, _ in members]
            continue
        table = Atom(f"#{name}{number}", tuple(f"__C{i}" for i in range(len(constants))))
        result.append(replace(general, body=(Part.of(table), *general.body)))
        result += [Rule.horn(replace(table, terms=row), [], rule.place) for rule, _, row in members]
    return result


def _without_entities(rule: Rule) -> tuple[Rule, tuple[str, ...]]:
    if not rule.body or not rule.is_monotone:
        return rule, ()
    names: dict[str, str] = {}

    def general(atom: Atom) -> Atom:
        relation = len(atom.terms) - 2 if atom.is_fact or atom.predicate.startswith(INTERNAL) else None
        terms = (
            names.setdefault(term, f"__C{len(names)}") if is_constant(term) and i != relation else term
            for i, term in enumerate(atom.terms)
        )
        return replace(atom, terms=tuple(terms))

    lifted = rule.with_atoms(general)
    return lifted.with_parts(lambda part: replace(part, text=substitute(part.text, names))), tuple(names)
