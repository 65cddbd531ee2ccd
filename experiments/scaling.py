"""The time of a training epoch as the facts grow, on a generated graph with the entities and relations of YAGO3-10."""

import time

import graphs
import numpy as np
import torch

import neurosym
from neurosym.latent.models import MODELS
from neurosym.latent.optimisers import Optimiser
from neurosym.latent.training import prepared


def main() -> None:
    split = neurosym.load_data(graphs.hubs(123_182, 37, 1_348_800)).split()
    order = np.random.default_rng(0).permutation(len(split.train))
    for size in (len(order) // 4, len(order) // 2, len(order)):
        how = neurosym.Training(penalty=0.01)
        regime, embedding = prepared(MODELS["complex"], split.train[order[:size]], split.valid, how, 0)
        optimiser, start = Optimiser(embedding, regime.recipe.optimiser, regime.recipe.rate), time.perf_counter()
        list(regime.epoch(optimiser, torch.tensor(regime.recipe.penalties), np.random.default_rng(0)))
        print(f"{size:,} facts: {time.perf_counter() - start:.1f} s", flush=True)


if __name__ == "__main__":
    main()
