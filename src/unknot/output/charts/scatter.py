"""Rows as points. They are always pixels, so a file stays small and holds no row's values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.sheet import BLUE, EDGE, RED, WIDTH, panel, reference_line, sheet
from unknot.output.charts.ticks import level_ticks

MOST_POINTS = 5_000
_CELLS = 90
_DENSITY = LinearSegmentedColormap.from_list("density", ["#a9d3ee", BLUE, "#00304d"])


class AxisData(NamedTuple):
    label: str
    values: Array
    levels: Sequence[str] = ()
    """If there are any, the values are their positions."""

    def jittered(self, seed: int = 0) -> Array:
        """With the rows of each level shaken apart."""
        if not self.levels:
            return self.values
        return self.values + np.random.default_rng(seed).uniform(-0.25, 0.25, len(self.values))


class Scatter(NamedTuple):
    x: AxisData
    y: AxisData
    means: Array | None = None
    """For groups of rows: x, the mean of y, and its margin of error."""
    slope: float | None = None


def grid(x: Sequence[str], y: Sequence[str], note: str) -> tuple[Figure, list[Axes]]:
    """Panels in up to three columns. If all have the same y, the first of each row names it."""
    count = len(x)
    columns = 2 if count == 4 else min(count, 3)
    high = {1: 2.9, 2: 2.0, 3: 1.4}[columns]
    figure = sheet(-(-count // columns) * (high + 0.65) + EDGE, note)
    same_y = len(set(y)) == 1
    gap = 0.5 if same_y else 0.85
    wide = (WIDTH - 0.8 - 0.2 - gap * (columns - 1)) / columns
    panels = []
    for at in range(count):
        row, column = divmod(at, columns)
        box = 0.8 + column * (wide + gap), 0.15 + row * (high + 0.65), wide, high
        panels.append(panel(figure, box, x[at], "" if column and same_y else y[at]))
    return figure, panels


def counted_note(count: int) -> str:
    if count <= MOST_POINTS:
        return ""
    return f" All {count:,} rows are counted in small cells; darker cells hold more (log scale)."


def points(axes: Axes, x: Array, y: Array) -> None:
    """Each row or, if there are many, their density. Either way no outlier is lost."""
    if not (known := np.isfinite(x) & np.isfinite(y)).all():
        x, y = x[known], y[known]
    if len(x) <= MOST_POINTS:
        size, alpha = (3.5, 0.7) if len(x) < 300 else (2.2, 0.35)
        axes.plot(x, y, "o", color=BLUE, ms=size, mew=0, alpha=alpha, rasterized=True)
        return
    (left, wide), (bottom, high) = ((each.min(), np.ptp(each) or 1) for each in (x, y))
    columns = ((x - left) * ((_CELLS - 1e-6) / wide)).astype(int)
    rows = ((y - bottom) * ((_CELLS - 1e-6) / high)).astype(int)
    counts = np.bincount(rows * _CELLS + columns, minlength=_CELLS**2).reshape(_CELLS, _CELLS)
    shades = np.ma.log(counts)
    extent = (left, left + wide, bottom, bottom + high)
    axes.imshow(
        shades, _DENSITY, aspect="auto", interpolation="nearest", origin="lower", extent=extent
    )
    axes.use_sticky_edges = False
    axes.autoscale()


def scatterplots(each: Sequence[Scatter], note: str, rows: bool = True) -> Figure:
    """Without `rows`, only the means are drawn."""
    if rows:
        note += counted_note(len(each[0].x.values))
    figure, panels = grid([c.x.label for c in each], [c.y.label for c in each], note)
    for axes, (x, y, means, slope) in zip(panels, each, strict=True):
        if rows:
            points(axes, x.jittered(), y.values)
        reference_line(axes, 0)
        if means is not None:
            middle, mean, margin = means
            colour, joined = (RED, not x.levels) if rows else (BLUE, False)
            axes.vlines(middle, mean - margin, mean + margin, colour, lw=1, zorder=3)
            style: dict[str, Any] = {"color": colour, "mfc": "white", "ms": 3.5, "lw": 1.2}
            axes.plot(middle, mean, "o-" if joined else "o", zorder=3, label="means", **style)
        if slope is not None:
            ends = np.array([x.values.min(), x.values.max()])
            axes.plot(ends, slope * ends, color=RED, lw=1.4, label="slope")
        if x.levels:
            level_ticks(axes, x.levels)
    return figure
