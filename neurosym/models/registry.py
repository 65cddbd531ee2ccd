"""The models by name, including those that come from outside the package."""

import re
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from neurosym.errors import UserError, unknown
from neurosym.evaluation.learner import Learner
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.learner import EmbeddingLearner
from neurosym.models.embeddings.model import Model
from neurosym.models.external.plug_in import PlugIn
from neurosym.models.hybrid.learner import HybridLearner
from neurosym.models.mined.learner import MinedRules
from neurosym.models.paths.learner import Paths
from neurosym.models.popularity import Popularity
from neurosym.models.taught.learner import SUFFIX, TaughtLearner
from neurosym.settings import LOGIC


def embedding_learner(name: str) -> EmbeddingLearner:
    if not isinstance(learner := named_learner(name), EmbeddingLearner):
        raise UserError(f"{name} is not a plain embedding model. Choose one such as complex.")
    return learner


_BUILT_IN: dict[str, Learner] = {
    learner.name: learner
    for learner in (
        *(EmbeddingLearner(label=name, model=model) for name, model in MODELS.items()),
        Popularity(),
        Paths(),
        MinedRules(),
        HybridLearner(EmbeddingLearner(label="complex", model=MODELS["complex"])),
    )
}
_added: dict[str, Learner] = {}


def register_model(name: str, model: Model | Learner) -> None:
    """Let `name` stand for your own model wherever a model is named."""
    if not isinstance(model, Model | Learner):
        raise UserError(f"register_model takes an instance of a neurosym.Model or a neurosym.Learner, not {model!r}.")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or name in (*_BUILT_IN, LOGIC):
        raise UserError(
            f'"{name}" cannot name a model: it is taken, or has more than a-z, digits, - and _. Choose another name.'
        )
    _added[name] = _as_learner(name, model)


def _as_learner(name: str, model: Model | Learner) -> Learner:
    return EmbeddingLearner(label=name, model=model) if isinstance(model, Model) else PlugIn(name, model)


@cache
def _installed() -> dict[str, EntryPoint]:
    """A plug-in is loaded only when it is asked for, so that a broken one stops nothing else."""
    return {point.name: point for point in entry_points(group="neurosym.models")}


def model_names() -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *_added, *_installed()]))


def is_model_name(name: str) -> bool:
    return name.removesuffix(SUFFIX) in model_names()


def _taught(name: str) -> TaughtLearner:
    pupil = named_learner(name)
    if not isinstance(pupil, EmbeddingLearner | PlugIn) or pupil.inductive:
        raise UserError(
            f"{pupil.name} is not an embedding, so it cannot be taught rules. Choose one such as complex{SUFFIX}."
        )
    return TaughtLearner(pupil)


def named_learner(name: str) -> Learner:
    if name.lower().endswith(SUFFIX):
        return _taught(name[: -len(SUFFIX)])
    if (key := name.lower()) not in model_names():
        spellings = [each + SUFFIX for each in model_names()] if "+" in name else model_names()
        raise UserError(unknown("model", name, spellings))
    if key not in _BUILT_IN | _added:
        try:
            register_model(key, _installed()[key].load()())
        except Exception as error:  # someone else's code
            raise UserError(
                f"the model {key}, installed as {_installed()[key].value}, does not load. "
                f"Mend or reinstall its package. The cause: {error}"
            ) from error
    return (_BUILT_IN | _added)[key]


def learner_for(choice: str | Model | Learner) -> Learner:
    """An instance keeps its own settings, and takes the name that its class goes by, so that its folder opens."""
    if isinstance(choice, str):
        return named_learner(choice)
    alike = [
        name for name, known in (_BUILT_IN | _added).items() if type(getattr(known, "model", None)) is type(choice)
    ]
    if not alike:
        register_model(name := type(choice).__name__.lower().lstrip("_"), choice)
        return _added[name]
    learners = [_as_learner(name, choice) for name in alike]
    same = (each for each in learners if each.fingerprint() == named_learner(each.name).fingerprint())
    return next(same, learners[0])
