"""How much of a ranking is of the wrong type, and the rank among the candidates of the right one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosym.data.facts import Ids, Mask

TOPS = (1, 10)
FIGURES = ["typed_{}_rank", *(f"{{}}_wrong_type@{top}" for top in TOPS)]
TYPED_COLUMNS = [figure.format(side) for side in ("head", "tail") for figure in FIGURES]


def typed_figures(scores: NDArray[np.floating[Any]], answer: int, known: Ids, fitting: Mask) -> list[float]:
    """The `FIGURES` of one query, without its other known answers. Ties count as the mean of all their orders.

    An answer of the wrong type comes after all candidates of the right one, so that a wrong signature has its cost.
    """
    stays = np.ones(len(scores), dtype=bool)
    stays[known[known != answer]] = False
    right, wrong = scores[stays & fitting], scores[stays & ~fitting]
    peers, before = (right, 0) if fitting[answer] else (wrong, len(right))
    rank = before + np.count_nonzero(peers > scores[answer]) + (np.count_nonzero(peers == scores[answer]) + 1) / 2
    best = np.sort(np.concatenate([_best(right), _best(wrong)]))[::-1]
    shares = []
    for top in (min(top, len(best)) for top in TOPS):
        last = best[top - 1]
        places, level = top - np.count_nonzero(best > last), np.count_nonzero(wrong == last)
        tied = places * level / (level + np.count_nonzero(right == last))
        shares.append(float(np.count_nonzero(wrong > last) + tied) / top)
    return [float(rank), *shares]


def _best(scores: NDArray[np.floating[Any]]) -> NDArray[np.floating[Any]]:
    most = max(TOPS)
    return np.partition(scores, -most)[-most:] if len(scores) > most else scores
