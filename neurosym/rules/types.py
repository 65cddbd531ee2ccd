"""`type(X,T)`, and the declarations about types, which become rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from neurosym.data.types import Axioms, Pairs, Types
from neurosym.errors import UserError, unknown
from neurosym.rules.declarations import is_statement
from neurosym.rules.syntax import Atom, Part, Rule, fact
from neurosym.rules.terms import is_constant, to_label, to_term

TYPE = "type/2"
DECLARATIONS = frozenset({"domain/2", "range/2", "subclass/2", "disjoint_types/2"})


def has_type(entity: str, kind: str) -> Atom:
    return Atom("type", (entity, kind))


def reserved(rules: Sequence[Rule], relations: set[str], types: Types | None) -> set[str]:
    """Which of these predicates have their built-in meaning. The data and a program may use the names for their own."""
    own = [rule for rule in rules if rule.origin == "user"]
    others = [atom for rule in own for atom in rule.defines + rule.reads if atom.signature not in {TYPE, *DECLARATIONS}]
    named = {to_label(term) for atom in others for term in atom.terms}  # as in transitive(subclass)
    taken = {f"{name}/2" for name in relations | named}
    stated = {rule.defines[0].signature for rule in own if is_statement(rule)}
    derived = {atom.signature for rule in own if not is_statement(rule) for atom in rule.defines}
    read = {atom.signature for rule in own for atom in rule.reads}
    found = set(DECLARATIONS - taken - derived - read)
    declares = bool(found & stated) or any(rule.origin == "imported" and _is_axiom(rule, found) for rule in rules)
    is_own = TYPE in stated | derived and not declares and not (types and types.pairs)
    return found if is_own or TYPE in taken else found | {TYPE}


def _is_axiom(rule: Rule, meant: set[str]) -> bool:
    if not is_statement(rule) or (signature := rule.defines[0].signature) not in DECLARATIONS:
        return False
    return signature in meant or rule.origin == "imported"


def expanded(rules: Sequence[Rule], meant: set[str], types: Types | None) -> tuple[list[Rule], Axioms]:
    """With rules in the place of each declaration. `meant` are the reserved predicates."""
    statements = [rule for rule in rules if _is_axiom(rule, meant)]

    def pairs(predicate: str) -> Pairs:
        terms = (rule.defines[0].terms for rule in statements if rule.defines[0].predicate == predicate)
        return tuple(dict.fromkeys((to_label(first), to_label(second)) for first, second in terms))

    axioms, rivals = Axioms(pairs("domain"), pairs("range"), pairs("subclass")), defaultdict(set)
    for first, second in pairs("disjoint_types"):
        rivals[first].add(second)
        rivals[second].add(first)
    above = axioms.above(kind for _, kind in axioms.domains + axioms.ranges)
    barred = {kind: sorted(set().union(*(rivals[each] for each in kinds))) for kind, kinds in above.items()}
    found = [each for rule in rules for each in (_meaning(rule, barred) if _is_axiom(rule, meant) else [rule])]
    readers = [rule for rule in found if any(atom.signature == TYPE for atom in rule.reads)]
    if types and types.relation and readers and (statements or TYPE in meant):
        place, stated = readers[0].place, fact("X", to_term(types.relation), "T")
        found.append(replace(Rule.horn(has_type("X", "T"), [stated], place, "imported"), template=place))
    return found, axioms


def _meaning(statement: Rule, barred: dict[str, list[str]]) -> Iterator[Rule]:
    """As in OWL: a relation gives its ends their types, and is false of what has a type that is disjoint with them."""

    def rule(head: Atom | None, *body: Atom) -> Rule:
        parts = tuple(map(Part.of, body))
        return replace(statement, head=Part.of(head) if head else None, body=parts, template=statement.place)

    predicate, (first, second) = statement.defines[0].predicate, statement.defines[0].terms
    if predicate == "subclass":
        yield rule(has_type("X", second), has_type("X", first))
    elif predicate == "disjoint_types":
        yield rule(None, has_type("X", first), has_type("X", second))
    else:
        end, other = ("X", "Y") if predicate == "domain" else ("Y", "X")
        yield rule(has_type(end, second), fact("X", first, "Y"))
        for kind in barred[to_label(second)]:
            yield rule(fact("X", first, "Y", False), has_type(end, to_term(kind)), Atom("entity", (other,)))


def check_types(rules: Sequence[Rule], types: Types | None, entities: Sequence[str]) -> list[str]:
    """Refuse to read types where there are none, and warn of a type that nothing has."""
    given = {atom.terms[1] for rule in rules for atom in rule.defines if atom.signature == TYPE}
    read = [(a.terms[1], r) for r in rules if r.origin == "user" for a in r.reads if a.signature == TYPE]
    if read and not given and not types:
        raise UserError("the data has no types. Give them with --types FILE.", read[0][1].place)
    known = {to_label(term) for term in given if is_constant(term)}
    known |= {kind for _, kind in types.pairs} if types else set()
    if not all(map(is_constant, given)):
        known.update(entities)
    lacking = {to_label(term): rule for term, rule in read if is_constant(term) and to_label(term) not in known}
    return [f"warning: {rule.place.annotate(unknown('type', kind, known))}" for kind, rule in lacking.items()]
