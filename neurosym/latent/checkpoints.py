"""Unfinished training as one safetensors file, so that a kill at any moment leaves a whole checkpoint."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from neurosym.errors import UserError
from neurosym.files import replacing
from neurosym.latent.descent import Descent, Trial
from neurosym.latent.embedding import Embedding, Weights
from neurosym.latent.optimisers import Optimiser
from neurosym.latent.training import Attempts


def write_tensors(path: Path, tensors: Weights, metadata: dict[str, str] | None = None) -> None:
    with replacing(path) as scratch:
        try:
            save_file({name: values.contiguous().cpu() for name, values in tensors.items()}, scratch, metadata)
        except SafetensorError as error:
            raise OSError(str(error)) from error


def read_tensors(path: Path) -> tuple[Weights, dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name).clone() for name in list(file.keys())}, file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise UserError(f"{path}: missing or damaged. Train the model again, with --overwrite.") from error


def save_checkpoint(path: Path, attempts: Attempts) -> None:
    tensors: dict[str, Tensor] = {}
    states = []
    for number, descent in enumerate(attempts.descents):
        optimiser, trials = descent.optimiser, list(descent.trials.values())
        groups = {"weights": optimiser.embedding.weights, "average": descent.average}
        groups |= {f"trial{i}": trial.embedding.weights for i, trial in enumerate(trials)}
        groups |= {
            f"moments.{name}": dict(zip("01", moments, strict=False)) for name, moments in optimiser.state.items()
        }
        tensors |= {f"{number}/{group}/{name}": w for group, members in groups.items() for name, w in members.items()}
        results = [(trial.penalty, trial.quality, trial.epochs) for trial in trials]
        states.append(
            [optimiser.method, optimiser.rate, optimiser.steps, descent.epochs, [*descent.failures.items()], results]
        )
    write_tensors(path, tensors, {"state": json.dumps({"seconds": attempts.seconds, "descents": states})})


def load_checkpoint(path: Path, starts: Sequence[Embedding]) -> Attempts:
    """`starts` holds an embedding of each variant, on the device to go on with."""
    tensors, metadata = read_tensors(path)
    state = json.loads(metadata["state"])

    def group(number: int, name: str) -> Weights:
        prefix, device = f"{number}/{name}/", starts[number].device
        return {key.removeprefix(prefix): w.to(device) for key, w in sorted(tensors.items()) if key.startswith(prefix)}

    def embedding(number: int, name: str) -> Embedding:
        weights = group(number, name)
        return replace(starts[number], weights={table: weights[table] for table in starts[number].tables})

    descents = []
    for number, (method, rate, steps, epochs, failures, results) in enumerate(state["descents"]):
        optimiser = Optimiser(embedding(number, "weights"), method, rate)
        optimiser.steps = steps
        optimiser.state = {name: list(group(number, f"moments.{name}").values()) for name in optimiser.state}
        trials = {
            penalty: Trial(embedding(number, f"trial{i}"), penalty, (quality[0], quality[1]), at)
            for i, (penalty, quality, at) in enumerate(results)
        }
        descents.append(Descent(optimiser, dict(failures), epochs, group(number, "average"), trials))
    return Attempts(descents, state["seconds"])
