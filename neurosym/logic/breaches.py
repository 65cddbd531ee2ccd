"""Which constraints some added facts would break, apart from those that the evidence breaks already."""

from dataclasses import dataclass, replace

import numpy as np

from neurosym.data.facts import Facts
from neurosym.logic.dependencies import feeding
from neurosym.logic.findings import distinct_breaches
from neurosym.logic.program import Program
from neurosym.logic.proofs import prove
from neurosym.logic.solver import solve
from neurosym.logic.theory import Theory
from neurosym.logic.witnesses import Firing, witness_rule
from neurosym.settings import Reasoning


@dataclass(frozen=True)
class Breach:
    constraint: str
    culprits: tuple[int, ...]
    """The added facts behind it, by position."""
    witnesses: tuple[str, ...]


def new_breaches(theory: Theory, evidence: Facts, added: Facts, caps: Reasoning) -> list[Breach]:
    """A constraint that reads the absence of a fact is left out: a list of predictions is never complete."""
    definite = [rule for rule in theory.rules if not rule.is_choice and all(p.plain or not p.atoms for p in rule.body)]
    constraints = [rule for rule in definite if not rule.head]
    if not constraints or not len(added):
        return []
    theory = replace(theory, rules=(*feeding(definite, constraints), *constraints), closed={})
    both = Facts.join([evidence, added])
    before, after = (_breaches(Program(theory, facts), caps) for facts in (evidence, both))
    new = [fired for key, fired in after.items() if key not in before]
    proofs = prove(theory, both, list({atom for fired in new for atom in fired.premises}), caps) if new else {}
    positions = {str(atom): position for position, atom in enumerate(Program(theory, both).atoms(added))}
    found = []
    for fired in new:
        leaves = dict.fromkeys(leaf for atom in fired.premises if atom in proofs for leaf in proofs[atom].observed())
        witnesses = tuple(f"{leaf}  [{'predicted' if leaf in positions else 'observed'}]" for leaf in leaves)
        culprits = tuple(positions[leaf] for leaf in leaves if leaf in positions)
        found.append(Breach(f"{fired.rule.place}  {fired.rule}", culprits, witnesses))
    return found


def _breaches(program: Program, caps: Reasoning) -> dict[object, Firing]:
    witnesses = [witness_rule(rule, number) for number, rule in enumerate(program.constraints)]
    data = program.data(program.evidence, np.arange(len(program.vocabulary.entities)))
    [answer] = solve("only_answer", program.code(False, witnesses), [data], caps)
    return distinct_breaches(program, answer or "")
