from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import neurosym
from neurosym.data.facts import Facts, Triples, Vocabulary
from neurosym.data.splits import Split
from neurosym.evaluation.calibration import Calibrated

SIZE = 400
VOCABULARY = Vocabulary(pd.Index([f"e{n:03}" for n in range(SIZE)], dtype=object), pd.Index(["r"], dtype=object))
EVERY = Triples(VOCABULARY, np.indices((SIZE, 1, SIZE)).reshape(3, -1).T)
LOG_ODDS = np.random.default_rng(0).normal(-5, 2.5, SIZE**2)


@dataclass
class Distorted:
    """It knows the order of the chances, on a scale of its own, and with an offset for each subject."""

    offset: float

    def score(self, triples):
        return LOG_ODDS[triples.keys] / 7 + self.offset * np.sin(triples.subjects)


def test_the_chance_of_being_true():
    random = np.random.default_rng(1)
    facts = Facts(VOCABULARY, EVERY.ids, random.random(SIZE**2) < expit(LOG_ODDS + 4))
    train, valid, test = (facts[first::32] for first in range(3))
    calibrated = Calibrated.fitted("", Distorted(0), train, valid)
    assert np.abs(calibrated.probabilities(test) - expit(LOG_ODDS[test.keys] + 4)).mean() < 0.03
    bands = calibrated.checked(Split(train, valid, test))["bands"]
    assert sum(band["candidates"] for band in bands) == len(test)
    assert sum(band["found"] for band in bands) == test.labels.sum()


def test_the_chance_of_being_held_out():
    """Of the true facts, 60% are in train and 20% in valid. The others make a set of valid's size."""
    random, chances = np.random.default_rng(1), expit(LOG_ODDS) * (EVERY.subjects != EVERY.objects)
    true = Facts(VOCABULARY, EVERY.ids, np.ones(SIZE**2, bool))[random.random(SIZE**2) < chances]
    part = random.random(len(true))
    train, valid, test = true[part < 0.6], true[(part >= 0.6) & (part < 0.8)], true[part >= 0.8]
    calibrated = Calibrated.fitted("", Distorted(0), train, valid)
    new = EVERY[~EVERY.among(train) & ~EVERY.among(valid)]
    found, exact = calibrated.probabilities(new), (0.2 * chances / (1 - 0.8 * chances))[new.keys]
    assert "held-out set of valid's size" in calibrated.meaning
    for size in (1000, 5000, len(new)):
        best = np.argsort(-found)[:size]
        assert found[best].sum() == pytest.approx(exact[best].sum(), rel=0.12)
    bands = calibrated.checked(Split(train, valid, test))["bands"]
    assert sum(band["found"] for band in bands) == pytest.approx(len(test), rel=0.02)
    assert sum(band["candidates"] for band in bands) == pytest.approx(len(new), rel=0.02)


def test_an_offset_for_each_query_changes_nothing():
    true = Facts(VOCABULARY, EVERY.ids, np.ones(SIZE**2, bool))[LOG_ODDS > -1]
    plain, shifted = (Calibrated.fitted("", Distorted(offset), true[::2], true[1::2]) for offset in (0, 5))
    assert plain.record["scale"]["sides"] == {"r": "tail"}
    assert shifted.probabilities(EVERY) == pytest.approx(plain.probabilities(EVERY), abs=0.01)


def test_the_report_shows_it(graph):
    run = neurosym.compare(graph(), models="mined-rules", out="run")
    [section] = [each for each in neurosym.Run.load("run").document().sections if each.title == "Calibration"]
    assert "held-out set of valid's size" in section.text
    assert {row[0].text for row in section.tables[0].rows} == {"mined-rules"}
    assert sum(band["found"] for band in run.record["calibration"]["mined-rules"]["bands"]) == pytest.approx(50, abs=2)
    assert "calibration" in neurosym.load_model("run/models/mined-rules").record
