"""Make a rule file safe to hand to clingo's parser, keeping every line where it was.

The parser reads included files on its own, wraps large numbers silently, and can kill the interpreter on a
character that is not ASCII. Comments are removed here so that it sees exactly what was screened.
"""

import re

from neurosym.errors import Place, UserError
from neurosym.rules.terms import is_integer, to_term

_STRING = r'"(?:[^\\"\n]|\\["\\n])*"'
_TOKEN = re.compile(
    rf"""(?P<string>{_STRING})
    | (?P<block>%\*) | (?P<comment>%[^\n]*)
    | \#include\s*(?P<include>{_STRING})\s*\.
    | (?P<refused>\#(?:script|include|theory)\b | [@"])
    | (?P<number>(?<![\w'])[0-9]+(?![\w']))
    | (?P<space>[^\S\n])
    | (?P<foreign>[^\n!-~])""",
    re.VERBOSE,
)
_BLOCK_MARK = re.compile(r"%\*|\*%")
_REFUSALS = {
    "#script": "#script is not allowed: a rule file cannot run code.",
    "@": "@ calls are not allowed: a rule file cannot run code.",
    "#include": 'write an include as #include "family.lp".',
    "#theory": "#theory is not supported.",
    '"': r"this string is not closed on its line, or has an escape other than \", \\ and \n.",
}


def screen(text: str, file: str) -> tuple[str, list[tuple[str, Place]]]:
    """The text for clingo, with labels as terms, and the files that it asks to include."""

    def place(position: int) -> Place:
        line = text.count("\n", 0, position)
        return Place(file, line + 1, text.split("\n")[line])

    pieces, includes, position = [], [], 0
    while token := _TOKEN.search(text, position):
        pieces.append(text[position : token.start()])
        position = token.end()
        if token["string"]:
            term = to_term(_unescaped(token[0]))
            pieces.append(term if term.startswith('"') else f"({term})")
        elif token["number"]:
            pieces.append(token[0] if is_integer(token[0]) else to_term(token[0]))
        elif token["refused"]:
            raise UserError(_REFUSALS[token[0]], place(token.start()))
        elif token["foreign"]:
            mend = 'Use straight quotes (").' if token[0] in "“”„‘’«»" else "Put the label in double quotes."
            raise UserError(f"the character {token[0]!r} cannot stand outside quotes. {mend}", place(token.start()))
        else:
            if token["include"]:
                includes.append((_unescaped(token["include"]), place(token.start())))
            if token["block"] and not (position := _end_of_block(text, token.start())):
                raise UserError("this %* comment is never closed with *%.", place(token.start()))
            pieces.append(" " + "\n" * text.count("\n", token.start(), position))
    return "".join(pieces) + text[position:], includes


def _unescaped(string: str) -> str:
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], string[1:-1])


def _end_of_block(text: str, start: int) -> int:
    """Where the block comment at `start` ends, or 0. Block comments nest."""
    depth = 0
    for mark in _BLOCK_MARK.finditer(text, start):
        depth += 1 if mark[0] == "%*" else -1
        if depth == 0:
            return mark.end()
    return 0
