import itertools

import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym import Reasoning, Splitting
from neurosym.reasoning.deduction import decide
from neurosym.reasoning.given import GivenRules

MAIN = ["mother", "father", "son", "daughter"]
COLUMNS = ["subject", "relation", "object", "label"]


def verdicts(dataset, rules, evidence, questions):
    return decide(
        GivenRules.of(dataset, rules, Reasoning()).theory(dataset.vocabulary), evidence, questions, Reasoning()
    ).verdicts(questions)


def as_set(frame):
    return set(frame.itertuples(index=False, name=None))


def test_four_relations_give_every_published_label(published):
    facts = published.facts.frame()
    main = facts["relation"].isin(MAIN)
    assert as_set(neurosym.deduce(facts[main], "family-worlds", false=True).facts) == as_set(facts[~main])
    assert as_set(neurosym.deduce(facts[main & facts["label"]], "family").facts) == as_set(
        facts[~main & facts["label"]]
    )


@pytest.mark.parametrize("how", [Splitting("evidence", 0.1), Splitting("family", 0)])
def test_evidence_decides_every_test_fact(families, how):
    split = families.split(how)
    found = verdicts(families, (), split.train, split.test)
    assert found.tolist() == np.where(split.test.labels, "true", "false").tolist()


@pytest.mark.parametrize(("rules", "least_decided"), [("family-worlds", 0.99), ("family", 0.4)])
def test_no_verdict_is_wrong_on_a_sparse_random_split(published, rules, least_decided):
    split = published.split(Splitting("random", 0.1))
    found = verdicts(published, rules, split.evidence("train+valid"), split.test)
    decided = found != "unknown"
    assert decided.mean() > least_decided
    assert found[decided].tolist() == np.where(split.test.labels, "true", "false")[decided].tolist()


def kinship(male, parents):
    """The 17 relations of one world, written out directly."""
    people = range(len(male))
    parent = {(p, c) for c in people for p in parents[c]}
    sibling = {(a, b) for a in people for b in people if a != b and set(parents[a]) & set(parents[b])}
    grand = {(g, c) for p, c in parent for g in parents[p]}
    uncle = {(u, c) for u, p in sibling for c in people if p in parents[c]}
    partner = {pair for couple in parents if couple for pair in (couple, couple[::-1])}
    ties = [(parent, "father mother"), (partner, "husband wife"), (sibling, "brother sister")]
    ties += [(grand, "grandfather grandmother"), (uncle, "uncle aunt")]
    for tie, names in ((parent, "son daughter"), (grand, "grandson granddaughter"), (uncle, "nephew niece")):
        ties.append(({(b, a) for a, b in tie}, names))
    facts = {(a, names.split()[not male[a]], b) for tie, names in ties for a, b in tie}
    return facts | {(a, "cousin", b) for u, b in uncle for a in people if u in parents[a] and a != b}


@pytest.fixture(scope="module")
def worlds():
    found, people = [], range(5)
    for male in itertools.product([True, False], repeat=5):
        couples = [(), *((f, m) for f in people for m in people if male[f] and not male[m])]
        for parents in itertools.product(*([couple for couple in couples if c not in couple] for c in people)):
            married = [person for couple in set(parents) for person in couple]
            rooted = set()
            for _ in people:
                rooted |= {c for c in people if rooted.issuperset(parents[c])}
            if len(married) == len(set(married)) and len(rooted) == 5:
                found.append(kinship(male, parents))
    return found


@pytest.mark.parametrize("seed", range(8))
def test_verdicts_agree_with_brute_force(worlds, families, seed):
    random = np.random.default_rng(seed)
    world = worlds[random.integers(len(worlds))]
    cells = list(itertools.product(range(5), families.vocabulary.relations, range(5)))
    seen = random.random(len(cells)) < [0.1, 0.25][seed % 2]
    observed = {cell: cell in world for cell in itertools.compress(cells, seen)}
    fitting = [w for w in worlds if all((cell in w) == label for cell, label in observed.items())]
    outcomes = [{cell in w for w in fitting} for cell in cells]
    expected = ["unknown" if len(outcome) == 2 else str(outcome.pop()).lower() for outcome in outcomes]
    dataset = neurosym.load_data(pd.DataFrame([(*cell, cell in world) for cell in cells], columns=COLUMNS))
    assert verdicts(dataset, "family-worlds", dataset.facts[seen], dataset.facts).tolist() == expected


def test_one_bad_fact_voids_its_own_family_alone(families):
    facts = families.facts.frame()
    facts = facts[facts["relation"].isin(MAIN)].reset_index(drop=True)
    spoilt = facts.index[(facts["relation"] == "son") & facts["label"]][0]
    facts.loc[spoilt, "label"] = False
    deduction = neurosym.deduce(facts, "family-worlds", false=True)
    assert len(deduction.facts) == 4 * 13 * 23**2
    [finding] = deduction.findings.listed
    assert finding.kind == "clash"
    assert '-son("{}","{}")'.format(*facts.loc[spoilt, ["subject", "object"]]) in finding.witnesses


def test_family_concludes_nothing_from_a_missing_fact(facts):
    data = facts("al father bo, bo father cy, di mother cy")
    assert neurosym.explain(data, ("al", "grandfather", "cy"), "family").verdict == "true"
    assert neurosym.explain(data, ("al", "grandmother", "cy"), "family").verdict == "false"
    assert neurosym.explain(data, ("al", "uncle", "di"), "family").verdict == "unknown"
