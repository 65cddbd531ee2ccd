"""ComplEx trained by PyTorch-BigGraph: `pip install torchbiggraph "setuptools<81"`."""

import contextlib
import io
import json
import logging
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torchbiggraph.checkpoint_storage import FileCheckpointStorage
from torchbiggraph.config import parse_config
from torchbiggraph.converters.import_from_tsv import convert_input_data
from torchbiggraph.train import train_and_report_stats

from neurosym.data.facts import Facts
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.formulas import MODELS


class EpochStart(logging.Handler):
    """So that neither the start of the workers nor the writing of checkpoints is timed."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("Starting epoch"):
            self.began = time.perf_counter()


def epochs(train: Facts, rank: int, negatives: int, rate: float, number: int) -> Iterator[tuple[float, Embedding]]:
    """The seconds of each epoch, and the weights after it as a model of ours."""
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # it pickles its optimisers
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        config = parse_config(_settings(folder, rank, negatives) | {"lr": rate, "num_epochs": number})
        np.savetxt(folder / "train.tsv", train.ids, fmt="%d", delimiter="\t")
        with contextlib.redirect_stdout(io.StringIO()):
            convert_input_data(
                config.entities, config.relations, config.entity_path, config.edge_paths, [folder / "train.tsv"],
                lhs_col=0, rel_col=1, rhs_col=2, dynamic_relations=True,
            )  # fmt: skip
        start, logger = EpochStart(), logging.getLogger("torchbiggraph")
        logger.setLevel(logging.INFO)
        logger.addHandler(start)
        seconds = [time.perf_counter() - start.began for _ in train_and_report_stats(config)]
        logger.removeHandler(start)
        for version, taken in enumerate(seconds, start=1):
            yield taken, _as_ours(folder, version, train, rank)


def _settings(folder: Path, rank: int, negatives: int) -> dict[str, object]:
    return {
        "entity_path": str(folder),
        "edge_paths": [str(folder / "edges")],
        "checkpoint_path": str(folder / "model"),
        "checkpoint_preservation_interval": 1,
        "entities": {"all": {"num_partitions": 1}},
        "relations": [{"name": "all", "lhs": "all", "rhs": "all", "operator": "complex_diagonal"}],
        "dynamic_relations": True,
        "dimension": 2 * rank,
        "global_emb": False,
        "comparator": "dot",
        "loss_fn": "softmax",
        "batch_size": negatives // 2,
        "num_batch_negs": negatives // 2,
        "num_uniform_negs": negatives // 2,
        "eval_fraction": 0,
        "workers": torch.get_num_threads(),
        "hogwild_delay": 0,
    }


def _as_ours(folder: Path, version: int, train: Facts, rank: int) -> Embedding:
    """Its two operators for a relation are our relation and its reciprocal."""
    storage = FileCheckpointStorage(str(folder / "model"))
    vectors, operators = storage.load_entity_partition(version, "all", 0)[0], storage.load_model(version)[0]
    entities, relations = (
        torch.tensor([int(name) for name in json.loads((folder / file).read_text())])
        for file in ("entity_names_all_0.json", "dynamic_rel_names.json")
    )
    model = Embedding.blank(MODELS["complex"], rank, train, reciprocal=True).initialised(1, 0.0, 0)
    model.weights["e"][0, entities] = torch.stack(vectors.chunk(2, dim=1), dim=-1)
    for first, side in ((0, "lhs"), (len(train.vocabulary.relations), "rhs")):
        parts = [operators[f"relations/0/operator/{side}/{part}"] for part in ("real", "imag")]
        model.weights["w"][0, first + relations] = torch.stack(parts, dim=-1)
    return model
