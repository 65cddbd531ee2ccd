"""Models that mix maps of the plane by attention: ALMP with its variants, and AttE."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor

from neurosym.models.embeddings.geometry import attention, mix, project, real, reflect, rotate, squared_distance
from neurosym.models.embeddings.model import ANGLE, HALF, ZERO, Model, PerEntity, PerRelation, Rows, Tables


class Attentive(Model):
    """Equation 8: the biases, less the squared distance from the translated subject to the object."""

    maps: ClassVar[tuple[str, ...]]
    attends_elementwise: ClassVar[bool] = False
    translates: ClassVar[bool] = True
    self_adversarial = True

    def tables(self, rank: int) -> Tables:
        tables = {"e": PerEntity(rank, complex=True), "bias": PerEntity(2, start=ZERO)}
        angles = {name: PerRelation(rank, start=ANGLE) for name in self.maps}
        translation = {"translation": PerRelation(2 * rank, pace=0.2)} if self.translates else {}
        return {**tables, **angles, **translation, "query": PerRelation(2 * rank, start=(0, 1))}

    @abstractmethod
    def subjects(self, s: Rows, r: Rows) -> list[Tensor]:
        """The subject under each map."""

    def target(self, r: Rows, o: Rows) -> Tensor:
        return real(o.e)

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        source = self.mix(r, self.subjects(s, r))
        source = source + r.translation if self.translates else source
        return s.bias[..., 0] + o.bias[..., 1] - squared_distance(source, self.target(r, o))

    def shape_start(self, weights: Mapping[str, Tensor]) -> None:
        """The rotation is near the identity."""
        weights["rotation"].mul_(0.03)

    def mix(self, r: Rows, mapped: list[Tensor]) -> Tensor:
        return mix(r.query, [real(each) for each in mapped], self.attends_elementwise)

    def shares(self, s: Rows, r: Rows) -> Tensor:
        """The subject's attention to each map, averaged over the dimensions: (..., maps)."""
        weights = attention(r.query, [real(each) for each in self.subjects(s, r)], self.attends_elementwise)
        return torch.stack([weight.mean(-1) for weight in weights], dim=-1)


class AttE(Attentive):
    """Reflection and rotation of the subject, with one weight each (Chami et al., 2020)."""

    maps = ("reflection", "rotation")

    def subjects(self, s: Rows, r: Rows) -> list[Tensor]:
        return [reflect(s.e, r.reflection), rotate(s.e, r.rotation)]


class ALMP(Attentive):
    """Reflection, rotation and projection, with a weight for each dimension. The object is projected too."""

    maps = ("reflection", "rotation", "projection")
    attends_elementwise = True
    transforms_object = True

    def tables(self, rank: int) -> Tables:
        return {**super().tables(rank), "kept": PerRelation(rank, 2, start=HALF, binary=True, pace=0.1)}

    def shape_start(self, weights: Mapping[str, Tensor]) -> None:
        """The projection keeps everything."""
        super().shape_start(weights)
        weights["kept"].fill_(1)

    def copies(self, entity: Rows) -> list[Tensor]:
        """What each map is applied to."""
        return [entity.e] * 3

    def subjects(self, s: Rows, r: Rows) -> list[Tensor]:
        first, second, third = self.copies(s)
        return [reflect(first, r.reflection), rotate(second, r.rotation), project(third, r.projection, r.kept)]

    def target(self, r: Rows, o: Rows) -> Tensor:
        first, second, third = self.copies(o)
        return self.mix(r, [first, second, project(third, r.projection, r.kept)])


class ALMPScalar(ALMP):
    """ALMP*: one weight for each map."""

    attends_elementwise = False


class ALMPNoTranslation(ALMP):
    """ALMP⁻."""

    translates = False


class DLMP(ALMP):
    """Each map has its own entity table."""

    def tables(self, rank: int) -> Tables:
        return {**super().tables(rank), "e": PerEntity(3, rank, complex=True)}

    def copies(self, entity: Rows) -> list[Tensor]:
        return list(entity.e.unbind(-2))
