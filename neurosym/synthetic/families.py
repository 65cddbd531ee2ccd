"""Family trees. Only the tree is built here: kinship comes from rules/family.lp."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from neurosym.data.facts import COLUMNS, Facts, Triples
from neurosym.errors import UserError
from neurosym.reasoning.deduction import derive
from neurosym.rules.library import find_shipped
from neurosym.rules.theory import build_theory
from neurosym.settings import Reasoning, check_range

MOST_FACTS = 20_000_000
_RELATIONS = 17


@dataclass(frozen=True)
class FamilyShape:
    """The defaults are the paper's: five families of 23."""

    families: int = 5
    generations: int = 3
    children: int = 3

    def __post_init__(self) -> None:
        check_range("--families", self.families, 1)
        check_range("--generations", self.generations, 2, 1000)
        check_range("--children", self.children, 1, 1000)
        # Every descendant but the youngest brings a spouse and two parents-in-law.
        married = sum(self.children**generation for generation in range(1, self.generations - 1))
        people = 2 + 4 * married + self.children ** (self.generations - 1)
        if self.families * people**2 * _RELATIONS > MOST_FACTS:
            raise UserError(f"that shape has over {MOST_FACTS:,} facts. Lower --families, --generations or --children.")


def generate_families(shape: FamilyShape, seed: int) -> list[pd.DataFrame]:
    """For each family, every relation between every two of its members, labelled."""
    random, numbers = np.random.default_rng(seed), count(1)
    trees = [pd.DataFrame(_tree(shape, random, numbers), columns=COLUMNS) for _ in range(shape.families)]
    parentage = Facts.of(pd.concat(trees).assign(label=True))
    theory = build_theory([find_shipped("family")], parentage.vocabulary, Reasoning())
    derived = derive(theory, parentage, Reasoning()).facts
    vocabulary = derived.vocabulary.including(relations=theory.relations)
    true = derived[derived.labels].over(vocabulary)
    relations = np.flatnonzero(~vocabulary.relations.isin(theory.auxiliary))
    families = [np.unique(vocabulary.encode(tree)[:, ::2]) for tree in trees]
    ids = [np.stack(np.meshgrid(people, relations, people), axis=-1).reshape(-1, 3) for people in families]
    cells = Triples(vocabulary, np.concatenate(ids))
    facts = Facts(vocabulary, cells.ids, cells.among(true))
    return [facts[rows].frame() for rows in np.split(np.arange(len(facts)), len(families))]


def _tree(shape: FamilyShape, random: np.random.Generator, numbers: Iterator[int]) -> list[tuple[str, str, str]]:
    """Each link between parent and child, named from both ends. Men are M1, M2, …, and women W3, W4, …"""
    links: list[tuple[str, str, str]] = []

    def couple() -> tuple[str, str]:
        return f"M{next(numbers)}", f"W{next(numbers)}"

    def born(parents: tuple[str, str], male: bool) -> str:
        child = f"{'M' if male else 'W'}{next(numbers)}"
        for parent, role in zip(parents, ("father", "mother"), strict=True):
            links.extend([(parent, role, child), (child, "son" if male else "daughter", parent)])
        return child

    def married(person: str) -> tuple[str, str]:
        male = person.startswith("M")
        spouse = born(couple(), not male)
        return (person, spouse) if male else (spouse, person)

    couples = [couple()]
    for generation in range(2, shape.generations + 1):
        children = [born(parents, random.random() < 0.5) for parents in couples for _ in range(shape.children)]
        couples = [married(child) for child in children] if generation < shape.generations else []
    return links
