"""A source and a target with no entity in common, for measuring what carries over from one to the other."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from neurosym.data.facts import Facts, Ids, Mask, Vocabulary
from neurosym.data.groups import entity_groups
from neurosym.data.splits import VALID_FRACTION, Split, stratified_shuffle
from neurosym.errors import UserError, count
from neurosym.studies.transfer.results import Groups

LARGEST_COMPONENT = 0.9  # of the facts; with a larger one, the graph counts as connected
MOST_FOR_LOUVAIN = 300_000  # links


def grouping(facts: Facts, given: Mapping[str, str] | None, folds: int, seed: int) -> tuple[Ids, Groups]:
    """Given groups, else components, else communities. More groups than folds are pooled into folds of like size.

    Returns the fold of each entity, or -1 for one that belongs to none.
    """
    if given is not None:
        how, groups = "given groups", pd.factorize(facts.vocabulary.entities.map(given.get), sort=True)[0]
    else:
        how, groups = "components", entity_groups(facts)
        if np.bincount(groups[facts.subjects]).max() > LARGEST_COMPONENT * len(facts):
            how, groups = "communities", _communities(facts, seed)
    within = groups[facts.subjects][(groups[facts.subjects] == groups[facts.objects]) & (groups[facts.subjects] >= 0)]
    sizes = np.bincount(within, minlength=groups.max() + 1)
    if (number := int(np.count_nonzero(sizes))) < 2:
        raise UserError(
            f"transfer needs two groups of entities with facts of their own, and the {how} give {number}. "
            "Give --groups FILE, or a TARGET."
        )
    fold_of, totals = np.full(len(sizes) + 1, -1), np.zeros(min(folds, number))
    for group in np.argsort(-sizes, kind="stable"):
        fold_of[group] = totals.argmin()
        totals[fold_of[group]] += sizes[group]
    found = fold_of[groups]
    return found, {"how": how, "groups": number, "cut": int((found[facts.subjects] != found[facts.objects]).sum())}


def _communities(facts: Facts, seed: int) -> Ids:
    import networkx as nx

    links = np.unique(np.sort(facts.ids[facts.labels][:, ::2], axis=1), axis=0)
    graph = nx.empty_graph(len(facts.vocabulary.entities))
    graph.add_edges_from(np.random.default_rng(seed).permutation(links)[:MOST_FOR_LOUVAIN].tolist())
    groups = np.zeros(len(graph), dtype=np.int64)
    for number, community in enumerate(nx.community.louvain_communities(graph, seed=seed)):
        groups[list(community)] = number
    return groups


def among_entities(facts: Facts, chosen: Mask) -> Facts:
    """With a vocabulary of those entities alone, so that no other is a candidate."""
    return facts.within(Vocabulary(facts.vocabulary.entities[chosen], facts.vocabulary.relations))


def divided(facts: Facts, is_evidence: Mask, p: float, seed: int, name: str) -> Split:
    """Train has the evidence relations and the share p of the others. A larger p moves facts from test to train."""
    kept = is_evidence[facts.relations]
    pool = stratified_shuffle(facts[~kept], seed)
    held = max(round(VALID_FRACTION * len(pool)), 1)
    end = held + math.ceil(round(p * len(pool), 6))
    split = Split(Facts.join([facts[kept], pool[held:end]]).sorted(), pool[:held].sorted(), pool[end:].sorted())
    if not (len(split.train) and len(split.test)):
        lacking = "evidence" if len(split.test) else "test facts"
        raise UserError(
            f"at --train-fraction {p:g}, {name} with its {count(len(facts), 'fact')} has no {lacking}. Change "
            "--train-fraction, --evidence or --folds."
        )
    return split


def thinned(split: Split, is_evidence: Mask, p: float, seed: int) -> Split:
    """The data's own split, with only the share p of the train facts that are no evidence. The rest are not tested."""
    kept = is_evidence[split.train.relations]
    pool = stratified_shuffle(split.train[~kept], seed)
    train = Facts.join([split.train[kept], pool[: (end := math.ceil(round(p * len(pool), 6)))]]).sorted()
    if not len(train):
        raise UserError(
            f"at --train-fraction {p:g} the target has no evidence. Raise it, or name relations with --evidence."
        )
    return Split(train, split.valid, split.test, withheld=pool[end:])


def apart_from(facts: Facts, others: Vocabulary) -> Vocabulary:
    """The same ids, with a mark on each label that `others` has too."""
    labels, mark = facts.vocabulary.entities, " (source)"
    taken, every = labels.isin(others.entities), labels.append(others.entities)
    while (labels[taken] + mark).isin(every).any():
        mark += "'"
    return replace(facts.vocabulary, entities=labels.where(~taken, labels + mark))
