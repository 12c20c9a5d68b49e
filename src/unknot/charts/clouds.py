"""Rows as points. They are always pixels, so a file stays small and holds no row's values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from unknot.charts.lettering import INK, QUIET, SMALL, fitted, font
from unknot.charts.sheet import (
    BLUE,
    EDGE,
    GREY,
    RED,
    SKY,
    WIDTH,
    frame,
    level_ticks,
    panel,
    rule,
    sheet,
)
from unknot.output.words import fixed, plain
from unknot.sources.variables import Array

MOST_POINTS = 5_000
_CELLS = 90
_DENSITY = LinearSegmentedColormap.from_list("density", ["#a9d3ee", BLUE, "#00304d"])


class Variable(NamedTuple):
    label: str
    values: Array
    levels: Sequence[str] = ()
    """If there are any, the values are their positions."""

    def spread(self, seed: int = 0) -> Array:
        """With the rows of each level shaken apart."""
        if not self.levels:
            return self.values
        return self.values + np.random.default_rng(seed).uniform(-0.25, 0.25, len(self.values))


class Cloud(NamedTuple):
    x: Variable
    y: Variable
    means: Array | None = None
    """For groups of rows: x, the mean of y, and its margin of error."""
    slope: float | None = None


def grid(count: int, x: Sequence[str], y: Sequence[str], note: str) -> tuple[Figure, list[Axes]]:
    """Panels in up to three columns. In a row of three, or of one label, the first names y."""
    columns = 2 if count == 4 else min(count, 3)
    high = {1: 2.9, 2: 2.0, 3: 1.4}[columns]
    figure = sheet(-(-count // columns) * (high + 0.6) + EDGE, note)
    gap = 0.5 if len(set(y)) == 1 else 0.85
    wide = (WIDTH - 0.8 - 0.2 - gap * (columns - 1)) / columns

    def panels() -> Iterator[Axes]:
        for at in range(count):
            row, column = divmod(at, columns)
            box = 0.8 + column * (wide + gap), 0.15 + row * (high + 0.6), wide, high
            yield panel(figure, box, x[at], "" if column and len(set(y)) == 1 else y[at])

    return figure, list(panels())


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
    shades, extent = np.ma.log(counts), (left, left + wide, bottom, bottom + high)
    axes.imshow(
        shades, _DENSITY, aspect="auto", interpolation="nearest", origin="lower", extent=extent
    )
    axes.use_sticky_edges = False
    axes.autoscale()


def clouds(each: Sequence[Cloud], note: str, rows: bool = True) -> Figure:
    """Without `rows`, only the means are drawn."""
    note += counted_note(len(each[0].x.values)) * rows
    figure, panels = grid(len(each), [c.x.label for c in each], [c.y.label for c in each], note)
    for axes, (x, y, means, slope) in zip(panels, each, strict=True):
        if rows:
            points(axes, x.spread(), y.values)
        rule(axes, 0)
        if means is not None:
            middle, mean, margin = means
            colour, joined = (RED, not x.levels) if rows else (BLUE, False)
            axes.vlines(middle, mean - margin, mean + margin, colour, lw=1, zorder=3)
            style = {"mfc": "white", "ms": 3.5, "lw": 1.2, "zorder": 3, "label": "means"}
            axes.plot(middle, mean, "o-" if joined else "o", color=colour, **style)
        if slope is not None:
            ends = np.array([x.values.min(), x.values.max()])
            axes.plot(ends, slope * ends, color=RED, lw=1.4, label="slope")
        if x.levels:
            level_ticks(axes, x.levels)
    return figure


def scatter_matrix(variables: Sequence[Variable], values: Array, note: str) -> Figure:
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
        text = fixed(value).replace("-", "−")
        axes.text(column + 0.5, row + 0.5, text, style, ha="center", va="center")
    for at, (variable, (shares, marks)) in enumerate(zip(variables, scaled, strict=True)):
        heights, edges = np.histogram(shares, 3 * len(variable.levels) or 14, (0.07, 0.93))
        tops = at + 1 - 0.5 * heights / max(heights.max(), 1)
        axes.stairs(tops, at + edges, baseline=at + 1, fill=True, color=SKY, lw=0)
        name = fitted(variable.label, cell - 0.06, 3, SMALL)
        axes.text(at + 0.5, at + 0.06, name, font(SMALL, INK), ha="center", va="top")
        small = font(SMALL - 1, QUIET)
        for share, text in marks:
            if at:
                axes.text(
                    -0.04, at + 1 - share, fitted(text, 0.8, 1, 6), small, ha="right", va="center"
                )
            text = fitted(text, cell * 0.9 / len(marks), 1, 6)
            side_of = "center" if variable.levels else "left" if share < 0.5 else "right"
            axes.text(at + share, count + 0.04, text, small, ha=side_of, va="top")
    return figure


def _scaled(variable: Variable, seed: int) -> tuple[Array, list[tuple[float, str]]]:
    """The values as shares of a cell, and the places to mark: the two ends, or the levels."""
    values, levels = variable.spread(seed), variable.levels
    low, high = (-0.5, len(levels) - 0.5) if levels else (values.min(), values.max())
    marks = [(low, plain(low, 4)), (high, plain(high, 4))]
    if levels:
        named = range(len(levels)) if len(levels) <= 4 else (len(levels) // 4, 3 * len(levels) // 4)
        marks = [(at, levels[at]) for at in named]

    def share(value: Array | float) -> Array:
        return 0.08 + 0.84 * np.subtract(value, low) / (high - low or 1)

    return share(values), [(float(share(at)), text) for at, text in marks]
