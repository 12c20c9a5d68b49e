"""The scatterplot matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import INK, QUIET, SMALL, font, signed, wrapped
from unknot.output.charts.scatter import AxisData
from unknot.output.charts.sheet import BLUE, EDGE, GREY, SKY, WIDTH, frame, sheet
from unknot.output.words import plain
from unknot.output.words import share as written


def scatter_matrix(variables: Sequence[AxisData], values: Array, note: str) -> Figure:
    """Points below the diagonal and `values` above. One set of axes is far quicker than many."""
    count = len(variables)
    cell = min(5.2 / count, 1.6)
    side = cell * count
    figure = sheet(EDGE + side + 0.3, note)
    axes = frame(figure, (WIDTH - side) / 2 + 0.3, EDGE, side, side)
    axes.set(xlim=(0, count), ylim=(count, 0))
    scaled = [_scaled(each, at) for at, each in enumerate(variables)]
    rows, columns = np.tril_indices(count, -1)
    x = np.concatenate([at + scaled[at][0] for at in columns])
    y = np.concatenate([at + 1 - scaled[at][0] for at in rows])
    size, alpha = (2.8, 0.7) if len(variables[0].values) < 300 else (1.7, 0.35)
    axes.plot(x, y, "o", color=BLUE, ms=size, mew=0, alpha=alpha, rasterized=True)
    for lines in (axes.hlines, axes.vlines):
        lines(range(count + 1), 0, count, GREY, lw=0.5, clip_on=False)
    for row, column in zip(columns, rows, strict=True):
        style = font(8 + 5 * np.nan_to_num(abs(value := values[row, column])))
        text = signed(written(value))
        axes.text(column + 0.5, row + 0.5, text, style, ha="center", va="center")
    for at, (variable, (_, shares, marks)) in enumerate(zip(variables, scaled, strict=True)):
        heights, edges = np.histogram(shares, 3 * len(variable.levels) or 14, (0.07, 0.93))
        tops = at + 1 - 0.5 * heights / max(heights.max(), 1)
        axes.stairs(tops, at + edges, baseline=at + 1, fill=True, color=SKY, lw=0)
        name = wrapped(variable.label, cell - 0.06, 3, SMALL)
        axes.text(at + 0.5, at + 0.06, name, font(SMALL, INK), ha="center", va="top")
        small = font(SMALL - 1, QUIET)
        for share, text in marks:
            if at:
                axes.text(
                    -0.04, at + 1 - share, wrapped(text, 0.8, 1, 6), small, ha="right", va="center"
                )
            text = wrapped(text, cell * 0.78 / len(marks), 1, 6)
            side_of = "center" if variable.levels else "left" if share < 0.5 else "right"
            axes.text(at + share, count + 0.04, text, small, ha=side_of, va="top")
    return figure


def _scaled(variable: AxisData, seed: int) -> tuple[Array, Array, list[tuple[float, str]]]:
    """The values as shares of a cell, shaken and as they are, and the ends or levels to mark."""
    values, levels = variable.jittered(seed), variable.levels
    low, high = (-0.5, len(levels) - 0.5) if levels else (values.min(), values.max())
    marks = [(end, plain(end, 4)) for end in sorted({low, high})]
    if levels:
        named = range(len(levels)) if len(levels) <= 4 else (len(levels) // 4, 3 * len(levels) // 4)
        marks = [(at, levels[at]) for at in named]

    def share(value: Array | float) -> Array:
        return 0.08 + 0.84 * np.subtract(value, low) / (high - low or 1)

    return share(values), share(variable.values), [(float(share(at)), text) for at, text in marks]
