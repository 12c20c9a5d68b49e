"""Whether hazard ratios stay the same over time: the test of R's survival::cox.zph.

It is the score test of each column times g(t), where g is one less the Kaplan-Meier curve just
before t.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.descriptives.kaplan_meier import follow_up, kaplan_meier
from unknot.design.survival import Survival
from unknot.diagnostics.extensions import (
    Extension,
    ScoreTests,
    score_tests,
    slopes_of,
    term_weights,
)
from unknot.engine.block import DesignBlock
from unknot.errors import InputError
from unknot.formula.evaluate import Learnt
from unknot.models.families.cox import PartialLikelihood
from unknot.models.fitting import refit_design
from unknot.models.model import Model
from unknot.models.rows import weighted_by


def partial_likelihood(model: Model) -> PartialLikelihood:
    assert model.parameters
    likelihood = model.parameters.likelihood
    assert isinstance(likelihood, PartialLikelihood)
    return likelihood


def time_scale(model: Model) -> Array:
    """g at each event time. As in R, the curve takes no account of strata or weights."""

    def compute() -> Array:
        rows = follow_up(model)
        curve = kaplan_meier(rows._replace(weights=np.ones(len(rows.stop))))
        places = np.searchsorted(curve.times, partial_likelihood(model).risk_sets.times)
        return 1 - np.append(1, curve.survival)[places]

    return model.remember("time scale", compute)


def _schoenfeld(likelihood: PartialLikelihood, block: DesignBlock, times: Array) -> Array:
    """Each event's columns less their mean among those at risk. A censored row has zeros."""
    return (block.full()[:, :-1] - likelihood.means[times]) * block.outcome[:, None]


def hazards_tests(model: Model) -> ScoreTests:
    return model.remember(
        "proportional hazards", lambda: score_tests(model, _over_time(model), term_weights(model))
    )


def _over_time(model: Model) -> Extension:
    """Weighting the event times by g, or by its square, weights their information alike."""
    likelihood, slopes = partial_likelihood(model), slopes_of(model)
    sets, scale = likelihood.risk_sets, time_scale(model)
    # A shift or a stretch of g changes no test, and weights must be positive.
    scale = 1 + np.maximum(scale - scale[1:].min(), 0) / (np.ptp(scale[1:]) or 1)
    timed, squared = (
        replace(likelihood, risk_sets=replace(sets, weights=sets.weights * scale**power))
        for power in (1, 2)
    )
    own, crossed, added = (
        each.expand().information[np.ix_(slopes, slopes)] for each in (likelihood, timed, squared)
    )
    _ = likelihood.means, timed.means  # Once, and not by each thread.

    def gradient(batch: Batch) -> Array:
        block, times = model.design.code(batch), sets.last[batch.positions]
        weights = np.array([block.prior, block.prior * scale[times]])
        return (weights @ _schoenfeld(likelihood, block, times))[:, slopes].ravel()

    def scores(batch: Batch) -> tuple[DesignBlock, Array]:
        (block, plain), times = likelihood.scores(batch), sets.last[batch.positions]
        # The weights reach the events that a row is expected to have, but not the one that it has.
        rest = (scale[times, None] - 1) * _schoenfeld(likelihood, block, times)
        return block, np.hstack([plain[:, slopes], (timed.scores(batch)[1] + rest)[:, slopes]])

    information = np.block([[own, crossed], [crossed, added]])
    return Extension(len(slopes), likelihood.rows.run(gradient), information, scores)


def scaled_schoenfeld(model: Model, columns: Array) -> tuple[Array, Array]:
    """Each event's place among the event times, and a row of residuals for each column.

    They are R's `scaledsch`: their mean near a time estimates the coefficient at that time.
    """
    likelihood, fit = partial_likelihood(model), model.fit
    sets, _ = likelihood.risk_sets, likelihood.means
    scaling = fit.working.cov_factor @ fit.cov_factor[columns].T * sets.counts.sum()

    def step(batch: Batch) -> tuple[list[Array], list[Array]]:
        block, times = model.design.code(batch), sets.last[batch.positions]
        events = block.outcome > 0
        scaled = _schoenfeld(likelihood, block, times) @ scaling * block.prior[:, None]
        return [times[events]], [scaled[events]]

    times, scaled = map(np.concatenate, likelihood.rows.run(step))
    return times, (scaled + fit.estimates[columns]).T


class Periods(NamedTuple):
    """The model fitted to the events up to a time, and to the later ones. None if it cannot be."""

    time: float
    early: Model | None
    late: Model | None


def periods(model: Model) -> Periods:
    """They meet at a round time, by which about half of the events have happened."""

    def compute() -> Periods:
        sets = partial_likelihood(model).risk_sets
        time = _halfway(np.sort(np.repeat(sets.times, sets.counts)))
        early = sets.times <= time
        return Periods(time, _in_period(model, early), _in_period(model, ~early))

    return model.remember("periods", compute)


def _halfway(times: Array) -> float:
    """The median, to as few digits as keep the halves nearly as even as it does."""
    middle = times[(len(times) - 1) // 2]
    if middle == times[-1] > times[0]:
        middle = times[times < middle][-1]

    def unevenness(time: float) -> float:
        return abs(np.searchsorted(times, time, "right") / len(times) - 0.5)

    rounded = (float(f"{middle:.{digits}g}") for digits in range(2, 16))
    even = (each for each in rounded if unevenness(each) <= unevenness(middle) + 0.03)
    return next(even, float(middle))


@dataclass(frozen=True, eq=False, kw_only=True)
class _InPeriod(Survival):
    counted: Array
    """For each row of the source, whether an event of its own is in the period."""

    def events(self, batch: Batch, learnt: Learnt) -> Array:
        return super().events(batch, learnt) * self.counted[batch.positions]


def _in_period(model: Model, inside: Array) -> Model | None:
    """Censoring the other events leaves the risk sets `inside` the period as they are.

    Rows that are in none of them go, so that a level which has died out is merely absent.
    """
    sets, outcome = partial_likelihood(model).risk_sets, model.design.outcome
    assert outcome
    assert outcome.survival
    passed = sets.accumulated(inside.astype(int))
    design, source = weighted_by(model, lambda batch: sets.while_at_risk(passed, batch) > 0)
    survival = _InPeriod(**vars(outcome.survival), counted=inside[sets.last])
    design = replace(design, outcome=replace(outcome, survival=survival))
    try:
        return refit_design(model, design, source)
    except InputError:
        return None
