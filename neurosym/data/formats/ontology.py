"""An ontology: its axioms, what its terms are called, and the facts that it states."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations
from pathlib import Path

from neurosym.data.formats.obo import obo_triples
from neurosym.data.formats.owl import OBO, OBO_IN_OWL, OWL, RDF, RDFS, SWRL, TYPE, XSD, Triple, owl_triples
from neurosym.errors import UserError, count
from neurosym.texts import plain_suffix, read_text

ONTOLOGY_SUFFIXES = (".obo", ".owl", ".owx", ".ofn", ".omn", ".rdf")
IS_A, DISJOINT_FROM = "is_a", "disjoint_from"
BUILT_IN = (OWL, RDFS, RDF, SWRL, XSD)

_OBO_IRI = re.compile(rf"{re.escape(OBO)}([A-Za-z][A-Za-z0-9]*)_([^/#]+)")
# An axiom of several triples is known by its type, and counts once.
_COMPOUNDS = {
    f"{OWL}AllDisjointProperties": "disjoint properties",
    f"{OWL}NegativePropertyAssertion": "individuals",
    f"{OWL}AllDifferent": "individuals",
    f"{OWL}AllDisjointClasses": "disjoint classes",
    f"{SWRL}Imp": "SWRL rules",
}
_KINDS = {
    f"{RDFS}domain": "domains",
    f"{RDFS}range": "ranges",
    f"{RDFS}subClassOf": "subclasses",
    f"{RDFS}subPropertyOf": "sub-properties",
    f"{OWL}imports": "imports",
    f"{OWL}hasKey": "keys",
    f"{OWL}inverseOf": "inverses",
    f"{OWL}propertyDisjointWith": "disjoint properties",
    f"{OWL}propertyChainAxiom": "chains",
    f"{OWL}disjointWith": "disjoint classes",
    **{f"{OWL}{name}": "class definitions" for name in ("equivalentClass", "disjointUnionOf")},
    **{f"{OWL}{name}": "individuals" for name in ("sameAs", "differentFrom")},
}
_TERMS = {f"{OWL}{name}" for name in ("Class", "ObjectProperty", "DatatypeProperty", "AnnotationProperty", "Ontology")}
_TERMS |= {f"{RDFS}Class", f"{RDFS}Datatype", f"{RDF}Property", f"{SWRL}Variable"}
_REMARKS = {f"{OWL}Axiom", f"{OWL}Annotation"}
_ANNOTATIONS = {f"{RDFS}{name}" for name in ("label", "comment", "seeAlso", "isDefinedBy")}
_ANNOTATIONS |= {f"{OWL}{name}" for name in ("versionInfo", "versionIRI", "priorVersion", "deprecated")}
_TOPS = {f"{OWL}topObjectProperty", f"{OWL}topDataProperty", f"{OWL}Thing"}


def local_name(name: str) -> str:
    """`hasFather` for `<http://example.com/kin#hasFather>`."""
    bare = name.removeprefix("<").removesuffix(">")
    return (re.split("[#/]", bare)[-1] or bare) if re.match(r"\w+://", bare) else bare


def is_named(node: str) -> bool:
    """Not a blank node, a literal, or a word of OWL itself."""
    return bool(node) and not node.startswith(("_:", '"', *BUILT_IN))


class Ontology:
    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.file = file
        self.prefixes: dict[str, str] = {}
        if plain_suffix(Path(file)) == ".obo":
            triples = obo_triples(text, file)
        else:
            triples, self.prefixes = owl_triples(text, file)
        self.triples = list(dict.fromkeys(triples))
        self._objects: dict[tuple[str, str], list[str]] = defaultdict(list)
        for subject, predicate, object_ in self.triples:
            self._objects[subject, predicate].append(object_)

    def value(self, node: str, predicate: str) -> str:
        return self._objects.get((node, predicate), [""])[0]

    def texts(self, node: str, predicate: str) -> list[str]:
        return [value.removeprefix('"') for value in self._objects.get((node, predicate), [])]

    def types(self, node: str) -> set[str]:
        return set(self._objects.get((node, TYPE), []))

    def members(self, node: str) -> list[str]:
        """Of an RDF list."""
        cells: dict[str, str] = {}
        while node not in cells and (first := self.value(node, f"{RDF}first")):
            cells[node] = first
            node = self.value(node, f"{RDF}rest")
        return list(cells.values())

    def is_obsolete(self, node: str) -> bool:
        return self.value(node, f"{OWL}deprecated") in ('"true', '"1')

    def ids(self, node: str) -> list[str]:
        """What OBO calls it, such as `part_of` and `BFO:0000050`."""
        found = self.texts(node, f"{OBO_IN_OWL}shorthand") + self.texts(node, f"{OBO_IN_OWL}id")
        if match := _OBO_IRI.fullmatch(node):
            found.append(f"{match[1]}:{match[2]}")
        return found

    def label(self, node: str) -> str:
        """Its label in the data."""
        return next(iter(self.ids(node)), node)

    def names(self, labels: Iterable[str]) -> dict[str, str]:
        """The readable names of these labels."""
        named = (node for node, predicate in self._objects if predicate == f"{RDFS}label")
        found = {self.label(node): self.texts(node, f"{RDFS}label")[0] for node in named}
        return {label: found[label] for label in labels if found.get(label)}

    def disjoint_classes(self, subject: str, predicate: str, object_: str) -> list[tuple[str, str]]:
        """The pairs of named classes that this axiom keeps apart."""
        classes = []
        if predicate == f"{OWL}disjointWith":
            classes = [subject, object_]
        elif (predicate, object_) == (TYPE, f"{OWL}AllDisjointClasses"):
            classes = self.members(self.value(subject, f"{OWL}members"))
        return list(combinations(filter(is_named, classes), 2))

    def facts(self, subject: str, predicate: str, object_: str) -> list[Triple]:
        """What an axiom states about named terms that are not obsolete."""
        found = [(one, DISJOINT_FROM, other) for one, other in self.disjoint_classes(subject, predicate, object_)]
        if predicate == f"{RDFS}subClassOf" and is_named(object_):
            found.append((subject, IS_A, object_))
        elif predicate == f"{RDFS}subClassOf":
            found.append(
                (subject, self.value(object_, f"{OWL}onProperty"), self.value(object_, f"{OWL}someValuesFrom"))
            )
        elif is_named(predicate) and is_named(object_) and self.kind(subject, predicate, object_) == "individuals":
            found.append((subject, predicate, object_))
        return [fact for fact in found if all(map(self._is_term, fact))]

    @cached_property
    def existential(self) -> set[str]:
        """The relations of its facts that say: every A has this relation to some B."""
        axioms = (triple for triple in self.triples if triple[1] == f"{RDFS}subClassOf")
        return {relation for axiom in axioms for _, relation, _ in self.facts(*axiom)} - {IS_A}

    def _is_term(self, node: str) -> bool:
        return is_named(node) and not self.is_obsolete(node) and f"{OWL}AnnotationProperty" not in self.types(node)

    def kind(self, subject: str, predicate: str, object_: str) -> str | None:
        """What a triple is about. None only if it is known to claim nothing by itself."""
        if predicate in _ANNOTATIONS or predicate.startswith(OBO_IN_OWL) or object_ in _TOPS:
            return None
        types = self.types(subject)
        is_type = predicate == TYPE
        if f"{OWL}AnnotationProperty" in types | self.types(predicate):
            return None
        if is_type and object_ in _COMPOUNDS:
            return _COMPOUNDS[object_]
        if predicate in _KINDS:
            return "obsolete terms" if self.is_obsolete(subject) or self.is_obsolete(object_) else _KINDS[predicate]
        if types & _REMARKS or types & _COMPOUNDS.keys():
            return None
        if is_type and object_ in (*_TERMS, f"{OWL}NamedIndividual"):
            return None
        word = object_ if is_type else predicate
        if word.startswith(BUILT_IN):
            if subject.startswith("_:"):  # a part of an expression or a list
                return None
            return re.sub("([a-z])([A-Z])", r"\1 \2", local_name(word)).lower().replace("property", "properties")
        is_annotation = not is_type and types & _TERMS and not self.types(predicate)
        return None if is_annotation else "individuals"

    def left_out(self, unused: Iterable[Triple]) -> Iterator[str]:
        """A note that counts these axioms by kind, if there are any."""
        kinds = Counter(kind for triple in unused if (kind := self.kind(*triple)))
        if kinds:
            counts = ", ".join(f"{kind} ({number:,})" for kind, number in kinds.most_common())
            yield f"{self.file}: left out {count(kinds.total(), 'axiom')}: {counts}."


def ontology_in(path: Path) -> Ontology | None:
    """Turtle is plain RDF data, unless it calls itself an ontology and most of its facts are about classes."""
    suffix = plain_suffix(path)
    if not path.is_file() or suffix not in (*ONTOLOGY_SUFFIXES, ".ttl"):
        return None
    text = read_text(path, in_lines=False)
    if suffix != ".ttl":
        return Ontology(text, str(path))
    if not re.search(r"(\ba|type>?)\s+\S*[:#]Ontology\b", text):
        return None
    try:
        ontology = Ontology(text, str(path))
    except UserError:  # the reader of plain RDF bears more, and names a fault as well
        return None
    about_classes = [not is_named(triple[1]) for triple in ontology.triples if ontology.facts(*triple)]
    return ontology if 2 * sum(about_classes) > len(about_classes) else None
