"""Facts as delimited text: subject, relation, object and an optional label on each line."""

from collections import Counter
from functools import lru_cache
from pathlib import Path

import pandas as pd

from neurosym.data.cells import QUOTED, REMARK, TripleRows, names_a_column
from neurosym.data.facts import COLUMNS
from neurosym.errors import UserError
from neurosym.files import write_text

LABELS = {"1": True, "+1": True, "1.0": True, "true": True}
LABELS |= {"0": False, "-1": False, "−1": False, "0.0": False, "-1.0": False, "false": False}

_FEWEST_TO_SPOT_A_HEADER = 20


def read_delimited(path: Path, default_label: bool = True) -> pd.DataFrame:
    """The facts of a file. A row without a label gets `default_label`."""
    rows = TripleRows(path, "label")
    subjects, relations, objects, labels = [], [], [], []
    stated: set[bool] = set()
    first_blank_label = 0
    for line, cells in rows:
        label = default_label
        if len(cells) > 3 and cells[3]:
            if (known := _label(cells[3])) is None:
                mend = "Write 1 or true, or -1, 0 or false; if this column holds no labels, remove it"
                raise rows.fault(line, f'unknown label "{cells[3]}". {mend}.')
            label = known
            stated.add(label)
        elif len(cells) > 3:
            first_blank_label = first_blank_label or line
        subjects.append(cells[0])
        relations.append(cells[1])
        objects.append(cells[2])
        labels.append(label)
    if first_blank_label and len(stated) == 2:
        raise rows.fault(first_blank_label, "the label is empty. Write 1 or -1, or remove the row if neither is known.")
    names = pd.DataFrame(dict(zip(COLUMNS, (subjects, relations, objects), strict=True)), dtype=str)
    if not rows.header and _may_be_header(subjects, relations, objects):
        raise rows.fault(
            next(iter(rows))[0],
            "cannot tell whether this row is a header or a fact. If a header, name the columns subject, relation "
            "and object. If a fact, put such a header above it.",
        )
    return names.assign(label=pd.Series(labels, dtype=bool))


@lru_cache(maxsize=64)
def _label(cell: str) -> bool | None:
    try:
        return LABELS.get(str(float(cell)))
    except ValueError:
        return LABELS.get(cell.lower())


def _may_be_header(*columns: list[str]) -> bool:
    """The first row shares no label with another, and either names a column or is alone in that."""
    subjects, relations, objects = columns
    if len(relations) < 2 or relations.count(relations[0]) > 1:
        return False
    if any(subjects.count(end) + objects.count(end) > 1 for end in (subjects[0], objects[0])):
        return False
    named = names_a_column([column[0] for column in columns])
    return named or (len(relations) >= _FEWEST_TO_SPOT_A_HEADER and 1 not in Counter(relations[1:]).values())


def write_delimited(facts: pd.DataFrame, path: Path) -> None:
    """Write tab-separated rows with no header, labelled 1 or -1, that `read_delimited` reads back."""
    lines = facts["label"].map({True: "1\n", False: "-1\n"}).astype(str)
    for name in COLUMNS[::-1]:
        cells = facts[name].astype(str)
        awkward = cells.str.contains(r'^["#]|[\t\n]')
        lines = (cells.mask(awkward, cells[awkward].map(_cell)) if awkward.any() else cells) + "\t" + lines
    write_text(path, "".join(lines.tolist()))


def _cell(label: str) -> str:
    if "\t" in label or "\n" in label:
        raise UserError(f"the label {label!r} holds a tab or line break, which a tab-separated file cannot.")
    return '"' + label.replace('"', '""') + '"' if QUOTED.fullmatch(label) or REMARK.match(label) else label
