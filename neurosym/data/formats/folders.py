"""Which files of a folder hold which facts, by their names."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from neurosym.data.formats.openke import OPENKE_FILE
from neurosym.errors import UserError, some
from neurosym.texts import plain_suffix

RESULT_FILES = ("sweep.json", "run.json", "model.json", "checkpoint.safetensors", "trained_model.pkl")
MOST_NAMED = 5
_MOST_LOOKED_AT = 100  # entries of a subfolder
_TEXT_SUFFIXES = ("", ".txt", ".tsv", ".csv", ".db")
_DATA_SUFFIXES = (".txt", ".tsv", ".csv", ".db", ".parquet", ".xlsx", ".nt", ".ttl", ".mat")
_FALSE_NAME = re.compile(r"[_-]neg|^neg(ative)?s?(?![a-z])", re.IGNORECASE)
_PART_IN_NAME = re.compile(r"(?<![a-z])(train|valid|test)", re.IGNORECASE)
_NAME = re.compile(
    r"(split=)?(?P<part>train|valid|validation|val|dev|test|facts)(?P<false>([_-]\w+)?[_-]neg[^.]*)?"
    r"(?P<shard>-\d+-of-\d+[\w-]*)?(\.(txt|tsv|csv|db|parquet|xlsx|nt|ttl))?(\.gz)?"
)
_NO_DATA = re.compile(
    r"(readme|licen[cs]e|copying|notice|citation|changelog|makefile|thumbs\.db|~\$).*|(.*[_.-])?rules?([_.-].*)?"
    r"|(consequences|near_misses)\.txt(\.gz)?|_success|_(common_)?metadata|_(started|committed)_\d+"
    r"|.*\.(lp|owl|md|rst|pdf|html|png|svg|py|ipynb|sh|log|toml|ya?ml|ini|lock|tar\.gz)"
)
_ID_MAP = re.compile(r"(entity|relation)(2|_to_)id\..*|(entities|relations)\.dict|(entity|relation)_ids\..*")


@dataclass(frozen=True)
class Source:
    file: Path
    part: str
    """`train`, `valid`, `test`, or `facts` where the name gives no part."""
    label: bool = True
    """Of the rows that have none."""


def sources_in(folder: Path) -> list[Source]:
    entries = _entries(folder)
    named = _named(entries)
    openke = [Source(file, match[1].lower()) for file in entries if (match := OPENKE_FILE.fullmatch(file.name))]
    if any(source.part != "facts" and (source.label or not openke) for source in named):
        return named
    published = [file for file in entries if file.suffix.lower() in (".db", ".mat") and _is_data_file(file)]
    unsplit = {*named, *map(_source, published)}
    if not openke and not any(source.label for source in unsplit):
        unsplit |= set(map(_source, parquet_parts(folder)))
    if found := openke or sorted(unsplit, key=lambda source: _natural_order(source.file)):
        return found
    message = f"{folder}: found no train, valid and test files, no facts.tsv, and no Parquet, .db or .mat files."
    if others := _data_files(folder):
        message += f" To read one file, give its path, such as {others[0]}."
    elif subfolders := _subfolders(folder):
        message += f" To read a subfolder, give its path, such as {subfolders[0]}."
    else:
        message += " Give the file or the folder that holds the facts."
    raise UserError(message)


def is_part_file(name: str) -> bool:
    """Whether a file of this name is read as a part of its folder's split."""
    return bool(_NAME.fullmatch(name.lower()))


def _source(file: Path, part: str = "facts", label: bool = True) -> Source:
    """A matrix holds labels of its own, whatever its name."""
    return Source(file, part, label and (file.suffix.lower() == ".mat" or not _FALSE_NAME.search(file.name)))


def _named(entries: list[Path]) -> list[Source]:
    """Where text and another format have one name, the text is read."""
    matches = {entry: match for entry in entries if (match := _NAME.fullmatch(entry.name.lower()))}
    texts = [entry for entry in matches if entry.is_file() and plain_suffix(entry) in _TEXT_SUFFIXES]
    text_stems = {entry.name.lower().partition(".")[0] for entry in texts}
    sources: list[Source] = []
    whole: dict[str, Path] = {}
    for entry, match in matches.items():
        files = parquet_parts(entry) if entry.is_dir() else [entry]
        if not files or (entry not in texts and entry.name.lower().partition(".")[0] in text_stems):
            continue
        part = match["part"] if match["part"] in ("train", "test", "facts") else "valid"
        if part != "facts" and not (match["false"] or match["shard"]) and whole.setdefault(part, entry) != entry:
            raise UserError(f"{entry.parent}: {whole[part].name} and {entry.name} both hold {part} facts. Keep one.")
        sources += [_source(file, part, not match["false"]) for file in files]
    return sources


def parquet_parts(folder: Path) -> list[Path]:
    """As Spark and Dask write one table, perhaps in partitions such as `relation=knows/`."""
    if (folder / "_delta_log").is_dir():
        raise UserError(f"{folder}: the files of a Delta table also hold deleted rows. Export it as plain Parquet.")
    parts = []
    for entry in _entries(folder):
        if entry.is_dir() and "=" in entry.name:
            parts += parquet_parts(entry)
        elif entry.is_file() and entry.suffix.lower() == ".parquet":
            parts.append(entry)
    return parts


def pooling_notes(sources: Sequence[Source]) -> list[str]:
    """What was made of the names that are not the usual ones."""
    unusual = [source for source in sources if not _NAME.fullmatch(source.file.name.lower())]
    false = [source.file.name for source in unusual if _FALSE_NAME.search(source.file.name) and not source.label]
    pooled = [source.file.name for source in unusual if source.part == "facts"]
    notes = []
    if false:
        notes.append(f'Read as false facts, because of the "neg" in the file name: {some(false, MOST_NAMED)}.')
    if len({match[1].lower() for match in map(_PART_IN_NAME.search, pooled) if match}) > 1:
        mend = "To keep their split, name them train, valid and test."
        notes.append(f"Read together, unsplit: {some(pooled, MOST_NAMED)}. {mend}")
    return notes


def unread_notes(folder: Path, read: Collection[Path]) -> list[str]:
    unread = sorted(set(_data_files(folder)) - set(read), key=_natural_order)
    maps = [file.name for file in unread if _ID_MAP.fullmatch(file.name.lower())]
    others = [file.relative_to(folder).as_posix() for file in unread if file.name not in maps]
    notes = []
    if others:
        notes.append(f"Files that are not read: {', '.join(others)}.")
    if subfolders := [f"{subfolder.name}/" for subfolder in _subfolders(folder)]:
        notes.append(f"Subfolders with data files that are not read: {some(subfolders, MOST_NAMED)}.")
    if maps:
        notes.append(f"Id maps that are not read: {', '.join(maps)}.")
    return notes


def _data_files(folder: Path) -> list[Path]:
    """Also those in a subfolder that is named like a part, a partition or a table."""
    files = []
    for entry in _entries(folder):
        if _is_data_file(entry):
            files.append(entry)
        elif entry.is_dir() and _is_table(entry):
            files += _data_files(entry)
    return files


def _is_data_file(entry: Path) -> bool:
    return not entry.is_dir() and not _NO_DATA.fullmatch(entry.name.lower())


def _is_table(folder: Path) -> bool:
    return bool(_NAME.fullmatch(folder.name.lower())) or "=" in folder.name or folder.suffix in (".parquet", ".csv")


def _subfolders(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if entry.is_dir() and not _is_table(entry) and _has_data(entry)]


def _has_data(folder: Path, levels: int = 2) -> bool:
    """At a glance, since the tree may be huge. A run or a model is no data."""
    try:
        if any((folder / name).exists() for name in RESULT_FILES):
            return False
        with os.scandir(folder) as listing:
            entries = [Path(entry) for entry in islice(listing, _MOST_LOOKED_AT) if not entry.name.startswith(".")]
        if any(plain_suffix(entry) in _DATA_SUFFIXES and _is_data_file(entry) for entry in entries):
            return True
        return levels > 1 and any(_has_data(entry, levels - 1) for entry in entries if entry.is_dir())
    except OSError:
        return False


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted((entry for entry in folder.iterdir() if not entry.name.startswith(".")), key=_natural_order)
    except OSError as error:
        raise UserError(f"{folder}: cannot be read: {error.strerror}.") from error


def _natural_order(path: Path) -> str:
    """Puts family_10 after family_9, since the family split holds out the last one."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path))
