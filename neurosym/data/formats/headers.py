"""The usual names of columns, and how a header is told from a fact."""

import re
from collections.abc import Sequence

import pandas as pd

from neurosym.data.facts import COLUMNS
from neurosym.errors import UserError

ROLE_NAMES = (
    {"subject", "head", "head_label", "source", "src", "from", ":start_id", "_start", "s", "h"},
    {"relation", "relation_label", "relationship", "predicate", "property", "type", "edge_type", "metaedge", "rel"}
    | {":type", "_type", "r", "p"},
    {"object", "tail", "tail_label", "target", "dst", "to", ":end_id", "_end", "o", "t"},
)
_NEO4J = re.compile(r".*(:start_id|:end_id|:type)(\(.*\))?")  # as in personId:START_ID(Person)
_CYPHER_TYPE = re.compile(r"type\((\w+)\)")
_LONG_NAMES = "|".join(name for names in ROLE_NAMES for name in names if len(name) > 2)
_COLUMN_WORD = re.compile(rf"({_LONG_NAMES}|entity|node|col|column)[ _]?(\d|name)?|\w+\.(id|name)|\w+[ _]id")
_MOST_TITLE_ROWS = 2  # with as many cells as a fact
_RARE = 0.2


def plain_names(cells: Sequence[str]) -> list[str]:
    """In lower case, without what Neo4j and pandas add. The ends of Cypher's `type(r)` are named for their order."""
    names = [re.sub(r"^unnamed: \d+$", "", cell.lower()) for cell in cells]
    names = [match[1] if (match := _NEO4J.fullmatch(name)) else name for name in names]
    for position, name in enumerate(names):
        if match := _CYPHER_TYPE.fullmatch(name):
            ends = [i for i, end in enumerate(names) if end not in ("", name) and not end.startswith(f"{match[1]}.")]
            roles = {position: ":type"}
            if len(ends) == 2 and not any(names[end] in ROLE_NAMES[0] | ROLE_NAMES[2] for end in ends):
                roles |= {ends[0]: ":start_id", ends[1]: ":end_id"}
            return [roles.get(i, other) for i, other in enumerate(names)]
    return names


def role_positions(names: Sequence[str]) -> list[int]:
    """Where plain names put the subject, relation and object; empty unless they name all three."""
    positions = []
    for role, synonyms in zip(COLUMNS, ROLE_NAMES, strict=True):
        found = [i for i, name in enumerate(names) if name in synonyms]
        if not found:
            return []
        positions.append(names.index(role) if role in names else found[0])
    return positions


def is_wide(cells: list[str]) -> bool:
    return len(cells) - cells.count("") >= 3


def header_row(rows: list[list[str]]) -> int | None:
    """The row near the top that has the usual names, unless the other rows use them as labels."""
    wide = [number for number, cells in enumerate(rows) if is_wide(cells)]
    for number in wide[: _MOST_TITLE_ROWS + 1]:
        cells = rows[number]
        if positions := role_positions(plain_names(cells)):
            subject, relation, object_ = (cells[position] for position in positions)
            labels = {cell for row in rows if row != cells for cell in row}
            if len(subject + relation + object_) == 3:  # single letters are also the labels of small examples
                is_fact = relation in labels or number != wide[0]
            else:
                is_fact = relation in labels and (subject in labels or object_ in labels)
            return None if is_fact else number
    return None


def check_first_rows(frames: Sequence[pd.DataFrame]) -> None:
    """Refuse a first row that may be a header under other names. `frames` are all the files of the data."""
    for frame in frames:
        if "question" in frame.attrs and _may_be_header(frame[COLUMNS].iloc[0].tolist(), frames):
            raise UserError(frame.attrs["question"])


def _may_be_header(row: list[str], frames: Sequence[pd.DataFrame]) -> bool:
    """No later row has its relation, and it either reads like names of columns or is unusually unlike the rest."""
    if sum(int((frame["relation"].iloc[1:] == row[1]).sum()) for frame in frames):
        return False
    if row[1].lower() in ("relation", "predicate") or sorted(row) == ["0", "1", "2"]:  # pandas numbers its columns
        return True
    facts = pd.concat([frame[COLUMNS] for frame in frames], ignore_index=True)
    shared = facts.isin(row)
    is_copy = shared.all(axis=1) & (facts["relation"] == row[1]) & (facts["subject"] == row[0])  # one for each file
    if is_copy.all() or shared[~is_copy].any(axis=None):
        return False
    if any(_COLUMN_WORD.fullmatch(cell.lower()) for cell in row):
        return True
    others = facts[~is_copy]
    is_lone = ~others.stack().duplicated(keep=False).to_numpy().reshape(-1, 3).any(axis=1)
    return bool(1 + is_lone.sum() <= _RARE * (1 + len(others)))
