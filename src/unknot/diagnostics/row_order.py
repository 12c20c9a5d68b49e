"""The order in time of a model's rows, where one is given or evident."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array, Labels, Variable
from unknot.errors import InputError
from unknot.models.groupings import sorts_as_time
from unknot.models.model import Model
from unknot.models.residuals import residuals
from unknot.models.samples import MOST_VARIABLES

_TIME_WORDS = frozenset(
    "t time timestamp datetime date year yr quarter qtr month week day hour period trend "  # noqa: SIM905
    "wave visit occasion".split()
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_GLANCE = 2_000
"""Rows that are enough to rule out most columns."""


class Columns:
    """The columns of the data as numbers, in the model's rows. A label is its level's number."""

    def __init__(self, model: Model) -> None:
        def step(batch: Batch) -> tuple[list[Array], list[Array]]:
            found = residuals(model, batch)
            return [batch.positions[found.block.used]], [found.pearson[found.block.used]]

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
        spared = outcome.title if outcome else ""
        return [name for name in _temporal(self.variables) if name != spared]


class Series(NamedTuple):
    time: str | None
    """None stands for the order of the rows."""
    order: Array
    """Of the model's rows."""


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _temporal(variables: Mapping[str, Variable]) -> list[str]:
    def is_time(name: str, variable: Variable) -> bool:
        if isinstance(variable.values, Labels):
            return sorts_as_time(variable.values.levels)
        named = not _TIME_WORDS.isdisjoint(word.removesuffix("s") for word in words_of(name))
        return variable.temporal == "date" or named

    found = [name for name, variable in variables.items() if is_time(name, variable)]
    return sorted(found, key=lambda name: variables[name].temporal != "date")


def find_series(columns: Columns) -> Series | None:
    """None unless the rows are one series, with a row for each time."""
    model, in_file = columns.model, Series(None, np.arange(len(columns.positions)))
    if model.periods and not model.spec.time:
        return in_file
    names = columns.time_names()
    for name in names:
        first = columns.times(name, slice(_GLANCE))
        if len(np.unique(first)) < len(first):
            continue
        times = columns.times(name)
        order = np.argsort(times)
        steps = np.diff(times[order])
        if (steps > 0).all() and (model.spec.time or evenly_spaced(steps) >= 0.6):
            return Series(name, order)
    if model.spec.time:
        return None
    return in_file if _runs_by_calendar(columns, names) or _moves_as_series(columns) else None


def evenly_spaced(steps: Array) -> float:
    """The share of steps that are the usual one, as nearly as months are alike."""
    return float(np.mean(np.abs(steps / np.median(steps) - 1) < 0.12))


def _runs_by_calendar(columns: Columns, names: list[str]) -> bool:
    """Whether two columns, such as a year and a month, advance together with every row."""
    steps = [np.diff(columns.times(name, slice(_GLANCE))) for name in names[:6]]
    return any(
        np.all((large > 0) | ((large == 0) & (small > 0)))
        and np.mean((large == 0) & (small == 1)) >= 0.6
        and np.any(small < 0)
        and np.all(np.diff(columns.times(name)) >= 0)
        for name, large in zip(names, steps, strict=False)
        for small in steps
    )


def _moves_as_series(columns: Columns) -> bool:
    """Whether most of the data's numbers wander up and down, each row starting from the last.

    Sorting cannot do that. What a file is sorted by only rises, what merely goes with that has
    noise of its own, and a file that is sorted by group has runs of labels.
    """
    wandering, measures, rising = set(), 0, 0
    times = columns.time_names()
    for name in columns.variables:
        values = columns.values(name, slice(_GLANCE))
        steps = np.diff(values := values[~np.isnan(values)])
        if len(steps) < 20 or name in times or not steps.any():
            continue
        if columns.is_text(name) or len(np.unique(values)) <= 10:
            if np.mean(steps == 0) > 0.5 and (columns.is_text(name) or np.sum(steps != 0) > 4):
                return False
            continue
        if np.mean(steps == 0) > 0.7:
            return False
        measures += 1
        if min(np.mean(steps > 0), np.mean(steps < 0)) < 0.2:
            rising += lag_correlation(values) > 0.8
        elif lag_correlation(values) > 0.8 and lag_correlation(steps) > -0.25:
            wandering.add(name)
    own = wandering.intersection(columns.model.design.formula.variables)
    return bool(own) and len(wandering) >= 0.6 * (measures - rising)


def lag_correlation(values: Array) -> float:
    centred = values - values.mean()
    return float(np.sum(centred[1:] * centred[:-1]) / (np.sum(centred**2) or np.nan))
