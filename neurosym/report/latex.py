"""The main tables of a report in LaTeX. A table that would not fit a page is divided."""

import math
import re
from collections.abc import Iterator, Sequence

from neurosym.report.document import FEW, Document, Table

# At \footnotesize, in the text block of the article class. A character is reckoned as the width of a digit.
LINE, PAGE = 76, 44  # characters, and lines
WIDEST_FIRST, WIDEST, BETWEEN = 34, 26, 2  # characters of a column, and between two
_POINTS_PER_CHARACTER = 4.3

_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
_ESCAPES |= {"λ": r"$\lambda$", FEW: r"\dag{}", "±": r"$\pm$", "−": "$-$", '"': r"\textquotedbl{}", "\n": " "}
_ESCAPES |= {character: f"\\{character}" for character in "&%$#_{}"}


def latex(document: Document) -> str:
    """They need booktabs, and fontenc with T1."""
    return "\n".join(map(_table, document.main_tables))


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(_ESCAPES))


def _width(text: str) -> float:
    """Capitals and m and w are wider than a digit, and punctuation is narrower."""
    return sum(1.6 if c.isupper() or c in "mw%+±−_" else 0.7 if c in " .,()[]il" else 1.05 for c in text)


def _table(table: Table) -> str:
    header, *rows = table.texts()
    numeric = table.numeric
    rows = [
        [re.sub(r"-(?=\d)", "−", text) if is_so else text for text, is_so in zip(row, numeric, strict=True)]
        for row in rows
    ]
    widths = [
        min(math.ceil(max(map(_width, column))), WIDEST if number else WIDEST_FIRST)
        for number, column in enumerate(zip(header, *rows, strict=True))
    ]
    pieces = []
    for columns in _side_by_side(widths):
        heights = [max(_lines(row[column], widths[column]) for column in columns) for row in rows]
        for page in _filling(heights, PAGE):
            body = [_row([rows[number][c] for c in columns], [widths[c] for c in columns]) for number in page]
            if table.has_total and page[-1] == len(rows) - 1 and len(page) > 1:
                body.insert(-1, r"\midrule")
            alignment = "".join("r" if numeric[column] else "l" for column in columns)
            head = _row([header[column] for column in columns], [widths[column] for column in columns])
            lines = [rf"\noindent\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule", head, r"\midrule", *body]
            pieces += [*lines, r"\bottomrule", r"\end{tabular}\par\medskip"]
    note = [rf"\noindent {_escaped(table.note)}\par\medskip"] if table.note else []
    opening = r"{\footnotesize\raggedright\setlength{\tabcolsep}{4pt}"
    title = rf"\noindent\textbf{{{_escaped(table.title)}}}\par\nopagebreak\smallskip"
    return "\n".join([opening, title, *pieces, *note, "}", ""])


def _side_by_side(widths: Sequence[int]) -> Iterator[list[int]]:
    """The columns of each piece. The first column stands in all."""
    for others in _filling([width + BETWEEN for width in widths[1:]], LINE - widths[0]):
        yield [0, *(column + 1 for column in others)]


def _filling(sizes: Sequence[int], room: int) -> Iterator[list[int]]:
    """The positions, in runs whose sizes fit the room."""
    run: list[int] = []
    for position, size in enumerate(sizes):
        if run and sum(sizes[each] for each in run) + size > room:
            yield run
            run = []
        run.append(position)
    yield run


def _lines(text: str, width: int) -> int:
    return 1 if _width(text) <= width else math.ceil(1.25 * _width(text) / width)


def _row(texts: Sequence[str], widths: Sequence[int]) -> str:
    return " & ".join(map(_cell, texts, widths)) + r" \\"


def _cell(text: str, width: int) -> str:
    """A text that is too wide may break at its punctuation, and within a long word."""
    if _width(text) <= width:
        return _escaped(text)
    pieces = re.findall(r"[^/_(,]{1,14}[/_(,]*|[/_(,]+", text) if re.search(r"\S{20}", text) else [text]
    joined = r"\allowbreak{}".join(map(_escaped, pieces))
    return rf"\parbox[t]{{{width * _POINTS_PER_CHARACTER:.0f}pt}}{{\raggedright {joined}\strut}}"
