"""From a file, a folder or a frame to a data set."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from neurosym.data.columns import Columns
from neurosym.data.dataset import UNSPLIT, Dataset, assemble
from neurosym.data.graphs import RDF_SUFFIXES, read_rdf
from neurosym.data.properties import declare, published_combination
from neurosym.data.published import read_atoms, read_matrix
from neurosym.data.sheet import Sheet
from neurosym.data.tabular import read_table, sheet_facts
from neurosym.errors import UserError
from neurosym.texts import plain_suffix, read_text

DECLARATIONS_FILE = "declarations.lp"

_SUFFIX = r"(\.(txt|tsv|csv|db|parquet|xlsx|nt|ttl))?(\.gz)?"
_OTHER_FORMATS = (".parquet", ".xlsx", *RDF_SUFFIXES)
_PART_FILE = re.compile(rf"(train|valid|validation|val|dev|test)(_negatives)?{_SUFFIX}", re.IGNORECASE)
_FACTS_FILE = re.compile(rf"facts{_SUFFIX}|.+\.(db|mat)", re.IGNORECASE)
FAMILY_FILE = re.compile(r"family_\d+_(4main|13other)\.db")


def read_path(path: Path, columns: Columns = None) -> Dataset:
    if not path.is_dir():
        return read_files(str(path), [path], columns)
    files = sorted((file for file in path.iterdir() if file.is_file() and file.name[0] != "."), key=_natural_order)
    texts = {
        file.name.lower().partition(".")[0]
        for file in files
        if plain_suffix(file) in ("", ".txt", ".tsv", ".csv", ".db")
    }
    twins = [f for f in files if plain_suffix(f) in _OTHER_FORMATS and f.name.lower().partition(".")[0] in texts]
    dataset = _read_folder(path, [file for file in files if file not in twins], columns)
    notes = (f"{twin.name} is not read, since a text file has the same name." for twin in twins)
    return replace(dataset, notes=(*dataset.notes, *notes))


def _read_folder(path: Path, files: Sequence[Path], columns: Columns) -> Dataset:
    if part_files := [file for file in files if _PART_FILE.fullmatch(file.name)]:
        dataset = replace(assemble(str(path), _read_parts(part_files, columns)), files=tuple(part_files))
    elif fact_files := [file for file in files if _FACTS_FILE.fullmatch(file.name)]:
        dataset = read_files(str(path), fact_files, columns)
    else:
        raise UserError(f"{path}: found no train, valid and test files, no facts.tsv, and no .db or .mat files.")
    if (path / DECLARATIONS_FILE).is_file():
        dataset = replace(dataset, files=(*dataset.files, path / DECLARATIONS_FILE))
        return dataset.with_properties(read_text(path / DECLARATIONS_FILE))
    return dataset


def read_frame(frame: pd.DataFrame, columns: Columns = None) -> Dataset:
    if frame.empty:
        raise UserError("the frame holds no facts.")
    return assemble("frame", {UNSPLIT: sheet_facts(Sheet.of_frame(frame, "the frame"), columns)})


def _read_file(path: Path, columns: Columns, default_label: bool = True) -> pd.DataFrame:
    if plain_suffix(path) in RDF_SUFFIXES:
        return read_rdf(path, default_label)
    if reader := {".db": read_atoms, ".mat": read_matrix}.get(plain_suffix(path)):
        return reader(path)
    facts = read_table(path, columns, default_label)
    facts.attrs["file"] = str(path)
    return facts


def _concatenated(frames: Sequence[pd.DataFrame], source: object) -> pd.DataFrame:
    frame, notes = (
        pd.concat(frames, ignore_index=True),
        [note for each in frames for note in each.attrs.get("notes", ())],
    )
    if frame.empty:
        raise UserError(" ".join([f"{source}: holds no facts.", *notes]))
    frame.attrs["notes"] = notes
    return frame


def read_files(name: str, files: Sequence[Path], columns: Columns = None) -> Dataset:
    dataset = assemble(name, {UNSPLIT: _concatenated([_read_file(file, columns) for file in files], name)})
    dataset = replace(dataset, files=tuple(files))
    if all(FAMILY_FILE.fullmatch(file.name) for file in files):
        return replace(dataset, rules=("family-worlds",))
    matrices = {f.stem: found for f in files if f.suffix == ".mat" and (found := published_combination(f.stem))}
    return dataset.with_properties(declare(matrices)) if matrices else dataset


def _read_parts(files: Sequence[Path], columns: Columns) -> dict[str, pd.DataFrame]:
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
        part: _concatenated(
            [_read_file(file, columns, label) for label, file in by_label.items()], min(by_label.values())
        )
        for part, by_label in found.items()
        if by_label
    }


def _natural_order(path: Path) -> str:
    """Puts family_10 after family_9, since the family split holds out the last one."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name)
