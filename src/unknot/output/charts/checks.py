"""The shape of the residuals, influential rows, calibration and ROC."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import QUIET, SMALL, font, width
from unknot.output.charts.scatter import counted_note, grid, points
from unknot.output.charts.sheet import BLUE, DASHES, RED, SKY, WIDTH, panel, reference_line, sheet


def distribution(
    label: str, bars: tuple[Array, Array], bell: Array, qq: Array, note: str
) -> Figure:
    """`bars` are counts and edges; `bell` and `qq` are each a row of x and a row of y."""
    figure, (left, right) = grid([label, "Normal quantile"], ["Rows", label], note)
    left.stairs(*bars, fill=True, color=SKY)
    left.plot(*bell, color=RED, lw=1.2)
    right.plot(*qq, "o", color=BLUE, ms=3, mew=0, alpha=0.7, rasterized=True)
    right.plot(qq[0, [0, -1]], qq[0, [0, -1]], color=RED, lw=1.2)
    return figure


def influence(
    rows: Mapping[str, Array], marked: Array, lines: tuple[float, float], note: str
) -> Figure:
    """`lines` are the leverage and the Cook's distance to mark."""
    note += counted_note(len(rows["row"]))
    figure, panels = grid(["Leverage", "Row"], ["Studentized residual", "Cook's distance"], note)
    pairs = [(rows["hat"], rows["studentized"]), (rows["row"], rows["cooks_distance"])]
    for axes, (x, y) in zip(panels, pairs, strict=True):
        points(axes, x, y)
        axes.margins(0.08)
    reference_line(panels[0], 0)
    reference_line(panels[0], lines[0], upright=True, dashes=DASHES)
    reference_line(panels[1], lines[1], dashes=DASHES)
    names = [str(row) for row in rows["row"][marked]]
    for axes, (x, y) in zip(panels, pairs, strict=True):
        _mark(axes, x[marked], y[marked], names)
    return figure


def moves(rows: Array, changes: Array, labels: Sequence[str], note: str) -> Figure:
    """`changes` has a row for each coefficient."""
    figure, panels = grid(["Row"] * len(labels), labels, note + counted_note(len(rows)))
    for axes, each in zip(panels, changes, strict=True):
        points(axes, rows, each)
        axes.margins(0.08)
        reference_line(axes, 0)
        if np.isfinite(each).any():
            most = [np.nanargmax(np.abs(each))]
            _mark(axes, rows[most], each[most], [str(rows[most[0]])])
    return figure


def _mark(axes: Axes, x: Array, y: Array, names: list[str]) -> None:
    """Ring some points, and put each name in the first place beside it that is free."""
    axes.plot(x, y, "o", mfc="none", mec=RED, ms=6, label="marked")
    axes.autoscale_view()
    inches = axes.transData.transform(np.column_stack([x, y])) / axes.figure.dpi
    taken = [(*each, 0.04) for each in inches]
    for at, name in enumerate(names):
        half = width(name, SMALL) / 2
        steps = [(side * (half + 0.06), up) for up in (0, 0.11, -0.11, 0.22) for side in (1, -1)]
        for step in steps:
            left, top = inches[at] + step
            clear = (abs(left - a) > half + c or abs(top - b) > 0.1 for a, b, c in taken)
            if left + half < WIDTH and all(clear):
                taken.append((left, top, half))
                offset = (72 * step[0], 72 * step[1])
                style = font(SMALL)
                style |= {"ha": "center", "va": "center", "textcoords": "offset points"}
                axes.annotate(name, (x[at], y[at]), offset, **style)
                break


def _square(x: str, y: str, note: str) -> tuple[Figure, Axes]:
    figure = sheet(3.6, note)
    axes = panel(figure, (1.95, 0.15, 3, 3), x, y)
    return figure, axes


def _diagonal(axes: Axes, end: float) -> None:
    axes.plot([0, end], [0, end], color=QUIET, lw=0.7, ls=DASHES)
    axes.set(xlim=(-0.02 * end, 1.02 * end), ylim=(-0.02 * end, 1.02 * end))


def _groups(axes: Axes, shares: Array) -> None:
    expected, observed, low, high = shares
    _diagonal(axes, min(1.05 * shares.max(), max(expected.max(), 1)))
    axes.vlines(expected, low, high, BLUE, lw=1)
    axes.plot(expected, observed, "o", color=BLUE, ms=4.5, label="groups")


def calibration(shares: Array, note: str) -> Figure:
    """`shares` has four rows: those expected, those observed, and their two ends."""
    figure, axes = _square("Predicted probability", "Share with the event", note)
    _groups(axes, shares)
    return figure


def calibrations(names: Sequence[str], shares: Sequence[Array], note: str) -> Figure:
    predicted = [f"Predicted: {name}" for name in names]
    figure, panels = grid(predicted, ["Share observed"] * len(names), note)
    for axes, each in zip(panels, shares, strict=True):
        _groups(axes, each)
    return figure


def roc(curve: Array, area: str, note: str) -> Figure:
    figure, axes = _square("1 − specificity", "Sensitivity", note)
    _diagonal(axes, 1)
    axes.plot(*curve, color=BLUE, lw=1.5, label="curve")
    axes.text(0.97, 0.05, area, font(), ha="right")
    return figure
