"""Single facts as tables: what a model missed, where it went beyond logic, and where it contradicts the rules."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from neurosym.data.facts import COLUMNS
from neurosym.errors import count, counts
from neurosym.evaluation.metrics import ENTAILED_RANKS, RANKS
from neurosym.reasoning.derivations import ALL_WORLDS
from neurosym.report.document import Cell, Section, Table
from neurosym.report.naming import Naming
from neurosym.studies.compare.diagnosis import UNEXPLAINED
from neurosym.studies.compare.report.summary import best_model
from neurosym.studies.compare.report.tables import breach_tables
from neurosym.studies.compare.results import Run

MOST_LISTED = 40  # for each model, in each list
MOST_RIVALS = 3

Case = dict[str, Any]


def case_sections(run: Run) -> list[Section]:
    cases = _Cases(run)
    return [cases.missed(), cases.beyond_logic(), cases.justified(), cases.contradictions(), *cases.findings()]


class _Cases:
    def __init__(self, run: Run) -> None:
        self.run, self.name, self.ranked = run, Naming(run.names), "head_rank" in run.facts
        self.labelled = not run.test["label"].all()
        self.ranks = (ENTAILED_RANKS if run.record["entailed_filter"] else RANKS) if self.ranked else []
        self.outcome = ["subject's rank", "object's rank"] if self.ranked else []
        if self.labelled:
            self.outcome += ["the rules say", "the model says", "score"]

    def missed(self) -> Section:
        missed = self.run.missed
        worst = (
            missed[self.ranks].max(axis=1) if self.ranked else missed["score"].where(~missed["label"], -missed["score"])
        )
        missed = missed.assign(worst=worst).sort_values(["label", "worst"], ascending=False)
        above = self._above(_listed(missed))

        def cells(case: Case) -> list[Cell]:
            return [self._proven(case, case["proof"]), *self._outcome(case), Cell(above(case))]

        wrong = "Right means first at both ends." if self.ranked else "Its threshold decides."
        text = f"Facts that follow from the rules and that a model gets wrong. {wrong} Open one for its proof."
        return self._section(
            "Missed deductions", text, missed, ["fact", *self.outcome, "ranked above it"], cells, "missed"
        )

    def beyond_logic(self) -> Section:
        def cells(case: Case) -> list[Cell]:
            return [self._fact(case), Cell(str(case["label"]).lower()), Cell.of(case["score"], ".3g")]

        text = "Facts that the rules leave open and that a model gets right."
        right = self.run.beyond_logic.sort_values(["label", "score"], ascending=False)
        return self._section("Beyond logic", text, right, ["fact", "the data says", "score"], cells, "beyond_logic")

    def justified(self) -> Section:
        def cells(case: Case) -> list[Cell]:
            return [self._proven(case, case["proof"]), Cell(case["verdict"]), Cell.of(case["score"], ".3g")]

        text = "Answers that count against a model, although the rules agree with it."
        cases = self.run.justified.sort_values("score", ascending=False)
        return self._section(
            "Errors that follow from the rules", text, cases, ["fact", "the rules say", "score"], cells, "justified"
        )

    def contradictions(self) -> Section:
        if not self.run.record["rules"]["can_deny"]:
            return Section(
                "Contradictions: none", "The rules have no constraint and deny nothing, so nothing can contradict them."
            )

        def cells(case: Case) -> list[Cell]:
            rule = self.name.statements(case["rule"]) if isinstance(case["rule"], str) else ALL_WORLDS
            if case["kind"] == "denied":
                fact = self._proven(case | {"verdict": "false"}, case["witnesses"])
                why = "It is false " + ("in every world that fits the rules." if rule == ALL_WORLDS else f"by {rule}")
            else:
                fact, why = self._fact(case, f"These cannot all be true:\n{case['witnesses']}"), f"It breaks {rule}"
            return [fact, Cell.of(case["score"], ".3g"), Cell(why)]

        text = (
            "Top predictions, and test facts above a model's threshold, that the rules deny or that break a "
            "constraint. What the data breaks by itself is left out. Open a prediction for the facts behind that."
        )
        columns = ["prediction", "score", "verdict"]
        section = self._section("Contradictions", text, self.run.contradictions, columns, cells, "contradictions")
        return replace(section, tables=[*section.tables, *breach_tables(self.run)])

    def findings(self) -> list[Section]:
        found, errors, tables = self.run.record["findings"], self.run.rule_errors, []
        if found["totals"]:
            statements = self.name.statements
            rows = [
                [Cell(statements(each["summary"]), detail=statements("\n".join(each["witnesses"]))), Cell(each["kind"])]
                for each in found["listed"]
            ]
            tables.append(
                Table(f"Already in the data: {counts(found['totals'])}", ["finding", "kind"], rows, is_main=False)
            )
        if len(errors):
            listed = _listed(errors).merge(self.run.proofs[[*COLUMNS, "proof"]], how="left").to_dict("records")
            rows = [[self._proven(case, case["proof"]), Cell(case["verdict"])] for case in listed]  # type: ignore[arg-type]
            title = f"{count(len(errors), 'verdict goes', 'verdicts go')} against the test label"
            note = _capped(rows, errors, "rule_errors")
            tables.append(
                Table(title, ["fact", "the rules say"], rows, is_main=False, note=note, unlisted=self._rest(errors))
            )
        return [Section("Rules against data", "These concern no model.", tables=tables)] if tables else []

    def _section(
        self,
        title: str,
        text: str,
        cases: pd.DataFrame,
        columns: list[str],
        cells: Callable[[Case], list[Cell]],
        source: str,
    ) -> Section:
        tables, best = [], best_model(self.run)  # the first list starts open
        for model in sorted(self.run.models, key=lambda model: model != best):
            own = cases[cases["predictor"] == model]
            rows = [cells(case) for case in _listed(own).to_dict("records")]  # type: ignore[arg-type]
            heading = f"{model}: {len(own):,}" if len(own) else f"{model}: none"
            rest = self._rest(own)
            tables.append(Table(heading, columns, rows, is_main=False, note=_capped(rows, own, source), unlisted=rest))
        return Section(title, text, tables=tables) if len(cases) else Section(f"{title}: none", text)

    def _rest(self, cases: pd.DataFrame) -> pd.DataFrame | None:
        cases = cases.reset_index(drop=True)
        return cases.drop(_listed(cases).index)[COLUMNS].map(self.name) if len(cases) > MOST_LISTED else None

    def _fact(self, case: Case, detail: object = "") -> Cell:
        shown = self.name.statements(detail) if isinstance(detail, str) else ""
        return Cell(self.name.fact(*(case[column] for column in COLUMNS)), detail=shown)

    def _proven(self, case: Case, proof: object) -> Cell:
        if not isinstance(proof, str):
            proof = "`neurosym explain` gives the proof."
        verdict = "both true and false" if case["verdict"] == "conflict" else case["verdict"]
        return self._fact(case, f"By the rules, this fact is {verdict}.\n{proof}")

    def _outcome(self, case: Case) -> list[Cell]:
        cells = [Cell.of(case[side], ",.10g") for side in self.ranks]
        if self.labelled:
            accepted: str = "n/a" if pd.isna(case["accepted"]) else str(case["accepted"]).lower()
            cells += [Cell(case["verdict"]), Cell(accepted), Cell.of(case["score"], ".3g")]
        return cells

    def _above(self, listed: pd.DataFrame) -> Callable[[Case], str]:
        """The rivals of a ranked fact; otherwise the false test facts that outscore a true one with its subject."""
        keys, facts = ["predictor", *COLUMNS], self.run.facts
        if self.ranked:
            rivals = self.run.rivals.merge(listed[keys])
        else:
            false = facts.loc[~facts["label"], [*keys, "score"]].rename(columns={"object": "rival"})
            rivals = false.merge(listed.loc[listed["label"], [*keys, "score"]], on=keys[:3], suffixes=("", "_own"))
            rivals = rivals[rivals["score"] > rivals["score_own"]].assign(side="tail")
            rivals = rivals.sort_values("score", ascending=False)
        texts: dict[tuple[Any, ...], list[str]] = {}
        for (*key, side), names in rivals.groupby([*keys, "side"])["rival"]:
            end = "subject" if side == "head" else "object"
            texts.setdefault(tuple(key), []).append(
                f"in the {end}'s place: {', '.join(map(self.name, names.iloc[:MOST_RIVALS]))}"
            )
        return lambda case: "; ".join(texts.get(tuple(case[column] for column in keys), []))


def _listed(cases: pd.DataFrame) -> pd.DataFrame:
    """The first of every relation, then the second, and so on, so that no relation fills a predictor's list.

    Those with neither a rule nor the facts that force them come last.
    """
    is_bare = cases.filter(["proof", "witnesses"]).eq(UNEXPLAINED).any(axis=1)
    turn = cases.groupby(["predictor", "relation", is_bare]).cumcount().to_numpy() + len(cases) * is_bare.to_numpy()
    return cases.iloc[turn.argsort(kind="stable")].groupby("predictor").head(MOST_LISTED)


def _capped(rows: Sequence[object], cases: pd.DataFrame, source: str) -> str:
    if len(rows) == len(cases):
        return ""
    listed = f"{len(rows)} of {len(cases):,} are listed."
    return f"{listed} The search covers all of them, and neurosym.Run.load(folder).{source} returns them."
