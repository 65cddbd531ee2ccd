"""Generated graphs for the benchmarks."""

from pathlib import Path

import numpy as np
import pandas as pd


def write_split(facts: pd.DataFrame, folder: Path, held_out: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    parts = {"test": facts[:held_out], "valid": facts[held_out : 2 * held_out], "train": facts[2 * held_out :]}
    for name, part in parts.items():
        part.to_csv(folder / f"{name}.txt", sep="\t", header=False, index=False)


def _frame(subjects: np.ndarray, relations: np.ndarray, objects: np.ndarray) -> pd.DataFrame:
    ids = pd.DataFrame({"subject": subjects, "relation": relations, "object": objects}).drop_duplicates()
    return ids.astype(str).radd(["e", "r", "e"]).sample(frac=1, random_state=0)


def hubs(entities: int, relations: int, facts: int) -> pd.DataFrame:
    """Each relation maps the 50 kinds of subject to kinds of object, within which a few objects are hubs."""
    random, kinds, drawn = np.random.default_rng(0), 50, int(1.1 * facts)
    subjects, relation = random.integers(entities, size=drawn), random.integers(relations, size=drawn)
    kind = random.integers(kinds, size=(relations, kinds))[relation, subjects % kinds]
    return _frame(subjects, relation, kind + kinds * (entities // kinds * random.random(drawn) ** 3).astype(int))[
        :facts
    ]


def taxonomy(facts: int) -> pd.DataFrame:
    """Half of the facts are r0, a forest of random trees of 500; the others are spread over r1 to r4."""
    random, nodes = np.random.default_rng(0), np.arange(facts // 2)
    parents = nodes - nodes % 500 + (nodes % 500 * random.random(len(nodes))).astype(int)
    others = random.integers(len(nodes), size=(2, len(nodes)))
    relations = np.concatenate([0 * nodes, random.integers(1, 5, size=len(nodes))])
    return _frame(np.concatenate([nodes, others[0]]), relations, np.concatenate([parents, others[1]]))
