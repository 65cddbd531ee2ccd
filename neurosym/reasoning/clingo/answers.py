"""Read the worker's lines back into facts."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from neurosym.data.facts import COLUMNS, Facts, Ids, Triples, Vocabulary
from neurosym.errors import UserError
from neurosym.rules.terms import readable, to_label

_OTHER_LINES = re.compile(r"\n_(?:witness|conflict),[^\n]*")


def answered_facts(answer: str, vocabulary: Vocabulary) -> Facts:
    """The true and false facts, over `vocabulary` together with any label that the rules introduce."""
    names, triples = _tagged_triples(_OTHER_LINES.sub("", answer), vocabulary)
    return Facts(triples.vocabulary, triples.ids, (names.to_pandas() == "fact").to_numpy())


def numbered_facts(answer: str, vocabulary: Vocabulary) -> tuple[Ids, Triples]:
    """The numbers and triples of an answer that shows only `_numbered/4`."""
    numbers, triples = _tagged_triples(answer.replace("\n_numbered,", "\n"), vocabulary)
    return np.asarray(numbers.cast(pa.int64()), dtype=np.int64), triples


def _tagged_triples(text: str, vocabulary: Vocabulary) -> tuple[pa.ChunkedArray, Triples]:
    if (compound := text.find("(")) >= 0:
        terms = text[text.rfind("\n", 0, compound) : text.find("\n", compound)].partition(",")[2]
        raise UserError(
            f"the rules derive fact({readable(terms)}), but a fact holds only ids and numbers. "
            "Put each id in double quotes."
        )
    names = ["tag", *COLUMNS]
    table = csv.read_csv(
        pa.BufferReader((text + "\n").encode()),
        csv.ReadOptions(column_names=names, block_size=2**24),
        csv.ParseOptions(quote_char=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    ends, entities = _encoded(table["subject"].chunks + table["object"].chunks)
    links, relations = _encoded(table["relation"].chunks)
    whole = vocabulary.including(entities, relations)
    subjects, objects = whole.entities.get_indexer(entities)[ends].reshape(2, -1)
    ids = np.stack([subjects, whole.relations.get_indexer(relations)[links], objects], axis=1)
    return table["tag"], Triples(whole, ids)


def _encoded(terms: list[pa.Array]) -> tuple[Ids, pd.Index]:
    """The distinct labels, and the position of each term among them."""
    encoded = pa.chunked_array(terms, pa.string()).combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy(), pd.Index(map(to_label, encoded.dictionary.to_pylist()), dtype=object)
