"""OpenKE's layout: `train2id.txt` and its like have a count and then rows of ids, which two id maps name."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from neurosym.data.formats.columns import triple_table
from neurosym.data.formats.delimited import delimited_sheet
from neurosym.errors import Place, UserError, count
from neurosym.texts import read_text

OPENKE_FILE = re.compile(r"(train|valid|test)2id\.txt(\.gz)?", re.IGNORECASE)
_MAPS = {"subject": "entity2id.txt", "relation": "relation2id.txt", "object": "entity2id.txt"}


def read_openke(path: Path) -> pd.DataFrame:
    """Without an id map, the ids are the labels. `attrs["maps"]` has the maps that were read."""
    sheet = delimited_sheet(read_text(path).replace("\t", " "), " ", path)
    if not len(sheet) or sheet.filled(1)[0] or not sheet.row(0)[0].isdecimal():
        raise UserError(
            f"{path}: OpenKE's files start with the number of facts, and this one does not. "
            "Add that line, or say what its columns hold, as in --columns subject,object,relation."
        )
    if int(sheet.row(0)[0]) != len(sheet) - 1:
        raise sheet.fault(0, f"the file has {count(len(sheet) - 1, 'fact')}. If none is missing, correct this number.")
    rows = sheet[1:]
    for row in np.flatnonzero(rows.filled(0) != 3)[:1]:
        raise rows.fault(row, "expected three numbers: those of the subject, the object and the relation.")
    facts = triple_table(rows, "label", "1,3,2" if len(rows) else None)[0]
    found = {name: file for name in _MAPS.values() for file in sorted(path.parent.glob(f"{name}*"))[:1]}
    files = {name: file for name, file in found.items() if file.name.removesuffix(".gz") == name}
    labels = {name: _read_map(file) for name, file in files.items()}
    for column, name in _MAPS.items():
        if name in labels:
            ids, facts[column] = facts[column], facts[column].map(labels[name])
            for row in np.flatnonzero(facts[column].isna())[:1]:
                raise rows.fault(row, f"{name} lacks the number {ids[row]}. Use the map that was made with this file.")
    facts = facts.assign(label=True, line=rows.lines + 1)
    facts.attrs = {"file": str(path), "maps": list(files.values())}
    return facts


def _read_map(path: Path) -> dict[str, str]:
    """A count, and then rows of a label, which may have spaces, and its id."""
    labels: dict[str, str] = {}
    seen = set()
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        cells = line.strip().rsplit(None, 1)
        if not cells or (len(cells) == 1 and not labels):
            continue
        if len(cells) == 1 or not cells[1].isdecimal() or cells[1] in labels or cells[0] in seen:
            raise UserError("expected an id and then its number, each in one row only.", Place(str(path), number, line))
        labels[cells[1]] = cells[0]
        seen.add(cells[0])
    return labels
