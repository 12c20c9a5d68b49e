"""Kaplan and Meier's estimate of survival, as R's survival::survfit gives it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.factors import Factor
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name
from unknot.inference.distributions import critical
from unknot.models.families.risk_sets import tied_times
from unknot.models.model import Model
from unknot.models.rows import picked
from unknot.models.weights import population_weights

_EXACTLY = 1.5e-8
"""How near to a half a curve must be to count as resting on it."""


class FollowUp(NamedTuple):
    """A value for each row. Its start and stop are places among the distinct `times`."""

    times: Array
    start: Array | None
    stop: Array
    events: Array
    weights: Array
    groups: Array

    def of_group(self, group: int) -> Self:
        inside = self.groups == group
        return type(self)(self.times, *(None if v is None else v[inside] for v in self[1:]))  # type: ignore[arg-type]

    def at_risk(self, times: Array) -> Array:
        """How many rows are at risk at some times. Rows that start at 0 count there too."""
        left = np.searchsorted(np.sort(self.times[self.stop]), times)
        if self.start is None:
            return len(self.stop) - left
        starts = np.sort(self.times[self.start])
        at_first = np.searchsorted(starts, 0, "right")
        return np.where(times == 0, at_first, np.searchsorted(starts, times)) - left


def follow_up(model: Model, by: Factor | None = None) -> FollowUp:
    """Of a censored model's rows. Only weights that stand for cases are used."""
    design = model.design
    weights = population_weights(model.spec, model.source)
    assert design.outcome
    assert design.outcome.survival
    survival = design.outcome.survival

    def step(batch: Batch) -> tuple[list[Array], ...]:
        used = picked(model, batch)
        start, stop = survival.times(batch, design.learnt)
        weight = numbers(Name(weights), batch, {}) if weights else np.ones(len(batch))
        group = by.codes(batch, design.learnt) if by else np.zeros(len(batch), np.int8)
        own = stop, survival.events(batch, design.learnt), weight, group
        return [stop[:0] if start is None else start[used]], *([each[used]] for each in own)

    start, stop, events, weight, groups = map(np.concatenate, model.rows.run(step))
    times, places = tied_times(np.append(stop, start))
    starts = places[len(stop) :] if len(start) else None
    return FollowUp(times, starts, places[: len(stop)], events, weight, groups)


@dataclass(frozen=True, eq=False)
class Curve:
    """At each time at which some row stops."""

    times: Array
    at_risk: Array
    events: Array
    censored: Array

    @cached_property
    def _hazard(self) -> Array:
        """Sums of weights may miss by a rounding where all who are left have the event."""
        hazard = self.events / self.at_risk
        return np.where(hazard < 1 - 1e-12, hazard, 1)

    @cached_property
    def survival(self) -> Array:
        return np.cumprod(1 - self._hazard)

    @cached_property
    def log_errors(self) -> Array:
        """Greenwood's standard errors of log survival. There is none once survival is 0."""
        left = np.where(self._hazard < 1, self.at_risk - self.events, np.nan)
        return np.sqrt(np.cumsum(self._hazard / left))

    def interval(self, level: float) -> Array:
        """Its two ends, made on the log scale."""
        margin = critical(level, np.inf) * self.log_errors
        return np.minimum(self.survival * np.exp([-margin, margin]), 1)

    def median(self, survival: Array | None = None) -> float:
        """When it, or an end of its interval, falls to a half. NaN if it never does."""
        survival = self.survival if survival is None else survival
        reached = self.times[survival < 0.5 + _EXACTLY]
        passed = self.times[survival < 0.5 - _EXACTLY]
        if not len(reached):
            return np.nan
        return float(reached[0] + passed[0]) / 2 if len(passed) else float(reached[0])


def kaplan_meier(rows: FollowUp) -> Curve:
    def by_time(places: Array, amounts: Array) -> Array:
        return np.bincount(places, amounts, len(rows.times))

    leaving = by_time(rows.stop, rows.weights)
    net = leaving if rows.start is None else leaving - by_time(rows.start, rows.weights)
    at_risk = np.cumsum(net[::-1])[::-1]
    events = by_time(rows.stop, rows.weights * rows.events)
    censored = by_time(rows.stop, rows.weights * (1 - rows.events))
    return Curve(*(each[leaving > 0] for each in (rows.times, at_risk, events, censored)))


def median_follow_up(rows: FollowUp) -> float:
    """By the reverse curve. A row with a start may be one of a person's many, so it has none."""
    if rows.start is not None:
        return np.nan
    return kaplan_meier(rows._replace(events=1 - rows.events)).median()
