"""The six models of Trouillon et al., Table 1."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from neurosym.latent.kernels import dot, l1_distance, l2_distance, transform
from neurosym.latent.model import Model, PerEntity, PerPair, PerRelation, Rows, Tables


class CP(Model):
    """Separate vectors for an entity as subject and as object (Hitchcock, 1927)."""

    def tables(self, rank: int) -> Tables:
        return {"u": PerEntity(rank), "v": PerEntity(rank), "w": PerRelation(rank)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return dot(s.u * r.w, o.v)


class Rescal(Model):
    """A matrix per relation (Nickel et al., 2011)."""

    default_rank = 10

    def tables(self, rank: int) -> Tables:
        return {"e": PerEntity(rank), "w": PerRelation(rank, rank)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return dot(transform(s.e, r.w), o.e)


@dataclass(frozen=True)
class TransE(Model):
    """A relation translates its subject to near its object (Bordes et al., 2013)."""

    norm: int = 2
    penalised = False

    @property
    def elementwise(self) -> bool:
        return self.norm == 1

    def variants(self) -> Sequence[Model]:
        return [TransE(norm=2), TransE(norm=1)]

    def tables(self, rank: int) -> Tables:
        return {"e": PerEntity(rank, unit_norm=True), "w": PerRelation(rank)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return -(l1_distance if self.norm == 1 else l2_distance)(s.e + r.w, o.e)


class F(Model):
    """A vector per pair of entities (Riedel et al., 2013)."""

    def tables(self, rank: int) -> Tables:
        return {"pair": PerPair(rank), "w": PerRelation(rank)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return dot(r.w, o.pair)


class DistMult(Model):
    """Trilinear product of subject, relation and object (Yang et al., 2015)."""

    def tables(self, rank: int) -> Tables:
        return {"e": PerEntity(rank), "w": PerRelation(rank)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return dot(s.e * r.w, o.e)


class ComplEx(DistMult):
    """DistMult over complex numbers, with the object conjugated (Trouillon et al., 2016)."""

    def tables(self, rank: int) -> Tables:
        return {"e": PerEntity(rank, complex=True), "w": PerRelation(rank, complex=True)}


MODELS: dict[str, Model] = {
    "cp": CP(),
    "rescal": Rescal(),
    "transe": TransE(),
    "f": F(),
    "distmult": DistMult(),
    "complex": ComplEx(),
}
