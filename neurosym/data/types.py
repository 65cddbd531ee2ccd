"""The types of entities, and the types that each relation takes."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.data.facts import Facts, Ids, Mask, Triples, Vocabulary
from neurosym.data.formats.names import frame_types, listed_types, read_types
from neurosym.errors import UserError
from neurosym.storage.files import PathLike

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_NONE = np.empty(0, dtype=np.int64)

Pairs = tuple[tuple[str, str], ...]
Side = Literal["head", "tail"]
TypeSource = PathLike | pd.DataFrame | Mapping[Any, Any]


@dataclass(frozen=True)
class Types:
    """An entity may have any number of types."""

    pairs: Pairs = field(default=(), repr=False)
    """Entity and type, sorted."""
    relation: str | None = None
    """The relation whose facts give the types. Those are split like any others, so a held-out type stays hidden."""

    @classmethod
    def of(cls, source: TypeSource, entities: Collection[str]) -> Self:
        """Those that a file, a frame or a dictionary gives to these entities."""
        entities = set(entities)
        if isinstance(source, pd.DataFrame):
            name, pairs = "the types", frame_types(source, entities)
        elif isinstance(source, Mapping):
            name, pairs = "the types", listed_types(source)
        elif isinstance(source, str | os.PathLike):
            name, pairs = str(source), read_types(Path(source), entities)
        else:
            raise UserError(f"a {type(source).__name__} cannot be read as types. Give a path, a frame or a dictionary.")
        if not (kept := {(entity, kind) for entity, kind in pairs if kind and entity in entities}):
            raise UserError(
                f"{name}: no entity of the data gets a type. A row needs an entity's id, as the data spells it, "
                "and then its type."
            )
        return cls(tuple(sorted(kept)))

    @classmethod
    def in_rdf(cls, vocabulary: Vocabulary) -> Self | None:
        return cls(relation=RDF_TYPE) if RDF_TYPE in vocabulary.relations else None

    def frame(self, facts: Facts) -> pd.DataFrame:
        """The columns `entity` and `type`, as far as they are known from these facts."""
        pairs = list(self.pairs)
        if self.relation:
            is_typing = facts.relations == facts.vocabulary.relations.get_indexer(pd.Index([self.relation]))[0]
            stated = facts[is_typing & facts.labels].frame()
            pairs += zip(stated["subject"], stated["object"], strict=True)
        return pd.DataFrame(pairs, columns=["entity", "type"], dtype=object)


@dataclass(frozen=True)
class Axioms:
    """What the rules declare about types."""

    domains: Pairs = ()
    """Relation and type."""
    ranges: Pairs = ()
    subclasses: Pairs = ()
    """A type and the type above it."""

    def above(self, types: Iterable[str]) -> dict[str, set[str]]:
        """For each of these, itself and all the types that contain it."""
        parents, found = defaultdict(set), {}
        for child, parent in self.subclasses:
            parents[child].add(parent)
        for start in types:
            found[start], newest = {start}, {start}
            while newest := {parent for child in newest for parent in parents[child]} - found[start]:
                found[start] |= newest
        return found


@dataclass(frozen=True, eq=False)
class Signatures:
    """Each relation's domain and range. An entity without a type fits everywhere, since nothing speaks against it."""

    vocabulary: Vocabulary
    names: pd.Index
    members: sparse.csc_array
    """(entities, types)."""
    typed: Mask
    declared: Mapping[tuple[int, Side], Ids]
    """By relation and side, the types that an entity must all have."""
    inferred: Mapping[tuple[int, Side], Ids]
    """Elsewhere, the types of which it must have one."""

    @classmethod
    def of(cls, types: Types, train: Facts, axioms: Axioms = Axioms()) -> Self:
        """From the axioms, as `Theory.axioms` holds them. Where they name no type that an entity has, from train."""
        vocabulary = train.vocabulary
        names, members = _members(types.frame(train), vocabulary, axioms)
        typed = np.asarray(members.sum(axis=1) > 0)
        declared: dict[tuple[int, Side], Ids] = {}
        inferred: dict[tuple[int, Side], Ids] = {}
        sides: dict[Side, tuple[Pairs, int]] = {"head": (axioms.domains, 0), "tail": (axioms.ranges, 2)}
        true, by_entity, sizes = train[train.labels], members.tocsr(), members.sum(axis=0)
        for side, (stated, column) in sides.items():
            for name, kind in stated:
                if name in vocabulary.relations and kind in names:
                    key = (int(vocabulary.relations.get_indexer(pd.Index([name]))[0]), side)
                    declared[key] = np.append(names.get_indexer(pd.Index([kind])), declared.get(key, _NONE))
            for relation, seen in pd.Series(true.ids[:, column]).groupby(true.relations).unique().items():
                key = (int(relation), side)  # type: ignore[call-overload]
                if key not in declared and typed[seen].any():
                    inferred[key] = _cover(by_entity[seen[typed[seen]]], sizes, int(typed.sum()))
        return cls(vocabulary, names, members, typed, declared, inferred)

    def candidates(self, relation: int | str, side: Side) -> Mask:
        """Which entities may be the relation's subject (`head`) or its object (`tail`)."""
        if isinstance(relation, str):
            relation = int(self.vocabulary.relations.get_indexer(pd.Index([relation]))[0])
        if (key := (relation, side)) in self.declared:
            has_types = self.members[:, self.declared[key]].sum(axis=1) == len(self.declared[key])
        elif key in self.inferred:
            has_types = self.members[:, self.inferred[key]].sum(axis=1) > 0
        else:
            has_types = self.typed
        return np.asarray(has_types | ~self.typed)

    def fits(self, triples: Triples) -> Mask:
        """Which of these have a subject and an object of the right type."""
        triples, fitting = triples.over(self.vocabulary), np.ones(len(triples), dtype=bool)
        for relation, rows in pd.Series(triples.relations).groupby(triples.relations).indices.items():
            heads, tails = (self.candidates(int(relation), side) for side in ("head", "tail"))  # type: ignore
            subjects, objects = triples.subjects[rows], triples.objects[rows]
            fitting[rows] = (heads[subjects] | (subjects < 0)) & (tails[objects] | (objects < 0))
        return fitting

    def described(self, relation: int, side: Side) -> str:
        if (key := (relation, side)) in self.declared:
            return f"{' and '.join(self.names[self.declared[key]])} (declared)"
        return " or ".join(self.names[self.inferred[key]]) if key in self.inferred else "any"


def _members(types: pd.DataFrame, vocabulary: Vocabulary, axioms: Axioms) -> tuple[pd.Index, sparse.csc_array]:
    types = types[types["entity"].isin(vocabulary.entities)]
    above = {kind: sorted(kinds) for kind, kinds in axioms.above(types["type"].unique()).items()}
    types = types.assign(type=types["type"].map(above)).explode("type").drop_duplicates()
    columns, names = pd.factorize(types["type"], sort=True)
    cells = (vocabulary.entities.get_indexer(pd.Index(types["entity"])), columns)
    shape = (len(vocabulary.entities), len(names))
    return pd.Index(names, dtype=object), sparse.csc_array((np.ones(len(types), dtype=np.int64), cells), shape)


def _cover(seen: sparse.csr_array, sizes: Ids, typed: int) -> Ids:
    """Few types that cover the seen entities: greedily the one that most of them have, and of such the smallest.

    A type that every typed entity has, such as Thing, says nothing, and comes last.
    """
    chosen = []
    while seen.shape[0]:
        kinds, counts = np.unique(seen.indices, return_counts=True)
        best = kinds[np.lexsort((sizes[kinds], -counts, sizes[kinds] == typed))[0]]
        chosen.append(best)
        seen = seen[seen[:, [best]].sum(axis=1) == 0]
    return np.array(chosen, dtype=np.int64)
