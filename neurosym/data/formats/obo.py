"""An OBO file as the triples of its OWL form."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from neurosym.data.formats.owl import OBO, OBO_IN_OWL, OWL, RDF, RDFS, TYPE, Triple, invalid
from neurosym.errors import missing_extra

# These claim nothing. They are most of a file, and hold most of the slips that the strict parser would refuse.
_REMARK = re.compile(
    r"^(def|comment|(\w+_)?synonym|synonymtypedef|subset|subsetdef|property_value|created_by|creation_date|date|remark"
    r"|(default-)?namespace|namespace-id-rule|format-version|data-version|saved-by|auto-generated-by|consider"
    r"|replaced_by|is_anonymous|builtin|is_cyclic|expand_\w+_to):.*"
    r"|^xref:(?! *[\w.-]+:[\w.-]+ *($|[\"{!])).*",  # one that is no short form, such as a title
    re.MULTILINE,
)
# These qualifiers change what a clause claims, and the parser does not pass them on.
_QUALIFIED = re.compile(
    r"^(is_a|relationship):[^!\n]*\{.*\b(gci_relation|all_only|cardinality|maxCardinality)\s*=.*", re.MULTILINE
)
_FRAMES = {"TermFrame": "Class", "TypedefFrame": "ObjectProperty", "InstanceFrame": "NamedIndividual"}
_FLAGS = {
    "is_symmetric": "SymmetricProperty",
    "is_asymmetric": "AsymmetricProperty",
    "is_anti_symmetric": "AntisymmetricProperty",
    "is_transitive": "TransitiveProperty",
    "is_reflexive": "ReflexiveProperty",
    "is_functional": "FunctionalProperty",
    "is_inverse_functional": "InverseFunctionalProperty",
    "is_metadata_tag": "AnnotationProperty",
    "is_class_level": "AnnotationProperty",
}
_LINKS = {
    ("Class", "is_a"): f"{RDFS}subClassOf",
    ("Class", "disjoint_from"): f"{OWL}disjointWith",
    ("Class", "equivalent_to"): f"{OWL}equivalentClass",
    ("ObjectProperty", "is_a"): f"{RDFS}subPropertyOf",
    ("ObjectProperty", "disjoint_from"): f"{OWL}propertyDisjointWith",
    ("ObjectProperty", "equivalent_to"): f"{OWL}equivalentProperty",
    ("ObjectProperty", "inverse_of"): f"{OWL}inverseOf",
    ("ObjectProperty", "domain"): f"{RDFS}domain",
    ("ObjectProperty", "range"): f"{RDFS}range",
    ("NamedIndividual", "instance_of"): TYPE,
}


def obo_triples(text: str, file: str) -> list[Triple]:
    try:
        import fastobo
    except ImportError:
        raise missing_extra(f"{file}: reading OBO", "rdf") from None
    claims, qualified = _QUALIFIED.subn("", _REMARK.sub("", text))
    try:
        document = fastobo.loads(claims + "\n", threads=1)
    except SyntaxError as error:
        raise invalid("OBO", "expected a line such as `is_a: GO:0005575`", text, file, error.lineno) from None
    header = [(clause.raw_tag(), clause.raw_value()) for clause in document.header]
    spaces = dict(value.split()[:2] for tag, value in header if tag == "idspace")
    triples = [("_:header", f"{OWL}imports", value) for tag, value in header if tag == "import"]
    macros = [value for tag, value in header if tag.startswith("treat-xrefs") or tag == "owl-axioms"]
    triples += [(OBO, f"{OWL}header macros", f'"{value}') for value in macros]
    triples += [(OBO, f"{OWL}qualified clauses", f'"{number}') for number in range(qualified)]
    frames = _Frames(spaces)
    return triples + [triple for frame in document for triple in frames.triples(frame)] + frames.ids()


class _Frames:
    def __init__(self, spaces: dict[str, str]) -> None:
        self.spaces = spaces
        self.blanks = (f"_:{number}" for number in count())
        self.iris: dict[str, str] = {}

    def iri(self, identifier: object) -> str:
        if (written := str(identifier)) not in self.iris:
            prefix, colon, local = written.partition(":")
            if local.startswith("//"):
                self.iris[written] = written
            elif colon:
                self.iris[written] = self.spaces.get(prefix, f"{OBO}{prefix}_") + local
            else:
                self.iris[written] = f"{OBO}local#{written}"
        return self.iris[written]

    def ids(self) -> list[Triple]:
        return [(iri, f"{OBO_IN_OWL}id", f'"{written}') for written, iri in self.iris.items()]

    def triples(self, frame: Any) -> Iterator[Triple]:
        node, kind = self.iri(frame.id), _FRAMES[type(frame).__name__]
        yield node, TYPE, OWL + kind
        for clause in frame:
            yield from self._clause(node, kind, clause)

    def _clause(self, node: str, kind: str, clause: Any) -> Iterator[Triple]:
        tag = clause.raw_tag()
        if tag == "name":
            yield node, f"{RDFS}label", f'"{clause.name.strip()}'
        elif tag in ("xref", "alt_id"):
            yield node, f"{OBO_IN_OWL}hasDbXref", f'"{clause.xref.id if tag == "xref" else clause.alt_id}'
        elif tag == "is_obsolete":
            yield node, f"{OWL}deprecated", f'"{clause.raw_value()}'
        elif tag in _FLAGS:
            if clause.raw_value() == "true":
                yield node, TYPE, OWL + _FLAGS[tag]
        elif (kind, tag) in _LINKS:
            yield node, _LINKS[kind, tag], self.iri(clause.raw_value())
        elif tag == "relationship" and kind == "Class":
            yield node, f"{RDFS}subClassOf", (restriction := next(self.blanks))
            yield restriction, f"{OWL}onProperty", self.iri(clause.typedef)
            yield restriction, f"{OWL}someValuesFrom", self.iri(clause.term)
        elif tag == "relationship" and kind == "NamedIndividual":
            link, target = map(self.iri, clause.raw_value().split())
            yield node, link, target
        elif tag == "transitive_over":
            yield from self._chain(node, node, self.iri(clause.typedef))
        elif tag in ("holds_over_chain", "equivalent_to_chain"):
            yield from self._chain(node, *map(self.iri, clause.raw_value().split()))
        elif tag in ("intersection_of", "union_of"):  # all such lines of a frame are one axiom
            yield node, f"{OWL}equivalentClass", f"_:{tag}"
        elif tag != "relationship":  # between relations, it is a remark
            yield node, OWL + tag, f'"{clause.raw_value()}'

    def _chain(self, node: str, *links: str) -> Iterator[Triple]:
        yield node, f"{OWL}propertyChainAxiom", (cell := next(self.blanks))
        for link in links:
            yield cell, f"{RDF}first", link
            yield cell, f"{RDF}rest", (cell := next(self.blanks))
