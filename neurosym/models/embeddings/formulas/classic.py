"""The six models of Trouillon et al., Table 1."""

from torch import Tensor

from neurosym.models.embeddings.geometry import dot, transform, trilinear
from neurosym.models.embeddings.model import Distance, Model, PerEntity, PerPair, PerRelation, Rows, Tables


class CP(Model):
    """Separate vectors for an entity as subject and as object (Hitchcock, 1927)."""

    @property
    def trilinear(self) -> bool:
        return type(self).score is CP.score

    def tables(self, rank: int) -> Tables:
        return {"u": PerEntity(rank), "v": PerEntity(rank), "w": PerRelation(rank)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return trilinear(s.u, r.w, o.v)


class Rescal(Model):
    """A matrix per relation (Nickel et al., 2011)."""

    default_rank = 10
    has_matrices = True

    def tables(self, rank: int) -> Tables:
        return {"e": PerEntity(rank), "w": PerRelation(rank, rank)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return dot(transform(s.e, r.w), o.e)


class TransE(Distance):
    """A relation translates its subject to near its object (Bordes et al., 2013)."""

    self_adversarial = False
    sharpness = 6.0

    def tables(self, rank: int) -> Tables:
        return {"e": PerEntity(rank, unit_norm=True), "w": PerRelation(rank)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return -self.distance(s.e + r.w, o.e)


class F(Model):
    """A vector per pair of entities (Riedel et al., 2013)."""

    def tables(self, rank: int) -> Tables:
        return {"pair": PerPair(rank), "w": PerRelation(rank)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return dot(r.w, o.pair)


class DistMult(Model):
    """Trilinear product of subject, relation and object (Yang et al., 2015)."""

    @property
    def trilinear(self) -> bool:
        return type(self).score is DistMult.score

    def tables(self, rank: int) -> Tables:
        return {"e": PerEntity(rank), "w": PerRelation(rank)}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return trilinear(s.e, r.w, o.e)


class ComplEx(DistMult):
    """DistMult over complex numbers, with the object conjugated (Trouillon et al., 2016)."""

    def tables(self, rank: int) -> Tables:
        return {"e": PerEntity(rank, complex=True), "w": PerRelation(rank, complex=True)}
