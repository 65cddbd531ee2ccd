"""What run and model folders say about where they came from."""

import platform
from collections.abc import Iterable
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from neurosym.data.dataset import Dataset
from neurosym.data.splits import Split
from neurosym.logic.library import RuleFile
from neurosym.settings import VERSION, Splitting


def data_record(dataset: Dataset, split: Split) -> dict[str, Any]:
    seen = {"train+valid": split.evidence("train+valid")}
    return {
        "name": dataset.name,
        "entities": len(dataset.vocabulary.entities),
        "relations": dataset.vocabulary.relations.tolist(),
        "sizes": {name: len(part) for name, part in split.parts().items()},
        "sha256": {name: part.digest() for name, part in (split.parts() | seen).items()},
    }


def split_record(dataset: Dataset, how: Splitting | None) -> dict[str, Any] | None:
    """None for the data's own split."""
    how = dataset.splitting(how)
    return asdict(how) | {"evidence": list(how.evidence)} if how else None


def versions() -> dict[str, str]:
    packages = ("torch", "clingo", "numpy", "pandas")
    return {"neurosym": VERSION, "python": platform.python_version()} | {
        package: version(package) for package in packages
    }


def whole_mark(dataset: Dataset) -> str:
    """The first line of a rule file that rests on test facts too."""
    return f"% Found in all facts of the data set {dataset.facts.digest()[:16]}, so it cannot be tested on them.\n"


def leak_cautions(dataset: Dataset, files: Iterable[RuleFile | None]) -> list[str]:
    marked = (file for file in files if file and file.text.startswith("% Found in all facts"))
    leaking = dict.fromkeys(file.name for file in marked if file.text.startswith(whole_mark(dataset)))
    return [
        f"{name} was found with --whole, so it has seen the test facts and flatters the results." for name in leaking
    ]
