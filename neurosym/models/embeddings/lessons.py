"""What rules add to training: facts beside the data, chains for a loss of their own, and a validation to match."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from neurosym.data.facts import Facts, Ids, Mask, Scores, Triples
from neurosym.evaluation.validation import Validation


@dataclass(frozen=True, eq=False)
class Chains:
    """Rules of the form head(X,Z) :- first(X,Y), second(Y,Z), in which a relation may be a reciprocal one."""

    heads: Ids
    firsts: Ids
    seconds: Ids
    confidence: Scores


@dataclass(frozen=True, eq=False)
class Lessons:
    facts: Facts
    """True and false ones, none of which is in train."""
    confidence: Scores
    chains: Chains
    is_withheld: Callable[[Triples], Mask]
    """Which triples must not be taught, whatever follows."""
    validation: Callable[[int], Validation]
    """From the most facts that it may rank."""

    def drawn(self, most: int, random: np.random.Generator, label: bool | None = None) -> Ids:
        """Some rows: of the facts with this label, or of all."""
        rows = np.arange(len(self.facts)) if label is None else np.flatnonzero(self.facts.labels == label)
        return random.choice(rows, min(most, len(rows)), replace=False)


@dataclass(frozen=True, eq=False)
class Shield:
    """Keeps true facts from being drawn as negatives, in each relation of which some are taught."""

    train: Facts
    taught: Facts

    @cached_property
    def _answers(self) -> tuple[Ids, Any]:
        """The queries that have any, sorted, and a row of answers for each. One more row is empty."""
        taught, size = self.taught[self.taught.labels], len(self.train.vocabulary.entities)
        observed = self.train[self.train.labels & np.isin(self.train.relations, taught.relations)]
        subjects, relations, objects = Facts.join([observed, taught]).both_ways().T
        queries, rows = np.unique(relations * size + subjects, return_inverse=True)
        return queries, sparse.csr_array((np.ones(len(rows), dtype=bool), (rows, objects)), (len(queries) + 1, size))

    def covers(self, examples: Ids, candidates: Ids) -> tuple[Ids, Ids, Ids]:
        """The run and place of an example, and the place of a candidate that answers it but is not its object."""
        (queries, answers), length = self._answers, examples.shape[1]
        keys = examples[..., 1] * answers.shape[1] + examples[..., 0]
        rows = queries.searchsorted(keys)
        rows[np.append(queries, -1)[rows] != keys] = len(queries)
        pairs = []
        for of_run, among in zip(rows, candidates, strict=True):
            distinct, places = np.unique(of_run, return_inverse=True)
            pairs.append(answers[distinct][:, among][places])
        found = sparse.vstack(pairs).tocoo()
        run, place = np.divmod(found.row.astype(np.int64), length)
        is_other = candidates[run, found.col] != examples[run, place, 2]
        return run[is_other], place[is_other], found.col[is_other].astype(np.int64)
