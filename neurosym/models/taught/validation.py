"""Valid may hold next to no consequences, so a slice of them joins it in choosing the weights and the stop."""

from functools import cached_property
from typing import Any

import numpy as np

from neurosym.data.facts import Facts, Triples
from neurosym.evaluation.learner import Fitted
from neurosym.evaluation.precision import average_precision
from neurosym.evaluation.predictor import NotFinite, Predictor, checked_scores
from neurosym.evaluation.ranking import Answers, filtered_ranks, query_batches
from neurosym.evaluation.validation import DIVERGED, Quality, Validation
from neurosym.models.taught.syllabus import Syllabus, is_set_aside
from neurosym.storage.records import Choices

SLICE_SHARE = 0.2  # of the quality; valid has the rest
_CANDIDATES = 2**24  # for each side of all ranked facts of the slice together


class WithSlice(Validation):
    def __init__(self, train: Facts, valid: Facts, syllabus: Syllabus, most: int) -> None:
        super().__init__(train, valid, most)
        self.syllabus, checked = syllabus, syllabus.checked
        if self.labelled:
            self.slice = checked
        else:
            size = min(most // 4, max(_CANDIDATES // len(train.vocabulary.entities), 1))
            checked = checked[np.argsort(checked.hashes())]
            self.slice = Facts.join([checked[checked.labels][:size], checked[~checked.labels][: size // 2]])

    @cached_property
    def _no_rivals(self) -> Answers:
        """All that is set aside is left out whatever its verdict, so that no verdict of it has a say."""
        follow = Facts.join([self.syllabus.taught, self.syllabus.checked])
        pieces = [self.known.triples.ids, follow.ids[follow.labels]]
        for _, _, queries, _ in query_batches(self.slice, 2**21):
            candidates = queries.triples()
            pieces.append(candidates.ids[is_set_aside(candidates)])
        every = Triples(follow.vocabulary, np.concatenate(pieces))
        return Answers(every[np.unique(every.keys, return_index=True)[1]])

    def _on_slice(self, predictor: Predictor) -> float:
        """A proven fact should rank first, and a denied one far from it."""
        labels = self.slice.labels
        if self.labelled:
            return average_precision(labels, checked_scores("", predictor, self.slice))
        reciprocal = np.mean(1 / filtered_ranks("", predictor, self.slice, self._no_rivals), axis=1)
        return float(np.where(labels, reciprocal, 1 - reciprocal).mean())

    def quality(self, predictor: Predictor) -> Quality:
        on_valid = super().quality(predictor)
        if on_valid == DIVERGED or not len(self.slice):
            return on_valid
        try:
            on_slice = float(np.nan_to_num(self._on_slice(predictor)))
        except NotFinite:
            return DIVERGED
        return (1 - SLICE_SHARE) * on_valid[0] + SLICE_SHARE * on_slice, on_valid[1]

    def concluded(
        self, predictor: Any, choices: Choices, value: float, seconds: float, cut_short: bool = False
    ) -> Fitted[Any]:
        """The slice is never reported, so the figure is that of valid alone."""
        return super().concluded(predictor, choices, super().quality(predictor)[0], seconds, cut_short)
