"""Vectors by label, as arrays and as files."""

import numpy as np
import pandas as pd
import pytest

import neurosym
from neurosym import Training, UserError

TINY = Training(rank=3, epochs=1)


def test_the_vectors_give_the_models_scores(graph):
    model = neurosym.train(graph(), "complex", training=TINY)
    entities, relations = neurosym.vectors(model, labels=["e3_1", "e0_2"]), neurosym.vectors(model, "relations", "next")
    (s, o), [w], [back] = entities.tables["e"], relations.tables["w"], relations.tables["w_reciprocal"]
    for query, expected in (({"subject": "e3_1"}, s * w @ o.conj()), ({"object": "e0_2"}, o * back @ s.conj())):
        found = neurosym.predict(model, "next", top=100, **query).set_index(["subject", "object"])
        assert found["score"]["e3_1", "e0_2"] == pytest.approx(expected.real, rel=1e-4)
    assert entities["e0_2"].tolist() == [part for number in o for part in (number.real, number.imag)]


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".parquet"])
def test_a_file_has_a_row_for_each_label(graph, cli, suffix):
    expected = neurosym.vectors(neurosym.train(graph(), "cp", training=TINY, out="model")).frame()
    assert (
        cli("vectors", "model", "--out", f"vectors{suffix}").out
        == f"Wrote 60 vectors of 6 numbers to vectors{suffix}.\n"
    )
    if suffix == ".parquet":
        table = pd.read_parquet("vectors.parquet").set_index("entity")
    else:
        table = pd.read_csv(f"vectors{suffix}", sep="\t" if suffix == ".tsv" else ",", index_col="entity")
    assert table.columns.tolist() == ["u_0", "u_1", "u_2", "v_0", "v_1", "v_2"]
    assert np.array_equal(table.loc[expected.index].to_numpy(np.float32), expected.to_numpy())


def test_mistakes_are_named(graph):
    model = neurosym.train(graph(), "f", training=TINY, out="model")
    with pytest.raises(UserError, match="f has no vectors for single entities"):
        neurosym.vectors(model)
    with pytest.raises(UserError, match=r'unknown relation "nxt"\. Did you mean "next"'):
        neurosym.vectors(model, "relations", "nxt")
    with pytest.raises(UserError, match="is an input of this command"):
        neurosym.vectors("model", "relations", out="model/weights.safetensors", overwrite=True)
