"""A cycle of the calendar in the residuals of a series."""

from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_season
from unknot.data.names import quoted
from unknot.data.variables import Array
from unknot.diagnostics.intraclass import groups_of, is_constant_in
from unknot.diagnostics.row_order import Columns, Series, has_fractions
from unknot.diagnostics.serial_tests import Stretch, serial_test, stretch_of
from unknot.output.words import plain

PERIODS = (4, 7, 12, 24)
"""In rows: quarters, days, months and hours."""
_FEWEST_CYCLES = 3
_ENOUGH = 0.8
"""Of what any cycle explains, the share at which a shorter one is preferred."""
_YEAR = 365.25


class Cycle(NamedTuple):
    period: int
    seasons: Array
    """Of the model's rows."""
    share: float
    """The seasons' partial R²."""
    p_value: float
    column: str | None = None
    """One that names the seasons."""


def strongest_cycle(columns: Columns, series: Series) -> Cycle | None:
    """Where the order is only assumed to be that of time, a column must name the seasons."""
    named = [name for name in columns.variables if names_season(name)]
    if series.assumed and not named:
        return None
    steps, stretch = _steps(columns, series), stretch_of(columns.model, series)
    periods = [each for each in PERIODS if len(steps) >= _FEWEST_CYCLES * each]
    cycles = [_tested(stretch, steps % each, each) for each in periods]
    least = _ENOUGH * max((each.share for each in cycles), default=0)
    if not (best := next((each for each in cycles if each.share >= least), None)):
        return None
    for name in named:
        groups = groups_of(columns.values(name))
        if groups.max() + 1 == best.period and is_constant_in(groups, best.seasons):
            return best._replace(column=name)
    return None if series.assumed else best


def _steps(columns: Columns, series: Series) -> Array:
    """Each row's number of periods from the first, so that a gap does not shift the seasons."""
    gaps = np.ones(len(series.order) - 1)
    if series.time and not columns.is_text(series.time):
        gaps = np.diff(columns.values(series.time)[series.order])
    steps = np.zeros(len(series.order), int)
    steps[series.order[1:]] = np.cumsum(np.round(gaps / np.median(gaps)))
    return steps


def _tested(stretch: Stretch, seasons: Array, period: int) -> Cycle:
    dummies = np.eye(period)[seasons[stretch.places], 1:] * stretch.design[:, :1]
    return Cycle(period, seasons, *serial_test(stretch, dummies))


def as_term(columns: Columns, series: Series, cycle: Cycle) -> str | None:
    """The seasons as a factor that a formula can hold, if a column or the time gives them."""
    if cycle.column:
        return f"factor({quoted(cycle.column)})"
    if not series.time or columns.is_text(series.time):
        return None
    time, times = quoted(series.time), columns.values(series.time)
    step, first = float(np.median(np.diff(times[series.order]))), times.min()
    is_whole, period = not has_fractions(times), cycle.period
    if columns.variables[series.time].temporal == "date" and step > 1:
        if abs(step * period / _YEAR - 1) > 0.05:
            return None
        if is_whole:
            return f"factor(month({time}))"
        step = _YEAR / period
    rate = round(1 / step)
    counts = {
        time if rate == 1 and is_whole else f"round({rate} * {time})": rate * times,
        f"round(({time} - {plain(first, 10)}) / {plain(step, 10)})": (times - first) / step,
    }
    for text, values in counts.items():
        seasons = np.round(values) % period
        if len(np.unique(seasons)) == period and is_constant_in(seasons, cycle.seasons):
            return f"factor({text} %% {period})"
    return None
