"""A file of rules with confidences, made ready for prediction."""

from dataclasses import dataclass

import numpy as np

from neurosym.data.facts import Facts
from neurosym.mining.table import RuleTable
from neurosym.mining.walks import NONE, OPEN, SELF, WIDTH
from neurosym.reasoning.recounting import recounted
from neurosym.rules.importers.naming import Names
from neurosym.rules.importers.weighted import VARIABLE_MARK, Weighted, commented_weights, is_weighted, weighted_lines
from neurosym.rules.library import RuleFile
from neurosym.rules.terms import to_label
from neurosym.settings import MAX_LENGTH, Reasoning


@dataclass(frozen=True, eq=False)
class Readied:
    table: RuleTable
    others: RuleFile
    """The file without the table's rules. clingo applies what is left."""
    weights: dict[int, tuple[float, int]]
    """The confidence and support of what is left, by line."""
    inapplicable: int
    """Path rules that name a label which the data lacks."""


def read_rules(file: RuleFile, evidence: Facts) -> Readied:
    vocabulary = evidence.vocabulary
    entities, relations = (_Numbers(labels.tolist()) for labels in vocabulary.axes[:2])
    lines, rows, weights, inapplicable = file.text.split("\n"), [], [], 0
    found = recounted(weighted_lines(file.text, file.shown_path), evidence, Reasoning(min_confidence=0))
    for rule in found:
        try:
            if (rule.body and not rule.distinct) or (row := _as_path(rule, entities, relations)) is None:
                continue
            rows.append(row + [0] * (WIDTH - len(row)))
            weights.append((rule.confidence, rule.support))
        except KeyError:
            inapplicable += 1
        lines[rule.place.line - 1] = ""
    confidence, support = np.array(weights).reshape(-1, 2).T
    rules = np.array(rows, dtype=np.int64).reshape(-1, WIDTH)
    table = RuleTable(vocabulary, rules, confidence, support.astype(np.int64), np.zeros(len(rules), dtype=bool))
    others = RuleFile(file.name, file.path, "file", "\n".join(lines))
    if is_weighted(file.text):
        left = {rule.place.line: (rule.confidence, rule.support) for rule in found if lines[rule.place.line - 1]}
    else:
        left = commented_weights(others.text, file.shown_path)
    return Readied(table, others, left, inapplicable)


class _Numbers(dict[str, int]):
    """Ids by label, or by another tool's spelling of it."""

    def __init__(self, labels: list[str]) -> None:
        super().__init__((label, number) for number, label in enumerate(labels))
        self.names, self.size = Names(labels), len(labels)

    def __missing__(self, name: str) -> int:
        if (label := to_label(self.names.term(name))) not in self:
            raise KeyError(name)
        return self.setdefault(name, self[label])


def _as_path(rule: Weighted, entities: _Numbers, relations: _Numbers) -> list[int] | None:
    """None if the body is not one path that leads away from a variable of the head."""
    given, head, opposite = rule.head
    backwards = given[0] != VARIABLE_MARK
    given, opposite = (opposite, given) if backwards else (given, opposite)
    path, steps, left = [given], [], list(rule.body)
    while left:
        onward = [atom for atom in left if path[-1] in atom[::2]]
        if len(onward) != 1 or path[-1][0] != VARIABLE_MARK:
            return None
        left.remove(atom := onward[0])
        steps.append(relations[atom[1]] + relations.size * (atom[0] != path[-1]))
        path.append(atom[2] if atom[0] == path[-1] else atom[0])
    if given[0] != VARIABLE_MARK or len(set(path)) < len(path) or len(steps) > MAX_LENGTH:
        return None
    if opposite[0] == VARIABLE_MARK and opposite != given:
        return [relations[head], NONE, OPEN, len(steps), *steps] if path[-1] == opposite else None
    constant, end = SELF if opposite == given else entities[opposite], path[-1]
    ending = OPEN if end[0] == VARIABLE_MARK else entities[end]
    return [relations[head] + relations.size * backwards, constant, ending, len(steps), *steps]
