"""Charts, as matplotlib figures. Each serves both the page's SVG and a paper's PDF."""

import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from neurosym.report.document import signed

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c8c8c"]
_DASHES = ["-", "--", "-.", ":"]
_LONGEST_LABEL = 60
_STAR = "chosen on validation"
_CHARACTER, _ROW = 0.072, 0.22  # inches
# Labels are users' text: no math parsing. Text stays text in the SVG, and ids do not change between runs.
_STYLE: dict[Any, Any] = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "neurosym"}
_STYLE |= {"pdf.fonttype": 42, "font.size": 9}
_STYLE |= {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
_NO_DATES = {"svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]), "pdf": dict.fromkeys(["CreationDate"])}

Curves = Mapping[str, tuple[np.ndarray, ...]]  # by predictor, logic first: x, y and perhaps y's deviation
Chosen = Mapping[tuple[str, str], Sequence[float]]  # by panel and predictor: the x that validation chose in some run
_PANELS_IN_A_ROW, _MOST_TICKS = 3, 10


def rendered(draw: Callable[[], Figure], format: str) -> bytes:
    file = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser draws the text with its own fonts
        figure = draw()
        dpi = min(200, 20_000 / figure.get_figheight())
        figure.savefig(file, format=format, dpi=dpi, metadata=_NO_DATES.get(format))
    return file.getvalue()


def _shortened(label: str, longest: int = _LONGEST_LABEL) -> str:
    label = " ".join(label.split())
    return label if len(label) <= longest else f"{label[: longest // 3]}…{label[longest // 3 - longest + 1 :]}"


def _by_row(labels: Sequence[str], width: float, title: str, right: float = 0.2, row: float = _ROW) -> Axes:
    """Axes with a labelled row for each item. Margins are reckoned from the text: measuring it is slow."""
    shown = list(map(_shortened, labels))
    left, height = _CHARACTER * max(map(len, shown)) + 0.3, row * len(shown)
    size = (max(left + width + right, _CHARACTER * 1.2 * len(title) + 0.2), height + 0.7)
    figure = Figure(figsize=size)
    figure.text(0.1 / size[0], 1 - 0.06 / size[1], title, va="top", weight="bold")
    axes = figure.add_axes((left / size[0], 0.1 / size[1], width / size[0], height / size[1]))
    for place, label in enumerate(shown):
        axes.text(-0.08 / width, place + 0.5, label, ha="right", va="center", transform=axes.get_yaxis_transform())
    axes.set(ylim=(len(shown), 0), xticks=[], yticks=[], frame_on=False)
    return axes


def heat_map(gaps: pd.DataFrame, title: str) -> Figure:
    """Orange is what a model missed, and purple where it beats logic."""
    names, values = [_shortened(name, 24) for name in gaps.columns], gaps.to_numpy(dtype=float)
    axes = _by_row(list(gaps.index), max(0.8, _CHARACTER * max(map(len, names)) + 0.15) * len(names), title)
    axes.pcolormesh(values, cmap="PuOr_r", vmin=-1.15, vmax=1.15, edgecolors="white", linewidth=1)
    for (row, column), gap in np.ndenumerate(values):
        colour = "white" if abs(gap) > 0.65 else "black"
        axes.text(column + 0.5, row + 0.5, signed(gap), ha="center", va="center", color=colour)
    for column, name in enumerate(names):
        axes.text(column + 0.5, -0.3, name, ha="center", va="bottom")
    return _figure(axes)


def stacked_bars(shares: pd.DataFrame, remarks: Sequence[str], title: str) -> Figure:
    """Each row's columns as shares of 1, with a remark beside the bar."""
    remarks = list(map(_shortened, remarks))
    axes = _by_row(list(shares.index), 3.2, title, right=_CHARACTER * max(map(len, remarks)) + 0.3)
    ends, rows = shares.cumsum(axis=1).to_numpy().T, np.arange(len(shares))
    for right, colour in [(np.ones(len(rows)), "#e9ebf0"), *zip(ends[::-1], COLOURS[len(ends) - 1 :: -1], strict=True)]:
        axes.hlines(rows + 0.5, 0, right, colour, linewidth=11, capstyle="butt")
    for row, remark in enumerate(remarks):
        axes.text(1.02, row + 0.5, remark, va="center", color="#5b6475")
    handles = [Patch(color=colour) for colour in COLOURS[: len(ends)]]
    above: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderpad": 0, "borderaxespad": 0.2}
    axes.legend(handles, list(shares.columns), ncols=len(ends), **above)
    axes.set_xlim(0, 1)
    return _figure(axes)


def curves(
    panels: Mapping[str, Curves], x: str, y: str, log: bool = False, points: bool = False, chosen: Chosen | None = None
) -> Figure:
    """A panel for each subset of the facts. With `points`, each x was measured by itself."""
    names = list(next(iter(panels.values())))
    legend = _CHARACTER * max(len(_shortened(name, 24)) for name in [*names, _STAR if chosen else ""]) + 0.7
    rows = math.ceil(len(panels) / _PANELS_IN_A_ROW)
    columns = math.ceil(len(panels) / rows)
    figure = Figure(figsize=(3.6 * columns + legend + 0.4, max(2.9 * rows, 0.2 * len(names))), layout="constrained")
    styles = [("black", ":"), *((colour, dash) for dash in _DASHES for colour in COLOURS)]
    for number, (title, lines) in enumerate(panels.items()):
        axes, handles = figure.add_subplot(rows, columns, number + 1), []
        marks = cycle("os^vD<>")  # hollow and unlike, so that equal results do not hide each other
        for (name, (xs, ys, *spread)), (colour, dash) in zip(lines.items(), cycle(styles)):
            marker = next(marks) if points else ""
            handles += axes.plot(xs, ys, color=colour, linestyle=dash, marker=marker, markersize=4, fillstyle="none")
            if chosen:
                is_chosen = np.isin(xs, chosen.get((title, name), []))
                axes.plot(
                    xs[is_chosen], ys[is_chosen], "*", color=colour, markersize=11, clip_on=False, in_layout=False
                )
            for deviation in spread:
                axes.vlines(xs, ys - deviation, ys + deviation, colour, linewidth=0.8)
        axes.set_ylabel(y if number % columns == 0 else "")
        axes.set(xlabel=x, ylim=(0, 1.03))
        axes.set_title(_shortened(title, 52), loc="left", weight="bold", size=9)
        axes.grid(color="#e9ebf0")
        if log:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.minorticks_off()
        elif points and len(measured := np.unique(np.concatenate([line[0] for line in lines.values()]))) <= _MOST_TICKS:
            axes.set_xticks(measured, [f"{value:g}" for value in measured])
        elif points and (measured % 1 == 0).all():
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    if chosen:
        handles, names = (
            [*handles, Line2D([], [], marker="*", markersize=11, color="grey", linestyle="")],
            [*names, _STAR],
        )
    figure.legend(handles, [_shortened(name, 24) for name in names], loc="outside right center")
    return figure


def dots(means: pd.Series | pd.DataFrame, deviations: pd.Series | pd.DataFrame, title: str) -> Figure:
    """A dot in each row for each column."""
    means, deviations = pd.DataFrame(means), pd.DataFrame(deviations).fillna(0)
    names = [_shortened(str(name), 24) for name in means.columns]
    legend = _CHARACTER * max(map(len, names)) + 0.8 if len(names) > 1 else 0.2
    axes = _by_row(list(means.index), 4, title, right=legend, row=_ROW * max(len(names) / 3, 1))
    handles: list[Any] = []
    for number, (colour, marker) in zip(range(len(names)), zip(cycle(COLOURS), cycle("os^vD<>P")), strict=False):
        heights = np.arange(len(means)) + 0.15 + 0.7 * (number + 0.5) / len(names)
        spread, size = deviations.iloc[:, number], 6 if len(names) == 1 else 4
        style: dict[str, Any] = {"fmt": marker, "markersize": size, "color": colour, "clip_on": False}
        handles.append(axes.errorbar(means.iloc[:, number], heights, xerr=spread, **style))
    if len(names) > 1:
        axes.hlines(range(1, len(means)), 0, 1, "#e9ebf0", linewidth=0.8)
        axes.figure.legend(handles, names, loc="upper right")
    axes.set(xlim=(0, 1), xticks=np.linspace(0, 1, 6))
    axes.xaxis.tick_top()
    axes.grid(axis="x", color="#e9ebf0")
    return _figure(axes)


def _figure(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure
