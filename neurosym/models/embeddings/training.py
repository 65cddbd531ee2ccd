"""Train one model: choose the regime from the data, try each variant and λ, and keep the best on validation."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import torch

from neurosym.data.facts import Facts
from neurosym.data.splits import TooFew
from neurosym.errors import UserError
from neurosym.evaluation.fingerprints import plain_attributes
from neurosym.evaluation.learner import Fitted
from neurosym.evaluation.validation import DIVERGED, Validation, is_labelled
from neurosym.models.embeddings import recipes
from neurosym.models.embeddings.contrastive import Contrastive
from neurosym.models.embeddings.descent import Descent, Regime, Trial
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.lessons import Lessons
from neurosym.models.embeddings.logistic import CELLS_PER_BLOCK, Logistic, blocks
from neurosym.models.embeddings.memory import check_memory
from neurosym.models.embeddings.model import Model
from neurosym.models.embeddings.recipes import Recipe, Settings
from neurosym.progress import Advance
from neurosym.settings import Device

_COPIES_IN_TRAINING = 5  # weights, gradient, two moments and the best so far


class Material(NamedTuple):
    train: Facts
    valid: Facts
    lessons: Lessons | None = None


@dataclass(eq=False)
class Attempts:
    """The descent of each variant that has been started, and the time spent on them."""

    descents: list[Descent] = field(default_factory=list)
    seconds: float = 0.0


def device_for(choice: Device) -> torch.device:
    if choice == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda: this torch finds no CUDA device. Use --device cpu, or install a CUDA build.")
    return torch.device("cuda" if choice != "cpu" and torch.cuda.is_available() else "cpu")


def thread_count() -> int:
    return torch.get_num_threads()


@contextmanager
def one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _plan(model: Model, material: Material, how: Settings) -> tuple[Recipe, Embedding]:
    train, valid, lessons = material
    labelled = is_labelled(train, valid)
    if not labelled and how.protocol == "paper":
        raise TooFew("--protocol paper needs false facts in train and valid. Leave it out for this data.")
    if not labelled:
        recipe = recipes.ranking_recipe(model, train, how.time_budget, len(lessons.facts) if lessons else 0)
    elif how.protocol == "paper":
        recipe = replace(recipes.ALGORITHM_1, batch=max(len(train) // (how.batches or 100), 1), rank=model.default_rank)
    else:
        recipe = replace(recipes.BLOCKS, rank=model.default_rank)
    if lessons and labelled:
        recipe = recipes.taught_by_labels(recipe)
    recipe = recipes.overridden(recipe, how)
    recipe = recipe if model.penalised else replace(recipe, penalties=(0.0,))
    seen = Facts.join([train, lessons.facts]) if lessons else train
    return recipe, Embedding.blank(model, how.rank or recipe.rank, seen, reciprocal=not labelled)


def blanks(model: Model, material: Material, how: Settings) -> list[Embedding]:
    """An embedding without weights for each variant."""
    return [_plan(variant, material, how)[1] for variant in variants(model, material.train, material.valid)]


def prepared(model: Model, material: Material, how: Settings, seed: int) -> tuple[Regime, Embedding]:
    """The regime that suits the data, and the weights that it starts from."""
    train, valid, lessons = material
    recipe, blank = _plan(model, material, how)
    device, weights = device_for(how.device), len(recipe.weightings) * sum(map(math.prod, blank.shapes.values()))
    check_memory(_numbers_in_a_step(blank, recipe, len(train)), f"a step of training at rank {blank.rank}", device)
    check_memory(_COPIES_IN_TRAINING * weights, f"training at rank {blank.rank}", device)
    check_memory(2 * weights, f"drawing the first weights at rank {blank.rank}", torch.device("cpu"))
    start = blank.initialised(len(recipe.weightings), recipe.deviation, seed).to(device)
    validation = lessons.validation(recipe.validated) if lessons else Validation(train, valid, recipe.validated)
    if blank.reciprocal:
        return Contrastive(train, validation, recipe, lessons), start
    if how.protocol == "paper":
        return Logistic(train, validation, recipe, lessons), start
    if dense := blocks(start, train, lessons):
        return Logistic(train, validation, recipe, lessons, dense), start
    batch = min(recipes.MINIBATCHES.batch, max(recipes.NUMBERS_PER_MINIBATCH // start.numbers_per_triple, 1))
    minibatches = recipes.overridden(replace(recipes.MINIBATCHES, batch=batch), how)
    minibatches = replace(minibatches, penalties=recipe.penalties, rule_weights=recipe.rule_weights)
    return Logistic(train, validation, minibatches, lessons), start


def _numbers_in_a_step(blank: Embedding, recipe: Recipe, facts: int) -> int:
    """Roughly: the scores, or their terms, and the rows that are looked up, each with its gradient and a few copies."""
    is_wide = blank.model.elementwise and blank.pair_keys is None
    if not blank.reciprocal:
        return 6 * len(recipe.weightings) * min(facts, CELLS_PER_BLOCK) * (blank.rank if is_wide else 1)
    batch, candidates = min(recipe.batch, 2 * facts), recipe.negatives or len(blank.vocabulary.entities)
    looked_up = (batch + candidates * (batch // recipe.run_length if blank.model.transforms_object else 1)) * blank.rank
    return 6 * len(recipe.weightings) * (batch * candidates * (blank.rank if is_wide else 1) + looked_up)


def variants(model: Model, train: Facts, valid: Facts) -> list[Model]:
    """A variant that cannot rank by matrix products is tried only on small graphs."""
    every = list(model.variants())
    if is_labelled(train, valid) or len(train.vocabulary.entities) <= recipes.MOST_FOR_ELEMENTWISE:
        return every
    return [variant for variant in every if not variant.elementwise] or every


def fit(
    model: Model,
    material: Material,
    how: Settings,
    seed: int,
    advance: Advance = lambda share, status: None,
    attempts: Attempts | None = None,
    save: Callable[[], None] = lambda: None,
) -> Fitted[Embedding]:
    """`save` is called at every check, and `attempts` resumes from what it was given."""
    attempts, cut_short = attempts or Attempts(), False
    start, budget = time.monotonic() - attempts.seconds, how.time_budget or math.inf
    forms = variants(model, material.train, material.valid)

    def checked() -> None:
        attempts.seconds = time.monotonic() - start
        save()

    def advance_whole(done: int, share: float, status: str) -> None:
        advance(min(max((done + share) / len(forms), (time.monotonic() - start) / budget), 1), status)

    try:
        for done, variant in enumerate(forms):
            regime, embedding = prepared(variant, material, how, seed)
            if done == len(attempts.descents):
                attempts.descents.append(Descent.starting(embedding, regime.recipe))
            del embedding  # so that the replicas that stop are freed
            descent, deadline = attempts.descents[done], start + budget * (done + 1) / len(forms)
            descent.run(regime, seed, deadline, partial(advance_whole, done), checked)
            cut_short |= not descent.is_finished(regime.recipe)
    except torch.OutOfMemoryError as error:
        raise UserError("the device ran out of memory. Lower --rank, or use --device cpu.") from error
    best = max((trial for descent in attempts.descents for trial in descent.trials.values()), key=lambda t: t.quality)
    fitted = _fitted(best, regime, time.monotonic() - start, cut_short)
    return (
        replace(fitted, choices=fitted.choices | {"rule_weight": best.weighting.rules}) if material.lessons else fitted
    )


def _fitted(best: Trial, regime: Regime, seconds: float, cut_short: bool) -> Fitted[Embedding]:
    if best.quality == DIVERGED:
        raise UserError("training diverged: the scores are not finite numbers. Try another --rank or --seed.")
    model = best.embedding.model
    choices = {
        "rank": best.embedding.rank,
        "lambda": best.weighting.penalty if model.penalised else None,
        **plain_attributes(model),
        "regime": regime.recipe.name,
        "epochs": best.epochs,
    }
    return regime.validation.concluded(best.embedding, choices, best.quality[0], seconds, cut_short)
