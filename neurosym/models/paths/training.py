"""Train the path model: it learns to restore facts that are hidden from it."""

import copy
import math
import threading
import time
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from neurosym.data.facts import Facts, Mask, Triples, Vocabulary
from neurosym.data.groups import entity_groups
from neurosym.data.splits import TooFew
from neurosym.errors import UserError
from neurosym.evaluation.learner import Fitted, Learner, Saved, Task
from neurosym.evaluation.validation import DIVERGED, Validation, is_labelled, never_asked
from neurosym.models.embeddings.devices import device_for
from neurosym.models.embeddings.memory import check_memory
from neurosym.models.paths.network import Network
from neurosym.models.paths.predictor import PathModel
from neurosym.models.paths.unfolding import MOST_MESSAGES, Links, unfold
from neurosym.progress import Advance
from neurosym.settings import Device
from neurosym.storage.arrays import WEIGHTS_FILE, read_arrays

HIDDEN_SHARE = 0.15  # of labelled facts, one by one
DROPPING_IF_LABELLED, DROPPING_IF_RANKED = 0.7, 0.15  # of the groups, in one step
WIDTH, DEPTH, DEPTH_IF_SPARSE = 32, 4, 6
RATE, DECAY = 0.01, 0.01
EPOCHS, FEWEST_STEPS, MOST_STEPS, CHECKS = 3, 100, 3000, 6
LABELLED_STEPS = 600
MESSAGES_PER_STEP, FEWEST_SOURCES, MOST_SOURCES = 60_000, 16, 64
VALIDATED = 500
UPDATE_SHARE = 0.15  # of the usual steps and of the usual rate, where training goes on from an earlier network
SPARSE = 2.3  # facts per entity
AVERAGED_SPANS = 20  # the result is a running average over about this part of the steps
_SEEDING = threading.Lock()  # torch's layers draw from one generator, which a worker's threads share


@dataclass(eq=False)
class Hiding:
    """Draws what a step may see. Unless whole relations are dropped, it leans on ones that a new graph lacks."""

    train: Facts
    valid: Facts
    random: np.random.Generator

    def __post_init__(self) -> None:
        self.groups = entity_groups(self.train)[self.train.subjects]
        self.asked = ~never_asked(self.valid)
        self.true = self.train[self.train.labels]
        self.examples = self.true.both_ways()

    def dropped(self, share: float) -> Mask:
        """In this share of the groups, the facts of a random set of the relations that valid asks about."""
        size = self.groups.max() + 1
        rates = np.minimum(1.3 * self.random.random(size), 1) * (self.random.random(size) < share)
        drawn = self.random.random((size, len(self.asked))) < rates[:, None] * self.asked
        return np.asarray(drawn[self.groups, self.train.relations])

    def labelled_loss(self, network: Network, sources: int) -> Tensor:
        singly = HIDDEN_SHARE * np.where(self.asked, 1, 0.1)[self.train.relations]
        hidden = self.dropped(DROPPING_IF_LABELLED) | (self.random.random(len(self.train)) < singly)
        hidden[self.random.integers(len(hidden))] = True
        links, asked = Links(self.true[~hidden[self.train.labels]]), self.train[np.flatnonzero(hidden)]
        ids, labels = asked.both_ways(), np.tile(asked.labels, 2).astype(float)
        drawn = self.random.permutation(np.flatnonzero(np.bincount(ids[:, 0])))[:sources]
        chosen = np.flatnonzero(np.isin(ids[:, 0], drawn))
        scores = network.of_triples(links, network.profiles(links), ids[chosen])
        return binary_cross_entropy_with_logits(scores, network.tensor(labels[chosen]))

    def ranking_loss(self, network: Network, sources: int) -> Tensor:
        drawn = self.random.integers(len(self.examples), size=sources)
        hidden = self.dropped(DROPPING_IF_RANKED)[self.train.labels]
        hidden[drawn % len(self.true)] = True
        links, (given, relations, answers) = Links(self.true[~hidden]), self.examples[drawn].T
        scores = network.against_all(links, network.profiles(links), given, relations)
        keys = self.examples[:, 1] * links.size + self.examples[:, 0]
        known = np.flatnonzero(np.isin(keys, keys[drawn]))
        query, other = np.nonzero((keys[drawn, None] == keys[known]) & (answers[:, None] != self.examples[known, 2]))
        others = (network.tensor(query), network.tensor(self.examples[known[other], 2]))
        return cross_entropy(scores.index_put(others, scores.new_tensor(-math.inf)), network.tensor(answers))


def _sources_per_step(true: Triples, depth: int) -> int:
    sample = true.subjects[np.random.default_rng(0).integers(len(true), size=MOST_SOURCES)]
    messages = sum(len(layer.senders) for layer in unfold(Links(true), sample, depth).layers) / len(sample)
    return int(np.clip(MESSAGES_PER_STEP / messages, FEWEST_SOURCES, MOST_SOURCES))


def _steps(per_epoch: int, labelled: bool, epochs: int | None) -> int:
    if epochs:
        return epochs * per_epoch
    return max(LABELLED_STEPS if labelled else FEWEST_STEPS, min(EPOCHS * per_epoch, MOST_STEPS))


@dataclass(frozen=True)
class Paths(Learner):
    rank: int | None = None
    max_length: int | None = None
    time_budget: float | None = None
    device: Device = "auto"
    rate: float | None = None
    penalty: float | None = None
    epochs: int | None = None
    batch: int | None = None

    inductive = True
    files = (WEIGHTS_FILE,)

    def fit(self, task: Task) -> Fitted[PathModel]:
        if not task.train.labels.any():
            raise TooFew("paths needs true facts in train, to pass its messages along.")
        with task.progress(self.name) as advance:
            return _trained(task, self, advance)

    def whole(self, task: Task, fitted: Fitted[PathModel], facts: Facts) -> Fitted[PathModel]:
        how = replace(self, rank=fitted.choices["rank"], max_length=fitted.choices["layers"], time_budget=None)
        with task.progress(f"{self.name} on every fact") as advance:
            final = _trained(replace(task, train=facts), how, advance, fitted.choices["steps"])
        return replace(fitted, predictor=final.predictor)

    def reusable(self, predictor: PathModel, vocabulary: Vocabulary) -> Network | None:
        """The network has weights for each relation, and none for an entity."""
        return predictor.network if vocabulary.relations.equals(predictor.vocabulary.relations) else None

    def load(self, saved: Saved) -> PathModel:
        weights, conditioned = read_arrays(saved.folder / WEIGHTS_FILE), not is_labelled(saved.train, saved.valid)
        return PathModel.of_arrays(weights, saved.train, conditioned, device_for(self.device))


def _first_network(task: Task, width: int, depth: int, conditioned: bool) -> Network:
    if task.start:
        earlier: Network = copy.deepcopy(task.start.predictor)
        return earlier.float().requires_grad_()
    with _SEEDING, torch.random.fork_rng([]):
        torch.manual_seed(task.seed)
        return Network(len(task.train.vocabulary.relations), width, depth, conditioned)


def _trained(task: Task, how: Paths, advance: Advance, fixed_steps: int | None = None) -> Fitted[PathModel]:
    """With `fixed_steps`, the result is the last network, whatever valid says."""
    train, valid, share = task.train, task.valid, UPDATE_SHARE if task.start else 1
    if task.start:
        how = replace(how, rank=task.start.choices["rank"], max_length=task.start.choices["layers"])
    start, budget = time.monotonic(), how.time_budget or math.inf
    validation, hiding = Validation(train, valid, VALIDATED), Hiding(train, valid, np.random.default_rng(task.seed))
    labelled, entities = validation.labelled, len(train.vocabulary.entities)
    is_sparse = not labelled and len(hiding.true) < SPARSE * len(np.unique(train.ids[:, ::2]))
    width, depth = how.rank or WIDTH, how.max_length or (DEPTH_IF_SPARSE if is_sparse else DEPTH)
    sources = how.batch or _sources_per_step(hiding.true, depth)
    steps = _steps(math.ceil((entities if labelled else len(hiding.examples)) / sources), labelled, how.epochs)
    steps = fixed_steps or math.ceil(steps * (1 if how.epochs else share))
    all_checks = 1 if fixed_steps or task.start else CHECKS
    messages = sources * min(MOST_MESSAGES, len(hiding.examples))
    device = device_for(how.device)
    check_memory(8 * depth * width * (3 * width + messages + entities), f"paths at rank {width}", device)
    network = _first_network(task, width, depth, not labelled).to(device)
    average, pace = copy.deepcopy(network).requires_grad_(False), min(AVERAGED_SPANS / steps, 1)
    decay = DECAY if how.penalty is None else how.penalty
    weights, means = list(network.parameters()), list(average.parameters())
    optimiser = torch.optim.AdamW(weights, weight_decay=decay, fused=True)
    best, quality = None, DIVERGED
    done = 0.0
    step = checks = 0
    while done < 1:
        optimiser.param_groups[0]["lr"] = share * (how.rate or RATE) * min(1, 0.1 + 30 * done, 2 * (1 - done))
        optimiser.zero_grad()
        torch.autograd.backward((hiding.labelled_loss if labelled else hiding.ranking_loss)(network, sources))
        torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        optimiser.step()
        for mean, latest in zip(means, weights, strict=True):
            mean.lerp_(latest.detach(), pace if step else 1.0)
        step += 1
        done = max(step / steps, (time.monotonic() - start) / budget)
        advance(min(done, 1), "" if best is None else f"validation {validation.metric} {quality[0]:.3f}")
        if done * all_checks >= checks + 1:
            checks, candidate = math.floor(done * all_checks), PathModel.of(average, train)
            if (found := validation.quality(candidate)) > quality:
                best, quality = candidate, found
    if best is None:
        raise UserError("training diverged: the scores are not finite numbers. Try a lower rate, or another --seed.")
    choices = {"rank": width, "layers": depth, "regime": "hidden facts", "steps": step}
    return validation.concluded(best, choices, quality[0], time.monotonic() - start, cut_short=step < steps)
