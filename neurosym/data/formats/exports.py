"""The edge tables that graph tools export, whose further columns describe an edge."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from neurosym.data.formats.sheet import SAMPLE_ROWS, Sheet

_ID_SPACE = re.compile(r":(?:start|end)_id\((.+)\)$", re.IGNORECASE)
_KGX_COLUMNS = {"negated", "relation", "category", "provided_by", "knowledge_level", "agent_type"}


def export_positions(names: list[str], rows: Sheet) -> list[int]:
    """Of the subject, relation and object in a table of Neo4j, APOC, KGX or Gephi; empty for any other."""
    layouts = [(":start_id", ":type", ":end_id"), ("_start", "_type", "_end")]
    if any(name in _KGX_COLUMNS or name.endswith("knowledge_source") for name in names):
        layouts.append(("subject", "predicate", "object"))
    if direction_position(names, rows) is not None:
        layouts += [("source", name, "target") for name in ("relation", "relationship", "predicate", "kind", "label")]
    for layout in layouts:
        if set(layout) <= set(names):
            return [names.index(name) for name in layout]
    return []


def direction_position(names: list[str], rows: Sheet) -> int | None:
    """Gephi's Type is no relation: it says whether an edge has a direction."""
    if "type" not in names:
        return None
    values = {cell.lower() for cell in rows[:SAMPLE_ROWS].column(names.index("type")).to_pylist()} - {""}
    is_direction = "undirected" in values or (values and values <= {"directed", "mixed", "mutual"})
    return names.index("type") if is_direction else None


def with_undirected(facts: pd.DataFrame, rows: Sheet, position: int) -> pd.DataFrame:
    """An undirected edge gives a fact in each direction."""
    directions = pc.utf8_lower(rows.column(position)).to_pandas()
    for row in np.flatnonzero(~directions.isin(["directed", "undirected", ""]))[:1]:
        cause = f'the Type "{rows.row(row)[position]}" does not say whether this edge goes both ways.'
        raise rows.fault(row, f"{cause} Write Directed or Undirected.")
    turned = facts[(directions == "undirected") & (facts["subject"] != facts["object"])]
    return pd.concat([facts, turned.rename(columns={"subject": "object", "object": "subject"})], ignore_index=True)


def id_space(header: str) -> str:
    """`Person` for Neo4j's `:START_ID(Person)`. An id is unique only within its space."""
    return match[1] if (match := _ID_SPACE.search(header)) else ""


def separate_id_spaces(frames: Sequence[pd.DataFrame]) -> None:
    """If two spaces share an id, put its space before every id. `frames` are all the files of the data."""
    ends = [(frame, end, space) for frame in frames for end, space in frame.attrs.get("spaces", {}).items()]
    if len({space for _, _, space in ends}) < 2:
        return
    ids = pd.concat([pd.DataFrame({"id": frame[end].unique(), "space": space}) for frame, end, space in ends])
    if ids.drop_duplicates()["id"].is_unique:
        return
    for frame, end, space in ends:
        if space and len(frame):
            frame[end] = f"{space}:" + frame[end]
            example = frame[end].iloc[0]
    note = f'Some ids occur in several id spaces, so each id now starts with its space, as in "{example}".'
    frames[0].attrs.setdefault("notes", []).append(note)
