"""Where trials run: in local processes, or on a Dask cluster. Either way a worker may die at any moment."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from neurosym.errors import UserError, missing_extra
from neurosym.settings import VERSION
from neurosym.studies.sweep.results import Outcome
from neurosym.studies.sweep.trials import Trial, run_trial

ATTEMPTS = 3  # of a trial whose worker dies
_CONNECT_SECONDS = 10
_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_ENVIRONMENT["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"  # a trial larger than the first is no leak

Job = tuple[Trial, Outcome]  # with the outcome of its logic


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Job], "Future[Outcome]"]
    room: Callable[[], int]
    """How many trials to keep under way."""

    def outcomes(self, jobs: Iterable[Job]) -> Iterator[tuple[Trial, Outcome]]:
        """As they finish."""
        waiting = [(job, 1) for job in jobs][::-1]
        running: dict[Future[Outcome], tuple[Job, int]] = {}
        finished: SimpleQueue[Any] = SimpleQueue()
        while waiting or running:
            for _ in range(min(self.room() - len(running), len(waiting))):
                future = self.submit(waiting[-1][0])
                running[future] = waiting.pop()
                future.add_done_callback(finished.put)
            try:
                job, attempt = running.pop(future := finished.get(timeout=5))
            except Empty:
                continue
            try:
                yield job[0], future.result()
            except Exception as error:
                if attempt < ATTEMPTS:
                    waiting.append((job, attempt + 1))
                else:
                    cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
                    yield job[0], {"error": f"its worker died {ATTEMPTS} times, perhaps for lack of memory ({cause})."}


def default_workers(trials: Iterable[Trial]) -> int:
    """One for each core, but a single one for the GPU, since a trial may need all of its memory."""
    from loky import cpu_count

    return 1 if any(trial.labels.get("device") == "cuda" for trial in trials) else int(cpu_count())


def _end_with(parent: int) -> None:
    """A sweep that is killed leaves no worker behind."""

    def watch() -> None:
        while os.getppid() == parent:
            threading.Event().wait(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def local_pool(size: int) -> Any:
    """Processes of one thread each, which end with this one."""
    from loky import ProcessPoolExecutor

    return ProcessPoolExecutor(size, initializer=_end_with, initargs=(os.getpid(),), env=_ENVIRONMENT)


@contextmanager
def local_workers(number: int) -> Iterator[Workers]:
    """Each has a pool of its own, so that its death costs no other trial."""
    pools: list[Any] = [None] * number
    latest: list[Future[Outcome] | None] = [None] * number

    def submit(job: Job) -> "Future[Outcome]":
        slot = next(slot for slot, future in enumerate(latest) if future is None or future.done())
        while True:
            pools[slot] = pools[slot] or local_pool(1)
            try:
                future: Future[Outcome] = pools[slot].submit(run_trial, *job)
            except RuntimeError:  # its process has died
                pools[slot] = None
            else:
                latest[slot] = future
                return future

    try:
        yield Workers(submit, lambda: number)
    finally:
        for pool in filter(None, pools):
            pool.shutdown(kill_workers=True)


def _version() -> str:
    from neurosym import settings

    return settings.VERSION


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    """A trial carries its facts and rules with it, and its result comes back here."""
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("--scheduler", "cluster") from error
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"no Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error

    def room() -> int:
        if client.status != "running":
            raise UserError(f"lost the scheduler at {address}. Finished trials are kept: run the same command again.")
        return 2 * max(int(sum(client.nthreads().values())), 1)

    with client:
        if not client.nthreads():
            print(f"Waiting for a worker. Start one with `dask worker {address}`.", file=sys.stderr)
            client.wait_for_workers(1)
        if any(found != VERSION for found in client.run(_version, on_error="return").values()):
            raise UserError(
                f"every worker needs neurosym {VERSION} installed, and one at {address} lacks it. "
                "Install it there, and restart that worker."
            )
        yield Workers(lambda job: client.submit(run_trial, *job, pure=False), room)
