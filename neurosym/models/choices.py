"""What a user may give as a model, and the names that keep several apart."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from neurosym.errors import UserError
from neurosym.evaluation.learner import Learner
from neurosym.evaluation.predictor import Predictor
from neurosym.models.embeddings.model import Model
from neurosym.models.registry import is_model_name
from neurosym.settings import LOGIC
from neurosym.storage.files import PathLike
from neurosym.storage.manifests import written_files

ModelChoice = PathLike | Predictor | Model | Learner
Models = ModelChoice | Sequence[ModelChoice] | Mapping[str, ModelChoice]
Named = TypeVar("Named")


def listed_models(models: Models) -> list[tuple[str | None, Any]]:
    """Each with the name that the user gave it. A name that is listed twice counts once."""
    if isinstance(models, Mapping):
        return list(models.items())
    listed = models if isinstance(models, Sequence) and not isinstance(models, str) else [models]
    distinct = {each.lower() if isinstance(each, str) and is_untrained(each) else id(each): each for each in listed}
    return [(None, each) for each in distinct.values()]


def is_untrained(choice: object) -> bool:
    """A model's name comes before a folder of that name."""
    if isinstance(choice, str):
        return is_model_name(choice) or not (os.sep in choice or Path(choice).exists())
    return isinstance(choice, Model | Learner)


def model_files(models: Models) -> list[Path]:
    """Those of the saved models among these."""
    folders = (each for _, each in listed_models(models) if isinstance(each, str | os.PathLike))
    return [file for folder in folders if not is_untrained(folder) for file in written_files(Path(folder))]


def by_name(found: Sequence[tuple[str | None, str, Named]]) -> dict[str, Named]:
    """From the name that the user gave and the one that each has by itself, which is numbered if it is taken."""
    named: dict[str, Named] = {}
    for given, own, each in found:
        if given is not None and (given in named or given == LOGIC or not given.strip()):
            raise UserError(f'"{given}" cannot name a predictor: it is empty or taken. Choose another name.')
        spellings = [own, *(f"{own} ({number})" for number in range(2, len(found) + 2))]
        named[given or next(name for name in spellings if name not in (LOGIC, *named))] = each
    return named
