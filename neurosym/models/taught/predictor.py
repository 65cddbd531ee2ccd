"""A model that was taught rules. It scores by itself, and keeps its lessons only to account for them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosym.data.facts import Facts, Mask, Scores, Triples, Vocabulary
from neurosym.evaluation.predictor import Queries
from neurosym.models.bound import DETECTED_FILE
from neurosym.storage.arrays import read_arrays, write_arrays
from neurosym.storage.files import write_text

LESSONS_FILE = "lessons.safetensors"


@dataclass(frozen=True, eq=False)
class Taught:
    pupil: Any
    lessons: Facts
    detected: str | None
    """The text of the rules, if they were found and not given."""

    @property
    def vocabulary(self) -> Vocabulary:
        return self.lessons.vocabulary

    def score(self, triples: Triples) -> Scores:
        return np.asarray(self.pupil.score(triples))

    def score_candidates(self, queries: Queries) -> NDArray[np.floating[Any]]:
        return np.asarray(self.pupil.score_candidates(queries))

    def was_taught(self, triples: Triples) -> Mask:
        return triples.among(self.lessons.within(triples.vocabulary))

    def save(self, folder: Path) -> None:
        self.pupil.save(folder)
        write_arrays(folder / LESSONS_FILE, {"ids": self.lessons.ids.astype(np.int32), "labels": self.lessons.labels})
        if self.detected:
            write_text(folder / DETECTED_FILE, self.detected)


def read_lessons(folder: Path, vocabulary: Vocabulary) -> Facts:
    arrays = read_arrays(folder / LESSONS_FILE)
    return Facts(vocabulary, arrays["ids"].astype(np.int64), arrays["labels"])
