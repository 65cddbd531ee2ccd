"""Training on true and false facts: logistic loss and an L2 penalty, with a replica for each λ."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from neurosym.data.facts import Facts
from neurosym.evaluation.precision import average_precision
from neurosym.latent.batches import Batch, blocks, listed
from neurosym.latent.embedding import Embedding
from neurosym.latent.model import Model
from neurosym.latent.optimisers import Optimiser
from neurosym.progress import Advance
from neurosym.settings import Training

LAMBDAS = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0)
MINIBATCH = 4096

Quality = tuple[float, float]  # AP on validation, then minus the loss, which settles ties


@dataclass(frozen=True)
class Recipe:
    optimiser: str
    rate: float
    deviation: float
    epochs: int
    epochs_per_check: int
    patience: int
    """A replica stops after this many checks in a row without a better result."""
    keeps_best: bool = True
    largest_gradient: float | None = None


BLOCKS = Recipe("adam", rate=0.15, deviation=0.3, epochs=400, epochs_per_check=20, patience=4)
MINIBATCHES = Recipe("adam", rate=0.05, deviation=0.3, epochs=200, epochs_per_check=5, patience=4)
ALGORITHM_1 = Recipe("adagrad", 0.1, 1.0, 1000, 50, patience=1, keeps_best=False, largest_gradient=1.0)


@dataclass(frozen=True, eq=False)
class Trial:
    """One value of λ, as it ended."""

    embedding: Embedding
    penalty: float
    quality: Quality
    epochs: int
    batching: str


def train_grid(
    model: Model, train: Facts, valid: Facts, how: Training, seed: int, deadline: float, advance: Advance
) -> list[Trial]:
    grid = LAMBDAS if model.penalised else (0.0,)
    rank = how.rank or model.default_rank
    recipe = ALGORITHM_1 if how.protocol == "paper" else BLOCKS
    embedding = Embedding.initial(model, rank, train, len(grid), recipe.deviation, seed)
    batching, recipe, epoch_of = _schedule(embedding, train, how, np.random.default_rng(seed))
    optimiser = Optimiser(embedding, recipe.optimiser, recipe.rate)
    trials: dict[float, Trial] = {}
    failures = dict.fromkeys(grid, 0)
    for epoch in range(1, recipe.epochs + 1):
        penalties = torch.tensor(list(failures))
        for batch in epoch_of():
            _step(optimiser, batch, penalties, recipe.largest_gradient)
            if out_of_time := time.monotonic() > deadline:
                break
        if epoch % recipe.epochs_per_check and not out_of_time:
            continue
        for replica, (penalty, quality) in enumerate(
            zip(failures, _qualities(optimiser.embedding, valid), strict=True)
        ):
            compared = slice(2 if recipe.keeps_best else 1)
            better = penalty not in trials or quality[compared] > trials[penalty].quality[compared]
            failures[penalty] = 0 if better else failures[penalty] + 1
            if better or not recipe.keeps_best:
                snapshot = optimiser.embedding.replicas(torch.tensor([replica]))
                trials[penalty] = Trial(snapshot, penalty, quality, epoch, batching)
        advance(
            epoch / recipe.epochs, f"validation AP {max(trial.quality[0] for trial in trials.values()):.3f}"
        )
        optimiser.keep(torch.tensor([failed < recipe.patience for failed in failures.values()]))
        failures = {penalty: failed for penalty, failed in failures.items() if failed < recipe.patience}
        if out_of_time or not failures:
            break
    return list(trials.values())


def _schedule(
    embedding: Embedding, train: Facts, how: Training, random: np.random.Generator
) -> tuple[str, Recipe, Callable[[], Iterator[Batch]]]:
    """How the facts are batched, the recipe for that, and a source of one epoch's batches."""
    if how.protocol == "paper":
        number = min(how.batches or 100, len(train))
        shape = (number, len(train) // number)
        return (
            "Algorithm 1",
            ALGORITHM_1,
            lambda: (listed(embedding, train, r) for r in random.integers(len(train), size=shape)),
        )
    if dense := blocks(embedding, train):
        return "blocks", BLOCKS, lambda: (dense[i] for i in random.permutation(len(dense)))
    number = math.ceil(len(train) / MINIBATCH)
    return (
        "minibatches",
        MINIBATCHES,
        lambda: (
            listed(embedding, train, rows) for rows in np.array_split(random.permutation(len(train)), number)
        ),
    )


def gradients(
    embedding: Embedding, gathered: dict[str, Tensor], batch: Batch, penalties: Tensor
) -> dict[str, Tensor]:
    """Of mean log(1 + exp(-y·score)) + λ·mean(row²), for each replica. Neither term needs its value."""
    scores = embedding.scores(batch.cells, gathered)
    slope = scores.detach().sigmoid().sub_(batch.labels).mul_(batch.weight)
    found = dict(zip(gathered, torch.autograd.grad(scores, list(gathered.values()), slope), strict=True))
    for name, table in embedding.tables.items():
        values, usage = gathered[name].detach(), batch.usage[table.axis]
        usage = torch.nn.functional.pad(usage, (0, values.shape[1] - len(usage)))
        decay = torch.outer(penalties, usage).mul_(2 / math.prod(table.dims))
        found[name] = found[name].addcmul(values, decay.view(*decay.shape, *[1] * len(table.row_shape)))
    return found


def _step(optimiser: Optimiser, batch: Batch, penalties: Tensor, largest_gradient: float | None) -> None:
    gathered = optimiser.gather(batch.touched)
    found = gradients(optimiser.embedding, gathered, batch, penalties)
    if largest_gradient:
        norms = torch.cat([gradient.flatten(1) for gradient in found.values()], dim=1).norm(dim=1)
        shrink = (largest_gradient / norms).clamp(max=1)
        found = {
            name: gradient * shrink.view(-1, *[1] * (gradient.dim() - 1)) for name, gradient in found.items()
        }
    optimiser.step(batch.touched, gathered, found)


def _qualities(embedding: Embedding, valid: Facts) -> list[Quality]:
    """Where AP is undefined the loss decides alone. A replica that diverged comes last."""
    scores = embedding.triple_scores(torch.from_numpy(valid.ids))
    losses = torch.nn.functional.softplus(torch.where(torch.from_numpy(valid.labels), -scores, scores)).mean(
        dim=1
    )
    return [
        (float(np.nan_to_num(average_precision(valid.labels, row))), -loss)
        if math.isfinite(loss)
        else (-1.0, 0.0)
        for row, loss in zip(scores.numpy(), losses.tolist(), strict=True)
    ]
