"""Where torch works: on which device, and with how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from neurosym.errors import UserError
from neurosym.settings import Device


def device_for(choice: Device) -> torch.device:
    if choice == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda: this torch finds no CUDA device. Use --device cpu, or install a CUDA build.")
    return torch.device("cuda" if choice != "cpu" and torch.cuda.is_available() else "cpu")


def thread_count() -> int:
    return torch.get_num_threads()


@contextmanager
def one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
