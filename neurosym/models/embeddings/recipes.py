"""How a model is trained, and the defaults for labelled data. docs/models.md describes them."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from neurosym.evaluation.validation import MOST_VALIDATED
from neurosym.models.embeddings.losses import Sigmoid, Softmax
from neurosym.settings import Device, Optimiser, Protocol

LAMBDAS = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0)
RULE_WEIGHTS = (1.0, 0.25)
NUMBERS_PER_MINIBATCH = 2**25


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
    relation_prediction: float | None = None


class Weighting(NamedTuple):
    """What tells one replica from the others."""

    penalty: float
    rules: float
    """What a taught fact counts for, against 1 for a fact of the data."""


@dataclass(frozen=True)
class Recipe:
    regime: str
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
    name: str = ""
    """What tells it from the others of a race."""
    race: int = 0
    """After this many epochs only the best recipe goes on; 0 lets each run to its own stop."""
    races: bool = True
    """If not, it only serves to update a model that it trained."""
    is_floor: bool = False
    """It runs only where the winner of the race is not clearly above popularity, and stops no other."""
    narrowing: tuple[tuple[int, int], ...] = ()
    """After so many epochs, only the λ within so many places of the leader's go on.

    Those next to it go on however far they trail, since a weaker penalty takes the same course later.
    """
    largest_gradient: float | None = None
    averaging: float = 0.0
    """Validation and the result use an average of the weights over about the last 1 / this of the epochs."""
    by_row: bool = False
    """AdaGrad keeps one sum of squares for an entity's whole row, and so favours no axis."""
    past: float = 0.0
    """Where that sum starts. A past keeps the first steps short."""
    paces: tuple[tuple[str, float], ...] = ()
    """Factors on the rate, each for the tables of a name or of an axis."""
    centre: float = 0.0
    """Where every number of an entity starts."""
    offset: float = 0.0
    """Where the first number of an entity starts. In a product, a number that all share acts as a bias."""
    smoothing: float = 0.0
    """The length of the part of an entity's first vector that it shares with its neighbours."""
    shaped: bool = False
    """The model shapes its own start."""
    negatives: int = 0
    """Candidates shared by a run; 0 is every entity."""
    run_length: int = 1
    """The most examples that share their candidates."""
    by_relation: bool = False
    """The examples of a run have one relation."""
    shards: int = 1
    """The parts of a batch that threads can work on side by side."""
    loss: Softmax | Sigmoid = field(default_factory=Softmax)
    neighbours: float = 0.0
    """The share of examples whose near rival is a neighbour of the subject, and not the subject itself."""
    relation_prediction: float = 0.0
    """The weight of a second softmax, over the relation of a pair (Chen et al., 2021)."""
    label_smoothing: float = 0.0
    """The share of each label that is replaced by the popularity of the fact's object."""
    binary_penalty: float = 0.01
    """The weight with which a binary table is pulled to 0 or 1."""
    validated: int = MOST_VALIDATED
    """A fixed sample of this many facts stands in for a larger validation set, where they are ranked."""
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
SMOOTHED_LABELS = replace(
    MINIBATCHES, name="smoothed labels", is_floor=True, label_smoothing=0.95, rank=4, penalties=(0.0,), deviation=0.1
)
ALGORITHM_1 = Recipe(
    "Algorithm 1", "adagrad", rate=0.1, deviation=1.0, epochs=1000, epochs_per_check=50, patience=1,
    with_replacement=True, keeps_best=False, largest_gradient=1.0,
)  # fmt: skip


def overridden(recipe: Recipe, how: Settings) -> Recipe:
    names = ("rank", "optimiser", "rate", "epochs", "batch", "negatives", "relation_prediction")
    recipe = replace(recipe, **{name: value for name in names if (value := getattr(how, name)) is not None})
    penalties = recipe.penalties if how.penalty is None else (how.penalty,)
    return replace(recipe, penalties=penalties, run_length=min(recipe.run_length, recipe.batch))


def taught_by_labels(recipe: Recipe) -> Recipe:
    """Every other λ with each weight of the rules, which makes as many replicas as without them."""
    return replace(recipe, penalties=recipe.penalties[1::2], rule_weights=RULE_WEIGHTS)
