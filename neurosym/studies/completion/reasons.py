"""What speaks for each row of a list: a proof, or else the model's own rules."""

import numpy as np

from neurosym.data.facts import Facts, Triples
from neurosym.data.groups import members
from neurosym.evaluation.comparable import Comparable
from neurosym.evaluation.predictor import Explaining, Queries
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.reasoning.proofs import Proof, prove
from neurosym.rules.syntax import fact
from neurosym.rules.terms import to_term
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

MOST_PREMISES = 50  # a reason is one cell of a table
_IN_EVERY_WORLD = "No single rule proves it, but the rules and the facts together force it."
_OVER_CAPS = (
    "It follows from the rules. "
    "Listing all the proofs would exceed --logic-timeout or --logic-memory, but `neurosym explain` gives this one."
)


def learned_reasons(model: Comparable, triples: Triples) -> np.ndarray:
    """Each on one line. An embedding has none."""
    texts = np.full(len(triples), "", dtype=object)
    if not isinstance(model.predictor, Explaining):
        return texts
    for rows in filter(len, members(triples.relations)):
        relation = int(triples.relations[rows[0]])
        asked = triples[rows].asking_for(side := model.side(relation))
        for alike in filter(len, members(asked.subjects)):
            query = Queries(triples.vocabulary, relation, asked.subjects[alike[:1]], side)
            texts[rows[alike]] = model.predictor.why(query, asked.objects[alike])
    return texts


def proofs(theory: Theory, evidence: Facts, proven: Triples, caps: Reasoning) -> list[str]:
    """The last rule of each one's shallowest proof, and the known facts that the proof rests on."""
    goals = [fact(to_term(s), to_term(r), to_term(o)) for s, r, o in proven.frame().itertuples(index=False)]
    try:
        found = prove(theory.monotone() if theory.has_choices else theory, evidence, goals, caps)
    except CapExceeded:
        return [_OVER_CAPS] * len(goals)
    return [_summary(found[goal]) if goal in found else _IN_EVERY_WORLD for goal in goals]


def _summary(proof: Proof) -> str:
    steps = f" in {proof.depth} steps" if proof.depth > 1 else ""
    observed = proof.observed()
    rest = f" and {len(observed) - MOST_PREMISES:,} more" if len(observed) > MOST_PREMISES else ""
    premises = f"{steps} from {', '.join(observed[:MOST_PREMISES])}{rest}" if observed else ""
    return f"{proof.source}  {proof.rule}{premises}"
