"""The patterns of each relation: global, partial or absent."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr

from neurosym.data.facts import Facts, Ids, Mask, Scores
from neurosym.mining.graph import Graph, Relation, luck, matrix, pairs, product
from neurosym.progress import part, tracked
from neurosym.rules.confidence import confidence
from neurosym.rules.importers.weighted import with_weight
from neurosym.rules.origin import origin_line
from neurosym.rules.terms import quoted
from neurosym.settings import Reasoning

PATTERNS = (
    "symmetric", "asymmetric", "inverse", "composition", "transitive",
    "reflexive", "irreflexive", "antisymmetric", "total",
)  # fmt: skip
COLUMNS = ["relation", "pattern", "scope", "support", "confidence", "base_rate", "rule", "entities"]
SIGNIFICANCE = 0.001
LEAST_LIFT = 0.1  # of the way from the base rate to 1, for a partial pattern
MOST_PARTIAL = 3  # inverses or compositions listed for one relation

_Bodies = tuple[Ids, Ids, Ids, Ids]  # the steps of each body; the body, subject and object of each derived pair


@dataclass(frozen=True, eq=False)
class Cases:
    """The cells on which a pattern is tried."""

    subjects: Ids
    objects: Ids
    holds: Mask
    fails: Mask
    base_rate: float
    visibility: float
    denies: bool = False
    """It concludes false facts, which in a sparse graph nearly always holds by chance too."""

    @classmethod
    def claimed(cls, head: Relation, subjects: Ids, objects: Ids) -> "Cases":
        return cls(subjects, objects, *head.outcomes(subjects, objects), head.density, head.visibility)

    def denied(self) -> "Cases":
        return Cases(self.subjects, self.objects, self.fails, self.holds, 1 - self.base_rate, 1, denies=True)

    @property
    def support(self) -> int:
        return int(self.holds.sum())

    @property
    def tried(self) -> int:
        return self.support + int(self.fails.sum())

    def entities(self) -> Ids:
        """Those for which it holds in every case that they take part in, the best supported first."""
        ends = np.stack([self.subjects, self.objects])
        found, cases = np.unique(ends[:, self.holds], return_counts=True)
        found = found[np.argsort(-cases, kind="stable")]
        return found[~np.isin(found, ends[:, self.fails])]


def scopes(
    counts: tuple[ArrayLike, ArrayLike],
    rate: Scores,
    base_rate: ArrayLike,
    how: Reasoning,
    denies: bool = False,
    searched: int = 1,
) -> NDArray[np.str_]:
    """`counts` are the cases that hold and that were tried. The test allows for the number of bodies `searched`."""
    support, tried, base_rate = np.broadcast_arrays(*counts, base_rate)
    enough = support >= max(how.min_support, 1)
    above_chance = luck(support, tried, base_rate) < SIGNIFICANCE / searched
    credible = bdtr(support, tried, base_rate) >= SIGNIFICANCE if denies else above_chance
    is_global = enough & credible & (rate >= how.min_confidence)
    is_partial = enough & above_chance & (support >= tried * (base_rate + LEAST_LIFT * (1 - base_rate)))
    return np.select([is_global, is_partial], ["global", "partial"], "absent")


def detect(facts: Facts, how: Reasoning, share: float = 1.0) -> pd.DataFrame:
    """A row for each relation and pattern, and for each inverse and composition that is found.

    `share` says how much of the data these facts are, if they were drawn at random.
    """
    graph, labels, rows = Graph(facts, share), facts.vocabulary.entities.to_numpy(), []
    names = [quoted(name) for name in graph.names]

    def add(head: int, pattern: str, rule: str, cases: Cases, scope: str = "") -> None:
        rate = confidence(cases.support, cases.tried, cases.visibility)
        scope = scope or str(scopes((cases.support, cases.tried), rate, cases.base_rate, how, cases.denies))
        entities = labels[cases.entities()].tolist() if scope == "partial" else []
        rows.append((graph.names[head], pattern, scope, cases.support, float(rate), cases.base_rate, rule, entities))

    with part(0.3):
        for head, relation in enumerate(tracked(graph.relations)):
            for pattern, cases in _own_cases(relation, graph).items():
                add(head, pattern, f"{pattern}({names[head]}).", cases)
    with part(0.7):
        compositions = _best(_compositions(graph), graph, how)
    for head, (other,), scope in _best(_inverses(graph), graph, how):
        rule = f"fact(Y,{names[head]},X) :- fact(X,{names[other]},Y)."
        derived = pairs(graph.relations[other].steps())[::-1]
        add(head, "inverse", rule, Cases.claimed(graph.relations[head], *derived), scope)
    for head, (first, second), scope in compositions:
        derived = pairs(product(graph.relations[first].steps(), graph.relations[second].steps(), graph.most_paths))
        rule = f"composition({names[first]},{names[second]},{names[head]})."
        add(head, "composition", rule, Cases.claimed(graph.relations[head], *derived), scope)
    found = {row[:2] for row in rows}
    rows += [
        (name, pattern, "absent", 0, np.nan, relation.density, "", [])
        for name, relation in zip(graph.names, graph.relations, strict=True)
        for pattern in PATTERNS
        if (name, pattern) not in found
    ]
    rows.sort(key=lambda row: (row[0], PATTERNS.index(row[1])))
    return pd.DataFrame(rows, columns=COLUMNS)


def _own_cases(relation: Relation, graph: Graph) -> dict[str, Cases]:
    def backwards(subjects: Ids, objects: Ids) -> Cases:
        return Cases.claimed(relation, objects[subjects != objects], subjects[subjects != objects])

    symmetric, steps = backwards(*relation.pairs(True)), relation.steps()
    irreflexive = Cases.claimed(relation, relation.entities, relation.entities).denied()
    # Asymmetry is two rules, and is as good as the worse. Pooled, a whole diagonal would be lost among the pairs.
    worse = irreflexive.fails.sum() * symmetric.tried > symmetric.holds.sum() * irreflexive.tried
    return {
        "symmetric": symmetric,
        "asymmetric": irreflexive if worse else symmetric.denied(),
        "transitive": Cases.claimed(relation, *pairs(product(steps, steps, graph.most_paths))),
        "reflexive": Cases.claimed(relation, np.arange(graph.size), np.arange(graph.size)),
        "irreflexive": irreflexive,
        "antisymmetric": symmetric.denied(),
        "total": backwards(*relation.pairs(False)),
    }


def _inverses(graph: Graph) -> Iterator[_Bodies]:
    yield np.arange(len(graph.names))[:, None], graph.steps.relations, graph.steps.objects, graph.steps.subjects


def _compositions(graph: Graph) -> Iterator[_Bodies]:
    """One product for each first step, with all second steps side by side."""
    true = graph.steps
    targets, column = np.unique(true.relations * graph.size + true.objects, return_inverse=True)
    every_step = matrix(true.subjects, column, (graph.size, len(targets)))
    for first, relation in enumerate(tracked(graph.relations, graph.paths.clip(max=graph.most_paths))):
        subjects, columns = pairs(product(relation.steps(), every_step, graph.most_paths))
        seconds, objects = np.divmod(targets[columns], graph.size)
        yield np.column_stack(np.broadcast_arrays(first, np.arange(len(graph.names)))), seconds, subjects, objects


def _best(candidates: Iterator[_Bodies], graph: Graph, how: Reasoning) -> list[tuple[int, list[int], str]]:
    """The head, steps and scope of every global rule, and of each head's most confident partial ones."""
    densities, found = np.array([relation.density for relation in graph.relations]), []
    visibilities = np.array([relation.visibility for relation in graph.relations])
    for bodies, numbers, subjects, objects in candidates:
        counts = np.stack(graph.agreement(numbers, subjects, objects, len(bodies)))
        own = (bodies[counts[0]] == counts[1, :, None]).all(axis=1)  # symmetric or transitive
        body, head, support, tried = counts[:, ~own]
        rate = confidence(support, tried, visibilities[head])
        scope = scopes((support, tried), rate, densities[head], how, searched=len(densities) ** bodies.shape[1])
        rules = zip(-support / tried, head.tolist(), bodies[body].tolist(), scope.tolist(), strict=True)
        found += [rule for rule in rules if rule[3] != "absent"]
    best, partial = [], [0] * len(densities)
    for _, head_, steps, scope_ in sorted(found):
        partial[head_] += scope_ == "partial"
        if scope_ == "global" or partial[head_] <= MOST_PARTIAL:
            best.append((head_, steps, scope_))
    return best


def without_implied(patterns: pd.DataFrame) -> pd.DataFrame:
    """Global asymmetry includes irreflexivity and antisymmetry."""
    asymmetric = patterns.loc[(patterns["pattern"] == "asymmetric") & (patterns["scope"] == "global"), "relation"]
    is_implied = patterns["relation"].isin(asymmetric) & patterns["pattern"].isin(["irreflexive", "antisymmetric"])
    return patterns[~is_implied]


def global_rules(patterns: pd.DataFrame, facts: Facts) -> str:
    """The global patterns of these facts as a rule file."""
    chosen = without_implied(patterns[patterns["scope"] == "global"])
    lines = map(with_weight, chosen["rule"], chosen["confidence"], chosen["support"])
    return origin_line(facts) + "".join(lines)


def describe(patterns: pd.DataFrame) -> dict[str, str]:
    """Each relation's patterns, as in `global symmetric; partial transitive`. Global outranks partial."""
    found = patterns[patterns["scope"] != "absent"].sort_values("scope", kind="stable")
    found = found.drop_duplicates(["relation", "pattern"])
    texts = (found["scope"] + " " + found["pattern"]).groupby(found["relation"]).agg("; ".join)
    return {relation: texts.get(relation, "") for relation in patterns["relation"]}
