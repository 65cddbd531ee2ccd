"""The predictors of a comparison: models to train, trained ones, and those of other tools."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.api.training import is_ranked, model_name
from neurosym.comparison.metrics import LOGIC
from neurosym.data.facts import COLUMNS, Facts, Triples
from neurosym.data.scores import frame_scores, read_scores
from neurosym.data.splits import Split
from neurosym.errors import UserError, count
from neurosym.evaluation.listed import ListedScores
from neurosym.evaluation.predictor import SIDES, Predictor
from neurosym.files import PathLike
from neurosym.latent.adapters import PyKEENModel
from neurosym.latent.models import MODELS
from neurosym.latent.storage import TrainedModel
from neurosym.latent.training import is_labelled
from neurosym.settings import Device

PAPER_MODELS = ("cp", "rescal", "transe", "f", "distmult", "complex")
SMALL = 250_000  # training facts: up to this many labelled ones, all six models are trained by default

ModelChoice = PathLike | Predictor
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


def entrants_for(models: Models, scores: ScoreLists, split: Split, device: Device) -> dict[str, Entrant | str]:
    """By predictor name: one that is ready, or the name of a model to train."""
    if not isinstance(scores, Mapping):
        raise UserError('scores takes a name for each file or frame, as in {"mine": "scores.tsv"}.')
    single = isinstance(models, str) or not isinstance(models, Sequence)
    chosen: list[tuple[str | None, Any]] = [(None, models)] if single else [(None, each) for each in models]  # type: ignore[union-attr]
    chosen = list(models.items()) if isinstance(models, Mapping) else chosen
    if not chosen and not scores:
        small = is_labelled(split.train, split.valid) and len(split.train) <= SMALL
        chosen = [(None, name) for name in (PAPER_MODELS if small else ["complex"])]
    found = [(given, *_resolved(choice, split, device)) for given, choice in chosen]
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
    if isinstance(choice, str) and (choice in MODELS or not (os.sep in choice or Path(choice).exists())):
        return model_name(choice), model_name(choice)
    if isinstance(choice, str | os.PathLike) and Path(choice, "trained_model.pkl").exists():
        raise UserError(
            f"{choice} is PyKEEN's, and a pickle can run code. Open it in Python, with neurosym.PyKEENModel."
        )
    if isinstance(choice, str | os.PathLike | TrainedModel):
        trained = choice if isinstance(choice, TrainedModel) else TrainedModel.load(choice, device)
        return trained.name, _reused(trained, trained.name if trained is choice else str(choice), split)
    if isinstance(choice, PyKEENModel):
        notes = _checked(choice.name, choice.trained_on, choice.trained_on, split, "the split")
        return choice.name, Entrant(choice, {"from": "PyKEEN"}, notes)
    if isinstance(choice, Predictor) and not isinstance(choice, type):
        return str(getattr(choice, "name", type(choice).__name__)), Entrant(choice, {"from": "Python"})
    raise UserError(
        f"a {type(choice).__name__} is no model. Give a name, a folder, a neurosym.PyKEENModel, "
        "or an object with a method score(triples)."
    )


def _reused(trained: TrainedModel, source: str, split: Split) -> Entrant:
    record, seen = trained.record, Facts.join([trained.split.train, trained.split.valid])
    mend = f"the data, --split, --train-fraction and --seed ({record['seed']})"
    notes = _checked(source, trained.split.train, seen, split, mend)
    origin = {"protocol": record["training"]["protocol"], "from": source}
    return Entrant(trained.embedding, record["choices"] | origin, (*record["notes"], *notes))


def _checked(source: str, trained_on: Triples, seen: Triples, split: Split, mend: str) -> tuple[str, ...]:
    """Refuse a model that has seen test facts, and note how else it differs from one trained on this split."""
    matched, notes = split.test.within(seen.vocabulary), []
    if not len(matched):
        raise UserError(f"{source}: this model knows the labels of no test fact. Was it trained on other data?")
    if leaked := int(matched.among(seen).sum()):
        raise UserError(
            f"{source}: this model was trained or tuned on {count(leaked, 'fact')} of the test set. "
            f"Give compare {mend} that it was trained with."
        )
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
    has_rivals = listed.lists_more_than(Facts.join(list(split.parts().values())))
    record = {"from": name, "coverage": covered / len(test)}
    return Entrant(
        listed, record, tuple(notes), tuple(_flattering(listed, split, has_rivals)), has_rivals or not test.has_false
    )


def _flattering(listed: ListedScores, split: Split, has_rivals: bool) -> Iterator[str]:
    """What a list leaves out counts as beaten, so a list that is cut in the wrong way looks better than its model."""
    test = split.test
    if test.has_false and not listed.lists(test[~test.labels]).any():
        yield "lists no false test fact, so its AP says nothing of how its model scores those."
    if not is_ranked(split):
        return
    if not has_rivals:
        effect = "it gets no ranks" if test.has_false else "each ranks first whatever its score"
        yield f"lists only facts of the data, so {effect}. List rivals too, such as the best 100 of each query."
        return
    heads, tails = (listed.candidates_per_query(test[test.labels], side) for side in SIDES)
    if min(heads, tails) < max(heads, tails) / 2:
        yield (
            f"lists a median of {heads:g} candidates for a subject but {tails:g} for an object. "
            "If one side was not scored, its ranks are wrong; head_mrr and tail_mrr give each side."
        )
