"""A trained model's best answers to one query."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from neurosym.catalogue import Data, load_data
from neurosym.data.dataset import Dataset
from neurosym.data.facts import Facts, Triples, Vocabulary
from neurosym.errors import UserError, unknown
from neurosym.evaluation.predictor import Explaining, Queries, candidate_scores
from neurosym.models.external.pretrained import on_other_facts
from neurosym.models.folder import TrainedModel
from neurosym.reasoning.deduction import decide
from neurosym.reasoning.given import GivenRules, Rules
from neurosym.settings import Reasoning, check_range, check_settings
from neurosym.storage.files import PathLike


def predict(
    model: TrainedModel | PathLike,
    relation: str,
    *,
    subject: str | None = None,
    object: str | None = None,
    top: int = 10,
    new: bool = False,
    data: Data | None = None,
    rules: Rules = (),
    reasoning: Reasoning = Reasoning(),
) -> pd.DataFrame:
    """The best objects for a subject, or the best subjects for an object; with `new`, only those not in the data.

    `data` is another graph, for a model without an entity table. `known` says where the data already has the fact.
    With rules there is a `verdict` too. Any notes are in `attrs["notes"]`.
    """
    check_settings(reasoning=reasoning)
    check_range("--top", top, 1)
    anchor = subject if object is None else object if subject is None else None
    if anchor is None:
        raise UserError("give exactly one of --subject and --object.")
    model = model if isinstance(model, TrainedModel) else TrainedModel.load(model)
    if data is None:
        nothing = {name: part[:0] for name, part in model.split.parts().items()}
        dataset = Dataset(
            model.name,
            model.split.parts(),
            nothing,
            declarations=model.record["data"].get("declarations", ""),
            types=model.types,
        )
        predictor, notes = model.predictor, list[str]()
    else:
        dataset = load_data(data)
        predictor, remarks = on_other_facts(model, dataset.facts, dataset.parts.get("train", dataset.facts))
        notes = [*dataset.notes, *(f"{model.name} {note.text}" for note in remarks)]
    query = _query(predictor.vocabulary, anchor, relation, object is None)
    [scores], candidates = candidate_scores(model.name, predictor, query), query.triples()
    known, order = _known(candidates, dataset.parts), np.argsort(-scores, kind="stable")
    order = (order[known[order] == ""] if new else order)[:top]
    frame = candidates[order].frame().assign(score=scores[order].astype(float), known=known[order])
    frame.insert(0, "rank", np.arange(1, len(frame) + 1))
    if rules:
        evidence, best = dataset.evidence(reasoning.sees).within(query.vocabulary), candidates[order]
        theory = GivenRules.of(dataset, rules, reasoning).theory(query.vocabulary, evidence)
        frame["verdict"] = decide(theory, evidence, best, reasoning).verdicts(best)
        notes += theory.notes
    if isinstance(predictor, Explaining):
        frame = frame.join(predictor.reasons(query, order))
    train = model.split.train
    seen = {relation: relation in train.vocabulary.relations[np.unique(train.relations)]}
    seen[anchor] = data is not None or query.anchors[0] in train.ids[:, ::2]
    notes += [f'"{label}" is in no training fact, so these are guesses.' for label in seen if not seen[label]]
    frame.attrs["notes"] = notes
    return frame


def _query(vocabulary: Vocabulary, anchor: str, relation: str, for_object: bool) -> Queries:
    [ids] = vocabulary.encode(pd.DataFrame({"subject": [anchor], "relation": relation, "object": anchor}, dtype=str))
    if ids[0] < 0:
        raise UserError(unknown("entity", str(anchor), vocabulary.entities))
    if ids[1] < 0:
        raise UserError(unknown("relation", str(relation), vocabulary.relations))
    return Queries(vocabulary, int(ids[1]), ids[:1], "tail" if for_object else "head")


def _known(triples: Triples, parts: Mapping[str, Facts]) -> np.ndarray:
    """`train`, or `false in test`, or nothing."""
    marks = np.full(len(triples), "", dtype=object)
    for name, part in parts.items():
        part, name = part.within(triples.vocabulary), "data" if name == "all" else name
        marks[triples.among(part[part.labels])] = name
        marks[triples.among(part[~part.labels])] = f"false in {name}"
    return marks
