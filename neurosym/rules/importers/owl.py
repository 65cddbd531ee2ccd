"""OWL and RDFS property axioms, and SWRL rules, as rules. Every other axiom is counted."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import TYPE_CHECKING

from neurosym.errors import Place, UserError, count, missing_extra
from neurosym.rules.importers.naming import Names, local_name
from neurosym.rules.syntax import Atom, Part, Rule, RuleSet, fact
from neurosym.rules.terms import is_variable, to_term

if TYPE_CHECKING:
    from pyoxigraph import Quad

RDF_SUFFIXES = {".ttl", ".owl", ".rdf", ".nt", ".n3", ".xml"}

_OWL, _RDFS = "http://www.w3.org/2002/07/owl#", "http://www.w3.org/2000/01/rdf-schema#"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_SWRL = "http://www.w3.org/2003/11/swrl#"
_BUILT_IN = (_OWL, _RDFS, _RDF, _SWRL, "http://www.w3.org/2001/XMLSchema#")
_PROPERTIES = ("symmetric", "asymmetric", "transitive", "functional", "inverse_functional", "reflexive", "irreflexive")
_CHARACTERISTICS = {f"{_OWL}{name.title().replace('_', '')}Property": name for name in _PROPERTIES}
_LINKS = {f"{_OWL}inverseOf": "inverse", f"{_RDFS}subPropertyOf": "implication"}
# An axiom of several triples is known by its type, and counts once.
_COMPOUNDS = {
    f"{_OWL}AllDisjointProperties": "disjoint properties",
    f"{_OWL}NegativePropertyAssertion": "individuals",
    f"{_OWL}AllDifferent": "individuals",
    f"{_OWL}AllDisjointClasses": "classes",
    f"{_SWRL}Imp": "SWRL rules",
}
_KINDS = {
    f"{_RDFS}domain": "domains",
    f"{_RDFS}range": "ranges",
    f"{_OWL}imports": "imports",
    f"{_OWL}hasKey": "keys",
    f"{_RDFS}subClassOf": "classes",
    **{f"{_OWL}{name}": "classes" for name in ("equivalentClass", "disjointWith", "disjointUnionOf")},
    **{f"{_OWL}{name}": "individuals" for name in ("sameAs", "differentFrom")},
}
_TERMS = {f"{_OWL}{name}" for name in ("Class", "ObjectProperty", "DatatypeProperty", "AnnotationProperty", "Ontology")}
_TERMS |= {f"{_RDFS}Class", f"{_RDFS}Datatype", f"{_RDF}Property", f"{_SWRL}Variable"}
_REMARKS = {f"{_OWL}Axiom", f"{_OWL}Annotation"}
_ANNOTATIONS = {f"{_RDFS}{name}" for name in ("label", "comment", "seeAlso", "isDefinedBy")}
_ANNOTATIONS |= {f"{_OWL}{name}" for name in ("versionInfo", "versionIRI", "priorVersion", "deprecated")}
_TOPS = {f"{_OWL}topObjectProperty", f"{_OWL}topDataProperty"}


def parse_owl(text: str, file: str, entities: Names, relations: Names) -> RuleSet:
    ontology = _Ontology(text, file, entities, relations)
    rules: list[Rule] = []
    left_out: Counter[str] = Counter()
    for triple in ontology.triples:
        rules += (found := list(ontology.rules(*triple)))
        if not found and (kind := ontology.kind(*triple)):
            left_out[kind] += 1
    if not left_out:
        return RuleSet(tuple(rules))
    kinds = ", ".join(f"{kind} ({number:,})" for kind, number in left_out.most_common())
    return RuleSet(tuple(rules), notes=(f"{file}: left out {count(left_out.total(), 'axiom')}: {kinds}.",))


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
    def __init__(self, text: str, file: str, entities: Names, relations: Names) -> None:
        self.file, self.entities, self.relations, self.lines = file, entities, relations, text.split("\n")
        # IRIs lose their angle brackets; blank nodes start with "_:", and literals with a quote.
        quads = _quads(text, file)
        self.triples = list(dict.fromkeys(tuple(str(node).strip("<>") for node in quad.triple) for quad in quads))
        from pyoxigraph import Literal  # _quads has checked that it is installed

        self.literals = {str(q.object).strip("<>"): q.object.value for q in quads if isinstance(q.object, Literal)}
        self.types: dict[str, set[str]] = defaultdict(set)
        for node, predicate, type_ in self.triples:
            if predicate == f"{_RDF}type":
                self.types[node].add(type_)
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
            yield from self._disjoint([subject, object_])
        elif predicate == f"{_RDF}type" and object_ == f"{_OWL}AllDisjointProperties":
            yield from self._disjoint(self._members(self.values.get((subject, f"{_OWL}members"), "")))
        elif predicate == f"{_RDF}type" and object_ == f"{_OWL}NegativePropertyAssertion":
            yield from self._denial(subject)
        elif predicate == f"{_RDF}type" and object_ == f"{_SWRL}Imp":
            yield from self._swrl(subject)
        elif predicate == f"{_OWL}propertyChainAxiom":
            chain = self._members(object_)
            if len(chain) == 2:
                yield from self._declared("composition", *chain, subject, about=subject)
            elif chain:
                steps = [self._step(f"X{i}", link, f"X{i + 1}") for i, link in enumerate(chain)]
                yield Rule.horn(self._step("X0", subject, f"X{len(chain)}"), steps, self._place(subject), "imported")

    def kind(self, subject: str, predicate: str, object_: str) -> str | None:
        """What a triple that gave no rule is about. None only if it is known to claim nothing by itself."""
        types, is_type = self.types[subject], predicate == f"{_RDF}type"
        if is_type and object_ in _COMPOUNDS:
            return _COMPOUNDS[object_]
        if predicate in _KINDS:
            return _KINDS[predicate]
        if predicate in _ANNOTATIONS or f"{_OWL}AnnotationProperty" in self.types[predicate]:
            return None
        if types & _REMARKS or types & _COMPOUNDS.keys() or object_ in _TOPS:
            return None
        if is_type and object_ in (*_TERMS, f"{_OWL}NamedIndividual", f"{_OWL}Thing"):
            return None
        if (object_ if is_type else predicate).startswith(_BUILT_IN):
            is_part = subject.startswith("_:") and predicate not in _LINKS  # of an expression or a list
            return None if is_part else local_name(object_ if is_type else predicate)
        is_annotation = not is_type and types & _TERMS and not self.types[predicate]
        return None if is_annotation else "individuals"

    def _disjoint(self, properties: list[str]) -> Iterator[Rule]:
        for one, other in permutations(properties, 2):
            denied = replace(self._step("X", other, "Y"), true=False)
            yield Rule.horn(denied, [self._step("X", one, "Y")], self._place(properties[0]), "imported")

    def _denial(self, node: str) -> Iterator[Rule]:
        names = ("sourceIndividual", "assertionProperty", "targetIndividual", "targetValue")
        source, link, individual, value = (self.values.get((node, _OWL + name), "") for name in names)
        if source and link and (target := individual or value):
            denied = replace(self._step(self._entity(source), link, self._entity(target)), true=False)
            yield Rule.horn(denied, [], self._place(link), "imported")

    def _swrl(self, node: str) -> Iterator[Rule]:
        """Nothing unless it is made of properties, and of `differentFrom` in its body."""
        head, body = (self._members(self.values.get((node, _SWRL + side), "")) for side in ("head", "body"))
        names: dict[str, str] = {}

        def term(atom: str, argument: str) -> str:
            end = self.values.get((atom, _SWRL + argument), "")
            is_open = f"{_SWRL}Variable" in self.types[end]
            return names.setdefault(end, f"X{len(names)}") if is_open else self._entity(end)

        ends = {atom: (term(atom, "argument1"), term(atom, "argument2")) for atom in body + head}
        links = {atom: link for atom in ends if (link := self.values.get((atom, f"{_SWRL}propertyPredicate")))}
        apart = [atom for atom in body if f"{_SWRL}DifferentIndividualsAtom" in self.types[atom]]
        bound = {end for atom in body if atom in links for end in ends[atom] if is_variable(end)}
        if not bound or bound != set(names.values()) or ends.keys() - links.keys() - set(apart):
            return
        parts = {atom: Part.of(self._step(ends[atom][0], link, ends[atom][1])) for atom, link in links.items()}
        parts |= {atom: Part(" != ".join(ends[atom])) for atom in apart}
        place = self._place(next(links[atom] for atom in head + body if atom in links))
        premises = tuple(parts[atom] for atom in body)
        yield from (Rule(parts[atom], premises, place, "imported") for atom in head)
        if not head:
            yield Rule(None, premises, place, "imported")

    def _entity(self, node: str) -> str:
        if node in self.literals:
            return to_term(self.literals[node])
        return self.entities.term(node, may_shorten=self.namesakes[local_name(node)] == 1)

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
