"""PyKEEN as an oracle, and as the source of a model to audit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ComplEx
from pykeen.nn import modules
from pykeen.pipeline import pipeline
from pykeen.triples import TriplesFactory

import neurosym
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.formulas import MODELS


def rotate(w, s, r, o):
    e = torch.view_as_complex(w["e"])
    return modules.RotatEInteraction()(e[s], torch.exp(1j * w["rotation"][r]), e[o])


def pairre(norm):
    return lambda w, s, r, o: modules.PairREInteraction(p=norm)(
        w["e"][s], (w["of_subject"][r], w["of_object"][r]), w["e"][o]
    )


def boxe(w, s, r, o):
    boxes = [w[name][r, end] for end in (0, 1) for name in ("centre", "shape", "size")]
    return modules.BoxEInteraction()((w["e"][s], w["bump"][s]), boxes, (w["e"][o], w["bump"][o]))


def tucker(w, s, r, o):
    peer = modules.TuckERInteraction(5, apply_batch_normalization=False).eval()
    peer.core_tensor.data = w["core"].view(5, 5, 5).transpose(0, 1)
    return peer(w["e"][s], w["w"][r], w["e"][o]).detach()


@pytest.mark.parametrize(
    ("model", "peer"),
    [
        (MODELS["rotate"], rotate),
        (MODELS["pairre"], pairre(2)),
        (replace(MODELS["pairre"], norm=1), pairre(1)),
        (MODELS["boxe"], boxe),
        (MODELS["tucker"], tucker),
    ],
)
def test_the_same_weights_give_the_same_scores(graph, model, peer):
    facts = neurosym.load_data(graph()).facts
    embedding = Embedding.blank(model, 5, facts, reciprocal=False).initialised(1, 0.7, 0)
    expected = peer({name: values[0] for name, values in embedding.weights.items()}, *torch.tensor(facts.ids).T)
    assert embedding.score(facts) == pytest.approx(expected.numpy(), abs=1e-4)


def triples(part):
    return pd.read_csv(f"graph/{part}.txt", sep="\t", header=None).to_numpy(dtype=str)


@pytest.mark.parametrize("inverses", [False, True])
def test_an_adapted_model_gets_the_ranks_that_pykeen_gives_it(graph, inverses):
    graph()
    labels = np.random.default_rng(0).permutation(np.unique(triples("train")[:, ::2]))
    ids = {"entity_to_id": {str(label): i for i, label in enumerate(labels)}, "relation_to_id": {"next": 0, "near": 1}}
    train = TriplesFactory.from_labeled_triples(triples("train"), create_inverse_triples=inverses, **ids)
    valid, test = (TriplesFactory.from_labeled_triples(triples(part), **ids) for part in ("valid", "test"))
    model = ComplEx(triples_factory=train, embedding_dim=4, random_seed=0)
    known = [train.mapped_triples, valid.mapped_triples]
    expected = RankBasedEvaluator().evaluate(
        model, test.mapped_triples, 64, additional_filter_triples=known, use_tqdm=False
    )
    run = neurosym.compare("graph", models=neurosym.PyKEENModel(model, train))
    for side in ("head", "tail"):
        found = run.table(f"{side}_mrr", "all")["pykeen-complex"].iloc[-1]
        assert found == pytest.approx(expected.get_metric(f"{side}.realistic.mrr"), abs=1e-6)
    assert not any("other facts" in note for note in run.record["notes"])
    with pytest.raises(neurosym.UserError, match="trained or tuned on 50 facts of the test set"):
        neurosym.compare("graph", models=neurosym.PyKEENModel(model, test))


def saved_by_pykeen(write, labels, inverses=False):
    """The folder `saved`, of a model trained on the folder `graph`, and PyKEEN's own MRR."""
    rows = [(s, r, o) for s in labels for r in ("01", "1") for o in labels]
    rows = np.random.default_rng(0).permutation(rows)
    parts = dict(zip(("test", "valid", "train"), np.split(rows[:70], [10, 20]), strict=True))
    for name, part in parts.items():
        write(f"graph/{name}.txt", "".join("\t".join(row) + "\n" for row in part))
    train = TriplesFactory.from_labeled_triples(parts["train"], create_inverse_triples=inverses)
    ids = {"entity_to_id": train.entity_to_id, "relation_to_id": train.relation_to_id}
    valid, test = (TriplesFactory.from_labeled_triples(parts[name], **ids) for name in ("valid", "test"))
    result = pipeline(
        training=train, validation=valid, testing=test, model="ComplEx", epochs=1, random_seed=0, device="cpu",
        evaluation_kwargs={"batch_size": 16}, use_tqdm=False,
    )  # fmt: skip
    result.save_to_directory("saved")
    return result.get_metric("both.realistic.mrr")


@pytest.mark.parametrize(
    ("labels", "inverses"),
    [
        ([f"0026088{digit}" for digit in range(7)] + ["260881", "1e3"], False),
        (["NA", "None", "null", "nan", "N/A", "José", "5'11\"", "a b", "x"], True),
    ],
)
def test_a_saved_folder_gets_pykeens_own_mrr_and_a_damaged_map_is_refused(write, labels, inverses):
    expected = saved_by_pykeen(write, labels, inverses)
    model = neurosym.PyKEENModel("saved")
    assert set(model.vocabulary.entities) == set(labels)
    run = neurosym.compare("graph", models=model)
    assert run.table("mrr", "all")["pykeen-complex"].iloc[-1] == pytest.approx(expected, abs=1e-6)

    damaged = TriplesFactory.from_path_binary("saved/training_triples")
    with pytest.raises(neurosym.UserError, match="map is damaged"):
        neurosym.PyKEENModel(model.model, damaged)
    damaged.to_path_binary("saved/training_triples")
    with pytest.raises(neurosym.UserError, match="map is damaged"):
        neurosym.PyKEENModel(Path("saved"))


def test_a_map_that_was_saved_without_its_leading_zeros_is_refused(write):
    saved_by_pykeen(write, ["01", "02", "03", "14", "15", "16", "17"])
    path = "saved/training_triples/entity_to_id.tsv.gz"
    pd.read_csv(path, sep="\t").to_csv(path, sep="\t", index=False)
    with pytest.raises(neurosym.UserError, match='"1" stands where the data has "01"'):
        neurosym.compare("graph", models=neurosym.PyKEENModel("saved"))


def test_a_folder_that_pykeen_did_not_save(write):
    with pytest.raises(neurosym.UserError, match=r"trained_model\.pkl is missing"):
        neurosym.PyKEENModel("nowhere")
    with pytest.raises(neurosym.UserError, match="cannot be read"):
        neurosym.PyKEENModel(write("cut/trained_model.pkl", "PK").parent)
