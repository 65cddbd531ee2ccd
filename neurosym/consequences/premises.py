"""What each rule would derive if one of its premises were dropped."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from neurosym.data.facts import Ids, Triples
from neurosym.models.logic import Logic
from neurosym.reasoning.clingo.answers import numbered_facts
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.solver import solve
from neurosym.reasoning.derivations import Derivations
from neurosym.reasoning.statistics import numbered
from neurosym.rules.dependencies import BUILT_IN
from neurosym.rules.syntax import Atom, Part, Rule
from neurosym.rules.terms import to_term, variables

MOST_SUBJECTS = 4000
MOST_SECONDS = 30


def lacking_a_premise(drawn: Derivations, logic: Logic, seed: int) -> tuple[pd.DataFrame, Ids, Triples]:
    """The weakened rules, by the `column` of their rule and the `premise` that they lack; and what each derives."""
    evidence, used = logic.evidence, drawn.by.sum(axis=0)
    found = [(column, *each) for column, rule in enumerate(drawn.rules) if used[column] for each in _weakened(rule)]
    table = pd.DataFrame([(column, str(part)) for column, part, _ in found], columns=["column", "premise"])
    if not found:
        return table, np.zeros(0, dtype=np.int64), evidence.triples[:0]
    listing = []
    for number, (*_, rule) in enumerate(found):
        head = rule.defines[0]
        listed = rule.with_head(numbered(number, head))
        listing.append(replace(listed, body=(*rule.body, Part.of(Atom("#subject", head.terms[:1])))))
    entities = evidence.vocabulary.entities
    others = np.random.default_rng(seed).permutation(len(entities))[: max(MOST_SUBJECTS - len(drawn), 0)]
    subjects = "".join(f"_subject({to_term(each)}).\n" for each in entities[np.union1d(drawn.facts.subjects, others)])
    program = Program(logic.theory.monotone() if logic.derived.by_worlds else logic.theory, evidence)
    data = subjects + program.data(program.evidence, np.arange(len(entities)))
    caps = replace(logic.caps, seconds=min(logic.caps.seconds, MOST_SECONDS))
    [answer] = solve("only_answer", program.code(False, listing) + "#show _numbered/4.\n", [data], caps)
    numbers, derived = numbered_facts(answer or "", evidence.vocabulary)
    is_known = ((derived := derived.over(evidence.vocabulary)).ids >= 0).all(axis=1)
    return table, numbers[is_known], derived[is_known]


def _names(part: Part) -> set[str]:
    return set(variables(part.code()))


def _weakened(rule: Rule) -> Iterator[tuple[Part, Rule]]:
    """Only where the rest still ties the ends of the head together. Otherwise an end is free, as when it is swapped."""
    assert rule.head
    for dropped in rule.body:
        is_distinctness = not dropped.atoms and rule.confidence is not None  # the mined rules' own X != Y
        if is_distinctness or "{" in dropped.text:
            continue
        rest = [part for part in rule.body if part != dropped]
        premises = [
            part for part in rest if part.plain and part.plain.is_simple and part.plain.signature not in BUILT_IN
        ]
        bound = _names(premises[0]) if premises else set()
        while joined := [part for part in premises if _names(part) & bound and not _names(part) <= bound]:
            bound |= _names(joined[0])
        if bound and all(_names(part) <= bound for part in (rule.head, *premises)):
            lost = _names(dropped) - bound
            yield dropped, replace(rule, body=tuple(part for part in rest if not _names(part) & lost))
