"""Rules with a confidence, as AnyBURL and AMIE write them, or as a comment after a clingo rule."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations, compress

from neurosym.errors import Place, UserError, count
from neurosym.logic.naming import Names
from neurosym.logic.rules import Atom, Part, Rule, RuleSet, fact
from neurosym.logic.terms import is_variable
from neurosym.settings import Reasoning

_ANYBURL_LINE = re.compile(r"^ *\d+\s+(\d+)\s+([\d.,]+(?:[Ee]-?\d+)?)\s+(.+?\))\s*<=(.*)$", re.MULTILINE)
_AMIE_MARK = re.compile(r"^Rule\tHead Coverage|^[^%\t\n]*\?[a-z][^\t\n]*=>[^\t\n]*\t", re.MULTILINE)
_AMIE_COLUMNS = ["rule", "head coverage", "std confidence", "pca confidence", "positive examples"]
_COMMENT = re.compile(r"% *confidence ([01](?:\.\d+)?), support (\d+)(?:, sampled)?\s*$")
_TERM = r'[A-Z]|-?[0-9]+|"(?:[^"\\]|\\.)*"'
_ATOM = re.compile(rf"(?:fact\(({_TERM}),({_TERM}),|([a-z_][\w']*)\(({_TERM}),)({_TERM})\)(?: :- |, )")
_DISTINCT = re.compile(rf"(?:({_TERM}) != ({_TERM})|#count\{{(.+)\}} = \d+)\. +{_COMMENT.pattern}")
VARIABLE_MARK = "\0"
_SNIFFED = 2**20  # characters that tell the format
_SELF = "me_myself_i"  # AnyBURL's name for the other argument of the same atom

Triple = tuple[str, str, str]


@dataclass(frozen=True)
class Weighted:
    head: Triple
    body: list[Triple]
    confidence: float
    support: int
    place: Place
    distinct: bool
    """Its variables stand for entities that differ from each other and from its constants."""


def is_weighted(text: str) -> bool:
    """Whether this is a file of AnyBURL or AMIE."""
    return bool(_ANYBURL_LINE.search(text, 0, _SNIFFED) or _AMIE_MARK.search(text, 0, _SNIFFED))


def weighted_lines(text: str, file: str) -> list[Weighted]:
    """The rules of an AnyBURL or AMIE file. Of a clingo file, those written as `rules mine` does, which are too many
    for clingo's parser."""
    places = [Place(file, number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip()]
    if _ANYBURL_LINE.search(text, 0, _SNIFFED):
        return [_anyburl_rule(place) for place in places if place.text[0] != "#"]
    if _AMIE_MARK.search(text, 0, _SNIFFED):
        return _amie_rules(places)
    return [] if "%*" in text else [rule for place in places if (rule := _mined_rule(place))]


def weights_by_line(text: str, file: str) -> dict[int, tuple[float, int]]:
    """The confidence and support of every rule that has them."""
    if is_weighted(text):
        return {rule.place.line: (rule.confidence, rule.support) for rule in weighted_lines(text, file)}
    places = (Place(file, number, line) for number, line in enumerate(text.split("\n"), start=1))
    return {place.line: weight for place in places if (weight := _commented(place))}


def _commented(place: Place) -> tuple[float, int] | None:
    found = _COMMENT.search(place.text)
    return (_confidence(found[1], place), int(found[2])) if found else None


def _confidence(cell: str, place: Place) -> float:
    if not 0 <= (confidence := _number(cell, place)) <= 1:
        raise UserError(f"a confidence is from 0 to 1, not {cell}.", place)
    return confidence


def chosen_rules(found: list[Weighted], file: str, entities: Names, relations: Names, how: Reasoning) -> RuleSet:
    used, note = _choose([(rule.confidence, rule.support) for rule in found], file, how)
    chosen = compress(found, used)

    def atom(triple: Triple) -> Atom:
        subject, object_ = (f"V{end[1:]}" if end[0] == VARIABLE_MARK else entities.term(end) for end in triple[::2])
        return fact(subject, relations.term(triple[1]), object_)

    rules = tuple(_rule(weighted, atom) for weighted in chosen)
    return RuleSet(rules, notes=(note,), weighted=bool(rules))


def with_weight(rule: str, confidence: float, support: int, sampled: bool = False) -> str:
    """A line of a rule file. Rounding up keeps a rule that reached --min-confidence."""
    rounded = math.ceil(round(confidence * 1e4, 6)) / 1e4
    return f"{rule}  % confidence {rounded:.4f}, support {support}{', sampled' * sampled}\n"


def chosen_by_comment(parsed: RuleSet, file: str, how: Reasoning) -> RuleSet:
    """Without the rules whose comment gives too low a confidence or support."""
    weights = {rule.place: weight for rule in parsed.rules if (weight := _commented(rule.place))}
    if not weights:
        return parsed
    used, note = _choose(list(weights.values()), file, how)
    is_used = dict(zip(weights, used, strict=True))
    rules = tuple(rule for rule in parsed.rules if is_used.get(rule.place, True))
    return replace(parsed, rules=rules, notes=(note,) * (not all(used)), weighted=any(used))


def _choose(weights: list[tuple[float, int]], file: str, how: Reasoning) -> tuple[list[bool], str]:
    """Which rules reach both minima, and a note on the others."""
    confident = sum(confidence >= how.min_confidence for confidence, _ in weights)
    used = [confidence >= how.min_confidence and support >= how.min_support for confidence, support in weights]
    return used, (
        f"{file}: chose {sum(used):,} of {count(len(weights), 'rule')}. Left out {len(weights) - confident:,} "
        f"below --min-confidence {how.min_confidence:g}, and {confident - sum(used):,} more "
        f"below --min-support {how.min_support}."
    )


def _rule(weighted: Weighted, atom: Callable[[Triple], Atom]) -> Rule:
    head, body = atom(weighted.head), [atom(triple) for triple in weighted.body]
    ends = list(dict.fromkeys(term for each in (head, *body) for term in each.terms[::2]))
    unbound = [end for end in ends if is_variable(end) and not any(end in each.terms for each in body)]
    rule = Rule.horn(head, body + [Atom("entity", (end,)) for end in unbound], weighted.place, "imported")
    pairs = [pair for pair in combinations(ends, 2) if weighted.distinct and any(map(is_variable, pair))]
    rule = replace(rule, body=(*rule.body, *(Part(f"{left} != {right}") for left, right in pairs)))
    short = {end: end[1:].upper() for end in ends if re.fullmatch("V[A-Za-z][0-9]*", end)}
    return rule.with_parts(lambda part: part.bound(short))


def _number(cell: str, place: Place) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise UserError(f'expected a confidence or a count, found "{cell}".', place) from None


def _call(text: str, variable: str, place: Place) -> Triple:
    """`r(a,b)`, with a NUL before each variable. A constant may hold commas and brackets."""
    shapes = (rf"({variable}),\s*(.+)", rf"(.+),\s*({variable})", r"([^,]+),\s*([^,]+)")
    for arguments in shapes:
        if match := re.fullmatch(rf"(.+?)\({arguments}\)", text.strip()):
            return _marked((match[2], match[1], match[3]), variable)
    raise UserError(f'cannot read "{text.strip()}" as relation(subject,object).', place)


def _marked(triple: Triple, variable: str) -> Triple:
    subject, object_ = (VARIABLE_MARK + end.lstrip("?") if re.fullmatch(variable, end) else end for end in triple[::2])
    return (object_ if subject == _SELF else subject, triple[1], subject if object_ == _SELF else object_)


def _mined_rule(place: Place) -> Weighted | None:
    line, position, atoms = place.text, 0, []
    while atom := _ATOM.match(line, position):
        relation = atom[3] or _unquoted(atom[2])
        atoms.append((_unquoted(atom[1] or atom[4]), relation, _unquoted(atom[5])))
        position = atom.end()
    if len(atoms) < 2 or not (rest := _DISTINCT.match(line, position)):
        return None
    apart = set(map(_unquoted, re.findall(_TERM, rest[3]) if rest[3] else rest.group(1, 2)))
    if apart != {end for atom in atoms for end in atom[::2]} or any(atom[1][0] == VARIABLE_MARK for atom in atoms):
        return None
    return Weighted(atoms[0], atoms[1:], _confidence(rest[4], place), int(rest[5]), place, distinct=True)


def _unquoted(term: str) -> str:
    if term[0] != '"':
        return VARIABLE_MARK + term if term.isalpha() else term
    return re.sub(r"\\(.)", lambda escape: escape[1].replace("n", "\n"), term[1:-1]) if "\\" in term else term[1:-1]


def _anyburl_rule(place: Place) -> Weighted:
    line = _ANYBURL_LINE.match(place.text)
    if not line:
        raise UserError("expected an AnyBURL rule: predictions, correct ones, confidence, head <= body.", place)
    atoms = [line[3], *re.split(r"(?<=\)),\s+", line[4].strip())]
    head, *body = (_call(text, "[A-Z]", place) for text in atoms if text)
    return Weighted(head, body, _confidence(line[2], place), int(line[1]), place, distinct=True)


def _amie_rules(places: list[Place]) -> list[Weighted]:
    """Lines without an arrow are AMIE's log."""
    rules, columns = [], _AMIE_COLUMNS
    for place in places:
        cells = [cell.strip() for cell in place.text.split("\t")]
        if cells[0] == "Rule":
            columns = [cell.lower().replace("standard", "std") for cell in cells]
        elif "=>" in cells[0]:
            row = dict(zip(columns, cells, strict=False))
            support = row.get("positive examples") or row.get("support")
            body, _, head = cells[0].partition("=>")
            heads = _amie_atoms(head, place)
            if not support or "std confidence" not in row or len(heads) != 1:
                raise UserError("expected an AMIE rule with its standard confidence and support.", place)
            confidence = _confidence(row["std confidence"], place)
            atoms = _amie_atoms(body, place)
            rules.append(Weighted(heads[0], atoms, confidence, int(_number(support, place)), place, distinct=False))
    return rules


def _amie_atoms(text: str, place: Place) -> list[Triple]:
    """Atoms as `?a  r  ?b`, or as `r(?a,?b)`."""
    variable = r"\?\w+"
    if re.search(r"\(\?\w+,|,\?\w+\)", text):
        return [_call(call, variable, place) for call in re.split(r"(?<=\)),?\s+", text.strip())]
    words = re.findall(r'"[^"]*"\S*|\S+', text)
    if len(words) % 3:
        raise UserError(f'cannot read "{text.strip()}" as triples such as ?a relation ?b.', place)
    return [_marked((words[i], words[i + 1], words[i + 2]), variable) for i in range(0, len(words), 3)]
