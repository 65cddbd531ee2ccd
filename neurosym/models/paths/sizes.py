"""How large the path model is, and how long it trains. All figures were chosen on validation data."""

import math

import numpy as np

from neurosym.data.facts import Facts
from neurosym.evaluation.distances import steps_to_answers
from neurosym.evaluation.validation import is_labelled
from neurosym.models.paths.learner import Paths
from neurosym.models.paths.network import Shape

WIDTH, KEPT, MESSAGES = 32, 192, 8192
LEAST_DEPTH, LEAST_DEPTH_IF_LABELLED, MOST_DEPTH = 3, 4, 6
EPOCHS, FEWEST_STEPS, MOST_STEPS, LABELLED_STEPS = 4, 100, 3600, 600
MOST_REPEATS = 8  # of a new fact, in an epoch that goes on from an earlier network
FEWEST_QUERIES, MOST_QUERIES, STEPS_PER_EPOCH = 16, 64, 300  # queries in a step, as far as an epoch keeps these steps


def shape_for(train: Facts, valid: Facts, how: Paths) -> Shape:
    """As deep as the answers of valid lie."""
    labelled = is_labelled(train, valid)
    least = LEAST_DEPTH_IF_LABELLED if labelled else LEAST_DEPTH
    depth = how.max_length or max(steps_to_answers(train, valid, MOST_DEPTH), least)
    return Shape(how.rank or WIDTH, depth, not labelled, KEPT, MESSAGES)


def queries_per_step(examples: int, labelled: bool) -> int:
    return 2 * FEWEST_QUERIES if labelled else int(np.clip(examples / STEPS_PER_EPOCH, FEWEST_QUERIES, MOST_QUERIES))


def usual_steps(per_epoch: float, labelled: bool) -> int:
    return max(LABELLED_STEPS if labelled else FEWEST_STEPS, min(math.ceil(EPOCHS * per_epoch), MOST_STEPS))
