"""Path rules with their confidences, and how they are written in a rule file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from neurosym.data.facts import Ids, Mask, Scores, Vocabulary
from neurosym.mining.walks import CONSTANT, END, HEAD, LENGTH, NONE, OPEN, SELF, STEPS
from neurosym.rules.confidence import confidence
from neurosym.rules.importers.weighted import UNSTATED, with_weight
from neurosym.rules.syntax import fact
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

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.vocabulary, *(column[rows] for column in self._columns))

    @property
    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.rules, self.confidence, self.support, self.sampled

    @classmethod
    def join(cls, tables: Sequence[Self]) -> Self:
        return cls(tables[0].vocabulary, *map(np.concatenate, zip(*(each._columns for each in tables), strict=True)))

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

    def statements(self) -> Iterator[str]:
        """Each rule in clingo's syntax."""
        atom, entities = atom_writer(self.vocabulary), self.vocabulary.entities.tolist()
        for rule in self.rules.tolist():
            constant, steps = rule[CONSTANT], rule[STEPS : STEPS + rule[LENGTH]]
            path = ["X", *"ABCDEFGH"[: len(steps)]]
            if constant == NONE or rule[END] != OPEN:
                path[-1] = "Y" if constant == NONE else written(entities[rule[END]])
            opposite = "Y" if constant == NONE else "X" if constant == SELF else written(entities[constant])
            body = list(map(atom, path, steps, path[1:])) or ["entity(X)"]
            terms = list(dict.fromkeys([*path, opposite]))
            body += [" != ".join(terms)] if len(terms) == 2 else [f"#count{{{';'.join(terms)}}} = {len(terms)}"]
            yield f"{atom('X', rule[HEAD], opposite)} :- {', '.join(body[: len(body) - (len(terms) == 1)])}."

    def frame(self) -> pd.DataFrame:
        names = self.vocabulary.relations
        columns = {"relation": names[self.rules[:, HEAD] % len(names)], "rule": list(self.statements())}
        return pd.DataFrame(columns | {"confidence": self.confidence, "support": self.support, "sampled": self.sampled})

    def text(self) -> str:
        """A rule file, by relation, with the path rules before those with a constant."""
        relation = self.rules[:, HEAD] % len(self.vocabulary.relations)
        ordered = self[order := np.lexsort((self.rules[:, CONSTANT] != NONE, relation))]
        lines = map(with_weight, ordered.statements(), *(column.tolist() for column in ordered._columns[1:]))
        gaps = (np.diff(relation[order], prepend=-1) != 0).tolist()
        return _HEADER + "".join("\n" * gap + line for gap, line in zip(gaps, lines, strict=True))


def written(label: str) -> str:
    return label if is_integer(label) else quoted(label)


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
