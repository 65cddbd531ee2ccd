"""Predictors that are ready as they are: saved models, those of other tools, and lists of scores."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS, Facts, Triples
from neurosym.data.formats.scores import frame_scores, read_scores
from neurosym.data.splits import Split
from neurosym.errors import UserError, count
from neurosym.evaluation.leaks import SeenFacts, is_same_graph
from neurosym.evaluation.learner import Fitted, Note, Pretrained
from neurosym.evaluation.predictor import SIDES, Predictor
from neurosym.evaluation.validation import is_ranked
from neurosym.models.external.listed import ListedScores
from neurosym.models.external.pykeen import PyKEENModel
from neurosym.models.folder import ModelRecord, TrainedModel, was_whole
from neurosym.models.taught.predictor import Taught
from neurosym.settings import Device
from neurosym.storage.files import PathLike


def pretrained(choice: object, split: Split, device: Device) -> tuple[str, Pretrained]:
    """With the name that it goes by."""
    if isinstance(choice, str | os.PathLike) and Path(choice, "trained_model.pkl").exists():
        raise UserError(
            f"{choice} is PyKEEN's, and a pickle can run code. If you trust it, give the folder to "
            "neurosym.PyKEENModel in Python."
        )
    if isinstance(choice, TrainedModel):
        return choice.name, reused(choice, choice.name, split)
    if isinstance(choice, str | os.PathLike):
        trained = TrainedModel.load(choice, device)
        return trained.name, reused(trained, str(choice), split)
    if isinstance(choice, PyKEENModel):
        choice.check_labels(split.test.vocabulary)
        fitted = Fitted(choice, {"from": "PyKEEN"}, _differences(choice.name, choice.trained_on, split))
        return choice.name, Pretrained(
            fitted,
            [SeenFacts(choice.name, choice.trained_on, "Use the split that it was trained with.")],
            validated=False,
        )
    if isinstance(choice, Predictor) and not isinstance(choice, type):
        name = str(getattr(choice, "name", type(choice).__name__))
        return name, Pretrained(Fitted(choice, {"from": "Python"}), validated=False)
    if isinstance(choice, type):
        raise UserError(f"{choice.__name__} is a class. Give an instance of it, such as {choice.__name__}().")
    raise UserError(
        f"a {type(choice).__name__} is not a model. Give a name, a folder, a neurosym.PyKEENModel, "
        "or an object with a method score(triples)."
    )


def on_other_facts(trained: TrainedModel, every: Facts, evidence: Facts) -> tuple[Any, list[Note]]:
    """A model without an entity table, reasoning from `evidence`, which is a part of `every` fact of a graph."""
    if not trained.learner.inductive:
        raise UserError(
            f"{trained.name} has learned a vector for each entity, so it cannot take another graph. "
            "Use paths or mined-rules."
        )
    learned, relations, notes = trained.split.train, every.vocabulary.relations, []
    if len(unmet := relations.difference(learned.vocabulary.relations)) == len(relations):
        raise UserError(
            f'{trained.name} knows none of these relations, such as "{unmet[0]}". '
            "Give data with the relations that it was trained on."
        )
    if len(unmet):
        notes.append(Note(f'has not learned {count(len(unmet), "relation")}, such as "{unmet[0]}".'))
    if not (same := is_same_graph(trained.split.facts, every)) and len(learned.within(every.vocabulary)):
        notes.append(Note("was trained on entities with the same ids but other facts, and takes these as new."))
    return trained.predictor.given(evidence, same), notes


def reused(trained: TrainedModel, source: str, split: Split) -> Pretrained:
    record, own, predictor = trained.record, trained.split, trained.predictor
    seen = SeenFacts(source, trained.seen, _remedy(record))
    if trained.learner.inductive and trained.learned.digest() != split.train.digest():
        predictor, notes = on_other_facts(trained, split.facts, split.train)
        notes.append(Note("reasons from this train set, and was not trained again."))
    else:
        notes = list(_differences(source, trained.learned, split))
    if trained.learner.inductive:
        seen = replace(seen, graph=own.facts)
    if isinstance(predictor, Taught) and was_whole(record):
        notes.append(
            Note(
                "was taught all that follows, so its figures on consequences may only show what it memorised.", "caveat"
            )
        )
    choices = record["choices"] | {"protocol": record["training"]["protocol"], "from": source}
    fitted = Fitted(predictor, choices, (*map(Note, record["notes"]), *notes))
    return Pretrained(fitted, [seen, *trained.learner.exposures], trained.learner.inductive)


def _remedy(record: ModelRecord) -> str:
    if record["whole"]:
        return "It was made with --whole, so test it on newer facts, or compare a model that was trained without."
    if record["updated_from"]:
        return (
            "That counts what the model of its --from has seen. Test it on facts that neither has seen, as `train` did."
        )
    options = "--split, --train-fraction"
    if (record["split"] or {}).get("kind") == "derived":
        options = "--rules, --split derived, --train-fraction, --train-depth"
    return f"Use the data, {options} and --seed ({record['seed']}) that it was trained with."


def _differences(source: str, trained_on: Triples, split: Split) -> tuple[Note, ...]:
    """From a model that was trained on this split."""
    vocabulary, notes = trained_on.vocabulary, []
    if not len(matched := split.test.within(vocabulary)):
        raise UserError(
            f"{source}: this model knows the ids of no test fact. "
            "Give the data that it was trained on, with the same ids."
        )
    if unmatched := len(split.test) - len(matched):
        notes.append(Note(f"lacks an id of {count(unmatched, 'test fact')}, which get its lowest score."))
    train = split.train if isinstance(trained_on, Facts) else split.train[split.train.labels]
    if not len(train) == len(trained_on) == train.within(vocabulary).among(trained_on).sum():
        notes.append(Note("was trained on other facts than this train set, which logic sees."))
    return tuple(notes)


def listed_scores(source: PathLike | pd.DataFrame, split: Split) -> Pretrained:
    rows = frame_scores(source) if isinstance(source, pd.DataFrame) else read_scores(Path(source))
    name, test = "the frame of scores" if isinstance(source, pd.DataFrame) else str(source), split.test
    listed = ListedScores(rows, test.vocabulary, name)
    covered = int(listed.lists(test).sum())
    remarks = [
        f"scores {covered:,} of {count(len(test), 'test fact')} ({covered / len(test):.1%}), "
        f"in {count(len(rows), 'row')}. What it omits ties below everything that it lists."
    ]
    if len(listed.unmatched):
        subject, relation, object_ = listed.unmatched[COLUMNS].iloc[0]
        unmatched = count(len(listed.unmatched), "row")
        remarks.append(f"has {unmatched} with an id that the data lacks, such as {relation}({subject}, {object_}).")
    has_rivals = listed.lists_rivals(test[test.labels], split.facts)
    if listed.is_ordered and has_rivals and is_ranked(split):
        fall, rise = listed.tie_effects(test[test.labels], split.facts[split.facts.labels])
        if fall or rise:
            remarks.append(
                "is ranked in the order of its lists. Another order among equal scores could lower its MRR "
                f"on all facts by up to {fall:.3f}, or raise it by up to {rise:.3f}."
            )
    notes = (*map(Note, remarks), *(Note(text, "caveat") for text in _flattering(listed, split, has_rivals)))
    return Pretrained(
        Fitted(listed, {"from": name, "coverage": covered / len(test)}, notes, has_rivals), validated=False
    )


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
    if not listed.is_ordered and (alone := listed.share_without_rivals(test[test.labels], split.facts)) > 0.5:
        yield f"lists no rival in {alone:.0%} of the test queries that it answers, so its answer ranks first there."
    heads, tails = (np.median(listed.candidates_per_query(test[test.labels], side)) for side in SIDES)
    if min(heads, tails) < max(heads, tails) / 2:
        yield (
            f"lists a median of {heads:g} candidates for a subject but {tails:g} for an object. "
            "If one side was not scored, its ranks are wrong; head_mrr and tail_mrr give each side."
        )
