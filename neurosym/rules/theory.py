"""A theory: the rules that apply to one data set, checked against its labels."""

import gc
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from neurosym.data.facts import Vocabulary
from neurosym.data.types import Axioms, Pairs, Types
from neurosym.errors import Place, UserError, count
from neurosym.rules import spelling
from neurosym.rules.declarations import as_facts, is_statement, specialised
from neurosym.rules.dependencies import GIVEN_TYPE, applicable, relation_key, untouched_files
from neurosym.rules.importers.weighted import Recount
from neurosym.rules.library import RuleFile
from neurosym.rules.loading import load_rules
from neurosym.rules.syntax import Rule, RuleSet
from neurosym.rules.terms import quoted, to_label
from neurosym.rules.types import TYPE, check_types, expanded, reserved
from neurosym.settings import Reasoning

_MOST_NAMED = 3


@dataclass(frozen=True)
class Theory:
    rules: tuple[Rule, ...]
    closed: Mapping[str, Place] = field(default_factory=dict)
    """Relations that hold exactly where the rules derive them, each with its declaration."""
    auxiliary: frozenset[str] = frozenset()
    """Relations that only serve other rules."""
    independent_groups: bool = False
    outsiders: frozenset[str] = frozenset()
    """Labels that are asked about but are no entities of the data."""
    estimate: bool = False
    """Some rules were chosen by confidence, and may be wrong."""
    digests: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each rule file's text."""
    notes: tuple[str, ...] = ()
    types: Pairs = field(default=(), repr=False)
    """The entities and their given types, which rules read as `type(X,T)`."""
    axioms: Axioms = field(default_factory=Axioms)

    @property
    def has_choices(self) -> bool:
        return any(rule.is_choice for rule in self.rules)

    @property
    def relations(self) -> set[str]:
        return {atom.relation for rule in self.rules for atom in rule.defines + rule.reads if atom.relation}

    def certain(self) -> "Theory":
        """Without the rules that come with a confidence."""
        return replace(self, rules=tuple(rule for rule in self.rules if rule.confidence is None), estimate=False)

    def monotone(self) -> "Theory":
        """The rules whose conclusions hold in every world."""
        return replace(self, rules=tuple(rule for rule in self.rules if rule.is_monotone), closed={})


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A mined file makes millions of objects. Searching them for cycles would take a third of the time."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_collector_paused()
def build_theory(
    files: Sequence[RuleFile],
    vocabulary: Vocabulary | None,
    how: Reasoning,
    recount: Recount | None = None,
    types: Types | None = None,
) -> Theory:
    """Without a vocabulary, only what the files show by themselves is checked."""
    loaded = load_rules(files, vocabulary, how, recount, types)
    relations = set(vocabulary.relations) if vocabulary else set()
    rules = [rule for rule_set in loaded.values() for rule in rule_set.rules]
    built_in = reserved(rules, relations, types)
    rules = as_facts(rules, relations, built_in)
    spelling.check_predicates(rules, relations, built_in)
    rules, axioms = expanded(specialised(rules), built_in, types)
    notes = [note for rule_set in loaded.values() for note in rule_set.notes]

    def stated(predicate: str) -> dict[str, Place]:
        statements = [(rule.defines[0], rule.place) for rule in rules if is_statement(rule)]
        return {to_label("".join(atom.terms)): place for atom, place in statements if atom.predicate == predicate}

    if vocabulary:
        notes += check_types(rules, types, vocabulary.entities.tolist())
        live = _live_rules(rules, relations, set(stated("closed_relation")), types)
        foreign = _foreign(loaded, rules, relations)
        try:
            spelling.check_relations(rules, live, vocabulary)
        except UserError as error:
            raise UserError("\n".join([*foreign.values(), str(error)])) from None
        skipped = _skipped(rules, live)
        first = [f"{note} Logic {skipped.pop(file)}" if file in skipped else note for file, note in foreign.items()]
        notes = first + notes + spelling.doubts(rules, vocabulary)
        notes += [f"{file}: {note}" for file, note in skipped.items()]
        rules = live
    read = {atom.signature for rule in rules for atom in rule.reads + [a for a in rule.defines if not a.true]}
    read.add("fact/3")
    return Theory(
        rules=tuple(rule for rule in rules if not is_statement(rule) or rule.defines[0].signature in read),
        closed=stated("closed_relation"),
        auxiliary=frozenset(stated("auxiliary_relation")) - relations,
        independent_groups=bool(stated("independent_groups")),
        estimate=any(rule_set.weighted for rule_set in loaded.values()),
        digests={file.name: hashlib.sha256(file.text.encode()).hexdigest() for file in loaded},
        notes=tuple(notes),
        types=types.pairs if types and TYPE in read else (),
        axioms=axioms,
    )


def _live_rules(rules: Sequence[Rule], relations: set[str], closed: set[str], types: Types | None) -> list[Rule]:
    """Skip the rules that nothing feeds, and shipped files that have nothing to do with the data."""
    related = relations | {a.relation for rule in rules if rule.origin != "shipped" for a in rule.defines + rule.reads}
    fitting = {
        rule.place.file
        for rule in rules
        if any(atom.is_fact and (not atom.relation or atom.relation in related) for atom in rule.defines + rule.reads)
    }
    candidates = [rule for rule in rules if rule.origin != "shipped" or rule.place.file in fitting]
    given = [relation_key(name, True) for name in relations]
    given += [relation_key(name, False) for name in relations | closed]
    return applicable(candidates, [*given, GIVEN_TYPE] if types and types.pairs else given)


def _foreign(loaded: Mapping[RuleFile, RuleSet], rules: Sequence[Rule], relations: set[str]) -> dict[str, str]:
    """A note for each file that has nothing to do with the data."""
    named = {file.shown_path: rule_set.relations for file, rule_set in loaded.items()}
    return {
        file: f"{file}: nothing in this file touches the data. Its rules are about {_some(theirs)}, "
        f"and the data has {_some(relations)}."
        for file, theirs in untouched_files(rules, named, relations).items()
    }


def _some(relations: set[str]) -> str:
    shown = ", ".join(map(quoted, sorted(relations)[:_MOST_NAMED]))
    return f"{shown} and {len(relations) - _MOST_NAMED:,} more" if len(relations) > _MOST_NAMED else shown


def _skipped(rules: Sequence[Rule], live: Sequence[Rule]) -> dict[str, str]:
    kept = set(map(id, live))
    skipped: dict[str, list[Rule]] = {}
    for rule in rules:
        if id(rule) not in kept and not is_statement(rule):
            skipped.setdefault(rule.place.file, []).append(rule)
    return {
        file: f"skipped {count(len(idle), 'rule')} whose premises nothing in the data can meet, such as {idle[0]}"
        for file, idle in skipped.items()
    }
