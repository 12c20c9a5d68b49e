"""Estimates with their intervals: in rows, or two of them jointly."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import INK, SMALL, signed, width
from unknot.output.charts.sheet import (
    BLUE,
    EDGE,
    ORANGE,
    PALE,
    STYLES,
    WIDTH,
    RowLabels,
    Style,
    panel,
    reference_line,
    sheet_with_legend,
    write,
)
from unknot.output.charts.ticks import log_ticks
from unknot.output.words import effects


def forest(
    labels: Sequence[str],
    series: Sequence[str],
    values: Array,
    label: str,
    log: bool,
    note: str,
    written: Sequence[Sequence[str]] | None = None,
) -> Figure:
    """`values[series, row]` is an estimate and its two ends. The last series is the main one."""
    count = len(series)
    keys = series if len(series) > 1 else []
    names = RowLabels.of(labels, 0.09 + 0.125 * count, 2.0)
    written = written or [[_written(*each) for each in rows] for rows in values]
    texts = [list(map(signed, rows)) for rows in written]
    right = max(width(text, SMALL) for rows in texts for text in rows) + EDGE + 0.12
    styles = [style._replace(dashes="-") for style in STYLES[:count][::-1]]
    figure, top = sheet_with_legend(names.height + 0.55, note, keys, styles)
    axes = names.beside(figure, top, right, label)
    low, high = _scale(axes, values, log)
    stripes = np.arange(0, len(labels), 2)
    across = axes.get_yaxis_transform()
    axes.hlines(stripes, 0, 1, PALE, lw=names.pitch * 72, transform=across, zorder=0)
    reference_line(axes, float(log), upright=True)
    for at, style in enumerate(styles):
        rows = np.arange(len(labels)) + (at - (count - 1) / 2) * 0.125 / names.pitch
        _intervals(axes, rows, values[at], (low, high), style, series[at])
        for row, text in zip(rows, texts[at], strict=True):
            write(figure, WIDTH - right + 0.1, names.middle(top, row), text, size=SMALL)
    return figure


def _written(estimate: float, low: float, high: float) -> str:
    shown = effects([estimate, low, high])
    return shown[0] if np.isnan(low) else "{} ({} to {})".format(*shown)


def _scale(axes: Axes, values: Array, log: bool) -> tuple[float, float]:
    """Wide enough for every estimate, but not for an interval that would dwarf all the others."""
    with np.errstate(all="ignore"):
        places = np.log(values).clip(-60, 60) + 0 * np.log(values) if log else values
    estimates, ends = (each[np.isfinite(each)] for each in (places[..., 0], places[..., 1:]))
    reach = max(10 * np.median(np.abs(ends)), 1.5 * np.abs(estimates).max()) if len(ends) else 0
    shown = np.concatenate([[0], estimates, ends.clip(-reach, reach)])
    margin = 0.05 * np.ptp(shown) or 1
    low, high = shown.min() - margin, shown.max() + margin
    if log:
        low, high = np.exp([low, high])
        axes.set_xscale("log")
        log_ticks(axes.xaxis, low, high)
    axes.set_xlim(low, high)
    return low, high


def _intervals(
    axes: Axes, rows: Array, values: Array, limits: tuple[float, float], style: Style, name: str
) -> None:
    estimates, lows, highs = values.T
    axes.hlines(rows, lows.clip(*limits), highs.clip(*limits), style.colour, lw=1.3, label=name)
    inside = np.where((limits[0] <= estimates) & (estimates <= limits[1]), estimates, np.nan)
    axes.plot(inside, rows, style.marker, color=style.colour, ms=4.5, label=name)
    beyond = np.fmin(lows, estimates) < limits[0], np.fmax(highs, estimates) > limits[1]
    for limit, cut, arrow in zip(limits, beyond, "<>", strict=True):
        if cut.any():
            axes.plot(
                [limit] * cut.sum(), rows[cut], arrow, color=style.colour, ms=4, clip_on=False
            )


def ellipse(labels: Sequence[str], outline: Array, intervals: Array, note: str) -> Figure:
    """`intervals` has a row for each of the two coefficients: its estimate and its two ends."""
    series = ["joint region", "marginal intervals", "estimate", "no effect of either"]
    styles = [Style(BLUE, "", "-"), STYLES[1]._replace(marker=""), Style(BLUE, "o", "")]
    figure, top = sheet_with_legend(3.75, note, series, [*styles, Style(INK, "X", "")])
    axes = panel(figure, (1.5, top, 4.0, 3.2), *labels)
    axes.fill(*outline, facecolor=(BLUE, 0.15), edgecolor=BLUE, lw=1.4)
    across, up = intervals
    axes.plot(across[[1, 2, 2, 1, 1]], up[[1, 1, 2, 2, 1]], color=ORANGE, ls=STYLES[1].dashes)
    axes.plot(across[0], up[0], "o", color=BLUE, ms=4.5)
    axes.plot(0, 0, "X", color=INK, ms=6)
    reference_line(axes, 0)
    reference_line(axes, 0, upright=True)
    return figure
