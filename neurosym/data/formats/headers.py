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
_TYPED = re.compile(r"^(negated):(?!ignore)\w+$|^(label):(?:boolean|byte|short|int|long|float|double)$")  # by Neo4j
_CYPHER_TYPE = re.compile(r"type\((\w+)\)")
_LONG_NAMES = "|".join(name for names in ROLE_NAMES for name in names if len(name) > 2)
_COLUMN_WORD = re.compile(rf"({_LONG_NAMES}|entity|node|col|column)[ _]?(\d|name)?|\w+\.(id|name)|\w+[ _]id")
_MOST_TITLE_ROWS = 2  # with as many cells as a fact


def plain_names(cells: Sequence[str]) -> list[str]:
    """In lower case, without what Neo4j and pandas add. The ends of Cypher's `type(r)` are named for their order."""
    names = [re.sub(r"^unnamed: \d+$", "", cell.lower()) for cell in cells]
    names = [match[1] if (match := _NEO4J.fullmatch(name)) else _TYPED.sub(r"\1\2", name) for name in names]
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
    """Refuse or note a first row whose relation no other row has. `frames` are all the files of the data."""
    for frame in frames:
        if "question" not in frame.attrs:
            continue
        row = frame[COLUMNS].iloc[0].tolist()
        uses = (each.loc[each["relation"] == row[1], COLUMNS] for each in frames)
        if any((facts != row).any(axis=None) for facts in uses):
            continue
        if _may_be_header(row, frames):
            raise UserError(frame.attrs["question"])
        frame.attrs["notes"].append(
            f'Took the first row, "{" ".join(row)}", for a fact, although no other row has its relation. '
            "If it is a header, give its column names with --columns."
        )


def _may_be_header(row: list[str], frames: Sequence[pd.DataFrame]) -> bool:
    """A column's name may be an object in its own file, as in `d1 is_a Drug`, but is hardly ever a subject."""
    if row[1].lower() in ("relation", "predicate") or sorted(row) == ["0", "1", "2"]:  # pandas numbers its columns
        return True
    facts = pd.concat([frame[COLUMNS] for frame in frames], ignore_index=True)
    others = facts[(facts != row).any(axis=1)].drop_duplicates()
    objects_elsewhere = [frame["object"] for frame in frames if frame[COLUMNS][:1].to_numpy().tolist() != [row]]
    if others.empty or pd.concat([others["subject"], *objects_elsewhere]).isin(row).any():
        return False
    has_repeats = not (others["relation"].is_unique and others["object"].is_unique)  # either may hold the relations
    return has_repeats or any(_COLUMN_WORD.fullmatch(cell.lower()) for cell in row)
