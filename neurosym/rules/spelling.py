"""Catch the slips in a user's rules that clingo would pass over in silence."""

import re
from collections.abc import Iterator, Sequence

from neurosym.data.facts import Vocabulary
from neurosym.errors import Place, UserError, closest, unknown
from neurosym.rules.dependencies import BUILT_IN
from neurosym.rules.loading import property_signatures
from neurosym.rules.syntax import Atom, Rule
from neurosym.rules.terms import IDENTIFIER, is_constant, is_variable, quoted, readable, to_label, variables

DIRECTIVES = {"closed_relation/1", "auxiliary_relation/1", "independent_groups/0"}

_NEAR = 0.8  # how alike two names are when one is taken for a slip of the other
_MOST_SUGGESTIONS = 20  # each one searches every entity
_ARITHMETIC = re.compile(r"[-+*/\\^?&~|()0-9]+")
_JOINED_NUMBERS = re.compile(r"\d+([-/]\d+)+")  # as likely a score, a fraction or a telephone number
_DATE = re.compile(r"\d{4}([-/])\d\d?\1\d\d?")


def _own(rules: Sequence[Rule]) -> Iterator[Rule]:
    return (rule for rule in rules if rule.origin == "user")


def check_predicates(rules: Sequence[Rule], relations: set[str], reserved: set[str]) -> None:
    """Every helper predicate that is read is defined, and every declaration is understood."""
    defined = {atom.signature for rule in rules for atom in rule.defines if not atom.is_fact} | BUILT_IN | reserved
    read = {atom.signature for rule in rules for atom in rule.reads}
    understood = property_signatures() | DIRECTIVES | reserved | (read - {"fact/3"})
    read_relations = {atom.relation for rule in rules for atom in rule.reads} | relations
    for rule in _own(rules):
        for atom in rule.reads:
            if not atom.is_fact and atom.signature not in defined | property_signatures():
                known = [*sorted(defined), "fact/3", *(f"{name}/2" for name in sorted(relations))]
                raise UserError(unknown("predicate", atom.signature, known), rule.place)
        for atom in rule.defines:
            signature = f"{atom.relation}/2" if atom.is_fact else atom.signature
            unread = atom.relation not in read_relations if atom.is_fact else signature not in understood
            if unread and not rule.body and (match := closest(signature, understood, _NEAR)):
                raise UserError(f'no rule reads "{signature}". Did you mean "{match}"?', rule.place)
            if not atom.is_fact and unread and atom.predicate in relations:
                raise UserError(
                    f'the relation "{atom.predicate}" takes a subject and an object. Give it two arguments.', rule.place
                )
            if signature in DIRECTIVES and (rule.body or not all(map(is_constant, atom.terms))):
                raise UserError(
                    f"{atom.predicate} must be stated outright, with no body. "
                    "Remove any variable, and any part after :-.",
                    rule.place,
                )
        for atom in rule.defines + rule.reads:
            _check_terms(atom, rule.place)


def _check_terms(atom: Atom, place: Place) -> None:
    for term in atom.terms if atom.is_fact else ():
        if is_constant(term) or term == "_" or ".." in term:
            continue
        if _ARITHMETIC.fullmatch(term):
            bare = re.sub("[()]", "", term)
            if _DATE.fullmatch(bare) or (_JOINED_NUMBERS.fullmatch(bare) and bare in place.text):
                remedy = "Put the whole id in double quotes or, to compute, put spaces around the operators."
                raise UserError(f"{bare} is not an id. {remedy}", place)
        elif not variables(term) or re.match(r"[\w']+\(", term):
            raise UserError(f"{readable(term)} is not an id. Put the whole id in double quotes.", place)


def check_relations(rules: Sequence[Rule], live: Sequence[Rule], vocabulary: Vocabulary) -> None:
    """A relation that is read, closed or given a property is in the data, or can be derived from it."""
    derivable = {
        atom.relation for rule in live for atom in rule.defines if atom.relation and (atom.true or not rule.template)
    }
    derivable |= set(vocabulary.relations)
    nameable = derivable
    if any(map(_can_name_a_relation, live)):
        mentioned = {to_label(term) for rule in live for atom in rule.defines for term in atom.terms}
        nameable = derivable | mentioned | set(vocabulary.entities)
    heads = {atom.relation for rule in rules for atom in rule.defines if atom.true}
    suspects = [(name, rule.place) for rule in _own(rules) for name in _presumed(rule) if name not in nameable]
    if suspects:
        relation, place = min(suspects, key=lambda suspect: suspect[0] in heads)  # the cause, before what it starves
        match, hint = closest(relation, derivable), ""
        if match and not re.fullmatch(IDENTIFIER, match, re.ASCII) and f'"{relation}"' not in place.text:
            hint = f" Write it as fact(X,{quoted(match)},Y)."
        raise UserError(unknown("relation", relation, derivable) + hint, place)


def _can_name_a_relation(rule: Rule) -> bool:
    """Whether a variable in its head may stand for a relation that did not exist before."""
    existing = {atom.terms[1] for atom in rule.premises if atom.is_fact}
    return any(a.is_fact and a.true and not a.relation and a.terms[1] not in existing for a in rule.defines)


def _presumed(rule: Rule) -> list[str]:
    closed = [to_label(atom.terms[0]) for atom in rule.defines if atom.signature == "closed_relation/1"]
    denied = [head for head in rule.defines if not head.true and rule.template]
    return closed + [a.relation for a in rule.reads + denied if a.relation]


def doubts(rules: Sequence[Rule], vocabulary: Vocabulary) -> list[str]:
    """Warnings about names that are legal but probably not what was meant."""
    entities, relations = set(vocabulary.entities), set(vocabulary.relations)
    introduced = {to_label(term) for rule in rules for atom in rule.defines for term in _ends(atom)}
    found: dict[tuple[str, str], str] = {}
    for rule in _own(rules):
        for atom in rule.defines + rule.reads:
            stated = [] if rule.body or atom.is_fact else [to_label(term) for term in atom.terms]
            for name in [atom.relation] if atom.relation else [label for label in stated if label not in entities]:
                if name not in relations and ("relation", name) not in found:
                    match = closest(name, relations, 0.85)
                    message = f'"{name}" is not a relation of the data. Did you mean "{match}"?'
                    found["relation", name] = rule.place.annotate(message) if match else ""
            for term in _ends(atom):
                label = to_label(term)
                if ("entity", term) in found:
                    continue
                if is_constant(term) and label not in entities:
                    message = unknown("entity", label, entities if len(found) < _MOST_SUGGESTIONS else ())
                    effect = " The rules introduce it." if label in introduced else ""
                    if re.fullmatch(r"[a-z]\d?", label):
                        effect += " A variable starts with a capital letter."
                    found["entity", term] = rule.place.annotate(message + effect)
                elif is_variable(term) and len(term) > 1 and term in entities:
                    message = f'{term} is a variable here and matches any entity. For the entity, write "{term}".'
                    found["entity", term] = rule.place.annotate(message)
    return [f"warning: {message}" for message in found.values() if message]


def _ends(atom: Atom) -> tuple[str, ...]:
    return atom.terms[::2] if atom.is_fact else ()
