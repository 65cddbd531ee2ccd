"""A search for confident short rules alone. Every step has a fixed budget, so it is quick on a graph of any size."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc

from neurosym.data.facts import Facts, Ids, Mask, Scores, distinct
from neurosym.data.groups import spans
from neurosym.mining.joins import LACKING, Steps, batches, short_rules, within
from neurosym.mining.table import FEWEST_TO_ALLOW, SMOOTHING
from neurosym.progress import part, tracked
from neurosym.rules.confidence import confidence, labelled_relations, tried

FALSE_DISCOVERY_RATE = 0.05
LOOKUPS = 3_000_000  # to propose path rules, shared equally by the relations
TRAIT_PAIRS = 150_000_000  # to propose rules with a constant
PATHS = 8_000_000  # to count the proposals of either kind
FEWEST_HOLDERS = 4  # of a trait
MOST_BODIES = 20  # for one constant, in each tenth of confidence
SLACK = 0.8  # a proposal's confidence is an estimate


def confident_rules(facts: Facts, share: float, least: float, constants: bool) -> pd.DataFrame:
    """Those that beat chance and reach the `least` confidence, with `confidence` and `support`.

    `share` says how much of the data these facts are, if they were drawn at random.
    """
    facts = facts.sorted()
    with part(0.05):
        steps = Steps.of(facts[facts.subjects != facts.objects])  # a loop would make any rule seem to hold
    with part(0.45):
        proposals = [_path_rules(facts, steps, SLACK * least * share)]
    with part(0.35):
        if constants:
            proposals.append(_constant_rules(steps, least * share))
    with part(0.15):
        rules = pd.concat([_counted(each, facts, steps, share) for each in proposals], ignore_index=True)
    return rules[rules["confidence"] >= least]


def _counted(proposed: pd.DataFrame, facts: Facts, steps: Steps, share: float) -> pd.DataFrame:
    """The most promising are counted, and kept if they beat their `base_rate`, allowing for the rules `searched`."""
    rules = proposed.sort_values("promise", ascending=False, kind="stable")
    rules = rules[steps.paths(rules) <= PATHS / 4]
    rules = rules[steps.paths(rules).cumsum() <= PATHS]
    counts, observed = np.zeros((3, len(rules)), np.int64), pd.Index(facts.keys)
    for numbers, derived in steps.derived(rules):
        row = observed.get_indexer(pd.Index(derived.keys))
        is_true, is_false = (row >= 0) & facts.labels[row], (row >= 0) & ~facts.labels[row]
        counts += [np.bincount(each, minlength=len(rules)) for each in (numbers[is_true], numbers[is_false], numbers)]
    support, labelled = counts[0], np.tile(labelled_relations(facts), 2)[rules["head"]]
    cases = tried(support, counts[1], counts[2], labelled)
    rate = confidence(support, cases, np.where(labelled | (cases < FEWEST_TO_ALLOW), 1, share))
    significant = _beat_chance(support, cases, rules["base_rate"].to_numpy(), rules["searched"].to_numpy())
    return rules.assign(confidence=rate, support=support)[significant].drop(
        columns=["promise", "base_rate", "searched"]
    )


def _beat_chance(support: Ids, cases: Ids, base_rate: Scores, searched: Ids | int) -> Mask:
    """Binomial tests, with Benjamini and Hochberg's allowance for the number of rules `searched`."""
    luck = np.where(support > 1, bdtrc(np.maximum(support - 1, 0), cases, base_rate), 1) * searched
    ordered = np.sort(luck)
    passing = ordered[ordered <= FALSE_DISCOVERY_RATE * np.arange(1, len(luck) + 1)]
    return np.asarray(luck <= passing.max(initial=-1))


def _path_rules(facts: Facts, steps: Steps, least: float) -> pd.DataFrame:
    """Bodies of one or two steps, of whose paths a sample of the facts shows enough to be true."""
    relations = len(facts.vocabulary.relations)
    rules, sampled_share = _closing(facts[facts.subjects != facts.objects], steps)
    rules = rules[(rules["true"] > 1) & ((rules["first"] != rules["head"]) | (rules["second"] >= 0))]
    head, true, false = (rules[name].to_numpy() for name in ("head", "true", "false"))
    rules = short_rules(head, rules["first"], rules["second"])
    # Many paths of `sibling(X,Y) :- parent(A,X), parent(A,Y)` lead back to X, and those do not count.
    returning = steps.paths(short_rules(head, rules["first"])) * (
        rules["second"] == steps.reverse(rules["first"].to_numpy())
    )
    labelled = labelled_relations(facts)
    cases = tried(true, false, (steps.paths(rules) - returning) * sampled_share[head], labelled[head])
    ends = distinct(facts.relations[:, None] * steps.size + facts.ids[:, ::2]) // steps.size
    cells = np.where(labelled, np.bincount(facts.relations, None, relations), np.bincount(ends, None, relations) ** 2)
    base_rate = np.bincount(facts.relations, facts.labels, relations) / cells.clip(min=1)
    searched = np.where(rules["second"] >= 0, (2 * relations) ** 2, 2 * relations) * relations
    rules = rules.assign(
        promise=true / (np.maximum(cases, true) + SMOOTHING), base_rate=base_rate[head], searched=searched
    )
    return rules.iloc[np.flatnonzero(true >= least * cases)]


def _closing(facts: Facts, steps: Steps) -> tuple[pd.DataFrame, Scores]:
    """How many paths of each body link the ends of sampled `true` and `false` facts, and each relation's share."""
    size, relations = steps.size, len(facts.vocabulary.relations)
    pairs, directed = (steps.runs % size) * size + steps.targets, steps.runs // size
    order = np.argsort(pairs, kind="stable")
    pairs, directed = pairs[order], directed[order]
    firsts = pairs.searchsorted(np.arange(size + 1) * size)
    degree = np.diff(firsts)

    def between(sources: Ids, targets: Ids) -> tuple[Ids, Ids]:
        return spans(*(pairs.searchsorted(sources * size + targets, side) for side in ("left", "right")))

    steps_per_pair = len(pairs) / max(int(np.count_nonzero(np.diff(pairs, prepend=-1))), 1)
    sample = _sample(facts, degree[facts.ids[:, ::2]].min(axis=1) * steps_per_pair)
    turned = degree[sample.subjects] > degree[sample.objects]  # the search starts at the end with fewer steps
    start, goal = np.where(turned, sample.ids[:, ::-2].T, sample.ids[:, ::2].T)
    fact, out = spans(firsts[start], firsts[start + 1])
    path, back = between(goal[fact], pairs[out] % size)
    fact, out, back = fact[path], directed[out[path]], directed[back]
    first, second = np.where(turned[fact], back, out), steps.reverse(np.where(turned[fact], out, back))
    direct, step = between(sample.subjects, sample.objects)
    found = sample[np.append(fact, direct)]
    columns = {
        "head": found.relations,
        "first": np.append(first, directed[step]),
        "second": np.append(second, np.full(len(direct), LACKING)),
        "true": found.labels,
        "false": ~found.labels,
    }
    taken, every = (np.bincount(each.relations, minlength=relations) for each in (sample, facts))
    return pd.DataFrame(columns).groupby(["head", "first", "second"], as_index=False).sum(), taken / every.clip(min=1)


def _sample(facts: Facts, costs: Scores) -> Facts:
    order = np.random.default_rng(0).permutation(len(facts))
    spent = pd.Series(costs[order]).groupby(facts.relations[order]).cumsum().to_numpy()
    return facts[np.sort(order[spent <= LOOKUPS / max(len(np.unique(facts.relations)), 1)])]


def _constant_rules(steps: Steps, least: float) -> pd.DataFrame:
    """A trait is a relation to a certain entity, or to any. These rules say that one trait comes with another."""
    size, runs = steps.size, distinct(steps.runs)
    keys = np.append(steps.runs // size * (size + 1) + steps.targets + 1, runs // size * (size + 1))
    traits, trait, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    cells = (trait, np.append(steps.runs, runs) % size)
    common = sizes >= FEWEST_HOLDERS
    holders = sparse.csr_array((np.ones(len(keys), np.int32), cells), (len(traits), size))[common]
    held, sizes = sparse.csr_array(holders.T), sizes[common]
    relations, ends = traits[common] // (size + 1), traits[common] % (size + 1) - 1
    popularity = sizes / np.bincount(runs // size)[relations]
    heads, costs = np.flatnonzero(ends >= 0), np.asarray(holders @ np.diff(held.indptr).astype(np.int64), np.int64)
    searched, found = max(len(heads) * len(sizes), 1), []
    heads = heads[within(TRAIT_PAIRS, costs[heads])]
    for rows in tracked(batches(costs[heads].clip(max=len(sizes)))):
        together = sparse.coo_array(holders[heads[rows]] @ held)
        cases = sizes[together.col]
        useful = (together.data >= np.maximum(least * cases, FEWEST_HOLDERS)) & (together.data < cases)
        head, body, support = heads[rows][together.row[useful]], together.col[useful], together.data[useful]
        pairs = pd.DataFrame({"head": head, "body": body, "support": support, "tenth": 10 * support // sizes[body]})
        pairs = pairs.sort_values(["support", "body"], ascending=False).groupby(["head", "tenth"]).head(MOST_BODIES)
        found.append(pairs[["head", "body", "support"]].to_numpy())
    head, body, support = np.concatenate(found).T
    rules = short_rules(relations[head], relations[body], LACKING, ends[head], ends[body])
    rules = rules.assign(promise=support / (sizes[body] + SMOOTHING), base_rate=popularity[head], searched=searched)
    return rules[_beat_chance(support, sizes[body], popularity[head], searched)]
