"""The predictors of a comparison: models to train, trained ones, and those of other tools."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.data.facts import COLUMNS, Facts, Triples
from neurosym.data.holdout import is_same_graph
from neurosym.data.scores import frame_scores, read_scores
from neurosym.data.splits import Split
from neurosym.errors import UserError, count
from neurosym.evaluation.fitted import is_labelled, is_ranked
from neurosym.evaluation.labels import ByLabel
from neurosym.evaluation.listed import ListedScores
from neurosym.evaluation.predictor import SIDES, Inductive, Predictor
from neurosym.files import PathLike
from neurosym.latent.adapters import PyKEENModel
from neurosym.latent.model import Model
from neurosym.predictors.names import model_name, model_names, registered
from neurosym.predictors.storage import TrainedModel
from neurosym.settings import HYBRID, LOGIC, MINED_RULES, Device, Training

PAPER_MODELS = ("cp", "rescal", "transe", "f", "distmult", "complex")
SMALL = 250_000  # training facts: up to this many labelled ones, all six models are trained by default

ModelChoice = PathLike | Predictor | Model
Models = ModelChoice | Sequence[ModelChoice] | Mapping[str, ModelChoice]
ScoreLists = Mapping[str, PathLike | pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Entrant:
    predictor: Predictor
    record: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    """Reasons to distrust its results. They stand among the conclusions."""
    ranks: bool = True
    """Whether it scores the rivals of a test fact too."""


def listed_models(models: Models) -> list[tuple[str | None, Any]]:
    """Each with the name that the user gave it."""
    listed = models if isinstance(models, Sequence) and not isinstance(models, str) else [models]
    named = models.items() if isinstance(models, Mapping) else [(None, each) for each in listed]
    return [(name, registered(each) if isinstance(each, Model) else each) for name, each in named]


def entrants_for(models: Models, scores: ScoreLists, split: Split, how: Training) -> dict[str, Entrant | str]:
    """By predictor name: one that is ready, or the name of a model to train."""
    if not isinstance(scores, Mapping):
        raise UserError('scores takes a name for each file or frame, as in {"mine": "scores.tsv"}.')
    chosen = listed_models(models)
    if not chosen and not scores:
        small = is_labelled(split.train, split.valid) and len(split.train) <= SMALL
        chosen = [(None, name) for name in (PAPER_MODELS if small else ["complex"])]
    found = [(given, *_resolved(choice, split, how.device)) for given, choice in chosen]
    if any(entrant == HYBRID for *_, entrant in found):  # its parts come free, and show what it gains
        parts = [name for name in (how.base.lower(), MINED_RULES) if all(name != entrant for *_, entrant in found)]
        found += [(None, name, name) for name in parts]
    found += [(name, name, _listed(source, split)) for name, source in scores.items()]
    entrants: dict[str, Entrant | str] = {}
    for given, own, entrant in found:
        if given is not None and (given in entrants or given == LOGIC or not given.strip()):
            raise UserError(f'"{given}" cannot name these scores: it is empty or taken. Choose another name.')
        if given is None and isinstance(entrant, str) and entrants.get(own) == entrant:
            continue
        spellings = [own, *(f"{own} ({number})" for number in range(2, len(found) + 2))]
        entrants[given or next(name for name in spellings if name not in (LOGIC, *entrants))] = entrant
    return entrants


def _resolved(choice: object, split: Split, device: Device) -> tuple[str, Entrant | str]:
    if isinstance(choice, str) and (choice in model_names() or not (os.sep in choice or Path(choice).exists())):
        return model_name(choice), model_name(choice)
    if isinstance(choice, str | os.PathLike) and Path(choice, "trained_model.pkl").exists():
        raise UserError(
            f"{choice} is PyKEEN's, and a pickle can run code. If you trust it, give the folder to "
            "neurosym.PyKEENModel in Python."
        )
    if isinstance(choice, str | os.PathLike | TrainedModel):
        trained = choice if isinstance(choice, TrainedModel) else TrainedModel.load(choice, device)
        return trained.name, reused(trained, trained.name if trained is choice else str(choice), split)
    if isinstance(choice, PyKEENModel):
        choice.check_labels(split.test.vocabulary)
        notes = _checked(choice.name, choice.trained_on, choice.trained_on, split, "the split")
        return choice.name, Entrant(choice, {"from": "PyKEEN"}, notes)
    if isinstance(choice, Predictor) and not isinstance(choice, type):
        return str(getattr(choice, "name", type(choice).__name__)), Entrant(choice, {"from": "Python"})
    raise UserError(
        f"a {type(choice).__name__} is no model. Give a name, a folder, a neurosym.PyKEENModel, "
        "or an object with a method score(triples)."
    )


def on_other_facts(trained: TrainedModel, every: Facts, evidence: Facts) -> tuple[ByLabel, bool, list[str]]:
    """A model without an entity table, reasoning from `evidence`; whether it has met these entities; and notes."""
    if not isinstance(predictor := trained.predictor, Inductive):
        raise UserError(
            f"{trained.name} has an entity table, so it cannot take another graph. Use paths or mined-rules."
        )
    learned, relations = trained.split.train, every.vocabulary.relations
    if not len(unmet := relations.difference(learned.vocabulary.relations)) < len(relations):
        raise UserError(f'{trained.name} knows none of these relations, such as "{unmet[0]}". Is it of other data?')
    same = is_same_graph(trained.split.facts, every)
    notes = [f'has not learned {count(len(unmet), "relation")}, such as "{name}".' for name in unmet[:1]]
    if not same and len(learned.within(every.vocabulary)):
        notes.append("was trained on entities with the same labels but other facts, and takes these as new.")
    return predictor.given(evidence, same), same, notes


def reused(trained: TrainedModel, source: str, split: Split) -> Entrant:
    record, seen = trained.record, Facts.join([trained.split.train, trained.split.valid])
    mend = f"the data, --split, --train-fraction and --seed ({record['seed']})"
    predictor, origin = trained.predictor, {"protocol": record["training"]["protocol"], "from": source}
    if isinstance(predictor, Inductive) and trained.split.train.digest() != split.train.digest():
        predictor, same, notes = on_other_facts(trained, split.facts, split.train)
        if same:
            _refuse_leak(source, seen, split, mend)
        notes.append("reasons from this train set, and was not trained again.")
    else:
        notes = list(_checked(source, trained.split.train, seen, split, mend))
    return Entrant(predictor, record["choices"] | origin, (*record["notes"], *notes))


def _refuse_leak(source: str, seen: Triples, split: Split, mend: str) -> None:
    if leaked := int(split.test.within(seen.vocabulary).among(seen).sum()):
        raise UserError(
            f"{source}: this model was trained or tuned on {count(leaked, 'fact')} of the test set. "
            f"Use {mend} that it was trained with."
        )


def _checked(source: str, trained_on: Triples, seen: Triples, split: Split, mend: str) -> tuple[str, ...]:
    """Refuse a model that has seen test facts, and note how else it differs from one trained on this split."""
    matched, notes = split.test.within(seen.vocabulary), []
    if not len(matched):
        raise UserError(f"{source}: this model knows the labels of no test fact. Was it trained on other data?")
    _refuse_leak(source, seen, split, mend)
    if unmatched := len(split.test) - len(matched):
        notes.append(f"lacks a label of {count(unmatched, 'test fact')}, which get its lowest score.")
    train = split.train if isinstance(trained_on, Facts) else split.train[split.train.labels]
    if not len(train) == len(trained_on) == train.within(seen.vocabulary).among(trained_on).sum():
        notes.append("was trained on other facts than this train set, which logic sees.")
    return tuple(notes)


def _listed(source: PathLike | pd.DataFrame, split: Split) -> Entrant:
    rows = frame_scores(source) if isinstance(source, pd.DataFrame) else read_scores(Path(source))
    name, test = "the frame of scores" if isinstance(source, pd.DataFrame) else str(source), split.test
    listed = ListedScores(rows, test.vocabulary, name)
    covered = int(listed.lists(test).sum())
    notes = [
        f"scores {covered:,} of {count(len(test), 'test fact')} ({covered / len(test):.1%}), "
        f"in {count(len(rows), 'row')}. What it omits ties below everything that it lists."
    ]
    if len(listed.unmatched):
        subject, relation, object_ = listed.unmatched[COLUMNS].iloc[0]
        unmatched = count(len(listed.unmatched), "row")
        notes.append(f"has {unmatched} with a label that the data lacks, such as {relation}({subject}, {object_}).")
    has_rivals = listed.lists_rivals(test[test.labels], split.facts)
    if listed.is_ordered and has_rivals and is_ranked(split):
        fall, rise = listed.tie_effects(test[test.labels], split.facts[split.facts.labels])
        if fall or rise:
            notes.append(
                "is ranked in the order of its lists. Another order among equal scores could lower its MRR "
                f"on all facts by up to {fall:.3f}, or raise it by up to {rise:.3f}."
            )
    record = {"from": name, "coverage": covered / len(test)}
    return Entrant(listed, record, tuple(notes), tuple(_flattering(listed, split, has_rivals)), has_rivals)


def _flattering(listed: ListedScores, split: Split, has_rivals: bool) -> Iterator[str]:
    """What a list leaves out counts as beaten, so a list that is cut in the wrong way looks better than its model."""
    test = split.test
    if test.has_false and not listed.lists(test[~test.labels]).any():
        yield "lists no false test fact, so its AP says nothing of how its model scores those."
    if not is_ranked(split):
        return
    if not has_rivals:
        yield (
            "lists only facts of the data for the test queries, so it gets no ranks. "
            "List rivals too, such as the best 100 of each query."
        )
        return
    heads, tails = (listed.candidates_per_query(test[test.labels], side) for side in SIDES)
    if min(heads, tails) < max(heads, tails) / 2:
        yield (
            f"lists a median of {heads:g} candidates for a subject but {tails:g} for an object. "
            "If one side was not scored, its ranks are wrong; head_mrr and tail_mrr give each side."
        )
