"""Censored times, by Cox's partial likelihood with Efron's treatment of ties, as R's coxph.

The likelihood has no intercept. The constant keeps its place among the columns, with a coefficient
of zero, and the information that it would have in a Poisson model of the same events.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from unknot import limits
from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.design.outcome import OutcomeKind
from unknot.engine.block import DesignBlock
from unknot.engine.grouped import GroupSums
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.models.families.family import (
    DEVIANCE,
    LOG,
    Check,
    EffectScale,
    Family,
    bounded,
    plain_log_likelihood,
)
from unknot.models.families.joint import Expansion, Kernels, RowFit, Sample
from unknot.models.families.risk_sets import RiskSets, find_risk_sets


class RiskSums(NamedTuple):
    """For each event time, sums of each working column times the rows' weighted relative hazard."""

    at_risk: Array
    tied: Array
    """Over the rows that have the event then."""


class Efron(NamedTuple):
    """For each event time, sums over its events.

    With f the share of the ties that has left, an event's denominator is at_risk - f tied.
    """

    log_denominators: Array
    first: tuple[Array, ...]
    """Of its weight over its denominator, times 1 and times f."""
    second: tuple[Array, ...]
    """Of its weight over its squared denominator, times 1, f and f²."""


@dataclass(frozen=True, eq=False)
class PartialLikelihood:
    design: Design
    rows: Rows
    risk_sets: RiskSets
    estimates: Array

    def at(self, estimates: Array) -> Self:
        return replace(self, estimates=estimates)

    def _coded(self, batch: Batch) -> tuple[DesignBlock, Array, Array]:
        """With the linear predictor, and the relative hazard."""
        block = self.design.code(batch)
        predictor = block.times(self.estimates)
        return block, predictor, np.exp(bounded(predictor + block.offset))

    @cached_property
    def sums(self) -> RiskSums:
        def step(batch: Batch) -> GroupSums:
            block, _, hazard = self._coded(batch)
            values = block.full()[:, :-1]
            values *= (block.prior * hazard)[:, None]
            return self._by_time(batch, block.outcome, values)

        return self._risk_sums(self.rows.run(step))

    def _by_time(self, batch: Batch, events: Array, values: Array) -> GroupSums:
        """Rows' values by the time at which they leave: the censored first, and then the events."""
        sets = self.risk_sets
        group = sets.last[batch.positions] + sets.size * (events > 0)
        leaving = GroupSums(2 * sets.size, group, values)
        if sets.before is None:
            return leaving
        return leaving + GroupSums(2 * sets.size, sets.before[batch.positions], -values)

    def _risk_sums(self, by_time: GroupSums) -> RiskSums:
        censored, tied = np.split(by_time.total, 2)
        leaving = np.add(censored, tied, out=censored)
        return RiskSums(self.risk_sets.accumulated(leaving, backwards=True), tied)

    def objectives(self, estimates: Array) -> Array:
        """The log-likelihood at each column of other estimates, all in one pass."""

        def step(batch: Batch) -> tuple[Array, GroupSums]:
            block = self.design.code(batch)
            predictors = bounded(estimates.T @ block.full()[:, :-1].T + block.offset)
            hazards = (np.exp(predictors) * block.prior).T
            numerators = predictors @ (block.prior * block.outcome)
            return numerators, self._by_time(batch, block.outcome, hazards)

        numerators, by_time = self.rows.run(step)
        at_risk, tied = self._risk_sums(by_time)
        sets, (time, share) = self.risk_sets, self.risk_sets.ties
        with np.errstate(all="ignore"):
            logs = np.log(at_risk[time] - share[:, None] * tied[time])
        return numerators - sets.weights[time] / sets.counts[time] @ logs

    @cached_property
    def efron(self) -> Efron:
        sets, (time, share) = self.risk_sets, self.risk_sets.ties
        weight = sets.weights[time] / sets.counts[time]

        def by_time(values: Array, powers: int) -> tuple[Array, ...]:
            return tuple(np.bincount(time, values * share**power) for power in range(powers))

        with np.errstate(all="ignore"):
            denominator = self.sums.at_risk[time, 0] - share * self.sums.tied[time, 0]
            logs = np.bincount(time, weight * np.log(denominator))
            steps = weight / denominator
            return Efron(logs, by_time(steps, 2), by_time(steps / denominator, 3))

    @cached_property
    def cumulative_hazard(self) -> Array:
        """At each event time, for a row whose linear predictor is zero."""
        return self.risk_sets.accumulated(self.efron.first[0])

    def _exposure(self, batch: Batch, events: Array) -> Array:
        """The baseline hazard that each row meets. Tied events meet only part of their last."""
        spared = events * self.efron.first[1][self.risk_sets.last[batch.positions]]
        return np.maximum(self.risk_sets.while_at_risk(self.cumulative_hazard, batch) - spared, 0)

    @cached_property
    def mean_steps(self) -> tuple[Array, Array]:
        """Each step of the hazard times the risk set's mean, and the part spared to tied events."""
        (at_risk, tied), (one, share, square) = self.sums, (a[:, None] for a in self.efron.second)
        with np.errstate(all="ignore"):
            return one * at_risk - share * tied, share * at_risk - square * tied

    @cached_property
    def means(self) -> Array:
        """The mean of each working column in each risk set, as the events then see it."""
        (at_risk, tied), (one, share) = self.sums, (each[:, None] for each in self.efron.first)
        weights = self.risk_sets.weights[:, None]
        return (one * at_risk - share * tied) / np.where(weights > 0, weights, 1)

    def expand(self) -> Expansion:
        def step(batch: Batch) -> tuple[float, Array, Array]:
            block, predictor, hazard = self._coded(batch)
            observed = block.prior * block.outcome
            expected = block.prior * hazard * self._exposure(batch, block.outcome)
            return (
                observed @ bounded(predictor + block.offset),
                block.against((observed - expected)[:, None])[:, 0],
                block.weighted(expected).cross_products()[:-1, :-1],
            )

        _ = self.cumulative_hazard  # Once, and not by each thread.
        objective, gradient, information = self.rows.run(step)
        steps, spared = self.mean_steps
        with np.errstate(all="ignore"):
            information -= self.sums.at_risk.T @ steps - self.sums.tied.T @ spared
        gradient[0] = information[0] = information[:, 0] = 0
        information[0, 0] = self.risk_sets.weights.sum()
        return Expansion(objective - self.efron.log_denominators.sum(), gradient, information)

    @cached_property
    def _cumulative_means(self) -> Array:
        return self.risk_sets.accumulated(self.mean_steps[0])

    def scores(self, batch: Batch) -> tuple[DesignBlock, Array]:
        """The score residuals. The constant's is the martingale residual."""
        block, _, hazard = self._coded(batch)
        events, last = block.outcome[:, None], self.risk_sets.last[batch.positions]
        martingale = block.outcome - hazard * self._exposure(batch, block.outcome)
        met = self.risk_sets.while_at_risk(self._cumulative_means, batch)
        met -= events * self.mean_steps[1][last]
        scores = block.full()[:, :-1] * martingale[:, None]
        scores += hazard[:, None] * met - events * self.means[last]
        scores[:, 0] = martingale
        return block, scores

    def fit_of(self, batch: Batch, equation: int) -> RowFit:
        """The score is the martingale residual, and the information the events expected."""
        block, predictor, hazard = self._coded(batch)
        events = block.outcome
        expected = hazard * self._exposure(batch, events)
        deviance = 2 * (expected - events - np.log(np.where(events > 0, expected, 1)))
        return RowFit(block, predictor, events - expected, expected, np.abs(deviance))

    def kernels(self, batch: Batch) -> Kernels:
        events = self.design.code(batch).outcome
        exposure = self._exposure(batch, events)

        def kernels(rows: Array, predictors: Array) -> Array:
            logs = bounded(predictors[0])
            return events[rows, None] * logs - exposure[rows, None] * np.exp(logs)

        return kernels


def _without_predictors(sample: Sample) -> PartialLikelihood:
    design, earlier = sample.design, sample.earlier
    if sample.counted:
        raise InputError(
            "A Cox model needs each case as a row, but the frequency weights count more than "
            f"{limits.REPEATED_ROWS:,}. Repeat the rows, or pass a sample."
        )
    if isinstance(earlier, PartialLikelihood):
        sets = earlier.risk_sets
    else:
        sets = find_risk_sets(design, sample.rows, sample.repeats)
    if sets.size * len(design.columns) > limits.RISK_SET_CELLS:
        raise InputError(
            f"A Cox model holds a sum for each of {sets.size - 1:,} event times and "
            f"{len(design.columns) - 1:,} columns, and the limit is {limits.RISK_SET_CELLS:,}. "
            "Round the times, or put a large factor in strata()."
        )
    rows = replace(sample.rows, width=len(design.columns) + 1)
    return PartialLikelihood(design, rows, sets, np.zeros(len(design.columns)))


COX = Family(
    name="cox",
    title="Cox",
    mean_name="relative hazard",
    link=LOG,
    outcome=OutcomeKind.SURVIVAL,
    joint=_without_predictors,
    log_likelihood=plain_log_likelihood,
    scale=EffectScale("hazard"),
    measure=DEVIANCE._replace(error_name="mean partial-likelihood deviance"),
    checks=Check.EVENTS | Check.PROPORTIONAL_HAZARDS | Check.MONOTONE_LIKELIHOOD,
    fixed_dispersion=True,
)
