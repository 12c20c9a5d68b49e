"""Tests of columns that the model of a series lacks, which allow for its autocorrelation."""

from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.diagnostics.row_order import Series, lag_correlation
from unknot.engine.triangular import norms
from unknot.inference.distributions import f_tail
from unknot.models.model import Model
from unknot.models.residuals import residuals

_LONGEST = 5_000
"""Rows. Of a longer series, the first are tested."""
_SLIGHT = 0.2
"""An autocorrelation."""


class SerialTest(NamedTuple):
    share: float
    """The added columns' partial R², adjusted for their number."""
    p_value: float


class Stretch(NamedTuple):
    """Some rows in the order of time, under the fit's weights."""

    places: Array
    """Among the model's rows."""
    design: Array
    residuals: Array


def stretch_of(model: Model, series: Series, larger: Design | None = None) -> Stretch:
    """With the model's own columns, and then any of another design for the same rows."""

    def step(batch: Batch) -> list[Array]:
        found = residuals(model, batch)
        blocks = [found.block, *([larger.code(batch)] if larger else [])]
        columns = np.hstack([each.full()[:, :-1] for each in blocks])
        weighted = columns * np.sqrt(found.weights)[:, None]
        return [np.column_stack([weighted, found.pearson])[found.block.used]]

    places = series.order[:_LONGEST]
    values = np.vstack(model.rows.run(step))[places]
    return Stretch(places, values[:, :-1], values[:, -1])


def serial_test(stretch: Stretch, added: Array, may_wander: bool = False) -> SerialTest:
    """Cochrane and Orcutt's, in quasi-differences.

    Noise can hide that residuals wander. Where that would mislead, it is in first differences
    unless little autocorrelation is left.
    """
    width, values = stretch.design.shape[1], np.column_stack([stretch.design, added])
    values = np.column_stack([values / norms(values.T).clip(1e-300), stretch.residuals])
    left, rank = _left_by(values[:, :-1], values[:, -1])
    r = np.nan_to_num(lag_correlation(left))
    changes = values[1:] - (1 if may_wander and r >= _SLIGHT else r) * values[:-1]
    before, own = _left_by(changes[:, :width], changes[:, -1])
    after, both = _left_by(changes[:, :-1], changes[:, -1])
    df, spare = both - own, len(changes) - both
    if min(df, spare) < 1 or not after.any():
        return SerialTest(0, 1)
    unexplained = (
        left.var() / stretch.residuals.var() * (len(left) - rank + df) / (len(left) - rank)
    )
    ratio = (before @ before / (after @ after) - 1) * spare / df
    return SerialTest(1 - unexplained, float(f_tail(ratio, df, spare)))


def _left_by(columns: Array, values: Array) -> tuple[Array, int]:
    """The residuals of least squares, and its rank."""
    slopes, _, rank, _ = np.linalg.lstsq(columns, values, rcond=1e-9)
    return values - columns @ slopes, int(rank)
