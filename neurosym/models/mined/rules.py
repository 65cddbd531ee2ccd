"""A model's rules, apart from any graph: as they were mined or read, and as a folder holds them."""

import json
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts, Vocabulary
from neurosym.errors import UserError
from neurosym.mining.table import RuleTable
from neurosym.mining.walks import NONE, OPEN, SELF, WIDTH
from neurosym.models.mined.learner import RULES_FILE, TABLE_FILE
from neurosym.reasoning.recounting import recounted
from neurosym.rules.importers.weighted import VARIABLE_MARK, Weighted, count_weighted, weighted_lines
from neurosym.rules.library import RuleFile
from neurosym.rules.origin import origin_line
from neurosym.settings import MAX_LENGTH, Reasoning
from neurosym.storage.arrays import read_arrays, write_arrays
from neurosym.storage.files import write_text

CHANGED = "cut short or changed. To use other rules, train with --rule-file."


@dataclass(frozen=True, eq=False)
class ModelRules:
    table: RuleTable
    source: RuleFile | Facts
    """The file that they were read from, or the facts that they were mined from."""
    rest: str = ""
    """The file without the table's lines, if other rules with a confidence are left. clingo applies those."""

    @classmethod
    def read(cls, file: RuleFile, evidence: Facts) -> Self:
        """The table is in the file's own names. A confidence that the file lacks is counted on the evidence."""
        found = weighted_lines(file.text, file.shown_path)
        names = sorted({atom[1] for rule in found for atom in (rule.head, *rule.body)})
        relations = {name: number for number, name in enumerate(names)}
        entities: dict[str, int] = {}
        lines, paths, rows = file.text.split("\n"), [], []
        for rule in found:
            if (rule.distinct or not rule.body) and (row := _as_path(rule, entities, relations)):
                paths.append(rule)
                rows.append(row + [0] * (WIDTH - len(row)))
                lines[rule.place.line - 1] = ""
        paths = recounted(paths, evidence, Reasoning(min_confidence=0))
        table = RuleTable(
            Vocabulary(pd.Index(list(entities), dtype=object), pd.Index(names, dtype=object)),
            np.array(rows, dtype=np.int64).reshape(-1, WIDTH),
            np.array([rule.confidence for rule in paths], dtype=float),
            np.array([rule.support for rule in paths], dtype=np.int64),
            sampled=np.zeros(len(paths), dtype=bool),
            prior=np.zeros(len(paths), dtype=bool),
        )
        rest = "\n".join(lines)
        return cls(table, file, rest if count_weighted(rest, file.shown_path) else "")

    @property
    def others(self) -> RuleFile | None:
        return replace(self.source, text=self.rest) if isinstance(self.source, RuleFile) and self.rest else None

    def save(self, folder: Path) -> None:
        """The table for the model, and a rule file for people and for deduction."""
        table, source = self.table, self.source
        text = source.text if isinstance(source, RuleFile) else origin_line(source) + table[~table.prior].text()
        write_text(folder / RULES_FILE, text)
        labels = [axis.tolist() for axis in table.vocabulary.axes[:2]]
        about = json.dumps({"labels": labels, "rest": self.rest, "checksum": _checksum(text)}).encode()
        arrays = table.columns
        arrays.update(rules=table.rules.astype(np.int32), about=np.frombuffer(about, np.uint8))
        write_arrays(folder / TABLE_FILE, arrays)

    @classmethod
    def load(cls, folder: Path, file: RuleFile) -> Self:
        arrays = read_arrays(folder / TABLE_FILE)
        about = json.loads(arrays.pop("about").tobytes())
        if about["checksum"] != _checksum(file.text):
            raise UserError(f"{file.path}: {CHANGED}")
        vocabulary = Vocabulary(*(pd.Index(labels, dtype=object) for labels in about["labels"]))
        return cls(RuleTable(vocabulary, arrays.pop("rules").astype(np.int64), **arrays), file, about["rest"])


def _checksum(text: str) -> int:
    """Comment lines may change: deleting the one on their origin is how rules are adopted."""
    return zlib.crc32("".join(line for line in text.split("\n") if not line.startswith("%")).encode())


def _as_path(rule: Weighted, entities: dict[str, int], relations: dict[str, int]) -> list[int] | None:
    """None if the body is not one path that leads away from a variable of the head. New entities get a number."""
    given, head, opposite = rule.head
    backwards = given[0] != VARIABLE_MARK
    given, opposite = (opposite, given) if backwards else (given, opposite)
    path, steps, left = [given], [], list(rule.body)
    while left:
        onward = [atom for atom in left if path[-1] in atom[::2]]
        if len(onward) != 1 or path[-1][0] != VARIABLE_MARK:
            return None
        left.remove(atom := onward[0])
        steps.append(relations[atom[1]] + len(relations) * (atom[0] != path[-1]))
        path.append(atom[2] if atom[0] == path[-1] else atom[0])
    if given[0] != VARIABLE_MARK or len(set(path)) < len(path) or len(steps) > MAX_LENGTH:
        return None
    if opposite[0] == VARIABLE_MARK and opposite != given:
        return [relations[head], NONE, OPEN, len(steps), *steps] if path[-1] == opposite else None
    constant = SELF if opposite == given else entities.setdefault(opposite, len(entities))
    end = OPEN if path[-1][0] == VARIABLE_MARK else entities.setdefault(path[-1], len(entities))
    return [relations[head] + len(relations) * backwards, constant, end, len(steps), *steps]
