"""Charts, as matplotlib figures."""

import io
import warnings

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurosym.report.tables import OVERALL

_LONGEST_LABEL = 44
# Labels are users' text: no math parsing. Text stays text in the SVG, and ids do not change between runs.
_STYLE = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "neurosym", "font.size": 9}


def _shortened(label: str) -> str:
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"


def gap_heat_map(gaps: pd.DataFrame) -> Figure:
    """Relations by models. Orange is what a model missed, and purple where it beats logic."""
    labels = [OVERALL if relation is None else _shortened(relation) for relation in gaps.index]
    figure = Figure(figsize=(0.9 * gaps.shape[1], 0.25 * len(gaps)))
    axes = figure.add_axes((0, 0, 1, 1))  # saving with a tight box makes room for the labels
    values = gaps.to_numpy(dtype=float)
    axes.pcolormesh(values, cmap="PuOr_r", vmin=-1.15, vmax=1.15, edgecolors="white", linewidth=1)
    for (row, column), gap in np.ndenumerate(values):
        text = "n/a" if np.isnan(gap) else f"{round(gap, 2) + 0.0:+.2f}"
        axes.text(
            column + 0.5,
            row + 0.5,
            text,
            ha="center",
            va="center",
            color="white" if abs(gap) > 0.65 else "black",
        )
    axes.set_xticks(np.arange(gaps.shape[1]) + 0.5, [_shortened(name) for name in gaps.columns])
    axes.set_yticks(np.arange(len(gaps)) + 0.5, labels)
    axes.invert_yaxis()
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    return figure


def gap_svg(gaps: pd.DataFrame) -> str:
    text = io.StringIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, with its own fonts
        no_metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        gap_heat_map(gaps).savefig(text, format="svg", bbox_inches="tight", metadata=no_metadata)
    return text.getvalue()[text.getvalue().index("<svg") :]
