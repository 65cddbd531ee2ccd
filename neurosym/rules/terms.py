"""Labels as clingo terms.

A label that is a plain 32-bit integer becomes a number, so that rules can compute with it. Any other becomes
a string whose structural characters are percent-escaped. No label can then break out of its quotes, and
clingo's output can be split on commas and parentheses.
"""

import re
from collections.abc import Mapping
from urllib.parse import unquote

STRING = r'"[^"]*"'
IDENTIFIER = r"_*[a-z][\w']*"
VARIABLE = r"_*[A-Z][\w']*"

_STRUCTURAL = re.compile(r'[%"\\(),\x00-\x1f]')
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,9}")
_CONSTANT = re.compile(rf"{STRING}|-?[0-9]+")
_WORD = re.compile(rf"{STRING}|#?[\w']+")
_VARIABLE = re.compile(VARIABLE)


def is_integer(label: str) -> bool:
    return bool(_INTEGER.fullmatch(label)) and abs(int(label)) < 2**31


def to_term(label: str) -> str:
    return label if is_integer(label) else '"' + _STRUCTURAL.sub(lambda m: f"%{ord(m[0]):02X}", label) + '"'


def to_label(term: str) -> str:
    return unquote(term[1:-1]) if term.startswith('"') else term


def is_constant(term: str) -> bool:
    return bool(_CONSTANT.fullmatch(term))


def is_variable(term: str) -> bool:
    """A named variable; `_` is not one."""
    return bool(_VARIABLE.fullmatch(term))


def variables(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if is_variable(word)]


def substitute(text: str, binding: Mapping[str, str]) -> str:
    return _WORD.sub(lambda word: binding.get(word[0], word[0]), text)


def quoted(label: str) -> str:
    """A label as a user writes it in a rule file."""
    return '"' + label.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def unquoted(string: str) -> str:
    label = string[1:-1]
    return re.sub(r"\\(.)", lambda escape: escape[1].replace("n", "\n"), label) if "\\" in label else label


def readable(text: str) -> str:
    """Program text with its strings as a user writes them."""
    return re.sub(STRING, lambda string: quoted(to_label(string[0])), text)
