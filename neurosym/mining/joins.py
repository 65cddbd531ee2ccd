"""Many short rules applied at once, by joins of sorted arrays, so that nothing has to be compiled.

A rule is a row of a frame. Relation r + relations is r read backwards, and -1 stands for a part that it lacks:

    head(X,Y) :- first(X,A), second(A,Y).      or first(X,Y) alone
    head(X,constant) :- first(X,end).          or first(X,A), for any A
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.data.facts import Facts, Ids, Mask, Vocabulary
from neurosym.data.groups import spans
from neurosym.mining.table import atom_writer, written

PARTS = ["head", "first", "second", "constant", "end"]
LACKING = -1
_PATHS_AT_ONCE = 2_000_000


def short_rules(
    head: Any, first: Any, second: Any = LACKING, constant: Any = LACKING, end: Any = LACKING
) -> pd.DataFrame:
    """`loops` says whether a rule may relate an entity to itself."""
    columns = np.broadcast_arrays(head, first, second, constant, end)
    return pd.DataFrame(dict(zip(PARTS, columns, strict=True)), dtype=np.int64).assign(loops=False)


def within(budget: float, costs: Ids) -> Mask:
    """The cheapest, as far as the budget goes."""
    order, kept = np.argsort(costs, kind="stable"), np.zeros(len(costs), dtype=bool)
    kept[order] = costs[order].cumsum() <= budget
    return kept


def batches(costs: Ids) -> list[Ids]:
    """Row numbers, in pieces whose work fits in memory."""
    return np.split(np.arange(len(costs)), np.flatnonzero(np.diff(costs.cumsum() // _PATHS_AT_ONCE)) + 1)


@dataclass(frozen=True, eq=False)
class Steps:
    """True facts in both directions, sorted by directed relation, source and target."""

    vocabulary: Vocabulary
    runs: Ids  # directed relation * entities + source
    targets: Ids

    @classmethod
    def of(cls, facts: Facts) -> Self:
        size = len(facts.vocabulary.entities)
        sources, relations, targets = facts[facts.labels].both_ways().T
        return cls(facts.vocabulary, *np.divmod(np.sort((relations * size + sources) * size + targets), size))

    @property
    def size(self) -> int:
        return len(self.vocabulary.entities)

    def reverse(self, directed: Ids) -> Ids:
        relations = len(self.vocabulary.relations)
        return (directed + relations) % (2 * relations)

    def _range(self, directed: Ids, sources: Ids) -> tuple[Ids, Ids]:
        """The steps from each source, or from all where it is lacking."""
        low = directed * self.size + sources.clip(min=0)
        return self.runs.searchsorted(low), self.runs.searchsorted(low + np.where(sources < 0, self.size, 1))

    def _first_steps(self, rules: pd.DataFrame) -> tuple[Ids, Ids]:
        """They are read backwards, since a rule may name their end."""
        return self._range(self.reverse(rules["first"].to_numpy()), rules["end"].to_numpy())

    def paths(self, rules: pd.DataFrame) -> Ids:
        """How many ways there are to satisfy each body: the work of applying the rule, here and in clingo."""
        starts, stops = self._first_steps(rules)
        paths, is_long = stops - starts, rules["second"].to_numpy() >= 0
        if is_long.any():
            shape = (2 * len(self.vocabulary.relations), self.size)
            degrees = sparse.csr_array((np.ones(len(self.runs), np.int64), np.divmod(self.runs, self.size)), shape)
            first, second = rules.loc[is_long, ["first", "second"]].to_numpy().T
            arriving, row = np.unique(self.reverse(first), return_inverse=True)
            paths[is_long] = np.asarray((degrees[arriving] @ degrees.T).tocsr().sorted_indices()[row, second])
        return paths

    def derived(self, rules: pd.DataFrame) -> Iterator[tuple[Ids, Facts]]:
        """The distinct facts that each rule derives, with its position, in batches of whole rules."""
        for rows in batches(self.paths(rules)):
            numbers, facts = self._derived(rules.iloc[rows])
            yield rows[numbers], facts

    def _derived(self, rules: pd.DataFrame) -> tuple[Ids, Facts]:
        head, second, constant, loops = (rules[part].to_numpy() for part in ("head", "second", "constant", "loops"))
        rule, step = spans(*self._first_steps(rules))
        x, y = self.targets[step], np.where(constant[rule] >= 0, constant[rule], self.runs[step] % self.size)
        is_long = second[rule] >= 0
        before, step = spans(*self._range(second[rule[is_long]], y[is_long]))
        rule, x = (np.append(each[~is_long], each[is_long][before]) for each in (rule, x))
        y = np.append(y[~is_long], self.targets[step])
        keys = np.sort(((rule * self.size + x) * self.size + y)[(x != y) | loops[rule]])
        rule, x, y = np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], (len(rules) + 1, self.size, self.size))
        backwards, relation = np.divmod(head[rule], len(self.vocabulary.relations))
        ids = np.column_stack([np.where(backwards, y, x), relation, np.where(backwards, x, y)])
        return rule, Facts(self.vocabulary, ids, np.ones(len(ids), dtype=bool))


def statements(rules: pd.DataFrame, vocabulary: Vocabulary) -> list[str]:
    """Each rule in clingo's syntax."""
    atom = atom_writer(vocabulary)

    def statement(head: int, first: int, second: int, constant: int, end: int, loops: bool) -> str:
        other = written(vocabulary.entities[constant]) if constant >= 0 else "Y"
        if constant >= 0:
            body = [atom("X", first, written(vocabulary.entities[end]) if end >= 0 else "A")]
        else:
            body = [atom("X", first, "A"), atom("A", second, "Y")] if second >= 0 else [atom("X", first, "Y")]
        if not loops:
            body.append(f"X != {other}")
        return f"{atom('X', head, other)} :- {', '.join(body)}."

    return [statement(*row) for row in rules[[*PARTS, "loops"]].itertuples(index=False)]
