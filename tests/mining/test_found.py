from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from neurosym.data.facts import COLUMNS, Facts, Vocabulary
from neurosym.data.splits import Split
from neurosym.mining import found as finding
from neurosym.mining.found import Found
from neurosym.mining.joins import Steps, short_rules, statements
from neurosym.models.bound import logic_bound
from neurosym.reasoning.deduction import derive
from neurosym.reasoning.given import GivenRules
from neurosym.rules.library import find_rules
from neurosym.rules.origin import origin_line
from neurosym.settings import Reasoning

SIBLING = "sibling(X,Y) :- parent(A,X), parent(A,Y), X != Y."
SPEAKS = 'speaks(X,"tongue0") :- lives(X,"land0"), X != "tongue0".'


def split_of(*parts):
    frames = [pd.DataFrame([(*row, True)[:4] for row in rows], columns=[*COLUMNS, "label"]) for rows in parts]
    vocabulary = Vocabulary.of(*frames)
    return Split(*(Facts.of(frame, vocabulary) for frame in frames))


def bound_of(split, how=Reasoning(), *files):
    return logic_bound(GivenRules(tuple(map(find_rules, files)), how), split, Found(split, how))


def village():
    """Train, valid and test. Each of 300 parents has two children, and each of ten lands has a language."""
    given = [(f"p{n // 2}", "parent", f"c{n}") for n in range(600)]
    given += [(f"c{n}", "lives", f"land{n % 10}") for n in range(600)]
    follow = [(f"c{n}", "sibling", f"c{n ^ 1}") for n in range(600)]
    follow += [(f"c{n}", "speaks", f"tongue{n % 10}") for n in range(600)]
    place = [(n // 20 + n // 600 * 7) % 30 for n in range(1200)]
    valid, test = ([fact for fact, at in zip(follow, place, strict=True) if at == part] for part in (0, 1))
    return given + [fact for fact in follow if fact not in valid + test], valid, test


def test_joins_derive_what_clingo_derives(write):
    random = np.random.default_rng(0)
    rows = {(f"e{s}", f"r{r}", f"e{o}") for s, r, o in random.integers([8, 2, 8], size=(30, 3))}
    facts = split_of(sorted(rows), [("e0", "head", "e0")], [("e0", "head", "e1")]).train
    rules = pd.concat(
        [short_rules(0, [1, 4, 1, 5], [-1, -1, 2, 2]), short_rules([0, 3, 0], [1, 5, 2], -1, 2, [3, 4, -1])]
    )
    rules = pd.concat([rules, rules.assign(loops=True)])
    [(numbers, derived)] = Steps.of(facts).derived(rules)
    for number, text in enumerate(statements(rules, facts.vocabulary)):
        theory = GivenRules((find_rules(write(f"{number}.lp", text)),)).theory(facts.vocabulary)
        expected = derive(theory, facts, Reasoning()).facts.within(facts.vocabulary)
        assert set(derived.keys[numbers == number]) == set(expected.keys[expected.relations == 0]) != set(), text


def test_planted_rules_are_found_and_decide_the_test_facts(write):
    split = split_of(*village())
    bound = bound_of(split)
    assert f"{SIBLING}  % confidence 0.9334, support 560" in bound.detected and SPEAKS in bound.detected
    assert bound.detected.startswith(origin_line(split.train))
    assert set(bound.logic.verdicts) == {"true"}
    assert (bound.precision.right, bound.precision.tried, bound.precision.value) == (40, 40, 1)
    given = bound_of(split, Reasoning(), write("detected.lp", bound.detected))
    assert list(given.logic.verdicts) == list(bound.logic.verdicts) and given.precision == bound.precision
    assert given.thresholds.empty and list(given.thresholds) == list(bound.thresholds)


def test_coverage_falls_as_the_threshold_rises():
    table = bound_of(split_of(*village())).thresholds.set_index("confidence")
    assert table.loc[[0.5, 0.9, 0.95], "decided"].tolist() == [40, 40, 0]
    assert table.loc[0.9, ["coverage", "right", "precision"]].tolist() == [1, 40, 1]
    assert table["accuracy"].isna().all()


def test_a_false_test_fact_counts_against_accuracy():
    train, valid, test = village()
    table = bound_of(split_of(train, valid, [(*test[0], False), *test[1:]])).thresholds.set_index("confidence")
    assert table.loc[0.9, "accuracy"] == 39 / 40


def test_neither_the_order_of_facts_nor_the_test_facts_matter():
    split = split_of(*village())
    other = Split(
        split.train[::-1],
        split.valid[::-1],
        replace(split.test, ids=split.test.ids[:, ::-1], labels=~split.test.labels),
    )
    assert bound_of(other).detected == bound_of(split).detected


def test_valid_is_not_evidence_for_its_own_precision():
    split = split_of(*village())
    assert bound_of(split, Reasoning(sees="train+valid")).precision == bound_of(split).precision


def test_a_rule_that_valid_refutes_is_left_out():
    train, valid, test = village()
    bound = bound_of(split_of(train, [(*fact, fact[1] != "sibling") for fact in valid], test))
    assert SIBLING not in bound.detected and SPEAKS in bound.detected
    assert any("that valid refutes" in note for note in bound.notes)


def test_a_denial_needs_false_facts_that_could_confirm_it():
    chain = [(f"e{n}", "next", f"e{n + 1}") for n in range(200)]
    assert bound_of(split_of(chain[:-1], chain[-1:], [("e1", "next", "e0")])).detected is None
    checked = bound_of(split_of(chain, [("e5", "next", "e4", False)], [("e1", "next", "e0", False)]))
    assert list(checked.logic.verdicts) == ["false"]


def test_a_transfer_gets_no_constants():
    found = Found(split_of(*village()), Reasoning(), constants=False)
    text = found.text(found.selection.rules)
    assert SIBLING in text and "tongue" not in text


@pytest.mark.parametrize("seed", range(3))
def test_noise_has_no_rules(seed):
    ids = np.unique(np.random.default_rng(seed).integers([60, 4, 60], size=(2500, 3)), axis=0)
    rows = [(f"e{s}", f"r{r}", f"e{o}") for s, r, o in np.random.default_rng(seed).permutation(ids)]
    assert bound_of(split_of(rows[200:], rows[:100], rows[100:200])).detected is None


def linked_cliques():
    """Transitivity holds in train but for the bridges, across which its closure joins everything."""
    cliques = [(f"{g}.{a}", "r", f"{g}.{b}") for g in range(6) for a in range(30) for b in range(30)]
    held_out = cliques[1:400:31]
    bridges = [(f"{g}.0", "r", f"{g + 1}.1") for g in range(5)]
    false = [
        (f"x{n}", "r", f"y{n}", False) for n in range(400)
    ]  # with these, a claim that valid lacks counts neither way
    return [fact for fact in cliques if fact not in held_out] + bridges + false, held_out


def test_a_rule_that_goes_astray_in_its_closure_is_left_out():
    train, held_out = linked_cliques()
    # Valid confirms what one step derives across the bridges, and denies what lies further on.
    near = [("0.5", "r", "1.1"), ("0.0", "r", "1.5")]
    far = [(f"0.{n}", "r", f"5.{n}", False) for n in range(30)]
    assert "transitive" in bound_of(split_of(train, near + far[:1], held_out)).detected
    assert "transitive" not in bound_of(split_of(train, near + far, held_out)).detected


def test_a_rule_that_derives_too_much_is_left_out(monkeypatch):
    train, held_out = linked_cliques()
    monkeypatch.setattr(finding, "NEW_FACTS", 0)
    bound = bound_of(split_of(train, [("0.5", "r", "1.1"), ("5.0", "r", "0.0", False)], held_out))
    assert "transitive" not in bound.detected and any("too many facts" in note for note in bound.notes)
