"""Default settings, chosen on validation data. docs/models.md describes them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from torch import Tensor

from neurosym.data.facts import Facts
from neurosym.models.embeddings import losses
from neurosym.models.embeddings.model import Model
from neurosym.settings import Device, Optimiser, Protocol

LAMBDAS = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0)
RULE_WEIGHTS = (1.0, 0.25)

MOST_FOR_ELEMENTWISE = 300  # entities
MOST_FOR_ONE_AGAINST_ALL = 1024  # entities
HUGE_ENTITIES, HUGE_FACTS = 80_000, 500_000
SPARSE = 5  # facts per entity, below which a graph needs a stronger penalty
NUMBERS_PER_MINIBATCH = 2**25
STEPS_PER_CHECK = 60
TAUGHT_STEPS = 1.2  # for each step without rules
RANK_STEP = 64
RACE_SECONDS_PER_FACT = 0.002  # a smaller time budget is all spent on one λ


@dataclass(frozen=True)
class Settings:
    """What the user has set, as in `Training`. The rest follows from the model and the data."""

    rank: int | None = None
    protocol: Protocol = "fast"
    time_budget: float | None = None
    batches: int | None = None
    device: Device = "auto"
    optimiser: Optimiser | None = None
    rate: float | None = None
    penalty: float | None = None
    epochs: int | None = None
    batch: int | None = None
    negatives: int | None = None


class Weighting(NamedTuple):
    """What tells one replica from the others."""

    penalty: float
    rules: float
    """What a taught fact counts for, against 1 for a fact of the data."""


@dataclass(frozen=True)
class Recipe:
    name: str
    optimiser: str
    rate: float
    deviation: float
    epochs: int
    epochs_per_check: int
    patience: int
    """A replica stops after this many checks in a row without progress."""
    penalties: tuple[float, ...] = LAMBDAS
    rank: int = 30
    batch: int = 4096
    with_replacement: bool = False
    keeps_best: bool = True
    least_progress: float = 0.0
    race: int = 0
    """After this many epochs only the best replica goes on; 0 lets each run to its own stop.

    A weaker penalty leads at first, so a short race picks it even where it ends worse.
    """
    narrowing: tuple[tuple[int, int], ...] = ()
    """After so many epochs, only the λ within so many places of the leader's go on.

    Those next to it go on however far they trail, since a weaker penalty takes the same course later.
    """
    largest_gradient: float | None = None
    averaging: float = 0.0
    """Validation and the result use a running average of the weights, which keeps this share at each check."""
    negatives: int = 0
    """Candidates shared by a batch; 0 is every entity."""
    loss: Callable[[Tensor, Tensor, Tensor, Tensor], list[Tensor]] = losses.softmax
    sharpness: float = 1.0
    """Multiplies the scores inside the loss."""
    binary_penalty: float = 0.01
    """The weight with which a binary table is pulled to 0 or 1."""
    validated: int = 2000
    """A fixed sample of this many facts stands in for a larger validation set, where they are ranked."""
    run_length: int = 1
    """A batch is made of runs of this many facts of one relation."""
    rule_weights: tuple[float, ...] = (1.0,)
    lessons: float = 1.0
    """The most taught facts in an epoch, for each fact of train."""

    @property
    def weightings(self) -> list[Weighting]:
        return [Weighting(penalty, weight) for penalty in self.penalties for weight in self.rule_weights]


BLOCKS = Recipe(
    "blocks", "adam", rate=0.15, deviation=0.3, epochs=800, epochs_per_check=20, patience=8,
    narrowing=((80, 2), (320, 1)),
)  # fmt: skip
MINIBATCHES = Recipe("minibatches", "adam", rate=0.05, deviation=0.3, epochs=200, epochs_per_check=5, patience=4)
ALGORITHM_1 = Recipe(
    "Algorithm 1", "adagrad", rate=0.1, deviation=1.0, epochs=1000, epochs_per_check=50, patience=1,
    with_replacement=True, keeps_best=False, largest_gradient=1.0,
)  # fmt: skip
ONE_AGAINST_ALL = Recipe(
    "one against all", "adagrad", rate=0.3, deviation=0.01, epochs=30, epochs_per_check=2, patience=6,
    race=6, rank=128, batch=512, least_progress=0.0005, averaging=0.6,
)  # fmt: skip
SHARED_NEGATIVES = Recipe(
    "shared negatives", "adagrad", rate=0.2, deviation=0.001, epochs=40, epochs_per_check=2, patience=4,
    race=10, rank=256, batch=1024, least_progress=0.0005, averaging=0.6,
)  # fmt: skip


def overridden(recipe: Recipe, how: Settings) -> Recipe:
    names = ("optimiser", "rate", "epochs", "batch", "negatives")
    recipe = replace(recipe, **{name: value for name in names if (value := getattr(how, name)) is not None})
    penalties = recipe.penalties if how.penalty is None else (how.penalty,)
    return replace(recipe, penalties=penalties, run_length=min(recipe.run_length, recipe.batch))


def ranking_recipe(model: Model, train: Facts, time_budget: float | None = None, lessons: int = 0) -> Recipe:
    entities = len(train.vocabulary.entities)
    if entities <= MOST_FOR_ONE_AGAINST_ALL:
        recipe, penalties = ONE_AGAINST_ALL, [0.01, 0.04]
    elif entities < HUGE_ENTITIES and len(train) < HUGE_FACTS:
        negatives = min(max(256 * round(entities / 5120), 512), 2048)  # about one entity in twenty
        recipe, penalties = replace(SHARED_NEGATIVES, negatives=negatives), [0.04, 0.012]
    else:
        recipe, penalties = replace(SHARED_NEGATIVES, negatives=1024, rank=128), [0.04, 0.008]
    if len(train) < SPARSE * entities:
        penalties = [0.1, 0.04]
    growth = 1 + min(lessons / len(train), recipe.lessons)  # of an epoch
    if lessons:  # longer epochs and twice the replicas, in at most twice the time
        epochs = min(round(TAUGHT_STEPS * recipe.epochs / growth), recipe.epochs)
        recipe = replace(recipe, rule_weights=RULE_WEIGHTS, epochs=epochs, race=max(epochs // 6, 4))
    if lessons > len(train) and recipe.negatives:  # spare rank would learn the untaught consequences as negatives
        recipe = replace(recipe, rank=min(recipe.rank, RANK_STEP * math.ceil(math.sqrt(entities) / RANK_STEP)))
    if time_budget and time_budget < RACE_SECONDS_PER_FACT * len(train):
        recipe, penalties = replace(recipe, rule_weights=recipe.rule_weights[:1]), penalties[:1]
    # A small graph takes few steps in an epoch, so it gets more epochs.
    steps = math.ceil(2 * growth * len(train) / recipe.batch)
    per_check = max(recipe.epochs_per_check, math.ceil(STEPS_PER_CHECK / steps))
    epochs, race = (per_check * number // recipe.epochs_per_check for number in (recipe.epochs, recipe.race))
    recipe = replace(recipe, penalties=tuple(penalties), epochs=epochs, epochs_per_check=per_check, race=race)
    return _for_model(recipe, model, train)


def _for_model(recipe: Recipe, model: Model, train: Facts) -> Recipe:
    """Decided by the model's traits, so that a new model gets sensible defaults too."""
    entities, tables = len(train.vocabulary.entities), model.tables(2).values()
    if not model.penalised:  # distances, whose scale would otherwise take many epochs to grow
        recipe = replace(recipe, rank=128, sharpness=3.0)
    if any(table.unit_norm for table in tables):  # bounded scores have to be stretched before one entity can stand out
        recipe = replace(recipe, rate=0.1, sharpness=math.log(entities + 1), negatives=min(recipe.negatives, 512))
    if model.has_matrices:  # one is looked up for a whole run of facts
        recipe = replace(recipe, rate=0.1, rank=64, run_length=32)
    has_biases = any(table.axis == "entity" and table.start for table in tables)
    if has_biases and recipe.negatives and len(train) < SPARSE * entities:  # they are the margin that a sigmoid needs
        recipe = replace(recipe, loss=losses.sigmoid, negatives=256, rate=0.35, penalties=(0.0,), binary_penalty=0.3)
        recipe = replace(recipe, epochs=2 * recipe.epochs, epochs_per_check=2 * recipe.epochs_per_check, averaging=0.3)
        recipe = replace(recipe, rank=min(recipe.rank, 192), run_length=256 if model.transforms_object else 1)
    elif model.transforms_object:  # longer runs would share more work, but learn more slowly
        run_length = 64 if recipe.negatives else 32
        recipe = replace(recipe, rank=64, negatives=min(recipe.negatives, 256), run_length=run_length)
    if model.elementwise:  # every candidate costs a vector of its own, and a small batch stays in the cache
        recipe = replace(recipe, rank=32, negatives=64 if entities > MOST_FOR_ELEMENTWISE else 0, run_length=1)
        recipe = replace(recipe, rate=0.1, batch=128, epochs=recipe.epochs * 2 // 5)
        recipe = replace(recipe, validated=recipe.validated // (5 if recipe.negatives else 1))
    if all(table.axis != "entity" for table in tables):
        recipe = replace(recipe, rank=16, rate=ONE_AGAINST_ALL.rate, batch=ONE_AGAINST_ALL.batch, patience=1)
    return recipe


def taught_by_labels(recipe: Recipe) -> Recipe:
    """Every other λ with each weight of the rules, which makes as many replicas as without them."""
    return replace(recipe, penalties=recipe.penalties[1::2], rule_weights=RULE_WEIGHTS)
