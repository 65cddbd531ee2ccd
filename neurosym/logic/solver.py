"""Run clingo in a child process under caps, since grounding can be neither interrupted nor limited."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil

from neurosym.errors import UserError
from neurosym.settings import Reasoning

Task = Literal["only_answer", "cautious", "core"]

_POLL_SECONDS = 0.01
_ADVICE = "A rule may count without end, or pair entities that nothing in its body links."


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
        command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), task, name, str(number)]
        with (
            (folder / "errors").open("wb") as errors,
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors, start_new_session=True) as worker,
        ):
            try:
                _watch(worker, caps)
            finally:
                worker.kill()
        if worker.returncode:
            last_lines = (folder / "errors").read_text(errors="replace").strip()[-2000:]
            raise UserError(f"clingo stopped with code {worker.returncode}. {last_lines}")
        outputs = [folder / f"{i}.out" for i in range(number)]
        return [path.read_bytes().decode() if path.exists() else None for path in outputs]


def _watch(worker: "subprocess.Popen[bytes]", caps: Reasoning) -> None:
    deadline = time.monotonic() + caps.seconds
    process = psutil.Process(worker.pid)
    while worker.poll() is None:
        if time.monotonic() > deadline:
            raise CapExceeded(
                f"logic reached its time cap of {caps.seconds:g} s, so there are no verdicts. "
                f"{_ADVICE} If the work is just large, raise --logic-timeout."
            )
        with suppress(psutil.NoSuchProcess):
            if process.memory_info().rss > caps.megabytes * 2**20:
                raise CapExceeded(
                    f"logic reached its memory cap of {caps.megabytes} MB, so there are no verdicts. "
                    f"{_ADVICE} If the work is just large, raise --logic-memory."
                )
        time.sleep(_POLL_SECONDS)
