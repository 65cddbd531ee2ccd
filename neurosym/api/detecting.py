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
    whole: bool = False,
    split: Splitting | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Detection:
    """Class each relation's patterns as global, partial or absent. With `out`, write the global ones as rules.

    The patterns come from the facts that `compare` would train on or, with `whole`, from all.
    """
    check_settings(seed, split=split, reasoning=reasoning)
    if out is not None:
        check_free(Path(out), overwrite=overwrite, folder=False)
    dataset = load_data(data)
    if whole:
        facts, share, note = dataset.facts, 1.0, "These patterns rest on test facts too, so do not use them in compare."
    elif not dataset.splitting(split):
        facts, share, note = dataset.evidence(reasoning.sees), 1.0, ""
    else:
        facts, share = dataset.split(split, seed).evidence(reasoning.sees), dataset.share_in_train(split)
        share = len(facts) / len(dataset.facts) if share < 1 else share
        note = f"From the {len(facts):,} of {len(dataset.facts):,} facts that compare would see. --whole takes all."
    with progress("patterns", measured=False):
        patterns = detect(facts, reasoning, share)
    detection = Detection(patterns, global_rules(patterns), (*dataset.notes, note) if note else dataset.notes)
    if out is not None:
        write_text(Path(out), detection.rules)
    return detection
