"""Other tools' scores: rows of scored triples, or the ranking files of AnyBURL and PyClause."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from neurosym.data.cells import TripleRows
from neurosym.data.facts import COLUMNS
from neurosym.data.sources import with_standard_columns
from neurosym.errors import Place, UserError
from neurosym.files import read_text

_RANKING_LINE = re.compile(r"^(Heads|Tails):", re.MULTILINE)


def read_scores(path: Path) -> pd.DataFrame:
    """Triples with a `score` and, from a ranking file, the `side` that it was given for."""
    text = read_text(path)
    if _RANKING_LINE.search(text):
        frame = pd.DataFrame(_ranked(text, path), columns=[*COLUMNS, "score", "side"])
    else:
        frame = pd.DataFrame(_listed(TripleRows(path, "score", text)), columns=[*COLUMNS, "score"])
    if frame.empty:
        raise UserError(f"{path}: holds no scores.")
    return frame


def frame_scores(frame: pd.DataFrame) -> pd.DataFrame:
    frame = with_standard_columns(frame)
    if frame.empty or "score" not in frame or not np.isfinite(pd.to_numeric(frame["score"], errors="coerce")).all():
        raise UserError('a frame of scores needs a column "score", with a finite number in every row.')
    return frame[COLUMNS].astype(str).assign(score=frame["score"].astype(float))


def _number(cell: str) -> float:
    """NaN for anything but a finite number. A comma is a decimal point."""
    try:
        number = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _listed(rows: TripleRows) -> Iterator[tuple[str, str, str, float]]:
    for line, cells in rows:
        cell = cells[3] if len(cells) > 3 else ""
        if math.isnan(score := _number(cell)):
            problem = f'the score "{cell}" is not a finite number' if cell else "the score is missing"
            raise rows.fault(line, f"{problem}. To rank a candidate last, remove its row.")
        yield cells[0], cells[1], cells[2], score


def _ranked(text: str, path: Path) -> Iterator[tuple[str, str, str, float, str]]:
    """A test triple, then a line each of `Heads:` and `Tails:`, with candidates and scores in turn."""
    triple: list[str] = []
    for number, line in enumerate(text.split("\n"), start=1):
        place, start = Place(str(path), number, line), _RANKING_LINE.match(line)
        rest = line[start.end() if start else 0 :].strip()
        cells = [cell.strip() for cell in rest.split("\t" if "\t" in rest else None)]
        if not start:
            triple = cells or triple
            if len(cells) not in (0, 3):
                raise UserError("expected a test triple, or a line that starts with Heads: or Tails:.", place)
            continue
        scores = list(map(_number, cells[1::2]))
        if not triple or len(cells) % 2 or any(map(math.isnan, scores)):
            raise UserError("expected candidates and finite scores in turn, below a test triple.", place)
        subject, relation, object_ = triple
        for candidate, score in zip(cells[::2], scores, strict=True):
            if start[1] == "Heads":
                yield candidate, relation, object_, score, "head"
            else:
                yield subject, relation, candidate, score, "tail"
