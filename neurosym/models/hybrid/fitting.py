"""Where the hybrid spends its time, and the check that it is no worse than its best part."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosym.data.facts import Scores
from neurosym.evaluation.learner import Fitted, Note, Task
from neurosym.evaluation.sampling import affordable
from neurosym.evaluation.validation import Validation, is_labelled
from neurosym.models.hybrid import blending
from neurosym.models.hybrid.predictor import Hybrid
from neurosym.models.hybrid.signals import Parts
from neurosym.models.paths.training import Course
from neurosym.progress import part

if TYPE_CHECKING:
    from neurosym.models.hybrid.learner import HybridLearner

EMBEDDING_SHARE, MINING_SHARE, BLENDING_SHARE = 0.5, 0.15, 0.1  # of a time budget, at most. The rest is for paths
PROBING_STEPS, PROBED_FACTS, PROBING_SHARE = 200, 1000, 0.25  # the last is of the time that is left for paths
LEAST_GAIN = 0.002  # in the mean loss of the blend
FACTS_AT_FULL_EFFORT = 60_000  # with more, the other parts take longer, and paths gets fewer steps
EFFORT_IN_A_BUDGET = 10
MOST_FITTED = 10_000  # validation facts
TOLERATED = 0.01  # of the validation metric, by which a part may lead the blend
_BRIEFLY = Note("was trained only briefly, as a part of the hybrid that added nothing to it on validation.")


def task_of(part: str, task: Task) -> Task:
    """With that part of an earlier hybrid to go on from."""
    if task.start is None:
        return task
    earlier = getattr(task.start.predictor, part)
    return replace(task, start=earlier and replace(task.start, predictor=earlier))


@dataclass(frozen=True, eq=False)
class Fitting:
    task: Task
    learner: "HybridLearner"

    def _examples(self, parts: Parts, most: int) -> blending.Examples:
        train, valid = self.task.train, self.task.valid
        if is_labelled(train, valid):
            return blending.choices_of_labels(parts, valid)
        validation = Validation(train, valid, min(most, affordable(train.vocabulary)))
        return blending.choices_of_answers(parts, validation, self.task.avoids_links)

    def _paths(self, embedding: Fitted[Any], rules: Fitted[Any]) -> Fitted[Any]:
        """A short training shows whether it adds to the other parts. Only then does it get the time that is left."""
        how, began, left = self.learner.paths, time.monotonic(), None
        task = replace(task_of("paths", self.task), checkpoint=None)  # the checkpoint is the embedding's
        how = replace(how, effort=min(FACTS_AT_FULL_EFFORT / len(task.train), 1))
        if how.time_budget:
            spent = embedding.choices["seconds"] + rules.choices["seconds"]
            left = max((1 - BLENDING_SHARE) * how.time_budget - spent, BLENDING_SHARE * how.time_budget)
            how = replace(how, time_budget=left, effort=EFFORT_IN_A_BUDGET)
        course = Course.of(task, how)
        if course.steps <= 3 * PROBING_STEPS or task.start:
            return course.trained(how.name)
        effort = how.effort * PROBING_STEPS / course.steps
        probe = replace(course, how=replace(how, effort=effort, time_budget=left and PROBING_SHARE * left))
        fitted = probe.trained(f"try {how.name}")
        parts = Parts.of(embedding.predictor, rules.predictor, fitted.predictor)
        is_telling = fitted.choices["steps"] >= PROBING_STEPS  # a time budget may have cut it short
        if is_telling and blending.gain_from("paths", self._examples(parts, PROBED_FACTS)) < LEAST_GAIN:
            return replace(fitted, notes=(_BRIEFLY,))
        probed = time.monotonic() - began
        fitted = replace(course, how=replace(how, time_budget=left and max(left - probed, 0.001))).trained(how.name)
        return replace(fitted, choices=fitted.choices | {"seconds": round(fitted.choices["seconds"] + probed, 2)})

    def _parts(self) -> dict[str, Fitted[Any]]:
        task, learner = self.task, self.learner
        embedding = task_of("embedding", task).fitted(learner.embedding, EMBEDDING_SHARE)
        rules = task.fitted(learner.mined, MINING_SHARE)
        task.keep(learner.paths, paths := self._paths(embedding, rules))
        return {"embedding": embedding, "mined": rules, "paths": paths}

    def _weighed(self, parts: Parts) -> Hybrid:
        train, valid, ranking, calibration = self.task.train, self.task.valid, None, None
        if not is_labelled(train, valid):
            ranking = blending.blend(self._examples(parts, MOST_FITTED), 2 * len(train.vocabulary.relations))
        if valid.has_false:
            calibration = blending.blend(blending.choices_of_labels(parts, valid), len(train.vocabulary.relations))
        return Hybrid(parts, None, ranking, calibration, self.task.avoids_links)

    def _no_worse(
        self, hybrid: Hybrid, fits: dict[str, Fitted[Any]], validation: Validation
    ) -> tuple[Hybrid, float, list[Note]]:
        """The blend with its validation metric or, if a part does clearly better, that part alone."""
        value, metric = validation.quality(hybrid)[0], f"valid_{validation.metric.lower()}"
        tried: list[tuple[Hybrid, float, list[Note]]] = [(hybrid, value, [])]
        for name, fitted in fits.items():
            if (fitted.choices[metric] or 0) > value + TOLERATED:  # its own figure may be of another sample
                alone = self._alone(hybrid, blending.alone(name, fits["mined"].predictor.popularity))
                note = Note(f'scores by its part "{name}" alone, which did better on validation than the blend.')
                tried.append((alone, validation.quality(alone)[0], [note]))
        return max(tried, key=lambda each: each[1])

    def _alone(self, hybrid: Hybrid, weights: Scores) -> Hybrid:
        if hybrid.ranking is not None:
            return replace(hybrid, ranking=np.tile(weights, (len(hybrid.ranking), 1)))
        weights = blending.calibrated_alone(weights, self._examples(hybrid.parts, MOST_FITTED))
        return replace(hybrid, calibration=np.tile(weights, (len(hybrid.vocabulary.relations), 1)))

    def blended(self) -> Fitted[Hybrid]:
        task, fits = self.task, self._parts()
        began, validation = time.monotonic(), Validation(task.train, task.valid)
        with task.progress(self.learner.name, measured=False):
            with part(0.7):
                hybrid = self._weighed(Parts.of(*(each.predictor for each in fits.values())))
            hybrid, value, notes = self._no_worse(hybrid, fits, validation)
        embedding, rules, paths = (each.choices for each in fits.values())
        choices = {"base": self.learner.embedding.name, **embedding, **rules, "regime": "blend"}
        choices |= {name: paths[name] for name in ("layers", "steps")}
        del choices["popularity"]  # the blend has weights of its own for it
        seconds = time.monotonic() - began + sum(each.choices["seconds"] for each in fits.values())
        fitted = validation.concluded(hybrid, choices, value, seconds)
        notes += [note for each in fits.values() for note in each.notes if note.kind == "remark" and note != _BRIEFLY]
        return replace(fitted, notes=tuple(dict.fromkeys([*fitted.notes, *notes])))
