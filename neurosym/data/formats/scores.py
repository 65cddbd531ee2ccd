"""Other tools' scores: rows of scored triples, or the ranking files of AnyBURL and PyClause."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from neurosym.data.facts import COLUMNS
from neurosym.data.formats.columns import triple_table
from neurosym.data.formats.delimited import triple_separator
from neurosym.data.formats.sheet import Sheet
from neurosym.data.formats.tabular import is_text, read_sheet
from neurosym.errors import Place, UserError
from neurosym.texts import LONGEST_LINE, read_text

_RANKING_LINE = re.compile(r"^(Heads|Tails):", re.MULTILINE)

_Candidates = list[tuple[str, float]]


def read_scores(path: Path) -> pd.DataFrame:
    """Triples with a `score` and, from a ranking file, the `side` that it was given for.

    The rows of one query of a ranking file come in the order of their ranking.
    """
    text = read_text(path) if is_text(path) else None
    if text and _RANKING_LINE.search(text, 0, 2 * LONGEST_LINE):
        return _some(pd.DataFrame(_ranked(text, path), columns=[*COLUMNS, "score", "side"]), path)
    return _some(_listed(read_sheet(path, lambda text: triple_separator(text, path, is_wide=False), text)), path)


def frame_scores(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(bool), float))
    return _some(_listed(Sheet.of_frame(frame, "the frame of scores")), "the frame of scores")


def _some(scores: pd.DataFrame, source: object) -> pd.DataFrame:
    if scores.empty:
        raise UserError(f"{source}: holds no scores. Write rows of a subject, a relation, an object and a score.")
    return scores


def _number(cell: str) -> float:
    """NaN for anything but a finite number. A comma is a decimal point."""
    try:
        number = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _listed(sheet: Sheet) -> pd.DataFrame:
    triples, cells, layout = triple_table(sheet, "score")
    plain = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
    is_number = pc.match_substring_regex(plain, r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$")
    scores = np.asarray(pc.if_else(is_number, plain, "nan").cast("float64"))
    for row in np.flatnonzero(~np.isfinite(scores))[:1]:
        problem = f'the score "{cells[row]}" is not a finite number' if cells[row].as_py() else "the score is missing"
        raise layout.rows.fault(row, f"{problem}. To rank a candidate last, remove its row.")
    return triples.assign(score=scores)


def _ranked(text: str, path: Path) -> Iterator[tuple[str, str, str, float, str]]:
    by_query: dict[tuple[str, str, str], dict[str, _Candidates]] = defaultdict(dict)
    for (subject, relation, object_), side, candidates in _lists(text, path):
        anchor, answer = (object_, subject) if side == "head" else (subject, object_)
        by_query[anchor, relation, side][answer] = candidates
    for (anchor, relation, side), by_answer in by_query.items():
        for candidate, score in _merged(by_answer):
            subject, object_ = (candidate, anchor) if side == "head" else (anchor, candidate)
            yield subject, relation, object_, score, side


def _merged(by_answer: dict[str, _Candidates]) -> _Candidates:
    """One list for a query that has a list for each test answer, from which the other answers may be filtered out.

    Each answer stays behind as many rivals as in its own list.
    """
    rivals: dict[str, float] = {}
    answers = []
    for answer, candidates in by_answer.items():
        ahead = 0
        for candidate, score in candidates:
            if candidate == answer:
                answers.append((ahead, candidate, score))
            elif candidate not in by_answer:
                rivals.setdefault(candidate, score)
                ahead += 1
    merged = list(rivals.items())
    for ahead, answer, score in sorted(answers, key=lambda each: (-each[0], each[2])):
        merged.insert(ahead, (answer, score))
    return merged


def _lists(text: str, path: Path) -> Iterator[tuple[list[str], str, _Candidates]]:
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
        yield triple, "head" if start[1] == "Heads" else "tail", list(zip(cells[::2], scores, strict=True))
