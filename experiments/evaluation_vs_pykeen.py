"""Time filtered ranking beside PyKEEN, for each model that both have, at the same size and with the same threads.

The time depends on the sizes and not on the weights, so these are random. PyKEEN ranks a sample of the test facts,
at the fastest of several batch sizes, and its time for all is extrapolated from that; building its filter is left out.
"""

import argparse
import logging
import time
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from pykeen import models as peers
from pykeen.evaluation import RankBasedEvaluator
from pykeen.triples import CoreTriplesFactory

import neurosym
from neurosym.data.facts import Facts
from neurosym.evaluation.ranking import Answers, filtered_ranks
from neurosym.latent.embedding import Embedding
from neurosym.latent.models import MODELS

PAIRS = {
    "complex": (MODELS["complex"], peers.ComplEx),
    "distmult": (MODELS["distmult"], peers.DistMult),
    "rescal": (MODELS["rescal"], peers.RESCAL),
    "cp": (MODELS["cp"], partial(peers.CP, rank=1)),
    "tucker": (MODELS["tucker"], peers.TuckER),
    "transe": (MODELS["transe"], partial(peers.TransE, scoring_fct_norm=2)),
    "transe-l1": (replace(MODELS["transe"], norm=1), peers.TransE),
    "rotate": (MODELS["rotate"], peers.RotatE),
    "pairre": (MODELS["pairre"], partial(peers.PairRE, p=2)),
    "pairre-l1": (replace(MODELS["pairre"], norm=1), peers.PairRE),
    "boxe": (MODELS["boxe"], peers.BoxE),
}


def peer_seconds_per_fact(model: peers.Model, test: torch.Tensor, known: torch.Tensor, seconds: float) -> float:
    def timed(facts: int, batch: int) -> float:
        options = {"additional_filter_triples": [known], "batch_size": batch, "use_tqdm": False}
        start = time.perf_counter()
        RankBasedEvaluator(metrics=["mrr"], add_defaults=False).evaluate(model, test[:facts], **options)
        return time.perf_counter() - start

    timed(1, 1)
    fixed, best = timed(1, 1), timed(8, 1) / 8
    for batch in (1, 4, 32, 256):
        if batch * best > seconds:
            break
        facts = min(max(int(seconds / best), 2 * batch), len(test))
        best = min(best, (timed(facts, batch) - fixed) / facts)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", action="append", choices=PAIRS)
    parser.add_argument("--rank", type=int, default=64)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peer-seconds", type=float, default=1.5, help="for each batch size")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    torch.set_num_threads(options.threads)
    split = neurosym.load_data(options.data).split()
    every = Facts.join(list(split.parts().values()))
    factory = CoreTriplesFactory.create(torch.from_numpy(split.train.ids), *map(len, every.vocabulary.axes[:2]))
    test = torch.from_numpy(np.random.default_rng(0).permutation(split.test.ids))
    for name in options.model or PAIRS:
        model, peer = PAIRS[name]
        embedding = Embedding.blank(model, options.rank, split.train, reciprocal=True).initialised(1, 0.3, 0)
        start = time.perf_counter()
        filtered_ranks(name, embedding, split.test, Answers(every))
        ours = time.perf_counter() - start
        other = peer(triples_factory=factory, embedding_dim=options.rank, random_seed=0)
        theirs = len(test) * peer_seconds_per_fact(other, test, torch.from_numpy(every.ids), options.peer_seconds)
        print(f"{name}: ours {ours:.2f} s, PyKEEN about {theirs:.1f} s: {theirs / ours:.1f}×", flush=True)


if __name__ == "__main__":
    main()
