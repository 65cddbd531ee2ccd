"""What Trouillon et al. propose in their section 6, each as one change to ComplEx."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from neurosym.models.embeddings.formulas.classic import ComplEx
from neurosym.models.embeddings.geometry import dot, l2_distance, transform
from neurosym.models.embeddings.model import Global, Model, PerEntity, PerPair, PerRelation, Rows, Tables


@dataclass(frozen=True)
class Banded(ComplEx):
    """A relation is a symmetric matrix with `bands` diagonals on each side of the main one, wrapped at the corners."""

    bands: int = 1

    def variants(self) -> Sequence[Model]:
        return [replace(self, bands=1), replace(self, bands=2)]

    def tables(self, rank: int) -> Tables:
        return {**super().tables(rank), "bands": PerRelation(self.bands, rank, complex=True)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        mapped = s.e * r.w
        for offset, band in enumerate(r.bands.unbind(-2), start=1):
            mapped = mapped + s.e.roll(-offset, -1) * band + s.e.roll(offset, -1) * band.roll(offset, -1)
        return dot(mapped, o.e)


class Combined(ComplEx):
    """The sum of ComplEx, TransE on the same entities, and F."""

    def tables(self, rank: int) -> Tables:
        pairs = {"pair": PerPair(4), "of_pair": PerRelation(4)}
        return {**super().tables(rank), "translation": PerRelation(rank, complex=True), **pairs}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return super().score(s, r, o) - l2_distance(s.e + r.translation, o.e) + dot(r.of_pair, o.pair)


class Nested(ComplEx):
    """Each entity is a real mixture of a few complex vectors that all entities share."""

    def tables(self, rank: int) -> Tables:
        inner = max(rank // 3, 2)
        basis = Global(inner, rank, complex=True, start=(0, 1 / inner**0.5))
        return {"mixture": PerEntity(inner), "basis": basis, "w": PerRelation(rank, complex=True)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        # The query is taken back into the small space, so that no candidate has to leave it.
        query = transform(s.mixture + 0j, r.basis) * r.w
        return dot(transform(query, r.basis.mH).real, o.mixture)


class Nuclear(ComplEx):
    """The penalty is on the singular values of the entity table, which draws all entities into one small subspace."""

    penalises_matrix = True


class Weighted(ComplEx):
    """A fact weighs less the more facts its relation has."""

    weighs_relations = True
