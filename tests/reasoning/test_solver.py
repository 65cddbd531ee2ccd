import errno
from pathlib import Path

import pytest

from neurosym import Reasoning, UserError
from neurosym.reasoning.clingo import solver


def worker_that_prints(output, write, monkeypatch):
    monkeypatch.setattr(solver, "_WORKER", write("worker.py", f"import os; os.write(1, {output!r})"))


def test_a_full_temporary_folder_is_named(cli, write, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    arguments = ["deduce", write("f.tsv", "a\tr\tb\n"), "--rules", write("r.lp", "symmetric(r)."), "--out", "new.tsv"]
    monkeypatch.setattr(Path, "write_bytes", full)
    result = cli(*arguments)
    assert result.code == 2 and "No space left on device" in result.err and "TMPDIR" in result.err


@pytest.mark.parametrize("output", [b"", b"fact(1,2,3),fa", b"fact(1,2,3)\nSATIS"])
def test_output_that_is_cut_short_is_no_answer(write, monkeypatch, output):
    worker_that_prints(output, write, monkeypatch)
    with pytest.raises(UserError, match="cut short"):
        solver.solve("only_answer", "", [""], Reasoning())


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_line_ends_do_not_matter(write, monkeypatch, end):
    worker_that_prints(b"fact(1,2,3),fact(4,5,6)" + end + b"SATISFIABLE" + end, write, monkeypatch)
    assert solver.solve("only_answer", "", [""], Reasoning()) == ["\nfact,1,2,3\nfact,4,5,6\n"]


def test_each_input_gets_its_own_answer():
    inputs = [":- #true." if n % 3 == 0 else f"fact({n},0,0)." for n in range(20)]
    expected = [None if n % 3 == 0 else f"\nfact,{n},0,0\n" for n in range(20)]
    assert solver.solve("cautious", "", inputs, Reasoning()) == expected
