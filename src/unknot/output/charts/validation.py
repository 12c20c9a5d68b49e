"""Calibration curves, above a histogram of the predictions."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import QUIET
from unknot.output.charts.sheet import DASHES, GREY, STYLES, panel, sheet_with_legend


def calibration_curves(
    predicted: Array,
    curves: Mapping[str, Array],
    histogram: tuple[Array, Array],
    labels: tuple[str, str],
    note: str,
) -> Figure:
    """`histogram` has counts and edges."""
    styles = [each._replace(marker="") for each in STYLES]
    figure, top = sheet_with_legend(3.7, note, list(curves), styles)
    axes = panel(figure, (1.95, top, 3, 3), *labels)
    for (name, observed), style in zip(curves.items(), styles, strict=False):
        axes.plot(predicted, observed, color=style.colour, ls=style.dashes, lw=1.5, label=name)
    low = min(axes.get_xlim()[0], axes.get_ylim()[0])
    high = max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot([low, high], [low, high], color=QUIET, lw=0.7, ls=DASHES, zorder=1)
    counts, edges = histogram
    heights = low + 0.08 * (high - low) * counts / counts.max()
    axes.stairs(heights, edges, baseline=low, fill=True, color=GREY, alpha=0.4, lw=0)
    axes.set(xlim=(low, high), ylim=(low, high))
    return figure
