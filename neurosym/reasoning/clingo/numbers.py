"""Refuse to compare or compute with numbers that clingo holds as text, where it would go wrong in silence."""

import re
from collections.abc import Sequence

import numpy as np

from neurosym.data.facts import Facts
from neurosym.errors import UserError
from neurosym.rules.syntax import Rule
from neurosym.rules.terms import STRING, VARIABLE, is_integer, to_label

_NUMERAL = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([Ee][-+]?\d+)?")
_OPERAND = rf"\(*(?:{STRING}|{VARIABLE}|-?\d+)\)*"
_ORDERED = re.compile(rf"(?=(?<![\w'])({_OPERAND}) ?([<>]=?|[-+*/\\]) ?({_OPERAND}))|{STRING}")
_AGGREGATED = re.compile(rf"(?:#(?:sum\+?|min|max) \{{|;) ({VARIABLE})")


def _is_inexact(label: str, padded_too: bool) -> bool:
    """Zero-padded ids such as 00260881 may be put in order among themselves."""
    is_padded = label.isdigit() and label.startswith("0")
    return bool(_NUMERAL.fullmatch(label)) and not is_integer(label) and (padded_too or not is_padded)


def _numeric_terms(rule: Rule) -> dict[str, bool]:
    """The terms that are ordered or computed with, and whether each one has to be a number."""
    found: dict[str, bool] = {}
    for text in (text for part in rule.parts() for text in (part.text, *(t for a in part.atoms for t in a.terms))):
        for left, operator, right in _ORDERED.findall(text):
            terms = [left.strip("()"), right.strip("()")]
            for term in terms if operator else ():
                found[term] = found.get(term) or operator[0] not in "<>" or any(map(is_integer, terms))
        if re.search("#(sum|min|max)", text):
            found |= dict.fromkeys(_AGGREGATED.findall(text), True)
    return found


def check_numbers(rules: Sequence[Rule], evidence: Facts) -> None:
    entities, relations, _ = evidence.vocabulary.axes
    for rule in rules:
        for term, strictly in _numeric_terms(rule).items() if rule.origin == "user" else ():
            values = [to_label(term)]
            if re.fullmatch(VARIABLE, term):
                # Its values come from an observed relation or, failing that, from any that the rules read.
                sources = [
                    evidence.ids[evidence.relations == relations.get_loc(atom.relation), atom.terms.index(term)]
                    for atom in rule.premises
                    if atom.relation in relations and term in atom.terms
                ]
                values = entities[np.unique(sources[0] if sources else evidence.ids[:, ::2])].tolist()
            if label := next((value for value in values if _is_inexact(value, strictly)), None):
                raise UserError(
                    f'this rule compares or computes with "{label}", but only whole numbers within ±2,147,483,647 '
                    "and without leading zeros count as numbers. Rescale or round the values.",
                    rule.place,
                )
