"""Fit an embedding, mined rules and the path model, and then the weights between them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from neurosym.data.facts import Facts, Vocabulary
from neurosym.evaluation.leaks import Exposure
from neurosym.evaluation.learner import Fitted, Learner, Note, Saved, Task
from neurosym.models.embeddings.learner import EmbeddingLearner
from neurosym.models.logic import Logic
from neurosym.models.mined.learner import MinedRules
from neurosym.models.paths.learner import Paths
from neurosym.reasoning.barring import with_barring
from neurosym.reasoning.given import GivenRules
from neurosym.settings import Training
from neurosym.storage.arrays import WEIGHTS_FILE, read_arrays
from neurosym.storage.weight_migrations import upgraded_blend

if TYPE_CHECKING:  # Numba takes a while to load
    from neurosym.models.hybrid.predictor import Hybrid

_UNUSED = Note("gives no verdict by rules that carry a confidence. To have those weigh in, give them as --rule-file.")


class PathsPart(Paths):
    """It is trained for as long as the hybrid finds worthwhile, so it never stands in for `paths` itself."""

    name = "paths"


@dataclass(frozen=True)
class HybridLearner(Learner):
    embedding: EmbeddingLearner
    mined: MinedRules = field(default_factory=MinedRules)
    paths: Paths = field(default_factory=PathsPart)
    given: GivenRules = field(default_factory=GivenRules)

    name = "hybrid"
    follows_rules = True
    files = (WEIGHTS_FILE, *MinedRules.files)

    @property
    def parts(self) -> Sequence[Learner]:
        return self.embedding, self.mined, self.paths

    @property
    def settings(self) -> Collection[str]:
        return {"base", *self.embedding.settings, *self.mined.settings}

    @property
    def exposures(self) -> Sequence[Exposure]:
        return [*super().exposures, *self.given.origins]

    def configured(self, training: Training, rules: GivenRules) -> Self:
        from neurosym.models.registry import embedding_learner

        embedding = embedding_learner(training.base).configured(training, rules)
        paths = PathsPart(max_length=training.max_length, time_budget=training.time_budget)  # a rank is not for it
        return replace(
            self, embedding=embedding, mined=self.mined.configured(training, rules), paths=paths, given=rules
        )

    def _logic(self, train: Facts, valid: Facts) -> Logic | None:
        how, theory = self.given.reasoning, self.given.theory(train.vocabulary).certain()
        evidence = train if how.sees == "train" else Facts.join([train, valid])
        if not theory.rules:
            return None
        return Logic(with_barring(theory, evidence), evidence, how, train.triples[:0], ranked=False)

    def fit(self, task: Task) -> Fitted["Hybrid"]:
        from neurosym.models.hybrid.fitting import Fitting

        train, valid = task.train, task.valid
        has_weights = self.given.theory(train.vocabulary, train).estimate  # a faulty rule file fails before training
        fitted = Fitting(task, self).blended()
        if has_weights and self.mined.rule_file is None:
            fitted = replace(fitted, notes=(*fitted.notes, _UNUSED))
        return replace(fitted, predictor=replace(fitted.predictor, logic=self._logic(train, valid)))

    def whole(self, task: Task, fitted: Fitted["Hybrid"], facts: Facts) -> Fitted["Hybrid"]:
        """The weights between the parts stay, since only facts that the parts have not learned can set them."""
        from neurosym.models.hybrid.fitting import task_of
        from neurosym.models.hybrid.signals import Parts

        old, choices = fitted.predictor.parts, fitted.choices
        assert old.paths
        embedding = self.embedding.whole(task_of("embedding", task), Fitted(old.embedding, choices), facts)
        rules = self.mined.whole(task, Fitted(old.rules, choices), facts)
        paths = self.paths.whole(task_of("paths", task), Fitted(old.paths, choices), facts)
        parts = Parts.of(embedding.predictor, rules.predictor, paths.predictor)
        hybrid = replace(fitted.predictor, parts=parts, logic=self._logic(facts, facts[:0]))
        return replace(fitted, predictor=hybrid, choices=rules.choices)

    def reusable(self, predictor: "Hybrid", vocabulary: Vocabulary) -> Any:
        return predictor.parts

    def load(self, saved: Saved) -> "Hybrid":
        from neurosym.models.hybrid.predictor import PATHS_PREFIX, Hybrid
        from neurosym.models.hybrid.signals import Parts

        weights = upgraded_blend(read_arrays(saved.folder / WEIGHTS_FILE))
        own = {name.removeprefix(PATHS_PREFIX): each for name, each in weights.items() if name.startswith(PATHS_PREFIX)}
        parts = Parts.of(
            self.embedding.load(saved), self.mined.load(saved), self.paths.load(saved, own) if own else None
        )
        logic, avoids_links = self._logic(saved.train, saved.valid), saved.choices.get("avoids_links", False)
        return Hybrid(parts, logic, weights.get("blend.ranking"), weights.get("blend.calibration"), avoids_links)
