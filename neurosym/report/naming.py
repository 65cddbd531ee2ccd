"""Labels as the reader sees them."""

import re

import pandas as pd

from neurosym.report.document import OVERALL
from neurosym.rules.terms import quoted

_TERM = re.compile(r'"(?:[^"\\]|\\.)*"|(?<=[(,])-?\d+(?=[,)])|(?<![\w."/])_*[a-z]\w*(?=\()')


class Naming:
    """Gives the readable name where the user supplied one."""

    def __init__(self, table: pd.DataFrame) -> None:
        labels, names = table["label"], table["name"]
        distinct = names.mask(names.duplicated(keep=False), names + " [" + labels + "]")
        self.names: dict[str, str] = dict(zip(labels, distinct, strict=True))
        self._terms = self.names | {quoted(label): quoted(name) for label, name in self.names.items()}

    def __call__(self, label: str | None) -> str:
        return OVERALL if label is None else self.names.get(label, label)

    def fact(self, subject: str, relation: str, object_: str) -> str:
        return f"{self(relation)}({self(subject)}, {self(object_)})"

    def statements(self, text: str) -> str:
        """Rules, proofs or witnesses."""
        return _TERM.sub(lambda term: self._terms.get(term[0], term[0]), text) if self.names else text
