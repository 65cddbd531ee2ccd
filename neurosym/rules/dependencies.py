"""Which rules can fire at all, judged by the names of what they read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from neurosym.rules.syntax import Atom, Rule, fact
from neurosym.rules.terms import to_term

BUILT_IN = {"entity/1"}

Key = tuple[str, str | None, bool]  # signature, relation, truth
GIVEN_TYPE: Key = ("type/2", None, True)


def key(atom: Atom) -> Key:
    return atom.signature, atom.relation, atom.true


def relation_key(relation: str, true: bool) -> Key:
    return key(fact("X", to_term(relation), "Y", true))


def applicable(rules: Sequence[Rule], given: Iterable[Key]) -> list[Rule]:
    """The rules whose premises are all given or derivable. A fact with a variable relation matches any."""
    waiting: dict[Key, list[int]] = defaultdict(list)
    missing = []
    for number, rule in enumerate(rules):
        needed = {key(a) for a in rule.premises if a.signature not in BUILT_IN and (a.relation or not a.is_fact)}
        missing.append(len(needed))
        for premise in needed:
            waiting[premise].append(number)
    found = [*given, *(key(atom) for n, rule in enumerate(rules) if not missing[n] for atom in rule.defines)]
    while found:
        signature, relation, true = new = found.pop()
        any_relation = signature == "fact/3" and relation is None
        for met in [other for other in waiting if other[::2] == (signature, true)] if any_relation else [new]:
            for number in waiting.pop(met, []):
                missing[number] -= 1
                if not missing[number]:
                    found += map(key, rules[number].defines)
    return [rule for rule, lacking in zip(rules, missing, strict=True) if not lacking]


def untouched_files(
    rules: Sequence[Rule], named: Mapping[str, Iterable[str]], relations: set[str]
) -> dict[str, set[str]]:
    """The files that nothing links to a relation of the data, not even another file, each with its own relations.

    `named` has the relations that each file names apart from these rules.
    """
    own = defaultdict(set, {file: set(names) for file, names in named.items()})
    helpers: dict[str, set[str]] = defaultdict(set)
    touching = set()
    for rule in rules:
        file = rule.place.file
        for atom in rule.defines + rule.reads:
            if atom.relation:
                own[file].add(atom.relation)
            elif atom.is_fact or (atom.signature in BUILT_IN and rule.origin == "user" and not rule.template):
                touching.add(file)
            elif atom.signature not in BUILT_IN:
                helpers[file].add(atom.signature)
    links = {file: own[file] | helpers[file] for file in [*own, *helpers]}
    reached = relations.union(*(links.get(file, ()) for file in touching))
    while more := {file for file in links.keys() - touching if links[file] & reached}:
        touching |= more
        reached = reached.union(*(links[file] for file in more))
    return {file: names for file, names in own.items() if names and file not in touching}


def feeding(rules: Sequence[Rule], readers: Sequence[Rule]) -> list[Rule]:
    """Those of the rules whose conclusions can reach the readers."""
    chosen: dict[int, Rule] = {}
    needed = {key(atom) for rule in readers for atom in rule.reads}

    def is_needed(atom: Atom) -> bool:
        if atom.is_fact and not atom.relation:
            return any(other[::2] == (atom.signature, atom.true) for other in needed)
        return not needed.isdisjoint({key(atom), (atom.signature, None, atom.true)})

    while more := {n: rule for n, rule in enumerate(rules) if n not in chosen and any(map(is_needed, rule.defines))}:
        chosen |= more
        needed |= {key(atom) for rule in more.values() for atom in rule.reads}
    return [chosen[number] for number in sorted(chosen)]
