"""ComplEx on a graph of true facts, beside PyKEEN with the same threads and rank.

It compares the time of an epoch, and the time to PyKEEN's best validation MRR. PyKEEN gets the ComplEx-N3 recipe:
reciprocal relations, cross-entropy, N3 and AdaGrad. The script fails if our ranks differ from PyKEEN's for the same
weights.
"""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ComplEx
from pykeen.regularizers import PowerSumRegularizer
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory

import neurosym
from neurosym.data.facts import Facts
from neurosym.data.splits import Split
from neurosym.evaluation.ranking import Answers, filtered_ranks
from neurosym.models.embeddings.descent import Descent
from neurosym.models.embeddings.embedding import Embedding
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.plans import Material, plans
from neurosym.models.embeddings.recipes import Settings


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peer_model(split: Split, rank: int, penalty: float, reciprocal: bool) -> tuple[ComplEx, CoreTriplesFactory]:
    sizes = map(len, split.train.vocabulary.axes[:2])
    factory = CoreTriplesFactory.create(torch.from_numpy(split.train.ids), *sizes, create_inverse_triples=reciprocal)
    small = partial(torch.nn.init.normal_, std=0.001)
    model = ComplEx(
        triples_factory=factory,
        embedding_dim=rank,
        entity_initializer=small,
        relation_initializer=small,
        regularizer=PowerSumRegularizer,
        regularizer_kwargs={"weight": penalty, "p": 3.0, "normalize": False},
        loss="crossentropy",
        random_seed=0,
    )
    return model, factory


def as_embedding(model: ComplEx, start: Embedding) -> Embedding:
    """PyKEEN's weights, so that one evaluation measures both. PyKEEN puts the inverse of r at 2r + 1."""
    e, w = (
        torch.view_as_real(rows[0]().detach())
        for rows in (model.entity_representations, model.relation_representations)
    )
    weights = {"e": e[None], "w": torch.cat([w[0::2], w[1::2]])[None]}
    return Embedding(start.model, start.rank, start.vocabulary, True, None, weights)


def compare_training(split: Split, options: argparse.Namespace) -> Embedding:
    material = Material(split.train, split.valid)
    regime, start = plans(MODELS["complex"], material, Settings(rank=options.rank, relation_prediction=0))[0].prepared(
        material, 0
    )
    recipe = regime.recipe
    model, factory = peer_model(split, options.rank, options.penalty, reciprocal=True)
    optimiser = torch.optim.Adagrad(model.parameters(), lr=options.rate)
    if options.negatives:
        sampling = {"num_negs_per_pos": options.negatives, "corruption_scheme": ("tail",)}
        loop = SLCWATrainingLoop(
            model=model, triples_factory=factory, optimizer=optimiser, negative_sampler_kwargs=sampling
        )
    else:
        loop = LCWATrainingLoop(model=model, triples_factory=factory, optimizer=optimiser)
    curve, spent = [], 0.0
    while spent < options.peer_seconds:
        more = {"num_epochs": len(curve) + 1, "continue_training": bool(curve)}
        spent += timed(partial(loop.train, factory, batch_size=options.batch, use_tqdm=False, **more))
        curve.append((spent, regime.validation.quality(as_embedding(model, start))[0]))
        print(f"PyKEEN epoch {len(curve)}: {spent:.0f} s, validation MRR {curve[-1][1]:.3f}", flush=True)
    peer_seconds, goal = max(curve, key=lambda point: point[1])

    our_optimiser = Descent.starting(start, recipe).optimiser
    ours, mrr, epochs = 0.0, -math.inf, 0
    while mrr < goal and epochs < recipe.epochs:
        steps = regime.epoch(our_optimiser, recipe.weightings, np.random.default_rng(epochs))
        ours, epochs = ours + timed(partial(list, steps)), epochs + 1
        mrr = regime.validation.quality(start.replicas([0]))[0]
    peer_epoch, our_epoch = spent / len(curve), ours / epochs
    print(f"negatives: PyKEEN {options.negatives or 'all'}, ours {recipe.negatives or 'all'}")
    print(f"epoch: PyKEEN {peer_epoch:.1f} s, ours {our_epoch:.2f} s: {peer_epoch / our_epoch:.1f}×")
    print(f"to MRR {goal:.3f}: PyKEEN {peer_seconds:.0f} s, ours {ours:.1f} s: {peer_seconds / ours:.1f}×")
    print(f"ours then has MRR {mrr:.3f}", flush=True)
    return start.replicas([0])


def compare_ranks(split: Split, trained: Embedding) -> None:
    """Both rank the test facts with the same weights, without the reciprocal relations."""
    weights = {"e": trained.weights["e"], "w": trained.weights["w"][:, : len(trained.vocabulary.relations)]}
    ours = Embedding(trained.model, trained.rank, trained.vocabulary, False, None, weights)
    model, _ = peer_model(split, trained.rank, 0.0, reciprocal=False)
    for rows, name in ((model.entity_representations, "e"), (model.relation_representations, "w")):
        rows[0]._embeddings.weight.data = weights[name][0].flatten(1)
    train, valid, test = (torch.from_numpy(part.ids) for part in split.parts().values())
    evaluator = RankBasedEvaluator(clear_on_finalize=False)
    options = {"additional_filter_triples": [train, valid], "batch_size": 256, "use_tqdm": False}
    evaluator.evaluate(model, test, **options)
    ranks = filtered_ranks("", ours, split.test, known := Answers(Facts.join([*split.parts().values()])))
    peer_ranks = np.stack([np.concatenate(evaluator.ranks[side, "realistic"]) for side in ("head", "tail")], axis=1)
    print(f"MRR: PyKEEN {np.mean(1 / peer_ranks):.6f}, ours {np.mean(1 / ranks):.6f}")

    # The two sum their products in different orders. Small whole weights make every score exact, and add ties.
    for values in weights.values():
        values.copy_(torch.randint(-1, 2, values.shape))
    evaluator = RankBasedEvaluator(clear_on_finalize=False)
    evaluator.evaluate(model, test[:500], **options | {"additional_filter_triples": [train, valid, test]})
    ranks = filtered_ranks("", ours, split.test[:500], known)
    for column, side in enumerate(("head", "tail")):
        np.testing.assert_array_equal(ranks[:, column], np.concatenate(evaluator.ranks[side, "realistic"]))
    print("with exact scores, every rank equals PyKEEN's realistic rank")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rank", type=int, default=64)
    parser.add_argument("--peer-seconds", type=float, default=180, help="how long PyKEEN trains")
    parser.add_argument("--negatives", type=int, default=64, help="PyKEEN's, for each fact; 0 is one against all")
    parser.add_argument("--batch", type=int, default=1024, help="PyKEEN's")
    parser.add_argument("--rate", type=float, default=0.2, help="PyKEEN's")
    parser.add_argument("--penalty", type=float, default=0.05, help="PyKEEN's, which it applies to the negatives too")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    split = neurosym.load_data(options.data).split()
    compare_ranks(split, compare_training(split, options))


if __name__ == "__main__":
    main()
