"""ComplEx beside PyTorch-BigGraph, at the same rank, negatives and threads.

The peer trains at each of several rates, and its best validation MRR is the goal for both. One evaluation measures
both, and is not timed. Install the peer with `pip install torchbiggraph "setuptools<81"`.
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import biggraph
import numpy as np
import torch

import neurosym
from neurosym.data.splits import Split
from neurosym.evaluation.validation import Validation
from neurosym.models.embeddings import pairwise
from neurosym.models.embeddings.descent import Descent
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.plans import Material, plans
from neurosym.models.embeddings.recipes import Settings

Epochs = Iterable[tuple[float, Embedding]]


class Point(NamedTuple):
    mrr: float
    seconds: float
    epochs: int


def our_epochs(split: Split, rank: int | None, negatives: int) -> Iterator[tuple[float, Embedding]]:
    """With the first recipe of the race, less the relation prediction and the averaging that the peer lacks."""
    material = Material(split.train, split.valid)
    plan = plans(MODELS["complex"], material, Settings(rank=rank, negatives=negatives, relation_prediction=0))[0]
    regime, start = plan.prepared(material, 0)
    optimiser = Descent.starting(start, plan.recipe).optimiser
    for epoch in range(plan.recipe.epochs):
        began = time.perf_counter()
        for _ in regime.epoch(optimiser, plan.recipe.weightings, np.random.default_rng(epoch)):
            pass
        yield time.perf_counter() - began, start


def curve(epochs: Epochs, validation: Validation) -> Iterator[Point]:
    spent = 0.0
    for number, (seconds, embedding) in enumerate(epochs, start=1):
        spent += seconds
        yield Point(validation.quality(embedding)[0], spent, number)


def median_seconds(epochs: Epochs) -> float:
    return float(np.median([seconds for seconds, _ in islice(epochs, 3)]))


def bare_epoch(examples: int, rank: int, negatives: int, dtype: torch.dtype) -> float:
    """The three matrix products of dense training, and nothing else."""
    batch = 1024
    queries, candidates = torch.randn(batch, 2 * rank, dtype=dtype), torch.randn(negatives, 2 * rank, dtype=dtype)
    times = []
    for _ in range(20):
        began = time.perf_counter()
        scores = queries @ candidates.T
        scores @ candidates, scores.T @ queries
        times.append(time.perf_counter() - began)
    return min(times) * examples / batch


def compare(split: Split, rank: int, options: argparse.Namespace) -> None:
    validation, negatives = Validation(split.train, split.valid), options.negatives
    peers = {
        rate: list(curve(biggraph.epochs(split.train, rank, negatives, rate, options.epochs), validation))
        for rate in options.rates
    }
    rate = max(peers, key=lambda rate: max(peers[rate]))
    goal, peer_epoch = max(peers[rate]), min(points[-1].seconds / options.epochs for points in peers.values())
    print(f"rank {rank}, PyTorch-BigGraph: an epoch {peer_epoch:.2f} s; at rate {rate}, MRR {goal.mrr:.3f}", end=" ")
    goal = goal._replace(seconds=goal.epochs * peer_epoch)  # it is slower at some rates, which is not held against it
    print(f"after {goal.epochs} epochs, or {goal.seconds:.1f} s", flush=True)
    native = pairwise.HAS_INTEGER_PRODUCTS
    for integers in dict.fromkeys([native, False]):
        pairwise.HAS_INTEGER_PRODUCTS = integers
        epoch = median_seconds(our_epochs(split, rank, negatives))
        points = curve(our_epochs(split, rank, negatives), validation)
        ours = next((point for point in points if point.mrr >= goal.mrr), None)
        reached = "never" if ours is None else f"{ours.seconds:.1f} s, {goal.seconds / ours.seconds:.1f}×"
        print(f"rank {rank}, ours in {'int8' if integers else 'float32'}:", end=" ")
        print(f"an epoch {epoch:.2f} s, {peer_epoch / epoch:.1f}×; that MRR: {reached}", flush=True)
    pairwise.HAS_INTEGER_PRODUCTS = native


def compare_with_products(split: Split, negatives: int) -> None:
    rank = next(our_epochs(split, None, negatives))[1].rank
    epoch = median_seconds(our_epochs(split, None, negatives))
    for dtype in (torch.bfloat16, torch.float32):
        bare = bare_epoch(2 * len(split.train), rank, negatives, dtype)
        print(f"default rank {rank}: an epoch {epoch:.2f} s, the bare products in {dtype} {bare:.2f} s:", end=" ")
        print(f"{bare / epoch:.0%} of their rate", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--ranks", type=int, nargs="*", default=[64, 256])
    parser.add_argument("--negatives", type=int, default=2048)
    parser.add_argument("--rates", type=float, nargs="+", default=[0.1, 0.3], help="the peer's")
    parser.add_argument("--epochs", type=int, default=4, help="the peer's, at each rate")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    split = neurosym.load_data(options.data).split()
    next(our_epochs(split, 64, options.negatives))  # loads the compiled loops
    for rank in options.ranks:
        compare(split, rank, options)
    compare_with_products(split, options.negatives)


if __name__ == "__main__":
    main()
