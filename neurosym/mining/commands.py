"""Patterns and rules, found in the data."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from neurosym.catalogue import Data, load_data
from neurosym.data.dataset import Dataset
from neurosym.data.facts import Facts
from neurosym.data.formats.writing import TABLE_SUFFIXES, check_suffix, write_table
from neurosym.evaluation.validation import never_asked
from neurosym.mining.patterns import detect, global_rules
from neurosym.progress import progress
from neurosym.rules.confidence import labelled_relations
from neurosym.rules.origin import origin_line
from neurosym.settings import Reasoning, Splitting, Training, check_settings
from neurosym.storage.files import PathLike, write_text
from neurosym.storage.outputs import OutputFile, output_file
from neurosym.texts import plain_suffix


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
    with output_file(out, overwrite) as output:
        dataset = _opened(data, output)
        facts, share, notes = _searched(dataset, whole, split, seed, reasoning)
        with progress("patterns", measured=False):
            patterns = detect(facts, reasoning, share)
        detection = Detection(patterns, global_rules(patterns, facts), notes)
        if output:
            _write(detection.rules, patterns[patterns["scope"] == "global"].drop(columns="entities"), output.path)
    return detection


def _opened(data: Data, output: OutputFile | None) -> Dataset:
    dataset = load_data(data)
    if output:
        check_suffix(output.path, ".lp")
        output.protect(dataset.files)
    return dataset


def _write(rule_file: str, table: pd.DataFrame, path: Path) -> None:
    if plain_suffix(path) in TABLE_SUFFIXES:
        write_table(table, path)
    else:
        write_text(path, rule_file)


def _searched(
    dataset: Dataset, whole: bool, split: Splitting | None, seed: int, reasoning: Reasoning
) -> tuple[Facts, float, tuple[str, ...]]:
    """The facts to search, their share of the data if they were drawn at random, and notes."""
    if whole:
        return (
            dataset.facts,
            1.0,
            (*dataset.notes, "These were found in every fact, so they cannot be tested on this data."),
        )
    facts, every = dataset.split(split, seed).evidence(reasoning.sees), len(dataset.facts)
    if not dataset.splitting(split):
        return facts, 1.0, dataset.notes
    note = (
        f"These were found in the {len(facts):,} of {every:,} facts that `compare` would see. Add --whole to use all."
    )
    return facts, len(facts) / every if dataset.share_in_train(split) < 1 else 1.0, (*dataset.notes, note)


@dataclass(frozen=True, eq=False)
class Mining:
    rules: pd.DataFrame
    """relation, rule, confidence, support, and whether these were `sampled`; the best first."""
    text: str
    """As a rule file."""
    notes: tuple[str, ...]


def mine_rules(
    data: Data,
    *,
    whole: bool = False,
    max_length: int | None = None,
    time_budget: float | None = None,
    split: Splitting | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Mining:
    """Path rules and rules with a constant, from the facts that `compare` would train on or, with `whole`, from all."""
    from neurosym.mining.search import mine  # numba takes a while to load

    check_settings(seed, split=split, training=Training(max_length=max_length, time_budget=time_budget))
    with output_file(out, overwrite) as output:
        dataset = _opened(data, output)
        facts, share, notes = _searched(dataset, whole, split, seed, Reasoning())
        evidence = never_asked(facts if whole else dataset.split(split, seed).valid)
        with progress("mining") as advance:
            mined = mine(facts, evidence, max_length, time_budget, seed, advance)
        if mined.cut_short:
            notes += ("--time-budget left no time for the longest rules, so a rerun may find others.",)
        table = mined.table.allowing_for(np.where(labelled_relations(facts), 1, share))
        mining = Mining(table.frame(), origin_line(facts) + table.text(), notes)
        if output:
            _write(mining.text, mining.rules, output.path)
    return mining
