"""What logic says of the test facts and of the models' own predictions: proofs and contradictions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

import pandas as pd

from neurosym.data.facts import COLUMNS, Facts, Triples
from neurosym.errors import count
from neurosym.evaluation.evaluate import as_claims
from neurosym.evaluation.metrics import RANKS, is_deducible
from neurosym.models.logic import Logic
from neurosym.reasoning.breaches import Breaches, is_definite
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.reasoning.proofs import Proof, prove
from neurosym.rules.syntax import fact
from neurosym.rules.terms import to_term
from neurosym.settings import LOGIC, Reasoning

ALL_WORLDS = "all possible worlds"  # in the place of a rule, for a verdict that has no proof by rules alone
OBSERVED = "observed"
MOST_PROOF_LINES = 60
MOST_SECONDS = 60  # for each search: the verdicts stand without them


@dataclass(frozen=True, eq=False)
class Diagnosis:
    facts: pd.DataFrame
    """With the `rule` and `depth` of each proof."""
    rivals: pd.DataFrame
    """With verdicts."""
    proofs: pd.DataFrame
    contradictions: pd.DataFrame
    notes: list[str]
    """What could not be done."""


def diagnose(logic: Logic, facts: pd.DataFrame, rivals: pd.DataFrame) -> Diagnosis:
    caps = replace(logic.caps, seconds=min(logic.caps.seconds, MOST_SECONDS))
    notes: list[str] = []
    claims = as_claims(rivals).assign(verdict="unknown")
    with _unless_capped(notes, "The rivals have no verdicts"):
        if len(claims):
            claims["verdict"] = logic.verdicts_of(_triples(claims, logic), caps)
    predictions = _predictions(facts[facts["predictor"] != LOGIC], claims)
    denied = predictions[(predictions["verdict"] == "false") & ~predictions["label"] & logic.can_deny]
    goals = pd.concat([facts[is_deducible(facts)], claims[claims["verdict"] == "true"], denied])
    goals = goals[[*COLUMNS, "verdict"]].drop_duplicates()
    proofs = _proofs(logic, goals[:0], caps)
    with _unless_capped(notes, "There are no proofs, though `neurosym explain` gives any one"):
        proofs = _proofs(logic, goals, caps)
    denied = denied.merge(proofs[[*COLUMNS, "rule", "proof"]], how="left", on=COLUMNS)
    found = [denied[denied["rule"] != OBSERVED].assign(kind="denied").rename(columns={"proof": "witnesses"})]
    breaches = Breaches(logic.theory, logic.evidence, caps)
    for name, undecided in predictions[predictions["verdict"] == "unknown"].groupby("predictor", sort=False):
        with _unless_capped(notes, f"The predictions of {name} were not tried against the constraints"):
            found.append(_breaking(breaches, undecided))
    untried = sum(not rule.head and not is_definite(rule) for rule in logic.theory.rules)
    if untried and not logic.theory.has_choices:
        notes.append(f"Predictions are not tried against {count(untried, 'constraint')} with `not` or an aggregate.")
    contradictions = pd.concat(found)[["predictor", *COLUMNS, "score", "kind", "rule", "witnesses"]]
    return Diagnosis(
        facts.merge(proofs[[*COLUMNS, "rule", "depth"]], how="left", on=COLUMNS),
        rivals.assign(verdict=claims["verdict"]),
        proofs,
        contradictions.sort_values("score", ascending=False, kind="stable", ignore_index=True),
        notes,
    )


@contextmanager
def _unless_capped(notes: list[str], loss: str) -> Iterator[None]:
    try:
        yield
    except CapExceeded:
        notes.append(f"{loss}: that would pass logic's caps.")


def _triples(frame: pd.DataFrame, logic: Logic) -> Triples:
    return Triples(logic.evidence.vocabulary, logic.evidence.vocabulary.encode(frame))


def _predictions(facts: pd.DataFrame, claims: pd.DataFrame) -> pd.DataFrame:
    """The test facts above the threshold, and the top candidate of every query. `label` marks the true test facts."""
    first = (facts.filter(RANKS) == 1).any(axis=1)
    chosen = [facts[facts["accepted"].fillna(False) | first], claims[claims["rank"] == 1].assign(label=False)]
    predictions = pd.concat(chosen)[["predictor", *COLUMNS, "score", "verdict", "label"]]
    return predictions.drop_duplicates(["predictor", *COLUMNS], ignore_index=True)


def _proofs(logic: Logic, goals: pd.DataFrame, caps: Reasoning) -> pd.DataFrame:
    rows = goals.itertuples(index=False)
    atoms = [fact(to_term(s), to_term(r), to_term(o), verdict == "true") for s, r, o, verdict in rows]
    theory = logic.theory.monotone() if logic.decided.by_worlds else logic.theory
    found = prove(theory, logic.evidence, atoms, caps) if atoms else {}
    described = pd.DataFrame([_described(found.get(atom)) for atom in atoms], columns=["rule", "depth", "proof"])
    described = described.astype({"rule": str, "depth": "Int64", "proof": str})
    return pd.concat([goals.reset_index(drop=True), described], axis=1)


def _described(proof: Proof | None) -> tuple[str, int | None, str]:
    if proof is None:
        return ALL_WORLDS, None, "It is so in every world that fits the rules and the evidence."
    lines = list(islice(proof.lines(), MOST_PROOF_LINES + 1))
    lines[MOST_PROOF_LINES:] = ["… `neurosym explain` prints the whole."] * (len(lines) > MOST_PROOF_LINES)
    return f"{proof.source}  {proof.rule}" if proof.source else OBSERVED, proof.depth, "\n".join(lines)


def _breaking(breaches: Breaches, predictions: pd.DataFrame) -> pd.DataFrame:
    """A row for each prediction and rule that it helps to break. A true test fact is the data's, and is not blamed."""
    added = Facts.of(predictions.assign(label=True), breaches.evidence.vocabulary)
    is_data = predictions["label"].to_numpy()
    blamed: dict[tuple[int, str], str] = {}
    for breach in breaches.caused_by(added):
        for culprit in breach.culprits:
            if not is_data[culprit]:
                blamed.setdefault((culprit, breach.rule), "\n".join(breach.witnesses))
    rows, rules = [row for row, _ in blamed], [rule for _, rule in blamed]
    return predictions.iloc[rows].assign(kind="constraint", rule=rules, witnesses=list(blamed.values()))
