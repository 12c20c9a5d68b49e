"""More counts of 0 than the fitted model expects, or none where it expects many.

The excess must be at least 5 rows, 1% of the rows and a tenth of the expected zeros, and pass a
conditional moment test. From 5% of the rows it is a caution. A small theta absorbs zeros, and so
hides them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unknot.diagnostics.zeros import count_zeros, excess_p_value
from unknot.findings.case import Case
from unknot.findings.evidence import (
    NO_CLAIM,
    Earlier,
    Evidence,
    Inconclusive,
    Sign,
)
from unknot.findings.other_kinds import Trial, tried
from unknot.findings.rules.failed_fit import UnloggedOffset
from unknot.formula.syntax import Chain, Constant, bare, call
from unknot.inference.statistics import theta_facts
from unknot.models.families.negative_binomial import NEGATIVE_BINOMIAL
from unknot.models.model import Model, Need
from unknot.output.words import percent

SUBJECT = "excess zeros"
_LEAST_RATIO = 0.1
"""The excess, over the expected share of zeros or of the other counts, whichever is less."""
_LEAST_SHARE = 0.01
_FEWEST = 5
_CLEAR_SHARE = 0.05


class Excess(NamedTuple):
    observed: float
    expected: float
    """Shares of the rows."""
    p_value: float


@dataclass(frozen=True)
class ExcessZeros(Evidence):
    excess: Excess
    cure: Trial | None
    """A negative binomial model that expects about as many zeros as there are."""
    hurdle: Trial | None
    """The logistic model of whether a count is above 0."""


@dataclass(frozen=True)
class NoZeros(Evidence):
    expected: float
    """A share of the rows."""


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    model = case.model
    if any(isinstance(each, UnloggedOffset) for each in earlier):
        return [NO_CLAIM]
    if missing := _no_zeros(model):
        return [missing]
    if case.overdispersed:
        return [NO_CLAIM]
    if not (excess := excess_in(model, case.limits.alarm)):
        return [Inconclusive(detail="a small theta hides them")] if hides_zeros(model) else []
    trial = None if model.family.theta else with_theta(model)
    cure = trial if trial and not excess_in(trial.model, case.limits.alarm) else None
    if model.spec.robust and not (model.family.theta or (trial and not cure)):
        return [NO_CLAIM]  # The errors allow for the overdispersion behind them.
    clear = excess.observed - excess.expected >= _CLEAR_SHARE and not model.spec.robust
    if not clear and not model.family.theta and model.pearson_dispersion < 1:
        return [NO_CLAIM]  # The intervals are wide enough all the same.
    if model.spec.robust and excess.observed - excess.expected < _CLEAR_SHARE:
        seen = f"{percent(excess.observed)}, where {percent(excess.expected)} are expected"
        return [Sign(SUBJECT, seen)]
    hurdle = None if cure else _above_zero(model)
    return [ExcessZeros(excess, cure, hurdle, severity="caution" if clear else "note")]


def hides_zeros(model: Model) -> bool:
    """Whether theta is so small, and zeros so many, that a cause of their own would not show."""
    theta = model.family.theta
    return bool(theta and theta.estimate < 0.5 and model.totals.zeros > model.totals.weight / 3)


def _no_zeros(model: Model) -> NoZeros | None:
    """As when a row is recorded only if there is something to count."""
    if model.totals.zeros or not model.converged or model.completed:
        return None
    zeros = count_zeros(model)
    if not zeros or zeros.expected < max(_CLEAR_SHARE, _FEWEST / model.n):
        return None
    return NoZeros(zeros.expected, severity="note")


def excess_in(model: Model, alarm: float) -> Excess | None:
    """If it is both sizeable and beyond chance."""
    return model.remember(("excess zeros", alarm), lambda: _excess_in(model, alarm))


def _excess_in(model: Model, alarm: float) -> Excess | None:
    if not (model.totals.zeros and model.converged) or model.completed:
        return None
    if (zeros := count_zeros(model)) is None:
        return None
    rarer = min(zeros.expected, 1 - zeros.expected)
    if zeros.excess < max(_LEAST_RATIO * rarer, _LEAST_SHARE, _FEWEST / model.n):
        return None
    p_value = excess_p_value(model, zeros)
    return Excess(zeros.observed, zeros.expected, p_value) if p_value < alarm else None


def with_theta(model: Model) -> Trial | None:
    """The negative binomial model in place of a Poisson one, if it can be fitted and differs."""
    return model.remember("negative binomial", lambda: _with_theta(model))


def _with_theta(model: Model) -> Trial | None:
    outcome = model.design.outcome
    if not (outcome and model.has(Need.FORMULA, Need.VALUES)) or model.family.two_valued:
        return None
    trial = tried(model, outcome.node, NEGATIVE_BINOMIAL.name)
    if not (trial and np.isfinite(theta_facts(trial.model)["theta"])):
        return None
    return trial if trial.whole or count_zeros(model) else None


def _above_zero(model: Model) -> Trial | None:
    outcome = model.design.outcome
    if not (outcome and model.has(Need.FORMULA)):
        return None
    return tried(model, call("I", Chain((bare(outcome.node), Constant(0)), (">",))), "logistic")
