"""`train --from`: the experiment that goes on from an earlier model's, and never tests on what that model has seen."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd

from neurosym.catalogue import load_data
from neurosym.data.dataset import UNSPLIT, Dataset, assemble
from neurosym.data.facts import Triples
from neurosym.data.sources import DECLARATIONS_FILE
from neurosym.data.splits import Split
from neurosym.data.types import Types, TypeSource
from neurosym.errors import UserError, count, listed
from neurosym.evaluation.learner import Fitted, Learner, Note, Start
from neurosym.evaluation.validation import is_labelled
from neurosym.models.folder import TrainedModel, was_whole
from neurosym.reasoning.given import GivenRules
from neurosym.reasoning.splitting import Splitter
from neurosym.settings import Reasoning, Splitting, Training
from neurosym.studies.experiment import Experiment, for_dataset

_NOT_INHERITED = ("time_budget", "device", "seed", "epochs")


def _inherited(training: Training, earlier: TrainedModel) -> Training:
    """With the earlier model's settings, where none is given."""
    if training.rank and training.rank != (rank := earlier.record["choices"].get("rank", training.rank)):
        raise UserError(f"--from keeps the model's rank, {rank}. Leave out --rank, or train anew.")
    names = [each.name for each in fields(Training) if each.name not in _NOT_INHERITED]
    unset = [name for name in names if getattr(training, name) == getattr(Training, name)]
    training = replace(training, **{name: earlier.record["training"][name] for name in unset})
    if "rule_file" in unset and training.rule_file and not Path(training.rule_file).is_file():
        held = (getattr(each, "rule_file", None) for each in (earlier.learner, *earlier.learner.parts))
        training = replace(training, rule_file=str(next(filter(None, held)).path))  # the copy in the model's folder
    if training.base != (base := earlier.record["training"]["base"]):
        raise UserError(f"--from keeps the hybrid's embedding, {base}. Leave out --base, or train anew.")
    return training


def _whole_graph(dataset: Dataset, earlier: TrainedModel) -> Dataset:
    """Data that has most of the model's facts is the whole newer graph. Other data is added to those facts."""
    old, new = earlier.split.facts, dataset.facts
    ours, theirs = old.vocabulary, new.vocabulary
    if not theirs.entities.isin(ours.entities).any() and not theirs.relations.isin(ours.relations).any():
        raise UserError(f"{dataset.name} shares no entity or relation with the model of --from. Train it anew.")
    lacking = ~old.among(new.within(ours))
    if lacking.mean() <= 0.5:
        if not lacking.any():
            return dataset
        note = f"The data lacks {count(int(lacking.sum()), 'fact')} of the earlier model, which may still favour those."
        return replace(dataset, notes=(*dataset.notes, note))
    frames = {name: part.frame() for name, part in dataset.parts.items()}
    for name, part in earlier.split.parts().items():
        into = name if dataset.is_split else next(iter(frames))
        frames[into] = pd.concat([frames.get(into), part[~part.among(new.within(ours))].frame()], ignore_index=True)
    merged = assemble(dataset.name, frames if dataset.is_split else {UNSPLIT: pd.concat(frames.values())})
    note = f"The data lacks most facts of the earlier model, so it is added to all {len(old):,} of them."
    dataset = replace(
        dataset, parts=merged.parts, contradicted=merged.contradicted, types=dataset.types or merged.types
    )
    declarations = earlier.dataset.declarations + dataset.declarations
    return replace(dataset, notes=(*dataset.notes, note), declarations=declarations, arguments=())


def _with_types(dataset: Dataset, source: TypeSource | None, earlier: Types | None) -> Dataset:
    """An entity keeps its types unless it is given new ones."""
    typed = load_data(dataset, types=source)
    if not earlier or not earlier.pairs:
        return replace(typed, types=typed.types or earlier)
    pairs = list(typed.types.pairs if typed.types else ())
    retyped = {entity for entity, _ in pairs}
    pairs += [pair for pair in earlier.pairs if pair[0] not in retyped]
    return load_data(replace(dataset, files=typed.files), types=pd.DataFrame(pairs, columns=["entity", "type"]))


@dataclass(frozen=True, eq=False)
class Update(Experiment):
    earlier: TrainedModel

    @classmethod
    def after(
        cls,
        earlier: TrainedModel,
        experiment: Experiment,
        training: Training,
        has_rules: bool,
        types: TypeSource | None,
    ) -> Self:
        """The earlier settings, rules, types and kind of split apply, unless the user has given others."""
        dataset, splitting, given = _whole_graph(experiment.dataset, earlier), experiment.splitting, experiment.given
        dataset = replace(_with_types(dataset, types, earlier.types), names={**earlier.names, **dataset.names})
        if splitting is None and not dataset.is_split and (how := earlier.record["split"]):
            splitting = msgspec.convert(how, Splitting)
        if not has_rules and (rules := earlier.record["rules"]):
            own = GivenRules.of_record(rules)
            if (
                own.files and own.files[-1].name == DECLARATIONS_FILE and dataset.declarations
            ):  # the data's newer axioms
                own = replace(own, files=(*own.files[:-1], replace(own.files[-1], text=dataset.declarations)))
            given = own if given.reasoning == Reasoning() else replace(own, reasoning=given.reasoning)
        given = replace(given, types=dataset.types)
        training = for_dataset(_inherited(training, earlier), dataset)
        return cls(dataset, splitting, experiment.seed, training, given, earlier)

    @cached_property
    def _as_asked(self) -> Split:
        return Splitter(self.dataset, self.given).split(self.splitting, self.seed)

    @cached_property
    def split(self) -> Split:
        """What the earlier model has seen goes to train or valid. In a split that we make, its test facts stay so."""
        asked, earlier = self._as_asked, self.earlier
        facts, names = asked.facts, list(asked.parts())
        part = np.repeat(names, [len(each) for each in asked.parts().values()])

        def is_in(triples: Triples) -> np.ndarray:
            return facts.among(triples.within(facts.vocabulary))

        if self.dataset.splitting(self.splitting):
            part[is_in(earlier.split.test)] = "test"
            part[is_in(earlier.split.valid)] = "valid"
        part[is_in(earlier.split.valid) & (part == "test")] = "valid"
        part[is_in(earlier.seen) & ~is_in(earlier.split.valid) | is_in(earlier.learned)] = "train"
        if self.dataset.splitting(self.splitting) and not {"valid", "test"} <= set(part[facts.labels]):
            unseen = np.flatnonzero(~is_in(earlier.seen) & ~is_in(earlier.learned))  # chance left a part none of these
            unseen, tenth = unseen[np.argsort(facts[unseen].hashes(self.seed))], math.ceil(len(unseen) / 10)
            part[unseen] = "train"
            part[unseen[:tenth]], part[unseen[tenth : 2 * tenth]] = "valid", "test"
        for name in ("valid", "test"):
            if not facts.labels[part == name].any():
                raise UserError(
                    f"the model of --from has seen all the facts that could serve as {name}. "
                    "Give more new facts, or update a model that was trained without --whole."
                )
        return Split(*(facts[part == name].sorted() for name in names))

    def _start(self) -> Start | None:
        train, earlier = self.split.train, self.earlier
        if is_labelled(train, self.split.valid) != is_labelled(earlier.split.train, earlier.split.valid):
            raise UserError(
                "of this data and the model of --from, only one has enough false facts to learn from. Train anew."
            )
        reused = earlier.learner.reusable(earlier.predictor, train.vocabulary)
        choices = {name: value for name, value in earlier.record["choices"].items() if name != "base"}
        return None if reused is None else Start(reused, choices, earlier.learned)

    def trained(self, learner: Learner, fitted: Fitted[Any]) -> TrainedModel:
        trained, earlier = super().trained(learner, replace(fitted, notes=self._notes(fitted))), self.earlier
        digests = earlier.record["data"]["sha256"]
        trained.record["updated_from"] = {"sha256": digests["train+valid"], "whole": was_whole(earlier.record)}
        seen = earlier.seen.within(self.dataset.vocabulary)
        return replace(trained, seen_before=seen[~seen.among(self.split.train)])

    def _notes(self, fitted: Fitted[Any]) -> tuple[Note, ...]:
        old, new = self.earlier.split.facts, self.split.facts
        added = [
            count(int((~new.among(old.within(new.vocabulary))).sum()), "new fact"),
            count(len(new.vocabulary.entities.difference(old.vocabulary.entities)), "new entity", "new entities"),
            count(len(new.vocabulary.relations.difference(old.vocabulary.relations)), "new relation"),
        ]
        done = "was updated with" if self.task.start else "has no weights to go on from, so it was fitted anew with"
        notes = [Note(f"{done} {listed(added)}.")]
        asked = self._as_asked.test
        if not self.dataset.splitting(self.splitting) and (moved := len(asked) - len(self.split.test)):
            notes.append(Note(f"is not tested on {count(moved, 'test fact')} that the earlier model has seen."))
        return tuple(dict.fromkeys([*notes, *fitted.notes]))
