"""Training for a fixed number of epochs with settings that an earlier run chose: on every fact, or on a newer graph."""

import math
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts, Ids, Scores
from neurosym.errors import UserError
from neurosym.evaluation.learner import Fitted, Start, Task
from neurosym.evaluation.validation import DIVERGED, Validation
from neurosym.models.embeddings.descent import Descent, Regime
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.lessons import Lessons
from neurosym.models.embeddings.logistic import Logistic
from neurosym.models.embeddings.model import Axis
from neurosym.models.embeddings.plans import Material, Plan, plans_of_variants
from neurosym.models.embeddings.recipes import Recipe, Settings
from neurosym.models.embeddings.training import chosen
from neurosym.progress import Advance
from neurosym.storage.records import Choices

LEAST_SHARE = 0.08  # of the epochs of a full training; more where more of the facts are new
CHECKS = 4  # of an update, at which the running average is taken
PAST_EPOCHS = 100  # AdaGrad moves an old row as if it had been trained for this long
ADAM_PACE = 0.3  # of the usual rate, since Adam does not slow down by itself


def updated(how: Settings, task: Task, lessons: Lessons | None, advance: Advance) -> Fitted[Embedding]:
    """From the weights of `task.start`."""
    assert task.start
    began, earlier = time.monotonic(), task.start
    material = Material(task.train, task.valid, lessons)
    regime, first = _plan(how, material, earlier).prepared(material, task.seed)
    known = task.train.among(earlier.facts.within(task.train.vocabulary))
    epochs = how.epochs or math.ceil(max(1 - known.mean(), LEAST_SHARE) * regime.recipe.epochs)
    descent = _descended(regime, first, task, epochs, began + (how.time_budget or math.inf), advance)
    [trial] = descent.trials.values()
    choices = earlier.choices | chosen(trial, regime.recipe, taught=lessons is not None)
    validation = Validation(task.train, task.valid, regime.recipe.validated)
    value, seconds = validation.quality(trial.embedding)[0], time.monotonic() - began
    return validation.concluded(trial.embedding, choices, value, seconds, cut_short=trial.epochs < epochs)


def on_every_fact(
    how: Settings, task: Task, tuned: Start, facts: Facts, lessons: Lessons | None, advance: Advance
) -> Embedding:
    """With the recipe and the stop of the split run `tuned`, which more facts must not change."""
    split, whole = Material(task.train, task.valid, lessons), Material(facts, task.valid, lessons)
    plan = _plan(how, split, tuned)
    of_split, _ = plan.prepared(split, task.seed)
    regime, first = replace(plan, blank=_plan(how, whole, tuned).blank).prepared(whole, task.seed)
    regime = replace(regime, recipe=of_split.recipe)  # type: ignore[type-var]
    if isinstance(of_split, Logistic) and isinstance(regime, Logistic) and not of_split.blocks:
        regime = replace(regime, blocks=())
    descent = _descended(regime, first, replace(task, train=facts), tuned.choices["epochs"], math.inf, advance)
    [trial] = descent.trials.values()
    return trial.embedding


def _plan(how: Settings, material: Material, earlier: Start) -> Plan:
    """With one replica, and with the earlier choices."""
    embedding: Embedding = earlier.predictor
    how = replace(how, rank=embedding.rank, time_budget=None)
    if how.relation_prediction is None:  # the time budget may have left it out
        how = replace(how, relation_prediction=earlier.choices.get("relation_prediction", 0))
    every = plans_of_variants([embedding.model], material, how)
    name = earlier.choices.get("recipe", "softmax")  # a model that names none was stored before there was a race
    plan = next((plan for plan in every if plan.recipe.name == name), every[0])
    penalty, weight = _penalty(how, earlier.choices), earlier.choices.get("rule_weight", 1.0)
    return replace(plan, recipe=replace(plan.recipe, penalties=(penalty,), rule_weights=(weight,)))


def _penalty(how: Settings, choices: Choices) -> float:
    return float(choices["lambda"] or 0) if how.penalty is None else how.penalty


def _descended(regime: Regime, first: Embedding, task: Task, epochs: int, deadline: float, advance: Advance) -> Descent:
    """Validation decides nothing here, so it ranks one fact, which shows whether the scores are finite."""
    recipe: Recipe = replace(regime.recipe, epochs=epochs, patience=epochs + 1, keeps_best=False)
    if task.start:
        rate = recipe.rate * ADAM_PACE if recipe.optimiser == "adam" else recipe.rate
        recipe = replace(recipe, rate=rate, epochs_per_check=max(epochs // CHECKS, 1))
    regime = replace(regime, recipe=recipe, validation=Validation(task.train, task.valid, 1))  # type: ignore[type-var]
    descent = Descent.starting(first, recipe)
    if task.start:
        _take_over(descent, regime, task.start, task)
    descent.run(regime, task.seed, deadline, advance, lambda: None)
    if any(trial.quality == DIVERGED for trial in descent.trials.values()):
        raise UserError("training diverged: the scores are not finite numbers. Try another --seed.")
    return descent


def _take_over(descent: Descent, regime: Regime, start: Start, task: Task) -> None:
    """Copy the rows that the earlier model has. AdaGrad's first step on a row is huge, so give those rows a past."""
    optimiser, old = descent.optimiser, start.predictor.to(descent.optimiser.embedding.device)
    new = optimiser.embedding
    sources = _earlier_rows(new, old)
    for name, table in new.tables.items():
        rows = np.flatnonzero(sources[table.axis] >= 0)
        new.weights[name][:, new.tensor(rows)] = old.weights[name][:, new.tensor(sources[table.axis][rows])]
    if optimiser.method != "adagrad":
        return
    optimiser.rate = 0  # an epoch that only measures the gradients
    for _ in regime.epoch(optimiser, list(descent.failures), np.random.default_rng(task.seed)):
        pass
    optimiser.rate, shares = regime.recipe.rate, _known_shares(new, task.train, start.facts)
    for name, table in new.tables.items():
        share = shares.get(table.axis, sources[table.axis] >= 0)
        [squares] = optimiser.state[name]
        squares.flatten(2).mul_(new.tensor(PAST_EPOCHS * share).float()[:, None])


def _earlier_rows(new: Embedding, old: Embedding) -> dict[Axis, Ids]:
    """For each row of each axis, the row of the earlier model with the same labels, or -1."""
    entities, relations = new.vocabulary.ids_in(old.vocabulary)
    if new.reciprocal:
        relations = np.append(relations, np.where(relations < 0, -1, relations + len(old.vocabulary.relations)))
    rows: dict[Axis, Ids] = {"entity": entities, "relation": relations, "global": np.zeros(1, dtype=np.int64)}
    if new.pair_keys is not None and old.pair_keys is not None:
        subjects, objects = (entities[end] for end in np.divmod(new.pair_keys.cpu().numpy(), len(entities)))
        keys = np.where((subjects < 0) | (objects < 0), -1, subjects * len(old.vocabulary.entities) + objects)
        found = pd.Index(old.pair_keys.cpu().numpy()).get_indexer(pd.Index(keys))
        size = next(new.shapes[name][0] for name, table in new.tables.items() if table.axis == "pair")
        rows["pair"] = np.append(found, len(old.pair_keys) + np.arange(size - len(found)))  # then the spare rows
    return rows


def _known_shares(embedding: Embedding, train: Facts, earlier: Facts) -> dict[Axis, Scores]:
    """Of each entity's and each relation's facts, the share that the earlier model learned."""
    known, vocabulary = train.among(earlier.within(train.vocabulary)), train.vocabulary

    def share(ids: Ids, is_known: np.ndarray, size: int) -> Scores:
        return np.asarray(np.bincount(ids, is_known, size) / np.bincount(ids, minlength=size).clip(min=1))

    relations = share(train.relations, known, len(vocabulary.relations))
    return {
        "entity": share(train.ids[:, ::2].ravel(), known.repeat(2), len(vocabulary.entities)),
        "relation": np.tile(relations, 2 if embedding.reciprocal else 1),
    }
