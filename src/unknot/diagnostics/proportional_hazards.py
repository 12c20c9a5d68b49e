"""Whether hazard ratios stay the same over time: the test of R's survival::cox.zph.

It is the score test of each column times g(t), where g is one less the Kaplan-Meier curve just
before t.
"""

from dataclasses import replace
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
from unknot.formula.evaluate import is_categorical, labels
from unknot.formula.survival import SURV
from unknot.formula.syntax import Call, Chain, Constant, Node, Unary, bare
from unknot.models.families.cox import PartialLikelihood
from unknot.models.fitting import refit_design
from unknot.models.model import Model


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
        return Periods(time, _in_period(model, "<=", time), _in_period(model, ">", time))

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


def _in_period(model: Model, comparison: str, time: float) -> Model | None:
    """Censoring the other period's events leaves this one's risk sets as they are."""
    design, outcome = model.design, model.design.outcome
    assert outcome
    assert outcome.survival
    parts = outcome.survival.parts
    status: Node = Chain((parts.stop, Constant(time)), (comparison,))
    if event := _event(model, outcome.survival):
        status = Chain((event, status), ("&",))
    arguments = filter(None, [parts.start, parts.stop, status])
    node = Call(SURV, tuple(("", each) for each in arguments))
    outcome = replace(outcome, node=node, survival=Survival(parts._replace(status=status)))
    design = replace(design, formula=replace(design.formula, outcome=node), outcome=outcome)
    try:
        return refit_design(model, design, model.source)
    except InputError:
        return None


def _event(model: Model, survival: Survival) -> Node | None:
    """The condition that a row ends in the event, fit to stand before an &."""
    if (status := survival.parts.status) is None:
        return None
    inner, code = bare(status), Constant(float(survival.event_code))
    if is_categorical(inner, model.source):
        if isinstance(inner, Chain | Unary):
            return (
                Unary("(", inner) if isinstance(inner, Chain) and "|" in inner.operators else inner
            )
        if labels(inner, model.source.sample(1), model.design.learnt).numbers is None:
            code = Constant(str(code))
    return Chain((status, code), ("==",))
