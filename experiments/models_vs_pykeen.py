"""Time training and filtered ranking beside PyKEEN, for each model that both have, at the same rank and threads.

An epoch is extrapolated from its first steps. Both train with reciprocal relations and AdaGrad; each sets a fact
against 64 candidates. Ranking does not depend on the weights, so these are random. PyKEEN ranks a
sample of the test facts; building its filter is left out. In both jobs it gets the fastest of several batch sizes.
"""

import argparse
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from pykeen import models as peers
from pykeen.evaluation import RankBasedEvaluator
from pykeen.training import SLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory

import neurosym
from neurosym.data.facts import Facts
from neurosym.data.splits import Split
from neurosym.evaluation.ranking import Answers, filtered_ranks
from neurosym.models.embeddings.descent import Descent
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.model import Model
from neurosym.models.embeddings.plans import Material, plans
from neurosym.models.embeddings.recipes import Settings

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


def our_epoch(model: Model, split: Split, rank: int, negatives: int, seconds: float) -> float:
    material = Material(split.train, split.valid)
    plan = plans(model, material, Settings(rank=rank, negatives=negatives, relation_prediction=0))[0]
    plan = replace(plan, blank=replace(plan.blank, model=model))  # of a model with several forms, this one
    (regime, start), recipe, marks = plan.prepared(material, 0), plan.recipe, []
    optimiser = Descent.starting(start, recipe).optimiser
    for share in regime.epoch(optimiser, recipe.weightings, np.random.default_rng(0)):
        marks.append((time.perf_counter(), share))
        if marks[-1][0] - marks[0][0] > seconds:
            break
    return (marks[-1][0] - marks[0][0]) / (marks[-1][1] - marks[0][1])


def peer_epoch(peer: Callable[..., peers.Model], train: Facts, rank: int) -> float:
    def per_fact(batch: int, steps: int) -> float:
        facts = torch.from_numpy(np.random.default_rng(0).permutation(train.ids)[: batch * steps // 2])
        factory = CoreTriplesFactory.create(facts, *map(len, train.vocabulary.axes[:2]), create_inverse_triples=True)
        model = peer(triples_factory=factory, embedding_dim=rank, loss="crossentropy", random_seed=0)
        sampling = {"num_negs_per_pos": 64, "corruption_scheme": ("tail",)}
        loop = SLCWATrainingLoop(
            model=model, triples_factory=factory, optimizer="adagrad", negative_sampler_kwargs=sampling
        )
        ends = []

        class Clock(TrainingCallback):
            def post_batch(self, epoch: int, batch: object, **others: object) -> None:
                ends.append(time.perf_counter())

        loop.train(factory, num_epochs=1, batch_size=batch, use_tqdm=False, callbacks=Clock())
        return float(np.median(np.diff(ends))) / batch

    return 2 * len(train) * min(per_fact(256, 6), per_fact(1024, 4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", action="append", choices=PAIRS)
    parser.add_argument("--rank", type=int, default=64)
    parser.add_argument("--negatives", type=int, default=64, help="ours; PyKEEN has 64")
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
        training = (
            our_epoch(model, split, options.rank, options.negatives, 1.5),
            peer_epoch(peer, split.train, options.rank),
        )
        for job, (mine, its) in (("an epoch", training), ("ranking", (ours, theirs))):
            print(f"{name}, {job}: ours {mine:.2f} s, PyKEEN about {its:.1f} s: {its / mine:.1f}×", flush=True)


if __name__ == "__main__":
    main()
