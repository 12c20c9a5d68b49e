"""A coefficient over time, or at each cut of an outcome, against the one that a model assumes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import INK, SMALL, font
from unknot.output.charts.scatter import Scatter, grid, scatterplots
from unknot.output.charts.sheet import BLUE, DASHES, reference_line
from unknot.output.charts.ticks import level_ticks, log_ticks

_WIDEST = 1e3
"""How far from the model's ratio a scale may reach."""


def over_time(
    panels: Sequence[Scatter], assumed: Array, ticks: tuple[Array, list[str]], note: str
) -> Figure:
    """`ticks` are places on the x axis, and the times that they stand for."""
    figure = scatterplots(panels, note)
    for axes, value in zip(figure.axes, assumed, strict=True):
        axes.axhline(value, color=INK, lw=1, ls=DASHES, label="assumed")
        axes.set_xticks(*ticks, **font(SMALL))
    return figure


def by_cut(
    x: str, cuts: Sequence[str], labels: Sequence[str], ratios: Array, assumed: Array, note: str
) -> Figure:
    """`ratios[panel]` has three rows: the estimate at each cut, and its two ends."""
    if not np.isfinite(ratios).all():
        note += " A cut with no finite estimate is left blank."
    figure, panels = grid([x] * len(labels), labels, note)
    for axes, values, common in zip(panels, ratios, assumed, strict=True):
        estimate, low, high = np.where(np.isfinite(values).all(axis=0), values, np.nan)
        shown = np.clip([*low, *high], common / _WIDEST, common * _WIDEST)
        bottom, top = np.nanmin([*shown, common, 1]), np.nanmax([*shown, common, 1])
        margin = (top / bottom) ** 0.08 if top > bottom else 2
        axes.set(yscale="log", ylim=(bottom / margin, top * margin))
        log_ticks(axes.yaxis, bottom / margin, top * margin)
        reference_line(axes, 1)
        axes.axhline(common, color=INK, lw=1, ls=DASHES, label="assumed")
        axes.vlines(range(len(cuts)), low, high, BLUE, lw=1.2)
        axes.plot(estimate, "o", color=BLUE, ms=4.5, label="cuts")
        level_ticks(axes, cuts)
    return figure
