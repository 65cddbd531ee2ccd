"""Stop where clingo would compute wrongly in silence: with numbers that it holds as text, or beyond 32 bits.

Each operation gets a rule of its own that fires if the result does not fit. That rule holds only the literals
which can be evaluated before the operation, so that a wrapped result cannot hide itself.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from clingo import ast
from clingo.ast import AST, ASTType, BinaryOperator

from neurosym.data.facts import Facts
from neurosym.errors import UserError
from neurosym.rules.syntax import Rule
from neurosym.rules.terms import STRING, VARIABLE, is_constant, is_integer, to_label, to_term, variables

LARGEST = 2**31 - 1

_MESSAGE = (
    f"this rule computes a number beyond ±{LARGEST:,}, which the solver, clingo, cannot hold. Rescale the values."
)
_OPERATORS = re.compile(r"[-+*^?&~]|#sum")
_OPERATIONS = (ASTType.BinaryOperation, ASTType.UnaryOperation, ASTType.Interval)
_LARGEST_BASES = ";".join(f"{power},{int(LARGEST ** (1 / power))}" for power in range(2, 31))
_SUMS = (ast.AggregateFunction.Sum, ast.AggregateFunction.SumPlus)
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
    for text in _texts(rule):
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


def overflow_checks(rules: Sequence[Rule]) -> str:
    """clingo text that calls the worker's `@overflow` as soon as one of the rules passes the range."""
    lines = []
    for number, rule in enumerate(rules):
        if rule.origin == "imported" or not _computes(rule):
            continue
        statement = _parsed(rule.code())
        head, body = statement.head, list(statement.body)
        shared = {name for node in (head, *body) for part in _outer(node) for name in _names(part)}
        message = to_term(rule.place.annotate(_MESSAGE))
        lines += [f"_overflow({number},{message}) :- {check}.\n" for check in _checks([], body, [head], shared)]
        # With the rule's own head, the call is grounded inside the rule's recursion, which may never end.
        heads = [replace(a, terms=tuple(t if is_constant(t) else "M" for t in a.terms)).code() for a in rule.defines]
        lines += [f"{atom} :- _overflow({number},M), 0 = @overflow(M).\n" for atom in heads or [""]]
    return "".join(lines)


def _texts(rule: Rule) -> list[str]:
    return [text for part in rule.parts() for text in (part.text, *(t for a in part.atoms for t in a.terms))]


def _computes(rule: Rule) -> bool:
    return any(_OPERATORS.search(re.sub(STRING, "", text)) for text in _texts(rule) if not is_constant(text))


def _checks(given: list[AST], literals: list[AST], results: list[AST], shared: set[str]) -> Iterator[str]:
    """A body for each way to overflow in the literals, or in the results that they lead to."""
    known, waiting = list(given), list(literals)
    while waiting:
        bound = {name for literal in known for part in _outer(literal) for name in _names(part)}
        ready = [literal for literal in waiting if _is_ready(literal, bound, shared)]
        if not ready:  # clingo solves for a variable, as in p(X+1), and needs all that is left for it
            known, results = known + waiting, waiting + results
            break
        literal = min(ready, key=lambda literal: any(map(_conditions, _nodes(literal))))
        before = [*known, _WithoutOperations()(literal)] if _is_premise(literal) else known
        yield from _checks_of(literal, before, shared)
        known.append(waiting.pop(waiting.index(literal)))
    for result in results:
        yield from _checks_of(result, known, shared)


def _checks_of(node: AST, known: list[AST], shared: set[str]) -> Iterator[str]:
    for element in map(_OwnVariables(shared), _elements(node)):
        terms = list(element.terms) if "terms" in element.child_keys else []
        if element.ast_type == ASTType.HeadAggregateElement:
            element = element.condition
        if element.ast_type == ASTType.ConditionalLiteral:
            terms.append(element.literal)
        yield from _checks(known, list(element.condition), terms, shared)
    for inner in _nodes(node, into_elements=False):
        for condition in _conditions(inner):
            yield "; ".join([*_linked(known, condition), condition])


def _conditions(node: AST) -> list[str]:
    """When its result is out of range. None of these can overflow, and a division by zero just fails."""
    if node.ast_type == ASTType.BodyAggregate and node.function in _SUMS:
        # clingo compares a sum without wrapping, but caps it: one more element makes room for the bound.
        counted = list(node.elements)
        if node.function == ast.AggregateFunction.SumPlus:
            weighed = [element for element in counted if element.terms]
            counted = [e.update(condition=[*e.condition, *_parsed(f":- {e.terms[0]} > 0.").body]) for e in weighed]
        elements = "; ".join(map(str, counted))
        return [f"#sum {{ -1,_room; {elements} }} >= {LARGEST}", f"#sum {{ 1,_room; {elements} }} <= -{LARGEST}"]
    if node.ast_type == ASTType.UnaryOperation and node.operator_type == ast.UnaryOperator.Negation:
        return [f"{node} < -{LARGEST}"]
    if node.ast_type != ASTType.BinaryOperation or re.search(r"\b_\b", re.sub(STRING, "", str(node))):
        return []
    a, b = f"({node.left})", f"({node.right})"
    match BinaryOperator(node.operator_type):
        case BinaryOperator.Plus:
            return [f"|{a}| > {LARGEST}-|{b}|, {a}/|{a}| = {b}/|{b}|"]
        case BinaryOperator.Minus:
            return [f"|{a}| > {LARGEST}-|{b}|, {a}/|{a}| != {b}/|{b}|"]
        case BinaryOperator.Multiplication:
            return [f"|{a}| > {LARGEST}/|{b}|"]
        case BinaryOperator.Power:
            return [f"|{a}| > 1, {b}+0 > 30", f"(__P,__B) = ({_LARGEST_BASES}), __P = {b}, |{a}| > __B"]
        case BinaryOperator.Division | BinaryOperator.Modulo:
            return []
    return [f"{node} < -{LARGEST}"]


def _parsed(rule: str) -> AST:
    statements: list[AST] = []
    ast.parse_string(rule, statements.append)
    return statements[-1]


def _is_ready(literal: AST, bound: set[str], shared: set[str]) -> bool:
    """Whether it can be evaluated once these variables have values."""
    if _is_premise(literal):
        return _names(literal) <= bound | _names(_WithoutOperations()(literal))
    if any(not _names(element) & shared <= bound for element in _elements(literal)):
        return False
    sides = _outer(literal)
    unbound = [side for side in sides if not _names(side) <= bound]
    if not unbound:
        return True
    guards = [node for node in _nodes(literal, into_elements=False) if node.ast_type == ASTType.Guard]
    assigns = len(guards) == 1 and guards[0].comparison == ast.ComparisonOperator.Equal and not literal.sign
    return assigns and len(unbound) == 1 and not any(node.ast_type in _OPERATIONS for node in _nodes(unbound[0]))


def _is_premise(literal: AST) -> bool:
    return literal.ast_type == ASTType.Literal and not literal.sign and literal.atom.ast_type == ASTType.SymbolicAtom


def _linked(literals: list[AST], condition: str) -> list[str]:
    """Those that bear on the condition. The others would only multiply its instances."""
    texts, names = list(map(str, literals)), set(variables(condition))
    for text in texts * len(texts):
        if names.intersection(variables(text)):
            names.update(variables(text))
    return [text for text in texts if names.issuperset(variables(text))]


def _names(node: AST) -> set[str]:
    return set(variables(str(node)))


def _children(node: AST) -> Iterator[AST]:
    for key in node.child_keys:
        child = getattr(node, key)
        yield from [child] if isinstance(child, AST) else child or ()


def _is_element(node: AST) -> bool:
    """An element has a condition, and variables of its own."""
    return "condition" in node.child_keys


def _nodes(node: AST, into_elements: bool = True) -> Iterator[AST]:
    if into_elements or not _is_element(node):
        yield node
        for child in _children(node):
            yield from _nodes(child, into_elements)


def _elements(node: AST) -> list[AST]:
    return [node] if _is_element(node) else [element for child in _children(node) for element in _elements(child)]


def _outer(node: AST) -> list[AST]:
    """The whole terms outside its elements."""
    if _is_element(node):
        return []
    if node.ast_type in (*_OPERATIONS, ASTType.Variable, ASTType.Function):
        return [node]
    return [term for child in _children(node) for term in _outer(child)]


class _WithoutOperations(ast.Transformer):
    """Puts `_` for every computed term."""

    def visit_BinaryOperation(self, node: AST) -> AST:
        return ast.Variable(node.location, "_")

    visit_UnaryOperation = visit_Interval = visit_BinaryOperation


class _OwnVariables(ast.Transformer):
    """Renames an element's own variables, which in a check would capture their namesakes in other elements."""

    def __init__(self, shared: set[str]) -> None:
        self.kept = shared | {"_"}

    def visit_Variable(self, node: AST) -> AST:
        return node if node.name in self.kept else node.update(name=f"__Own{node.name}")
