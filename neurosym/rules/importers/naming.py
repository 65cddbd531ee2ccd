"""Match the names in another tool's rule file to the labels of the data."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from neurosym.data.facts import Ids
from neurosym.rules.terms import to_label, to_term


def local_name(name: str) -> str:
    """`hasFather` for `<http://example.com/kin#hasFather>`."""
    bare = name.removeprefix("<").removesuffix(">")
    return (re.split("[#/]", bare)[-1] or bare) if re.match(r"\w+://", bare) else bare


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

    def term(self, name: str, may_shorten: bool = True) -> str:
        bare = name.removeprefix("<").removesuffix(">")
        spellings = [name, bare, f"<{bare}>", local_name(name) if may_shorten else bare]
        if exact := next((spelling for spelling in spellings if spelling in self.labels), None):
            return to_term(exact)
        similar = self._by_folded.get(spellings[-1].casefold(), [])
        return to_term(similar[0] if len(similar) == 1 else spellings[-1])

    def ids(self, names: Iterable[str]) -> Ids:
        """The position of each one's label, or -1."""
        labels = (name if name in self.labels else to_label(self.term(name)) for name in names)
        return np.array([self.labels.get(label, -1) for label in labels], dtype=np.int64)
