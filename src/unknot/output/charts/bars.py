"""Bars with a name each: variance inflation, and the parts of R²."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import INK, QUIET, SMALL, font, signed
from unknot.output.charts.sheet import (
    BLUE,
    DASHES,
    GREY,
    ORANGE,
    SKY,
    WIDTH,
    RowLabels,
    reference_line,
    sheet,
    write,
)
from unknot.output.charts.ticks import log_ticks
from unknot.output.words import fixed, number

_RIGHT = 0.8


def vif_bars(
    labels: Sequence[str], vifs: Array, essential: Array | None, lines: Sequence[float], note: str
) -> Figure:
    """An infinite VIF runs to the edge, hatched."""
    names = RowLabels.of(labels)
    top = 0.28
    rows = np.arange(len(labels))
    figure = sheet(top + names.height + 0.45, note)
    axes = names.beside(figure, top, _RIGHT, "Variance inflation factor (log scale)")
    every = np.concatenate([vifs, lines, [] if essential is None else essential])
    end = every[np.isfinite(every)].max() ** 1.08 * 1.2
    axes.set(xscale="log", xlim=(1, end))
    log_ticks(axes.xaxis, 1, end)
    colours = np.where((vifs if essential is None else essential) >= min(lines), BLUE, SKY)
    bars = axes.barh(rows, np.nan_to_num(vifs, nan=1, posinf=end) - 1, 0.62, 1, color=colours)
    for at, (bar, value) in enumerate(zip(bars, vifs, strict=True)):
        if np.isinf(value):
            bar.set(hatch="////", facecolor="white", edgecolor=BLUE, linewidth=0.6)
        text = "constant" if np.isnan(value) else number(value)
        write(figure, WIDTH - 0.1, names.middle(top, at), text, "right")
    if essential is not None:
        axes.plot(essential, rows, "D", ms=4.5, mfc="white", mec=INK, clip_on=False, zorder=3)
    for line in sorted(set(lines)):
        reference_line(axes, line, upright=True, dashes=DASHES)
        axes.text(line, -0.6, f"{line:g}", font(SMALL, QUIET), ha="center", va="bottom")
    return figure


def share_bars(
    labels: Sequence[str], parts: Array, shared: Sequence[bool], label: str, note: str
) -> Figure:
    names = RowLabels.of(labels, room=2.8)
    top = 0.15
    figure = sheet(top + names.height + 0.45, note)
    axes = names.beside(figure, top, _RIGHT, label)
    colours = np.where(parts < 0, GREY, np.where(shared, ORANGE, BLUE))
    axes.barh(np.arange(len(parts)), parts, 0.62, color=colours)
    reference_line(axes, 0, upright=True)
    for at, part in enumerate(parts):
        write(figure, WIDTH - 0.1, names.middle(top, at), signed(fixed(part, 3)), "right")
    return figure
