"""Run clingo, or a search, in a child process under caps: grounding can be neither interrupted nor limited."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Literal, TypeVar

import psutil

from neurosym.errors import UserError
from neurosym.progress import limited
from neurosym.reasoning.clingo.worker import OVERFLOW, SOLVED
from neurosym.rules.terms import to_label
from neurosym.settings import Reasoning

Task = Literal["only_answer", "cautious", "core", "call"]
Result = TypeVar("Result")

_WORKER = Path(__file__).with_name("worker.py")
_SHOWN = ("fact", "_false", "_conflict", "_witness", "_numbered", "_given")
_MOST_PROCESSES = 8
_POLL_SECONDS = 0.01
_OVER_CAP = (
    "logic reached its {cap}, so there are no verdicts. A rule may count without end, or pair entities "
    "that nothing in its body links. If the work is just large, raise {option}."
)


class CapExceeded(UserError):
    """Logic ran out of time or memory. An unfinished search gives no verdicts."""


def solve(task: Task, rules: str, inputs: Iterable[str], caps: Reasoning) -> list[str | None]:
    """The worker's answer for the rules with each of the inputs."""
    files = ((f"{number}.lp", text.encode()) for number, text in enumerate(inputs))
    with _folder_of(chain([("rules.lp", rules.encode())], files)) as folder:
        total = len(list(folder.iterdir())) - 1
        outputs = _run(task, folder, total, caps) if total else []
    answers: list[str | None] = [None] * total
    for first, output in enumerate(outputs):
        found = list(_answers(output))
        if len(found) != len(range(first, total, len(outputs))):
            raise UserError("the solver's output was cut short, so there are no verdicts. Run the command again.")
        answers[first :: len(outputs)] = found
    return answers


def capped(function: Callable[[], Result], caps: Reasoning) -> Result:
    """The result of a function that can be pickled. The child imports its module, so that should be a light one."""
    with _folder_of([("path", pickle.dumps(sys.path)), ("call", pickle.dumps(function))]) as folder:
        [output] = _run("call", folder, 1, caps)
    result: Result = pickle.loads(output)
    return result


@contextmanager
def _folder_of(files: Iterable[tuple[str, bytes]]) -> Iterator[Path]:
    with ExitStack() as stack:
        try:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="neurosym-")))
            for name, content in files:
                (folder / name).write_bytes(content)
        except OSError as error:
            where = f" {tempfile.tempdir}" if tempfile.tempdir else ""
            raise UserError(
                f"cannot write to the temporary folder{where}: {error.strerror}. "
                "Free some space there, or set TMPDIR to another folder."
            ) from None
        yield folder


def _run(task: Task, folder: Path, total: int, caps: Reasoning) -> list[bytes]:
    """What each worker prints. It comes through a pipe, since clingo does not notice a failed write to a file."""
    # Groups go to separate processes: threads would queue for clingo's one symbol table.
    processes = min(total, psutil.cpu_count() or 1, _MOST_PROCESSES)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}  # otherwise each atom is a system call
    pipe = subprocess.PIPE
    with ThreadPoolExecutor(2 * processes) as readers, ExitStack() as stack:
        workers, outputs, errors = [], [], []
        for first in range(processes):
            command = [sys.executable, "-P", str(_WORKER), task, *map(str, (folder, first, total, processes))]
            worker = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, env=buffered, start_new_session=True
            )
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
            assert worker.stdout and worker.stderr
            outputs.append(readers.submit(worker.stdout.read))
            errors.append(readers.submit(worker.stderr.read))
        with limited(caps.seconds):
            _watch(workers, caps)
        for worker, error in zip(workers, errors, strict=True):
            message = error.result().decode(errors="replace").strip()
            if worker.returncode == OVERFLOW:
                raise UserError(to_label(message))
            if worker.returncode not in (0, *SOLVED):
                raise UserError(
                    f"logic stopped with code {worker.returncode}. Check the rules with `neurosym rules check`, and "
                    f"that the machine has free memory. {message[-2000:]}"
                )
        return [output.result() for output in outputs]


def _answers(output: bytes) -> Iterator[str | None]:
    """For each finished input, its answer; None if clingo printed no answer, or two."""
    found: list[bytes] = []
    for line in output.splitlines():
        if line in (b"SATISFIABLE", b"UNSATISFIABLE"):
            yield _as_rows(found[0].decode()) if len(found) == 1 else None
            found = []
        elif not line.startswith(b"Consequences"):
            found.append(line)


def _as_rows(atoms: str) -> str:
    """A line `name,argument,…` for each shown atom."""
    text = ")," + atoms
    for name in _SHOWN:
        text = text.replace(f"),{name}(", f"\n{name},")
    return text[:-1] + "\n" if atoms else ""


def _watch(workers: "list[subprocess.Popen[bytes]]", caps: Reasoning) -> None:
    deadline = time.monotonic() + caps.seconds
    while running := [worker for worker in workers if worker.poll() is None]:
        if time.monotonic() > deadline:
            raise CapExceeded(_OVER_CAP.format(cap=f"time cap of {caps.seconds:g} s", option="--logic-timeout"))
        with suppress(psutil.NoSuchProcess):
            if sum(psutil.Process(worker.pid).memory_info().rss for worker in running) > caps.megabytes * 2**20:
                raise CapExceeded(_OVER_CAP.format(cap=f"memory cap of {caps.megabytes} MB", option="--logic-memory"))
        time.sleep(_POLL_SECONDS)
