"""Triples and labelled facts, as integer ids over a vocabulary of exact text labels."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]

COLUMNS = ["subject", "relation", "object"]


def distinct(values: Ids) -> Ids:
    """Sorted. On large arrays, `np.unique` takes many times as long, since it hashes them first."""
    ordered = np.sort(values, axis=None)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])


def is_among(values: Ids, others: Ids) -> Mask:
    """By sorting, since a hash table of millions misses the processor's cache at every step."""
    return is_among_sorted(values, np.sort(others) if len(values) else others[:0])


def is_among_sorted(values: Ids, others: Ids) -> Mask:
    """Its time hardly depends on how many `others` there are."""
    found = np.zeros(len(values), dtype=bool)
    if len(values) and len(others):
        order = np.argsort(values)
        found[order] = others.take(others.searchsorted(values[order]), mode="clip") == values[order]
    return found


def _ascends(values: Ids) -> bool:
    return bool((values[1:] > values[:-1]).all())


def _labels(*columns: pd.Series | pd.Index) -> pd.Index:
    found = pc.unique(pa.chunked_array([as_text(column) for column in columns]))
    labels: list[str] = found.sort().to_pylist()
    return pd.Index(labels, dtype=object)


def as_text(column: pd.Series | pd.Index) -> pa.Array:
    text = pa.array(column, pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Entity and relation labels. They are sorted, so that ids do not depend on the order of a file."""

    entities: pd.Index
    relations: pd.Index

    @classmethod
    def of(cls, *frames: pd.DataFrame) -> Self:
        entities = (frame[end] for frame in frames for end in ("subject", "object"))
        return cls(_labels(*entities), _labels(*(frame["relation"] for frame in frames)))

    def including(self, entities: Iterable[str] = (), relations: Iterable[str] = ()) -> Self:
        given = (pd.Index(list(entities), dtype=object), pd.Index(list(relations), dtype=object))
        added = [labels[axis.get_indexer(labels) < 0] for axis, labels in zip(self.axes, given, strict=False)]
        if not any(map(len, added)):
            return self
        return type(self)(_labels(self.entities, added[0]), _labels(self.relations, added[1]))

    def with_relations_of(self, other: "Vocabulary") -> "Vocabulary":
        return self if self.relations.equals(other.relations) else Vocabulary(self.entities, other.relations)

    @property
    def axes(self) -> tuple[pd.Index, pd.Index, pd.Index]:
        return self.entities, self.relations, self.entities

    @lru_cache(maxsize=1)  # noqa: B019 - ranking asks again for every chunk
    def ids_in(self, other: "Vocabulary") -> tuple[Ids, Ids]:
        """The id in `other` of each entity and of each relation; -1 where it lacks the label."""
        return other.entities.get_indexer(self.entities), other.relations.get_indexer(self.relations)

    def encode(self, frame: pd.DataFrame) -> Ids:
        """The ids of a frame's triples, (n, 3); -1 stands for an unknown label."""
        axes = zip(COLUMNS, self._as_text, strict=True)
        columns = [pc.index_in(as_text(frame[name]), labels).fill_null(-1) for name, labels in axes]
        return np.stack(columns, axis=1).astype(np.int64)

    def decode(self, ids: Ids) -> pd.DataFrame:
        axes = zip(COLUMNS, self._as_text, ids.T, strict=True)
        return pd.DataFrame({name: labels.take(column).to_pandas() for name, labels, column in axes})

    @cached_property
    def hashes(self) -> list[NDArray[np.uint64]]:
        return [pd.util.hash_array(labels.to_numpy(), categorize=False) for labels in self.axes[:2]]

    @cached_property
    def _as_text(self) -> tuple[pa.Array, pa.Array, pa.Array]:
        entities = as_text(self.entities)
        return entities, as_text(self.relations), entities


@dataclass(frozen=True, eq=False)
class Triples:
    """Statements without their truth. Predictors get these, so they cannot see a test label.

    Nothing writes to the arrays, so a step that would change nothing makes no copy. A large graph needs that memory.
    """

    vocabulary: Vocabulary
    ids: Ids  # (n, 3): subject, relation, object

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def subjects(self) -> Ids:
        return self.ids[:, 0]

    @property
    def relations(self) -> Ids:
        return self.ids[:, 1]

    @property
    def objects(self) -> Ids:
        return self.ids[:, 2]

    @cached_property
    def keys(self) -> Ids:
        """One integer per triple, ordered by relation, subject and object."""
        size = len(self.vocabulary.entities)
        return (self.relations * size + self.subjects) * size + self.objects

    def hashes(self, seed: int = 0) -> NDArray[np.uint64]:
        """Of the labels alone, so that a triple has the same one in every data set and every process."""
        entities, relations = self.vocabulary.hashes
        mixed = entities[self.subjects] + np.uint64(seed)
        for more in (relations[self.relations], entities[self.objects]):
            mixed = pd.util.hash_array(mixed) + more
        return np.asarray(pd.util.hash_array(mixed))

    def among(self, other: "Triples") -> Mask:
        """Which of these are in `other`, which has the same vocabulary."""
        return is_among(self.keys, other.keys)

    def with_entity_outside(self, other: "Triples") -> Mask:
        """Which of these name an entity that `other` does not."""
        return np.asarray(~np.isin(self.ids[:, ::2], other.ids[:, ::2]).all(axis=1))

    def __getitem__(self, rows: Any) -> Self:
        is_mask = isinstance(rows, np.ndarray) and rows.dtype == bool and rows.shape == (len(self),)
        return self if is_mask and rows.all() else self._taken(rows)

    def _taken(self, rows: Any) -> Self:
        return replace(self, ids=self.ids[rows])

    def over(self, vocabulary: Vocabulary) -> Self:
        """The same triples in another vocabulary, matched by label; -1 stands for a label that it lacks."""
        if vocabulary is self.vocabulary:
            return self
        entities, relations = self.vocabulary.ids_in(vocabulary)
        ids = np.stack([entities[self.subjects], relations[self.relations], entities[self.objects]], axis=1)
        return replace(self, vocabulary=vocabulary, ids=ids)

    def within(self, vocabulary: Vocabulary) -> Self:
        """Those whose labels another vocabulary has, in its ids."""
        translated = self.over(vocabulary)
        return translated[(translated.ids >= 0).all(axis=1)]

    def asking_for(self, side: Literal["head", "tail"]) -> Self:
        """With that end in the place of the object, so that the answers to one query have adjacent keys."""
        return self if side == "tail" else replace(self, ids=self.ids[:, ::-1])

    def both_ways(self) -> Ids:
        """The ids, and then the same read backwards, where r + relations is the reciprocal of r."""
        return np.concatenate([self.ids, self.ids[:, ::-1] + [0, len(self.vocabulary.relations), 0]])

    def frame(self) -> pd.DataFrame:
        return self.vocabulary.decode(self.ids)


@dataclass(frozen=True, eq=False)
class Facts(Triples):
    """Triples observed to be true or false. A triple that is absent is neither."""

    labels: Mask

    @classmethod
    def of(cls, frame: pd.DataFrame, vocabulary: Vocabulary | None = None) -> Self:
        vocabulary = vocabulary or Vocabulary.of(frame)
        return cls(vocabulary, vocabulary.encode(frame), frame["label"].to_numpy(dtype=bool))

    @classmethod
    def join(cls, parts: Sequence["Facts"]) -> Self:
        ids, labels = np.concatenate([p.ids for p in parts]), np.concatenate([p.labels for p in parts])
        return cls(parts[0].vocabulary, ids, labels)

    @property
    def triples(self) -> Triples:
        return Triples(self.vocabulary, self.ids)

    @property
    def has_false(self) -> bool:
        return not self.labels.all()

    def _taken(self, rows: Any) -> Self:
        return replace(self, ids=self.ids[rows], labels=self.labels[rows])

    def sorted(self) -> Self:
        keys = 2 * self.keys + self.labels
        return self if _ascends(keys) else self[np.argsort(keys)]

    def distinct(self) -> Self:
        """Sorted, and each labelled fact once."""
        keys = 2 * self.keys + self.labels
        return self if _ascends(keys) else self[np.unique(keys, return_index=True)[1]]

    def frame(self) -> pd.DataFrame:
        return super().frame().assign(label=self.labels)

    def digest(self) -> str:
        """A SHA-256 of the labelled facts and their vocabulary, whatever their order."""
        ordered = self.sorted()
        names = json.dumps([list(self.vocabulary.entities), list(self.vocabulary.relations)]).encode()
        return hashlib.sha256(names + ordered.keys.astype("<i8").tobytes() + ordered.labels.tobytes()).hexdigest()
