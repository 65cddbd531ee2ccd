"""The edge tables that graph tools export, whose further columns describe an edge."""

from neurosym.data.formats.sheet import SAMPLE_ROWS, Sheet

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
    return names.index("type") if values and values <= {"directed", "undirected"} else None
