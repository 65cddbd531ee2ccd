"""Path rules with their confidences, and how they are written in a rule file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from neurosym.data.facts import Ids, Mask, Scores, Vocabulary
from neurosym.mining.walks import CONSTANT, END, HEAD, LENGTH, NONE, OPEN, SELF, STEPS
from neurosym.rules.confidence import confidence
from neurosym.rules.importers.naming import Names
from neurosym.rules.importers.weighted import with_weight
from neurosym.rules.syntax import UNSTATED, fact
from neurosym.rules.terms import is_integer, quoted, to_term

SMOOTHING = 5  # failures added to every rule's cases, so that 2 of 2 counts for less than 90 of 100
FEWEST_TO_ALLOW = 20  # cases. With fewer, the allowance would turn luck into certainty
_HEADER = """\
% Rules that `neurosym rules mine` found. Each holds only as often as its confidence says.
% #count{X;A;Y} = 3 says that the three are different entities.
"""


def trust(rate: Scores, support: Ids) -> Scores:
    """The confidence with a few failures added. Without a support, it stands as it is."""
    return np.where(support == UNSTATED, rate, rate * support / np.maximum(support + SMOOTHING * rate, 1e-9))


@dataclass(frozen=True, eq=False)
class RuleTable:
    vocabulary: Vocabulary
    rules: Ids
    confidence: Scores
    support: Ids
    sampled: Mask
    """Its figures are estimated from some of the subjects."""
    prior: Mask
    """It does not beat its constant's popularity. It helps to rank answers, but is no ground to deduce."""

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.vocabulary, *(column[rows] for column in self.columns.values()))

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {column.name: getattr(self, column.name) for column in fields(self)[1:]}

    @classmethod
    def join(cls, tables: Sequence[Self]) -> Self:
        columns = (np.concatenate([table.columns[name] for table in tables]) for name in tables[0].columns)
        return cls(tables[0].vocabulary, *columns)

    def over(self, vocabulary: Vocabulary) -> Self:
        """Those whose labels another vocabulary has, in its ids."""
        entities = Names(vocabulary.entities).ids(self.vocabulary.entities)
        relations = Names(vocabulary.relations).ids(self.vocabulary.relations)
        directed = np.append(relations, np.where(relations < 0, -1, relations + len(vocabulary.relations)))
        column, rules = np.arange(self.rules.shape[1]), self.rules.copy()
        is_entity = np.isin(column, (CONSTANT, END)) & (rules >= 0)
        is_relation = (column == HEAD) | ((column >= STEPS) & (column < STEPS + rules[:, [LENGTH]]))
        rules[is_entity] = entities[rules[is_entity]]
        rules[is_relation] = directed[rules[is_relation]]
        lacking = ((is_entity | is_relation) & (rules < 0)).any(axis=1)
        return replace(self, vocabulary=vocabulary, rules=rules)[~lacking]

    def best_first(self) -> Self:
        """Among equals the shorter, and then the one with fewer steps against the direction of its head."""
        relations, rules = len(self.vocabulary.relations), self.rules
        backwards = (rules[:, STEPS:] >= relations).sum(axis=1)
        return self[np.lexsort((backwards, rules[:, LENGTH], -trust(self.confidence, self.support)))]

    def allowing_for(self, visibility: Scores) -> Self:
        """With the confidences that the whole data would show, where each relation has only this share in train."""
        cases, relation = self.support / self.confidence, self.rules[:, HEAD] % len(visibility)
        allowed = confidence(self.support, cases, np.where(cases >= FEWEST_TO_ALLOW, visibility[relation], 1))
        return replace(self, confidence=allowed.round(4))

    def statements(self, brief: bool = False) -> Iterator[str]:
        """Each rule in clingo's syntax. A brief one does not say that its entities differ."""
        atom, entities = atom_writer(self.vocabulary), self.vocabulary.entities.to_numpy()
        for rule in self.rules.tolist():
            constant, steps = rule[CONSTANT], rule[STEPS : STEPS + rule[LENGTH]]
            path = ["X", *"ABCDEFGH"[: len(steps)]]
            if constant == NONE or rule[END] != OPEN:
                path[-1] = "Y" if constant == NONE else written(entities[rule[END]])
            opposite = "Y" if constant == NONE else "X" if constant == SELF else written(entities[constant])
            body = list(map(atom, path, steps, path[1:])) or ["entity(X)"]
            terms = list(dict.fromkeys([*path, opposite]))
            if len(terms) > 1 and not brief:
                body.append(" != ".join(terms) if len(terms) == 2 else f"#count{{{';'.join(terms)}}} = {len(terms)}")
            yield f"{atom('X', rule[HEAD], opposite)} :- {', '.join(body)}."

    def frame(self) -> pd.DataFrame:
        names = self.vocabulary.relations
        columns = {"relation": names[self.rules[:, HEAD] % len(names)], "rule": list(self.statements())}
        return pd.DataFrame(columns | {"confidence": self.confidence, "support": self.support, "sampled": self.sampled})

    def text(self) -> str:
        """A rule file, by relation, with the path rules before those with a constant."""
        relation = self.rules[:, HEAD] % len(self.vocabulary.relations)
        ordered = self[order := np.lexsort((self.rules[:, CONSTANT] != NONE, relation))]
        figures = (column.tolist() for column in (ordered.confidence, ordered.support, ordered.sampled))
        lines = list(map(with_weight, ordered.statements(), *figures))
        for first in np.flatnonzero(np.diff(relation[order], prepend=-1)):
            lines[first] = "\n" + lines[first]
        return _HEADER + "".join(lines)


def written(label: str) -> str:
    return label if is_integer(label) else quoted(label)


@lru_cache(maxsize=1)  # each reason of a list asks again
def atom_writer(vocabulary: Vocabulary) -> Callable[[str, int, str], str]:
    """Writes a step from one term to another along a directed relation."""
    names = [
        (str(fact("X", to_term(label), "Y")).startswith("fact(X,") or label == "fact", label)
        for label in vocabulary.relations
    ]
    parts = [("fact(", f",{written(label)},") if is_term else (f"{label}(", ",") for is_term, label in names]

    def atom(source: str, relation: int, target: str) -> str:
        opening, middle = parts[relation % len(parts)]
        subject, object_ = (source, target) if relation < len(parts) else (target, source)
        return f"{opening}{subject}{middle}{object_})"

    return atom
