"""Generated graphs for the benchmarks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import neurosym

# Unsplit graphs of the one relation r0, by their number of entities. Half of a star leads to its hub, and half away.
LINKS = {
    "order": lambda size: np.triu_indices(size, 1),
    "chain": lambda size: (np.arange(size), np.arange(size) + 1),
    "star": lambda size: (
        np.arange(1, size) * (np.arange(1, size) % 2),
        np.arange(1, size) * (np.arange(size - 1) % 2),
    ),
}


def prepare(name: str, folder: Path) -> None:
    """Write a graph such as `hubs-20000`. The number counts facts or, for families, is the seed."""
    kind, size = name.partition("-")[0], int(name.partition("-")[2])
    if folder.exists():
        return
    if kind == "families":
        neurosym.generate_data(kind, folder, shape=neurosym.FamilyShape(6, 4, 2), seed=size)
        return
    if kind in LINKS:
        folder.mkdir(parents=True)
        subjects, objects = LINKS[kind](size)
        _frame(subjects, 0 * subjects, objects).to_csv(folder / "facts.txt", sep="\t", header=False, index=False)
        return
    if kind == "unsplit":
        folder.mkdir(parents=True)
        hubs(size // 5, 37, size).to_csv(folder / "facts.tsv", sep="\t", header=False, index=False)
        pa.default_memory_pool().release_unused()  # or the job would have to share the machine with gigabytes of text
        return
    shapes = {"hubs": lambda: hubs(size // 9, 37, size), "relations": lambda: hubs(size // 20, size // 100, size)}
    facts = (shapes | {"components": lambda: components(size), "taxonomy": lambda: taxonomy(size)})[kind]()
    held_out = 10 if kind == "taxonomy" else min(size // 100, 5000)
    folder.mkdir(parents=True)
    parts = {"test": facts[:held_out], "valid": facts[held_out : 2 * held_out], "train": facts[2 * held_out :]}
    for part, rows in parts.items():
        rows.to_csv(folder / f"{part}.txt", sep="\t", header=False, index=False)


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


def components(facts: int) -> pd.DataFrame:
    """Groups of eight, in which r0 is symmetric, r2 is the inverse of r1, and r3 is noise."""
    random, drawn = np.random.default_rng(0), facts // 5
    firsts = 8 * (np.arange(drawn) // 4)
    a, b, c, d, e, f = firsts + random.integers(8, size=(6, drawn))
    return _frame(np.concatenate([a, b, c, d, e]), np.repeat([0, 0, 1, 2, 3], drawn), np.concatenate([b, a, d, c, f]))


def taxonomy(facts: int) -> pd.DataFrame:
    """Half of the facts are r0, a forest of random trees of 500; the others are spread over r1 to r4."""
    random, nodes = np.random.default_rng(0), np.arange(facts // 2)
    parents = nodes - nodes % 500 + (nodes % 500 * random.random(len(nodes))).astype(int)
    others = random.integers(len(nodes), size=(2, len(nodes)))
    relations = np.concatenate([0 * nodes, random.integers(1, 5, size=len(nodes))])
    return _frame(np.concatenate([nodes, others[0]]), relations, np.concatenate([parents, others[1]]))
