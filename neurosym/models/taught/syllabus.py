"""Which of the facts that follow from train are taught, which serve to validate, and which are set aside."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from neurosym.data.facts import Facts, Mask, Scores, Triples
from neurosym.models.logic import Logic
from neurosym.models.taught.denials import denied_candidates
from neurosym.rules.syntax import Rule
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

_SLICES = 20  # the first two are set aside, and the third validates
_BANDS = 10  # of confidence; each that holds a rule costs one more deduction


def is_set_aside(triples: Triples) -> Mask:
    """A tenth of all triples, the same in every run. Teaching knows nothing of them."""
    return triples.hashes() % _SLICES < 2


def is_withheld(triples: Triples) -> Mask:
    """Those that are set aside, and a twentieth more for validation."""
    return triples.hashes() % _SLICES < 3


def nothing(triples: Triples) -> Mask:
    return np.zeros(len(triples), dtype=bool)


@dataclass(frozen=True, eq=False)
class Syllabus:
    taught: Facts
    """Proven facts as true, and denied ones as false. None is in train."""
    confidence: Scores
    checked: Facts
    """Those that are kept for validation."""


def syllabus(
    theory: Theory, train: Facts, caps: Reasoning, withholds: Callable[[Triples], Mask] = is_withheld
) -> Syllabus:
    """A fact has the confidence of the weakest rule in its strongest proof."""
    facts, confidence = _decided(theory, train, caps), _bands(theory)
    weights = np.full(len(facts), confidence[0][1] if confidence else 1.0)
    for least, mean in confidence[1:]:
        surer = replace(theory, rules=tuple(rule for rule in theory.rules if _band(rule) >= least))
        found = _decided(surer, train, caps, facts[~facts.labels].triples)
        weights[np.isin(2 * facts.keys + facts.labels, 2 * found.keys + found.labels)] = mean
    withheld = withholds(facts)
    taught = ~withheld & (weights > 0)
    return Syllabus(facts[taught], weights[taught], facts[withheld & ~is_set_aside(facts)])


def confidence_of(rule: Rule) -> float:
    return 1.0 if rule.confidence is None else rule.confidence


def _band(rule: Rule) -> int:
    return int(confidence_of(rule) * _BANDS)


def _bands(theory: Theory) -> list[tuple[int, float]]:
    """From the weakest up, each with the mean confidence of its rules."""
    bands = groupby(sorted(theory.rules, key=_band), _band)
    return [(band, float(np.mean(list(map(confidence_of, rules))))) for band, rules in bands]


def _decided(theory: Theory, train: Facts, caps: Reasoning, candidates: Triples | None = None) -> Facts:
    """The new facts with the verdict true or false. Where the false ones are too many to list, some of them."""
    logic = Logic(theory, train, caps, train.triples[:0], ranked=True)
    derived = logic.derived.facts.within(train.vocabulary).distinct()
    new = derived[~derived.among(train) & ~_in_conflict(derived)]
    return Facts.join([new, denied_candidates(logic, derived, candidates)]).sorted()


def _in_conflict(facts: Facts) -> Mask:
    return facts.among(facts[facts.labels]) & facts.among(facts[~facts.labels])
