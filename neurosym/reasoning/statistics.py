"""How well each rule agrees with the data when it is applied once to the observed facts."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts, Ids, Mask, Scores, Triples
from neurosym.reasoning.circularity import circular, reaching_themselves, without_own_premise
from neurosym.reasoning.clingo.answers import numbered_facts
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.rewriting import is_wide
from neurosym.reasoning.clingo.solver import CapExceeded, capped, solve
from neurosym.reasoning.clingo.witnesses import rows
from neurosym.reasoning.findings import Findings
from neurosym.reasoning.problems import problem_of
from neurosym.reasoning.search.clauses import listed_terms
from neurosym.reasoning.search.tasks import single_derivations
from neurosym.rules.confidence import confidence, labelled_relations, tried
from neurosym.rules.syntax import Atom, Part, Rule, fact
from neurosym.rules.terms import is_variable, to_term
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

COUNTS = ["derived", "support", "lacking", "denied"]


def rule_statistics(theory: Theory, evidence: Facts, findings: Findings | None, caps: Reasoning) -> pd.DataFrame:
    """A row per rule. `findings` are those of the whole closure, or None if it passes the caps."""
    rules = [rule for rule in theory.rules if rule.body or (rule.defines[:1] and rule.defines[0].is_fact)]
    places = [(rule.place.file, rule.place.line, str(rule)) for rule in rules]
    table = pd.DataFrame(places, columns=["file", "line", "rule"])
    table = table.join(measured(theory, rules, evidence, caps))
    active = table[COUNTS].sum(axis=1) > 0
    table["fires"] = active.astype("boolean").where(active)
    # A declared property has rules for true and for false facts. The idle ones matter only if all are idle.
    declared = pd.Series([rule.template is not None for rule in rules], dtype=bool)
    table = table[~declared | active | ~active.groupby([table["file"], table["line"]]).transform("any")].copy()
    if findings is not None and not theory.has_choices:
        constraints = [number for number in table.index if not rules[number].head]
        table.loc[constraints, "denied"] = [findings.breaches.get(rules[number], 0) for number in constraints]
        doubtful = {number: rules[number] for number in table.index if rules[number].head and not active[number]}
        with suppress(CapExceeded):
            fired = _firing(theory, doubtful, evidence, caps)
            table.loc[list(doubtful), "fires"] = [number in fired for number in doubtful]
    return table


def measured(theory: Theory, rules: list[Rule], evidence: Facts, caps: Reasoning) -> pd.DataFrame:
    """The counts and the confidence of each of the rules, with the theory's helpers."""
    table, observed = _counts(theory, rules, evidence, caps), _observed(evidence)
    invented = [bool(rule.conclusion and rule.conclusion.relation not in observed) for rule in rules]
    return table.assign(confidence=np.where(invented, np.nan, _confidences(table, rules, evidence)))


def _observed(evidence: Facts) -> set[str | None]:
    """The relations of the data, and None, which stands for a variable one."""
    return {*evidence.vocabulary.relations[np.unique(evidence.relations)], None}


def _helpers(theory: Theory, evidence: Facts) -> list[Rule]:
    observed = _observed(evidence)
    return [
        rule for rule in theory.rules if (made := rule.conclusion) and not (made.is_fact and made.relation in observed)
    ]


def numbered(number: int, atom: Atom) -> Atom:
    return Atom("#numbered", (str(number), *atom.terms))


def _confidences(table: pd.DataFrame, rules: list[Rule], evidence: Facts) -> Scores:
    derived, support, _, denied = table[COUNTS].to_numpy(dtype=float, na_value=np.nan).T
    heads = [rule.conclusion for rule in rules]
    by_relation = dict(zip(evidence.vocabulary.relations, labelled_relations(evidence), strict=True))
    labelled = np.array([by_relation.get(head and head.relation, evidence.has_false) for head in heads], dtype=bool)
    denying = np.array([bool(head and not head.true) for head in heads], dtype=bool)
    # Without false facts nothing can support a false head, but a true fact can deny it.
    support = np.where(denying & ~labelled, derived - denied, support)
    return confidence(support, tried(support, denied, derived, labelled))


def derived_once(theory: Theory, rules: dict[int, Rule], evidence: Facts, caps: Reasoning) -> tuple[Ids, Triples]:
    """What the rules derive, each fact with the number of its rule.

    Relations of the data stay as observed, so that no rule vouches for another. The others are derived.
    """
    helpers = _helpers(theory, evidence)
    helped = {atom.relation for helper in helpers for atom in helper.defines}
    data = set(evidence.vocabulary.relations) - helped
    joins = {number: rule for number, rule in rules.items() if _is_join(rule, data)}
    counting = []
    for number, rule in rules.items():
        if number in joins:
            continue
        head = rule.defines[0]
        counted = rule.with_head(numbered(number, head))
        # Entities² false facts cannot be listed, so such a rule is tried on the observed facts alone.
        guards = [(Part.of(replace(head, true=true)),) for true in (True, False)] if is_wide(rule) else [()]
        counting += [replace(counted, body=(*guard, *rule.body)) for guard in guards]
    counted_rules = Theory((*helpers, *counting), types=theory.types)
    answer = _solved(counted_rules, evidence, "#show _numbered/4.\n", caps) if counting else ""
    numbers, derived = numbered_facts(answer, evidence.vocabulary)
    if not joins:
        return numbers, derived
    problem = problem_of(Program(Theory(()), evidence), list(joins.values()), evidence, [], caps, "in rounds")
    found = capped(partial(single_derivations, problem, list(map(to_term, evidence.vocabulary.relations))), caps)
    table = np.frombuffer(found, dtype=np.int64).reshape(-1, 5)
    ids = np.concatenate([derived.ids, Triples(evidence.vocabulary, table[:, :3]).over(derived.vocabulary).ids])
    return np.append(numbers, np.array(list(joins))[table[:, 4]]), Triples(derived.vocabulary, ids)


def _is_join(rule: Rule, relations: set[str]) -> bool:
    """Whether it only joins facts of these relations. The search unites whole rows, where clingo tries each match."""
    atoms = [*rule.defines, *rule.premises]
    return (
        len(rule.premises) > 1
        and all(atom.relation in relations and all(map(is_variable, atom.terms[::2])) for atom in atoms)
        and not is_wide(rule)
        and listed_terms(rule, whole=False) is None
    )


def _counts(theory: Theory, rules: list[Rule], evidence: Facts, caps: Reasoning) -> pd.DataFrame:
    judged = {number: rule for number, rule in enumerate(rules) if rule.conclusion and rule.conclusion.is_fact}
    wide = {number for number, rule in judged.items() if is_wide(rule)}
    judged = {number: without_own_premise(rule) for number, rule in judged.items()}
    numbers, derived = derived_once(theory, judged, evidence, caps)
    known = evidence.over(derived.vocabulary)
    true, false = derived.among(known[known.labels]), derived.among(known[~known.labels])
    claims = np.array([number in judged and rule.defines[0].true for number, rule in enumerate(rules)], dtype=bool)
    agrees, differs = np.where(claims[numbers], true, false), np.where(claims[numbers], false, true)
    counted = np.ones(len(numbers), dtype=bool)
    counted[agrees] = ~_circular(theory, judged, numbers[agrees], derived[agrees], evidence, caps)
    masks = zip(COUNTS, (counted, agrees & counted, ~(true | false), differs), strict=True)
    counts = pd.DataFrame({name: np.bincount(numbers[mask], minlength=len(rules)) for name, mask in masks})
    counts = counts.astype("Int64").loc[list(judged)].reindex(range(len(rules)))
    counts.loc[list(wide), ["derived", "lacking"]] = pd.NA
    return counts


def _circular(
    theory: Theory, rules: dict[int, Rule], numbers: Ids, derived: Triples, evidence: Facts, caps: Reasoning
) -> Mask:
    """Which of these observed facts their rule derives only from themselves, by way of the helpers."""
    helpers = _helpers(theory, evidence)
    suspects = reaching_themselves(rules, helpers)
    found = np.isin(numbers, list(suspects))

    def by_rule(number: int, atom: Atom) -> Atom:
        """With two terms if it can, since the search then needs no help from clingo."""
        return Atom(f"#by_rule{number}", atom.terms[:: 2 if rules[number].defines[0].relation else 1])

    if found.any():
        goals = []
        for number, labels in zip(numbers[found].tolist(), derived[found].frame().to_numpy(), strict=True):
            subject, relation, object_ = map(to_term, labels)
            atom = fact(subject, relation, object_, rules[number].defines[0].true)
            goals.append((by_rule(number, atom), atom))
        marked = [rule.with_head(by_rule(number, rule.defines[0])) for number, rule in suspects.items()]
        found[np.flatnonzero(found)] = circular(Theory((*helpers, *marked), types=theory.types), evidence, goals, caps)
    return found


def _firing(theory: Theory, rules: dict[int, Rule], evidence: Facts, caps: Reasoning) -> set[int]:
    """Which of the rules fire once everything is derived."""
    if not rules:
        return set()
    markers = [rule.with_head(Atom("#witness", (str(number),))) for number, rule in rules.items()]
    answer = _solved(replace(theory, rules=(*theory.rules, *markers)), evidence, "#show _witness/1.\n", caps)
    return {int(row[0]) for row in rows(answer, "_witness")}


def _solved(theory: Theory, evidence: Facts, shows: str, caps: Reasoning) -> str:
    program = Program(theory, evidence)
    data = program.data(program.evidence, np.arange(len(evidence.vocabulary.entities)))
    return solve("cautious", program.code(prune=False) + shows, [data], caps)[0] or ""
