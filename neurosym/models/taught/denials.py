"""False facts that no closure lists: those of rules that deny too much, and those that would break a constraint."""

from dataclasses import replace

import numpy as np

from neurosym.data.facts import Facts, Triples
from neurosym.models.logic import Logic
from neurosym.reasoning.barring import barring_rules
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.deduction import decide

CANDIDATES_PER_FACT = 8
FEWEST_CANDIDATES, MOST_CANDIDATES = 20_000, 200_000


def denied_candidates(logic: Logic, derived: Facts, candidates: Triples | None = None) -> Facts:
    """None of them is among the `derived` facts."""
    train, barring = logic.evidence, barring_rules(Program(logic.theory, logic.evidence).rules)
    if not barring and not logic.held_back:
        return train[:0]
    if candidates is None:
        size = np.clip(CANDIDATES_PER_FACT * len(train), FEWEST_CANDIDATES, MOST_CANDIDATES)
        candidates = _candidates(train[train.labels], int(size))
    candidates = candidates[~candidates.among(derived)]
    denied = np.zeros(len(candidates), dtype=bool)
    if logic.held_back:
        denied |= logic.verdicts_of(candidates) == "false"
    if barring:
        settled = logic.theory.monotone() if logic.derived.by_worlds else logic.theory
        theory = replace(settled, rules=(*(rule for rule in settled.rules if rule.head), *barring))
        denied |= decide(theory, train, candidates, logic.caps).verdicts(candidates) == "false"
    return Facts(train.vocabulary, candidates.ids[denied], np.zeros(denied.sum(), dtype=bool))


def _candidates(true: Facts, size: int) -> Triples:
    """What a model is apt to believe: a fact reversed, a loop, or a fact with one end replaced.

    The new end is a neighbour of either old one, or any entity.
    """
    if not len(true):
        return true.triples
    random, entities = np.random.default_rng(0), len(true.vocabulary.entities)
    ids, rows = true.sorted().ids[random.integers(len(true), size=size)], np.arange(size)
    links = np.unique(true.both_ways()[:, ::2], axis=0)
    near = ids[rows, 2 * random.integers(2, size=size)]
    neighbours = links[random.integers(links[:, 0].searchsorted(near), links[:, 0].searchsorted(near, "right")), 1]
    changed = ids.copy()
    changed[rows, 2 * random.integers(2, size=size)] = np.where(
        rows % 2, neighbours, random.integers(entities, size=size)
    )
    few = ids[: size // 2]
    every = np.concatenate([changed, few[:, ::-1], few[:, [0, 1, 0]], few[:, [2, 1, 2]]])
    return Triples(true.vocabulary, np.unique(every, axis=0))
