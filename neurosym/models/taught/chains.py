"""The rules of a theory that join two facts in a path."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from neurosym.models.embeddings.lessons import Chains
from neurosym.models.taught.syllabus import confidence_of
from neurosym.rules.syntax import Atom, Rule
from neurosym.rules.terms import is_variable
from neurosym.rules.theory import Theory


def chains(theory: Theory, relations: pd.Index) -> Chains:
    """Each from both of its ends, and once."""
    found: dict[tuple[int, ...], float] = {}
    for rule in theory.rules:
        for chain in _readings(rule, relations):
            found[chain] = max(confidence_of(rule), found.get(chain, 0))
    ordered = sorted(found)
    heads, firsts, seconds = np.array(ordered, dtype=np.int64).reshape(-1, 3).T
    return Chains(heads, firsts, seconds, np.array([found[chain] for chain in ordered]))


def _readings(rule: Rule, relations: pd.Index) -> Iterator[tuple[int, ...]]:
    if not rule.conclusion or len(rule.premises) != 2:
        return
    head, atoms = rule.conclusion, [rule.conclusion, *rule.premises]
    if not all(atom.true and atom.relation in relations and all(map(is_variable, atom.terms[::2])) for atom in atoms):
        return
    ends = head.terms[::2]
    between = {term for atom in rule.premises for term in atom.terms[::2]} - set(ends)
    conditions = {part.text.replace(" ", "") for part in rule.body if not part.plain}
    if len(between) != 1 or ends[0] == ends[1] or conditions - {f"{a}!={b}" for a, b in permutations(ends)}:
        return

    def step(atom: Atom, start: str, end: str) -> int:
        """-1 if the atom does not link the two."""
        forward = relations.get_indexer(pd.Index([atom.relation]))[0]
        return int(
            {(start, end): forward, (end, start): forward + len(relations)}.get((atom.terms[0], atom.terms[2]), -1)
        )

    [y] = between
    for x, z in permutations(ends):
        for first, second in permutations(rule.premises):
            if -1 not in (chain := (step(head, x, z), step(first, x, y), step(second, y, z))):
                yield chain
