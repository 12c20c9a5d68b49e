"""Kaplan-Meier curves, above the numbers at risk."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from unknot.data.variables import Array
from unknot.output.charts.lettering import QUIET, SMALL, width, wrapped
from unknot.output.charts.sheet import EDGE, STYLES, WIDTH, panel, sheet_with_legend, write

MOST_MARKS = 300
"""Censored times on one curve. More would hide it."""
_MOST_STEPS = 2_000
_HIGH, _PITCH = 2.8, 0.16


class Steps(NamedTuple):
    label: str
    times: Array
    values: Array
    """Three rows: survival from each time on, and the two ends of its interval."""
    censored: Array
    """Whether a time is marked."""
    at_risk: Callable[[Array], Array]


def kaplan_meier(curves: Sequence[Steps], title: str, origin: float, x: str, note: str) -> Figure:
    """`title` is what the curves' labels are levels of, if there are several."""
    styles = [style._replace(marker="") for style in STYLES]
    legend = [f"{title} = {each.label}" for each in curves] if title else []
    names = [wrapped(each, 1.5, 1, SMALL) for each in legend or ["All"]]
    figure, top = sheet_with_legend(_HIGH + 0.8 + _PITCH * len(curves), note, legend, styles)
    left = max(0.8, max(width(name, SMALL) for name in names) + EDGE + 0.35)
    wide = WIDTH - left - 0.4
    axes = panel(figure, (left, top, wide, _HIGH), x, "Share without the event")
    end = max(each.times[-1] for each in curves)
    end = origin + 1.02 * ((end - origin) or 1)
    axes.set(xlim=(origin, end), ylim=(0, 1.03))
    for curve, style in zip(curves, styles, strict=False):
        shown = _thinned(curve.values[0])
        times = np.append(origin, curve.times[shown])
        survival, low, high = np.pad(curve.values[:, shown], ((0, 0), (1, 0)), constant_values=1)
        axes.fill_between(times, low, high, step="post", color=style.colour, alpha=0.13, lw=0)
        line = {"color": style.colour, "ls": style.dashes, "lw": 1.4, "label": curve.label}
        axes.step(times, survival, where="post", **line)
        marks = curve.times[curve.censored], curve.values[0, curve.censored]
        axes.plot(*marks, "|", color=style.colour, ms=4.5, mew=0.7)
    ticks = np.array([each for each in axes.get_xticks() if origin <= each <= end])
    first = top + _HIGH + 0.55
    write(figure, EDGE, first, "Rows at risk", size=SMALL, colour=QUIET)
    for at, (curve, name) in enumerate(zip(curves, names, strict=True)):
        height = first + (at + 1) * _PITCH
        write(figure, EDGE, height, name, size=SMALL)
        for tick, count in zip(ticks, curve.at_risk(ticks), strict=True):
            place = left + wide * (tick - origin) / (end - origin)
            write(figure, place, height, f"{count:,.0f}", "center", size=SMALL)
    return figure


def _thinned(survival: Array) -> Array:
    """The steps that can be seen, and the last."""
    seen = np.diff(np.floor(survival * _MOST_STEPS), prepend=np.inf) != 0
    seen[-1] = True
    return seen
