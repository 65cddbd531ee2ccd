"""What run and model folders say about where they came from."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from neurosym.data.dataset import Dataset
from neurosym.data.splits import Split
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
