"""Tell relations from declarations, and turn each declared property into rules about its own relation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from neurosym.rules.syntax import Atom, Rule, fact
from neurosym.rules.terms import is_constant, is_variable, to_term

Binding = dict[str, str]


def as_facts(rules: Sequence[Rule], relations: set[str], reserved: set[str]) -> list[Rule]:
    """Rewrite `r(X,Y)` as `fact(X,"r",Y)`, unless it is `reserved` or a declaration, as `inverse(R,S)` is."""
    declarations = reserved | {
        atom.signature
        for rule in rules
        for atom in declarations_of(rule)
        if atom.predicate not in relations or rule.origin == "shipped"
    }

    def rewritten(atom: Atom) -> Atom:
        if len(atom.terms) != 2 or atom.signature in declarations:
            return atom
        return replace(fact(atom.terms[0], to_term(atom.predicate), atom.terms[1], atom.true), chosen=atom.chosen)

    return [rule.with_atoms(rewritten) if rule.origin != "imported" else rule for rule in rules]


def declarations_of(rule: Rule) -> list[Atom]:
    """The premises that say which relations a general rule is about."""
    general = {atom.terms[1] for atom in rule.defines + rule.reads if atom.is_fact and is_variable(atom.terms[1])}
    return [atom for atom in rule.premises if not atom.is_fact and general.intersection(atom.terms)]


def is_statement(rule: Rule) -> bool:
    """A ground atom with no body, such as `symmetric("r").`"""
    atom = rule.conclusion
    return atom is not None and atom.true and not rule.body and all(map(is_constant, atom.terms))


def specialised(rules: Sequence[Rule]) -> list[Rule]:
    """Instantiate general rules for the stated declarations, so that each has its own statistics and guard."""
    statements: dict[str, list[Rule]] = defaultdict(list)
    derived: set[str] = set()
    for rule in rules:
        if is_statement(rule):
            statements[rule.defines[0].signature].append(rule)
        else:
            derived.update(atom.signature for atom in rule.defines)

    def instances(rule: Rule) -> Iterator[Rule]:
        declarations = [a for a in declarations_of(rule) if a.true and a.is_simple and a.signature not in derived]
        if not declarations:
            yield rule
            return
        declaration = declarations[0]
        rest = replace(rule, body=tuple(part for part in rule.body if part.plain != declaration))
        for statement in statements[declaration.signature]:
            if (binding := match(declaration, statement.defines[0])) is not None:
                instance = rest.bound(binding)
                if statement.confidence is not None:
                    instance = replace(instance, confidence=statement.confidence, support=statement.support)
                if statement.place.file != rule.place.file or rule.origin == "user":
                    template = rule.template or rule.place
                    instance = replace(instance, place=statement.place, origin=statement.origin, template=template)
                yield from instances(instance)

    return [instance for rule in rules for instance in instances(rule)]


def match(pattern: Atom, ground: Atom) -> Binding | None:
    """The values of the pattern's variables that make it `ground`, if there are any."""
    binding: Binding = {}
    for term, value in zip(pattern.terms, ground.terms, strict=True):
        if (binding.setdefault(term, value) if is_variable(term) else term) != value:
            return None
    return binding
