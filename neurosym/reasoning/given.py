"""The rules that a job is given."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypedDict

from neurosym.data.dataset import Dataset
from neurosym.data.facts import Facts, Vocabulary
from neurosym.data.sources import DECLARATIONS_FILE
from neurosym.data.types import Signatures, Types
from neurosym.reasoning.recounting import recounted
from neurosym.rules.importers.owl import OWL_SUFFIXES
from neurosym.rules.library import RuleFile, find_rules, find_shipped
from neurosym.rules.origin import Origin, origins
from neurosym.rules.theory import Theory, build_theory
from neurosym.settings import Reasoning
from neurosym.storage.files import PathLike
from neurosym.texts import plain_suffix

Rules = PathLike | Sequence[PathLike]


class RulesRecord(TypedDict):
    files: list[dict[str, Any]]
    reasoning: dict[str, Any]


def rule_files(rules: Rules) -> list[RuleFile]:
    return [find_rules(reference) for reference in ([rules] if isinstance(rules, str | os.PathLike) else rules)]


@dataclass(frozen=True)
class GivenRules:
    """With their text, so that they can be stored, or sent to another machine."""

    files: tuple[RuleFile, ...] = ()
    reasoning: Reasoning = Reasoning()
    types: Types | None = None

    def theory(self, vocabulary: Vocabulary, evidence: Facts | None = None) -> Theory:
        """With `evidence`, a confidence that a file lacks is counted there. Without, its rule is left out."""
        recount = None if evidence is None else partial(recounted, evidence=evidence, how=self.reasoning)
        return build_theory(self.files, vocabulary, self.reasoning, recount, self.types)

    def signatures(self, train: Facts) -> Signatures | None:
        return Signatures.of(self.types, train, self.theory(train.vocabulary).axioms) if self.types else None

    @classmethod
    def of(cls, dataset: Dataset, rules: Rules, reasoning: Reasoning) -> Self:
        """The named rules, or else those that came with the data."""
        files = rule_files(rules) or [find_shipped(name) for name in dataset.rules]
        if dataset.between_classes:
            files = [replace(file, between_classes=plain_suffix(file.path) in OWL_SUFFIXES) for file in files]
        if dataset.declarations and find_shipped("properties") in files:
            files.append(RuleFile(DECLARATIONS_FILE, Path(DECLARATIONS_FILE), "file", dataset.declarations))
        return cls(tuple(files), reasoning, dataset.types)

    @property
    def origins(self) -> list[Origin]:
        return [origin for file in self.files for origin in origins(file)]

    @property
    def names(self) -> list[str]:
        """As --rules takes them. The data's declarations come with `properties`."""
        names = [file.name for file in self.files]
        return names[:-1] if "properties" in names and names[-1] == DECLARATIONS_FILE else names

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self.files]

    def record(self) -> RulesRecord:
        files = [asdict(file) | {"path": file.shown_path} for file in self.files]
        return {"files": files, "reasoning": asdict(self.reasoning)}

    @classmethod
    def of_record(cls, record: RulesRecord, types: Types | None = None) -> Self:
        files = (replace(RuleFile(**file), path=Path(file["path"])) for file in record["files"])
        return cls(tuple(files), Reasoning(**record["reasoning"]), types)
