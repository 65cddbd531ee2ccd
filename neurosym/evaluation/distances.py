"""How far the answers of valid lie from their queries."""

import numpy as np

from neurosym.data.facts import Facts

SAMPLED = 256  # facts of valid
COVERED = 0.95


def steps_to_answers(train: Facts, valid: Facts, most: int) -> int:
    """The length of the paths in train that connect nearly all of the pairs that one step more than `most` would."""
    size, (senders, _, receivers) = len(train.vocabulary.entities), train[train.labels].both_ways().T
    asked = valid.ids[valid.labels]
    subjects, _, objects = asked[np.random.default_rng(0).permutation(len(asked))[:SAMPLED]].T
    connected = np.zeros(most + 2)
    for first in range(0, len(subjects), 64):  # 64 searches at once, each in one bit
        bits = np.uint64(1) << np.arange(len(subjects[first : first + 64]), dtype=np.uint64)
        reached = np.zeros(size, dtype=np.uint64)
        np.bitwise_or.at(reached, subjects[first : first + 64], bits)
        for steps in range(most + 2):
            connected[steps] += np.count_nonzero(reached[objects[first : first + 64]] & bits)
            np.bitwise_or.at(reached, receivers, reached[senders])
    return min(int(np.argmax(connected >= COVERED * connected[-1])), most)
