"""The process in which clingo runs: `python worker.py TASK FOLDER FIRST COUNT STEP`.

It solves `rules.lp` with its share of `0.lp`, `1.lp`, … and writes `0.out`, `1.out`, … A program with no answer
writes no file. It imports nothing of the package, so that it starts at once.
"""

import os
import sys
import threading
from pathlib import Path

import clingo

SHOWN = ("fact", "_false", "_conflict", "_witness", "_numbered", "_given")


def lines(symbols: list[clingo.Symbol]) -> str:
    """A line `name,argument,…` for each symbol. Printing one tuple is far faster than printing each."""
    text = ")," + str(clingo.Tuple_([*symbols, clingo.Number(0)]))[1:]
    for name in SHOWN:
        text = text.replace(f"),{name}(", f"\n{name},")
    return text.removesuffix("),0)") + "\n" if symbols else ""


def only_answer(control: clingo.Control) -> str | None:
    """The shown atoms, if there is exactly one answer set."""
    control.configuration.solve.models = 2  # type: ignore[union-attr]
    answers: list[str] = []
    control.solve(on_model=lambda model: answers.append(lines(list(model.symbols(shown=True)))))
    return answers[0] if len(answers) == 1 else None


def cautious(control: clingo.Control) -> str | None:
    """The shown atoms that hold in every answer set."""
    control.configuration.solve.models = 0  # type: ignore[union-attr]
    control.configuration.solve.enum_mode = "cautious"  # type: ignore[union-attr]
    answers: list[str] = []
    result = control.solve(on_last=lambda model: answers.append(lines(list(model.symbols(shown=True)))))
    return answers[0] if result.satisfiable and result.exhausted else None


def core(control: clingo.Control) -> str | None:
    """A minimal set of `_given(number, truth)` atoms that leaves no answer set, of true facts if it can be."""
    given = {atom.literal: atom.symbol for atom in control.symbolic_atoms.by_signature("_given", 2)}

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
    if not refuted(true_first):
        return None
    return lines([] if refuted([]) else [given[literal] for literal in needed([], true_first)])


def main(task: str, folder: Path, numbers: range) -> None:
    for number in numbers:
        control = clingo.Control(["--warn=none"])
        control.load(str(folder / "rules.lp"))
        control.load(str(folder / f"{number}.lp"))
        control.ground([("base", [])])
        answer = {"only_answer": only_answer, "cautious": cautious, "core": core}[task](control)
        if answer is not None:
            (folder / f"{number}.out").write_bytes(answer.encode())
    os._exit(0)  # freeing a large program takes seconds


def exit_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes, however the parent died
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=exit_with_parent, daemon=True).start()
    main(sys.argv[1], Path(sys.argv[2]), range(*map(int, sys.argv[3:])))
