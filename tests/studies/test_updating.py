from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym import Training, UserError
from neurosym.models import registry

QUICK = Training(rank=8, epochs=6, max_length=2)


def frame(rows):
    return pd.DataFrame(sorted(set(rows)), columns=["subject", "relation", "object"])


def clubs(people):
    """People know those of their own club."""
    rows = [(f"p{a}", "knows", f"p{b}") for a in people for b in people if a != b and a % 6 == b % 6]
    return rows + [(f"p{a}", "in", f"club{a % 6}") for a in people]


OLD = frame(clubs(range(42)))
GROWN = frame(clubs(range(48)))
NEW = frame(clubs(range(48)) + [(f"club{a % 6}", "has", f"p{a}") for a in range(48)])


def labelled(facts):
    false = [(f"p{a}", "knows", f"p{a + step}") for a in range(37) for step in (1, 2, 3, 4, 5)]
    return pd.concat([facts.assign(label=True), frame(false).assign(label=False)], ignore_index=True)


def as_set(facts):
    return set(map(tuple, facts.frame()[["subject", "relation", "object"]].to_numpy()))


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "r.lp"
    path.write_text("symmetric(knows). knows(X,Y) :- in(X,C), in(Y,C).")
    return path


@pytest.fixture(scope="module")
def earlier():
    return neurosym.train(OLD, "distmult", training=Training(rank=16, epochs=60))


@pytest.mark.parametrize("name", ["complex", "f", "complex+rules", "hybrid", "mined-rules", "paths", "popularity"])
def test_every_kind_is_updated_and_made_whole_and_opens_again(name, rules, tmp_path):
    given = rules if name in ("complex+rules", "hybrid") else ()
    neurosym.train(OLD, name, rules=given, training=QUICK, out=tmp_path / "old")
    data = GROWN if name == "paths" else NEW
    final = neurosym.train(data, start=tmp_path / "old", whole=True, out=tmp_path / "new")
    loaded, every = neurosym.load_model(tmp_path / "new"), final.split.facts
    assert loaded.name == name and loaded.record["whole"] and "mrr" in loaded.record["test"]
    assert bool(loaded.record["rules"] and loaded.record["rules"]["files"]) == bool(given)
    assert len(loaded.learned) == len(data)
    assert loaded.score(every.triples) == pytest.approx(final.score(every.triples), abs=1e-4)
    with pytest.raises(UserError, match="--whole"):
        neurosym.compare(data, rules, [tmp_path / "new"])


def test_a_whole_model_learns_the_held_out_facts_and_keeps_the_figures_of_the_split():
    random = np.random.default_rng(0)
    noise = frame((f"e{a}", "r", f"e{b}") for a, b in random.integers(60, size=(300, 2)))
    split, whole = (neurosym.train(noise, training=Training(rank=32, epochs=60), whole=w) for w in (False, True))
    assert whole.record["test"] == split.record["test"]
    assert whole.record["calibration"] == split.record["calibration"]
    assert len(neurosym.complete(whole, top=5).facts) == 5
    with pytest.raises(UserError, match="--whole"):
        neurosym.complete(whole, keep_test=True)
    assert whole.record["choices"]["epochs"] == split.record["choices"]["epochs"]

    def held_out_share(model):
        return model.score(split.split.test.triples).mean() / model.score(split.split.train.triples).mean()

    assert held_out_share(split) < 0.5 < 0.8 < held_out_share(whole)


def test_a_whole_taught_model_is_taught_everything(rules):
    model = neurosym.train(OLD[OLD.index % 3 != 0], "complex+rules", rules=rules, training=QUICK, whole=True)
    assert as_set(model.predictor.lessons) == as_set(
        neurosym.load_data(neurosym.deduce(model.learned.frame(), rules).facts).facts
    )


def test_an_update_goes_on_from_the_earlier_weights(earlier):
    updated = neurosym.train(NEW, start=earlier, training=Training(epochs=1))
    anew = neurosym.train(NEW, "distmult", training=Training(rank=16, epochs=1))
    asked = earlier.split.facts.triples
    alike = [np.corrcoef(earlier.score(asked), model.score(asked))[0, 1] for model in (updated, anew)]
    assert alike[0] > 0.9 > alike[1]
    assert "was updated with 138 new facts, 6 new entities and 1 new relation." in updated.record["notes"]


def test_an_update_learns_new_entities(earlier):
    updated = neurosym.train(GROWN, start=earlier)
    for person in range(42, 48):
        best = neurosym.predict(updated, "knows", subject=f"p{person}", top=3)["object"]
        assert all(int(label[-2:].lstrip("pb")) % 6 == person % 6 for label in best)


def test_labelled_data():
    first = neurosym.train(labelled(OLD), training=Training(rank=8, epochs=60))
    final = neurosym.train(labelled(GROWN), start=first, whole=True)
    assert final.record["test"]["ap"] > 0.9
    with pytest.raises(UserError, match="false facts"):
        neurosym.train(GROWN, start=first)


def test_what_the_earlier_model_saw_is_never_tested(earlier, tmp_path):
    updated = neurosym.train(NEW, start=earlier, seed=5)
    assert as_set(earlier.split.train) <= as_set(updated.split.train)
    assert as_set(earlier.split.valid) <= as_set(updated.split.valid)
    assert as_set(earlier.split.test) < as_set(updated.split.test)
    for name, part in neurosym.load_data(NEW).split(seed=3).parts().items():
        part.frame().to_csv(tmp_path / f"{name}.csv", index=False)
    own = neurosym.train(tmp_path, start=earlier)
    assert as_set(own.split.test).isdisjoint(as_set(earlier.seen))
    assert as_set(own.split.valid).isdisjoint(as_set(earlier.split.train))
    assert any("is not tested on" in note for note in own.record["notes"])


def test_compare_refuses_facts_that_only_an_ancestor_saw(earlier, rules, tmp_path):
    dropped = earlier.split.train[-5:].frame().drop(columns="label")
    rest = pd.concat([GROWN, dropped]).drop_duplicates(keep=False)
    second = neurosym.train(rest, start=earlier)
    neurosym.train(rest, start=second, out=tmp_path / "third")
    for name, facts in (("train", rest), ("test", dropped)):
        facts.to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(UserError, match=r"5 facts of the test set.*--from"):
        neurosym.compare(tmp_path, rules, [tmp_path / "third"])


def test_the_new_facts_alone_are_added_to_the_earlier_ones(earlier):
    added = pd.concat([NEW, OLD]).drop_duplicates(keep=False)
    assert as_set(neurosym.train(added, start=earlier).split.facts) == set(map(tuple, NEW.to_numpy()))


def test_a_whole_model_is_updated_in_its_own_folder(tmp_path):
    neurosym.train(OLD, training=QUICK, whole=True, out=tmp_path)
    with pytest.raises(UserError, match="has seen all"):
        neurosym.train(OLD, start=tmp_path)
    with pytest.raises(UserError, match="--overwrite"):
        neurosym.train(NEW, start=tmp_path, out=tmp_path)
    neurosym.train(NEW, start=tmp_path, whole=True, out=tmp_path, overwrite=True)
    assert as_set(neurosym.load_model(tmp_path).split.test).isdisjoint(map(tuple, OLD.to_numpy()))


@dataclass
class Constant(neurosym.Learner):
    def fit(self, task):
        return self

    def load(self, saved):
        return self

    def score(self, triples):
        return np.zeros(len(triples))


def test_refusals(earlier, rules, monkeypatch):
    monkeypatch.setattr(registry, "_added", {})
    derived = neurosym.Splitting("derived")
    for message, options in {
        "cannot become complex": {"model": "complex", "start": earlier},
        "keeps the model's rank, 16": {"start": earlier, "training": Training(rank=4)},
        "neither --whole nor --from": {"whole": True, "rules": rules, "split": derived},
        "stops by itself": {"model": Constant(), "whole": True},
    }.items():
        with pytest.raises(UserError, match=message):
            neurosym.train(NEW, **options)
    with pytest.raises(UserError, match="shares no entity"):
        neurosym.train(frame([("a", "b", "c")]), start=earlier)
    assert any(
        "fitted anew" in note for note in neurosym.train(NEW, start=neurosym.train(OLD, Constant())).record["notes"]
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_few_new_facts_update_a_whole_model(seed):
    whole = neurosym.train(OLD, "popularity", whole=True)
    added = frame([(f"q{n}", "in", "club0") for n in range(4)])
    split = neurosym.train(added, start=whole, seed=seed).split
    assert as_set(split.test) | as_set(split.valid) <= set(map(tuple, added.to_numpy()))


def test_an_addition_keeps_the_earlier_types():
    kinds = {entity: "club" if entity.startswith("club") else "person" for entity in {*OLD["subject"], *OLD["object"]}}
    earlier = neurosym.train(OLD, "popularity", types=kinds)
    updated = neurosym.train(frame([("q", "in", "club0")]), start=earlier, types={"q": "person", "p0": "founder"})
    assert dict(updated.types.pairs) == kinds | {"q": "person", "p0": "founder"}


def test_an_ontology_keeps_its_names_and_takes_its_newer_axioms(write):
    terms = "".join(f"[Term]\nid: P:{n}\nname: term {n}\nrelationship: near P:{n // 2}\n\n" for n in range(2, 40))
    old = write("old.obo", terms + "[Typedef]\nid: near\nis_transitive: true\n")
    earlier = neurosym.train(old, "complex+rules", training=Training(rank=2, epochs=1))
    assert len(earlier.predictor.lessons)
    added = neurosym.train(frame([("P:99", "near", "P:3")]), start=earlier, training=Training(epochs=1))
    assert added.names["P:2"] == "term 2" and len(added.predictor.lessons)
    newer = neurosym.train(write("new.obo", terms), start=earlier, training=Training(epochs=1))
    assert not len(newer.predictor.lessons)


def test_an_update_does_not_need_the_rule_file_again(write):
    file = write("my.lp", "knows(Y,X) :- knows(X,Y).  % confidence 0.9, support 50")
    neurosym.train(OLD, "mined-rules", training=Training(rule_file=str(file)), out="model")
    file.unlink()
    assert neurosym.train(GROWN, start="model").predictor.size == 1
