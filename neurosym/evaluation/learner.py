"""The one thing that evaluation knows about how a predictor comes to be."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar
from uuid import uuid4

from neurosym.data.facts import Facts, Vocabulary
from neurosym.evaluation.fingerprints import fingerprint, with_attributes
from neurosym.evaluation.leaks import Exposure
from neurosym.evaluation.linked import avoids_links
from neurosym.evaluation.predictor import Predictor
from neurosym.progress import Advance, progress
from neurosym.settings import Training
from neurosym.storage.arrays import Checkpoint
from neurosym.storage.files import current
from neurosym.storage.records import Choices

if TYPE_CHECKING:
    from neurosym.reasoning.given import GivenRules

Learned = TypeVar("Learned", bound=Predictor, covariant=True)


@dataclass(frozen=True)
class Note:
    text: str
    """It follows the predictor's name."""
    kind: Literal["remark", "near chance", "caveat"] = "remark"
    """A caveat is a reason to distrust the results, and stands among the conclusions."""


@dataclass(frozen=True, eq=False)
class Fitted(Generic[Learned]):
    predictor: Learned
    choices: Choices = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    ranks: bool = True
    """Whether it scores the rivals of a test fact too."""


@dataclass(frozen=True, eq=False)
class Start:
    """What an earlier model hands on: its `reusable` part, its choices, and the facts that it learned."""

    predictor: Any
    choices: Choices
    facts: Facts


@dataclass(frozen=True, eq=False)
class Task:
    """What a learner may learn from. It holds no test fact."""

    train: Facts
    valid: Facts
    seed: int = 0
    checkpoint: Checkpoint | None = None
    progress: Callable[..., AbstractContextManager[Advance]] = progress
    detected: Callable[[], str | None] | None = None
    """Gives the text of the rules that stand in for given ones, where the command has its own way to find them."""
    start: Start | None = None
    may_avoid_links: bool = True
    """Not where the model is for another graph, of whose split valid says nothing."""
    _done: dict[str, Fitted[Any]] = field(default_factory=dict, init=False)

    @cached_property
    def avoids_links(self) -> bool:
        return self.may_avoid_links and avoids_links(self.train, self.valid)

    def fitted(self, learner: "Learner", share: float = 1.0) -> Fitted[Any]:
        """Each learner is fitted once, so that a part of another serves by itself too. `share` is of its time."""
        if (key := learner.fingerprint()) not in self._done:
            if share < 1 and (budget := getattr(learner, "time_budget", None)):
                learner = with_attributes(learner, {"time_budget": max(share * budget, 0.001)})
            self._done[key] = learner.fit(self)
        return self._done[key]

    def keep(self, learner: "Learner", fitted: Fitted[Any]) -> None:
        """What another learner has fitted in its own way."""
        self._done[learner.fingerprint()] = fitted


@dataclass(frozen=True, eq=False)
class Saved:
    """A model folder, with the facts that the model was fitted on."""

    folder: Path
    train: Facts
    valid: Facts
    choices: Choices

    def file(self, name: str) -> Path:
        """One that the predictor's `save` wrote."""
        return current(self.folder / name)


class Learner(ABC):
    """A kind of model. Its settings are the fields of a dataclass, and what it fits can `save` itself in a folder."""

    inductive = False
    """Its predictor has no entity table, and can be `given` other facts to reason from."""
    follows_rules = False
    files: Sequence[str] = ()
    """Those that `save` writes, if they are known ahead."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @abstractmethod
    def fit(self, task: Task) -> Any:
        """A `Fitted` predictor. A learner from outside the package may return the bare predictor."""

    @abstractmethod
    def load(self, saved: Saved) -> Any:
        """The predictor that was saved."""

    def whole(self, task: Task, fitted: Fitted[Any], facts: Facts) -> Fitted[Any]:
        """Fitted again, on all these facts, with everything that valid chose when it was `fitted` to the task."""
        raise NotImplementedError

    def reusable(self, predictor: Any, vocabulary: Vocabulary) -> Any:
        """The part of one of its predictors that `fit` can go on from, on facts of this vocabulary; or None."""
        return None

    @property
    def settings(self) -> Collection[str]:
        """The fields of `Training` that it heeds."""
        own: list[str] = [each.name for each in fields(self)] if is_dataclass(self) else []
        return [each.name for each in fields(Training) if each.name in own]

    def configured(self, training: Training, rules: "GivenRules") -> Self:
        """With the user's settings. A field that is named as in `Training` takes its value, if one was given."""
        given = {name: value for name in self.settings if (value := getattr(training, name)) != getattr(Training, name)}
        return replace(self, **given) if given else self  # type: ignore[type-var]

    @property
    def parts(self) -> Sequence["Learner"]:
        """The learners that it fits on its way, which a comparison reports too."""
        return ()

    @property
    def exposures(self) -> Sequence[Exposure]:
        return [exposure for part in self.parts for exposure in part.exposures]

    def fingerprint(self, ignoring: Collection[str] = ()) -> str:
        return fingerprint(self, ignoring)


@dataclass(frozen=True, eq=False)
class Pretrained(Learner):
    """A predictor that is ready as it is."""

    fitted: Fitted[Any]
    seen: Sequence[Exposure] = ()
    inductive: bool = False
    validated: bool = True
    """Otherwise it comes from another tool, and nothing is known of its quality."""

    def fit(self, task: Task) -> Fitted[Any]:
        return self.fitted

    def load(self, saved: Saved) -> Any:
        return self.fitted.predictor

    @property
    def exposures(self) -> Sequence[Exposure]:
        return self.seen

    def fingerprint(self, ignoring: Collection[str] = ()) -> str:
        return self._token

    @cached_property
    def _token(self) -> str:
        return uuid4().hex
