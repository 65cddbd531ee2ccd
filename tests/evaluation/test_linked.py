from dataclasses import replace

import numpy as np
import pytest

import neurosym
from neurosym import Training
from neurosym.evaluation.linked import avoids_links
from neurosym.evaluation.ranking import Answers, filtered_ranks


@pytest.fixture
def shop(write):
    """Users buy and rate items of their own kind. Held out are either any facts, or only those of unlinked pairs."""

    def shop(unlinked):
        random, rows = np.random.default_rng(0), {"train": [], "valid": [], "test": []}
        for user, item in np.argwhere(random.random((150, 12)) < 0.7):
            both = [f"u{user} {relation} i{user % 5}_{item}\n" for relation in ("bought", "rated")]
            part = random.choice(list(rows), p=[0.7, 0.15, 0.15])
            random.shuffle(both)
            rows[part].append(both[0])
            if random.random() < 0.5 and not (unlinked and part != "train"):
                rows["train"].append(both[1])
        for part, lines in rows.items():
            write(f"shop/{part}.txt", "".join(lines))
        return "shop"

    return shop


@pytest.mark.parametrize("unlinked", [False, True])
def test_only_a_split_without_linked_pairs_is_taken_for_one(shop, unlinked):
    split = neurosym.load_data(shop(unlinked)).split()
    assert avoids_links(split.train, split.valid) == unlinked


@pytest.mark.full_training
@pytest.mark.parametrize("name", ["mined-rules", "paths", "hybrid"])
def test_the_run_gives_the_figure_without_the_gain(shop, cli, name):
    neurosym.train(shop(True), name, training=Training(rank=8, epochs=1, max_length=3), out="model")
    model, run = neurosym.load_model("model"), neurosym.compare("shop", models="model")
    plain = replace(model.predictor, avoids_links=False)
    without = np.mean(1 / filtered_ranks("", plain, model.split.test, Answers(model.split.facts)))
    assert without < model.record["test"]["mrr"]
    [caveat] = [each for each in run.record["caveats"] if "was split" in each]
    assert caveat.endswith(f"about {without:.3f}, not {model.record['test']['mrr']:.3f}.")
    assert caveat == f"{name} {model.record['test_notes'][0]}"
    linked = model.split.train[model.split.train.relations == 0]
    others = replace(linked, ids=linked.ids + np.array([0, 1, 0]))
    assert model.score(others[~others.among(model.split.train)]).max() < model.score(linked).min()
