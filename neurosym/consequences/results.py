"""The tables that a run keeps about the consequences."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from neurosym.consequences.estimates import Estimates, consequence_metrics
from neurosym.consequences.sample import Sample
from neurosym.consequences.scorecard import COLUMNS, Scorecard
from neurosym.data.splits import Split
from neurosym.models.logic import Logic
from neurosym.settings import LOGIC


def _no_rules() -> pd.DataFrame:
    return pd.DataFrame(columns=COLUMNS)


@dataclass(frozen=True, eq=False)
class Results:
    """By default, those of rules from which nothing follows."""

    consequences: pd.DataFrame = field(default_factory=pd.DataFrame)
    rules: pd.DataFrame = field(default_factory=_no_rules)
    scorecard: pd.DataFrame = field(default_factory=_no_rules)
    metrics: pd.DataFrame | None = None
    differences: pd.DataFrame | None = None


def results(sample: Sample, scores: Mapping[str, pd.DataFrame], baseline: str, logic: Logic, split: Split) -> Results:
    """`scores` has each predictor's columns for the rows of the sample."""
    frame = sample.frame()
    scored = {name: frame.join(own) for name, own in scores.items()}
    estimates = {name: Estimates(own) for name, own in scored.items()}
    scorecard = Scorecard(sample, estimates, baseline, logic, split)
    by_rule = scorecard.by_rule()
    consequences = pd.concat(scored, names=["predictor"]).reset_index("predictor").reset_index(drop=True)
    return Results(consequences, by_rule, scorecard.shown(by_rule), *consequence_metrics(estimates, LOGIC))
