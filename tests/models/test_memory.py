from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import neurosym
from neurosym import Training, UserError
from neurosym.models.embeddings import memory

GB = 2**30


@pytest.mark.parametrize(
    ("own_groups", "limits"),
    [
        ("0::/\n", {"memory.max": GB}),
        ("0::/job/step\n", {"job/memory.max": GB, "job/step/memory.max": "max"}),
        ("5:cpu,cpuacct:/\n4:memory:/docker/abc\n0::/\n", {"memory/memory.limit_in_bytes": GB}),
        ("4:memory:/job\n", {"memory/memory.limit_in_bytes": 2**63 - 4096, "memory/job/memory.limit_in_bytes": GB}),
    ],
)
def test_the_limit_of_a_container_counts(write, monkeypatch, own_groups, limits):
    monkeypatch.setattr(memory, "_OWN_GROUPS", write("cgroup", own_groups))
    monkeypatch.setattr(memory, "_ALL_GROUPS", Path("groups"))
    memory.check_memory(GB // 4, "this", torch.device("cpu"))
    for name, limit in limits.items():
        write(f"groups/{name}", f"{limit}\n")
    memory.check_memory(GB // 8, "this", torch.device("cpu"))
    with pytest.raises(UserError, match=r"the 1\.0 GB that this container or job may use"):
        memory.check_memory(GB // 4, "this", torch.device("cpu"))


def test_the_memory_of_the_gpu_counts_when_it_trains_there(graph, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: SimpleNamespace(total_memory=1000))
    with pytest.raises(UserError, match=r"that the GPU has\. .* --device cpu"):
        neurosym.train(graph(), training=Training(rank=8))
