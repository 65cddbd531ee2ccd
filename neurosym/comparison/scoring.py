"""Put the test facts to one predictor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts
from neurosym.data.splits import Split
from neurosym.evaluation.predictor import Predictor, checked_scores
from neurosym.evaluation.ranking import Answers, filtered_ranks
from neurosym.logic.deduction import Verdicts


@dataclass(frozen=True, eq=False)
class Examination:
    split: Split
    verdicts: Verdicts
    ranked: bool
    """Whether the true test facts are ranked too."""

    @cached_property
    def _known(self) -> Answers:
        every = Facts.join(list(self.split.parts().values()))
        return Answers(every[every.labels])

    def of(self, name: str, predictor: Predictor) -> pd.DataFrame:
        """The predictor's rows of facts.parquet."""
        test = self.split.test
        facts = test.frame().assign(
            verdict=self.verdicts,
            unseen=test.with_entity_outside(self.split.train),
            score=checked_scores(name, predictor, test.triples),
        )
        facts.insert(0, "predictor", name)
        if self.ranked:
            ranks = np.full((len(test), 2), np.nan)
            ranks[test.labels] = filtered_ranks(name, predictor, test[test.labels].triples, self._known)
            facts[["head_rank", "tail_rank"]] = ranks
        return facts
