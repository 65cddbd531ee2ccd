"""Fit an embedding and mined rules, and then the weights between them."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from neurosym.data.facts import Facts, Vocabulary
from neurosym.evaluation.leaks import Exposure
from neurosym.evaluation.learner import Fitted, Learner, Note, Saved, Task
from neurosym.evaluation.validation import Validation, is_labelled
from neurosym.models.embeddings.learner import EmbeddingLearner
from neurosym.models.logic import Logic
from neurosym.models.mined.learner import MinedRules
from neurosym.progress import part
from neurosym.reasoning.barring import with_barring
from neurosym.reasoning.given import GivenRules
from neurosym.settings import Training
from neurosym.storage.arrays import WEIGHTS_FILE, read_arrays

if TYPE_CHECKING:  # Numba takes a while to load
    from neurosym.models.hybrid.predictor import Hybrid

EMBEDDING_SHARE = 0.7  # of the time budget; the rest is for mining
_UNUSED = Note("gives no verdict by rules that carry a confidence. To have those weigh in, give them as --rule-file.")


@dataclass(frozen=True)
class HybridLearner(Learner):
    embedding: EmbeddingLearner
    mined: MinedRules = field(default_factory=MinedRules)
    given: GivenRules = field(default_factory=GivenRules)

    name = "hybrid"
    follows_rules = True
    files = (WEIGHTS_FILE, *MinedRules.files)

    @property
    def parts(self) -> Sequence[Learner]:
        return self.embedding, self.mined

    @property
    def settings(self) -> Collection[str]:
        return {"base", *self.embedding.settings, *self.mined.settings}

    @property
    def exposures(self) -> Sequence[Exposure]:
        return [*super().exposures, *self.given.origins]

    def configured(self, training: Training, rules: GivenRules) -> Self:
        from neurosym.models.registry import embedding_learner

        embedding = embedding_learner(training.base).configured(training, rules)
        return replace(self, embedding=embedding, mined=self.mined.configured(training, rules), given=rules)

    def _logic(self, train: Facts, valid: Facts) -> Logic | None:
        how, theory = self.given.reasoning, self.given.theory(train.vocabulary).certain()
        evidence = train if how.sees == "train" else Facts.join([train, valid])
        if not theory.rules:
            return None
        return Logic(with_barring(theory, evidence), evidence, how, train.triples[:0], ranked=False)

    def fit(self, task: Task) -> Fitted["Hybrid"]:
        from neurosym.models.hybrid.blending import probability_weights, ranking_weights
        from neurosym.models.hybrid.predictor import Hybrid
        from neurosym.models.hybrid.signals import Parts

        train, valid = task.train, task.valid
        has_weights = self.given.theory(
            train.vocabulary, train
        ).estimate  # a faulty rule file fails before the training
        embedding, rules = task.fitted(self.embedding, EMBEDDING_SHARE), task.fitted(self.mined, 1 - EMBEDDING_SHARE)
        start, parts, validation = (
            time.monotonic(),
            Parts(embedding.predictor, replace(rules.predictor, popularity=0.0)),
            Validation(train, valid),
        )
        with task.progress(self.name, measured=False):
            with part(0.7):
                ranking = None if is_labelled(train, valid) else ranking_weights(parts, train, valid)
            calibration = probability_weights(parts, valid) if valid.has_false else None
            value = validation.quality(Hybrid(parts, None, ranking, calibration))[0]
        seconds = time.monotonic() - start + embedding.choices["seconds"] + rules.choices["seconds"]
        choices = {"base": self.embedding.name, **embedding.choices, **rules.choices, "regime": "blend"}
        del choices["popularity"]  # the blend has weights of its own for it
        hybrid = Hybrid(parts, self._logic(train, valid), ranking, calibration)
        fitted = validation.concluded(hybrid, choices, value, seconds)
        notes = [*fitted.notes, *(note for each in (embedding, rules) for note in each.notes if note.kind == "remark")]
        if has_weights and self.mined.rule_file is None:
            notes.append(_UNUSED)
        return replace(fitted, notes=tuple(dict.fromkeys(notes)))

    def whole(self, task: Task, fitted: Fitted["Hybrid"], facts: Facts) -> Fitted["Hybrid"]:
        """The weights between the parts stay, since only facts that the parts have not learned can set them."""
        parts = fitted.predictor.parts
        embedding = self.embedding.whole(task, Fitted(parts.embedding, fitted.choices), facts)
        rules = self.mined.whole(task, Fitted(parts.rules, fitted.choices), facts)
        parts = replace(parts, embedding=embedding.predictor, rules=rules.predictor)
        hybrid = replace(fitted.predictor, parts=parts, logic=self._logic(facts, facts[:0]))
        return replace(fitted, predictor=hybrid, choices=rules.choices)

    def reusable(self, predictor: "Hybrid", vocabulary: Vocabulary) -> Any:
        return predictor.parts.embedding

    def load(self, saved: Saved) -> "Hybrid":
        from neurosym.models.hybrid.predictor import Hybrid
        from neurosym.models.hybrid.signals import Parts

        parts, weights = (
            Parts(self.embedding.load(saved), self.mined.load(saved)),
            read_arrays(saved.folder / WEIGHTS_FILE),
        )
        logic = self._logic(saved.train, saved.valid)
        return Hybrid(parts, logic, weights.get("blend.ranking"), weights.get("blend.calibration"))
