"""The models by name, including those that come from outside the package."""

import inspect
import re
from functools import cache
from importlib.metadata import EntryPoint, entry_points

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
def _installed() -> dict[str, EntryPoint]:
    """A plug-in is loaded only when it is asked for, so that a broken one stops nothing else."""
    return {point.name: point for point in entry_points(group="neurosym.models")}


def embedding_model(name: str) -> Model:
    if (name := model_name(name)) in (*INDUCTIVE, HYBRID):
        raise UserError(f"{name} is no embedding model. Choose one such as complex.")
    if name not in MODELS | _added:
        try:
            register_model(name, _installed()[name].load()())
        except Exception as error:  # someone else's code
            raise UserError(
                f"the model {name}, installed as {_installed()[name].value}, does not load: {error}"
            ) from error
    return (MODELS | _added)[name]


def model_names() -> list[str]:
    return list(dict.fromkeys([*MODELS, *INDUCTIVE, HYBRID, *_added, *_installed()]))


def registered(model: Model) -> str:
    """Its name, which is that of its class unless it has one."""
    name = next((name for name, other in (MODELS | _added).items() if other == model), type(model).__name__.lower())
    if MODELS.get(name) != model:
        register_model(name, model)
    return name


def model_name(name: str) -> str:
    if name.lower() not in model_names():
        raise UserError(unknown("model", name, model_names()))
    return name.lower()


def added_models(*names: str) -> tuple[tuple[str, Model], ...]:
    return tuple((name, embedding_model(name)) for name in names if name not in (*MODELS, *INDUCTIVE, HYBRID))


def source_of(model: Model) -> str:
    """Changes when the model's class does. A class typed at a prompt has no source, but it has bytecode."""
    try:
        return inspect.getsource(type(model)) + repr(model)
    except (OSError, TypeError):
        codes = (method.__code__ for method in vars(type(model)).values() if inspect.isfunction(method))
        return repr([(code.co_code, code.co_names, code.co_consts) for code in codes]) + repr(model)
