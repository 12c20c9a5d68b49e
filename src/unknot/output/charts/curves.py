"""Lines with bands: interactions, and Johnson-Neyman regions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import SMALL, font, wrapped
from unknot.output.charts.scatter import AxisData, grid
from unknot.output.charts.sheet import (
    BLUE,
    DASHES,
    GREY,
    ORANGE,
    STYLES,
    WIDTH,
    Style,
    panel,
    reference_line,
    sheet_with_legend,
    write,
)
from unknot.output.charts.ticks import level_ticks, log_ticks
from unknot.output.words import plain

_LOG_LIMITS = 1e-30, 1e30


class Band(NamedTuple):
    label: str
    values: Array
    """Three rows: the estimate and its two ends."""
    clear: Sequence[tuple[float, float]] = ()
    """The stretches of x where it excludes no effect."""


def interaction(
    x: AxisData, panels: Mapping[str, Sequence[Band]], label: str, note: str, log: bool = False
) -> Figure:
    """Panels are under their titles, which one alone does not show. They share lines and scale."""
    names = [band.label for band in next(iter(panels.values()))]
    styles = [style if x.levels else style._replace(marker="") for style in STYLES]
    several = len(panels) > 1
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    if len(x.levels) > 3:  # Their names need the width.
        columns = 1
    above, high = (0.22, 1.8) if several else (0, 2.9)
    pitch = above + high + 0.55
    figure, top = sheet_with_legend(-(-len(panels) // columns) * pitch, note, names, styles)
    wide = (WIDTH - 0.6) / columns - 0.4
    for at, (title, bands) in enumerate(panels.items()):
        row, column = divmod(at, columns)
        left, down = 0.8 + column * (wide + 0.4), top + above + row * pitch
        axes = panel(figure, (left, down, wide, high), x.label, "" if column else label)
        if several:
            write(figure, left + wide / 2, down - 0.11, wrapped(title, wide + 0.3), "center")
        if log:
            axes.set_yscale("log")
            reference_line(axes, 1)
            bands = [band._replace(values=band.values.clip(*_LOG_LIMITS)) for band in bands]
        _lines(axes, x, bands, styles)
    limits = np.array([axes.get_ylim() for axes in figure.axes])
    for axes in figure.axes:
        axes.set_ylim(limits.min(), limits.max())
        if log:
            log_ticks(axes.yaxis, limits.min(), limits.max())
    return figure


def _lines(axes: Axes, x: AxisData, bands: Sequence[Band], styles: Sequence[Style]) -> None:
    for at, (band, style) in enumerate(zip(bands, styles, strict=False)):
        estimate, low, high = band.values
        places = x.values
        if x.levels:
            places = places + (at - (len(bands) - 1) / 2) * 0.07
            axes.vlines(places, low, high, style.colour, lw=1.2)
        else:
            axes.fill_between(places, low, high, color=style.colour, alpha=0.15, lw=0)
        line = {"color": style.colour, "marker": style.marker, "ls": style.dashes, "ms": 4.5}
        axes.plot(places, estimate, lw=1 if x.levels else 1.6, label=band.label, **line)
    if x.levels:
        level_ticks(axes, x.levels)


def johnson_neyman(
    x: AxisData, bands: Sequence[Band], bars: tuple[Array, Array], log: bool, note: str
) -> Figure:
    """`bars` are the counts and edges of the moderator's histogram, drawn along the bottom."""
    figure, panels = grid([x.label] * len(bands), [b.label for b in bands], note)
    for axes, band in zip(panels, bands, strict=True):
        estimate, low, high = band.values.clip(*_LOG_LIMITS) if log else band.values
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
