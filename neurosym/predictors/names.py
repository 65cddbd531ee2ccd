"""The models by name, including those that come from outside the package."""

import inspect
import re
from functools import cache
from importlib.metadata import entry_points

from neurosym.errors import UserError, unknown
from neurosym.latent.model import Model
from neurosym.latent.models import MODELS
from neurosym.settings import HYBRID, LOGIC, MINED_RULES, PATHS

INDUCTIVE = (PATHS, MINED_RULES)
_added: dict[str, Model] = {}


def register_model(name: str, model: Model) -> None:
    """Let `name` stand for your own model wherever a model is named."""
    if not isinstance(model, Model):
        raise UserError(f"register_model takes an instance of a subclass of neurosym.Model, not {model!r}.")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or name in (*MODELS, *INDUCTIVE, HYBRID, LOGIC):
        raise UserError(f'"{name}" cannot name a model: it is taken, or has more than a-z, digits, - and _.')
    _added[name] = model


@cache
def _register_installed() -> None:
    for point in entry_points(group="neurosym.models"):
        register_model(point.name, point.load()())


def embedding_model(name: str) -> Model:
    if (name := model_name(name)) in (*INDUCTIVE, HYBRID):
        raise UserError(f"{name} is no embedding model. Choose one such as complex.")
    return (MODELS | _added)[name]


def model_names() -> list[str]:
    _register_installed()
    return [*MODELS, *INDUCTIVE, HYBRID, *_added]


def model_name(name: str) -> str:
    if name.lower() not in model_names():
        raise UserError(unknown("model", name, model_names()))
    return name.lower()


def added_models(*names: str) -> tuple[tuple[str, Model], ...]:
    return tuple((name, model) for name, model in _added.items() if name in names)


def source_of(model: Model) -> str:
    """Changes when the model's class does. A class typed at a prompt has no source, but it has bytecode."""
    try:
        return inspect.getsource(type(model)) + repr(model)
    except (OSError, TypeError):
        codes = (method.__code__ for method in vars(type(model)).values() if inspect.isfunction(method))
        return repr([(code.co_code, code.co_names, code.co_consts) for code in codes]) + repr(model)
