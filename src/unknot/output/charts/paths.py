"""Along a penalty or a number of components: coefficients or variance, over the error."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unknot.data.variables import Array
from unknot.output.charts.lettering import SMALL, font, width, wrapped
from unknot.output.charts.sheet import (
    BLUE,
    DASHES,
    EDGE,
    GREY,
    ORANGE,
    SKY,
    STYLES,
    WIDTH,
    Style,
    panel,
    reference_line,
    sheet_with_legend,
)
from unknot.output.charts.ticks import log_ticks

MOST_NAMED = 12
_HIGH = 2.5


class CVErrors(NamedTuple):
    label: str
    settings: Array
    values: Array
    margins: Array


def _stacked(
    legend: Mapping[str, Style], right: float, x: str, y: str, errors: CVErrors | None, note: str
) -> tuple[Figure, list[Axes]]:
    height = _HIGH + 0.5 + (1.6 if errors else 0)
    figure, top = sheet_with_legend(height, note, list(legend), list(legend.values()))
    wide = WIDTH - 0.8 - right
    panels = [panel(figure, (0.8, top, wide, _HIGH), "" if errors else x, y)]
    if errors:
        label, settings, values, margins = errors
        panels.append(below := panel(figure, (0.8, top + _HIGH + 0.3, wide, 1.3), x, label))
        below.fill_between(
            settings, values - margins, values + margins, color=BLUE, alpha=0.18, lw=0
        )
        below.plot(settings, values, ".-" if len(values) < 32 else "-", color=BLUE, label="error")
    return figure, panels


def path(
    penalties: Array,
    labels: Sequence[str],
    values: Array,
    chosen: float,
    errors: CVErrors | None,
    note: str,
) -> Figure:
    """`values` has a row for each label, the most important first. Penalties fall rightwards."""
    names = [wrapped(label, 1.7, 1, SMALL) for label in labels[:MOST_NAMED]]
    right = max(width(name, SMALL) for name in names) + 0.3 + EDGE
    x = "Penalty (log scale; weaker to the right)"
    figure, panels = _stacked({}, right, x, "Standardized coefficient", errors, note)
    for axes in panels:
        axes.set(xscale="log", xlim=(penalties[0], penalties[-1]))
        log_ticks(axes.xaxis, penalties[-1], penalties[0])
        if chosen:
            reference_line(axes, chosen, upright=True, dashes=DASHES)
    axes = panels[0]
    reference_line(axes, 0)
    rest = [np.column_stack([penalties, each]) for each in values[len(names) :]]
    if rest:
        axes.add_collection(LineCollection(rest, colors="#c4c4c4", lw=0.5, rasterized=True))
    styles = [STYLES[at % len(STYLES)] for at in range(len(names))]
    for label, each, style in zip(labels, values, styles, strict=False):
        axes.plot(penalties, each, color=style.colour, ls=style.dashes, lw=1.3, label=label)
    low, high = axes.set_ylim(axes.get_ylim())
    ends = (values[: len(names), -1] - low) / (high - low)
    for name, style, end, place in zip(
        names, styles, ends, _apart(ends, 0.13 / _HIGH), strict=True
    ):
        edge = axes.transAxes
        axes.plot(
            [1.003, 1.04], [end, place], color=style.colour, lw=0.6, transform=edge, clip_on=False
        )
        axes.text(1.047, place, name, font(SMALL), va="center", transform=edge)
    return figure


def _apart(wanted: Array, gap: float) -> Array:
    """Places from 0 to 1 in the same order, at least a gap apart."""
    order = np.argsort(wanted)
    steps = gap * np.arange(len(wanted))
    slack = wanted[order] - steps
    both = np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]
    return ((both / 2).clip(0, 1 - steps[-1]) + steps)[np.argsort(order)]


def scree(shares: Array, kept: int, errors: CVErrors | None, note: str) -> Figure:
    """`shares` has two rows: each component's share of the predictors, and of the outcome."""
    legend = {"of the predictors": Style(SKY, "s", ""), "of the outcome": Style(ORANGE, "D", "")}
    figure, panels = _stacked(legend, 0.2, "Components", "Share (%)", errors, note)
    numbers = np.arange(1, shares.shape[1] + 1)
    panels[0].bar(numbers, 100 * shares[0], 0.7, color=SKY)
    style: dict[str, Any] = {"color": ORANGE, "mec": GREY, "mew": 0.5, "ms": 4.5, "clip_on": False}
    panels[0].plot(numbers, 100 * shares[1], "D", label="of the outcome", **style)
    for axes in panels:
        axes.set_xlim(-0.3 if errors else 0.4, len(numbers) + 0.6)
        axes.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
        if kept <= len(numbers):
            reference_line(axes, kept + 0.5, upright=True, dashes=DASHES)
    return figure
