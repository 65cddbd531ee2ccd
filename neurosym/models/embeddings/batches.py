"""Examples in runs, each with the candidates that its examples share.

A run's objects are candidates, and so is a near rival of each example: its subject, or a neighbour of that. Entities
drawn uniformly make up the number. Each candidate stands for 1 / the chance that it was included, so that a sum over
them estimates the sum over all entities.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts, Ids, Scores
from neurosym.data.groups import members
from neurosym.models.embeddings.neighbours import Neighbours
from neurosym.models.embeddings.recipes import Recipe

OWN_SHARE = 0.75  # of a run's candidates, at most, are its own objects and near rivals
_PADDING = -1


@dataclass(frozen=True, eq=False)
class Batch:
    examples: Ids
    """(runs, run length, 3)."""
    rows: Ids
    """(runs, run length): the fact that each example reads forwards or backwards."""
    signs: Ids
    """1 for a true fact, -1 for a false one, and 0 where a run is padded."""
    candidates: Ids
    """(runs, candidates), distinct within a run."""
    log_weights: Scores
    """The log of how many entities each candidate stands for."""
    places: Ids
    """(runs, run length, 2): where each example's object and near rival are among the candidates."""


@dataclass(frozen=True, eq=False)
class Batches:
    """Example 2n is fact n, and example 2n + 1 is that fact read backwards."""

    facts: Facts
    recipe: Recipe

    @cached_property
    def _entities(self) -> int:
        return len(self.facts.vocabulary.entities)

    @cached_property
    def _width(self) -> int:
        """How many candidates a run has."""
        return min(max(self.recipe.negatives or self._entities, 3), self._entities)

    @cached_property
    def _pools(self) -> Ids:
        """A run is drawn from the facts of one relation, or else from all."""
        return self.facts.relations if self.recipe.by_relation else np.broadcast_to(0, len(self.facts))

    @cached_property
    def _degrees_by_relation(self) -> "pd.Series[int]":
        """By relation × entities + entity."""
        keys = self._pools[:, None] * self._entities + self.facts.ids[:, ::2]
        degrees = pd.Series(keys.ravel()).value_counts(sort=False)
        # In pandas 2, a look-up fails while another thread's first one is still building the hash table.
        degrees.get(-1)
        return degrees

    @cached_property
    def _pool_sizes(self) -> Ids:
        return np.bincount(self._pools)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.facts)

    @cached_property
    def _spare(self) -> Ids:
        """Every entity. Any stretch of this order is a uniform sample."""
        return np.random.default_rng(0).permutation(self._entities)

    def shuffled(self, random: np.random.Generator, shards: int = 1) -> list[list[Ids]]:
        """For each step of an epoch, the runs of each shard."""
        runs = self._runs(random)
        per_shard = max(self.recipe.batch // (shards * runs.shape[1]), 1)
        pieces = np.split(runs, range(per_shard, len(runs), per_shard))
        return [pieces[first : first + shards] for first in range(0, len(pieces), shards)]

    def _runs(self, random: np.random.Generator) -> Ids:
        """The numbers of the examples. The last run of a pool is padded."""
        order = random.permutation(2 * len(self.facts))
        length = min(self.recipe.run_length, len(order))
        if self._width < self._entities:
            length = min(length, int(OWN_SHARE * self._width / 2))
        pools = [order]
        if self.recipe.by_relation:
            pools = [order[rows] for rows in members(2 * self._pools[order // 2] + order % 2) if len(rows)]
        padded = [np.pad(pool, (0, -len(pool) % length), constant_values=_PADDING) for pool in pools]
        return np.asarray(random.permutation(np.concatenate(padded).reshape(-1, length)))

    def batch(self, numbers: Ids, random: np.random.Generator) -> Batch:
        is_used = numbers != _PADDING
        rows, is_backward = np.divmod(np.where(is_used, numbers, numbers[:, :1]), 2)
        ids = self.facts.ids[rows]
        examples = np.where(is_backward[..., None], ids[..., ::-1], ids)
        examples[..., 1] += is_backward * len(self.facts.vocabulary.relations)
        width = self._width
        drawn = self._spare.take(random.integers(self._entities, size=(len(rows), 1)) + np.arange(width), mode="wrap")
        near = self._neighbours.rivals(examples, self.recipe.neighbours, random)
        candidates, places = _distinct(np.stack([examples[..., 2], near], axis=-1), drawn, self._entities)
        pools, own = self._pools[rows[:, :1]], places.max(axis=(1, 2))[:, None] + 1
        share = is_used.sum(axis=1, keepdims=True) / self._pool_sizes[pools]  # of the pool's facts
        in_no_example = (1 - share.clip(max=1)) ** self._occurrences(pools, candidates)
        not_drawn = (self._entities - width) / np.maximum(self._entities - own, 1)
        signs = np.where(self.facts.labels[rows], 1, -1) * is_used
        return Batch(examples, rows, signs, candidates, -np.log1p(-in_no_example * not_drawn), places)

    def _occurrences(self, pools: Ids, entities: Ids) -> Ids:
        if not self.recipe.by_relation:
            return self._neighbours.degrees[entities]
        keys = pd.Index((pools * self._entities + entities).ravel())
        return np.array(self._degrees_by_relation.reindex(keys, fill_value=0)).reshape(entities.shape)


def _distinct(own: Ids, drawn: Ids, entities: int) -> tuple[Ids, Ids]:
    """For each run, its own entities and then drawn ones, as many as `drawn` has; and the places of its own."""
    runs, width = drawn.shape
    keys = np.hstack([own.reshape(runs, -1), drawn]) + entities * np.arange(runs)[:, None]
    flat, distinct = pd.factorize(keys.ravel())  # in the order of their first appearance
    codes = flat.reshape(keys.shape)
    places: Ids = codes[:, : own[0].size] - codes[:, :1]
    return distinct[codes[:, :1] + np.arange(width)] % entities, places.reshape(own.shape)
