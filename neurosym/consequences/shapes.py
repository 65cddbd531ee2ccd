"""What kind of rule a rule is, in a reader's words."""

from neurosym.reasoning.clingo.rewriting import has_shape
from neurosym.rules.syntax import Rule
from neurosym.rules.terms import is_constant

PROPERTIES = ("symmetry", "transitivity", "reflexivity")  # a relation has these, whereas a rule is for a relation
NAMED = (*PROPERTIES, "composition", "implication", "inversion")
CONSTANT, OTHER = "with a constant", "other"


def shape(rule: Rule) -> str:
    """Conditions without an atom, such as X != Y, make no difference to it."""
    head, premises = rule.defines[0], rule.premises
    plain = Rule.horn(head, premises, rule.place)
    if not rule.is_monotone:
        return OTHER
    if has_shape(plain, "YX", "XY"):
        return "symmetry"
    if has_shape(plain, "XZ", "XY", "YZ"):
        return "transitivity"
    if [atom.signature for atom in premises] == ["entity/1"] and head.terms[0] == head.terms[2]:
        return "reflexivity"
    if not (premises and all(atom.is_fact and atom.true for atom in premises)):
        return OTHER
    ends = [end for atom in (head, *premises) for end in atom.terms[::2]]
    if any(map(is_constant, ends)):
        return CONSTANT
    if any(ends.count(end) != 2 for end in ends):  # the body is no path between the ends of the head
        return OTHER
    if len(premises) > 1:
        return "composition"
    return "implication" if ends[:2] == ends[2:] else "inversion"
