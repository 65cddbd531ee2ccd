"""Read the worker's lines back into facts."""

import csv
import io
import re

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS, Facts, Ids, Triples, Vocabulary
from neurosym.errors import UserError
from neurosym.logic.terms import readable, to_label

_OTHER_LINES = re.compile(r"\n_(?:witness|conflict),[^\n]*")


def rows(answer: str, name: str) -> list[list[str]]:
    """The arguments of each atom called `name`."""
    found = re.findall(rf"\n{name},([^\n]*)", answer)
    return [_nested_arguments(line) if "(" in line else line.split(",") for line in found]


def _nested_arguments(line: str) -> list[str]:
    arguments: list[str] = []
    for piece in line.split(","):
        if arguments and arguments[-1].count("(") > arguments[-1].count(")"):
            arguments[-1] += "," + piece
        else:
            arguments.append(piece)
    return arguments


def answered_facts(answer: str, vocabulary: Vocabulary) -> Facts:
    """The true and false facts, over `vocabulary` together with any label that the rules introduce."""
    names, triples = _tagged_triples(_OTHER_LINES.sub("", answer), vocabulary)
    return Facts(triples.vocabulary, triples.ids, (names == "fact").to_numpy())


def numbered_facts(answer: str, vocabulary: Vocabulary) -> tuple[Ids, Triples]:
    """The numbers and triples of an answer that shows only `_numbered/4`."""
    numbers, triples = _tagged_triples(answer.replace("\n_numbered,", "\n"), vocabulary)
    return np.asarray(numbers.astype(np.int64), dtype=np.int64), triples


def _tagged_triples(text: str, vocabulary: Vocabulary) -> tuple[pd.Series, Triples]:
    if (compound := text.find("(")) >= 0:
        terms = text[text.rfind("\n", 0, compound) : text.find("\n", compound)].partition(",")[2]
        raise UserError(f"the rules derive fact({readable(terms)}), but a fact holds only labels and numbers.")
    table = pd.read_csv(
        io.BytesIO(text.encode()),
        names=["name", *COLUMNS],
        dtype="category",
        quoting=csv.QUOTE_NONE,
        na_filter=False,
        low_memory=False,
    )
    labels = [[to_label(str(term)) for term in table[name].cat.categories.tolist()] for name in COLUMNS]
    whole = vocabulary.including(labels[0] + labels[2], labels[1])
    columns = zip(whole.axes, labels, COLUMNS, strict=True)
    ids = [axis.get_indexer(pd.Index(names, dtype=object))[table[name].cat.codes] for axis, names, name in columns]
    return table["name"], Triples(whole, np.stack(ids, axis=1).astype(np.int64))
