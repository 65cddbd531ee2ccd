"""From a file, a folder or a frame to a data set."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from neurosym.data.cells import column_positions
from neurosym.data.dataset import UNSPLIT, Dataset, assemble
from neurosym.data.delimited import LABELS, read_delimited
from neurosym.data.facts import COLUMNS
from neurosym.data.properties import declare, published_combination
from neurosym.data.published import read_atoms, read_matrix
from neurosym.errors import UserError
from neurosym.files import plain_suffix, read_text

DECLARATIONS_FILE = "declarations.lp"

_TEXT_SUFFIX = r"(\.(txt|tsv|csv|db))?(\.gz)?"
_PART_FILE = re.compile(rf"(train|valid|validation|val|dev|test)(_negatives)?{_TEXT_SUFFIX}", re.IGNORECASE)
_FACTS_FILE = re.compile(rf"facts{_TEXT_SUFFIX}|.+\.(db|mat)", re.IGNORECASE)
FAMILY_FILE = re.compile(r"family_\d+_(4main|13other)\.db")


def read_path(path: Path) -> Dataset:
    if not path.is_dir():
        return read_files(str(path), [path])
    files = sorted((file for file in path.iterdir() if file.is_file() and file.name[0] != "."), key=_natural_order)
    if part_files := [file for file in files if _PART_FILE.fullmatch(file.name)]:
        dataset = assemble(str(path), _read_parts(part_files))
    elif fact_files := [file for file in files if _FACTS_FILE.fullmatch(file.name)]:
        dataset = read_files(str(path), fact_files)
    else:
        raise UserError(f"{path}: found no train, valid and test files, no facts.tsv, and no .db or .mat files.")
    if (path / DECLARATIONS_FILE).is_file():
        return dataset.with_properties(read_text(path / DECLARATIONS_FILE))
    return dataset


def with_standard_columns(frame: pd.DataFrame) -> pd.DataFrame:
    if not (positions := column_positions([str(name) for name in frame.columns])):
        raise UserError(f"the frame needs the columns {', '.join(COLUMNS)}, or head, relation, tail.")
    return frame.rename(columns=dict(zip(frame.columns[positions], COLUMNS, strict=True)))


def read_frame(frame: pd.DataFrame) -> Dataset:
    """Facts from the columns subject, relation, object and, if it is there, label."""
    frame = with_standard_columns(frame)
    if frame.empty:
        raise UserError("the frame holds no facts.")
    if "label" not in frame and (others := frame.columns.difference(COLUMNS).tolist()):
        raise UserError(f'the frame has a column "{others[0]}". Name it "label" if it holds labels, or drop it.')
    names = frame[COLUMNS].astype(str)
    labels = frame["label"].astype(str).str.lower().map(LABELS) if "label" in frame else True
    facts = names.mask(frame[COLUMNS].isna() | (names == "")).assign(label=labels)
    if len(bad := facts.index[facts.isna().any(axis=1)]):
        raise UserError(f"row {bad[0]} of the frame has an empty cell, or a label other than true or false.")
    return assemble("frame", {UNSPLIT: facts})


def _read_file(path: Path, default_label: bool = True) -> pd.DataFrame:
    reader = {".db": read_atoms, ".mat": read_matrix}.get(plain_suffix(path))
    return reader(path) if reader else read_delimited(path, default_label)


def _concatenated(frames: Sequence[pd.DataFrame], source: object) -> pd.DataFrame:
    frame = pd.concat(frames, ignore_index=True)
    if frame.empty:
        raise UserError(f"{source}: holds no facts.")
    return frame


def read_files(name: str, files: Sequence[Path]) -> Dataset:
    dataset = assemble(name, {UNSPLIT: _concatenated([_read_file(file) for file in files], name)})
    if all(FAMILY_FILE.fullmatch(file.name) for file in files):
        return replace(dataset, rules=("family-worlds",))
    matrices = {f.stem: found for f in files if f.suffix == ".mat" and (found := published_combination(f.stem))}
    return dataset.with_properties(declare(matrices)) if matrices else dataset


def _read_parts(files: Sequence[Path]) -> dict[str, pd.DataFrame]:
    """Each part's facts. The rows of a file such as `valid_negatives.txt` are false."""
    found: dict[str, dict[bool, Path]] = {"train": {}, "valid": {}, "test": {}}
    for file in files:
        stem = file.name.lower()
        part, label = (
            next((p for p in ("train", "test") if stem.startswith(p)), "valid"),
            "_negatives" not in stem,
        )
        if twin := found[part].get(label):
            raise UserError(f"{file.parent}: {twin.name} and {file.name} both hold {part} facts. Keep one.")
        found[part][label] = file
    if not found["train"]:
        raise UserError(f"{files[0].parent}: found {files[0].name} but no train file.")
    return {
        part: _concatenated([_read_file(file, label) for label, file in by_label.items()], min(by_label.values()))
        for part, by_label in found.items()
        if by_label
    }


def _natural_order(path: Path) -> str:
    """Puts family_10 after family_9, since the family split holds out the last one."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name)
