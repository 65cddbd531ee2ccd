"""Facts from graphs: RDF files, and networkx in Python."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.data.facts import COLUMNS
from neurosym.errors import Place, UserError, count, missing_extra
from neurosym.texts import plain_suffix, read_text

RDF_SUFFIXES = (".nt", ".ttl")
_RELATION_ATTRIBUTES = ("predicate", "type", "property", "rel", "edge_type", "relation_label")
_TRUTH_ATTRIBUTES = ("label", "truth", "is_true", "sign")
# Not the file's address, which would differ between train and test. It is deep, so that each ../ leaves a trace.
_FOLDER, _DEPTH = "%00/", 32
_BASE = f"relative:/{_FOLDER * _DEPTH}%01"
_RESOLVED = re.compile(rf"relative:/((?:{_FOLDER})*)(.*)", re.DOTALL)
_BACKSLASHED = re.compile(r'<[^<>"\s\\]*+\\[^<>"\s]*+>')  # even the lenient parser stops at such an IRI
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_UNNAMED = re.compile(r"[0-9a-f]{24,32}")  # the parser makes up a random name for a node written as []


def read_rdf(path: Path, label: bool = True) -> pd.DataFrame:
    """IRIs stay as written, even relative or invalid ones. A statement about a literal is no fact."""
    try:
        import pyoxigraph as rdf
    except ImportError:
        raise missing_extra(f"{path}: reading RDF", "rdf") from None
    text = read_text(path)
    blanks: dict[str, str] = {}
    rows, skipped = [], 0

    def name(node: Any) -> str:
        if type(node) is rdf.NamedNode:
            return _as_written(node.value) or path.name  # <> is the file
        made_up = _UNNAMED.fullmatch(node.value) and node.value not in named
        return blanks.setdefault(node.value, f"_:{path.name}#{len(blanks) + 1}") if made_up else f"_:{node.value}"

    named, is_turtle = set(re.findall(r"_:([0-9a-f]{24,32})", text)), plain_suffix(path) == ".ttl"
    syntax = rdf.RdfFormat.TURTLE if is_turtle else rdf.RdfFormat.N_TRIPLES
    escaped = _BACKSLASHED.sub(lambda iri: re.sub(r"\\(?![uU][0-9A-Fa-f]{4})", r"\\u005C", iri[0]), text)
    try:
        for statement in rdf.parse(escaped, syntax, base_iri=_BASE, lenient=True):
            if type(object_ := statement.object) in (rdf.NamedNode, rdf.BlankNode):
                rows.append((name(statement.subject), name(statement.predicate), name(object_)))
            else:
                skipped += 1
    except SyntaxError as error:
        line = min(error.lineno or 1, text.count("\n") + 1)
        message = f"not valid {'Turtle' if is_turtle else 'N-Triples'}: {error.msg.partition(': ')[2] or error.msg}."
        raise UserError(message, Place(str(path), line, text.split("\n", line)[line - 1])) from error
    facts = pd.DataFrame(rows, columns=COLUMNS, dtype=str).assign(label=label)
    facts.attrs["notes"] = notes = []
    if skipped:
        notes.append(f"{path.name}: skipped {count(skipped, 'statement')} whose object is a literal.")
    if invalid := [label for label in pd.unique(facts[COLUMNS].to_numpy().ravel()) if not _is_valid(label)]:
        notes.append(f"{path.name}: kept {count(len(invalid), 'invalid IRI')} as written, such as <{invalid[0]}>.")
    return facts


def _as_written(iri: str) -> str:
    """Relative again, in its shortest form, if it was resolved against the base."""
    if iri.startswith(_BASE):
        return iri.removeprefix(_BASE)
    if not (match := _RESOLVED.match(iri)):
        return iri
    if not match[1]:
        return f"/{match[2]}"
    path = "../" * (_DEPTH - match[1].count("/")) + match[2]
    return f"./{path}" if path[:1] in ("", "#", "?") else path


def _is_valid(label: str) -> bool:
    from pyoxigraph import NamedNode

    try:
        NamedNode(label if _SCHEME.match(label) else f"file:///{label}")
    except ValueError:
        return label.startswith("_:")
    return True


def edge_frame(graph: Any) -> pd.DataFrame:
    """An undirected edge goes both ways."""
    if len(set(map(str, graph))) < len(graph):
        raise UserError("two nodes of the graph have the same text, such as 1 and '1'. Rename one of them.")
    rows = []
    for subject, object_, *key, values in graph.edges(data=True, **({"keys": True} if graph.is_multigraph() else {})):
        named = {str(name).lower(): value for name, value in values.items()}
        attributes = ["relation"] if "relation" in named else _RELATION_ATTRIBUTES
        relations = [named[name] for name in attributes if name in named]
        relations = relations or [each for each in key if isinstance(each, str)]
        relations = relations or ([named.pop("label")] if isinstance(named.get("label"), str) else [])
        if len(relations) != 1:
            problem = "may name two relations" if relations else "names no relation"
            raise UserError(f'the edge from {subject} to {object_} {problem}. Give it an attribute "relation".')
        label = next((named[name] for name in _TRUTH_ATTRIBUTES if name in named), True)
        rows.append((subject, relations[0], object_, label))
        if not graph.is_directed() and subject != object_:
            rows.append((object_, relations[0], subject, label))
    return pd.DataFrame(rows, columns=[*COLUMNS, "label"], dtype=object)
