"""Put the test facts to one predictor."""

import pandas as pd

from neurosym.data.splits import Split
from neurosym.evaluation.predictor import Predictor, checked_scores
from neurosym.logic.deduction import Verdicts


def scored_facts(name: str, predictor: Predictor, split: Split, verdicts: Verdicts) -> pd.DataFrame:
    facts = split.test.frame().assign(
        verdict=verdicts, score=checked_scores(name, predictor, split.test.triples)
    )
    facts.insert(0, "predictor", name)
    return facts
