"""`NAME+rules`: what is taught, what is withheld, and what a run says of it."""

import itertools
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import neurosym
from neurosym import Reasoning, Splitting, Training, UserError
from neurosym.data.facts import Facts, Triples
from neurosym.evaluation.validation import Validation
from neurosym.models import registry
from neurosym.models.embeddings import pairwise
from neurosym.models.embeddings.chains import ChainLoss
from neurosym.models.embeddings.contrastive import Contrastive
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.entrants import ONE_AGAINST_ALL
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.gradients import gradients
from neurosym.models.embeddings.lessons import Lessons
from neurosym.models.taught.chains import chains
from neurosym.models.taught.syllabus import is_set_aside, is_withheld, syllabus
from neurosym.reasoning.given import GivenRules, rule_files
from neurosym.rules.importers.weighted import with_weight

TINY = Training(rank=2, epochs=1)


@pytest.fixture(autouse=True)
def no_plug_ins(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})


def tree(size):
    classes = np.arange(1, size)
    parents = np.random.default_rng(0).integers(classes // 2, classes)
    return pd.DataFrame({"subject": classes, "relation": "is_a", "object": parents}).astype(str)


def as_facts(frame):
    return Facts.of(frame.assign(label=True))


def spelt(facts):
    return set(facts.frame()[["subject", "relation", "object"]].itertuples(index=False, name=None))


@pytest.fixture
def theory(write):
    def theory(text, train):
        return GivenRules(tuple(rule_files(write("rules.lp", text))), Reasoning(min_confidence=0.5)).theory(
            train.vocabulary, train
        )

    return theory


@pytest.fixture
def planned(theory):
    return lambda text, train: syllabus(theory(text, train), train, Reasoning())


def without(withheld, triples, train):
    frame = pd.DataFrame(sorted(triples), columns=["subject", "relation", "object"]).assign(label=True)
    facts = Facts.of(frame, train.vocabulary)
    return spelt(facts[~withheld(facts)])


def test_the_closure_is_taught_but_for_the_withheld_slices(planned):
    train = as_facts(tree(120))
    closure = nx.transitive_closure(nx.DiGraph((s, o) for s, _, o in spelt(train)))
    follow = {(s, "is_a", o) for s, o in closure.edges} - spelt(train)
    plan = planned("transitive(is_a).", train)
    assert spelt(plan.taught) == without(is_withheld, follow, train)
    assert spelt(plan.taught) | spelt(plan.checked) == without(is_set_aside, follow, train)
    assert len(plan.checked) and not plan.checked.among(plan.taught).any()
    assert 1 - (len(plan.taught) + len(plan.checked)) / len(follow) == pytest.approx(0.1, abs=0.04)


PEOPLE, TOWNS = [f"p{n}" for n in range(12)], [f"t{n}" for n in range(6)]
HOMES = [(person, "lives_in", TOWNS[n % 6]) for n, person in enumerate(PEOPLE)]
EVERY = [(s, "lives_in", o) for s, o in itertools.product(PEOPLE + TOWNS, repeat=2)]


@pytest.mark.parametrize(
    ("rules", "breaks"),
    [
        ("person(X) :- lives_in(X,_). town(Y) :- lives_in(_,Y). :- person(X), town(X).", "type"),
        (":- lives_in(X,Y), lives_in(Y,_).", "type"),
        ("town(t0;t1;t2;t3;t4;t5). :- lives_in(X,Y), not town(Y).", "range"),
        (":- lives_in(X,Y), lives_in(X,Z), Y != Z.", "second home"),
        ("functional(lives_in).", "second home"),
    ],
)
@pytest.mark.parametrize("most_listed", [0, 10**6])
def test_a_candidate_that_breaks_a_constraint_is_denied(planned, monkeypatch, rules, breaks, most_listed):
    monkeypatch.setattr("neurosym.models.logic.MOST_WIDE_FACTS", most_listed)
    train = as_facts(pd.DataFrame(HOMES, columns=["subject", "relation", "object"]))
    is_broken = {
        "type": lambda s, o: s in TOWNS or o in PEOPLE,
        "range": lambda s, o: o in PEOPLE,
        "second home": lambda s, o: s in PEOPLE and (s, "lives_in", o) not in HOMES,
    }[breaks]
    expected = without(is_withheld, [fact for fact in EVERY if is_broken(*fact[::2])], train)
    taught = planned(rules, train).taught
    assert not taught.labels.any()
    assert {fact for fact in expected if fact[0] in PEOPLE or fact[2] in TOWNS} <= spelt(taught) <= expected


def test_a_fact_counts_by_the_weakest_rule_of_its_strongest_proof(planned):
    rows = [(f"x{n}", relation, f"y{n}") for n in range(30) for relation in ("a", "b")[: 1 + n % 2]]
    train = as_facts(pd.DataFrame([*rows, ("u", "c", "v"), ("u", "d", "v")], columns=["subject", "relation", "object"]))
    weighted = with_weight("c(X,Y) :- a(X,Y).", 0.6, 10) + with_weight("c(X,Y) :- b(X,Y).", 0.85, 10)
    plan = planned(weighted + "d(X,Y) :- c(X,Y).", train)
    assert set(plan.taught.frame()["relation"]) == {"c", "d"}
    assert plan.confidence == pytest.approx([0.85 if int(s[1:]) % 2 else 0.6 for s in plan.taught.frame()["subject"]])


def test_chains_are_read_from_both_ends_and_only_without_other_conditions(theory, facts):
    train = as_facts(facts("x a y, x b y, x c y"))
    rules = "c(X,Z) :- b(Z,Y), a(X,Y), X != Z.  a(X,Z) :- a(X,Y), b(Y,Z), X != Y.  b(X,Y) :- a(X,Y), c(X,Y)."
    found = chains(theory(rules, train), train.vocabulary.relations)
    a, b, c, backwards = 0, 1, 2, 3
    assert list(zip(found.heads, found.firsts, found.seconds, strict=True)) == [
        (c, a, b + backwards),
        (c + backwards, b, a + backwards),
    ]


@dataclass(frozen=True)
class Lookup(neurosym.Model):
    """A number for each triple, so that a gradient tells which triples a step pushes, and which way."""

    size: int
    penalised = False

    def tables(self, rank):
        return {
            "row": neurosym.PerEntity(2, self.size),
            "code": neurosym.PerEntity(self.size),
            "way": neurosym.PerRelation(2),
        }

    def score(self, s, r, o):
        return neurosym.dot((s.row * r.way[..., None]).sum(-2), o.code)


@pytest.fixture
def pushes(theory, planned, monkeypatch):
    """For the queries for an object: the slope of each of the two losses at each pair, over an epoch."""
    train = as_facts(tree(40))
    rules, size = "transitive(is_a).", len(train.vocabulary.entities)
    plan, found = planned(rules, train), chains(theory(rules, train), train.vocabulary.relations)
    lessons = Lessons(plan.taught, plan.confidence, found, is_withheld, None)
    embedding = Embedding.blank(Lookup(size), 1, train, reciprocal=True).initialised(1, 1.0, 0)
    embedding = replace(
        embedding, weights=embedding.weights | {"code": torch.eye(size)[None], "way": torch.eye(2)[None]}
    )
    monkeypatch.setattr(pairwise, "KEPT", 10_000)  # so that no slope is left to chance
    recipe, random = replace(ONE_AGAINST_ALL, lessons=100), np.random.default_rng(0)
    regime, one = Contrastive(train, Validation(train, train), recipe, lessons), torch.ones(1)
    batches, taught = regime._drawn(random)
    every = np.arange(2 * len(batches.facts))

    def at_pairs(uses):
        rows, slopes = uses[0].index["entity"].flatten(), uses[0].gradients["row"].reshape(-1, 2, size)[:, 0]
        return torch.zeros(size, size).index_add_(0, rows, slopes).numpy()

    def of_examples(numbers):
        batch = batches.batch(np.array([numbers]), random)
        guidance = regime.guidance(embedding, batch, taught, one)
        return at_pairs(gradients(embedding, batch, 0 * one, recipe, random, guidance))

    most_down = np.max([of_examples([number]) for number in every[::5]], axis=0)
    chain_loss = ChainLoss(train, lessons, recipe)
    of_chains = chain_loss.gradients(embedding, batches.batch(every[None], random), one, random)
    return train, plan, of_examples(every), most_down, at_pairs(of_chains)


def test_a_taught_fact_is_never_a_negative_and_a_withheld_one_is_never_a_positive(pushes):
    train, plan, of_facts, most_down, of_chains = pushes
    true, size = Facts.join([train, plan.taught]), len(of_facts)
    assert (of_facts[true.subjects, true.objects] < 0).all()
    assert (most_down[true.subjects, true.objects] < 1e-12).all()
    every = Triples(train.vocabulary, np.array([(s, 0, o) for s in np.unique(train.subjects) for o in range(size)]))
    withheld = every[is_withheld(every) & ~every.among(train)]
    assert withheld.among(plan.checked).any()
    assert (of_facts[withheld.subjects, withheld.objects] > 0).all()  # they are negatives like any unknown triple
    assert (of_chains[withheld.subjects, withheld.objects] >= 0).all()
    assert (of_chains < 0).any()


class Memory:
    def __init__(self, facts):
        self.facts = facts

    def score(self, triples):
        return 1.0 * triples.among(self.facts[self.facts.labels]) - triples.among(self.facts[~self.facts.labels])


class Memoriser(neurosym.Learner):
    def fit(self, task):
        return Memory(task.train)

    def load(self, saved):
        return Memory(saved.train)


def test_a_model_that_only_memorises_is_at_chance_also_when_it_was_saved(write):
    neurosym.register_model("memoriser", Memoriser())
    data, rules = tree(300), write("rules.lp", "transitive(is_a).")
    run = neurosym.compare(data, rules, "memoriser+rules", out="run")
    again = neurosym.compare(data, rules, "run/models/memoriser+rules")
    plain = neurosym.compare(data, rules, "memoriser")
    model = neurosym.load_model("run/models/memoriser+rules")
    assert model.score(model.predictor.lessons).min() == 1
    assert model.record["rules"]["files"][0]["text"] == "transitive(is_a)."
    for each in (run, again):
        row = each.rules.set_index("predictor").loc["memoriser+rules"]
        assert row["auc"] == 0.5 and row["mrr"] <= row["chance"]
        assert row["consequences"] == plain.rules["consequences"].iloc[0] > 5 * row["n"]
        assert "a tenth of them that no model was taught" in neurosym.make_report(each, "markdown")


def test_memorised_denials_earn_nothing_against_near_misses():
    neurosym.register_model("memoriser", Memoriser())
    run = neurosym.compare("families", models="memoriser+rules", split=Splitting("evidence", 0))
    assert run.table("auc", "consequences")["memoriser+rules"].iloc[-1] == pytest.approx(0.5)
    test = run.facts[run.facts["predictor"] == "memoriser+rules"]
    assert run.record["teaching"]["memoriser+rules"] == {"before": "memoriser", "test": (test["score"] != 0).sum()}


def test_teaching_closes_the_gap_on_a_taxonomy_and_the_run_says_so(write):
    tree(150).to_csv("tree.csv", index=False)
    rules = write("rules.lp", "transitive(is_a).")
    run = neurosym.compare("tree.csv", rules, "complex+rules", training=Training(rank=24, epochs=120, penalty=0.04))
    before, after = run.table("mrr", "consequences").iloc[-1][["complex", "complex+rules"]]
    assert before < 0.2 and after > 0.6
    text = neurosym.make_report(run, "markdown")
    assert f"takes complex from MRR {before:.2f} to {after:.2f} on " in text
    assert "Before and after teaching complex the rules" in text


def test_teaching_reads_train_alone(write):
    rules, data = write("rules.lp", "transitive(is_a)."), tree(60)
    first, second = (
        neurosym.train(data, "cp+rules", rules=rules, training=TINY, reasoning=Reasoning(sees=sees))
        for sees in ("train", "train+valid")
    )
    assert np.array_equal(neurosym.vectors(first).matrix, neurosym.vectors(second).matrix)


@pytest.mark.parametrize("name", MODELS)
def test_every_embedding_can_be_taught(name, write):
    rules = write("rules.lp", "transitive(is_a). asymmetric(is_a).")
    model = neurosym.train(tree(30), f"{name}+rules", rules=rules, training=Training(rank=3, epochs=2), out="model")
    assert set(model.predictor.lessons.labels) == {True, False}
    assert np.array_equal(neurosym.load_model("model").score(model.split.test), model.score(model.split.test))


@pytest.mark.parametrize("protocol", ["fast", "paper"])
def test_labelled_data_is_taught_in_lists_too(protocol, monkeypatch):
    monkeypatch.setattr("neurosym.models.embeddings.logistic.MOST_CELLS_PER_FACT", 0)
    how = Training(rank=8, epochs=30, penalty=0.001, batch=128, protocol=protocol)
    model = neurosym.train("properties/symmetric", "cp+rules", split=Splitting("random", 0.2), training=how)
    lessons = model.predictor.lessons
    assert ((model.score(lessons) > 0) == lessons.labels).mean() > 0.8


def test_found_rules_are_taught_in_every_command(graph, write):
    how = {"training": TINY, "reasoning": Reasoning(min_confidence=0.7)}
    run = neurosym.compare(graph(), models="cp+rules", out="run", **how)
    assert neurosym.load_model("run/models/cp+rules").predictor.detected == run.record["detected"] is not None
    trained = neurosym.train("graph", "CP+rules", out="model", **how)
    assert trained.record["test"]["taught_facts"] == run.record["teaching"]["cp+rules"]["test"] > 0
    assert len(neurosym.predict("model", "near", subject="e0_0", top=3)) == 3
    grid = write("grid.toml", 'data = "graph"\nmodels = "cp+rules"\nranks = 2\nepochs = 1')
    assert neurosym.run_sweep(grid, "sweep", workers=1).trials["status"].tolist() == ["done", "done"]
    target = neurosym.load_data(graph("other", cliques=7)).facts.frame().replace("e(\\d)", "x\\1", regex=True)
    assert neurosym.transfer("graph", target, "cp+rules", fractions=[0.8], **how).models == ["cp+rules"]


def test_rules_that_give_nothing_leave_the_model_as_it_is(write):
    run = neurosym.compare(tree(40), write("rules.lp", "is_a(X,Y) :- is_a(X,Y)."), "cp+rules", training=TINY)
    assert "cp+rules is the same as cp, because no rule gave it a new fact to learn." in run.record["notes"]


@pytest.mark.parametrize("name", ["paths+rules", "hybrid+rules", "complex+rules+rules"])
def test_only_embeddings_can_be_taught(name):
    with pytest.raises(UserError, match="cannot be taught rules"):
        neurosym.train(tree(30), name)
