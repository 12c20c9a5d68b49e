"""Whole numbers that may be codes for categories, or counts, and not measurements."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unknot.data.column_names import names_count, names_measure
from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name
from unknot.inference.distributions import chi_squared_tail
from unknot.models.excerpts import MOST_ROWS
from unknot.models.model import Model
from unknot.models.residuals import Residuals, residuals

MOST_CODES = 12
_GLANCE = 200
_ROWS_PER_CODE = 5
_ROUNDING = 1e-8
_RARE = 0.03
_SKEWED = 0.75
_SMALL = 10
_SMALL_SHARE = 0.25
"""Of the counts above 0, the share that are small. Amounts of money or time have fewer."""


def are_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())


def codes_in(values: Array) -> list[int]:
    """The distinct values, if they number a few categories from 0 or 1. Otherwise none."""
    found = np.unique(values)
    few = 3 <= len(found) <= min(MOST_CODES, len(values) / _ROWS_PER_CODE)
    if few and found[0] in (0, 1) and (np.diff(found) == 1).all():
        return [int(each) for each in found]
    return []


def are_counts(name: str, values: Array) -> bool:
    """Whole numbers that start near 0 and trail off to the right. A name makes up for some."""
    if values.min() < 0 or not are_whole(values) or names_measure(name):
        return False
    centred = values - values.mean()
    squares = centred**2
    skewed = np.mean(squares * centred) >= _SKEWED * squares.mean() ** 1.5
    if names_count(name):
        return bool(skewed or values.mean() <= _SMALL)
    trails_off = np.mean(values == values.max()) <= max(_RARE, 2 / len(values))
    starts_low = values.min() == 0 or (values.min() == 1 and values.max() > MOST_CODES)
    often_small = np.mean(values[values > 0] <= _SMALL) >= _SMALL_SHARE
    return bool(skewed and trails_off and starts_low and often_small)


def may_be_codes(model: Model, parts: list[Name]) -> list[Name]:
    """Those that a glance does not rule out, which spares most models a pass."""
    rows = model.source.sample(_GLANCE)
    columns = {part: numbers(part, rows, {}) for part in parts}
    small = {part: each for part, each in columns.items() if not (each > MOST_CODES).any()}
    return [part for part, each in small.items() if are_whole(each[np.isfinite(each)])]


def lack_of_fit(model: Model, parts: list[Name]) -> dict[Name, float]:
    """For those that hold codes, not counts, a rough p-value that their residuals are alike."""

    def values(batch: Batch, found: Residuals) -> list[Array]:
        scores = found.pearson * np.sqrt(found.weights)
        return [scores, found.weights, *(numbers(part, batch, {}) for part in parts)]

    scores, weights, *columns = _in_some_rows(model, values)
    scores = scores - weights * scores.sum() / weights.sum()
    variances = weights * (scores @ scores) / weights.sum()
    p_values = {}
    for part, column in zip(parts, columns, strict=True):
        if (codes := codes_in(column)) and not are_counts(part.name, column):
            groups = (column - codes[0]).astype(int)
            with np.errstate(invalid="ignore"):  # A code's rows may never be at risk.
                statistic = np.nansum(
                    np.bincount(groups, scores) ** 2 / np.bincount(groups, variances)
                )
            p_values[part] = chi_squared_tail(statistic, len(codes) - 2)
    return p_values


def share_below_zero(model: Model, outcome: str) -> float:
    """Of the fitted values of a linear model."""

    def fitted(batch: Batch, found: Residuals) -> list[Array]:
        return [numbers(Name(outcome), batch, {}) - found.pearson / np.sqrt(found.weights)]

    return float(np.mean(_in_some_rows(model, fitted) < -_ROUNDING))


def largest_fitted_count(model: Model) -> float:
    """Of a model with a log link, without any offset."""
    return float(np.exp(_in_some_rows(model, lambda _, found: [found.predictor]).max()))


def _in_some_rows(model: Model, compute: Callable[[Batch, Residuals], list[Array]]) -> Array:
    def step(batch: Batch) -> list[Array]:
        found = residuals(model, batch)
        return [np.array(compute(batch, found))[:, found.block.used]]

    most = MOST_ROWS * model.source.height // model.n
    return np.hstack(replace(model.rows, most=most).run(step))
