"""Time the paper's λ grid: the fast protocol beside PyKEEN's models trained by Algorithm 1.

PyKEEN trains one λ to its early stop. Its time for the grid is its time per epoch multiplied by the epochs that
Algorithm 1 takes over all eight, which `--protocol paper` counts. That run also picks PyKEEN's λ, on validation.
"""

import argparse
import statistics
import time

import torch
from pykeen import models as peer_models
from pykeen.triples import CoreTriplesFactory

import neurosym
from neurosym.data.facts import Facts
from neurosym.data.splits import Split
from neurosym.evaluation.precision import average_precision
from neurosym.models.embeddings.formulas import MODELS
from neurosym.models.embeddings.plans import Material
from neurosym.models.embeddings.recipes import ALGORITHM_1, Settings
from neurosym.models.embeddings.training import Attempts, fit

PEERS = {"complex": peer_models.ComplEx, "rescal": peer_models.RESCAL}
BATCHES = 100


def train_peer(name: str, rank: int, penalty: float, split: Split) -> tuple[float, int, float]:
    """Seconds, epochs and test AP."""
    vocabulary = split.train.vocabulary
    ids, signs = torch.from_numpy(split.train.ids), torch.from_numpy(split.train.labels).float() * 2 - 1
    factory = CoreTriplesFactory.create(ids, len(vocabulary.entities), len(vocabulary.relations))
    gaussian = {"entity_initializer": torch.nn.init.normal_, "relation_initializer": torch.nn.init.normal_}
    model = PEERS[name](triples_factory=factory, embedding_dim=rank, random_seed=0, **gaussian)
    for representation in (*model.entity_representations, *model.relation_representations):
        representation.regularizer = None  # Algorithm 1 has its own penalty
    optimiser = torch.optim.Adagrad(model.parameters(), lr=ALGORITHM_1.rate, eps=1e-8)

    def precision(facts: Facts) -> float:
        with torch.no_grad():
            return average_precision(facts.labels, model.score_hrt(torch.from_numpy(facts.ids)).squeeze(1).numpy())

    start, previous = time.perf_counter(), 0.0
    for epoch in range(1, ALGORITHM_1.epochs + 1):
        for batch in torch.randint(len(ids), (BATCHES, len(ids) // BATCHES)):
            rows = model._get_representations(*ids[batch].T, mode=None)  # looked up once, for score and penalty
            loss = torch.nn.functional.softplus(-signs[batch] * model.interaction.score_hrt(*rows).squeeze(1)).mean()
            loss = loss + penalty * sum((row * row.conj()).real.mean() for row in rows)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
        if epoch % ALGORITHM_1.epochs_per_check == 0:
            if (current := precision(split.valid)) <= previous:
                break
            previous = current
    return time.perf_counter() - start, epoch, precision(split.test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="families")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--model", action="append", choices=PEERS)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    split = neurosym.load_data(options.data).split()
    for name in options.model or PEERS:
        model, times = MODELS[name], []
        for _ in range(3):
            start = time.perf_counter()
            fitted = fit(model, Material(split.train, split.valid), Settings(), 0)
            times.append(time.perf_counter() - start)
        ours = statistics.median(times)
        ours_ap = average_precision(split.test.labels, fitted.predictor.score(split.test.triples))
        print(f"{name} {fitted.predictor.rank}, fast protocol: {ours:.2f} s, test AP {ours_ap:.3f}", flush=True)

        start, how = time.perf_counter(), Settings(protocol="paper", batches=BATCHES)
        fit(model, Material(split.train, split.valid), how, 0, attempts=(attempts := Attempts()))
        trials = list(attempts.descents[0].trials.values())
        best = max(trials, key=lambda trial: trial.quality)
        all_epochs = sum(trial.epochs for trial in trials)
        paper_ap = average_precision(split.test.labels, best.embedding.score(split.test.triples))
        print(
            f"  paper protocol: {time.perf_counter() - start:.0f} s, {all_epochs} epochs, test AP {paper_ap:.3f}",
            flush=True,
        )

        seconds, epochs, peer_ap = train_peer(name, fitted.predictor.rank, best.weighting.penalty, split)
        grid = seconds / epochs * all_epochs
        print(f"  PyKEEN at λ = {best.weighting.penalty}: {seconds:.0f} s, {epochs} epochs, test AP {peer_ap:.3f}")
        print(f"  PyKEEN's grid: about {grid:.0f} s, {grid / ours:.0f}× the fast protocol", flush=True)


if __name__ == "__main__":
    main()
