"""An ontology's axioms and SWRL rules, as rules. Every other axiom is counted."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import permutations

from neurosym.data.facts import Vocabulary
from neurosym.data.formats.ontology import DISJOINT_FROM, IS_A, ONTOLOGY_SUFFIXES, Ontology, is_named, local_name
from neurosym.data.formats.owl import OWL, RDFS, SWRL, TYPE, Triple
from neurosym.errors import Place
from neurosym.rules.importers.naming import Names, Terms
from neurosym.rules.library import RuleFile
from neurosym.rules.syntax import Atom, Part, Rule, RuleSet, fact
from neurosym.rules.terms import is_variable, quoted, to_label, to_term

OWL_SUFFIXES = {*ONTOLOGY_SUFFIXES, ".ttl", ".nt", ".n3", ".xml"}

_PROPERTIES = ["symmetric", "asymmetric", "antisymmetric", "transitive", "reflexive", "irreflexive"]
_PROPERTIES += ["functional", "inverse_functional"]
_CHARACTERISTICS = {f"{OWL}{name.title().replace('_', '')}Property": name for name in _PROPERTIES}
_LINKS = {f"{OWL}inverseOf": "inverse", f"{RDFS}subPropertyOf": "implication"}
_INCLUSIONS = {f"{RDFS}subPropertyOf", f"{OWL}equivalentProperty", f"{OWL}propertyChainAxiom"}
_TYPE_AXIOMS = {
    f"{RDFS}domain": "domain",
    f"{RDFS}range": "range",
    f"{RDFS}subClassOf": "subclass",
    f"{OWL}equivalentClass": "subclass",
}
_INTRODUCTION = re.compile(
    r'id: *(\S+)|<([^\s>]+)>|[\w-]*:([^\s;]+)|.*(?:rdf:about|rdf:ID|IRI)="([^"]+)"|\s*Declaration\(\w+\(<?([^>)]+)'
)


def parse_owl(file: RuleFile, entities: Names, relations: Names, types: Names) -> RuleSet:
    ontology = Ontology(file.text, file.shown_path)
    axioms = _Axioms(ontology, entities, relations, types)
    found = {triple: axioms.rules(triple, file.between_classes) for triple in ontology.triples}
    notes = ontology.left_out(triple for triple, rules in found.items() if not rules)
    return RuleSet(tuple(rule for rules in found.values() for rule in rules), notes=tuple(notes))


def own_rules(ontology: Ontology, vocabulary: Vocabulary) -> tuple[str, list[str]]:
    """For an ontology that is the data: the text of its rules, and a note on what is neither a fact nor a rule."""
    lines = []
    if IS_A in vocabulary.relations:
        lines.append(f"transitive({IS_A}).")
        for relation in sorted(quoted(ontology.label(node)) for node in ontology.existential):
            lines += [f"composition({IS_A},{relation},{relation}).", f"composition({relation},{IS_A},{relation})."]
    if DISJOINT_FROM in vocabulary.relations:
        lines.append(f"symmetric({DISJOINT_FROM}).")
    axioms = _Axioms(ontology, Names(vocabulary.entities), Names(vocabulary.relations), None)
    others = (triple for triple in ontology.triples if not ontology.facts(*triple))
    found = {triple: axioms.rules(triple, bool(ontology.existential)) for triple in others}
    used = _fed({triple: rules for triple, rules in found.items() if rules}, set(map(to_term, vocabulary.relations)))
    lines += [str(rule) for triple, rules in found.items() if triple in used for rule in rules]
    notes = ontology.left_out(triple for triple in found if triple not in used)
    return "".join(f"{line}\n" for line in dict.fromkeys(lines)), list(notes)


def _fed(axioms: Mapping[Triple, list[Rule]], relations: set[str]) -> set[Triple]:
    """The axioms that can apply to facts of these relations, or to what follows from them."""
    flows = [(triple, *flow) for triple, rules in axioms.items() for rule in rules for flow in _flows(rule)]
    while following := {given for _, needed, given in flows if needed <= relations} - relations:
        relations = relations | following
    return {triple for triple, needed, _ in flows if needed <= relations}


def _flows(rule: Rule) -> Iterator[tuple[set[str], str]]:
    """The relations that a rule or a declaration needs, and one that has facts then."""
    head = rule.conclusion
    needed = [atom.terms[1] for atom in rule.reads]
    if head and not head.is_fact:
        yield set(head.terms[:-1] or head.terms), head.terms[-1]
        if head.predicate == "inverse":
            yield {head.terms[1]}, head.terms[0]
    elif head and head.true:
        yield set(needed), head.terms[1]
    else:
        needed += [atom.terms[1] for atom in rule.defines]
        yield set(needed), needed[0]


class _Axioms:
    def __init__(self, ontology: Ontology, entities: Names, relations: Names, types: Names | None) -> None:
        """Without `types`, classes are no types, and the axioms about them give no rule."""
        self.ontology = ontology
        self.entities = Terms(ontology, entities, "Property")
        self.relations = Terms(ontology, relations, "Class")
        self.types = Terms(ontology, types, "Property") if types else None
        self.lines = ontology.text.split("\n")

    def rules(self, triple: Triple, between_classes: bool) -> list[Rule]:
        if between_classes:
            return list(self._rules(*triple)) if self._holds_between_classes(*triple) else []
        return [*self._rules(*triple), *self._about_types(*triple)]

    def _holds_between_classes(self, subject: str, predicate: str, object_: str) -> bool:
        """There `A r B` says that every A has r to some B, which cannot be read backwards."""
        if predicate == TYPE:
            return object_ == f"{OWL}TransitiveProperty" and is_named(subject)
        return predicate in _INCLUSIONS and all(
            map(is_named, [subject, *(self.ontology.members(object_) or [object_])])
        )

    def _about_types(self, subject: str, predicate: str, object_: str) -> Iterator[Rule]:
        if not self.types or f"{OWL}AnnotationProperty" in self.ontology.types(subject):
            return
        stated = [("disjoint_types", *pair) for pair in self.ontology.disjoint_classes(subject, predicate, object_)]
        if predicate in _TYPE_AXIOMS and is_named(subject) and is_named(object_):
            stated.append((_TYPE_AXIOMS[predicate], subject, object_))
            if predicate == f"{OWL}equivalentClass":
                stated.append(("subclass", object_, subject))
        for name, first, second in stated:
            terms = self.relations if name in ("domain", "range") else self.types
            yield Rule.horn(
                Atom(name, (terms.term(first), self.types.term(second))), [], self._place(first), "imported"
            )

    def _rules(self, subject: str, predicate: str, object_: str) -> Iterator[Rule]:
        """Most axioms become one-line declarations of properties.lp."""
        if predicate == TYPE and object_ in _CHARACTERISTICS:
            yield from self._declared(_CHARACTERISTICS[object_], subject)
        elif predicate in _LINKS and not object_.startswith(OWL):  # everything is under owl:topObjectProperty
            yield from self._declared(_LINKS[predicate], subject, object_)
        elif predicate == f"{OWL}equivalentProperty":
            yield from self._declared("implication", subject, object_)
            yield from self._declared("implication", object_, subject)
        elif predicate == f"{OWL}propertyDisjointWith":
            yield from self._disjoint([subject, object_])
        elif predicate == TYPE and object_ == f"{OWL}AllDisjointProperties":
            yield from self._disjoint(self.ontology.members(self.ontology.value(subject, f"{OWL}members")))
        elif predicate == TYPE and object_ == f"{OWL}NegativePropertyAssertion":
            yield from self._denial(subject)
        elif predicate == TYPE and object_ == f"{SWRL}Imp":
            yield from self._swrl(subject)
        elif predicate == f"{OWL}propertyChainAxiom":
            chain = self.ontology.members(object_)
            if len(chain) == 2:
                yield from self._declared("composition", *chain, subject, about=subject)
            elif chain:
                steps = [self._step(f"X{i}", link, f"X{i + 1}") for i, link in enumerate(chain)]
                yield Rule.horn(self._step("X0", subject, f"X{len(chain)}"), steps, self._place(subject), "imported")

    def _disjoint(self, properties: list[str]) -> Iterator[Rule]:
        for one, other in permutations(properties, 2):
            denied = replace(self._step("X", other, "Y"), true=False)
            yield Rule.horn(denied, [self._step("X", one, "Y")], self._place(properties[0]), "imported")

    def _denial(self, node: str) -> Iterator[Rule]:
        names = ("sourceIndividual", "assertionProperty", "targetIndividual", "targetValue")
        source, link, individual, value = (self.ontology.value(node, OWL + name) for name in names)
        if source and link and (target := individual or value):
            denied = replace(self._step(self._entity(source), link, self._entity(target)), true=False)
            yield Rule.horn(denied, [], self._place(link), "imported")

    def _swrl(self, node: str) -> Iterator[Rule]:
        """Nothing unless it is made of properties, and of `differentFrom` in its body."""
        head, body = (self.ontology.members(self.ontology.value(node, SWRL + side)) for side in ("head", "body"))
        names: dict[str, str] = {}

        def term(atom: str, argument: str) -> str:
            end = self.ontology.value(atom, SWRL + argument)
            is_open = f"{SWRL}Variable" in self.ontology.types(end)
            return names.setdefault(end, f"X{len(names)}") if is_open else self._entity(end)

        ends = {atom: (term(atom, "argument1"), term(atom, "argument2")) for atom in body + head}
        links = {atom: link for atom in ends if (link := self.ontology.value(atom, f"{SWRL}propertyPredicate"))}
        apart = [atom for atom in body if f"{SWRL}DifferentIndividualsAtom" in self.ontology.types(atom)]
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
        if node.startswith('"'):
            return to_term(node[1:])
        return self.entities.term(node)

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
            return to_term(f"inverse of {to_label(self.relations.term(self.ontology.value(node, f'{OWL}inverseOf')))}")
        return self.relations.term(node)

    @cached_property
    def _first_lines(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for number, line in enumerate(self.lines, start=1):
            if subject := _INTRODUCTION.match(line):
                name = subject[subject.lastindex or 0]
                found.setdefault(name if subject[1] else re.split("[#/;:]", name)[-1], number)
        return found

    def _place(self, node: str) -> Place:
        """The parsers keep no positions, so this is the line that introduces the term."""
        line = self._first_lines.get(local_name(node)) or self._first_lines.get(self.ontology.label(node), 1)
        return Place(self.ontology.file, line, self.lines[line - 1])
