"""Count on the data the standard confidence of rules whose file gives only AMIE's PCA confidence.

That one leaves out every case whose entity has no fact of the relation, so it is never lower, and often far higher.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from neurosym.data.facts import Facts, Ids
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.reasoning.statistics import derived_once, measured
from neurosym.rules.importers.naming import Names
from neurosym.rules.importers.weighted import Weighted, as_rule
from neurosym.rules.syntax import Rule
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

_MOST_PROBED = 20


def recounted(found: list[Weighted], evidence: Facts, how: Reasoning) -> list[Weighted]:
    """The rules, with figures from the evidence for those whose PCA confidence reaches the minimum."""
    promising = [rule for rule in found if rule.body and rule.confidence >= how.min_confidence]
    doubtful = promising if _counts_as_pca(promising, evidence, how) else [rule for rule in promising if rule.is_pca]
    if not doubtful:
        return found
    table = measured(Theory(()), _as_rules(doubtful, evidence), evidence, how)
    counted = {
        rule.place: replace(rule, confidence=confidence, support=support, is_pca=False, is_counted=True)
        for rule, confidence, support in zip(doubtful, table["confidence"].fillna(0), table["support"], strict=True)
    }
    return [counted.get(rule.place, rule) for rule in found]


def _counts_as_pca(rules: list[Weighted], evidence: Facts, how: Reasoning) -> bool:
    """AMIE can write AnyBURL's format. It shows where a file's cases are those that PCA counts, and not all."""
    stated = [rule for rule in rules if rule.cases is not None and not rule.is_pca]
    probed = sorted(stated, key=lambda rule: (len(rule.body), -rule.support))[:_MOST_PROBED]
    if not probed:
        return False
    cases = np.array([rule.cases for rule in probed])
    with suppress(CapExceeded):
        every, by_subject, by_object = _cases([replace(rule, distinct=False) for rule in probed], evidence, how)
        return bool(((by_subject == cases) | (by_object == cases)).all() and (every > cases).any())
    return False


def _cases(rules: list[Weighted], evidence: Facts, how: Reasoning) -> list[Ids]:
    """How many facts each rule derives: in all, for subjects that have the relation, and for objects that have it."""
    numbers, derived = derived_once(Theory(()), dict(enumerate(_as_rules(rules, evidence))), evidence, how)
    true, size = evidence[evidence.labels].over(derived.vocabulary), len(derived.vocabulary.relations)
    known = [
        np.isin(derived.ids[:, end] * size + derived.relations, true.ids[:, end] * size + true.relations)
        for end in (0, 2)
    ]
    return [np.bincount(chosen, minlength=len(rules)) for chosen in (numbers, numbers[known[0]], numbers[known[1]])]


def _as_rules(found: list[Weighted], evidence: Facts) -> list[Rule]:
    entities, relations = map(Names, evidence.vocabulary.axes[:2])
    return [as_rule(rule, entities, relations) for rule in found]
