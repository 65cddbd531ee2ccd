"""Match the names in another tool's rule file to the labels of the data."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from neurosym.data.facts import Ids
from neurosym.data.formats.ontology import Ontology, is_named, local_name
from neurosym.data.formats.owl import OBO, OBO_IN_OWL, RDFS
from neurosym.rules.terms import to_label, to_term


class Names:
    """Tools add or drop angle brackets, namespaces and capitals. Only an unambiguous match counts."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.labels = {label: number for number, label in enumerate(labels)}

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for label in self.labels:
            found[label.strip("<>").casefold()].append(label)
        return found

    def term(self, name: str) -> str:
        if name in self.labels:
            return to_term(name)
        bare = name.removeprefix("<").removesuffix(">")
        spellings = [bare, f"<{bare}>", local_name(name)]
        if exact := next((spelling for spelling in spellings if spelling in self.labels), None):
            return to_term(exact)
        similar = self._by_folded.get(spellings[-1].casefold(), [])
        return to_term(similar[0] if len(similar) == 1 else spellings[-1])

    def ids(self, names: Iterable[str]) -> Ids:
        """The position of each one's label, or -1."""
        labels = (name if name in self.labels else to_label(self.term(name)) for name in names)
        return np.array([self.labels.get(label, -1) for label in labels], dtype=np.int64)


class Terms:
    """The label of the data that each term of an ontology stands for. Two terms never get the same one."""

    def __init__(self, ontology: Ontology, names: Names, other_kind: str) -> None:
        """Terms of the `other_kind`, `Class` or `Property`, do not compete for these labels."""
        self.ontology = ontology
        self.names = names
        self.other_kind = other_kind

    def term(self, node: str) -> str:
        return to_term(self._labels.get(node, node))

    @cached_property
    def _labels(self) -> dict[str, str]:
        ontology = self.ontology
        named = filter(is_named, dict.fromkeys(node for triple in ontology.triples for node in triple))
        nodes = [node for node in named if not any(kind.endswith(self.other_kind) for kind in ontology.types(node))]
        ways = (lambda node: [node], self._short_forms, lambda node: [local_name(node)], self._xrefs, self._rdfs_labels)
        found: dict[str, str] = {}
        for fold in (_bare, _folded):
            for way in ways:
                found |= self._matches([node for node in nodes if node not in found], way, fold, set(found.values()))
        short = {node: next(iter(ontology.ids(node)), local_name(node)) for node in nodes if node not in found}
        times = Counter([*short.values(), *self.names.labels])
        return found | {node: name for node, name in short.items() if times[name] == 1}

    def _matches(
        self, nodes: list[str], spellings: Callable[[str], list[str]], fold: Callable[[str], str], taken: set[str]
    ) -> dict[str, str]:
        """Where one term fits one label, and no other."""
        free = defaultdict(list)
        for label in self.names.labels.keys() - taken:
            free[fold(label)].append(label)
        fitting = {node: {label for name in spellings(node) for label in free.get(fold(name), ())} for node in nodes}
        claims = Counter(label for labels in fitting.values() for label in labels)
        return {node: min(labels) for node, labels in fitting.items() if len(labels) == 1 and claims[min(labels)] == 1}

    def _short_forms(self, node: str) -> list[str]:
        prefixed = [
            f"{prefix}:{node[len(iri) :]}" for prefix, iri in self.ontology.prefixes.items() if node.startswith(iri)
        ]
        return self.ontology.ids(node) + prefixed

    def _xrefs(self, node: str) -> list[str]:
        xrefs = self.ontology.texts(node, f"{OBO_IN_OWL}hasDbXref")
        return xrefs + [start + xref.replace(":", "_") for xref in xrefs for start in ("", OBO)]

    def _rdfs_labels(self, node: str) -> list[str]:
        return [] if self.ontology.is_obsolete(node) else self.ontology.texts(node, f"{RDFS}label")


def _bare(name: str) -> str:
    return name.strip("<>")


def _folded(name: str) -> str:
    """`part of`, `part_of` and `partOf` are one name."""
    return re.sub(r"[\s_<>]", "", name).casefold()
