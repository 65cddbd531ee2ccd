"""The other baselines of the ALMP paper. A margin lets a distance say true or false; it changes no rank."""

from collections.abc import Mapping

import torch
from torch import Tensor

from neurosym.models.embeddings.geometry import box, box_distance, dot, project, rotate, transform
from neurosym.models.embeddings.model import (
    ANGLE,
    HALF,
    ZERO,
    Distance,
    Global,
    Model,
    PerEntity,
    PerRelation,
    Rows,
    Tables,
)

_MARGIN = {"margin": Global(1, start=ZERO)}


class RotatE(Distance):
    """A relation rotates its subject to near its object (Sun et al., 2019)."""

    def tables(self, rank: int) -> Tables:
        return {"e": PerEntity(rank, complex=True), "rotation": PerRelation(rank, start=ANGLE), **_MARGIN}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return r.margin[..., 0] - self.distance(rotate(s.e, r.rotation), o.e)

    def shape_start(self, weights: Mapping[str, Tensor]) -> None:
        """Half of the angles are near 0, so that entities which start near each other can stay so."""
        weights["rotation"][..., : weights["rotation"].shape[-1] // 2] *= 0.03


class RotPro(RotatE):
    """RotatE between projections of both entities (Song et al., 2021)."""

    transforms_object = True
    sharpness = 3.0

    def tables(self, rank: int) -> Tables:
        kept = PerRelation(rank, 2, start=HALF, binary=True, pace=0.05)
        return {**super().tables(rank), "projection": PerRelation(rank, start=ANGLE), "kept": kept}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        source, target = (Rows(e=project(entity.e, r.projection, r.kept)) for entity in (s, o))
        return super().score(source, r, target)


class PairRE(Distance):
    """A relation scales each of its unit-norm entities by a vector of its own (Chao et al., 2021)."""

    transforms_object = True
    sharpness = 4.0

    def tables(self, rank: int) -> Tables:
        scales = {end: PerRelation(rank, start=(0, 1)) for end in ("of_subject", "of_object")}
        return {"e": PerEntity(rank, unit_norm=True), **scales, **_MARGIN}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        return r.margin[..., 0] - self.distance(s.e * r.of_subject, o.e * r.of_object)

    def shape_start(self, weights: Mapping[str, Tensor]) -> None:
        """Every relation is near the identity."""
        for end in ("of_subject", "of_object"):
            weights[end].mul_(0.1).add_(1)


class BoxE(Model):
    """Each entity, bumped by the other, should lie in the relation's box for its end (Abboud et al., 2020)."""

    default_rank = 16
    penalised = False
    elementwise = True
    compiled = True
    self_adversarial = True
    sharpness = 7.0

    def tables(self, rank: int) -> Tables:
        boxes = {"centre": PerRelation(2, rank), "shape": PerRelation(2, rank, start=(1, 0.1))}
        return {"e": PerEntity(rank), "bump": PerEntity(rank), **boxes, "size": PerRelation(2, 1), **_MARGIN}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        lows, highs = (corners.unbind(-2) for corners in box(r.centre, r.shape, r.size))
        of_subject, of_object = map(box_distance, (s.e, o.e), (o.bump, s.bump), lows, highs)
        return r.margin[..., 0] - of_subject - of_object


class TuckER(Model):
    """RESCAL whose matrices are mixed from a shared core (Balažević et al., 2019)."""

    default_rank = 16
    has_matrices = True

    def tables(self, rank: int) -> Tables:
        core = Global(rank, rank * rank, start=(0, 1 / rank**0.5))
        paired = rank % 2 == 0
        return {"e": PerEntity(rank, paired=paired), "w": PerRelation(rank, paired=paired), "core": core}

    def score(self, s: Rows, r: Rows, o: Rows) -> Tensor:
        matrices = transform(r.w, r.core).reshape(*r.w.shape, -1)
        return dot(transform(s.e, matrices), o.e)

    def shape_start(self, weights: Mapping[str, Tensor]) -> None:
        """Near the core that makes it ComplEx (section 5.2 of its paper). A random one takes hundreds of epochs."""
        rank = weights["w"].shape[-1]
        core, real = weights["core"].view(-1, rank, rank, rank).mul_(0.002), torch.arange(0, rank - 1, 2)
        for w, s, o, sign in ((0, 0, 0, 1), (0, 1, 1, 1), (1, 0, 1, 1), (1, 1, 0, -1)):
            core[:, real + w, real + s, real + o] += sign
