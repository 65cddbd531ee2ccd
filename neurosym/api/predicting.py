"""A trained model's best answers to one query."""

import numpy as np
import pandas as pd

from neurosym.api.reasoning import Rules, theory_for
from neurosym.data.dataset import Dataset
from neurosym.data.facts import Facts, Triples
from neurosym.errors import UserError, unknown
from neurosym.evaluation.predictor import Queries, candidate_scores
from neurosym.files import PathLike
from neurosym.latent.storage import TrainedModel
from neurosym.logic.deduction import decide
from neurosym.settings import Reasoning, check_range, check_settings


def predict(
    model: TrainedModel | PathLike,
    relation: str,
    *,
    subject: str | None = None,
    object: str | None = None,
    top: int = 10,
    rules: Rules = (),
    reasoning: Reasoning = Reasoning(),
) -> pd.DataFrame:
    """The best objects for a subject, or the best subjects for an object.

    `known` says where the data already has the fact. With rules there is a `verdict` too, and any notes on the
    rules are in `attrs["notes"]`.
    """
    check_settings(reasoning=reasoning)
    check_range("--top", top, 1)
    anchor = subject if object is None else object if subject is None else None
    if anchor is None:
        raise UserError("give exactly one of --subject and --object.")
    model = model if isinstance(model, TrainedModel) else TrainedModel.load(model)
    vocabulary = model.embedding.vocabulary
    for kind, label, labels in (("entity", anchor, vocabulary.entities), ("relation", relation, vocabulary.relations)):
        if label not in labels:
            raise UserError(unknown(kind, label, labels))
    [[given, number, _]] = vocabulary.encode(
        pd.DataFrame({"subject": [anchor], "relation": relation, "object": anchor})
    )
    queries = Queries(vocabulary, int(number), np.array([given]), "tail" if object is None else "head")
    [scores] = candidate_scores(model.name, model, queries)
    order = np.argsort(-scores, kind="stable")[:top]
    best = queries.triples()[order]
    frame = best.frame().assign(score=scores[order].astype(float), known=_known(best, model.split.parts()))
    frame.insert(0, "rank", np.arange(1, len(frame) + 1))
    train = model.split.train
    seen = {anchor: given in train.ids[:, ::2], relation: number in train.relations}
    notes = [f'"{label}" is in no training fact, so these are guesses.' for label in seen if not seen[label]]
    if rules:
        dataset = Dataset(model.name, model.split.parts(), {}, declarations=model.record["data"]["declarations"])
        theory = theory_for(dataset, rules, reasoning)
        frame["verdict"] = decide(theory, model.split.evidence(reasoning.sees), best, reasoning).verdicts(best)
        notes += theory.notes
    frame.attrs["notes"] = notes
    return frame


def _known(triples: Triples, parts: dict[str, Facts]) -> list[str]:
    """`train`, or `false in test`, or nothing."""
    marks = np.full(len(triples), "", dtype=object)
    for name, part in parts.items():
        marks[triples.among(part[part.labels])] = name
        marks[triples.among(part[~part.labels])] = f"false in {name}"
    return list(marks)
