"""The order in time of a model's rows, where one is given or can be assumed."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_birth, names_time
from unknot.data.source import Batch
from unknot.data.variables import Array, Labels, Variable
from unknot.diagnostics.missed_curve import without_curve
from unknot.errors import InputError
from unknot.formula.syntax import names_in
from unknot.models.groupings import sorts_as_time
from unknot.models.model import Model
from unknot.models.residuals import residuals
from unknot.models.samples import MOST_VARIABLES

_GLANCE = 2_000
"""Rows that are enough to rule out most columns."""
_MOST_KEPT = 100_000
_FIRST_YEAR = 1500
_FEWEST_STEPS = 15
MOSTLY = 0.7
"""Steps one way less those the other way, as a share of all."""
_RUNS = 3
"""How many runs a value has, on average, if the file is not grouped by it."""


class Columns:
    """The columns of the data as numbers, in the model's rows. A label is its level's number."""

    def __init__(self, model: Model) -> None:
        def step(batch: Batch) -> tuple[list[Array], list[Array]]:
            found = residuals(model, batch)
            values, used = found.pearson, found.block.used
            if model.censored:  # Martingale residuals, which add up over a subject's rows.
                values = values * np.sqrt(found.weights / np.where(used, found.block.prior, 1))
            return [batch.positions[used]], [values[used]]

        self.model = model
        self.positions, self.residuals = map(np.concatenate, model.rows.run(step))
        source, own = model.source, model.design.formula.variables
        others = [name for name in source.names if name not in own][:MOST_VARIABLES]
        self.variables: dict[str, Variable] = {}
        for name in (*own, *others):
            if source.match(name) == name and not name.startswith("\0"):
                try:
                    self.variables[name] = source.variable(name)
                except InputError:  # The model itself does not use it.
                    continue

    def values(self, name: str, rows: Array | slice = slice(None)) -> Array:
        values, places = self.variables[name].values, self.positions[rows]
        span = slice(0, int(places.max(initial=0)) + 1, 1)
        if isinstance(values, Labels):
            codes = values.codes[span][places]
            return np.where(codes < 0, np.nan, codes)
        numbers = values[span][places].astype(float)
        return np.where(np.isinf(numbers), np.nan, numbers)

    @cached_property
    def beyond_curve(self) -> Array:
        """The residuals, less any curve that is strong enough to hide dependence or mimic it."""
        names = self.model.design.variables_of(range(len(self.model.design.spans)))
        numbers = [name for name in names if name in self.variables and not self.is_text(name)]
        return without_curve(self.residuals, numbers, self.values)

    def is_text(self, name: str) -> bool:
        return isinstance(self.variables[name].values, Labels)

    def times(self, name: str, rows: Array | slice = slice(None)) -> Array:
        """Values that sort as the times do."""
        values, labels = self.values(name, rows), self.variables[name].values
        if not isinstance(labels, Labels):
            return values
        ranks = np.append(np.argsort(np.argsort(labels.levels)), np.nan)
        return ranks[np.nan_to_num(values, nan=-1).astype(int)]

    def time_names(self) -> list[str]:
        """The model's `time`, or the columns that hold dates, or are named for a unit of time."""
        if time := self.model.spec.time:
            return [time]
        outcome = self.model.design.outcome
        spared = [outcome.title if outcome else "", *self.follow_up]
        return [name for name in _temporal(self.variables) if name not in spared]

    @property
    def follow_up(self) -> tuple[str, ...]:
        """The variables of a censored outcome."""
        outcome = self.model.design.outcome
        return names_in(outcome.node) if outcome and outcome.survival else ()


def columns_of(model: Model) -> Columns:
    """Several rules read them. Those of many rows are not kept, to spare the memory."""
    if model.n > _MOST_KEPT:
        return Columns(model)
    return model.remember("columns", lambda: Columns(model))


class Series(NamedTuple):
    time: str | None
    """None stands for the order of the rows."""
    order: Array
    """Of the model's rows."""
    assumed: bool = False
    """Whether nothing says that it is an order in time."""
    sorted_by: str | None = None
    """A column that shows the rows to be in another order, in which a test would mislead."""

    @property
    def why_unordered(self) -> str:
        return f"the rows are grouped or sorted by {self.sorted_by}"


def _temporal(variables: Mapping[str, Variable]) -> list[str]:
    def is_time(name: str, variable: Variable) -> bool:
        if isinstance(variable.values, Labels):
            return sorts_as_time(variable.values.levels)
        return variable.temporal == "date" or names_time(name)

    found = [name for name, variable in variables.items() if is_time(name, variable)]
    found = [name for name in found if not names_birth(name)]
    return sorted(found, key=lambda name: variables[name].temporal != "date")


def find_series(columns: Columns) -> Series | None:
    """By a column with a row for each time, or else as in the file. None if `time` repeats."""
    if columns.model.periods and not columns.model.spec.time:
        return Series(None, np.arange(len(columns.positions)))
    return series_in_data(columns)


def series_in_data(columns: Columns) -> Series | None:
    """The same, though the model's errors may take the rows to be in order."""
    model, in_file = columns.model, np.arange(len(columns.positions))
    names = columns.time_names()
    for name in names:
        first = columns.times(name, slice(_GLANCE))
        if len(np.unique(first)) < len(first):
            continue
        times = columns.times(name)
        order = np.argsort(times)
        steps = np.diff(times[order])
        if (steps > 0).all() and (model.spec.time or is_evenly_spaced(steps)):
            is_clock = not model.spec.time and order[0] and (np.diff(order) != 1).sum() == 1
            return Series(None, in_file, True) if is_clock else Series(name, order)
    if model.spec.time:
        return None
    ordering = (n for n in columns.variables if n not in names and _orders_rows(columns, n))
    # Cases often come before controls, whatever their dates.
    event = model.design.outcome.title if model.design.outcome and model.family.two_valued else ""
    ordering = (n for n in ordering if n == event or not _follows_time(columns, n, names))
    sorted_by = next((name for name in ordering if not _comes_and_goes(columns, name)), None)
    cycling = (name for name in names if _restarts_years(columns, name))
    return Series(None, in_file, True, sorted_by or next(cycling, None) or _sorts_ties(columns))


def _sorts_ties(columns: Columns) -> str | None:
    """The outcome, if it puts in order the neighbouring rows that have the same predictors."""
    design, rows = columns.model.design, slice(_GLANCE)
    names = [name for name in names_in(*design.formula.parts) if name in columns.variables]
    if not (design.outcome and names) or (
        columns.model.family.two_valued and not design.outcome.trials
    ):
        return None
    is_tied = np.all([np.diff(columns.values(name, rows)) == 0 for name in names], axis=0)
    steps = np.sign(np.diff(columns.residuals[rows]).round(9))[is_tied]
    count = np.count_nonzero(steps)
    is_sorted = count >= _FEWEST_STEPS and abs(steps.sum()) > MOSTLY * count
    return names_in(design.outcome.node)[0] if is_sorted else None


def _comes_and_goes(columns: Columns, name: str) -> bool:
    """Whether a predictor's values recur in many runs, as a regime or a season does in a series."""
    values = columns.values(name, slice(_GLANCE))
    is_predictor = name in names_in(*columns.model.design.formula.parts)
    runs = np.count_nonzero(np.diff(values))
    return bool(is_predictor and runs >= _RUNS * len(np.unique(values)))


def _restarts_years(columns: Columns, name: str) -> bool:
    """As for each unit of a panel. Months and hours start again within one series too."""
    times = columns.times(name, slice(_GLANCE))
    steps = np.diff(times)
    is_year = columns.variables[name].temporal == "date" or (times >= _FIRST_YEAR).all()
    return bool(is_year and min(np.sum(steps < 0), np.sum(steps > 0)) > 1)


def _follows_time(columns: Columns, name: str, times: list[str]) -> bool:
    """Whether it changes only as a sorted time does, as a year's dummy does in monthly rows."""
    changes = np.abs(np.diff(columns.values(name))) > 0
    steps = (np.diff(columns.times(each)) for each in times)
    return any((each >= 0).all() and (each[changes] > 0).all() for each in steps)


def is_evenly_spaced(steps: Array) -> bool:
    """Whether most steps are the usual one, as nearly as months are alike."""
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.12) >= 0.6)


def _orders_rows(columns: Columns, name: str) -> bool:
    """Whether the rows are sorted by the outcome, or grouped by what is no measurement.

    A predictor that trends, or is switched on once as a law is, is taken for part of a series.
    """
    design, count = columns.model.design, len(columns.positions)
    in_model = name in design.formula.variables and not columns.is_text(name)
    parts = names_in(design.outcome.node) if design.outcome else ()
    is_whole = name in parts and not has_fractions(columns.values(name, slice(_GLANCE)))
    is_outcome = parts == (name,) or (is_whole and not (design.outcome and design.outcome.trials))
    for stride in {1, count // _GLANCE + 1}:
        values = columns.values(name, slice(0, stride * _GLANCE, stride))
        is_measured = has_fractions(values)
        if is_measured and not is_outcome:
            steps = np.diff(values)
            if in_model and (steps >= 0).all() and 0 < np.mean(steps == 0) < 0.6:  # It is sorted.
                return True
            continue
        steps = np.diff(values := values[~np.isnan(values)])
        sizes = np.unique(values, return_counts=True)[1]
        changes = np.count_nonzero(steps)
        if not changes or (in_model and not is_outcome and len(sizes) == 2 and changes <= 2):
            continue
        expected = len(steps) * (1 - np.sum((sizes / len(values)) ** 2))
        in_runs = changes < min(0.6 * expected, expected - 2.5 * np.sqrt(expected))
        if in_runs and not is_measured:
            return True
        # Sorted values turn back only to start again, where a series gives way a little.
        back, forth = sorted([steps[steps > 0], -steps[steps < 0]], key=len)
        restarts = len(back) <= len(forth) / 4 and back.min(initial=np.inf) > 2 * np.median(forth)
        if is_outcome and restarts and (len(back) or not _all_drift(columns)):
            return True
    return bool(is_outcome) and _is_banded(columns, name)


def _all_drift(columns: Columns) -> bool:
    """Whether every predictor is a smooth measurement, as in series that only ever rise."""
    names = names_in(*columns.model.design.formula.parts)
    values = [columns.values(name, slice(_GLANCE)) for name in names if name in columns.variables]
    return len(values) > 1 and all(
        len(np.unique(e)) > len(e) / 2 and lag_correlation(e) > 0.6 for e in values
    )


def _is_banded(columns: Columns, outcome: str) -> bool:
    """Whether the outcome climbs through the file, and is far smoother than any predictor."""
    rows = slice(0, None, len(columns.positions) // _GLANCE + 1)
    ranks = columns.values(outcome, rows).argsort().argsort()
    if abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) < 0.75:
        return False
    others = columns.variables.keys() & {*names_in(*columns.model.design.formula.parts)}
    smoothest = max((lag_correlation(columns.values(name, rows)) for name in others), default=1)
    return smoothest < lag_correlation(columns.values(outcome, rows)) - 0.2


def has_fractions(values: Array) -> bool:
    return bool(np.any(values > np.floor(values)))


def lag_correlation(values: Array) -> float:
    centred = values - values.mean()
    return float(np.sum(centred[1:] * centred[:-1]) / (np.sum(centred**2) or np.nan))
