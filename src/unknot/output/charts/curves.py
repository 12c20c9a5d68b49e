"""Lines with bands: interactions, and Johnson-Neyman regions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import SMALL, font
from unknot.output.charts.scatter import AxisData, grid
from unknot.output.charts.sheet import (
    BLUE,
    DASHES,
    GREY,
    ORANGE,
    STYLES,
    panel,
    reference_line,
    sheet_with_legend,
)
from unknot.output.charts.ticks import level_ticks, log_ticks
from unknot.output.words import plain


class Band(NamedTuple):
    label: str
    values: Array
    """Three rows: the estimate and its two ends."""
    clear: Sequence[tuple[float, float]] = ()
    """The stretches of x where it excludes no effect."""


def interaction(x: AxisData, bands: Sequence[Band], label: str, note: str) -> Figure:
    names = [band.label for band in bands]
    styles = [style if x.levels else style._replace(marker="") for style in STYLES]
    figure, top = sheet_with_legend(3.45, note, names, styles)
    axes = panel(figure, (0.8, top, 5.5, 2.9), x.label, label)
    for at, (band, style) in enumerate(zip(bands, styles, strict=False)):
        (estimate, low, high), places = band.values, x.values
        if x.levels:
            places = places + (at - (len(bands) - 1) / 2) * 0.07
            axes.vlines(places, low, high, style.colour, lw=1.2)
        else:
            axes.fill_between(places, low, high, color=style.colour, alpha=0.15, lw=0)
        line = {"color": style.colour, "marker": style.marker, "ls": style.dashes, "ms": 4.5}
        axes.plot(places, estimate, lw=1 if x.levels else 1.6, label=band.label, **line)
    if x.levels:
        level_ticks(axes, x.levels)
    return figure


def johnson_neyman(
    x: AxisData, bands: Sequence[Band], bars: tuple[Array, Array], log: bool, note: str
) -> Figure:
    """`bars` are the counts and edges of the moderator's histogram, drawn along the bottom."""
    figure, panels = grid([x.label] * len(bands), [b.label for b in bands], note)
    for axes, band in zip(panels, bands, strict=True):
        estimate, low, high = band.values.clip(1e-30, 1e30) if log else band.values
        if log:
            axes.set_yscale("log")
        axes.set(xlim=x.values[[0, -1]], ymargin=0.18)
        axes.fill_between(x.values, low, high, color=BLUE, alpha=0.2, lw=0)
        axes.plot(x.values, estimate, color=BLUE, lw=1.6, label="effect")
        axes.update_datalim([(x.values[0], float(log))])
        axes.autoscale_view()
        bottom, top = axes.set_ylim(axes.get_ylim())
        reference_line(axes, float(log))
        edge = axes.get_xaxis_transform()
        for span in band.clear:
            axes.axvspan(*span, color=ORANGE, alpha=0.14, lw=0, zorder=0)
        bounds = sorted(
            {at for span in band.clear for at in span if x.values[0] < at < x.values[-1]}
        )
        for count, bound in enumerate(bounds):
            reference_line(axes, bound, upright=True, dashes=DASHES)
            share = (bound - x.values[0]) / np.ptp(x.values)
            after = share < 0.15 or (share < 0.85 and count > 0)
            text = f" {plain(bound, 4)} "
            side = "left" if after else "right"
            height = 0.99 - 0.08 * (count % 2)
            axes.text(bound, height, text, font(SMALL), ha=side, va="top", transform=edge)
        heights = 0.1 * bars[0] / bars[0].max()
        axes.stairs(heights, bars[1], fill=True, color=GREY, alpha=0.6, lw=0, transform=edge)
        if log:
            log_ticks(axes.yaxis, bottom, top)
    return figure
