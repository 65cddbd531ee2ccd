"""`NAME+rules`: the model NAME, trained on the data and on what the rules make of it."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from neurosym.data.facts import Facts, Vocabulary
from neurosym.data.splits import Split
from neurosym.errors import count
from neurosym.evaluation.leaks import Exposure
from neurosym.evaluation.learner import Fitted, Learner, Note, Pretrained, Saved, Task
from neurosym.evaluation.validation import Validation
from neurosym.models.bound import DETECTED_FILE, as_given, detected_rules
from neurosym.models.embeddings.learner import EmbeddingLearner
from neurosym.models.embeddings.lessons import Lessons
from neurosym.models.taught.chains import chains
from neurosym.models.taught.predictor import LESSONS_FILE, Taught, read_lessons
from neurosym.models.taught.syllabus import Syllabus, is_withheld, nothing, syllabus
from neurosym.models.taught.validation import WithSlice
from neurosym.reasoning.given import GivenRules
from neurosym.rules.theory import Theory
from neurosym.settings import Training
from neurosym.storage.files import current
from neurosym.texts import read_text

SUFFIX = "+rules"
LESSONS_PER_FACT = 4  # the most for a learner that trains itself, which gets them all at once


@dataclass(frozen=True)
class TaughtLearner(Learner):
    pupil: Learner
    given: GivenRules = field(default_factory=GivenRules)

    follows_rules = True

    @property
    def name(self) -> str:
        return self.pupil.name + SUFFIX

    @property
    def files(self) -> Sequence[str]:  # type: ignore[override]
        found = () if self.given.files else (DETECTED_FILE,)
        return *self.pupil.files, LESSONS_FILE, *found

    @property
    def parts(self) -> Sequence[Learner]:
        return (self.pupil,)

    @property
    def settings(self) -> Collection[str]:
        return self.pupil.settings

    @property
    def exposures(self) -> Sequence[Exposure]:
        return [*super().exposures, *self.given.origins]

    def configured(self, training: Training, rules: GivenRules) -> Self:
        return replace(self, pupil=self.pupil.configured(training, rules), given=rules)

    def fit(self, task: Task) -> Fitted[Taught]:
        start, train, given, detected = time.monotonic(), task.train, self.given, None
        with task.progress(f"rules for {self.name}", measured=False):
            if not given.files and (detected := self._detected(task)):
                given = as_given(detected, given.reasoning)
            theory = given.theory(train.vocabulary, train)
            plan = syllabus(theory, train, given.reasoning)
        seconds = time.monotonic() - start
        fitted, lessons = self._taught(task, theory, plan)
        seconds += fitted.choices["seconds"]
        taught = Taught(fitted.predictor, lessons, detected)
        return Fitted(taught, fitted.choices | {"seconds": round(seconds, 2)}, (self._note(lessons), *fitted.notes))

    def _detected(self, task: Task) -> str | None:
        if task.detected:
            return task.detected()
        return detected_rules(Split(task.train, task.valid, task.valid), self.given.reasoning)

    def _taught(self, task: Task, theory: Theory, plan: Syllabus) -> tuple[Fitted[Any], Facts]:
        """With the facts that it was taught."""
        train = task.train
        if isinstance(self.pupil, EmbeddingLearner) and len(plan.taught):
            validation, rules = partial(WithSlice, train, task.valid, plan), chains(theory, train.vocabulary.relations)
            lessons = Lessons(plan.taught, plan.confidence, rules, is_withheld, validation)
            return replace(self.pupil, label=self.name).fit(task, lessons), plan.taught
        drawn = _drawn_once(plan, train, np.random.default_rng(task.seed))
        if not len(drawn):
            return task.fitted(self.pupil), drawn
        return self.pupil.fit(replace(task, train=Facts.join([train, drawn]).sorted())), drawn

    def whole(self, task: Task, fitted: Fitted[Taught], facts: Facts) -> Fitted[Taught]:
        """Nothing is set aside."""
        assert isinstance(self.pupil, EmbeddingLearner)
        taught, given = fitted.predictor, self.given
        with task.progress(f"rules for {self.name}", measured=False):
            if taught.detected:
                given = as_given(taught.detected, given.reasoning)
            theory = given.theory(facts.vocabulary, facts)
            plan = syllabus(theory, facts, given.reasoning, nothing)
        rules, validation = chains(theory, facts.vocabulary.relations), partial(Validation, facts, task.valid)
        lessons = Lessons(plan.taught, plan.confidence, rules, nothing, validation) if len(plan.taught) else None
        pupil = replace(self.pupil, label=self.name).whole(task, Fitted(taught.pupil, fitted.choices), facts, lessons)
        notes = [note for note in fitted.notes if note != self._note(taught.lessons)]
        final = replace(taught, pupil=pupil.predictor, lessons=plan.taught)
        return replace(fitted, predictor=final, notes=(self._note(plan.taught, "every fact"), *notes))

    def reusable(self, predictor: Taught, vocabulary: Vocabulary) -> Any:
        return self.pupil.reusable(predictor.pupil, vocabulary)

    def _note(self, lessons: Facts, source: str = "train") -> Note:
        if not len(lessons):
            return Note(f"is the same as {self.pupil.name}, because no rule gave it a new fact to learn.")
        proven, denied = count(int(lessons.labels.sum()), "fact"), int((~lessons.labels).sum())
        return Note(f"was taught {proven} as true and {denied:,} as false, as the rules derive them from {source}.")

    def load(self, saved: Saved) -> Taught:
        lessons, found = read_lessons(saved.folder, saved.train.vocabulary), current(saved.folder / DETECTED_FILE)
        if not isinstance(self.pupil, EmbeddingLearner):
            saved = replace(saved, train=Facts.join([saved.train, lessons]).sorted())
        detected = read_text(found) if not self.given.files and found.exists() else None
        return Taught(self.pupil.load(saved), lessons, detected)


def is_taught(learner: Learner) -> bool:
    """Now, or before it was saved."""
    if isinstance(learner, Pretrained):
        return isinstance(learner.fitted.predictor, Taught)
    return isinstance(learner, TaughtLearner)


def _drawn_once(plan: Syllabus, train: Facts, random: np.random.Generator) -> Facts:
    """By confidence. Where train has no false fact, a learner may not read labels, so it gets no denial."""
    kept = (random.random(len(plan.taught)) < plan.confidence) & (plan.taught.labels | train.has_false)
    return plan.taught[random.permutation(np.flatnonzero(kept))[: LESSONS_PER_FACT * len(train)]].sorted()
