"""Default settings, chosen on validation data. docs/models.md has the measurements behind them."""

from dataclasses import dataclass, replace

from neurosym.data.facts import Facts
from neurosym.latent.model import Model

LAMBDAS = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0)
MOST_FOR_ELEMENTWISE = 300  # entities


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
    batch: int = 4096
    keeps_best: bool = True
    race: int = 0
    """After this many epochs only the best replica goes on; 0 lets each run to its own stop."""
    least_progress: float = 0.0
    largest_gradient: float | None = None
    averaging: float = 0.0
    """Validation and the result use a running average of the weights, which keeps this share at each check."""
    rank: int = 30
    negatives: int = 0
    """Candidates shared by a batch; 0 is every entity."""
    sharpness: float = 1.0
    """Multiplies the scores inside the softmax."""
    run_length: int = 1
    """A batch is made of runs of this many facts of one relation."""
    half_precision: bool = False
    """Score the negatives in bfloat16 where the processor has it. Weights and evaluation stay in float32."""


BLOCKS = Recipe("blocks", "adam", rate=0.15, deviation=0.3, epochs=400, epochs_per_check=20, patience=4)
MINIBATCHES = Recipe("minibatches", "adam", rate=0.05, deviation=0.3, epochs=200, epochs_per_check=5, patience=4)
ALGORITHM_1 = Recipe("Algorithm 1", "adagrad", 0.1, 1.0, 1000, 50, patience=1, keeps_best=False, largest_gradient=1.0)

SHARED_NEGATIVES = Recipe(
    "shared negatives", "adagrad", rate=0.5, deviation=0.001, epochs=120, epochs_per_check=4, patience=4,
    penalties=(0.1,), batch=1024, least_progress=0.0005, averaging=0.4, rank=256, negatives=1024, half_precision=True,
)  # fmt: skip
ONE_AGAINST_ALL = Recipe(
    "one against all", "adagrad", rate=0.25, deviation=0.01, epochs=40, epochs_per_check=2, patience=5,
    penalties=(0.01,), batch=512, least_progress=0.0005, averaging=0.7, rank=128,
)  # fmt: skip


def ranking_recipe(model: Model, train: Facts) -> Recipe:
    entities = len(train.vocabulary.entities)
    recipe = ONE_AGAINST_ALL if entities <= SHARED_NEGATIVES.negatives else SHARED_NEGATIVES
    return replace(recipe)
