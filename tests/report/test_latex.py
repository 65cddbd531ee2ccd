import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym import Training

PAPER = r"""\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs}
\begin{document}\input{tables}\end{document}"""


@pytest.mark.parametrize("runs", [1, 2])
def test_the_tables_compile_and_fit_a_page(write, runs):
    """60 relations with long names, some of them LaTeX's own signs, and five models."""
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex is not on the PATH")
    names = [f"/award/{'WOMAN_nominee/' * (n % 7)}50%_#{{{n}}}&$x^2$~\\é" for n in range(59)] + ["x" * 90]
    ends = np.random.default_rng(0).integers(30, size=(len(names), 20, 2))
    rows = [
        (f"e{a}", name, f"e{b}") for name, pairs in zip(names, ends, strict=True) for a, b in (*pairs, *pairs[:, ::-1])
    ]
    frame = pd.DataFrame(rows, columns=["subject", "relation", "object"]).drop_duplicates()
    rules = write("r.lp", "fact(Y,R,X) :- fact(X,R,Y).")
    models, how = dict.fromkeys(["one", "two", "three", "four", "five"], "distmult"), Training(rank=2, epochs=1)
    neurosym.make_report(neurosym.compare(frame, rules, models, runs=runs, training=how), out="tables.tex")
    write("paper.tex", PAPER)
    result = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True, check=False)
    log = result.stdout.decode(errors="replace")
    assert result.returncode == 0, log
    assert "Overfull" not in log
    assert "(1 page" not in log
