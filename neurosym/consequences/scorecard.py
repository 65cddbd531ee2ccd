"""How well each predictor has learned each rule."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.consequences.estimates import Estimates
from neurosym.consequences.sample import MOST_RULES_APART, Sample
from neurosym.consequences.shapes import NAMED, shape
from neurosym.data.facts import Facts, Ids
from neurosym.data.splits import Split
from neurosym.evaluation.claims import precision_by_group
from neurosym.evaluation.intervals import FEWEST
from neurosym.evaluation.validation import is_labelled
from neurosym.models.logic import Logic
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.reasoning.derivations import ALL_WORLDS, Derivations, derivations
from neurosym.reasoning.statistics import measured
from neurosym.settings import LOGIC

LEARNED, PARTLY, NOT_LEARNED = "learned", "partly", "not learned"
REFUTED, TOO_FEW, UNTESTED = "refuted by valid", "too few facts", "n/a"
ENOUGH, LEAST_GAIN = 0.8, 0.2
LEAST_SHARE_APART = 0.01  # of the consequences, for one of very many relations to get a row
WHOLE = "all rules"
_FIGURES = ["mrr", "mrr_low", "mrr_high", "auc", "auc_low", "auc_high", "usual_mrr", "chance"]
COLUMNS = ["predictor", "rule", "consequences", "shown", "n", *_FIGURES, "judgement", "judged_by"]
COLUMNS += ["shape", "relation", "rules", "support", "derived", "precision"]


@dataclass(frozen=True, eq=False)
class Scorecard:
    sample: Sample
    estimates: Mapping[str, Estimates]
    baseline: str
    """The name under which popularity stands among them."""
    logic: Logic
    split: Split

    @cached_property
    def _rules(self) -> pd.DataFrame:
        """Those that derive something, by their column. What valid already holds counts for their precision."""
        derived, theory = self.sample.derived, self.logic.theory
        columns = np.flatnonzero(derived.by.sum(axis=0)).tolist()
        rules = {column: derived.rules[column] for column in columns if column < len(derived.rules)}
        table = pd.DataFrame({"rule": [derived.labels[column] for column in columns]}, index=columns)
        table["consequences"] = self.sample.population.by.sum(axis=0)[columns]
        table["shape"] = [shape(rules[column]) if column in rules else ALL_WORLDS for column in columns]
        table["relation"] = [rules[column].defines[0].relation if column in rules else None for column in columns]
        table[["support", "derived"]] = np.nan
        with suppress(CapExceeded):
            counts = measured(theory, list(rules.values()), self.split.train, self.logic.caps)
            table.loc[list(rules), ["support", "derived"]] = counts[["support", "derived"]].to_numpy(
                float, na_value=np.nan
            )
        return table

    def by_rule(self) -> pd.DataFrame:
        return self._table(self._rules["rule"])

    def shown(self, by_rule: pd.DataFrame) -> pd.DataFrame:
        """A row for each rule or, of many, for each large relation and the shapes of the rest; and one for all.

        Rules that valid refutes stay out of every other group, since no model is to be judged on them.
        """
        rules = self._rules
        is_refuted = pd.Series(self._on_valid(rules["rule"])["refuted"], rules["rule"].unique())
        refuted = rules["rule"].map(is_refuted) & (rules["consequences"] > 0)
        if np.count_nonzero(rules["consequences"]) > MOST_RULES_APART:
            sizes = rules.groupby("relation")["consequences"].sum()
            if np.count_nonzero(sizes) > MOST_RULES_APART:
                sizes = sizes[sizes >= LEAST_SHARE_APART * sizes.sum()].nlargest(MOST_RULES_APART - len(NAMED))
            names = ("relation: " + rules["relation"]).where(
                rules["relation"].isin(sizes.index), "shape: " + rules["shape"]
            )
            by_rule = self._table(names.mask(refuted, REFUTED))
        standing = rules.index[~refuted] if rules["consequences"][~refuted].any() else rules.index
        return pd.concat([by_rule, self._table(pd.Series(WHOLE, standing))], ignore_index=True)

    def _table(self, names: pd.Series) -> pd.DataFrame:
        """With the rules that share a name as one, in which a fact counts once."""
        sample, (codes, distinct), rules = self.sample, pd.factorize(names), self._rules.loc[names.index]
        grouping = _grouping(sample.drawn, rules["rule"], codes)
        drawn, grouped = (
            sparse.csc_array(sample.drawn.by @ grouping),
            rules.where(rules["consequences"] > 0).groupby(codes),
        )
        about = pd.DataFrame({"rule": distinct, "consequences": (sample.population.by @ grouping).sum(axis=0)})
        about = about.assign(rules=grouped["rule"].count(), **grouped[["support", "derived"]].sum(min_count=1))
        about = about.assign(**self._on_valid(names))
        for column in ("shape", "relation"):
            about[column] = grouped[column].first().where(grouped[column].nunique() == 1)
        rows = []
        sizes = about["consequences"].to_numpy()
        for group in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            described = about.iloc[group].to_dict()
            pairs = np.sort(drawn.indices[drawn.indptr[group] : drawn.indptr[group + 1]]).astype(np.int64)
            figures = {name: each.of(pairs) for name, each in self.estimates.items()}
            for name, own in figures.items():
                row: dict[Any, Any] = {**described, **own, "predictor": name, "n": len(pairs)}
                row["judged_by"] = self._measure(row)
                is_judged = name not in (LOGIC, self.baseline)
                rows.append(row | {"judgement": _judgement(row, figures[self.baseline]) if is_judged else ""})
        table = pd.DataFrame(rows).reindex(columns=COLUMNS)
        return table.assign(shown=table["support"] / table["derived"].where(table["derived"] > 0))

    @cached_property
    def _from_train(self) -> Derivations:
        """Valid can only check what was derived without it."""
        if self.logic.caps.sees == "train":
            return self.sample.derived
        logic = replace(self.logic, evidence=self.split.train)
        return derivations(logic.theory, logic.evidence, logic.derived, logic.caps)

    def _on_valid(self, names: pd.Series) -> dict[str, Any]:
        """Only rules that were chosen by confidence are in doubt. The valid of a derived split only repeats them."""
        if not self.logic.theory.estimate or self.split.premises:
            return {"precision": np.nan, "refuted": False}
        derived = self._from_train
        grouping = _grouping(derived, self._rules["rule"][names.index], pd.factorize(names)[0])
        rows, groups = (derived.by @ grouping).nonzero()
        claims = Facts(derived.facts.vocabulary, derived.facts.ids[rows], np.ones(len(rows), dtype=bool))
        found = precision_by_group(claims, groups, grouping.shape[1], self.split)
        in_doubt = np.array([*(rule.confidence is not None for rule in derived.rules), False]) @ grouping
        return {"precision": [each.value for each in found], "refuted": in_doubt & [each.refuted for each in found]}

    def _measure(self, row: dict[Any, Any]) -> str:
        """A model of labelled data has never been taught to rank all entities, so its AUC alone judges it."""
        has_auc, has_ranks = pd.notna(row.get("auc")), pd.notna(row.get("mrr"))
        return "auc" if has_auc and (not has_ranks or is_labelled(self.split.train, self.split.valid)) else "mrr"


def _grouping(derived: Derivations, labels: pd.Series, groups: Ids) -> sparse.csr_array:
    """(rules, groups): the group of each rule that has one of these labels."""
    group_of = dict(zip(labels, groups, strict=True))
    columns = [column for column, label in enumerate(derived.labels) if label in group_of]
    cells = (columns, [group_of[derived.labels[column]] for column in columns])
    return sparse.csr_array((np.ones(len(columns), bool), cells), (len(derived.labels), groups.max() + 1))


def _judgement(row: dict[Any, Any], popularity: dict[str, float]) -> str:
    if row["refuted"]:
        return REFUTED
    if row["n"] < min(row["consequences"], FEWEST):
        return TOO_FEW
    value, low = row[row["judged_by"]], row[row["judged_by"] + "_low"]
    if np.isnan(value) or (np.isnan(row["auc"]) and row["chance"] >= ENOUGH):
        return UNTESTED
    if row["judged_by"] == "auc":
        baseline, is_enough = max(popularity["auc"], 0.5), value >= (1 + ENOUGH) / 2
    else:
        baseline = max(popularity["mrr"], row["chance"])
        is_enough = value >= ENOUGH and (np.isnan(row["auc"]) or row["auc"] >= ENOUGH)
    if is_enough:
        return LEARNED
    if value <= baseline + LEAST_GAIN * (1 - baseline):
        return NOT_LEARNED
    return PARTLY if low > baseline else TOO_FEW
