"""An ontology as the RDF triples of its axioms. The parsers get only text, so no import is ever fetched.

RDF is the common form because OWL libraries drop in silence what they cannot place, such as an axiom on an undeclared
property. Here every axiom is either used or counted.
"""

import re
from collections.abc import Iterable
from itertools import combinations
from typing import Any, Literal
from xml.etree import ElementTree

from neurosym.errors import Place, UserError, missing_extra

OWL = "http://www.w3.org/2002/07/owl#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SWRL = "http://www.w3.org/2003/11/swrl#"
OBO = "http://purl.obolibrary.org/obo/"
OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
TYPE = f"{RDF}type"

Triple = tuple[str, str, str]
"""An IRI has no angle brackets. A blank node starts with `_:`, and a literal is its value after a double quote."""

_STANDARD_PREFIXES = (  # functional syntax needs no declaration of these
    f"Prefix(owl:=<{OWL}>) Prefix(rdf:=<{RDF}>) Prefix(rdfs:=<{RDFS}>) Prefix(xsd:=<{XSD}>) "
)
_XML_ROOT = re.compile(r"<(?:[\w.-]+:)?([\w.-]+)\s[^<>]*?xmlns")
_XML = re.compile(r"\s*<(\?xml|!|rdf:RDF|[\w:.-]+\s[^<>]*?xmlns)")
_FUNCTIONAL = re.compile(r"(\s|#.*\n)*+(Prefix|Ontology)\s*\(")
_MANCHESTER = re.compile(r"(\s|#.*\n)*+(Prefix|Ontology):\s")


def owl_triples(text: str, file: str) -> tuple[list[Triple], dict[str, str]]:
    """With the prefixes that the file declares. `.owl` is the suffix of every syntax, so the content tells."""
    if _XML.match(text):
        text = re.sub(r"^\s*<\?xml.*?\?>", "", text)  # its encoding no longer holds
        root = _XML_ROOT.search(text)
        if root and root[1] == "Ontology":
            return _converted(_without_entities(text, file), file, "owx", "OWL/XML")
        return _rdf(text, file, "RDF/XML")
    if _FUNCTIONAL.match(text):
        return _converted(text, file, "ofn", "OWL functional syntax")
    if _MANCHESTER.match(text):
        raise UserError(f"{file}: Manchester syntax is not read. Save the ontology as RDF/XML, OWL/XML or Turtle.")
    return _rdf(text, file, "Turtle")


def invalid(syntax: str, cause: str, text: str, file: str, line: int | None) -> UserError:
    message = f"not valid {syntax}: {cause.rstrip('.')}."
    if line is None:
        return UserError(f"{file}: {message}")
    lines = text.split("\n")
    line = min(line, len(lines))
    return UserError(message, Place(file, line, lines[line - 1]))


def _without_entities(text: str, file: str) -> str:
    """Protégé abbreviates IRIs with entities, which the OWL parser does not know. expat opens no external one."""
    try:
        return ElementTree.canonicalize(text)
    except ElementTree.ParseError as error:
        raise invalid("OWL/XML", str(error).partition(":")[0], text, file, error.position[0]) from None


def _converted(text: str, file: str, form: Literal["owx", "ofn"], syntax: str) -> tuple[list[Triple], dict[str, str]]:
    try:
        from pyhornedowl import open_ontology_from_string
        from pyhornedowl.model import DisjointClasses
    except ImportError:
        raise missing_extra(f"{file}: reading {syntax}", "rdf") from None
    try:
        ontology = open_ontology_from_string(_STANDARD_PREFIXES + text if form == "ofn" else text, form)
        for axiom in (each.component for each in ontology.get_axioms()):
            # Of three or more disjoint classes, the writer would keep only the pairs with the first.
            if isinstance(axiom, DisjointClasses) and len(axiom.first) > 2:
                for pair in combinations(axiom.first, 2):
                    ontology.add_axiom(DisjointClasses(list(pair)))
        as_rdf = ontology.save_to_string("rdf")
    except ValueError as error:
        if position := re.search(r"line_col: \w+\(\((\d+)", str(error)):
            raise invalid(syntax, "check the names and brackets here", text, file, int(position[1])) from None
        cause = re.search(r'"(.+)"', str(error))
        raise invalid(syntax, cause[1] if cause else str(error), text, file, None) from None
    return _rdf(as_rdf, file, "RDF/XML")[0], dict(ontology.prefix_mapping)


def _rdf(text: str, file: str, syntax: str) -> tuple[list[Triple], dict[str, str]]:
    try:
        import pyoxigraph as rdf
    except ImportError:
        raise missing_extra(f"{file}: reading OWL", "rdf") from None

    def node(term: Any) -> str:
        if type(term) is rdf.Literal:
            return f'"{term.value}'
        return term.value if type(term) is rdf.NamedNode else str(term)

    form = rdf.RdfFormat.TURTLE if syntax == "Turtle" else rdf.RdfFormat.RDF_XML
    parser = rdf.parse(text, form, base_iri="http://ontology/", lenient=True)
    try:
        quads = _english_first(parser)
    except SyntaxError as error:
        raise invalid(syntax, error.msg, text, file, error.lineno) from None
    return [(node(quad.subject), node(quad.predicate), node(quad.object)) for quad in quads], parser.prefixes


def _english_first(quads: Iterable[Any]) -> list[Any]:
    """A term's first label is its name."""
    return sorted(quads, key=lambda quad: (getattr(quad.object, "language", None) or "en").partition("-")[0] != "en")
