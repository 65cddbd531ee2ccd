"""Refuse training that would not fit, before the system kills it."""

from collections.abc import Iterator
from pathlib import Path

import psutil
import torch

from neurosym.errors import UserError

MEMORY_SHARE = 0.8
_CPU = torch.device("cpu")
_OWN_GROUPS, _ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # by controller: of cgroups v2, and of v1


def check_memory(numbers: int, what: str, device: torch.device = _CPU) -> None:
    if device.type == "cuda":
        present, holder = torch.cuda.get_device_properties(device).total_memory, "the GPU has"
    else:
        limits = [(limit, "this container or job may use") for limit in _group_limits()]
        present, holder = min([(psutil.virtual_memory().total, "this machine has"), *limits])
    needed = 4 * numbers
    if needed > MEMORY_SHARE * present:
        sizes = f"about {needed / 2**30:,.1f} GB, which is over {MEMORY_SHARE:.0%} of the {present / 2**30:,.1f} GB"
        other_device = ", or use --device cpu" if device.type == "cuda" else ""
        mend = f"Lower --rank, or any batch or negatives that you set{other_device}."
        raise UserError(f"{what} needs {sizes} that {holder}. {mend}")


def _group_limits() -> Iterator[int]:
    """In bytes, of this process's control group and those above it. Docker, Kubernetes and Slurm set these."""
    for line in _text(_OWN_GROUPS).splitlines():
        _, controller, path = line.split(":", 2)
        if controller in _LIMIT_FILES:
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                limit = _text(_ALL_GROUPS / controller / folder / _LIMIT_FILES[controller])
                if limit.isdigit():
                    yield int(limit)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8").strip()
    except OSError:
        return ""
