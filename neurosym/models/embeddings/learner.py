"""Any embedding model as a learner, which resumes unfinished training from a checkpoint."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from neurosym.data.facts import Facts, Vocabulary
from neurosym.evaluation.fingerprints import with_attributes
from neurosym.evaluation.learner import Fitted, Learner, Note, Saved, Start, Task
from neurosym.evaluation.validation import is_labelled
from neurosym.models.embeddings.again import on_every_fact, updated
from neurosym.models.embeddings.descent import Descent, Trial
from neurosym.models.embeddings.devices import device_for
from neurosym.models.embeddings.embedding import Embedding, Weights
from neurosym.models.embeddings.lessons import Lessons
from neurosym.models.embeddings.model import Model
from neurosym.models.embeddings.optimisers import Optimiser
from neurosym.models.embeddings.plans import Material, plans
from neurosym.models.embeddings.recipes import Settings, Weighting
from neurosym.models.embeddings.training import Attempts, fit
from neurosym.storage.arrays import WEIGHTS_FILE, Arrays, read_arrays


@dataclass(frozen=True, kw_only=True)
class EmbeddingLearner(Settings, Learner):
    label: str
    model: Model
    files = (WEIGHTS_FILE,)

    @property
    def name(self) -> str:
        return self.label

    def fit(self, task: Task, lessons: Lessons | None = None) -> Fitted[Embedding]:
        if task.start:
            with task.progress(self.name) as advance:
                return updated(self, task, lessons, advance)
        checkpoint, attempts, notes = task.checkpoint, Attempts(self.time_budget), []
        material = Material(task.train, task.valid, lessons)
        if checkpoint and checkpoint.is_resumable():
            attempts = _unpacked(*checkpoint.load(), self, material)
            notes.append(Note(f"was resumed after epoch {max(each.epochs for each in attempts.descents.values())}."))

        def save() -> None:
            if checkpoint:
                checkpoint.save(lambda: _packed(attempts))

        with task.progress(self.name) as advance:
            fitted = fit(self.model, material, self, task.seed, advance, attempts, save)
        return replace(fitted, notes=(*notes, *fitted.notes))

    def whole(self, task: Task, fitted: Fitted[Any], facts: Facts, lessons: Lessons | None = None) -> Fitted[Embedding]:
        chosen = Start(fitted.predictor, fitted.choices, task.train)
        with task.progress(f"{self.name} on every fact") as advance:
            return replace(fitted, predictor=on_every_fact(self, task, chosen, facts, lessons, advance))

    def reusable(self, predictor: Any, vocabulary: Vocabulary) -> Any:
        return predictor

    def load(self, saved: Saved) -> Embedding:
        model, reciprocal = with_attributes(self.model, saved.choices), not is_labelled(saved.train, saved.valid)
        blank = Embedding(model, saved.choices["rank"], saved.train.vocabulary, reciprocal, None, {})
        return blank.with_arrays(read_arrays(saved.folder / WEIGHTS_FILE)).to(device_for(self.device))


def _packed(attempts: Attempts) -> tuple[Arrays, object]:
    tensors: Weights = {}
    states = []
    for number, descent in attempts.descents.items():
        optimiser, trials = descent.optimiser, list(descent.trials.values())
        groups = {"weights": optimiser.embedding.weights, "average": descent.average}
        groups |= {f"trial{i}": trial.embedding.weights for i, trial in enumerate(trials)}
        groups |= {f"moments.{name}": dict(zip("01", both, strict=False)) for name, both in optimiser.state.items()}
        tensors |= {f"{number}/{group}/{name}": w for group, named in groups.items() for name, w in named.items()}
        results = [(trial.weighting, trial.quality, trial.epochs) for trial in trials]
        failures = list(descent.failures.items())
        states.append([number, optimiser.rate, optimiser.steps, descent.epochs, failures, results])
    race = [attempts.planned_budget, attempts.heats, attempts.seconds, attempts.cut_short, states]
    return {name: values.cpu().numpy() for name, values in tensors.items()}, race


def _unpacked(arrays: Arrays, state: Any, learner: EmbeddingLearner, material: Material) -> Attempts:
    (planned_budget, heats, seconds, cut_short, states), device = state, device_for(learner.device)
    entrants = plans(learner.model, material, replace(learner, time_budget=planned_budget))

    def group(number: int, name: str) -> Weights:
        prefix = f"{number}/{name}/"
        keys = (key for key in sorted(arrays) if key.startswith(prefix))
        return {key.removeprefix(prefix): torch.tensor(arrays[key], device=device) for key in keys}

    def embedding(number: int, name: str) -> Embedding:
        weights, blank = group(number, name), entrants[number].blank
        return replace(blank, weights={table: weights[table] for table in blank.tables}).to(device)

    descents = {}
    for number, rate, steps, epochs, failures, results in states:
        optimiser = Optimiser(embedding(number, "weights"), entrants[number].recipe)
        optimiser.rate, optimiser.steps = rate, steps
        optimiser.state = {name: list(group(number, f"moments.{name}").values()) for name in optimiser.state}
        trials = {
            Weighting(*weighting): Trial(embedding(number, f"trial{i}"), Weighting(*weighting), tuple(quality), at)
            for i, (weighting, quality, at) in enumerate(results)
        }
        going = {Weighting(*weighting): failed for weighting, failed in failures}
        descents[number] = Descent(optimiser, going, epochs, group(number, "average"), trials)
    return Attempts(planned_budget, descents, heats, seconds, cut_short)
