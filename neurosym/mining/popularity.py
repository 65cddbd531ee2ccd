"""How often a rule with a constant would be right if it knew only who is popular."""

import numpy as np

from neurosym.data.facts import Ids, Mask, Scores
from neurosym.mining.counting import edge_between
from neurosym.mining.walks import CONSTANT, HEAD, Edges, Trail, compiled, holders, run_of


@compiled
def _degree(edges: Edges, entity: int, relation: int) -> int:
    first, last = run_of(edges, entity, relation)
    return last - first


@compiled
def _expect(
    true: Edges, false: Edges, rules: Ids, labelled: Mask, usual: Scores, trail: Trail, held: Ids, expected: Scores
) -> None:
    for number in range(len(rules)):
        head, constant = rules[number, HEAD], rules[number, CONSTANT]
        backwards, has_false = (head + true.relations) % (2 * true.relations), labelled[head % true.relations]
        chosen_by = _degree(true, constant, backwards)
        if has_false:
            popularity = chosen_by / (chosen_by + _degree(false, constant, backwards))
        else:
            popularity = chosen_by / (true.first_source[head + 1] - true.first_source[head])
        for source in held[: holders(true, rules[number], trail, held)]:
            degree = _degree(true, source, head)
            if has_false:
                is_true = edge_between(true, source, head, constant) >= 0
                is_case = is_true or edge_between(false, source, head, constant) >= 0
                # The usual share stands in for the fact in question, which must not vouch for itself.
                activity = (degree - is_true + usual[head]) / max(degree + _degree(false, source, head), 1)
            else:
                is_case, activity = degree > 0, float(degree)
            if is_case:
                expected[number] += min(popularity * max(activity / usual[head], 1.0), 1.0)


def expected_support(true: Edges, false: Edges, rules: Ids, labelled: Mask) -> Scores:
    """Each X has the constant as often as the relation's entities do, and more often if it has more facts than usual.

    Without that second part, any two people who bought the bestsellers would seem to predict each other.
    """
    facts, denied = (np.bincount(edges.relation, minlength=2 * true.relations) for edges in (true, false))
    usual = facts / np.where(np.tile(labelled, 2), facts + denied, np.diff(true.first_source)).clip(1)
    expected, held = np.zeros(len(rules)), np.zeros(len(true.first_run), np.int64)
    _expect(true, false, rules, labelled, usual, Trail.over(true), held, expected)
    return expected
