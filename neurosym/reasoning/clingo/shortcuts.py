"""Facts that transitivity derives anyway. Each would be joined with the closure, which is cubic on a dense order."""

import numpy as np

from neurosym.data.facts import Ids, Mask, Triples

FEWEST_TO_THIN = 1000  # facts
_TRIED = 4  # of the nearest objects of each subject


def are_shortcuts(facts: Triples) -> Mask:
    """Some of the facts r(a,c) that have r(a,b) and r(b,c) beside them. All of these follow from the rest.

    That holds because b lies between a and c in one fixed order of the entities. Any order would do.
    """
    size = len(facts.vocabulary.entities)
    balance = np.bincount(facts.objects, minlength=size) - np.bincount(facts.subjects, minlength=size)
    places = balance.argsort().argsort()
    spans = places[facts.objects] - places[facts.subjects]
    found = np.zeros(len(facts), dtype=bool)
    for rows in (np.flatnonzero(spans > 0), np.flatnonzero(spans < 0)):
        found[rows] = _bypassing(facts[rows], abs(spans[rows]))
    return found


def _bypassing(facts: Triples, spans: Ids) -> Mask:
    starts = facts.keys - facts.objects  # one number for each relation and subject
    order = np.lexsort((spans, starts))
    nearest = starts[order].searchsorted(starts)
    found = np.zeros(len(facts), dtype=bool)
    rows = np.flatnonzero(order.argsort() - nearest >= _TRIED)
    for offset in range(_TRIED if len(rows) else 0):
        middles = facts.objects[order[nearest[rows] + offset]]
        rest = Triples(facts.vocabulary, np.column_stack([middles, facts.ids[rows, 1:]]))
        found[rows] |= rest.among(facts) & (spans[order[nearest[rows] + offset]] < spans[rows])
    return found
