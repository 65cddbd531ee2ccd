"""Write a split as files, with the facts that another tool must score for its scorecard."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from neurosym.catalogue import Data, data_folder, load_data
from neurosym.consequences.sample import sample_consequences
from neurosym.data.dataset import Dataset
from neurosym.data.facts import COLUMNS, Triples
from neurosym.data.formats.folders import is_part_file
from neurosym.data.formats.writing import write_table
from neurosym.data.sources import DECLARATIONS_FILE, TAUGHT_FILE, read_path
from neurosym.data.splits import Split
from neurosym.data.types import TypeSource
from neurosym.errors import UserError
from neurosym.mining.found import Found
from neurosym.models.bound import DETECTED_FILE, found_rules, logic_bound
from neurosym.progress import progress
from neurosym.reasoning.clingo.solver import CapExceeded
from neurosym.reasoning.given import GivenRules, Rules
from neurosym.reasoning.splitting import Splitter
from neurosym.settings import Reasoning, Splitting, check_settings
from neurosym.storage.files import PathLike, write_text

CONSEQUENCES_FILE, NEAR_MISSES_FILE = "consequences.txt", "near_misses.txt"
_OTHER_FILES = (CONSEQUENCES_FILE, NEAR_MISSES_FILE, TAUGHT_FILE, DETECTED_FILE, DECLARATIONS_FILE)


@dataclass(frozen=True, eq=False)
class DataSplit:
    files: Mapping[str, pd.DataFrame]
    """The subject, relation and object of the facts in each file, by its name."""
    detected: str | None
    """The text of the found rules that stand in for given ones."""
    notes: tuple[str, ...]


def split_data(
    data: Data,
    rules: Rules = (),
    *,
    types: TypeSource | None = None,
    split: Splitting | None = None,
    seed: int = 0,
    reasoning: Reasoning = Reasoning(),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> DataSplit:
    """The split that `compare` makes with the same arguments, and the consequences and near misses that it scores."""
    check_settings(seed, split=split, reasoning=reasoning)
    dataset = load_data(data, types=types)
    given = GivenRules.of(dataset, rules, reasoning)
    if out is None:
        return _listed(dataset, given, split, seed)[1]
    _check_labels(dataset)
    with data_folder(Path(out), overwrite, _belongs_to_split, [*dataset.files, *given.paths]) as scratch:
        made, result = _listed(dataset, given, split, seed)
        for name, facts in result.files.items():
            write_table(facts, scratch / name, header=False)
        for name, text in ((DETECTED_FILE, result.detected), (DECLARATIONS_FILE, dataset.declarations)):
            if text:
                write_text(scratch / name, text)
        _check_written(made, scratch)
    return result


def _belongs_to_split(name: str) -> bool:
    return is_part_file(name) or name in _OTHER_FILES


def _listed(dataset: Dataset, given: GivenRules, how: Splitting | None, seed: int) -> tuple[Split, DataSplit]:
    split = Splitter(dataset, given, found_rules).split(how, seed)
    for origin in given.origins:
        origin.refuse(split.test.triples, split.facts)
    files: dict[str, Triples] = {}
    for name, part in split.parts().items():
        files[f"{name}.txt"] = part[part.labels]
        if part.has_false:
            files[f"{name}_negatives.txt"] = part[~part.labels]
    if split.premises:
        files[TAUGHT_FILE] = split.train[~split.train.among(split.premises)]
    with progress("consequences", measured=False):
        bound = logic_bound(given, split, Found(split, given.reasoning, dataset.share_in_train(how)))
        notes = [*dataset.notes, *dataset.untrained(split), *split.notes, *bound.notes]
        try:
            sample = sample_consequences(bound.logic, split, seed)
        except CapExceeded as error:
            notes.append(f"There is no {CONSEQUENCES_FILE}, because not all that follows could be listed: {error}")
        else:
            notes += sample.notes
            if len(sample.drawn):
                files |= {CONSEQUENCES_FILE: sample.drawn.facts, NEAR_MISSES_FILE: sample.near_misses}
            else:
                notes.append(f"There is no {CONSEQUENCES_FILE}, because nothing follows beyond train and valid.")
    return split, DataSplit({name: _rows(facts) for name, facts in files.items()}, bound.detected, tuple(notes))


def _rows(facts: Triples) -> pd.DataFrame:
    """Each once. The commonest relation comes first, since a first row with a rare one could pass for a header."""
    facts = facts[np.unique(facts.keys, return_index=True)[1]]
    order = np.argsort(-np.bincount(facts.relations)[facts.relations], kind="stable")
    return facts[order].frame()[COLUMNS]


def _check_labels(dataset: Dataset) -> None:
    for labels in dataset.vocabulary.axes[:2]:
        if len(broken := labels[labels.str.contains(r"[\t\n\r]")]):
            raise UserError(
                f"the id {broken[0]!r} holds a tab or a line break, which the tab-separated files of a split "
                "cannot hold. Rename it in the data."
            )


def _check_written(split: Split, folder: Path) -> None:
    """Text has no way to mark a row that looks like a header as a fact, for example."""
    try:
        written = read_path(folder).parts
    except UserError as error:
        cause = str(error).replace(f"{folder}{os.sep}", "")
        raise UserError(
            f"the files of this split could not be read back. Rename the ids that look like a header. {cause}"
        ) from error
    for name, part in split.parts().items():
        if len(lost := part[~part.among(written[name].within(part.vocabulary))]):
            subject, relation, object_ = lost[:1].frame()[COLUMNS].iloc[0]
            raise UserError(
                f"the fact {(subject, relation, object_)!r} would not be read back from {name}.txt as it is. "
                "Rename its ids in the data."
            )
