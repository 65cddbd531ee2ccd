"""Mine rules: propose, count, and keep those that are better than chance and not redundant."""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from neurosym.data.facts import Facts, Ids, Mask
from neurosym.data.groups import members
from neurosym.mining.candidates import Traits, path_rules
from neurosym.mining.counting import count, expected_support, needed
from neurosym.mining.graph import luck
from neurosym.mining.table import RuleTable
from neurosym.mining.walks import CONSTANT, HEAD, LENGTH, SELF, STEPS, edges_of, in_threads, rule_rows
from neurosym.progress import Advance
from neurosym.rules.confidence import confidence, labelled_relations, tried

DEFAULT_LENGTH = 4
SIGNIFICANCE = 0.01
LEAST_CONFIDENCE = 0.001
BODIES_IN_ALL, FEWEST_BODIES, MOST_BODIES = 30_000, 100, 1000  # of one length; the last two for each relation
EDGES_IN_ALL, EDGES_PER_FACT = 1_500_000_000, 10_000  # to count the rules of one length; the larger holds
MOST_EDGES = 2000  # from the mean X. A long body that takes more runs through hubs, and says little
SHARE_FOR_PRUNING = 0.2  # of a time budget


@dataclass(frozen=True, eq=False)
class Mined:
    table: RuleTable
    cut_short: bool


def mine(
    facts: Facts, evidence: Mask, longest: int | None, budget: float | None, seed: int, advance: Advance,
    *, with_priors: bool = False,
) -> Mined:  # fmt: skip
    """Short rules come first, so that a budget costs only the longest.

    `evidence` marks the relations that are always given. Rules that rest on those alone are preferred.
    """
    search, longest = _Search(facts, evidence, seed), longest or DEFAULT_LENGTH
    stages = [search.paths(length) for length in range(1, longest + 1)]
    stages.insert(2, search.constants())
    jobs = [job for stage in stages for job in stage]
    first = jobs[0]() if jobs else search.counted(rule_rows(0, np.zeros((0, 1), np.int64)), 1, 1)
    deadline = time.monotonic() + (1 - SHARE_FOR_PRUNING) * (budget or math.inf)  # the first job may have to compile

    def in_time(number: int) -> RuleTable | None:
        advance(number / len(jobs), "")
        return jobs[number]() if time.monotonic() < deadline else None

    done = [first, *(table for table in in_threads(in_time, range(1, len(jobs))) if table is not None)]
    table = RuleTable.join(done)
    if with_priors:  # fewer are left to test after the pruning
        table = search.pruned(table)
        table = replace(table, prior=search.is_prior(table.rules))
    else:
        table = search.pruned(table[~search.is_prior(table.rules)])
    return Mined(table, len(done) < len(jobs))


class _Search:
    def __init__(self, facts: Facts, evidence: Mask, seed: int) -> None:
        self.facts, self.evidence, self.seed = facts, evidence, seed
        self.true, self.false = edges_of(facts[facts.labels]), edges_of(facts[~facts.labels])
        self.labelled = labelled_relations(facts)
        # Bodies are also sought in the evidence alone, where the other relations cannot crowd them out.
        given = facts[facts.labels & evidence[facts.relations]]
        self.graphs = [self.true, edges_of(given)] if 0 < len(given) < facts.labels.sum() else [self.true]
        # By relation, how often a rule that knows nothing would be right.
        every, true = (np.bincount(facts.relations, weights, len(evidence)) for weights in (None, facts.labels))
        self.base_rates = true / np.where(self.labelled, every, len(np.unique(facts.ids[:, ::2])) ** 2)

    @cached_property
    def traits(self) -> Traits:
        return Traits(self.true)

    def paths(self, length: int) -> list["partial[RuleTable]"]:
        steps = self.facts[self.facts.labels & (self.facts.subjects != self.facts.objects)]
        steps = steps[np.random.default_rng([self.seed, length]).permutation(len(steps))]
        heads = [rows for rows in members(steps.relations) if len(rows) > 1]
        most = int(np.clip(BODIES_IN_ALL / max(len(heads), 1) / 2, FEWEST_BODIES, MOST_BODIES))
        effort = max(EDGES_IN_ALL, EDGES_PER_FACT * len(steps)) // (2 * most * max(len(heads), 1))

        def job(rows: Ids) -> RuleTable:
            head, pairs = int(steps.relations[rows[0]]), steps.ids[rows, ::2]
            rules, seen = path_rules(self.graphs, head, pairs, length, most)
            return self.counted(rules, effort, seen)

        return [partial(job, rows) for rows in heads]

    def constants(self) -> list["partial[RuleTable]"]:
        if not self.facts.labels.any():
            return []
        searched = len(self.traits.sizes)

        def job(heads: Ids) -> RuleTable:
            return self.counted(self.traits.rules(heads), 0, searched)

        return [partial(job, heads) for heads in self.traits.batches()]

    def counted(self, rules: Ids, effort: int, searched: int) -> RuleTable:
        """Those that beat the base rate, allowing for the number of bodies that were `searched`."""
        support, denied, derived, share, cost = count(self.true, self.false, rules, effort)
        relation = rules[:, HEAD] % len(self.evidence)
        cases = tried(support, denied, derived, self.labelled[relation])
        chance = luck(support, cases, self.base_rates[relation])
        rate = np.nan_to_num(confidence(support, cases))
        searched_for = np.where(rules[:, CONSTANT] == SELF, 2 * len(self.evidence), searched)
        good = (support > 1) & (rate >= LEAST_CONFIDENCE) & (chance < SIGNIFICANCE / searched_for)
        good &= (cost <= MOST_EDGES) | (rules[:, LENGTH] < 3)
        whole, prior = np.rint(support[good] / share[good]).astype(np.int64), np.zeros(good.sum(), dtype=bool)
        return RuleTable(self.facts.vocabulary, rules[good], rate[good].round(4), whole, share[good] < 1, prior)

    def is_prior(self, rules: Ids) -> Mask:
        """Those that fail to beat their constant's popularity, allowing for every pair of a head and a body."""
        is_prior = rules[:, CONSTANT] >= 0
        if is_prior.any():
            rules = rules[is_prior]
            support, denied, derived, _, _ = count(self.true, self.false, rules, 0)
            cases = tried(support, denied, derived, self.labelled[rules[:, HEAD] % len(self.evidence)])
            chance = luck(support, cases, expected_support(self.true, self.false, rules, self.labelled) / cases)
            searched = len(self.traits.heads) * len(self.traits.sizes)
            is_prior[np.flatnonzero(is_prior)] = chance >= SIGNIFICANCE / searched
        return is_prior

    def pruned(self, table: RuleTable) -> RuleTable:
        """Rules without a constant compete first, since only they serve new entities."""
        table, relations = table.best_first(), len(self.evidence)
        is_step = np.arange(table.rules.shape[1] - STEPS) < table.rules[:, [LENGTH]]
        preferred = (self.evidence[table.rules[:, STEPS:] % relations] | ~is_step).all(axis=1)
        tiers = 2 * (table.rules[:, CONSTANT] >= 0) + ~preferred
        pieces = list(filter(len, members(table.rules[:, HEAD] % relations % 16)))
        kept = np.zeros(len(table), dtype=bool)

        def prune(rows: Ids) -> None:
            kept[rows] = needed(self.true, table.rules[rows], table.confidence[rows], tiers[rows])

        in_threads(prune, pieces)
        return table[kept]
