"""Smooth curves of observed against predicted outcomes, and their correction for optimism."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.descriptives.kaplan_meier import FollowUp, follow_up, kaplan_meier
from unknot.diagnostics.validation.held import Held
from unknot.diagnostics.validation.measures import category_chances
from unknot.diagnostics.validation.optimism import Bootstrap, Optimism
from unknot.diagnostics.validation.outcomes import CensoredOutcomes
from unknot.formula.survival import surv_in
from unknot.models.families.risk_sets import tied_times
from unknot.models.model import Model

_POINTS = 40
_BINS = 200
_TRIMMED = 0.02
"""The share of the predictions at each end over which no curve is drawn."""
_MOST_RESAMPLES = 200
_HORIZON = 0.75
"""The share of a Cox model's events that have happened by the time whose risk is drawn."""


def why_no_curve(model: Model) -> str:
    """As a clause. It is empty if there is one."""
    surv = surv_in(model.design.formula.outcome)
    if surv and surv.start:
        return "rows with a start have no one risk by a given time"
    return "each stratum has a baseline hazard of its own" if model.design.formula.strata else ""


@dataclass(frozen=True, eq=False)
class Target:
    """The one number a row that is predicted: its mean, or the chance of an event.

    The event is one by the `horizon`, reaching the `category` or, with no order, being in it.
    """

    model: Model
    own: Held

    @cached_property
    def horizon(self) -> float:
        """It is rounded down to two digits."""
        rows = follow_up(self.model)
        time = np.quantile(rows.times[rows.stop[rows.events > 0]], _HORIZON)
        unit = 10 ** (np.floor(np.log10(time)) - 1) if time > 0 else 1
        return float(time // unit * unit)

    @cached_property
    def category(self) -> int:
        """The most common or, if they are ordered, that which about half of the rows reach."""
        shares = np.bincount(self.own.outcomes.values.astype(np.intp), self.own.outcomes.weights)
        if self.model.n_equations > 1:
            return int(shares.argmax())
        return 1 + int(np.abs(np.cumsum(shares)[:-1] / shares.sum() - 0.5).argmin())

    def predicted(self, held: Held, estimates: Array, repeats: Array | None = None) -> Array:
        """`repeats` are those of the model's own rows in a resample that gave the estimates."""
        model, width = self.model, len(self.model.design.columns)
        if model.n_equations > 1:
            return category_chances(held, estimates.reshape(-1, width))[:, self.category]
        predictor = held.predictor(estimates[:width]) + held.outcomes.offset
        if isinstance(fitted := self.own.outcomes, CensoredOutcomes):
            if repeats is not None:
                fitted = fitted.taken(np.arange(len(repeats)), repeats)
            baseline = fitted.baseline(self.own.predictor(estimates), self.horizon)
            return -np.expm1(-baseline * np.exp(predictor))
        if model.family.joint:
            predictor = predictor - np.append(0, estimates[width:])[self.category - 1]
        return model.family.link.inverse(predictor + model.design.outcome_centre)

    def observed(self, held: Held) -> tuple[Array, Array]:
        """With each row's weight."""
        values, weights = held.outcomes.values, held.outcomes.weights
        if self.model.censored:
            return self._by_horizon(held)
        if not self.model.family.joint:
            return values + self.model.design.outcome_centre, weights
        is_event = (
            values == self.category if self.model.n_equations > 1 else values >= self.category
        )
        return is_event.astype(float), weights

    def _by_horizon(self, held: Held) -> tuple[Array, Array]:
        """Rows whose fate is known stand for the censored, by inverse probability weights."""
        design, events, weights = held.design, held.outcomes.values, held.outcomes.weights
        assert design.outcome
        survival = design.outcome.survival

        def step(batch: Batch) -> list[Array]:
            assert survival
            return [survival.times(batch, design.learnt)[1][design.code(batch).used]]

        stops = np.concatenate(design.rows(held.source).run(step))
        times, places = tied_times(stops)
        censoring = kaplan_meier(FollowUp(times, None, places, 1 - events, weights, 0 * places))
        before = np.searchsorted(censoring.times, np.minimum(times[places], self.horizon))
        had_event = (events > 0) & (stops <= self.horizon)
        is_known = had_event | (stops >= self.horizon)
        if not (stops >= self.horizon).any():  # Nobody shows what became of the rest.
            is_known[:] = False
        uncensored = np.append(1, censoring.survival)[before]
        return had_event.astype(float), weights * is_known / uncensored


class Curves(NamedTuple):
    predicted: Array
    observed: Array
    corrected: Array | None
    histogram: tuple[Array, Array]
    """Of the predictions."""


def calibration_curves(
    target: Target, held: Held, estimates: Array, resamples: tuple[Bootstrap, Optimism] | None
) -> Curves | None:
    """None if the predictions hardly vary, or no outcome is known."""
    predicted = target.predicted(held, estimates)
    values, weights = target.observed(held)
    low, high = np.quantile(predicted, [_TRIMMED, 1 - _TRIMMED])
    if not (high - low > 1e-9 * abs(high) and weights.any()):
        return None
    grid = np.linspace(low, high, _POINTS)
    width = (high - low) * 0.6 * min(len(predicted), 100_000) ** -0.2
    observed = _smooth(predicted, values, weights, grid, width)
    histogram = np.histogram(predicted, _POINTS, (low, high), weights=held.outcomes.weights)
    if resamples is None:
        return Curves(grid, observed, None, histogram)
    bootstrap, optimism = resamples
    gaps, full = [], Target(bootstrap.model, bootstrap.held)  # Resamples have every candidate.
    fits = zip(bootstrap.tables(), optimism.estimates, strict=True)
    for table, own in islice((each for each in fits if each[1] is not None), _MOST_RESAMPLES):
        assert own is not None
        repeats = bootstrap.repeats(table)
        again = full.predicted(full.own, own, repeats)
        training = _smooth(again, values, weights * repeats, grid, width)
        gaps.append(training - _smooth(again, values, weights, grid, width))
    gap = np.ma.masked_invalid(gaps).mean(axis=0).filled(np.nan)
    return Curves(grid, observed, observed - gap, histogram)


def _smooth(x: Array, y: Array, weights: Array, grid: Array, width: float) -> Array:
    """Local lines under a normal kernel, fitted to the means of narrow bins."""
    low, high = grid[0] - 4 * width, grid[-1] + 4 * width
    inside = (x > low) & (x < high)
    bins = ((x[inside] - low) / (high - low) * _BINS).astype(np.intp)
    sums: Array = np.array([np.bincount(bins, (weights * each)[inside]) for each in (1, x, y)])
    sizes, xs, ys = sums[:, sums[0] > 0]
    with np.errstate(all="ignore"):
        xs, ys = xs / sizes, ys / sizes
        distances = (xs - grid[:, None]) / width
        kernel = np.exp(-(distances**2) / 2) * sizes
        kernel /= kernel.sum(axis=1, keepdims=True)
        middle = (kernel * distances).sum(axis=1)
        distances -= middle[:, None]
        slopes = (kernel * distances) @ ys / (kernel * distances**2).sum(axis=1)
        return kernel @ ys - slopes * middle
