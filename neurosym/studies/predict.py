"""A trained model's best answers to one query."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from neurosym.catalogue import Data, load_data
from neurosym.data.facts import Facts, Mask, Scores, Triples, Vocabulary
from neurosym.data.types import Signatures, TypeSource
from neurosym.errors import UserError, count, unknown
from neurosym.evaluation.predictor import Explaining, Queries, Side, candidate_scores
from neurosym.models.external.pretrained import on_other_facts
from neurosym.models.folder import TrainedModel
from neurosym.reasoning.barring import forbidden
from neurosym.reasoning.deduction import decide
from neurosym.reasoning.given import GivenRules, Rules
from neurosym.rules.theory import Theory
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
    types: TypeSource | None = None,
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
    dataset = load_data(model.dataset if data is None else data, types=types)
    predictor, notes = model.predictor, list(dataset.notes)
    if data is not None:
        predictor, remarks = on_other_facts(model, dataset.facts, dataset.parts.get("train", dataset.facts))
        notes += [f"{model.name} {note.text}" for note in remarks]
    query = _query(predictor.vocabulary, anchor, relation, object is None)
    [scores], candidates = candidate_scores(model.name, predictor, query), query.triples()
    evidence = dataset.evidence(reasoning.sees).within(query.vocabulary)
    theory = GivenRules.of(dataset, rules, reasoning).theory(query.vocabulary, evidence) if rules else Theory(())
    known, is_forbidden = _known(candidates, dataset.parts), forbidden(theory, evidence, candidates, reasoning)
    is_listed = known == "" if new else np.ones(len(candidates), dtype=bool)
    if dataset.types:
        is_wrong, remark = _wrong_types(Signatures.of(dataset.types, evidence, theory.axioms), query, known != "")
        is_listed, notes = is_listed & ~is_wrong, notes + remark
    order = np.lexsort((-scores, is_forbidden))
    order = order[is_listed[order]][:top]
    best = candidates[order]
    frame = best.frame().assign(score=scores[order].astype(float), known=known[order])
    frame.insert(0, "rank", np.arange(1, len(frame) + 1))
    if rules:
        verdicts = decide(theory, evidence, best, reasoning).verdicts(best)
        frame["verdict"] = np.where(is_forbidden[order] & (verdicts == "unknown"), "forbidden", verdicts)
        notes += theory.notes
    if isinstance(predictor, Explaining):
        frame = frame.join(predictor.reasons(query, order))
    if data is None:  # valid says nothing of another graph
        frame.insert(5, "probability", _probabilities(model, best, frame.get("given rules")))
        frame.attrs["probability"] = model.calibrated.meaning
    train = model.learned
    seen = {relation: relation in train.vocabulary.relations[np.unique(train.relations)]}
    seen[anchor] = data is not None or query.anchors[0] in train.ids[:, ::2]
    notes += [f'"{label}" is in no training fact, so these are guesses.' for label in seen if not seen[label]]
    frame.attrs["notes"] = notes
    return frame


def _probabilities(model: TrainedModel, triples: Triples, own_verdicts: pd.Series | None) -> Scores:
    chances = model.calibrated.probabilities(triples)
    if own_verdicts is None:
        return chances
    return np.where(own_verdicts == "unknown", chances, own_verdicts == "true")


def _wrong_types(signatures: Signatures, query: Queries, is_known: Mask) -> tuple[Mask, list[str]]:
    """The new candidates of a type that the relation does not take, and the notes on them and on the anchor."""
    is_wrong, notes = ~signatures.candidates(query.relation, query.side) & ~is_known, []
    if is_wrong.any():
        notes.append(f"Left out: {count(int(is_wrong.sum()), 'candidate')} of the wrong type.")
    given: Side = "head" if query.side == "tail" else "tail"
    if not signatures.candidates(query.relation, given)[query.anchors[0]]:
        anchor, wanted = query.vocabulary.entities[query.anchors[0]], signatures.described(query.relation, given)
        notes.append(f'"{anchor}" is of the wrong type: in its place, this relation takes {wanted}.')
    return is_wrong, notes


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
