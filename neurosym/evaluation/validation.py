"""Which task the data sets, and how well a predictor does it on valid."""

import math
from typing import Any

import numpy as np

from neurosym.data.facts import Facts, Mask
from neurosym.data.splits import Split, TooFew
from neurosym.evaluation.learner import Fitted, Note
from neurosym.evaluation.precision import average_precision
from neurosym.evaluation.predictor import NotFinite, Predictor, checked_scores, is_near_chance
from neurosym.evaluation.ranking import Answers, chance_mrr, filtered_ranks
from neurosym.storage.records import Choices

LEAST_FALSE_SHARE = 0.2  # of train, for a logistic loss to have enough to learn from
MOST_VALIDATED = 2000

Quality = tuple[float, float]  # the validation metric, then a finer one that settles ties
DIVERGED: Quality = (-1.0, 0.0)


def is_labelled(train: Facts, valid: Facts) -> bool:
    """Whether models learn to tell true facts from false ones. Otherwise they learn to rank entities."""
    return valid.has_false and bool((~train.labels).mean() >= LEAST_FALSE_SHARE)


def is_ranked(split: Split) -> bool:
    """Test facts are ranked unless both training and test have false facts to go by."""
    return bool(split.test.labels.any()) and not (is_labelled(split.train, split.valid) and split.test.has_false)


def never_asked(valid: Facts) -> Mask:
    """The relations that serve only as evidence."""
    return np.asarray(np.bincount(valid.relations, minlength=len(valid.vocabulary.relations)) == 0)


class Validation:
    """AP on labelled data. Otherwise the MRR of a fixed sample, filtered by train and valid but never by test."""

    def __init__(self, train: Facts, valid: Facts, most: int = MOST_VALIDATED) -> None:
        self.labelled = is_labelled(train, valid)
        self.metric = "AP" if self.labelled else "MRR"
        seen, true = Facts.join([train, valid[~valid.among(train)]]), valid[valid.labels]
        self.facts = valid if self.labelled else true[np.random.default_rng(0).permutation(len(true))[:most]]
        self.known = Answers(seen[seen.labels])
        if not len(self.facts):
            raise TooFew(
                "valid holds no true fact to rank. Add some, or remove the file, so that a part of train is used."
            )

    def quality(self, predictor: Predictor) -> Quality:
        """Minus the loss or the mean rank settles ties, and decides alone where AP is undefined."""
        try:
            if not self.labelled:
                ranks = filtered_ranks("", predictor, self.facts, self.known)
                return float(np.mean(1 / ranks)), -float(np.mean(ranks))
            labels, scores = self.facts.labels, checked_scores("", predictor, self.facts)
        except NotFinite:
            return DIVERGED
        loss = np.logaddexp(0, np.where(labels, -scores, scores)).mean()
        return float(np.nan_to_num(average_precision(labels, scores))), -float(loss)

    def concluded(
        self, predictor: Any, choices: Choices, value: float, seconds: float, cut_short: bool = False
    ) -> Fitted[Any]:
        """With its validation metric, its time, and any warning."""
        chance = (self.facts.labels.mean() or math.nan) if self.labelled else chance_mrr(self.facts, self.known)
        result = {f"valid_{self.metric.lower()}": None if math.isnan(chance) else value, "seconds": round(seconds, 2)}
        notes = []
        if is_near_chance(value, chance):
            figures = f"validation {self.metric} {value:.3g}, where guessing gets {chance:.3g}"
            outcome = "ended near chance" if value < 2 * chance else "learned little"
            notes.append(Note(f"{outcome}: {figures}. Try another model, or more facts or time.", "near chance"))
        if cut_short:
            notes.append(Note("was stopped by --time-budget, so a rerun may give another result."))
        return Fitted(predictor, choices | result, tuple(notes))
