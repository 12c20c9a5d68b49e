"""Refits on resampled rows, and on predictors with a little noise added."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from unknot.collinearity.vif import inflation
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Variable
from unknot.engine.triangular import squares
from unknot.errors import InputError
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name, names_in
from unknot.models.equations import equations
from unknot.models.fitting import refit_design
from unknot.models.model import Model
from unknot.models.resampling import PERIOD
from unknot.models.rows import picked, ranges, rows_for
from unknot.models.samples import numeric_predictors
from unknot.progress import progress


class Draws(NamedTuple):
    """First by refit, and NaN where it gave no finite estimate."""

    estimates: Array
    """Then by equation, and then by column."""
    log_vifs: Array


def collect(model: Model, refit: Callable[[], Model], count: int, title: str) -> Draws:
    estimates = np.full((count, model.n_equations, len(model.design.columns)), np.nan)
    vifs = np.full((count, len(model.design.spans)), np.nan)
    for at in progress(range(count), title):
        with suppress(InputError):  # Such as a resample with no event, or an empty category.
            again = refit()
            fits = equations(again)
            estimates[at] = [np.where(each.estimated, each.fit.estimates, np.nan) for each in fits]
            vifs[at] = inflation(again.geometry).essential
    return Draws(estimates, np.log(np.where(np.isfinite(vifs), vifs, np.nan)))


class Measurement(NamedTuple):
    deviation: float
    positive: bool


def measurements(model: Model) -> dict[str, Measurement]:
    """The predictors that noise can be added to: numbers that are not codes or indicators."""
    design = model.design
    outcome = [design.outcome.node] if design.outcome else []
    fixed = names_in(*design.factors, *design.formula.strata, *outcome)
    nodes = [Name(name) for name in numeric_predictors(model) if name not in fixed]
    if not nodes:
        return {}
    lows, highs = ranges(model, nodes).T

    def step(batch: Batch) -> tuple[Array, Array, Array]:
        used = picked(model, batch)
        values = np.column_stack([numbers(node, batch, {})[used] for node in nodes])
        between = (values > lows) & (values < highs)
        raised = values - lows
        return between.sum(axis=0), raised.sum(axis=0), squares(raised.T)

    between, sums, sums_of_squares = rows_for(model, nodes).run(step)
    deviations = np.sqrt(sums_of_squares / model.n - (sums / model.n) ** 2)
    return {
        nodes[at].name: Measurement(deviations[at], lows[at] >= 0) for at in np.flatnonzero(between)
    }


def jitter(
    model: Model, measured: Mapping[str, Measurement], noise: float, random: np.random.Generator
) -> Callable[[], Model]:
    height = model.source.height

    def moved(table: Array, at: int, name: str, batch: Batch) -> Variable:
        deviation, positive = measured[name]
        return Variable(_Noisy(batch.source, name, table, at * height, noise * deviation, positive))

    def refit() -> Model:
        table = random.standard_normal(min(height * len(measured), PERIOD))
        columns = {name: partial(moved, table, at, name) for at, name in enumerate(measured)}
        return refit_design(model, model.design, overlaid(model.source, [*measured], columns))

    return refit


@dataclass(frozen=True, eq=False)
class _Noisy:
    """A variable with noise added a batch at a time, which spares a copy of the data."""

    source: Source
    name: str
    table: Array
    start: int
    size: float
    positive: bool

    def __getitem__(self, rows: slice) -> Array:
        batch = Batch(self.source, slice(*rows.indices(self.source.height)))
        errors = self.table[(batch.positions + 1 + self.start) % len(self.table)]
        values = numbers(Name(self.name), batch, {}) + self.size * errors
        # A positive variable stays positive, so that its logarithm stays defined.
        return np.abs(values) if self.positive else values


class Distribution(NamedTuple):
    mean: Array
    sd: Array
    low: Array
    high: Array


def distribution(draws: Array, level: float) -> Distribution:
    """Of each column, over the refits that gave a value. It is NaN where too few did."""
    # NumPy warns of a column with too few, and warnings can be silenced only for all threads.
    counts = (~np.isnan(draws)).sum(axis=0)
    some, several = counts > 0, counts > 1
    mean, sd, low, high = np.full((4, len(counts)), np.nan)
    with np.errstate(all="ignore"):
        sd[several] = np.nanstd(draws[:, several], axis=0, ddof=1)
        mean[some] = np.nanmean(draws[:, some], axis=0)
        low[some] = np.nanquantile(draws[:, some], (1 - level) / 2, axis=0)
        high[some] = np.nanquantile(draws[:, some], (1 + level) / 2, axis=0)
    return Distribution(mean, sd, low, high)


def vif_interval(vifs: Array, log_draws: Array, level: float) -> tuple[Array, Array]:
    """The bootstrap's spread of log VIF, about an estimate with the bootstrap's bias taken off.

    A sample VIF is always above 1, so its plain percentiles could never hold a true VIF of 1.
    """
    mean, _, low, high = distribution(log_draws, level)
    centre = np.maximum(2 * np.log(vifs) - mean, 0)
    margin = np.maximum(high - mean, mean - low)
    return np.exp(np.maximum(centre - margin, 0)), np.exp(np.maximum(centre + margin, np.log(vifs)))
