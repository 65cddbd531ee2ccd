"""Train on a source, and test on a target that shares none of its entities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from neurosym.data.facts import Facts
from neurosym.data.splits import Split, TooFew, carved
from neurosym.errors import UserError
from neurosym.evaluation.evaluate import Evaluation, Evaluator, evaluate
from neurosym.evaluation.learner import Fitted, Learner, Pretrained, Start, Task
from neurosym.evaluation.metrics import weights_of
from neurosym.evaluation.sampling import SampleRecord
from neurosym.mining.found import Found
from neurosym.models.bound import logic_bound
from neurosym.reasoning.given import GivenRules
from neurosym.settings import LOGIC, SampleSize, Validating
from neurosym.storage.records import Choices
from neurosym.studies.transfer.ahead import Starter, starting_ahead
from neurosym.studies.transfer.plan import Fold, Plan
from neurosym.studies.transfer.results import ADAPTED, CONTROL, SOURCE, TARGET


@dataclass(frozen=True, eq=False)
class Pair:
    learner: Learner
    control: Learner
    """It learns from the target alone, so it takes no rules from a file."""
    adapting: Learner
    """It goes on from what `learner` fitted."""


@dataclass(frozen=True, eq=False)
class Tasks:
    """All that models learn from in one fold. Those by p are taken out as they are used, which frees their models."""

    on_source: Task
    jointly: dict[float, Task]
    on_target: dict[float, Task]


@dataclass(eq=False)
class Transfer:
    """Gathers the scored facts and the metrics of every fold."""

    plan: Plan
    models: Mapping[str, Pair]
    given: GivenRules
    seed: int
    validating: Validating
    p: float
    """The one at which the scored facts are kept."""
    test_facts: SampleSize
    sample_seed: int
    samples: dict[str, list[SampleRecord]] = field(default_factory=dict)
    facts: list[pd.DataFrame] = field(default_factory=list)
    metrics: list[pd.DataFrame] = field(default_factory=list)
    choices: dict[str, Choices] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    estimate: bool = False

    def run(self) -> None:
        with starting_ahead(self.plan, self.seed) as start:
            folds = self.plan.folds
            following = self._tasks(folds[0], start)
            for number, fold in enumerate(folds, start=1):
                tasks = following
                if number < len(folds):  # it is started early, so that no worker waits at the end of this fold
                    following = self._tasks(folds[number], start)
                self._gather(number, fold, tasks)

    def _gather(self, number: int, fold: Fold, tasks: Tasks) -> None:
        samples: dict[str, SampleRecord] = {}
        for p, subset, evaluation in self._evaluations(fold, tasks):
            metrics = evaluation.metrics.query("subset == 'all'")
            true = pd.Series(weights_of(evaluation.facts) > 0).groupby(evaluation.facts["relation"]).sum()
            sizes = metrics["relation"].map(true).fillna(true.sum()).astype(int)
            self.metrics.append(metrics.assign(subset=subset, true=sizes, fold=number, p=p))
            if p == self.p:
                self.facts.append(evaluation.facts.assign(subset=subset, fold=number))
                if sample := evaluation.sample:
                    samples.setdefault(subset, sample)["mrr"].update(sample["mrr"])
        for subset, sample in samples.items():
            self.samples.setdefault(subset, []).append(sample)

    def _evaluations(self, fold: Fold, tasks: Tasks) -> Iterator[tuple[float, str, Evaluation]]:
        source, on_source = fold.source, tasks.on_source
        found = Found(source, self.given.reasoning, fold.share_in_train, constants=False)
        evaluator = partial(Evaluator, test_facts=self.test_facts, seed=self.sample_seed)
        here = evaluator(source, data=self.plan.source, as_named=fold.unmarked.test.triples)
        at_home: dict[str, Evaluation] = {}  # a model without an entity table serves every p
        for p, target in fold.targets.items():
            bound, jointly = logic_bound(self.given, target, found), tasks.jointly.pop(p)
            on_target = tasks.on_target.pop(p)
            proven = bound.logic.proven if bound.logic.ranked else None
            there = evaluator(target, bound.logic.verdicts, proven, data=self.plan.target)
            self.notes += bound.notes
            self.estimate |= bound.logic.theory.estimate
            yield p, TARGET, evaluate(LOGIC, bound.learner, jointly, there)
            for name, pair in self.models.items():
                inductive = pair.learner.inductive
                task = on_source if inductive else jointly
                if not (inductive and name in at_home):
                    at_home[name] = evaluate(name, pair.learner, task, here)
                fitted = at_home[name].fitted
                self.choices.setdefault(name, fitted.choices | {"fitted on": SOURCE if inductive else "both"})
                self.notes += [f"{name} {note.text}" for note in at_home[name].notes]
                yield p, SOURCE, at_home[name]
                yield p, TARGET, (on_new := evaluate(name, pair.learner, task, there))
                if inductive:  # any other has learned from the target's evidence already
                    on_new = evaluate(name, _adapted(pair.adapting, fitted, source, target, jointly), jointly, there)
                yield p, ADAPTED, on_new
                if control := self._control(name, pair.control, on_target, there):
                    yield p, CONTROL, control

    def _tasks(self, fold: Fold, start: Starter) -> Tasks:
        source, learners = fold.source, [pair.learner for pair in self.models.values()]
        tasks = Tasks(start(source.train, source.valid, [each for each in learners if each.inductive]), {}, {})
        for p, target in fold.targets.items():
            tasks.jointly[p] = start(*self._joined(source, target), [each for each in learners if not each.inductive])
            train, valid = (
                (target.train, target.valid) if self.validating == TARGET else carved(target.train, self.seed)
            )
            tasks.on_target[p] = start(train, valid, [pair.control for pair in self.models.values()])
        return tasks

    def _joined(self, source: Split, target: Split) -> tuple[Facts, Facts]:
        vocabulary = source.train.vocabulary.including(*target.train.vocabulary.axes[:2])
        train = Facts.join([part.over(vocabulary) for part in (source.train, target.train)]).sorted()
        return train, (target if self.validating == TARGET else source).valid.over(vocabulary)

    def _control(self, name: str, learner: Learner, task: Task, evaluator: Evaluator) -> Evaluation | None:
        try:
            if not len(task.train):
                raise TooFew("no fact is left to train on.")
            return evaluate(name, learner, task, evaluator)
        except TooFew:
            self.notes.append(f"{name} has no control where the target's evidence is too little to train on.")
        except UserError as error:
            self.notes.append(f"{name} lacks a control, because {error}")
        return None


def _adapted(learner: Learner, fitted: Fitted[Any], source: Split, target: Split, jointly: Task) -> Pretrained:
    """Trained on with the facts of both graphs, so that it learns the target's and does not forget the source's."""
    earlier = learner.reusable(fitted.predictor, jointly.train.vocabulary)
    start = None if earlier is None else Start(earlier, fitted.choices, source.train)
    adapted = Task(jointly.train, jointly.valid, jointly.seed, start=start, may_avoid_links=False).fitted(learner)
    return Pretrained(replace(adapted, predictor=adapted.predictor.given(target.train, same_entities=True)))
