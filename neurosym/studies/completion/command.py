"""A trained model's best new facts, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from neurosym.catalogue import load_data, names_and_types
from neurosym.data.facts import COLUMNS, Facts, Triples, Vocabulary
from neurosym.data.formats.writing import check_suffix, write_table
from neurosym.data.types import Signatures, TypeSource
from neurosym.errors import UserError, count, unknown
from neurosym.evaluation.predictor import Overruled
from neurosym.evaluation.ranking import Answers
from neurosym.models.folder import TrainedModel
from neurosym.progress import progress
from neurosym.reasoning.barring import forbidden
from neurosym.reasoning.deduction import Verdicts, decide, derive
from neurosym.reasoning.given import GivenRules, Rules
from neurosym.report.naming import Naming
from neurosym.rules.theory import Theory
from neurosym.settings import Device, Reasoning, check_range, check_settings
from neurosym.storage.files import PathLike
from neurosym.storage.outputs import output_file
from neurosym.studies.completion.reasons import learned_reasons, proofs
from neurosym.studies.completion.search import Scored, Search
from neurosym.studies.folders import Names, files_among, names_table

SPARE_ROWS, GROWTH = 1000, 4  # where rules may strike rows from the list


@dataclass(frozen=True, eq=False)
class Completion:
    facts: pd.DataFrame
    """Best first: subject, relation, object, score, probability, verdict, reason, and any readable names."""
    left_out: dict[str, int]
    """`known` and `wrong type` in the whole graph; `denied` and `forbidden` of those that would have made the list."""
    notes: tuple[str, ...]

    def _repr_html_(self) -> str:
        return self.facts.to_html(max_rows=20)


def complete(
    model: TrainedModel | PathLike,
    relations: str | Sequence[str] = (),
    *,
    top: int = 100,
    rules: Rules = (),
    types: TypeSource | None = None,
    names: Names | None = None,
    keep_test: bool = False,
    reasoning: Reasoning = Reasoning(),
    device: Device = "auto",
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Completion:
    """The `top` best facts that the data lacks, of these relations or of all.

    With `keep_test`, the test facts count as new, so that the list can be checked against them.
    """
    check_settings(reasoning=reasoning)
    check_range("--top", top, 1)
    with output_file(out, overwrite) as output:
        trained = model if isinstance(model, TrainedModel) else TrainedModel.load(model, device)
        if keep_test and trained.record["whole"]:
            raise UserError(
                "a model made with --whole has learned its test facts, so they cannot count as new. "
                "Leave out --keep-test."
            )
        known = trained.split.evidence("train+valid") if keep_test else trained.split.facts
        labels = [*known.vocabulary.entities, *known.vocabulary.relations]
        names, types = names_and_types(names, types, labels)
        dataset = load_data(trained.dataset, types=types)
        given, naming = GivenRules.of(dataset, rules, reasoning), Naming(names_table(names or trained.names, labels))
        if output:
            check_suffix(output.path)
            stored = [file for folder in files_among(model) for file in Path(folder).iterdir()]
            output.protect([*dataset.files, *given.paths, *files_among(names), *stored])
        chosen, (theory, own) = _relation_ids(relations, known.vocabulary), _theories(trained, given, known)
        signatures = Signatures.of(dataset.types, known, theory.axioms) if dataset.types else None
        proven = known.triples[:0]
        if own.rules and isinstance(trained.predictor, Overruled):
            proven = derive(own, known, reasoning).proven(known.vocabulary)
        with progress("calibrate", measured=False):
            calibrated = trained.calibrated
        search = Search(calibrated.comparable, chosen, Answers(known), signatures, proven[~proven.among(known)])
        best, verdicts, struck = _allowed(search, top, theory, known, reasoning)
        chances = np.where(best.triples.among(proven), 1, calibrated.probabilities(best.triples, best.scores))
        with progress("reasons", measured=False):
            reasons = np.empty(len(best), dtype=object)
            reasons[verdicts != "true"] = learned_reasons(search.model, best.triples[verdicts != "true"])
            reasons[verdicts == "true"] = proofs(theory, known, best.triples[verdicts == "true"], reasoning)
        facts = best.triples.frame().assign(score=best.scores, probability=chances, verdict=verdicts, reason=reasons)
        facts = _named(facts.astype({"verdict": str, "reason": str}), naming)
        if output:
            write_table(facts, output.path)
    notes = (*dataset.notes, *theory.notes, *_untrained(trained.learned, chosen), calibrated.meaning)
    return Completion(facts, _never_scored(search, known) | struck, notes)


def _relation_ids(relations: str | Sequence[str], vocabulary: Vocabulary) -> list[int]:
    asked = [relations] if isinstance(relations, str) else list(map(str, relations))
    for relation in asked:
        if relation not in vocabulary.relations:
            raise UserError(unknown("relation", relation, vocabulary.relations))
    return [number for number, name in enumerate(vocabulary.relations) if not asked or name in asked]


def _theories(trained: TrainedModel, given: GivenRules, known: Facts) -> tuple[Theory, Theory]:
    """The given rules together with those that the model follows, and the latter alone."""
    files = GivenRules.of_record(record).files if (record := trained.record["rules"]) else ()
    own = replace(given, files=files).theory(known.vocabulary).certain()
    if not given.files:
        return own, own
    texts = {file.text for file in given.files}
    every = (*given.files, *(file for file in files if file.text not in texts))
    return replace(given, files=every).theory(known.vocabulary, known), own


def _allowed(
    search: Search, top: int, theory: Theory, known: Facts, caps: Reasoning
) -> tuple[Scored, Verdicts, dict[str, int]]:
    """The best that the rules let stand, their verdicts, and how many better ones the rules struck."""
    size = GROWTH * top + SPARE_ROWS if theory.rules else top
    while True:
        with progress("search") as advance:
            found = search.best(size, advance)
        with progress("logic", measured=False):
            verdicts = decide(theory, known, found.triples, caps).verdicts(found.triples)
            is_denied = np.isin(verdicts, ["false", "conflict"])
            is_forbidden = forbidden(theory, known, found.triples, caps) & ~is_denied
        kept = np.flatnonzero(~is_denied & ~is_forbidden)[:top]
        if len(kept) == top or len(found) < size:
            better = slice(kept[-1] if len(kept) == top else None)
            struck = {"denied": int(is_denied[better].sum()), "forbidden": int(is_forbidden[better].sum())}
            return found[kept], verdicts[kept], struck
        size *= GROWTH


def _never_scored(search: Search, known: Triples) -> dict[str, int]:
    known = known[np.isin(known.relations, search.relations)]
    if search.signatures is None:
        return {"known": len(known), "wrong type": 0}
    fitting = sum(int(search.fitting(r, "head").sum()) * int(search.fitting(r, "tail").sum()) for r in search.relations)
    unfitting = len(search.relations) * len(known.vocabulary.entities) ** 2 - fitting
    return {"known": len(known), "wrong type": unfitting - int((~search.signatures.fits(known)).sum())}


def _untrained(train: Facts, relations: Sequence[int]) -> list[str]:
    if not len(names := train.vocabulary.relations[np.setdiff1d(relations, train.relations)]):
        return []
    return [f'For {count(len(names), "relation")} with no fact in train, such as "{names[0]}", the model only guesses.']


def _named(facts: pd.DataFrame, naming: Naming) -> pd.DataFrame:
    if not naming.names:
        return facts
    columns = [column for column in COLUMNS if column != "relation" or facts[column].isin(naming.names).any()]
    readable = {f"{column}_name": facts[column].map(naming) for column in columns}
    return facts.assign(reason=facts["reason"].map(naming.statements), **readable)
