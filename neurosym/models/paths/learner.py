"""The path model as a learner."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from neurosym.data.facts import Facts, Vocabulary
from neurosym.data.splits import TooFew
from neurosym.evaluation.learner import Fitted, Learner, Saved, Task
from neurosym.evaluation.validation import is_labelled
from neurosym.storage.arrays import WEIGHTS_FILE, Arrays, read_arrays

if TYPE_CHECKING:  # Numba takes a while to load
    from neurosym.models.paths.predictor import PathModel


@dataclass(frozen=True)
class Paths(Learner):
    rank: int | None = None
    max_length: int | None = None
    time_budget: float | None = None
    rate: float | None = None
    penalty: float | None = None
    epochs: int | None = None
    batch: int | None = None
    effort: float = 1.0
    """A factor on the usual number of steps."""

    inductive = True
    files = (WEIGHTS_FILE,)

    def fit(self, task: Task) -> Fitted["PathModel"]:
        from neurosym.models.paths.training import Course

        if not task.train.labels.any():
            raise TooFew("paths needs true facts in train, to pass its messages along. Add some, or use an embedding.")
        return Course.of(task, self).trained(self.name)

    def whole(self, task: Task, fitted: Fitted["PathModel"], facts: Facts) -> Fitted["PathModel"]:
        from neurosym.models.paths.training import Course

        course = replace(Course.of(task, self), shape=fitted.predictor.network.shape)
        return replace(fitted, predictor=course.repeated(fitted.choices["steps"], facts, f"{self.name} on every fact"))

    def reusable(self, predictor: "PathModel", vocabulary: Vocabulary) -> "PathModel":
        """The network has weights for each relation, and none for an entity."""
        return predictor

    def load(self, saved: Saved, arrays: Arrays | None = None) -> "PathModel":
        from neurosym.models.paths.predictor import PathModel

        conditioned, avoids_links = not is_labelled(saved.train, saved.valid), saved.choices.get("avoids_links", False)
        return PathModel.of_arrays(
            arrays or read_arrays(saved.folder / WEIGHTS_FILE), saved.train, conditioned, avoids_links
        )
