"""The state of the path model's training, from which it can be resumed."""

import copy
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from neurosym.evaluation.validation import DIVERGED, Quality
from neurosym.models.paths.network import Network
from neurosym.storage.arrays import Arrays


@dataclass(eq=False)
class Descent:
    network: Network
    average: Network
    best: Network
    optimiser: torch.optim.Optimizer
    quality: Quality = DIVERGED
    steps: int = 0
    checks: int = 0
    seconds: float = 0.0

    @classmethod
    def starting(cls, network: Network, decay: float) -> Self:
        average, best = (copy.deepcopy(network).requires_grad_(False) for _ in range(2))
        return cls(network, average, best, torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True))

    def step(self, shards: list[tuple[Tensor, ...]], rate: float, pace: float) -> None:
        """By the mean of the shards' gradients. The running average moves at this pace."""
        weights = list(self.network.parameters())
        for values, *gradients in zip(weights, *shards, strict=True):
            values.grad = sum(gradients[1:], gradients[0]) / len(gradients)
        torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
        for mean, latest in zip(self.average.parameters(), weights, strict=True):
            mean.lerp_(latest.detach(), pace if self.steps else 1.0)
        self.steps += 1

    def note(self, quality: Quality) -> None:
        """That of the running average."""
        if quality > self.quality:
            self.quality = quality
            self.best.load_state_dict(self.average.state_dict())

    @property
    def _networks(self) -> dict[str, Network]:
        return {"network": self.network, "average": self.average, "best": self.best}

    def packed(self) -> tuple[Arrays, object]:
        groups = {name: network.state_dict() for name, network in self._networks.items()}
        groups |= self.optimiser.state_dict()["state"]
        arrays = {f"{group}/{name}": w.numpy() for group, named in groups.items() for name, w in named.items()}
        return arrays, [self.quality, self.steps, self.checks, self.seconds]

    def unpack(self, arrays: Arrays, state: Any) -> None:
        quality, self.steps, self.checks, self.seconds = state
        self.quality, groups = tuple(quality), dict[str, dict[str, Tensor]]()
        for key, values in arrays.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = torch.tensor(values.reshape(()) if name == "step" else values)
        for name, network in self._networks.items():
            network.load_state_dict(groups.pop(name))
        moments = {int(number): each for number, each in groups.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
