"""Read rule files of any accepted format, together with the shipped files that they call for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from neurosym.data.facts import Vocabulary
from neurosym.errors import Place, UserError
from neurosym.files import plain_suffix
from neurosym.logic.library import RuleFile, find_shipped, is_shipped
from neurosym.logic.naming import Names
from neurosym.logic.owl import RDF_SUFFIXES, parse_owl
from neurosym.logic.parsing import parse_rules
from neurosym.logic.rules import RuleSet
from neurosym.logic.weighted import is_weighted, parse_weighted
from neurosym.settings import Reasoning


def load_rules(files: Sequence[RuleFile], vocabulary: Vocabulary | None, how: Reasoning) -> dict[RuleFile, RuleSet]:
    entities, relations = (Names(vocabulary.axes[axis] if vocabulary else ()) for axis in (0, 1))
    loaded: dict[RuleFile, RuleSet] = {}
    waiting = list(files)
    while waiting:
        file = waiting.pop(0)
        if file in loaded:
            continue
        if file.kind == "shipped":
            loaded[file] = _shipped_rules(file.name)
        elif plain_suffix(file.path) in RDF_SUFFIXES:
            loaded[file] = parse_owl(file.text, file.shown_path, relations)
        elif is_weighted(file.text):
            loaded[file] = parse_weighted(file.text, file.shown_path, entities, relations, how)
        else:
            loaded[file] = parse_rules(file.text, file.shown_path)
        waiting += [_included(name, place, file) for name, place in loaded[file].includes]
    return _with_properties(loaded)


@cache
def _shipped_rules(name: str) -> RuleSet:
    file = find_shipped(name)
    return parse_rules(file.text, file.shown_path, "shipped")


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
    """A declaration that no loaded rule reads gets its meaning from properties.lp."""
    rules = [rule for rule_set in loaded.values() for rule in rule_set.rules]
    read = {atom.signature for rule in rules for atom in rule.reads}
    unread = {atom.signature for rule in rules for atom in rule.defines} - read
    if unread <= {"fact/3"}:
        return loaded
    properties = _shipped_rules("properties")
    needed = tuple(rule for rule in properties.rules if rule.premises[0].signature in unread)
    return loaded | {find_shipped("properties"): replace(properties, rules=needed)} if needed else loaded
