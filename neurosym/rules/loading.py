"""Read rule files of any accepted format, together with the shipped files that they call for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from neurosym.data.facts import Vocabulary
from neurosym.data.types import Types
from neurosym.errors import Place, UserError
from neurosym.rules.declarations import declarations_of, is_statement
from neurosym.rules.importers.naming import Names
from neurosym.rules.importers.owl import OWL_SUFFIXES, parse_owl
from neurosym.rules.importers.published import in_rule_language
from neurosym.rules.importers.weighted import Recount, chosen_by_comment, chosen_rules, is_weighted, weighted_lines
from neurosym.rules.library import RuleFile, find_shipped, is_shipped
from neurosym.rules.parsing import parse_rules, shared_constants
from neurosym.rules.syntax import Rule, RuleSet
from neurosym.settings import Reasoning
from neurosym.texts import plain_suffix


def load_rules(
    files: Sequence[RuleFile],
    vocabulary: Vocabulary | None,
    how: Reasoning,
    recount: Recount | None,
    types: Types | None,
) -> dict[RuleFile, RuleSet]:
    entities, relations = (Names(vocabulary.axes[axis] if vocabulary else ()) for axis in (0, 1))
    type_names = Names(kind for _, kind in types.pairs) if types and types.pairs else entities
    own = [file for file in files if file.kind != "shipped" and plain_suffix(file.path) not in OWL_SUFFIXES]
    constants = shared_constants({file.shown_path: file.text for file in own if not is_weighted(file.text)})
    loaded: dict[RuleFile, RuleSet] = {}
    waiting = list(files)
    while waiting:
        file = waiting.pop(0)
        if file in loaded:
            continue
        if file.kind == "shipped":
            loaded[file] = _shipped_rules(file.name)
        elif plain_suffix(file.path) in OWL_SUFFIXES:
            loaded[file] = parse_owl(file, entities, relations, type_names)
        elif is_weighted(file.text):
            found = weighted_lines(file.text, file.shown_path)
            loaded[file] = chosen_rules(recount(found) if recount else found, file.shown_path, entities, relations, how)
        else:
            loaded[file] = _own_rules(file, constants, entities, relations, how)
        waiting += [_included(name, place, file) for name, place in loaded[file].includes]
    return _with_properties(loaded)


def _own_rules(
    file: RuleFile, constants: Mapping[str, str], entities: Names, relations: Names, how: Reasoning
) -> RuleSet:
    name, lines = file.shown_path, file.text.split("\n")
    for rule in (found := weighted_lines(file.text, name)):
        lines[rule.place.line - 1] = ""
    parsed = parse_rules(in_rule_language("\n".join(lines)), name, constants)
    weighted = chosen_rules(found, name, entities, relations, how, parsed)
    rest = chosen_by_comment(parsed, name, how)
    notes = weighted.notes if found else rest.notes
    rules, is_estimate = weighted.rules + rest.rules, weighted.weighted or rest.weighted
    return RuleSet(rules, rest.includes, notes, is_estimate, weighted.relations)


@cache
def _shipped_rules(name: str) -> RuleSet:
    file = find_shipped(name)
    return parse_rules(file.text, file.shown_path, shared_constants({file.shown_path: file.text}), "shipped")


def property_signatures() -> set[str]:
    """The declarations that properties.lp understands, such as `inverse/2`."""
    return {rule.premises[0].signature for rule in _shipped_rules("properties").rules}


def _included(name: str, place: Place, including: RuleFile) -> RuleFile:
    beside = including.kind != "shipped" and (including.path.parent / name).is_file()
    if beside or not is_shipped(name.removesuffix(".lp")):
        message = f"#include reads only the shipped rule files. Pass {Path(name).name} with its own --rules."
        raise UserError(message, place)
    return find_shipped(name.removesuffix(".lp"))


def _with_properties(loaded: dict[RuleFile, RuleSet]) -> dict[RuleFile, RuleSet]:
    """A declared property gets its meaning from properties.lp, unless a loaded rule gives it one."""
    rules = [rule for rule_set in loaded.values() for rule in rule_set.rules]
    defined = {atom.signature for rule in rules for atom in rule.defines} - {"fact/3"}
    if not defined:
        return loaded
    read = {atom.signature for rule in rules for atom in rule.reads}
    stated = {rule.defines[0].signature for rule in rules if is_statement(rule)}
    explained = {atom.signature for rule in rules if rule.head for atom in declarations_of(rule)}
    # One that is read but never stated is a helper that happens to share the name, such as total(N).
    wanted = (stated | (defined - read) | _following(rules, stated)) - explained
    properties = _shipped_rules("properties")
    needed = tuple(rule for rule in properties.rules if rule.premises[0].signature in wanted)
    return loaded | {find_shipped("properties"): replace(properties, rules=needed)} if needed else loaded


def _following(rules: Sequence[Rule], stated: set[str]) -> set[str]:
    """The predicates that follow from statements alone, as in `symmetric(R) :- equivalence(R).`"""
    static = [rule for rule in rules if rule.is_monotone and all(atom.signature in stated for atom in rule.premises)]
    found = stated | {rule.defines[0].signature for rule in static if rule.premises}
    return stated if found == stated else _following(rules, found)
