"""Run clingo in a child process under caps, since grounding can be neither interrupted nor limited."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

import psutil

from neurosym.errors import UserError
from neurosym.logic.worker import SOLVED
from neurosym.settings import Reasoning

Task = Literal["only_answer", "cautious", "core"]

_WORKER = Path(__file__).with_name("worker.py")
_SHOWN = ("fact", "_false", "_conflict", "_witness", "_numbered", "_given")
_MOST_PROCESSES = 8
_POLL_SECONDS = 0.01
_OVER_CAP = (
    "logic reached its {cap}, so there are no verdicts. A rule may count without end, or pair entities "
    "that nothing in its body links. If the work is just large, raise {option}."
)


class CapExceeded(UserError):
    """clingo ran out of time or memory. An unfinished search gives no verdicts."""


def solve(task: Task, rules: str, inputs: Iterable[str], caps: Reasoning) -> list[str | None]:
    """The worker's answer for the rules with each of the inputs."""
    with tempfile.TemporaryDirectory(prefix="neurosym-") as name:
        folder, number = Path(name), 0
        (folder / "rules.lp").write_bytes(rules.encode())
        for text in inputs:
            (folder / f"{number}.lp").write_bytes(text.encode())
            number += 1
        # Groups go to separate processes: threads would queue for clingo's one symbol table.
        processes = min(number, psutil.cpu_count() or 1, _MOST_PROCESSES)
        buffered = os.environ | {"PYTHONUNBUFFERED": ""}  # otherwise each atom is a system call
        with ExitStack() as stack:
            errors = stack.enter_context((folder / "errors").open("wb"))
            workers = []
            for first in range(processes):
                command = [
                    sys.executable,
                    "-P",
                    str(_WORKER),
                    task,
                    name,
                    *map(str, (first, number, processes)),
                ]
                worker = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stderr=errors, env=buffered, start_new_session=True
                )
                workers.append(stack.enter_context(worker))
                stack.callback(worker.kill)
            _watch(workers, caps)
        if code := next((worker.returncode for worker in workers if worker.returncode not in (0, *SOLVED)), 0):
            last_lines = (folder / "errors").read_text(errors="replace").strip()[-2000:]
            raise UserError(f"clingo stopped with code {code}. {last_lines}")
        return [_only_answer(folder / f"{i}.out") for i in range(number)]


def _only_answer(output: Path) -> str | None:
    """A line `name,argument,…` for each shown atom; None if clingo printed no answer, or two."""
    *lines, result = output.read_bytes().decode().removesuffix("\n").split("\n")
    answers = [line for line in lines if not line.startswith("Consequences")]
    if result != "SATISFIABLE" or len(answers) != 1:
        return None
    text = ")," + answers[0]
    for name in _SHOWN:
        text = text.replace(f"),{name}(", f"\n{name},")
    return text[:-1] + "\n" if answers[0] else ""


def _watch(workers: "list[subprocess.Popen[bytes]]", caps: Reasoning) -> None:
    deadline = time.monotonic() + caps.seconds
    while running := [worker for worker in workers if worker.poll() is None]:
        if time.monotonic() > deadline:
            raise CapExceeded(_OVER_CAP.format(cap=f"time cap of {caps.seconds:g} s", option="--logic-timeout"))
        with suppress(psutil.NoSuchProcess):
            if sum(psutil.Process(worker.pid).memory_info().rss for worker in running) > caps.megabytes * 2**20:
                raise CapExceeded(_OVER_CAP.format(cap=f"memory cap of {caps.megabytes} MB", option="--logic-memory"))
        time.sleep(_POLL_SECONDS)
