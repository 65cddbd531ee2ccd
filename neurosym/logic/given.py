"""The rules that a job is given."""

import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from neurosym.data.facts import Vocabulary
from neurosym.logic.library import RuleFile
from neurosym.logic.theory import Theory, build_theory
from neurosym.settings import Reasoning


@dataclass(frozen=True)
class GivenRules:
    """With their text, so that they can be stored, or sent to another machine."""

    files: tuple[RuleFile, ...] = ()
    reasoning: Reasoning = Reasoning()

    def theory(self, vocabulary: Vocabulary) -> Theory:
        return build_theory(self.files, vocabulary, self.reasoning)

    def certain(self) -> Self:
        """Without the rules that come with a confidence."""
        return replace(self, reasoning=replace(self.reasoning, min_support=sys.maxsize))

    def record(self) -> dict[str, Any]:
        files = [asdict(file) | {"path": file.shown_path} for file in self.files]
        return {"files": files, "reasoning": asdict(self.reasoning)}

    @classmethod
    def of_record(cls, record: dict[str, Any]) -> Self:
        files = (RuleFile(**file | {"path": Path(file["path"])}) for file in record["files"])
        return cls(tuple(files), Reasoning(**record["reasoning"]))
