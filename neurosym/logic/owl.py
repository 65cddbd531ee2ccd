"""OWL and RDFS property axioms as rules."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from neurosym.errors import Place, UserError, count, missing_extra
from neurosym.logic.naming import Names, local_name
from neurosym.logic.rules import Atom, Rule, RuleSet, fact
from neurosym.logic.terms import to_term

if TYPE_CHECKING:
    from pyoxigraph import Quad

RDF_SUFFIXES = {".ttl", ".owl", ".rdf", ".nt", ".n3", ".xml"}

_OWL, _RDFS = "http://www.w3.org/2002/07/owl#", "http://www.w3.org/2000/01/rdf-schema#"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_CHARACTERISTICS = {
    f"{_OWL}{name.title().replace('_', '')}Property": name
    for name in (
        "symmetric",
        "asymmetric",
        "transitive",
        "functional",
        "inverse_functional",
        "reflexive",
        "irreflexive",
    )
}
_LINKS = {f"{_OWL}inverseOf": "inverse", f"{_RDFS}subPropertyOf": "implication"}
_UNUSED = {f"{_RDFS}{name}" for name in ("domain", "range", "subClassOf")}
_UNUSED |= {f"{_OWL}{name}" for name in ("equivalentClass", "disjointWith", "imports", "sameAs", "hasKey")}


def parse_owl(text: str, file: str, relations: Names) -> RuleSet:
    ontology = _Ontology(text, file, relations)
    rules = tuple(rule for triple in ontology.triples for rule in ontology.rules(*triple))
    unused = sum(predicate in _UNUSED for _, predicate, _ in ontology.triples)
    note = f"{file}: left out {count(unused, 'axiom')} on classes, domains, ranges and imports."
    return RuleSet(rules, notes=(note,) * bool(unused))


def _quads(text: str, file: str) -> list["Quad"]:
    try:
        from pyoxigraph import RdfFormat, parse
    except ImportError:
        raise missing_extra(f"{file}: reading OWL", "rdf") from None
    is_xml = re.match(r"\s*<(\?xml|!|[\w:]+\s+xmlns|rdf:RDF)", text)
    try:
        text = re.sub(r"^\s*<\?xml.*?\?>", "", text)  # its encoding no longer holds
        return list(parse(text, RdfFormat.RDF_XML if is_xml else RdfFormat.TURTLE, base_iri="http://ontology/"))
    except SyntaxError as error:
        line = error.lineno or 1
        message = f"not valid {'RDF/XML' if is_xml else 'Turtle'}: {error.msg}."
        raise UserError(message, Place(file, line, [*text.split("\n"), ""][line - 1])) from None


class _Ontology:
    def __init__(self, text: str, file: str, relations: Names) -> None:
        self.file, self.relations, self.lines = file, relations, text.split("\n")
        # IRIs lose their angle brackets; blank nodes start with "_:".
        self.triples = [tuple(str(node).strip("<>") for node in quad.triple) for quad in _quads(text, file)]
        self.values: dict[tuple[str, str], str] = {(s, p): o for s, p, o in self.triples}
        self.namesakes = Counter(map(local_name, {node for s, _, o in self.triples for node in (s, o)}))
        self.first_lines: dict[str, int] = defaultdict(lambda: 1)
        for number, line in reversed(list(enumerate(self.lines, start=1))):
            if subject := re.match(r'<([^\s>]+)>|[\w-]*:([^\s;]+)|.*rdf:(?:about|ID)="([^"]+)"', line):
                self.first_lines[re.split("[#/;]", subject[subject.lastindex or 0])[-1]] = number

    def rules(self, subject: str, predicate: str, object_: str) -> Iterator[Rule]:
        """Most axioms become one-line declarations of properties.lp."""
        if predicate == f"{_RDF}type" and object_ in _CHARACTERISTICS:
            yield from self._declared(_CHARACTERISTICS[object_], subject)
        elif predicate in _LINKS and not object_.startswith(_OWL):  # everything is under owl:topObjectProperty
            yield from self._declared(_LINKS[predicate], subject, object_)
        elif predicate == f"{_OWL}equivalentProperty":
            yield from self._declared("implication", subject, object_)
            yield from self._declared("implication", object_, subject)
        elif predicate == f"{_OWL}propertyDisjointWith":
            for one, other in ((subject, object_), (object_, subject)):
                denied = replace(self._step("X", other, "Y"), true=False)
                yield Rule.horn(denied, [self._step("X", one, "Y")], self._place(subject), "imported")
        elif predicate == f"{_OWL}propertyChainAxiom":
            chain = self._members(object_)
            if len(chain) == 2:
                yield from self._declared("composition", *chain, subject, about=subject)
            elif chain:
                steps = [self._step(f"X{i}", link, f"X{i + 1}") for i, link in enumerate(chain)]
                yield Rule.horn(self._step("X0", subject, f"X{len(chain)}"), steps, self._place(subject), "imported")

    def _declared(self, name: str, *properties: str, about: str = "") -> Iterator[Rule]:
        terms = tuple(map(self._term, properties))
        place = self._place(about or properties[0])
        yield Rule.horn(Atom(name, terms), [], place, "imported")
        unnamed = [term for term, node in zip(terms, properties, strict=True) if node.startswith("_:")]
        yield from (Rule.horn(Atom("auxiliary_relation", (term,)), [], place, "imported") for term in unnamed)

    def _step(self, start: str, node: str, end: str) -> Atom:
        return fact(start, self._term(node), end)

    def _term(self, node: str) -> str:
        if node.startswith("_:"):  # an unnamed property can only be [ owl:inverseOf p ]
            return to_term(f"inverse of {local_name(self.values.get((node, f'{_OWL}inverseOf'), ''))}")
        return self.relations.term(node, may_shorten=self.namesakes[local_name(node)] == 1)

    def _members(self, node: str) -> list[str]:
        members: list[str] = []
        while (node, f"{_RDF}first") in self.values and len(members) <= len(self.values):
            members.append(self.values[node, f"{_RDF}first"])
            node = self.values.get((node, f"{_RDF}rest"), "")
        return members

    def _place(self, node: str) -> Place:
        """The parser keeps no positions, so this is the line that introduces the property."""
        line = self.first_lines[local_name(node)]
        return Place(self.file, line, self.lines[line - 1])
