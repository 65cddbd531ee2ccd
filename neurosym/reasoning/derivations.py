"""For each true fact that follows, the depth of its shortest proofs and the last rule of each of them."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.data.facts import Facts, Ids, Triples
from neurosym.reasoning.clingo.program import Program
from neurosym.reasoning.clingo.solver import capped
from neurosym.reasoning.deduction import Closure
from neurosym.reasoning.problems import deriving_rules, problem_of
from neurosym.reasoning.search.tasks import first_derivations
from neurosym.rules.dependencies import feeding
from neurosym.rules.syntax import Rule
from neurosym.rules.terms import to_term
from neurosym.rules.theory import Theory
from neurosym.settings import Reasoning

ALL_WORLDS = "all possible worlds"  # in the place of a rule, for a verdict that has no proof by rules alone

# A derived split and the scorecard of each of its runs ask about the same premises.
_LATEST: WeakKeyDictionary[Facts, tuple[Theory, Ids]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Derivations:
    facts: Triples
    """Sorted."""
    depths: Ids
    """The most rules between a fact and an observed one, in its shallowest proof; 0 where it has none."""
    rules: list[Rule]
    """In the order of their text, so that nothing depends on the order of a file."""
    evidence: Facts
    """What they follow from."""
    by: sparse.csr_array
    """(facts, rules + 1): the rules that end a shortest proof. The last column stands for `ALL_WORLDS`."""

    def __len__(self) -> int:
        return len(self.facts)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.facts[rows], self.depths[rows], self.rules, self.evidence, self.by[rows])

    @cached_property
    def labels(self) -> list[str]:
        """Of the columns of `by`."""
        return [*(rule.label for rule in self.rules), ALL_WORLDS]

    def rule_texts(self) -> list[str]:
        """For each fact, the labels of its rules, a line each."""
        columns, ends = self.by.indices.tolist(), self.by.indptr.tolist()
        return ["\n".join(self.labels[each] for each in sorted(columns[start:end])) for start, end in pairwise(ends)]

    def rows_of(self, triples: Triples) -> Ids:
        """-1 for one that does not follow."""
        return pd.Index(self.facts.keys).get_indexer(pd.Index(triples.keys))


def derivations(theory: Theory, evidence: Facts, closure: Closure, caps: Reasoning) -> Derivations:
    """Of what the closure proves about the data's own labels, apart from the evidence itself."""
    proven = closure.proven(evidence.vocabulary)
    facts = proven[~proven.among(evidence)]
    program = Program(theory.monotone() if closure.by_worlds else theory, evidence)
    definite = deriving_rules(program)
    concluding = [rule for rule in definite if _concludes_data(rule, evidence)]
    rules = list(dict.fromkeys([*concluding, *feeding(definite, concluding)]))
    rows, depths, numbers = np.zeros((3, 0), dtype=np.int64)
    if len(facts) and rules:
        table = _first_derivations(program, rules, evidence, caps)
        rows = pd.Index(facts.keys).get_indexer(pd.Index(Triples(evidence.vocabulary, table[:, :3]).keys))
        depths, numbers = table[rows >= 0, 3:].T
        rows = rows[rows >= 0]
    depth_of = np.zeros(len(facts), dtype=np.int64)
    depth_of[rows] = depths
    unproved = np.flatnonzero(depth_of == 0)
    cells = np.append(rows, unproved), np.append(numbers, np.full(len(unproved), len(concluding)))
    by = sparse.csr_array((np.ones(len(cells[0]), dtype=bool), cells), (len(facts), len(concluding) + 1))
    return Derivations(facts, depth_of, concluding, evidence, by)


def _first_derivations(program: Program, rules: list[Rule], evidence: Facts, caps: Reasoning) -> Ids:
    """Rows of subject, relation, object, depth and rule."""
    theory, table = _LATEST.get(evidence, (None, None))
    if table is None or theory != program.theory:
        entities, relations, _ = evidence.vocabulary.axes
        problem = problem_of(program, rules, evidence, [], caps, "in rounds")
        found = capped(partial(first_derivations, problem, list(map(to_term, relations))), caps)
        table = np.frombuffer(found, dtype=np.int64).reshape(-1, 5)
        table = table[(table[:, [0, 2]] < len(entities)).all(axis=1)]
        _LATEST[evidence] = program.theory, table
    return table


def _concludes_data(rule: Rule, evidence: Facts) -> bool:
    head = rule.defines[0]
    return head.is_fact and head.true and (head.relation is None or head.relation in evidence.vocabulary.relations)
