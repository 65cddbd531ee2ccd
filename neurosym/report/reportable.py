"""Results that have a report. A notebook shows its page, and a prompt its conclusions."""

import html
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Self

import pandas as pd

from neurosym.report.document import Document
from neurosym.report.privacy import without_paths


class Reportable(ABC):
    @abstractmethod
    def document(self) -> Document: ...

    @abstractmethod
    def as_table(self) -> pd.DataFrame:
        """For CSV."""

    @abstractmethod
    def as_mapping(self) -> Mapping[str, object]:
        """For JSON."""

    def paths(self) -> Iterable[str]:
        """The files and folders that it names."""
        return ()

    def shareable(self) -> Self:
        return without_paths(self, self.paths())

    def __repr__(self) -> str:
        return "\n".join(self.document().sentences)

    def _repr_html_(self) -> str:
        from neurosym.report import page

        text = html.escape(page.html(self.shareable().document()))
        return f'<iframe sandbox="allow-scripts" srcdoc="{text}" style="width:100%;height:48rem;border:0"></iframe>'
