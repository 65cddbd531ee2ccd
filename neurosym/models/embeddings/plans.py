"""What can be trained: a variant of a model under a recipe, with the regime that suits the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from neurosym.data.facts import Facts
from neurosym.data.splits import TooFew
from neurosym.evaluation.validation import Validation, is_labelled
from neurosym.models.embeddings import recipes
from neurosym.models.embeddings.contrastive import Contrastive
from neurosym.models.embeddings.descent import Regime
from neurosym.models.embeddings.devices import device_for
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.entrants import MOST_FOR_ELEMENTWISE, floor_recipe, ranking_recipes
from neurosym.models.embeddings.lessons import Lessons
from neurosym.models.embeddings.logistic import CELLS_PER_BLOCK, Logistic, blocks
from neurosym.models.embeddings.memory import check_memory
from neurosym.models.embeddings.model import Model
from neurosym.models.embeddings.recipes import Recipe, Settings
from neurosym.models.embeddings.starts import offset, smooth

_COPIES_IN_TRAINING = 5  # weights, gradient, two moments and the best so far
_FEWEST_BATCHES = 8  # in an epoch of the floor


class Material(NamedTuple):
    train: Facts
    valid: Facts
    lessons: Lessons | None = None

    def validation(self, most: int) -> Validation:
        return self.lessons.validation(most) if self.lessons else Validation(self.train, self.valid, most)


@dataclass(frozen=True, eq=False)
class Plan:
    recipe: Recipe
    blank: Embedding
    how: Settings

    def start(self, train: Facts, seed: int) -> Embedding:
        """The first weights, with a replica for each weighting."""
        recipe, blank, device = self.recipe, self.blank, device_for(self.how.device)
        weights = len(recipe.weightings) * sum(map(math.prod, blank.shapes.values()))
        check_memory(self._numbers_in_a_step(len(train)), f"a step of training at rank {blank.rank}", device)
        check_memory(_COPIES_IN_TRAINING * weights, f"training at rank {blank.rank}", device)
        check_memory(2 * weights, f"drawing the first weights at rank {blank.rank}")
        start = blank.initialised(len(recipe.weightings), recipe.deviation, seed, recipe.centre)
        if recipe.smoothing:
            smooth(start, train, recipe.smoothing, seed)
        if recipe.offset:
            offset(start, recipe.offset)
        if recipe.shaped:
            blank.model.shape_start(start.weights)
        return start.to(device)

    def regime(self, material: Material, validation: Validation, start: Embedding) -> Regime:
        recipe, (train, _, lessons) = self.recipe, material
        if start.reciprocal:
            return Contrastive(train, validation, recipe, lessons)
        if self.how.protocol == "paper" or recipe.is_floor:
            return Logistic(train, validation, recipe, lessons)
        if dense := blocks(start, train, lessons):
            return Logistic(train, validation, recipe, lessons, dense)
        numbers = len(recipe.weightings) * start.numbers_per_triple  # a resumed start lacks the replicas that stopped
        batch = min(recipes.MINIBATCHES.batch, max(recipes.NUMBERS_PER_MINIBATCH // numbers, 1))
        minibatches = recipes.overridden(replace(recipes.MINIBATCHES, batch=batch), self.how)
        minibatches = replace(minibatches, penalties=recipe.penalties, rule_weights=recipe.rule_weights)
        return Logistic(train, validation, minibatches, lessons)

    def prepared(self, material: Material, seed: int) -> tuple[Regime, Embedding]:
        start = self.start(material.train, seed)
        return self.regime(material, material.validation(self.recipe.validated), start), start

    def _numbers_in_a_step(self, facts: int) -> int:
        """Roughly: the scores, or their terms, and the looked-up rows, each with its gradient and a few copies."""
        recipe, blank = self.recipe, self.blank
        terms = blank.rank if blank.spells_out_terms(device_for(self.how.device)) and blank.pair_keys is None else 1
        if not blank.reciprocal:
            return 6 * len(recipe.weightings) * min(facts, CELLS_PER_BLOCK) * terms
        batch, entities = min(recipe.batch, 2 * facts), len(blank.vocabulary.entities)
        candidates = min(recipe.negatives or entities, entities)
        looked_up = (batch + candidates * math.ceil(batch / recipe.run_length)) * blank.rank
        return 6 * len(recipe.weightings) * (batch * candidates * terms + looked_up)


def plans(model: Model, material: Material, how: Settings) -> list[Plan]:
    """Those among which validation chooses. The first is the likeliest to win, and any floor comes last."""
    return [plan for plan in plans_of_variants(model.variants(), material, how) if plan.recipe.races]


def plans_of_variants(variants: Sequence[Model], material: Material, how: Settings) -> list[Plan]:
    train, valid, lessons = material
    labelled = is_labelled(train, valid)
    if labelled:
        entrants = [(variant, _labelled_recipe(variant, material, how)) for variant in variants]
        if how.protocol != "paper" and variants[0].has_entities:
            entrants.append((variants[0], _labelled_floor(train, how)))
    elif how.protocol == "paper":
        raise TooFew("--protocol paper needs false facts in train and valid. Leave it out for this data.")
    else:
        if len(train.vocabulary.entities) > MOST_FOR_ELEMENTWISE:
            variants = [variant for variant in variants if not variant.elementwise] or variants
        taught = len(lessons.facts) if lessons else 0
        entrants = [(variant, each) for variant in variants for each in ranking_recipes(variant, train, how, taught)]
        if variants[0].has_entities:
            entrants.append((variants[0], floor_recipe(variants[0], train, how)))
    seen = Facts.join([train, lessons.facts]) if lessons else train
    return [
        Plan(recipe, Embedding.blank(variant, recipe.rank, seen, reciprocal=not labelled), how)
        for variant, recipe in entrants
    ]


def _labelled_recipe(model: Model, material: Material, how: Settings) -> Recipe:
    recipe = recipes.BLOCKS
    if how.protocol == "paper":
        recipe = replace(recipes.ALGORITHM_1, batch=max(len(material.train) // (how.batches or 100), 1))
    recipe = recipes.taught_by_labels(recipe) if material.lessons else recipe
    recipe = recipes.overridden(replace(recipe, rank=model.default_rank), how)
    return recipe if model.penalised else replace(recipe, penalties=(0.0,))


def _labelled_floor(train: Facts, how: Settings) -> Recipe:
    recipe = recipes.SMOOTHED_LABELS
    return recipes.overridden(replace(recipe, batch=min(recipe.batch, len(train) // _FEWEST_BATCHES + 1)), how)
