"""How much of a ranking is of the wrong type, and the rank among the candidates of the right one."""

import numpy as np

from neurosym.data.facts import Ids, Mask, Scores
from neurosym.evaluation.candidates import Candidates, Values

TOPS = (1, 10)
FIGURES = ["typed_{}_rank", *(f"{{}}_wrong_type@{top}" for top in TOPS)]
TYPED_COLUMNS = [figure.format(side) for side in ("head", "tail") for figure in FIGURES]


def typed_figures(rivals: Candidates, cells: Ids, own: Values, fitting: Mask) -> Scores:
    """(answers, `FIGURES`), for answers that are struck out and scored `own`. Ties count as the mean of their orders.

    An answer of the wrong type comes after all candidates of the right one, so that a wrong signature has its cost.
    """
    places, answers = np.divmod(cells, len(fitting))
    fits = fitting[answers]

    def counts(values: Values) -> tuple[Ids, Ids]:
        """Of the right type and of the wrong one, with the answer."""
        right, itself = rivals.counts(places, values, fitting), np.stack([own > values, own == values])
        return right + (itself & fits), rivals.counts(places, values) - right + (itself & ~fits)

    above, level = np.where(fits, *counts(own))
    if not fits.all():
        above[~fits] += rivals.counts(places[~fits], np.full_like(own[~fits], -np.inf), fitting)[0]
    figures = [above + (level + 1) / 2]
    best = -np.sort(-np.column_stack([rivals.best(max(TOPS))[1][places], own]).astype(own.dtype))
    for most in TOPS:
        top = np.isfinite(best).sum(axis=1).clip(max=most)
        right, wrong = counts(best[np.arange(len(best)), top - 1])
        tied = (top - right[0] - wrong[0]) * wrong[1] / (right[1] + wrong[1])
        figures.append((wrong[0] + tied) / top)
    return np.column_stack(figures)
