"""Tables as shaded cells: correlations, and Belsley's proportions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import INK, QUIET, SIZE, SMALL, font, signed, width, wrapped
from unknot.output.charts.sheet import EDGE, WIDTH, RowLabels, frame, sheet, write
from unknot.output.words import fixed, number, share

MOST_NAMED = 40
_MOST_WRITTEN = 12
_SHADES = LinearSegmentedColormap.from_list(
    "unknot", ["#8f3b00", "#eda75a", "#fafafa", "#6fb3dc", "#004a78"]
).with_extremes(bad="#cccccc")


def _shade(axes: Axes, values: Array) -> None:
    axes.imshow(values, _SHADES, vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    if max(values.shape) <= MOST_NAMED:
        rows, columns = (np.arange(count + 1) - 0.5 for count in values.shape)
        axes.hlines(rows, columns[0], columns[-1], "white", lw=0.8)
        axes.vlines(columns, rows[0], rows[-1], "white", lw=0.8)


def _short(value: float) -> str:
    """A cell has room for three decimals, and only an exact relation reads as 1."""
    if len((text := share(value)).removeprefix("-")) <= len("0.999"):
        return text
    if abs(value) < 0.5:
        return fixed(value)
    return ">0.999" if value > 0 else "<-0.999"


def _write_cells(axes: Axes, values: Array, chosen: Array) -> None:
    for row, column in np.argwhere(chosen).tolist():
        value = values[row, column]
        style = font(SMALL, "white" if abs(value) > 0.68 else INK)
        text = signed(_short(value).replace("0.", "."))
        axes.text(column, row, text, style, ha="center", va="center")


def heat_map(labels: Sequence[str], values: Array, note: str) -> Figure:
    """Grey print loses the sign of a shade, so a negative cell has a dash or its number."""
    count = len(labels)
    step = -(-count // MOST_NAMED)
    size = SIZE if count <= 25 else SMALL
    first = (count - 1) % step  # The last is always named: it may be the outcome.
    names = [wrapped(label, 1.7, 2 if count <= 10 else 1, size) for label in labels[first::step]]
    margin = max(width(name, size) for name in names) + EDGE + 0.06
    side = min(WIDTH - margin - 0.8, 0.6 * count)
    left = margin + (WIDTH - margin - 0.8 - side) / 2
    level = margin - EDGE < side / count
    if _MOST_WRITTEN < count <= MOST_NAMED and (values <= -0.1).any():
        note += " A dash marks a negative value."
    if step > 1:
        note += f" One name in every {step} is shown."
    figure = sheet(EDGE + side + (0.4 if level else margin), note)
    axes = frame(figure, left, EDGE, side, side)
    _shade(axes, values)
    pad = 0.05 * count / side
    turned = {"ha": "right", "va": "center", "rotation": 90, "rotation_mode": "anchor"}
    for at, name in zip(range(first, count, step), names, strict=True):
        axes.text(-0.5 - pad, at, name, font(size), ha="right", va="center")
        style = font(size) | ({"ha": "center", "va": "top"} if level else turned)
        axes.text(at, count - 0.5 + pad, name, style)
    if count <= _MOST_WRITTEN:
        _write_cells(axes, values, ~np.eye(count, dtype=bool))
    elif count <= MOST_NAMED:
        for colour, cells in ((INK, values <= -0.1), ("white", values < -0.68)):
            rows, columns = np.nonzero(cells)
            axes.plot(columns, rows, "_", color=colour, ms=3.5, mew=0.8)
    scale = frame(figure, left + side + 0.15, EDGE, 0.12, min(side, 2))
    ramp = np.linspace(1, -1, 64)[:, None]
    scale.imshow(ramp, _SHADES, aspect="auto", extent=(0, 1, -1, 1))
    for value, text in ((1, "1"), (0.5, "0.5"), (0, "0"), (-0.5, "−0.5"), (-1, "−1")):
        scale.text(1.4, value, text, font(SMALL), va="center")
    return figure


class Dimensions(NamedTuple):
    title: str
    indices: Array
    proportions: Array
    """A row for each name, and a column for each index."""


def proportions(
    labels: Sequence[str], views: Sequence[Dimensions], high: float, note: str
) -> Figure:
    """Side by side. A dimension whose index is above `high` is boxed."""
    names = RowLabels.of(labels, room=1.8)
    top = 0.55
    gap = 0.25
    figure = sheet(top + names.height + EDGE, note)
    names.write(figure, top)
    write(figure, names.left - 0.08, top - 0.1, "index", "right", size=SMALL, colour=QUIET)
    room = WIDTH - EDGE - names.left - gap * (len(views) - 1)
    cell = min(room / sum(len(view.indices) for view in views), 0.7)
    left = names.left
    for title, indices, shares in views:
        axes = frame(figure, left, top, cell * len(indices), names.height)
        _shade(axes, shares)
        _write_cells(axes, shares, shares >= 0.3)
        write(figure, left, top - 0.35, title)
        for at, index in enumerate(indices):
            text = "∞" if np.isinf(index) else number(index, 2) if index < 1e4 else f"{index:.0e}"
            write(figure, left + cell * (at + 0.5), top - 0.1, text, "center", size=SMALL)
        if (above := np.flatnonzero(indices > high)).size:
            x = np.array([above[0], len(indices)])[[0, 1, 1, 0, 0]] - 0.5
            y = np.array([0, 0, 1, 1, 0]) * len(labels) - 0.5
            axes.plot(x, y, color=INK, lw=1.2, clip_on=False)
        left += cell * len(indices) + gap
    return figure
