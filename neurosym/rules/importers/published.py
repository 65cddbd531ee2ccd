"""Rules as papers publish them, one on a line, turned into the rule language."""

import re

from neurosym.rules.terms import IDENTIFIER, VARIABLE, quoted, unquoted

_ARGUMENT = r"""\s*("(?:[^"\\]|\\.)*"|'[^']*'|[^\s,()"'%]+)\s*"""
# It neither starts nor ends like an operator, so that clingo's `not -r(X,Y)` and `X<(Y,Z)` keep their meaning.
_BARE_RELATION = r"""[\w/][^\s,()"%&∧^;{}#|=]*(?<![-+*<>:])"""
_RELATION = rf"""("[^"]+"|'[^']+'|<[^\s<>]+>|{_BARE_RELATION})"""
_ATOM = re.compile(rf"\s*(not\s+|[-!¬~]\s*)?{_RELATION}\s*\({_ARGUMENT},{_ARGUMENT}\)")
_AND = re.compile(r"\s*(,|&&?|∧|\^)|\s+(?=[^\s-])")
_ARITHMETIC = re.compile(r"[A-Z]\w*[+*].*|[A-Z]\d*[-/].*")
_ARROW = re.compile(r"(?<=\))\s*(?:(:-|<--?|<=|←|⇐)|--?>|==?>|→|⇒)")
_CONFIDENCE = r"(?:[01](?:\.\d+)?|\.\d+)(?:[eE]-\d+)?"
_LINE = re.compile(
    rf"\s*(?:(?P<before>{_CONFIDENCE})(?:\s*::|\s))?(?P<rule>[^%]*\))\s*(?P<stop>\.(?!\d))?"
    rf"\s*(?P<after>{_CONFIDENCE})?\s*(?P<comment>%.*)?"
)
_LETTER = re.compile(r"[a-z]\d?")


def in_rule_language(text: str) -> str:
    """Every line keeps its number, and whatever already is in the rule language stays as it is."""
    lines = text.split("\n")
    filled = [number for number, line in enumerate(lines) if line.partition("%")[0].strip()]
    for number, following in zip(filled, [*filled[1:], None], strict=False):
        goes_on = following is not None and lines[following].lstrip()[0] in ",;.:" and ":-" not in lines[following]
        if re.match(r"\s*#+(\s|$)", lines[number]):
            lines[number] = ""
        elif not goes_on:
            lines[number] = _rewritten(lines[number]) or lines[number]
    return "\n".join(lines)


def _rewritten(text: str) -> str | None:
    if not (line := _LINE.fullmatch(text)) or not (arrow := _ARROW.search(line["rule"])):
        return None
    left = _atoms(line["rule"][: arrow.start()])
    right = _atoms(line["rule"][arrow.end() :])
    heads, body = (left, right) if arrow[1] else (right, left)
    if len(heads) != 1 or not body:
        return None
    atoms = heads + body
    confidence = line["before"] or line["after"]
    is_plain = all(re.fullmatch(IDENTIFIER, atom[2], re.ASCII) for atom in atoms)
    if arrow[1] == ":-" and line["stop"] and is_plain and not confidence:
        return None
    ends = [end for atom in atoms for end in atom.group(3, 4)]
    if any(map(_ARITHMETIC.fullmatch, ends)):
        return None
    has_capitals = any(re.fullmatch(VARIABLE, end) for end in ends)
    head, *premises = (_atom(atom, has_capitals) for atom in atoms)
    comment = f"% confidence {confidence}" if confidence else line["comment"] or ""
    return f"{head} :- {', '.join(premises)}.  {comment}".rstrip()


def _atoms(text: str) -> list[re.Match[str]]:
    """Empty, unless the text is nothing but a conjunction of them."""
    atoms = []
    position = 0
    while atom := _ATOM.match(text, position):
        atoms.append(atom)
        if not (joint := _AND.match(text, atom.end())):
            return [] if text[atom.end() :].strip() else atoms
        position = joint.end()
    return []


def _atom(atom: re.Match[str], has_capitals: bool) -> str:
    sign = ""
    if atom[1]:
        sign = "not " if atom[1].startswith("not") else "-"
    subject, object_ = (_term(end, has_capitals) for end in atom.group(3, 4))
    if re.fullmatch(IDENTIFIER, atom[2], re.ASCII):
        return f"{sign}{atom[2]}({subject},{object_})"
    return f"{sign}fact({subject},{_label(atom[2])},{object_})"


def _term(text: str, has_capitals: bool) -> str:
    """Logicians write variables as x and y, and AMIE as ?a and ?b."""
    if text == "_" or re.fullmatch(VARIABLE, text, re.ASCII):
        return text
    if re.fullmatch(r"\?[A-Za-z]\w*", text, re.ASCII) or (not has_capitals and _LETTER.fullmatch(text)):
        return text.removeprefix("?").upper()
    return text if re.fullmatch(IDENTIFIER, text, re.ASCII) else _label(text)


def _label(text: str) -> str:
    if text[0] == '"':
        return quoted(unquoted(text))
    return quoted(text[1:-1] if text[0] + text[-1] in ("''", "<>") else text)
