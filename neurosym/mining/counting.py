"""How rules fare against the facts and against mere popularity, and which of them add nothing to the others."""

import numpy as np

from neurosym.data.facts import Ids, Mask, Scores
from neurosym.data.groups import members
from neurosym.mining.walks import (
    CONSTANT,
    HEAD,
    NONE,
    SELF,
    STEPS,
    Edges,
    Trail,
    compiled,
    derive,
    holders,
    run_of,
)

HOPELESS = 2000  # facts derived for each that is true, at which counting stops
MOST_EXPLANATIONS = 10  # of one fact
LEAST_DOUBT = 0.005  # a fact that the better rules make this sure needs no other
MOST_SUBJECTS = 400  # of a relation, on which its path rules compete


@compiled
def edge_between(edges: Edges, source: int, relation: int, target: int) -> int:
    """Its position, or -1."""
    low, high = run_of(edges, source, relation)
    while low < high:
        middle = (low + high) >> 1
        if edges.target[middle] == target:
            return middle
        low, high = (middle + 1, high) if edges.target[middle] < target else (low, middle)
    return -1


@compiled
def _stamped(edges: Edges, source: int, relation: int, trail: Trail) -> int:
    """How many of its targets the last walk ended at."""
    first, last = run_of(edges, source, relation)
    found = 0
    for edge in range(first, last):
        found += trail.seen_at[edges.target[edge]] == trail.counters[0]
    return found


@compiled
def _count(true: Edges, false: Edges, rules: Ids, effort: int, trail: Trail, held: Ids, counts: Scores) -> None:
    for number in range(len(rules)):
        rule, count = rules[number], counts[number]
        if rule[CONSTANT] != NONE:
            count[2], count[3] = holders(true, rule, trail, held), 1
            for source in held[: int(count[2])]:
                target = source if rule[CONSTANT] == SELF else rule[CONSTANT]
                count[0] += edge_between(true, source, rule[HEAD], target) >= 0
                count[1] += edge_between(false, source, rule[HEAD], target) >= 0
            continue
        sources = true.sources[true.first_source[rule[STEPS]] : true.first_source[rule[STEPS] + 1]]
        trail.counters[1], visited = 0, 0
        while visited < len(sources) and trail.counters[1] < effort and count[2] < HOPELESS * (count[0] + 1):
            derived = derive(true, rule, sources[visited], trail)
            if derived:
                count[0] += _stamped(true, sources[visited], rule[HEAD], trail)
                count[1] += _stamped(false, sources[visited], rule[HEAD], trail)
                count[2] += derived
            visited += 1
        count[3], count[4] = visited / max(len(sources), 1), trail.counters[1] / max(visited, 1)


def count(true: Edges, false: Edges, rules: Ids, effort: int) -> Scores:
    """(5, rules): support, denied, derived, the share of the X tried within `effort` edges, and the edges for each."""
    counts = np.zeros((len(rules), 5))
    _count(true, false, rules, effort, Trail.over(true), np.zeros(len(true.first_run), np.int64), counts)
    return counts.T


@compiled
def _cover(edges: Edges, rules: Ids, confidence: Scores, trail: Trail, doubt: Scores, times: Ids, kept: Mask) -> None:
    for number in range(len(rules)):
        rule = rules[number]
        first, last = edges.first_source[rule[HEAD]], edges.first_source[rule[HEAD] + 1]
        sources = edges.sources[first : min(last, first + MOST_SUBJECTS)]
        if rule[CONSTANT] >= 0:
            first, last = run_of(edges, rule[CONSTANT], (rule[HEAD] + edges.relations) % (2 * edges.relations))
            sources = edges.target[first:last]
        for source in sources:
            first, last = run_of(edges, source, rule[HEAD])
            if rule[CONSTANT] != NONE:
                target = source if rule[CONSTANT] == SELF else rule[CONSTANT]
                subject, object_ = (source, target) if rule[HEAD] < edges.relations else (target, source)
                first = edge_between(edges, subject, rule[HEAD] % edges.relations, object_)
                last = first + (first >= 0)
            derived = -1  # not until a fact is in need of it
            for edge in range(first, last):
                if times[edge] < MOST_EXPLANATIONS and doubt[edge] > LEAST_DOUBT:
                    derived = derive(edges, rule, source, trail) if derived < 0 else derived
                    if derived and (rule[CONSTANT] != NONE or trail.seen_at[edges.target[edge]] == trail.counters[0]):
                        kept[number] = True
                        doubt[edge] *= 1 - confidence[number]
                        times[edge] += 1


def needed(edges: Edges, rules: Ids, confidence: Scores, tiers: Ids) -> Mask:
    """Of rules from the best down, those among the first few of their tier to derive a true fact still in doubt."""
    trail, doubt, kept = Trail.over(edges), np.ones(len(edges.target)), np.zeros(len(rules), dtype=bool)
    for rows in members(tiers):
        found = np.zeros(len(rows), dtype=bool)
        _cover(edges, rules[rows], confidence[rows], trail, doubt, np.zeros(len(doubt), np.int64), found)
        kept[rows] = found
    return kept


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
