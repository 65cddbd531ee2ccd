"""What logic says of the test facts and of the models' own predictions: proofs and contradictions."""

from dataclasses import dataclass, replace
from itertools import islice

import pandas as pd

from neurosym.comparison.bound import Bound
from neurosym.comparison.metrics import LOGIC, RANKS, is_deducible
from neurosym.comparison.scoring import as_claims
from neurosym.data.facts import COLUMNS, Facts, Triples
from neurosym.logic.breaches import new_breaches
from neurosym.logic.proofs import Proof, prove
from neurosym.logic.rules import fact
from neurosym.logic.solver import CapExceeded
from neurosym.logic.terms import to_term

ALL_WORLDS = "all possible worlds"  # in the place of a rule, for a verdict that has no proof by rules alone
OBSERVED = "observed"
MOST_PROOF_LINES = 60
MOST_SECONDS = 60  # for proofs, and for each model's constraints: the verdicts stand without them


@dataclass(frozen=True, eq=False)
class Diagnosis:
    facts: pd.DataFrame
    """With the `rule` and `depth` of each proof."""
    rivals: pd.DataFrame
    """With verdicts."""
    proofs: pd.DataFrame
    contradictions: pd.DataFrame
    notes: list[str]


def diagnose(bound: Bound, facts: pd.DataFrame, rivals: pd.DataFrame) -> Diagnosis:
    claims, notes = as_claims(rivals), []
    verdicts = bound.verdicts_of(_triples(claims, bound)) if len(claims) else bound.verdicts[:0]
    claims = claims.assign(verdict=pd.Series(verdicts, claims.index, dtype=str))
    predictions = _predictions(facts[facts["predictor"] != LOGIC], claims)
    is_denied = (predictions["verdict"] == "false") & bound.can_deny
    goals = pd.concat([facts[is_deducible(facts)], claims[claims["verdict"] == "true"], predictions[is_denied]])
    bound = replace(bound, caps=replace(bound.caps, seconds=min(bound.caps.seconds, MOST_SECONDS)))
    goals = goals[[*COLUMNS, "verdict"]].drop_duplicates()
    try:
        proofs = _proofs(bound, goals)
    except CapExceeded:
        proofs = _proofs(bound, goals[:0])
        notes.append("Finding every proof would pass logic's caps, so there are none. `neurosym explain` gives one.")
    denied = predictions[is_denied].merge(proofs.drop(columns=["verdict", "depth"]), how="left", on=COLUMNS)
    found = [denied.assign(kind="denied").rename(columns={"proof": "witnesses"})]
    for name, allowed in predictions[~is_denied].groupby("predictor", sort=False):
        try:
            found.append(_breaking(bound, allowed))
        except CapExceeded:
            notes.append(f"The predictions of {name} were not checked against the constraints: that passes the caps.")
    contradictions = pd.concat(found)[["predictor", *COLUMNS, "score", "kind", "rule", "witnesses"]]
    return Diagnosis(
        facts.merge(proofs[[*COLUMNS, "rule", "depth"]], how="left", on=COLUMNS),
        rivals.assign(verdict=claims["verdict"]),
        proofs,
        contradictions.sort_values("score", ascending=False, kind="stable", ignore_index=True),
        notes,
    )


def _triples(frame: pd.DataFrame, bound: Bound) -> Triples:
    return Triples(bound.evidence.vocabulary, bound.evidence.vocabulary.encode(frame))


def _predictions(facts: pd.DataFrame, claims: pd.DataFrame) -> pd.DataFrame:
    """The test facts above the threshold, and the top candidate of every query that is not already in the data."""
    first = (facts.filter(RANKS) == 1).any(axis=1)
    chosen = pd.concat([facts[facts["accepted"].fillna(False) | first], claims[claims["rank"] == 1]])
    return chosen[["predictor", *COLUMNS, "score", "verdict"]].drop_duplicates(
        ["predictor", *COLUMNS], ignore_index=True
    )


def _proofs(bound: Bound, goals: pd.DataFrame) -> pd.DataFrame:
    rows = goals.itertuples(index=False)
    atoms = [fact(to_term(s), to_term(r), to_term(o), verdict == "true") for s, r, o, verdict in rows]
    theory = bound.theory.monotone() if bound.predictor.asked.by_worlds else bound.theory
    found = prove(theory, bound.evidence, atoms, bound.caps) if atoms else {}
    described = pd.DataFrame([_described(found.get(atom)) for atom in atoms], columns=["rule", "depth", "proof"])
    described = described.astype({"rule": str, "depth": "Int64", "proof": str})
    return pd.concat([goals.reset_index(drop=True), described], axis=1)


def _described(proof: Proof | None) -> tuple[str, int | None, str]:
    if proof is None:
        return ALL_WORLDS, None, "It is so in every world that fits the rules and the evidence."
    lines = list(islice(proof.lines(), MOST_PROOF_LINES + 1))
    lines[MOST_PROOF_LINES:] = ["… `neurosym explain` prints the whole."] * (len(lines) > MOST_PROOF_LINES)
    return f"{proof.source}  {proof.rule}" if proof.source else OBSERVED, proof.depth, "\n".join(lines)


def _breaking(bound: Bound, predictions: pd.DataFrame) -> pd.DataFrame:
    """A row for each prediction and constraint that it helps to break. What follows anyway is not its fault."""
    open_ = predictions[predictions["verdict"] == "unknown"]
    added = Facts.of(open_.assign(label=True), bound.evidence.vocabulary)
    blamed: dict[tuple[int, str], str] = {}
    for breach in new_breaches(bound.theory, bound.evidence, added, bound.caps):
        for culprit in breach.culprits:
            blamed.setdefault((culprit, breach.constraint), "\n".join(breach.witnesses))
    rules = [rule for _, rule in blamed]
    return open_.iloc[[row for row, _ in blamed]].assign(kind="constraint", rule=rules, witnesses=list(blamed.values()))
