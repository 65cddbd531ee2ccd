"""First weights that know the graph: neighbours start near each other.

Descent would take hundreds of epochs to spread that closeness along the long paths of a sparse graph.
"""

import numpy as np
import torch
from scipy import sparse

from neurosym.data.facts import Facts
from neurosym.models.embeddings.embedding import Embedding

ROUNDS = 10


def smooth(embedding: Embedding, train: Facts, length: float, seed: int) -> None:
    """Half of each entity's numbers become noise that is averaged with its neighbours', round after round.

    The other half stays small, and is free to tell neighbours apart.
    """
    size, random = len(train.vocabulary.entities), np.random.default_rng(seed)
    subjects, _, objects = train[train.labels].both_ways().T
    shares = 1 / np.bincount(subjects, minlength=size).astype(np.float32)[subjects]
    mean_of_neighbours = sparse.csr_array((shares, (subjects, objects)), (size, size))
    for name, table in embedding.tables.items():
        if table.axis != "entity" or table.start:
            continue
        half = embedding.weights[name].narrow(1 + len(table.dims), 0, table.dims[-1] // 2)
        vectors = random.standard_normal((size, half[0, 0].numel()), dtype=np.float32)
        for _ in range(ROUNDS):
            vectors = (vectors + mean_of_neighbours @ vectors) / 2
            vectors -= vectors.mean(axis=0)
        half[:] = length * torch.nn.functional.normalize(torch.from_numpy(vectors), dim=1).view(half.shape[1:])
    embedding.constrain(embedding.weights)


def offset(embedding: Embedding, value: float) -> None:
    """An entity with few facts keeps this number, and so gets the answers that are usual for a relation."""
    for name, table in embedding.tables.items():
        if table.axis == "entity":
            embedding.weights[name].flatten(2)[..., 0] += value
