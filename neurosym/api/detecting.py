"""Relation patterns, found in the data."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from neurosym.api.data import Data, load_data
from neurosym.files import PathLike, check_free, write_text
from neurosym.mining.patterns import detect, global_rules
from neurosym.progress import progress
from neurosym.settings import Reasoning, Splitting, check_settings


@dataclass(frozen=True, eq=False)
class Detection:
    patterns: pd.DataFrame
    """relation, pattern, scope, support, confidence, base_rate, rule, and the entities of a partial pattern."""
    rules: str
    """The global patterns, as the text of a rule file."""
    notes: tuple[str, ...]


def detect_patterns(
    data: Data,
    *,
    split: Splitting | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Detection:
    """Class each relation's patterns as global, partial or absent. With `out`, write the global ones as rules."""
    check_settings(seed, split=split, reasoning=reasoning)
    if out is not None:
        check_free(Path(out), overwrite=overwrite, folder=False)
    dataset = load_data(data)
    evidence = dataset.split(split, seed).evidence(reasoning.sees) if split else dataset.evidence(reasoning.sees)
    with progress("patterns", measured=False):
        patterns = detect(evidence, reasoning)
    detection = Detection(patterns, global_rules(patterns), dataset.notes)
    if out is not None:
        write_text(Path(out), detection.rules)
    return detection
