"""What logic says of the test facts and of the models' own predictions: proofs and contradictions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS, Facts, Triples
from neurosym.errors import count
from neurosym.evaluation.evaluate import as_claims
from neurosym.evaluation.metrics import is_deducible, ranks_of
from neurosym.models.logic import Logic
from neurosym.reasoning.breaches import Breaches, is_definite
from neurosym.reasoning.clingo.program import Program, closing_rule
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.reasoning.derivations import ALL_WORLDS, Derivations
from neurosym.reasoning.explanation import forced_text, forcing_facts_of
from neurosym.reasoning.proofs import Proof, prove
from neurosym.rules.syntax import fact
from neurosym.rules.terms import to_term
from neurosym.settings import Reasoning

OBSERVED = "observed"
MOST_PROOFS, MOST_PROOF_LINES = 20_000, 60  # the first limits only those of true facts, whose rules are known anyway
MOST_SECONDS = 60  # for each search: the verdicts stand without them
MOST_FORCED = 40  # verdicts for which the facts that force them are sought
_SEE_EXPLAIN = "`neurosym explain` lists the observed facts that force this."
UNEXPLAINED = f"No single rule proves that, but every world that fits the rules and the data agrees. {_SEE_EXPLAIN}"
_IN_NO_WORLD = f"Its relation is closed, and no world that fits the rules and the data derives it. {_SEE_EXPLAIN}"


@dataclass(frozen=True, eq=False)
class Diagnosis:
    facts: pd.DataFrame
    """With the `rule` and `depth` of each proof."""
    rivals: pd.DataFrame
    """With verdicts."""
    proofs: pd.DataFrame
    contradictions: pd.DataFrame
    breaches: pd.DataFrame
    """For each model and each rule that forbids something: `n` of its `of` predictions break it."""
    notes: list[str]
    """What could not be done."""


def diagnose(
    logic: Logic, facts: pd.DataFrame, rivals: pd.DataFrame, models: Sequence[str], derived: Derivations | None
) -> Diagnosis:
    caps = replace(logic.caps, seconds=min(logic.caps.seconds, MOST_SECONDS))
    notes: list[str] = []
    rivals = rivals[rivals["predictor"].isin(models)].reset_index(drop=True)
    claims = as_claims(rivals).assign(verdict="unknown")
    with _unless_capped(notes, "The rivals have no verdicts"):
        if len(claims):
            claims["verdict"] = logic.verdicts_of(_triples(claims, logic), caps)
    of_models = facts[facts["predictor"].isin(models)]
    predictions = _predictions(of_models, claims)
    denied = predictions[(predictions["verdict"] == "false") & ~predictions["label"] & bool(logic.forbidding)]
    decided = of_models[is_deducible(of_models)].sort_values("correct", kind="stable")  # the missed ones first
    goals = pd.concat([decided, claims[claims["verdict"] == "true"], denied])[[*COLUMNS, "verdict"]].drop_duplicates()
    known = _derivations(goals, derived, logic)
    goals = goals[~goals.set_index(COLUMNS).index.isin(known[MOST_PROOFS:].set_index(COLUMNS).index)]
    evidence = derived.evidence if derived else logic.evidence
    proofs = _proofs(logic, evidence, goals[:0], caps)
    with _unless_capped(notes, "There are no proofs, though `neurosym explain` gives any one"):
        proofs = _proofs(logic, evidence, goals, caps)
    reasons = pd.concat([known, proofs[known.columns]]).drop_duplicates(COLUMNS)
    proofs = _with_closing_rules(proofs, logic)
    with suppress(CapExceeded):  # the text then points to `explain`
        wrong = pd.concat([decided[(~decided["correct"]).fillna(False)], denied])
        proofs = _with_forcing_facts(proofs, wrong, logic, evidence, caps)
    denied = denied.merge(proofs[[*COLUMNS, "rule", "proof"]], how="left", on=COLUMNS)
    denied = denied[denied["rule"] != OBSERVED].assign(kind="denied").rename(columns={"proof": "witnesses"})
    breaking, tried = _against_constraints(logic, predictions, caps, notes)
    contradictions = pd.concat([denied, *breaking])[["predictor", *COLUMNS, "score", "kind", "rule", "witnesses"]]
    return Diagnosis(
        facts.merge(reasons, how="left", on=COLUMNS),
        rivals.assign(verdict=claims["verdict"]),
        proofs,
        contradictions.sort_values("score", ascending=False, kind="stable", ignore_index=True),
        _breach_counts(contradictions, predictions[predictions["predictor"].isin(tried)], logic),
        notes,
    )


def _derivations(goals: pd.DataFrame, derived: Derivations | None, logic: Logic) -> pd.DataFrame:
    """The rules and the depth of the true goals that are derived."""
    rows = derived.rows_of(_triples(goals, logic)) if derived else np.full(len(goals), -1)
    is_derived = (rows >= 0) & (goals["verdict"] == "true").to_numpy()
    known = goals.loc[is_derived, COLUMNS].assign(rule="", depth=0)
    if derived:
        known = known.assign(rule=derived[rows[is_derived]].rule_texts(), depth=derived.depths[rows[is_derived]])
    return known.assign(depth=known["depth"].astype("Int64").where(known["depth"] > 0)).astype({"rule": str})


def _against_constraints(
    logic: Logic, predictions: pd.DataFrame, caps: Reasoning, notes: list[str]
) -> tuple[list[pd.DataFrame], list[str]]:
    """What the undecided predictions break, and the models of which that is known."""
    breaches, found = Breaches(logic.theory, logic.evidence, caps), {}
    for name, own in predictions.groupby("predictor", sort=False):
        with _unless_capped(notes, f"The predictions of {name} were not tried against the constraints"):
            found[str(name)] = _breaking(breaches, own[own["verdict"] == "unknown"])
    untried = sum(not rule.head and not is_definite(rule) for rule in logic.theory.rules)
    if untried and not logic.theory.has_choices:
        notes.append(f"Predictions are not tried against {count(untried, 'constraint')} with `not` or an aggregate.")
    return list(found.values()), list(found)


def _breach_counts(contradictions: pd.DataFrame, predictions: pd.DataFrame, logic: Logic) -> pd.DataFrame:
    sizes, by_rule = predictions.groupby("predictor", sort=False).size(), contradictions.fillna({"rule": ALL_WORLDS})
    by_rule = by_rule.assign(rule=by_rule["rule"].astype(object).str.split("\n")).explode("rule")
    counts = by_rule.drop_duplicates(["predictor", "rule", *COLUMNS]).groupby(["predictor", "rule"]).size()
    rules = sorted({*(rule.label for rule in logic.forbidding if rule.head or is_definite(rule)), *by_rule["rule"]})
    rows = [(name, rule, counts.get((name, rule), 0), size) for name, size in sizes.items() for rule in rules]
    return pd.DataFrame(rows, columns=["predictor", "rule", "n", "of"])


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
    first = (ranks_of(facts, entailed=True) == 1).any(axis=1)
    chosen = [facts[facts["accepted"].fillna(False) | first], claims[claims["rank"] == 1].assign(label=False)]
    predictions = pd.concat(chosen)[["predictor", *COLUMNS, "score", "verdict", "label"]]
    return predictions.drop_duplicates(["predictor", *COLUMNS], ignore_index=True)


def _proofs(logic: Logic, evidence: Facts, goals: pd.DataFrame, caps: Reasoning) -> pd.DataFrame:
    rows = goals.itertuples(index=False)
    atoms = [fact(to_term(s), to_term(r), to_term(o), verdict == "true") for s, r, o, verdict in rows]
    theory = logic.theory.monotone() if logic.decided.by_worlds else logic.theory
    found = prove(theory, evidence, atoms, caps)
    described = pd.DataFrame([_described(found.get(atom)) for atom in atoms], columns=["rule", "depth", "proof"])
    described = described.astype({"rule": str, "depth": "Int64", "proof": str})
    return pd.concat([goals.reset_index(drop=True), described], axis=1)


def _with_forcing_facts(
    proofs: pd.DataFrame, wrong: pd.DataFrame, logic: Logic, evidence: Facts, caps: Reasoning
) -> pd.DataFrame:
    """For the first verdicts that a model goes against and that no rule accounts for. Each takes about a second."""
    is_wrong = proofs.set_index(COLUMNS).index.isin(wrong.set_index(COLUMNS).index)
    bare = proofs[is_wrong & (proofs["rule"] == ALL_WORLDS)].head(MOST_FORCED)
    if bare.empty:
        return proofs
    goals = Facts.of(bare[COLUMNS].assign(label=bare["verdict"] == "true"), evidence.vocabulary)
    texts = map(forced_text, forcing_facts_of(Program(logic.theory, evidence), evidence, goals, caps))
    return proofs.assign(proof=pd.Series(list(texts), bare.index, dtype=str).combine_first(proofs["proof"]))


def _with_closing_rules(proofs: pd.DataFrame, logic: Logic) -> pd.DataFrame:
    """A fact of a closed relation that is false in all worlds is so by the rule that closes the relation."""
    labels = {name: closing_rule(name, place).label for name, place in logic.theory.closed.items()}
    is_closed = (proofs["rule"] == ALL_WORLDS) & (proofs["verdict"] == "false") & proofs["relation"].isin(labels)
    rules = proofs["rule"].mask(is_closed, proofs["relation"].map(labels))
    return proofs.assign(rule=rules, proof=proofs["proof"].mask(is_closed, _IN_NO_WORLD))


def _described(proof: Proof | None) -> tuple[str, int | None, str]:
    if proof is None:
        return ALL_WORLDS, None, UNEXPLAINED
    lines = list(islice(proof.lines(), MOST_PROOF_LINES + 1))
    if len(lines) > MOST_PROOF_LINES:
        lines[-1] = "… `neurosym explain` prints the whole."
    return "\n".join(proof.last_rules) or OBSERVED, proof.depth, "\n".join(lines)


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
