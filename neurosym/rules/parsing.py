"""From clingo text to rules, with errors in the user's own words."""

import re
from collections.abc import Mapping
from dataclasses import replace

import clingo
from clingo import ast
from clingo.ast import AST, ASTType

from neurosym.errors import Place, UserError
from neurosym.rules.syntax import HOLE, Atom, Origin, Part, Rule, RuleSet
from neurosym.rules.terms import IDENTIFIER, STRING, is_integer, to_term, unquoted

_IGNORED = {ASTType.ShowSignature, ASTType.ShowTerm, ASTType.Defined, ASTType.Definition}
_BARE_NAME = re.compile(rf"{STRING}|(?<![\w'#])(?!not\b)({IDENTIFIER})(?![\w'(])")
_BRACKETED_NUMBER = re.compile(r"(?<![\w'])\((-?[0-9]+)\)")
_OPERATOR = r"(?:[-+*/\\^?&~]|\.\.)"
_SUM_OF_LABELS = re.compile(rf"\0{_OPERATOR}|{_OPERATOR}\0")
_STRING = r'"(?:[^\\"\n]++|\\["\\n])*+"'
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
_UP_TO_BLOCK = re.compile(rf'(?:[^"%]++|{_STRING}|%(?!\*)[^\n]*+)*+(?=%\*)')
_REFUSALS = {
    "#script": "#script is not allowed: a rule file cannot run code. Remove it.",
    "@": (
        "@ calls are not allowed: a rule file cannot run code. If the @ is part of an id, put the id in double quotes."
    ),
    "#include": 'write an include as #include "family.lp".',
    "#theory": "#theory is not supported. Remove it.",
    '"': r"this string is not closed on its line, or has an escape other than \", \\ and \n.",
}


def shared_constants(texts: Mapping[str, str]) -> dict[str, str]:
    """The value of each `#const` of these files. As in clingo, it holds in all of them, wherever it stands."""
    definitions: dict[str, tuple[AST, Place]] = {}
    for file, text in texts.items():
        lines = text.split("\n")
        for statement in _checked_statements(_screened(text, file)[0], file, lines) if "#const" in text else ():
            if statement.ast_type != ASTType.Definition:
                continue
            place = Place(file, line := statement.location.begin.line, lines[line - 1])
            earlier, where = definitions.setdefault(statement.name, (statement, place))
            if earlier.is_default and not statement.is_default:
                definitions[statement.name] = statement, place
            elif earlier.is_default == statement.is_default and earlier.value != statement.value:
                message = f"{where} gives {statement.name} another value, and a #const holds in every file. Rename one."
                raise UserError(message, place)

    def value(name: str, within: tuple[str, ...]) -> str:
        statement, place = definitions[name]
        if name in within:
            raise UserError(f"the #const {name} is defined by itself. Give it a value.", place)
        text = str(statement.value)
        used = definitions.keys() & _BARE_NAME.findall(text)
        return _canonical(text, {other: value(other, (*within, name)) for other in used})

    return {name: value(name, ()) for name in definitions}


def parse_rules(text: str, file: str, constants: Mapping[str, str], origin: Origin = "user") -> RuleSet:
    lines = text.split("\n")
    program, includes = _screened(text, file)
    statements = _checked_statements(program, file, lines)
    rules = []
    for statement in statements:
        first, last = statement.location.begin.line, statement.location.end.line
        place = Place(file, first, "\n".join(lines[first - 1 : last]))
        if statement.ast_type == ASTType.Rule:
            reader = _PartReader(constants, place)
            for plain in statement.unpool() if ";" in place.text else [statement]:
                head = reader.read(plain.head, is_head=True)
                body = tuple(map(reader.read, plain.body))
                rule = Rule(head, body, place, origin)
                is_requirement = plain.head.ast_type == ASTType.Literal and not head.plain
                rules.append(_as_constraint(rule, head) if is_requirement else rule)
        elif statement.ast_type == ASTType.Program:
            if statement.name != "base" or statement.parameters:
                raise UserError("the rules of a #program section would never run. Remove this line.", place)
        elif statement.ast_type not in _IGNORED:
            message = (
                "this statement is not supported: verdicts rest on rules, choices and constraints alone. Remove it."
            )
            raise UserError(message, place)
    return RuleSet(tuple(rules), tuple(includes))


def _as_constraint(rule: Rule, head: Part) -> Rule:
    """A head such as `X = Y` or `not p(X)` derives nothing: it forbids its opposite."""
    text = head.text.removeprefix("not ") if head.text.startswith("not ") else f"not {head.text}"
    return replace(rule, head=None, body=rule.body if head.text == "#false" else (*rule.body, Part(text, head.atoms)))


def _screened(text: str, file: str) -> tuple[str, list[tuple[str, Place]]]:
    """The text for clingo, with labels as terms, and the files that it asks to include. Every line stays.

    The parser reads included files on its own, wraps large numbers silently, and can kill the interpreter on a
    character that is not ASCII. Comments are removed here so that it sees exactly what was screened.
    """

    def place(position: int) -> Place:
        line = text.count("\n", 0, position)
        return Place(file, line + 1, text.split("\n")[line])

    pieces, includes, position = [], [], 0
    while token := _TOKEN.search(text, position):
        pieces.append(text[position : token.start()])
        position = token.end()
        if token["string"]:
            term = to_term(unquoted(token[0]))
            pieces.append(term if term.startswith('"') else f"({term})")
        elif token["number"]:
            pieces.append(token[0] if is_integer(token[0]) else to_term(token[0]))
        elif token["refused"]:
            raise UserError(_REFUSALS[token[0]], place(token.start()))
        elif token["foreign"]:
            mend = 'Use straight quotes (").' if token[0] in "“”„‘’«»" else "Put the id in double quotes."
            raise UserError(f"the character {token[0]!r} cannot stand outside quotes. {mend}", place(token.start()))
        else:
            if token["include"]:
                includes.append((unquoted(token["include"]), place(token.start())))
            if token["block"] and not (position := _end_of_block(text, token.start())):
                raise UserError("this %* comment is never closed with *%.", place(token.start()))
            pieces.append(" " + "\n" * text.count("\n", token.start(), position))
    return "".join(pieces) + text[position:], includes


def without_block_comments(text: str) -> str:
    """Each line of one becomes a line comment."""
    if "%*" not in text:
        return text
    pieces, position = [], 0
    while code := _UP_TO_BLOCK.match(text, position):
        position = _end_of_block(text, code.end()) or len(text)
        pieces += [code[0], "% " + "\n% " * text.count("\n", code.end(), position)]
    return "".join(pieces) + text[position:]


def _end_of_block(text: str, start: int) -> int:
    """Where the block comment at `start` ends, or 0. Block comments nest."""
    depth = 0
    for mark in _BLOCK_MARK.finditer(text, start):
        depth += 1 if mark[0] == "%*" else -1
        if depth == 0:
            return mark.end()
    return 0


def _checked_statements(program: str, file: str, lines: list[str]) -> list[AST]:
    """Parse the program, and have clingo check that it is safe. Nothing is grounded."""
    statements: list[AST] = []
    messages: list[str] = []

    def log(code: clingo.MessageCode, message: str) -> None:
        if code == clingo.MessageCode.RuntimeError:
            messages.append(message)

    try:
        ast.parse_string(program, statements.append, logger=log)
        control = clingo.Control(logger=log)
        control.add("base", [], program)
        control.ground([])
    except RuntimeError as error:
        raise _explained(messages[0] if messages else str(error), file, lines) from None
    return statements


def _explained(message: str, file: str, lines: list[str]) -> UserError:
    position = re.match(r"<\w+>:(\d+):", message)
    line = min(int(position[1]) if position else 1, len(lines))
    summary = message.partition("\n")[0].partition("error: ")[2].rstrip(":") or message
    if "unsafe variables" in message:
        names = ["_" if name[0] == "#" else name for name in re.findall(r"'(\S+)' is unsafe", message)]
        name = next((name for name in names if name != "_"), "_")
        summary = (
            f"unsafe variable {', '.join(dict.fromkeys(names))}. Every variable must occur in a body atom "
            f'without "not". Add entity({name}) to mean every entity, or write "{name}" to mean that id'
        )
    elif "unexpected EOF" in message:
        line = max(number for number, text in enumerate(lines, start=1) if text.partition("%")[0].strip())
        summary = "syntax error: the file ends inside a rule. End each rule with a full stop"
    elif "syntax error" in message:
        summary += ". Check the brackets and commas here, and the full stop of the rule before"
    return UserError(summary + ".", Place(file, line, lines[line - 1]))


def _canonical(text: str, constants: Mapping[str, str]) -> str:
    """`paris` and `"paris"` are one label."""
    named = _BARE_NAME.sub(lambda m: (constants.get(m[1]) or to_term(m[1])) if m[1] else m[0], text)
    return _BRACKETED_NUMBER.sub(r"\1", named) if _BRACKETED_NUMBER.fullmatch(named) else named


class _PartReader(ast.Transformer):
    """Lifts the atoms out of a head or a body element, and leaves holes."""

    def __init__(self, constants: Mapping[str, str], place: Place) -> None:
        self.constants, self.place = constants, place
        self.atoms: list[Atom] = []

    def read(self, node: AST, is_head: bool = False) -> Part:
        self.atoms = []
        if node.ast_type == ASTType.Literal and (atom := node.atom).ast_type == ASTType.SymbolicAtom:
            return Part("not " * node.sign + HOLE, (self._atom(atom.symbol),))
        if node.ast_type == ASTType.TheoryAtom:
            raise UserError("theory atoms, which start with &, are not supported. Remove this one.", self.place)
        return Part(self._term(self.visit(node, is_head=is_head)), tuple(self.atoms))

    def visit_ConditionalLiteral(self, node: AST, is_head: bool) -> AST:
        literal = self.visit(node.literal, is_head=is_head)
        return node.update(literal=literal, condition=self.visit_sequence(node.condition, is_head=False))

    def visit_SymbolicAtom(self, node: AST, is_head: bool) -> AST:
        self.atoms.append(replace(self._atom(node.symbol), chosen=is_head))
        return node.update(symbol=ast.Function(node.symbol.location, HOLE, [], False))

    def _atom(self, symbol: AST) -> Atom:
        if symbol.ast_type == ASTType.UnaryOperation:
            negated = self._atom(symbol.argument)
            return replace(negated, true=not negated.true)
        return Atom(symbol.name, tuple(map(self._term, symbol.arguments)))

    def _term(self, node: AST) -> str:
        text = _canonical(str(node), self.constants)
        if '"' in text and _SUM_OF_LABELS.search(re.sub(STRING, "\0", text)):
            message = 'this is read as arithmetic on an id. Put the whole id in quotes, as in "a-b".'
            raise UserError(message, self.place)
        return text
