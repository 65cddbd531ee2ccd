"""The process in which clingo runs: `python worker.py TASK FOLDER FIRST COUNT STEP`.

It solves `rules.lp` with its share of `0.lp`, `1.lp`, … and prints in clingo's own format: a line of atoms for each
answer, then the result. It imports nothing of the package, so that it starts at once.
The task `call` runs a pickled function instead, and prints its pickled result.
"""

import gc
import os
import pickle
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import clingo

# clingo's own printer is several times faster than reading symbols in Python, and needs half the memory.
OPTIONS = {
    "only_answer": ["--models=2"],
    "cautious": ["--models=0", "--enum-mode=cautious", "--quiet=1"],
}
SOLVED = (10, 20, 30)  # clingo's exit codes for satisfiable, unsatisfiable and exhausted
OVERFLOW = 3


class Calls:
    """What a program can call with `@`. A user's rules cannot."""

    def overflow(self, message: clingo.Symbol) -> None:
        os.write(2, f"{message}\n".encode())
        os._exit(OVERFLOW)


def ground(control: clingo.Control, files: Sequence[str]) -> None:
    for file in files:
        control.load(file)
    control.ground([("base", [])], Calls())


class Solver(clingo.Application):
    def main(self, control: clingo.Control, files: Sequence[str]) -> None:
        ground(control, files)
        control.solve()


def core(files: list[str]) -> list[str]:
    """For each `_goal`, a minimal set of `_given(number, truth)` atoms that leaves no answer set with it.

    True facts are preferred. Each is returned as `_given(goal, number)`.
    """
    control = clingo.Control(["--warn=none"])
    ground(control, files)
    given, goals = (
        {atom.literal: atom.symbol for atom in control.symbolic_atoms.by_signature(*signature)}
        for signature in (("_given", 2), ("_goal", 1))
    )

    def refuted(assumed: list[int]) -> bool:
        return bool(control.solve(assumptions=assumed).unsatisfiable)

    def needed(base: list[int], candidates: list[int]) -> list[int]:
        """QuickXplain (Junker, 2004): halve the candidates, given that all of them with `base` are refuted."""
        if len(candidates) == 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        of_second = [] if refuted(base + first) else needed(base + first, second)
        return of_second if of_second and refuted(base + of_second) else needed(base + of_second, first) + of_second

    true_first = sorted(given, key=lambda literal: (-given[literal].arguments[1].number, given[literal]))
    found = []
    for goal, own in goals.items():
        blamed: list[int] = []  # the solver's own core is a few facts, where halving all of them would take long
        if control.solve(assumptions=[goal, *true_first], on_core=blamed.extend).unsatisfiable and not refuted([goal]):
            candidates = sorted(given.keys() & blamed, key=true_first.index)
            numbers = (given[literal].arguments[0] for literal in needed([goal], candidates))
            found += [f"_given({own.arguments[0]},{number})" for number in numbers]
    return found


def call(folder: Path) -> None:
    gc.disable()  # a search makes millions of objects, and frees few
    sys.path[:] = pickle.loads((folder / "path").read_bytes())
    sys.stdout.buffer.write(pickle.dumps(pickle.loads((folder / "call").read_bytes())()))
    sys.stdout.flush()
    os._exit(0)


def main(task: str, folder: Path, numbers: range) -> None:
    if task == "call":
        call(folder)
    for number in numbers:
        files = [str(folder / "rules.lp"), str(folder / f"{number}.lp")]
        if task == "core":
            print(",".join(core(files)), "SATISFIABLE", sep="\n", flush=True)
            continue
        options = [*OPTIONS[task], "--verbose=0", "--warn=none", "--out-ifs=,"]
        if number == numbers[-1]:
            options.append("--fast-exit")  # freeing a large program takes seconds
        if (code := clingo.clingo_main(Solver(), [*options, *files])) not in SOLVED:
            os._exit(code)
    os._exit(0)


def exit_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes, however the parent died
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=exit_with_parent, daemon=True).start()
    main(sys.argv[1], Path(sys.argv[2]), range(*map(int, sys.argv[3:])))
