"""Ordered categories, by proportional odds: logit P(Y ≤ j) = threshold j - xb, as R's ordinal::clm.

The intercept is minus the first threshold. The other parameters are the later thresholds, each
less the first.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.design.outcome import OutcomeKind
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows
from unknot.models.families.categories import category_weights, codes_in
from unknot.models.families.family import Check, EffectScale, Family, bounded, plain_log_likelihood
from unknot.models.families.joint import Expansion, Kernels, RowFit, Sample
from unknot.models.families.logistic import LOGISTIC


class _Tails(NamedTuple):
    """The chance of a row's category is (1 - above)(1 - below)(1 - exp(-its width))."""

    block: DesignBlock
    codes: Array
    predictor: Array
    above: Array
    """The chance of a higher category."""
    below: Array
    upper_density: Array
    lower_density: Array
    log_likelihood: Array


@dataclass(frozen=True, eq=False)
class CumulativeLogit:
    design: Design
    rows: Rows
    weights: Array
    """Of each category."""
    estimates: Array

    def at(self, estimates: Array) -> Self:
        return replace(self, estimates=estimates)

    @cached_property
    def _cuts(self) -> Array:
        """The bounds of the categories. Those from the third to the last but one are free."""
        return np.array([-np.inf, 0, *self.estimates[len(self.design.columns) :], np.inf])

    @cached_property
    def _narrowness(self) -> Array:
        """For each category, the slope of log(1 - exp(-width)) against its width."""
        with np.errstate(all="ignore"):
            return 1 / np.expm1(np.diff(self._cuts))

    def _tails(self, batch: Batch) -> _Tails:
        block = self.design.code(batch)
        codes, predictor = codes_in(block), block.times(self.estimates)
        whole = predictor + block.offset
        odds_above = np.exp(bounded(whole - self._cuts[1:][codes]))
        odds_below = np.exp(bounded(self._cuts[codes] - whole))
        not_above, not_below = 1 / (1 + odds_above), 1 / (1 + odds_below)
        above, below = odds_above * not_above, odds_below * not_below
        logs = np.log(not_above * not_below) - np.log1p(self._narrowness)[codes]
        densities = above * not_above, below * not_below
        return _Tails(block, codes, predictor, above, below, *densities, logs)

    def _by_cut(self, codes: Array, upper: Array, lower: Array) -> Array:
        """A column for each free cut, with a row's values under the two that bound it."""
        spread = np.zeros((len(codes), len(self._cuts)), order="F")
        rows = np.arange(len(codes))
        spread[rows, codes + 1], spread[rows, codes] = upper, lower
        return spread[:, 2:-1]

    def _cut_scores(self, tails: _Tails) -> Array:
        narrowness = self._narrowness[tails.codes]
        return self._by_cut(tails.codes, tails.above + narrowness, -tails.below - narrowness)

    def expand(self) -> Expansion:
        def step(batch: Batch) -> tuple[float, Array, Array, Array, Array]:
            tails = self._tails(batch)
            block, prior = tails.block, tails.block.prior
            upper, lower = prior * tails.upper_density, prior * tails.lower_density
            score = prior * (tails.below - tails.above)
            return (
                float(prior @ tails.log_likelihood),
                block.against(score[:, None])[:, 0],
                prior @ self._cut_scores(tails),
                block.against(self._by_cut(tails.codes, upper, lower)),
                block.weighted(upper + lower).cross_products()[:-1, :-1],
            )

        objective, gradient, cut_gradient, crossed, information = self.rows.run(step)
        widths = np.diff(np.eye(len(self._cuts)), axis=0)[:, 2:-1]
        curvature = self.weights * self._narrowness * (1 + self._narrowness)
        among_cuts = np.diag(crossed[0]) + widths.T * curvature @ widths
        return Expansion(
            objective if (np.diff(self._cuts) > 0).all() else -np.inf,
            np.append(gradient, cut_gradient),
            np.block([[information, -crossed], [-crossed.T, among_cuts]]),
        )

    def scores(self, batch: Batch) -> tuple[DesignBlock, Array]:
        tails = self._tails(batch)
        slopes = tails.block.full()[:, :-1] * (tails.below - tails.above)[:, None]
        return tails.block, np.hstack([slopes, self._cut_scores(tails)])

    def fit_of(self, batch: Batch, equation: int) -> RowFit:
        tails = self._tails(batch)
        score, information = tails.below - tails.above, tails.upper_density + tails.lower_density
        return RowFit(tails.block, tails.predictor, score, information, -2 * tails.log_likelihood)

    def kernels(self, batch: Batch) -> Kernels:
        codes = codes_in(self.design.code(batch))[:, None]

        def kernels(rows: Array, predictors: Array) -> Array:
            lower, upper = self._cuts[codes[rows]], self._cuts[codes[rows] + 1]
            return -np.logaddexp(0, predictors[0] - upper) - np.logaddexp(0, lower - predictors[0])

        return kernels


def _without_predictors(sample: Sample) -> CumulativeLogit:
    design, earlier = sample.design, sample.earlier
    if isinstance(earlier, CumulativeLogit):
        weights = earlier.weights
    else:
        weights = category_weights(design, sample.rows)
    below = np.cumsum(weights)[:-1]
    thresholds = np.log(below / (weights.sum() - below))
    estimates = np.append(np.zeros(len(design.columns)), thresholds[1:] - thresholds[0])
    estimates[0] = -thresholds[0]
    rows = replace(sample.rows, width=sample.rows.width + len(weights))
    return CumulativeLogit(design, rows, weights, estimates)


ORDINAL = Family(
    name="ordinal",
    title="proportional odds",
    mean_name="probability",
    link=LOGISTIC.link,
    outcome=OutcomeKind.ORDERED,
    joint=_without_predictors,
    log_likelihood=plain_log_likelihood,
    scale=EffectScale("odds"),
    checks=Check.PROPORTIONAL_ODDS | Check.MONOTONE_LIKELIHOOD,
    fixed_dispersion=True,
)
