"""The recipes that race on a graph of true facts. They follow from a model's traits and from the graph's size.

All were chosen on validation data. docs/models.md describes them.
"""

import math
from dataclasses import replace

from neurosym.data.facts import Facts
from neurosym.models.embeddings.losses import Sigmoid, Softmax
from neurosym.models.embeddings.model import Model
from neurosym.models.embeddings.recipes import RULE_WEIGHTS, Recipe, Settings, overridden

MOST_FOR_ELEMENTWISE = 300  # entities
MOST_FOR_ONE_AGAINST_ALL = 1024  # entities
EXAMPLES = 12_000_000  # in a whole training, as far as the next two allow
FEWEST_EPOCHS, MOST_EPOCHS = 10, 48
CHECKS, STEPS_PER_CHECK = 12, 60
RACE_CHECKS = 2
MOST_NUMBERS = 2**28  # entities × rank, which bounds the memory
MOST_NUMBERS_IN_A_RACE = 2**25
RANK_STEP, RANK_OF_RATES = 16, 128
RANKS_PER_SECOND = 25e6  # examples × rank that two cores train
EPOCHS_IN_A_BUDGET = 22  # a time budget lowers the rank to leave room for so many
PAIRS_VALIDATED, PAIRS_PER_SECOND, FEWEST_VALIDATED = 2.5e8, 2e6, 20  # facts × entities; the second is of a budget
HURRIED_RATE = 0.3  # of a softmax that has no time for a race
TAUGHT_STEPS = 1.2  # for each step without rules

ONE_AGAINST_ALL = Recipe(
    "one against all", "adagrad", rate=0.3, deviation=0.01, epochs=30, epochs_per_check=2, patience=6,
    rank=128, batch=512, run_length=512, least_progress=0.0005, averaging=5,
)  # fmt: skip
SHARED_NEGATIVES = Recipe(
    "shared negatives", "adagrad", rate=0.17, deviation=0.001, epochs=40, epochs_per_check=2, patience=3,
    rank=384, batch=1536, run_length=768, shards=2, least_progress=0.0005, averaging=5,
)  # fmt: skip


def ranking_recipes(model: Model, train: Facts, how: Settings, lessons: int = 0) -> list[Recipe]:
    """The likeliest to win comes first."""
    base = _base(model, train)
    if _has_biases(model) or not model.penalised:
        found = _for_distances(base, model, train)
    else:
        found = _for_products(base, model, train)
    if lessons:
        found = [_taught(each, weight, train, lessons) for each in found[:2] for weight in RULE_WEIGHTS]
    sized = [_sized(recipe, train, how, lessons) for recipe in found]
    distinct = list({replace(each, name=""): each for each in reversed(sized)}.values())[::-1]
    # Without time for a race: relation prediction pays only late, and a softmax needs longer steps.
    alone = replace(distinct[0], relation_prediction=how.relation_prediction or 0)
    if alone.rate == SHARED_NEGATIVES.rate and how.rate is None:
        alone = replace(alone, name=f"{alone.name}, hurried", rate=HURRIED_RATE)
    if _affords_a_race(distinct[0], train, how):
        return [*distinct, replace(alone, races=False)]
    return [replace(alone, by_row=True) if _is_huge(alone, train) else alone]  # sums by row take half the memory


def floor_recipe(model: Model, train: Facts, how: Settings) -> Recipe:
    """All entities start at one far point. A score is then nearly a sum of a term for each end, as popularity is."""
    recipe = _sized(replace(_base(model, train), rank=RANK_STEP, penalties=(0.0,)), train, how)
    scale = (RANK_STEP / recipe.rank) ** (1 / 3)
    floor = replace(recipe, name="common start", is_floor=True, centre=3 * scale, rate=0.1 * scale)
    floor = replace(floor, epochs=recipe.epochs // 3 or 1, epochs_per_check=recipe.epochs_per_check // 3 or 1)
    return overridden(replace(floor, loss=Softmax(_sharpness(model, train)), by_row=True), how)


def _base(model: Model, train: Facts) -> Recipe:
    entities = len(train.vocabulary.entities)
    recipe = ONE_AGAINST_ALL
    if entities > MOST_FOR_ONE_AGAINST_ALL:
        recipe = replace(SHARED_NEGATIVES, negatives=min(max(256 * round(entities / 5120), 512), 2048))
    if model.has_matrices or model.transforms_object:  # a run shares the work that its relation takes
        negatives, length = min(recipe.negatives, 256), recipe.run_length if recipe.negatives else 32
        recipe = replace(recipe, by_relation=True, negatives=negatives, run_length=length)
    if model.elementwise and recipe.negatives:
        recipe = replace(recipe, validated=recipe.validated // 3)
    if model.elementwise and not model.compiled:  # every candidate costs a vector, and a small batch stays in the cache
        negatives = 64 if entities > MOST_FOR_ELEMENTWISE else 0
        recipe = replace(recipe, rank=32 if model.has_entities else 16, negatives=negatives, batch=256, shards=1)
    return recipe


def _for_products(base: Recipe, model: Model, train: Facts) -> list[Recipe]:
    """A softmax with the N3 penalty, which must be the stronger the fewer facts an entity has."""
    penalty = _penalty(train)
    strong = replace(base, name="softmax", penalties=(penalty,))
    if model.has_matrices:
        strong = replace(strong, rank=128 if base.negatives else 64, rate=0.1)
    weak = replace(strong, name="softmax, weak penalty", penalties=(round(penalty / 4, 4),))
    if model.trilinear:  # a pair says the more about its relation, the denser the graph
        weight = round(min(max(_density(train) - 3, 0) / 8, 2), 2)
        if base.negatives:  # and the sparser it is, the more often a neighbour is taken for the answer
            near = Softmax(near=round(min(max(60 / _density(train), 1), 30)))
            strong = replace(strong, offset=2, neighbours=0.8, loss=near)
        return [replace(strong, relation_prediction=weight), weak]
    if type(model).shape_start is Model.shape_start:
        return [strong, weak]
    shaped = replace(strong, name="softmax, shaped start", rate=base.rate, shaped=True, paces=(("global", 3e-5),))
    return [replace(shaped, rank=160, batch=4608, negatives=512), strong] if base.negatives else [shaped, strong, weak]


def _for_distances(base: Recipe, model: Model, train: Facts) -> list[Recipe]:
    """The papers of these models judge each candidate by a sigmoid, with self-adversarial weights."""
    is_large, tables = bool(base.negatives), model.tables(1).values()
    numbers = sum(math.prod(table.row_shape) for table in tables if table.axis == "entity" and not table.start)
    rank = min(max(512 // max(numbers, 1), 128), base.rank) if is_large else 64
    penalty = round(_penalty(train) / 2, 4) if model.penalised else 0.0
    softmax = replace(base, name="softmax", loss=Softmax(_sharpness(model, train)), penalties=(penalty,))
    softmax = replace(softmax, rank=max(rank // 4, 32) if model.elementwise else rank)
    if _is_bounded(model) or model.elementwise:
        softmax = replace(softmax, rate=0.1)
    if getattr(model, "norm", 2) == 1:  # its scale is another, and only small graphs try it
        return [softmax]
    sigmoid = replace(softmax, penalties=(0.0,), by_relation=True, by_row=True, run_length=48)
    if is_large:
        sigmoid = replace(sigmoid, negatives=64 if model.elementwise else 128, batch=2304)
    plain, local = _with_biases(sigmoid) if _has_biases(model) else _with_a_margin(sigmoid, model.sharpness)
    plain = replace(plain, name="self-adversarial", shaped=True)
    local = replace(local, name="self-adversarial, local", neighbours=0.8, binary_penalty=0.3)
    if not model.self_adversarial:
        return [softmax, plain, local]
    return [plain, local, replace(softmax, races=not is_large)]


def _with_biases(recipe: Recipe) -> tuple[Recipe, Recipe]:
    """The biases of the entities are the margin."""
    plain = replace(recipe, loss=Sigmoid(1.2, rivals=1, near=0.1, margin=-0.5), rate=0.16, past=8, neighbours=0.9)
    return plain, replace(recipe, loss=Sigmoid(1, rivals=2, near=0.3, margin=-1.5), rate=0.3, past=30, smoothing=4)


def _with_a_margin(recipe: Recipe, sharpness: float) -> tuple[Recipe, Recipe]:
    """The margin is fixed. A learned one shrinks before the entities have moved apart."""
    recipe = replace(recipe, rate=0.8 / sharpness, paces=(("margin", 0), ("relation", 2)), shaped=True)
    loss, angles = Sigmoid(1, rivals=1, near=0.1, margin=7, sharpness=sharpness), ("rotation", "projection", "kept")
    plain = replace(recipe, loss=loss, neighbours=0.9, paces=(*recipe.paces, *((name, 0.7) for name in angles)))
    loss = Sigmoid(0.7, rivals=1, near=0.3, margin=5, sharpness=sharpness)
    return plain, replace(recipe, loss=loss, past=1, smoothing=4 / sharpness)


def _penalty(train: Facts) -> float:
    return float(f"{0.13 / _density(train) ** (1 / 3):.2g}")


def _density(train: Facts) -> float:
    return len(train) / len(train.vocabulary.entities)


def _has_biases(model: Model) -> bool:
    return any(table.axis == "entity" and table.start for table in model.tables(1).values())


def _is_bounded(model: Model) -> bool:
    return any(table.unit_norm for table in model.tables(1).values())


def _sharpness(model: Model, train: Facts) -> float:
    """In a softmax, bounded scores have to be stretched before one entity can stand out."""
    if _is_bounded(model):
        return math.log(len(train.vocabulary.entities) + 1)
    return 1.0 if model.penalised else 3.0


def _taught(recipe: Recipe, weight: float, train: Facts, lessons: int) -> Recipe:
    if lessons > len(train) and recipe.negatives:  # spare rank would learn the untaught consequences as negatives
        recipe = replace(recipe, rank=min(recipe.rank, 64 * math.ceil(math.sqrt(len(train.vocabulary.entities)) / 64)))
    return replace(recipe, rule_weights=(weight,))


def _sized(recipe: Recipe, train: Facts, how: Settings, lessons: int = 0) -> Recipe:
    """With the rank, the epochs and the checks that the graph and the time budget leave room for."""
    entities, growth = len(train.vocabulary.entities), 1 + min(lessons / len(train), recipe.lessons)
    examples, budget = 2 * growth * len(train), how.time_budget or math.inf
    epochs = min(max(EXAMPLES / (2 * len(train)), FEWEST_EPOCHS), MOST_EPOCHS) * min(TAUGHT_STEPS / growth, 1)
    ranks = (
        recipe.rank * math.sqrt(min(EXAMPLES / (2 * FEWEST_EPOCHS * examples), 1)),
        max(budget * RANKS_PER_SECOND / (EPOCHS_IN_A_BUDGET * examples), 2 * RANK_STEP),
        MOST_NUMBERS / entities,
    )
    rank = min(recipe.rank, RANK_STEP * max(round(min(ranks) / RANK_STEP), 1))
    # A small graph takes few steps in an epoch, so it gets more epochs.
    per_check = max(math.ceil(epochs / CHECKS), math.ceil(STEPS_PER_CHECK / math.ceil(examples / recipe.batch)))
    pairs = min(PAIRS_VALIDATED, budget * PAIRS_PER_SECOND)
    validated = min(max(int(pairs / entities), FEWEST_VALIDATED), recipe.validated)
    recipe = replace(recipe, rank=rank, epochs=max(round(epochs), CHECKS * per_check), validated=validated)
    if isinstance(recipe.loss, Sigmoid):  # with no penalty to undo it, a long first step stays as noise
        recipe = replace(recipe, rate=recipe.rate * math.sqrt(RANK_OF_RATES / (how.rank or rank)))
    recipe = overridden(recipe, how)
    if recipe.shards > 1 and how.batch is None:  # two runs for each thread, which then wait less for each other
        recipe = replace(recipe, batch=max(recipe.batch, min(3 * recipe.negatives // 2, 4 * recipe.run_length)))
    per_check = min(per_check, math.ceil(recipe.epochs / CHECKS))
    if recipe.by_relation:  # a relation's last run is padded
        mean = math.ceil(examples / (2 * len(train.vocabulary.relations)))
        recipe = replace(recipe, run_length=min(recipe.run_length, max(mean, 8)))
    return replace(recipe, epochs_per_check=per_check, race=min(RACE_CHECKS * per_check, recipe.epochs))


def _affords_a_race(recipe: Recipe, train: Facts, how: Settings) -> bool:
    seconds = 2 * len(train) * recipe.epochs * recipe.rank / RANKS_PER_SECOND
    return not _is_huge(recipe, train) and seconds / 2 <= (how.time_budget or math.inf)


def _is_huge(recipe: Recipe, train: Facts) -> bool:
    return len(train.vocabulary.entities) * recipe.rank > MOST_NUMBERS_IN_A_RACE
