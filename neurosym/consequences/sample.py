"""The consequences of a split, and a seeded sample that stands for all of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from neurosym.consequences.near_misses import near_misses
from neurosym.data.facts import Ids, Mask, Scores, Triples
from neurosym.data.groups import members
from neurosym.data.splits import Split
from neurosym.evaluation.sampling import affordable
from neurosym.models.logic import Logic
from neurosym.models.taught.syllabus import is_set_aside
from neurosym.progress import part
from neurosym.reasoning.derivations import Derivations, derivations

SAMPLE_SIZE = 2000
NO_SCORECARD = "There is no scorecard"  # the start of each note that gives a reason
MOST_RULES_APART = 30  # more are sampled by their relation, and shown in groups
_DEPTHS = (1, 2, 3, 4, 5, 9)  # each starts a stratum


@dataclass(frozen=True, eq=False)
class Sample:
    derived: Derivations
    """All true facts that follow, those of valid among them."""
    population: Derivations
    """The consequences."""
    drawn: Derivations
    weights: Scores
    """How many consequences each drawn one stands for."""
    misses: pd.DataFrame
    """The near misses: `subject`, `relation` and `object` as ids, `of` as a row of `drawn`, and `lacks`."""
    notes: tuple[str, ...]

    @cached_property
    def near_misses(self) -> Triples:
        return Triples(self.drawn.facts.vocabulary, self.misses[["subject", "relation", "object"]].to_numpy(np.int64))

    def frame(self) -> pd.DataFrame:
        """The drawn consequences, and then the near misses, each with the rules and the depth of its consequence."""
        drawn, of = self.drawn, self.misses["of"].to_numpy(np.int64)
        shared = pd.DataFrame(
            {"pair": np.arange(len(drawn)), "rule": drawn.rule_texts(), "depth": drawn.depths, "weight": self.weights}
        )
        of_misses = shared.iloc[of].reset_index(drop=True).assign(weight=self.weights[of] / np.bincount(of)[of])
        consequences = drawn.facts.frame().assign(kind="consequence").join(shared)
        misses = self.near_misses.frame().assign(kind="near miss").join(of_misses).assign(lacks=self.misses["lacks"])
        return pd.concat([consequences, misses], ignore_index=True).astype({"rule": str, "lacks": object})


def sample_consequences(logic: Logic, split: Split, seed: int, untaught: bool = False) -> Sample:
    """With `untaught`, only the tenth that teaching sets aside is drawn from. It still stands for all."""
    with part(0.4):
        derived = derivations(logic.theory, split.premises or logic.evidence, logic.derived, logic.caps)
    population = derived[~derived.facts.among(split.evidence("train+valid"))]
    eligible = is_set_aside(population.facts) if untaught else np.ones(len(population), dtype=bool)
    most = min(SAMPLE_SIZE, affordable(split.train.vocabulary) // 2)
    rows, weights = _drawn(_strata(population), population.facts.hashes(seed), eligible, most)
    drawn = population[rows]
    # A near miss that the rules deny may have been taught as false.
    with part(0.6):
        misses, notes = near_misses(drawn, logic, split, seed, untaught and bool(logic.forbidding))
    if len(population) and not len(rows):
        notes += (f"{NO_SCORECARD}, because no consequence is in the tenth that teaching sets aside.",)
    return Sample(derived, population, drawn, weights, misses, notes)


def _strata(population: Derivations) -> Ids:
    """By depth and by rule. A fact of several rules goes with the rarest, so that each rule has a sample."""
    sizes, by = population.by.sum(axis=0), population.by
    if np.count_nonzero(sizes) > MOST_RULES_APART:
        groups = population.facts.relations
    else:
        rarity = np.argsort(np.argsort(sizes, kind="stable"))
        groups = np.minimum.reduceat(rarity[by.indices], by.indptr[:-1]) if len(population) else rarity[:0]
    return np.unique(groups * (len(_DEPTHS) + 1) + np.digitize(population.depths, _DEPTHS), return_inverse=True)[1]


def _drawn(strata: Ids, hashes: np.ndarray, eligible: Mask, most: int) -> tuple[Ids, Scores]:
    """Half of the sample is shared out evenly, for the small strata, and half by size, for the whole."""
    sizes, rows = np.bincount(strata), np.flatnonzero(eligible)
    if len(rows) > most:
        wanted = np.ceil(most / 2 * (1 / len(sizes) + sizes / sizes.sum())).astype(np.int64)
        pools = [each[eligible[each]] for each in members(strata)]
        chosen = [pool[np.argsort(hashes[pool])[:number]] for pool, number in zip(pools, wanted, strict=True)]
        rows = np.sort(np.concatenate(chosen))
    return rows, sizes[strata[rows]] / np.bincount(strata[rows])[strata[rows]]
