"""Rules with a confidence, as AnyBURL and AMIE write them, or as a comment after a clingo rule."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import combinations, compress

from neurosym.errors import Place, UserError, count
from neurosym.rules.importers.naming import Names
from neurosym.rules.importers.published import in_rule_language
from neurosym.rules.parsing import without_block_comments
from neurosym.rules.syntax import UNSTATED, Atom, Part, Rule, RuleSet, fact
from neurosym.rules.terms import is_variable, to_label, unquoted
from neurosym.settings import Reasoning

_ANYBURL_LINE = re.compile(r"^ *(\d+)\s+(\d+)\s+([\d.,]+(?:[Ee]-?\d+)?)\s+(.+?\))\s*<=(.*)$", re.MULTILINE)
_AMIE_MARK = re.compile(r"^Rule\tHead Coverage|^[^%\t\n]*\?[a-z][^\t\n]*=>[^\t\n]*\t", re.MULTILINE)
_AMIE_COLUMNS = ["rule", "head coverage", "std confidence", "pca confidence", "positive examples"]
_AMIE_SHORT_COLUMNS = ["rule", "head coverage", "pca confidence", "support", "pca body size", "functional variable"]
# AMIE's log, its variables, or its six fixed decimals: AnyBURL pads no number with zeros.
_AMIE_AS_ANYBURL = re.compile(
    r"^(Loading files|Starting the mining phase|Mining done in|\d+ rules mined|\d+\s+\d+\s+[01][.,]\d{5}0\s)"
    r"|\(\?[a-z]\w*,.* <= |,\?[a-z]\w*\) <= ",
    re.MULTILINE,
)
_STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
_COMMENT = re.compile(
    rf'^[ \t]*(?:{_STRING}|[^%"\s])(?:{_STRING}|[^%"\n])*%[%* ]*(?:support[ :=]*\d+[,; ]+)?'
    r"conf(?:idence)?[ \t:=]*(?P<confidence>-?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?)(?P<percent> ?%)?",
    re.MULTILINE | re.IGNORECASE,
)
_SUPPORT = re.compile(r"%.*\bsupport[ :=]*(\d+(?:,\d{3})*)", re.IGNORECASE)
VARIABLE_MARK = "\0"
_CONSTANT = rf"-?[0-9]+|{_STRING}"
_TERM = rf"(?:[A-Z]|{_CONSTANT})"
_ATOM = rf"(?:fact\({_TERM},(?:{_CONSTANT}),{_TERM}\)|[a-z_][\w']*\({_TERM},{_TERM}\))"
_MINED_LINE = re.compile(
    rf"(?P<atoms>{_ATOM} :- (?:{_ATOM}, )++)"
    rf"(?:(?P<pair>{_TERM} != {_TERM})|#count\{{(?P<several>{_TERM}(?:;{_TERM})*+)\}} = (?P<count>\d+))\. +"
    r"% *confidence (?P<confidence>[01](?:\.\d+)?), support (?P<support>\d+)(?:, sampled)?\s*"
)
_ATOMS = re.compile(_ATOM)
_TERMS = re.compile(_TERM)
_PIECES_KEPT = 2**16  # the lines of a mined file are made of few different atoms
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
    cases: int | None = None
    """How many facts it derives, by the first column of AnyBURL's format."""
    is_pca: bool = False
    """The file gives only AMIE's PCA confidence, which is an upper bound of the standard one."""
    is_counted: bool = False
    """Its figures were counted on the data, and are not the file's."""


Recount = Callable[[list[Weighted]], list[Weighted]]


def is_weighted(text: str) -> bool:
    """Whether this is a file of AnyBURL or AMIE."""
    return bool(_ANYBURL_LINE.search(text, 0, _SNIFFED) or _AMIE_MARK.search(text, 0, _SNIFFED))


def weighted_lines(text: str, file: str) -> list[Weighted]:
    """The rules of an AnyBURL or AMIE file. Of a clingo file, those written as `rules mine` does, which are too many
    for clingo's parser."""
    if not is_weighted(text):
        return [rule for place in _places(without_block_comments(text), file) if (rule := _mined_rule(place))]
    places = _places(text, file)
    if _ANYBURL_LINE.search(text, 0, _SNIFFED):
        if _AMIE_AS_ANYBURL.search(text, 0, _SNIFFED):
            places = [place for place in places if re.match(r" *\d+\s+\d", place.text)]  # the others are its log
            return [replace(_anyburl_rule(place, r"[A-Z]|\?\w+"), distinct=False, is_pca=True) for place in places]
        return [_anyburl_rule(place, "[A-Z]") for place in places if place.text[0] != "#"]
    return _amie_rules(places)


def _places(text: str, file: str) -> list[Place]:
    return [Place(file, number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip()]


def count_weighted(text: str, file: str) -> int:
    """How many lines give a rule a confidence."""
    return len(weighted_lines(text, file) if is_weighted(text) else _COMMENT.findall(in_rule_language(text)))


def _commented(place: Place) -> tuple[float, int] | None:
    if not (found := _COMMENT.search(place.text)):
        return None
    cell, support = found["confidence"], _SUPPORT.search(re.sub(_STRING, "", place.text))
    if found["percent"]:
        cell = str(_number(cell, place) / 100)
    return _confidence(cell, place), int(support[1].replace(",", "")) if support else UNSTATED


def _confidence(cell: str, place: Place) -> float:
    if not 0 <= (confidence := _number(cell, place)) <= 1:
        raise UserError(f"a confidence must be from 0 to 1, not {cell}.", place)
    return confidence


def chosen_rules(
    found: list[Weighted], file: str, entities: Names, relations: Names, how: Reasoning, parsed: RuleSet | None = None
) -> RuleSet:
    """Those that serve for deduction, with a note on the others. It also counts the `parsed` rest of the file."""
    bodied = [rule for rule in found if rule.body]
    # A PCA confidence decides only where every standard one below it would decide the same.
    judged = [rule for rule in bodied if not (rule.is_pca and rule.confidence >= how.min_confidence > 0)]
    rest = list(_comments(parsed).values()) if parsed else []
    weights = [(rule.confidence, rule.support) for rule in judged] + rest
    used, note = _choose(weights, len(found) + len(rest), file, how)
    if priors := len(found) - len(bodied):
        note += f" Left out {count(priors, 'rule')} without a body: such a rule only says which answers are common."
    if uncounted := len(bodied) - len(judged):
        note += (
            f" Left out {count(uncounted, 'rule')} for which AMIE gives only the PCA confidence. With data, the "
            "standard one is counted there. To have it in the file, rerun AMIE with -enstd in its default format."
        )
    if counted := sum(rule.is_counted for rule in found):
        note += f" For {count(counted, 'rule')} with only a PCA confidence, the standard one was counted on the data."
    rules = tuple(as_rule(rule, entities, relations) for rule in compress(judged, used))
    names = {triple[1] for rule in found for triple in (rule.head, *rule.body)}
    named = frozenset(to_label(relations.term(name)) for name in names)
    return RuleSet(rules, notes=(note,), weighted=bool(rules or uncounted), relations=named)


def with_weight(rule: str, confidence: float, support: int, sampled: bool = False) -> str:
    """A line of a rule file. Rounding up keeps a rule that reached --min-confidence."""
    rounded = math.ceil(round(confidence * 1e4, 6)) / 1e4
    return f"{rule}  % confidence {rounded:.4f}, support {support}{', sampled' if sampled else ''}\n"


def chosen_by_comment(parsed: RuleSet, file: str, how: Reasoning) -> RuleSet:
    """Without the rules whose comment gives too low a confidence or support."""
    if not (weights := _comments(parsed)):
        return parsed
    used, note = _choose(list(weights.values()), len(weights), file, how)
    is_used, rules = dict(zip(weights, used, strict=True)), []
    for rule in parsed.rules:
        confidence, support = weights.get(rule.place, (None, UNSTATED))
        if is_used.get(rule.place, True):
            rules.append(replace(rule, confidence=confidence, support=support))
    return replace(parsed, rules=tuple(rules), notes=() if all(used) else (note,), weighted=any(used))


def _comments(parsed: RuleSet) -> dict[Place, tuple[float, int]]:
    return {rule.place: weight for rule in parsed.rules if (weight := _commented(rule.place))}


def _choose(weights: list[tuple[float, int]], total: int, file: str, how: Reasoning) -> tuple[list[bool], str]:
    """Which rules reach both minima, and a note on the others."""
    confident = sum(confidence >= how.min_confidence for confidence, _ in weights)
    used = [
        confidence >= how.min_confidence and (support == UNSTATED or support >= how.min_support)
        for confidence, support in weights
    ]
    note = f"{file}: chose {sum(used):,} of {count(total, 'rule')}."
    if not all(used):
        note += (
            f" Left out {len(weights) - confident:,} below --min-confidence {how.min_confidence:g}, "
            f"and {confident - sum(used):,} more below --min-support {how.min_support}."
        )
    return used, note


def as_rule(weighted: Weighted, entities: Names, relations: Names) -> Rule:
    def atom(triple: Triple) -> Atom:
        subject, object_ = (
            _variable(end[1:]) if end[0] == VARIABLE_MARK else entities.term(end) for end in triple[::2]
        )
        return fact(subject, relations.term(triple[1]), object_)

    head, body = atom(weighted.head), [atom(triple) for triple in weighted.body]
    ends = list(dict.fromkeys(term for each in (head, *body) for term in each.terms[::2]))
    free, bound = set(filter(is_variable, ends)), {term for each in body for term in each.terms}
    premises = map(Part.of, body + [Atom("entity", (end,)) for end in ends if end in free and end not in bound])
    pairs = [pair for pair in combinations(ends, 2) if weighted.distinct and not free.isdisjoint(pair)]
    parts = (*premises, *(Part(f"{left} != {right}") for left, right in pairs))
    return Rule(Part.of(head), parts, weighted.place, "imported", None, weighted.confidence, weighted.support)


@cache
def _variable(name: str) -> str:
    return name.upper() if re.fullmatch("[A-Za-z][0-9]*", name) else f"V{name}"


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
    """None leaves the line to clingo's parser, which says what is wrong with it."""
    line = _MINED_LINE.fullmatch(place.text)
    if not line:
        return None
    atoms = list(map(_mined_atom, _ATOMS.findall(line["atoms"])))
    ends = {end for subject, _, object_ in atoms for end in (subject, object_)}
    if ends != _told_apart(line["pair"] or line["several"]) or int(line["count"] or 2) != len(ends):
        return None
    confidence = _confidence(line["confidence"], place)
    return Weighted(atoms[0], atoms[1:], confidence, int(line["support"]), place, distinct=True)


@lru_cache(_PIECES_KEPT)
def _mined_atom(text: str) -> Triple:
    predicate, _, arguments = text.partition("(")
    subject, *relation, object_ = map(_name, _TERMS.findall(arguments))
    return subject, relation[0] if relation else predicate, object_


@lru_cache(_PIECES_KEPT)
def _told_apart(text: str) -> set[str]:
    return set(map(_name, _TERMS.findall(text)))


def _name(term: str) -> str:
    if term[0] != '"':
        return VARIABLE_MARK + term if term.isalpha() else term
    return unquoted(term)


def _anyburl_rule(place: Place, variable: str) -> Weighted:
    line = _ANYBURL_LINE.match(place.text)
    if not line:
        raise UserError("expected an AnyBURL rule: predictions, correct ones, confidence, head <= body.", place)
    atoms = [line[4], *re.split(r"(?<=\)),\s+", line[5].strip())]
    head, *body = (_call(text, variable, place) for text in atoms if text)
    return Weighted(head, body, _confidence(line[3], place), int(line[2]), place, distinct=True, cases=int(line[1]))


def _amie_rules(places: list[Place]) -> list[Weighted]:
    """Lines without an arrow are AMIE's log."""
    rules = []
    header: list[str] = []
    for place in places:
        cells = [cell.strip() for cell in place.text.split("\t")]
        if cells[0] == "Rule":
            header = [cell.lower().replace("standard", "std") for cell in cells]
        elif "=>" in cells[0]:
            is_short = len(cells) == len(_AMIE_SHORT_COLUMNS) and cells[3].isdigit()
            columns = header or (_AMIE_SHORT_COLUMNS if is_short else _AMIE_COLUMNS)
            row = dict(zip(columns, cells, strict=False))
            support = row.get("positive examples") or row.get("support")
            body, _, head = cells[0].partition("=>")
            heads = _amie_atoms(head, place)
            if not support or len(heads) != 1:
                raise UserError("expected an AMIE rule with its confidence and support.", place)
            # Without -enstd, AMIE writes a negative standard confidence, or none.
            is_pca = not _number(row.get("std confidence") or "-1", place) >= 0
            confidence = _confidence(row.get("pca confidence", "1") if is_pca else row["std confidence"], place)
            atoms, holding = _amie_atoms(body, place), int(_number(support, place))
            rules.append(Weighted(heads[0], atoms, confidence, holding, place, distinct=False, is_pca=is_pca))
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
