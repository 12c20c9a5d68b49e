"""Each predictor's share of R², by two methods."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import INK
from unknot.output.charts.sheet import SKY, WIDTH, RowLabels, sheet, write
from unknot.output.words import share

_TOP, _RIGHT = 0.15, 0.8


def importance_bars(
    labels: Sequence[str],
    shares: Array,
    weights: Array,
    intervals: tuple[Array, Array] | None,
    label: str,
    note: str,
) -> Figure:
    names = RowLabels.of(labels)
    rows = np.arange(len(labels))
    figure = sheet(_TOP + names.height + 0.5, note)
    axes = names.beside(figure, _TOP, _RIGHT, label)
    axes.barh(rows, shares, 0.62, color=SKY)
    if intervals:
        axes.hlines(rows, *intervals, color=INK, lw=1)
    axes.plot(weights, rows, "D", ms=4, mfc="white", mec=INK, clip_on=False, zorder=3)
    axes.set_xlim(left=0)
    for at, value in enumerate(shares):
        write(figure, WIDTH - 0.1, names.middle(_TOP, at), share(value, 3), "right")
    return figure
