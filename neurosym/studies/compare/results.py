"""The results of a comparison, and their folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NotRequired, TypedDict

import pandas as pd

from neurosym.consequences.scorecard import LEARNED, NOT_LEARNED, PARTLY, WHOLE
from neurosym.data.facts import COLUMNS, Facts
from neurosym.data.types import Signatures
from neurosym.errors import UserError, unknown
from neurosym.evaluation.calibration import Check
from neurosym.evaluation.claims import Precision
from neurosym.evaluation.evaluate import as_claims
from neurosym.evaluation.metrics import has_gap, is_deducible, is_rule_error
from neurosym.evaluation.predictor import SIDES
from neurosym.evaluation.sampling import SampleRecord
from neurosym.reasoning.findings import FindingsRecord
from neurosym.report.document import Document
from neurosym.settings import LOGIC
from neurosym.storage.records import Choices, ExperimentRecord
from neurosym.studies.folders import RunFolder, with_overall

SMALLEST_GAP = 0.005


class _Rules(TypedDict):
    files: dict[str, str]
    """The SHA-256 of each."""
    estimate: bool
    can_deny: bool
    given: NotRequired[list[str]]
    """As --rules takes them, without the files that they bring along."""


class PrecisionRecord(TypedDict):
    value: float
    low: float
    high: float
    refuted: bool


def precision_record(precision: Precision) -> PrecisionRecord:
    return {"value": precision.value, "low": precision.low, "high": precision.high, "refuted": precision.refuted}


class _Teaching(TypedDict):
    before: str | None
    """The same model without the rules."""
    test: int
    """How many test facts it was taught."""


class _Typing(TypedDict):
    signatures: dict[str, list[str]]
    """The domain and the range of each relation, in words."""
    misfits: int
    """How many true test facts are outside them."""


def typing_record(signatures: Signatures, test: Facts) -> _Typing:
    relations = enumerate(signatures.vocabulary.relations)
    described = {name: [signatures.described(number, side) for side in SIDES] for number, name in relations}
    return {"signatures": described, "misfits": int((test.labels & ~signatures.fits(test)).sum())}


class RunRecord(ExperimentRecord):
    rules: _Rules
    reasoning: dict[str, Any]
    findings: FindingsRecord
    detected: str | None
    precision: PrecisionRecord | None
    """On valid, of rules that were chosen by confidence."""
    baseline: str | None
    """The name under which popularity stands in the run."""
    entailed_filter: bool
    diagnosed_whole: bool
    models: dict[str, Choices]
    attention: dict[str, dict[str, dict[str, float]]]
    """By model, relation and map."""
    teaching: dict[str, _Teaching]
    """By taught model. With any, the consequences are drawn from the tenth that teaching sets aside."""
    types: _Typing | None
    test_sample: SampleRecord | None
    """None where every true test fact is ranked."""
    calibration: dict[str, Check]
    """Of each model that was trained in the run."""
    caveats: list[str]
    timings: dict[str, float]
    files: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Run(RunFolder):
    """The results of one comparison. docs/compare.md lists the columns."""

    KIND = "run of compare"
    RECORD = RunRecord
    record: RunRecord
    differences: pd.DataFrame
    patterns: pd.DataFrame
    proofs: pd.DataFrame
    rivals: pd.DataFrame
    contradictions: pd.DataFrame
    breaches: pd.DataFrame
    consequences: pd.DataFrame
    rules: pd.DataFrame
    scorecard: pd.DataFrame
    """The rows of `rules` or, of many rules, their groups; and a row for all rules together."""
    thresholds: pd.DataFrame

    @property
    def predictors(self) -> list[str]:
        baseline = self.record["baseline"]
        return list(dict.fromkeys([LOGIC, *self.models, *([baseline] if baseline else [])]))

    def document(self) -> Document:
        from neurosym.studies.compare.report.single import run_document

        return run_document(self)

    def as_table(self) -> pd.DataFrame:
        """The metrics, each with its gap to logic where logic is a bound."""
        gaps = self.differences[self.differences["first"] == LOGIC].drop(columns="first")
        gaps = gaps[list(map(has_gap, gaps["metric"], gaps["subset"]))]
        return self.metrics.merge(gaps.rename(columns={"second": "predictor", "difference": "gap"}), how="left")

    def as_mapping(self) -> Mapping[str, object]:
        return {**self.record, "metrics": self.as_table(), "scorecard": self.scorecard}

    @cached_property
    def main_views(self) -> list[tuple[str, str]]:
        """The metrics and subsets to show first. Logic's MRR is a bound only on deducible facts."""
        present = (
            self.metrics[self.metrics["predictor"].isin(self.models)]
            .dropna(subset="value")[["metric", "subset"]]
            .drop_duplicates()
        )
        views = [("mrr", "all"), ("ap", "all")]
        if self.is_mostly_right:
            views.insert(0, ("mrr", "deducible"))
        if self.record["split"] and self.record["split"]["kind"] == "derived":
            views.remove(("mrr", "all"))  # it would repeat the first
        fallback = ("ap" if (self.metrics["metric"] == "ap").any() else "mrr", "all")
        return [view for view in views if view in set(present.itertuples(index=False))] or [fallback]

    @property
    def is_mostly_right(self) -> bool:
        """Otherwise logic is no bound, and a gap on its verdicts means nothing."""
        return bool(2 * len(self.rule_errors) < is_deducible(self.test).sum())

    @property
    def has_headline_gap(self) -> bool:
        return self.is_mostly_right and has_gap(*self.headline)

    @property
    def headline(self) -> tuple[str, str]:
        return self.main_views[0]

    @cached_property
    def test(self) -> pd.DataFrame:
        """The test facts, once each, with their verdicts."""
        return self.facts[self.facts["predictor"] == LOGIC]

    def counts(self) -> pd.DataFrame:
        """Test facts per relation, in all and by kind. The overall row is labelled None."""
        return self._counts.copy()

    @cached_property
    def _counts(self) -> pd.DataFrame:
        test, deducible = self.test, is_deducible(self.test)
        kinds = {"true": test["label"], "deducible": deducible, "undetermined": ~deducible, "unseen": test["unseen"]}
        counts = pd.DataFrame({"facts": 1, **kinds}).groupby(test["relation"]).sum()
        return with_overall(counts, counts.sum())

    @cached_property
    def headline_sizes(self) -> pd.Series:
        """How many test facts the headline rests on, by relation and overall."""
        (metric, subset), test = self.headline, self.test
        counted = is_deducible(test) if subset == "deducible" else test["label"]
        if metric == "mrr" and self.record["test_sample"]:
            counted = counted & (test["weight"] > 0)
        sizes = counted.groupby(test["relation"]).sum().to_frame("n")
        return with_overall(sizes, sizes.sum())["n"]

    def table(self, metric: str | None = None, subset: str | None = None) -> pd.DataFrame:
        """A metric by relation and predictor; by default the headline. The overall row is labelled None."""
        metric, subset = metric or self.headline[0], subset or self.headline[1]
        rows = self.metrics[(self.metrics["metric"] == metric) & (self.metrics["subset"] == subset)]
        if rows.empty:
            column, name = ("subset", subset) if metric in set(self.metrics["metric"]) else ("metric", metric)
            raise UserError(unknown(column, name, self.metrics[column].unique()))
        overall = rows["relation"].isna()
        table = rows[~overall].pivot(index="relation", columns="predictor", values="value")
        return with_overall(table.reindex(columns=self.predictors), rows[overall].set_index("predictor")["value"])

    def gaps(self, metric: str | None = None, subset: str | None = None) -> pd.DataFrame:
        """Logic's metric minus each model's. A negative gap means that the model beats logic."""
        table = self.table(metric, subset)
        return table[self.models].rsub(table[LOGIC], axis=0)

    def closed(self) -> pd.DataFrame:
        """The headline gap of the hybrid's embedding, that of the hybrid, and the share of the first that is closed.

        Empty without both. There is no share of a gap too small to matter.
        """
        for hybrid, record in self.record["models"].items():
            if record.get("base") in self.models and has_gap(*self.headline):
                gaps = self.gaps()[[record["base"], hybrid]]
                before, after = (gaps[name] for name in gaps)
                return gaps.assign(closed=(1 - after / before).where(before > SMALLEST_GAP))
        return pd.DataFrame()

    def deducible_gaps(self) -> pd.Series:
        """Each model's overall gap on deducible facts, in the first of AP, MRR and accuracy that is defined."""
        if not is_deducible(self.test).any():
            raise UserError("no test fact is deducible, so there is no gap. Give rules that decide some.")
        if not self.is_mostly_right:
            raise UserError(
                "half or more of logic's verdicts go against the test label, so there is no gap to measure. "
                "Find the wrong rules with `neurosym rules check RULES DATA`."
            )
        rows = self.metrics[self.metrics["relation"].isna() & (self.metrics["subset"] == "deducible")]
        rows = rows[rows["predictor"].isin([LOGIC, *self.models])]
        for metric in ("ap", "mrr", "accuracy"):
            if rows.loc[rows["metric"] == metric, "value"].count() == 1 + len(self.models):
                return self.gaps(metric, "deducible").iloc[-1].rename(metric)
        ranked = rows[rows["metric"] == "mrr"].set_index("predictor")["value"].dropna().index
        if self.record["test_sample"] and not len(ranked):
            raise UserError("no deducible test fact is in the sample that was ranked. Raise --test-facts.")
        if len(ranked) and (unranked := [name for name in self.models if name not in ranked]):
            raise UserError(f"{unranked[0]} has no ranks, so it has no gap to measure. List rivals in its scores too.")
        raise UserError("no gap is defined on the deducible test facts. Give valid both true and false facts.")

    def consequence_gaps(self) -> pd.DataFrame:
        """For each model that is judged on the consequences, its `gap` on all of them and the `metric`."""
        if self.scorecard.empty:
            return pd.DataFrame(columns=["metric", "gap"])
        whole = self.scorecard[self.scorecard["rule"] == WHOLE].set_index("predictor")
        judged = whole[whole["judgement"].isin([LEARNED, PARTLY, NOT_LEARNED])]
        gaps = [whole[by][LOGIC] - whole[by][name] for name, by in judged["judged_by"].items()]
        return pd.DataFrame({"metric": judged["judged_by"], "gap": gaps})

    @property
    def rule_errors(self) -> pd.DataFrame:
        """The test facts whose verdict goes against their label."""
        return self.test[is_rule_error(self.test)]

    @cached_property
    def missed(self) -> pd.DataFrame:
        """Deducible facts that a model gets wrong, with their proofs."""
        wrong = self._judged(correct=False)
        return self._with_proofs(wrong[is_deducible(wrong) & ~is_rule_error(wrong)])

    @cached_property
    def beyond_logic(self) -> pd.DataFrame:
        """Undetermined facts that a model gets right."""
        right = self._judged(correct=True)
        return right[~is_deducible(right)]

    @cached_property
    def justified(self) -> pd.DataFrame:
        """What counts against a model but follows from the rules: a rival, or a test fact with the other label."""
        wrong = self._judged(correct=False)
        against_label = wrong[is_rule_error(wrong) & (wrong["accepted"] != wrong["label"]).fillna(False)]
        claims = pd.concat([as_claims(self.rivals[self.rivals["verdict"] == "true"]), against_label])
        claims = claims[["predictor", *COLUMNS, "verdict", "score"]].drop_duplicates(["predictor", *COLUMNS])
        return self._with_proofs(claims)

    def _judged(self, correct: bool) -> pd.DataFrame:
        return self.facts[(self.facts["correct"] == correct).fillna(False) & self.facts["predictor"].isin(self.models)]

    def _with_proofs(self, facts: pd.DataFrame) -> pd.DataFrame:
        return facts.merge(self.proofs[[*COLUMNS, "proof"]], how="left", on=COLUMNS)
