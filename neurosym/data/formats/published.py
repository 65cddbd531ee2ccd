"""The two formats in which Trouillon et al. published their data: `.db` atoms and `.mat` sign matrices."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurosym.data.facts import COLUMNS
from neurosym.errors import Place, UserError
from neurosym.storage.files import write_text
from neurosym.texts import read_text

_ARGUMENT = r'\s*(?:"([^"]+)"|([^\s,()"](?:[^,()]*[^\s,()])?))\s*'
_ATOM = re.compile(rf"(!?)\s*([^\s(),!]+)\s*\({_ARGUMENT},{_ARGUMENT}\)\s*\.?\s*(?://.*)?")


def read_atoms(path: Path, label: bool = True) -> pd.DataFrame:
    """One fact a line: `mother(a,b)`, or `!mother(a,b)` for a false one."""
    rows = []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), start=1):
        if match := _ATOM.fullmatch(line):
            rows.append((match[3] or match[4], match[2], match[5] or match[6], label and not match[1]))
        elif line and not line.startswith(("//", "#")):
            message = "expected relation(subject,object), with ! before a false fact."
            raise UserError(message, Place(str(path), number, line))
    return pd.DataFrame(rows, columns=[*COLUMNS, "label"], dtype=object).astype({"label": bool})


def write_atoms(facts: pd.DataFrame, path: Path) -> None:
    rows = zip(*(facts[name].tolist() for name in (*COLUMNS, "label")), strict=True)
    write_text(path, "".join(f"{'' if true else '!'}{r}({s},{o})\n" for s, r, o, true in rows))


def read_matrix(path: Path) -> pd.DataFrame:
    """One relation, named after the file, from the square matrix `y`: 1 true, -1 false, 0 unobserved."""
    from scipy.io import loadmat

    try:
        signs: Any = loadmat(path).get("y")
    except Exception as error:  # scipy raises many unrelated types on a damaged file
        raise UserError(
            f"{path}: this is not a MATLAB file of version 7 or earlier ({error}). Save it with -v7."
        ) from error
    signs = np.asarray(signs.toarray() if hasattr(signs, "toarray") else signs)
    if signs.ndim != 2 or signs.shape[0] != signs.shape[1] or signs.dtype.kind not in "iuf":
        raise UserError(f'{path}: expected a square matrix of numbers in the variable "y".')
    if not np.isin(signs, (-1, 0, 1)).all():
        raise UserError(f'{path}: "y" may hold only 1 (true), -1 (false) and 0 (unobserved).')
    return matrix_facts(signs, path.stem)


def matrix_facts(signs: NDArray[np.int64], relation: str) -> pd.DataFrame:
    """The observed cells of a sign matrix. Entities are named by their row: e0, e1, …"""
    names = np.array([f"e{row}" for row in range(len(signs))], dtype=object)
    rows, columns = signs.nonzero()
    labels = signs[rows, columns] > 0
    return pd.DataFrame({"subject": names[rows], "relation": relation, "object": names[columns], "label": labels})
