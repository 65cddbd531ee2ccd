"""Readable names for the labels of entities and relations."""

from collections.abc import Collection
from pathlib import Path

from neurosym.data.cells import split_rows
from neurosym.errors import Place, UserError
from neurosym.files import read_text


def read_names(path: Path, labels: Collection[str], kind: str = "name") -> dict[str, str]:
    """From rows of a label and its name. The separator is the one that finds the most of `labels`."""
    text = read_text(path)
    separators = "\t;, "
    firsts = [line.strip() for line in text.split("\n")]
    found = {
        mark: sum(line.partition(mark)[0].strip(' "') in labels for line in firsts if mark in line)
        for mark in separators
    }
    separator = max(found, key=found.__getitem__)
    rows = split_rows(text, separator, path)
    names: dict[str, str] = {}
    for line, (label, *rest) in rows:
        name = " ".join(rest if separator == " " else rest[:1])
        if name and names.setdefault(label, name) != name:
            raise UserError(f'"{label}" already has the {kind} "{names[label]}". Keep one.', Place(str(path), line))
    if names.keys().isdisjoint(labels):
        raise UserError(f"{path}: names no label of the data. A row is a label and then its {kind}.")
    return names
