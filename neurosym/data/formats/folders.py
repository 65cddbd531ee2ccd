"""Which files of a folder hold which facts, by their names."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from neurosym.data.formats.openke import OPENKE_FILE
from neurosym.errors import UserError
from neurosym.texts import plain_suffix

_TEXT_SUFFIXES = ("", ".txt", ".tsv", ".csv", ".db")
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
    published = [
        Source(file, "facts", "_neg" not in file.name.lower())
        for file in entries
        if file.is_file() and file.suffix.lower() in (".db", ".mat") and file.name.lower() != "thumbs.db"
    ]
    unsplit = sorted({*named, *published}, key=lambda source: _natural_order(source.file))
    if found := openke or unsplit or [Source(file, "facts") for file in parquet_parts(folder)]:
        return found
    message = f"{folder}: found no train, valid and test files, no facts.tsv, and no Parquet, .db or .mat files."
    if others := _data_files(folder):
        message += f" To read one file, give its path, such as {others[0]}."
    raise UserError(message)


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
        sources += [Source(file, part, not match["false"]) for file in files]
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


def unread_notes(folder: Path, read: Collection[Path]) -> list[str]:
    unread = sorted(set(_data_files(folder)) - set(read), key=_natural_order)
    maps = [file.name for file in unread if _ID_MAP.fullmatch(file.name.lower())]
    others = [file.relative_to(folder).as_posix() for file in unread if file.name not in maps]
    notes = []
    if others:
        notes.append(f"Files that are not read: {', '.join(others)}.")
    if maps:
        notes.append(f"Id maps that are not read: {', '.join(maps)}.")
    return notes


def _data_files(folder: Path) -> list[Path]:
    """Also those in a subfolder that is named like a part, a partition or a table."""
    files = []
    for entry in _entries(folder):
        name = entry.name.lower()
        if not entry.is_dir():
            if not _NO_DATA.fullmatch(name):
                files.append(entry)
        elif _NAME.fullmatch(name) or "=" in name or entry.suffix in (".parquet", ".csv"):
            files += _data_files(entry)
    return files


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted((entry for entry in folder.iterdir() if not entry.name.startswith(".")), key=_natural_order)
    except OSError as error:
        raise UserError(f"{folder}: cannot be read: {error.strerror}.") from error


def _natural_order(path: Path) -> str:
    """Puts family_10 after family_9, since the family split holds out the last one."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path))
