"""The rules that a job is given."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from neurosym.data.facts import Facts, Vocabulary
from neurosym.logic.library import RuleFile
from neurosym.logic.recounting import recounted
from neurosym.logic.theory import Theory, build_theory
from neurosym.settings import Reasoning


@dataclass(frozen=True)
class GivenRules:
    """With their text, so that they can be stored, or sent to another machine."""

    files: tuple[RuleFile, ...] = ()
    reasoning: Reasoning = Reasoning()

    def theory(self, vocabulary: Vocabulary, evidence: Facts | None = None) -> Theory:
        """With `evidence`, a confidence that a file lacks is counted there. Without, its rule is left out."""
        recount = None if evidence is None else partial(recounted, evidence=evidence, how=self.reasoning)
        return build_theory(self.files, vocabulary, self.reasoning, recount)

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self.files]

    def record(self) -> dict[str, Any]:
        files = [asdict(file) | {"path": file.shown_path} for file in self.files]
        return {"files": files, "reasoning": asdict(self.reasoning)}

    @classmethod
    def of_record(cls, record: dict[str, Any]) -> Self:
        files = (RuleFile(**file | {"path": Path(file["path"])}) for file in record["files"])
        return cls(tuple(files), Reasoning(**record["reasoning"]))
