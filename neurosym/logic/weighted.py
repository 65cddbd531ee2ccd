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
_COMMENT = re.compile(r"% *confidence ([01](?:\.\d+)?), support (\d+)\s*$")
_SELF = "me_myself_i"  # AnyBURL's name for the other argument of the same atom

Triple = tuple[str, str, str]


@dataclass(frozen=True)
class _Weighted:
    head: Triple
    body: list[Triple]
    confidence: float
    support: int
    place: Place


def is_weighted(text: str) -> bool:
    return bool(_ANYBURL_LINE.search(text) or _AMIE_MARK.search(text))


def parse_weighted(text: str, file: str, entities: Names, relations: Names, how: Reasoning) -> RuleSet:
    places = [Place(file, number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip()]
    anyburl = bool(_ANYBURL_LINE.search(text))
    found = [_anyburl_rule(p) for p in places if p.text[0] != "#"] if anyburl else _amie_rules(places)
    used, note = _choose([(rule.confidence, rule.support) for rule in found], file, how)
    chosen = compress(found, used)

    def atom(triple: Triple) -> Atom:
        subject, object_ = (f"V{end[1:]}" if end[0] == "\0" else entities.term(end) for end in triple[::2])
        return fact(subject, relations.term(triple[1]), object_)

    rules = tuple(_rule(weighted, atom, distinct=anyburl) for weighted in chosen)
    return RuleSet(rules, notes=(note,), weighted=bool(rules))


def with_weight(rule: str, confidence: float, support: int) -> str:
    """A line of a rule file. Rounding up keeps a rule that reached --min-confidence."""
    return f"{rule}  % confidence {math.ceil(round(confidence * 1e4, 6)) / 1e4:.4f}, support {support}\n"


def chosen_by_comment(parsed: RuleSet, file: str, how: Reasoning) -> RuleSet:
    """Without the rules whose comment gives too low a confidence or support."""
    comments = {rule.place: _COMMENT.search(rule.place.text) for rule in parsed.rules}
    weights = {place: (float(found[1]), int(found[2])) for place, found in comments.items() if found}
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


def _rule(weighted: _Weighted, atom: Callable[[Triple], Atom], distinct: bool) -> Rule:
    head, body = atom(weighted.head), [atom(triple) for triple in weighted.body]
    ends = list(dict.fromkeys(term for each in (head, *body) for term in each.terms[::2]))
    unbound = [end for end in ends if is_variable(end) and not any(end in each.terms for each in body)]
    rule = Rule.horn(head, body + [Atom("entity", (end,)) for end in unbound], weighted.place, "imported")
    pairs = [pair for pair in combinations(ends, 2) if distinct and any(map(is_variable, pair))]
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
    subject, object_ = ("\0" + end.lstrip("?") if re.fullmatch(variable, end) else end for end in triple[::2])
    return (object_ if subject == _SELF else subject, triple[1], subject if object_ == _SELF else object_)


def _anyburl_rule(place: Place) -> _Weighted:
    line = _ANYBURL_LINE.match(place.text)
    if not line:
        raise UserError("expected an AnyBURL rule: predictions, correct ones, confidence, head <= body.", place)
    atoms = [line[3], *re.split(r"(?<=\)),\s+", line[4].strip())]
    head, *body = (_call(text, "[A-Z]", place) for text in atoms if text)
    return _Weighted(head, body, _number(line[2], place), int(line[1]), place)


def _amie_rules(places: list[Place]) -> list[_Weighted]:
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
            confidence = _number(row["std confidence"], place)
            rules.append(_Weighted(heads[0], _amie_atoms(body, place), confidence, int(_number(support, place)), place))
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
