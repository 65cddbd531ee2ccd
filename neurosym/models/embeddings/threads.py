"""Pieces of work side by side, each with its share of torch's threads.

A step is hundreds of short operations. Dividing each among the cores makes them wait for each other as often, and far
longer when another program takes one of them.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import torch

Map = Callable[..., Iterable[Any]]


@contextmanager
def side_by_side(pieces: int) -> Iterator[Map]:
    """A `map` for so many pieces at a time."""
    threads = torch.get_num_threads()
    workers = min(pieces, threads)
    if workers == 1:
        yield map
        return
    numbers = iter(range(workers))

    def start() -> None:
        torch.set_num_threads(threads // workers)
        if hasattr(os, "sched_setaffinity"):  # Linux tends to wake a thread on the core of the one that woke it
            cores = sorted(os.sched_getaffinity(0))
            with suppress(OSError):  # a sandbox may forbid it
                os.sched_setaffinity(0, cores[next(numbers) :: workers] or cores)

    try:
        with ThreadPoolExecutor(workers, initializer=start) as pool:
            yield pool.map
    finally:
        torch.set_num_threads(threads)  # which is also what every later thread starts with
