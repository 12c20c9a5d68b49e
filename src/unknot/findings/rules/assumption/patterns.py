"""What a residual pattern holds, and the measures by which every kind is judged."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.interactions import Pair
from unknot.diagnostics.outcome_shape import Shape
from unknot.diagnostics.specification import with_square
from unknot.findings.actions import robust_errors
from unknot.findings.case import Case
from unknot.findings.evidence import Evidence
from unknot.findings.forms import (
    Form,
)
from unknot.findings.shifts import Shift
from unknot.inference.kinds import infer
from unknot.models.building import with_spec
from unknot.models.equations import equations
from unknot.models.families.family import Check
from unknot.models.model import Model, Need
from unknot.models.rows import leaving_out

CLEARLY = 1.5
"""How many times its threshold a partial R² must be, to be more than a note."""
GROSSLY = 5
"""The same for a model's only predictor, on less evidence."""
DECISIVE_GAIN = 10
"""In AIC: very strong evidence, on the scale of Kass and Raftery."""
MOST_REFITS = 3


@dataclass(frozen=True, kw_only=True)
class Pattern(Evidence):
    p_value: float = np.nan
    form: Form | None = None
    """The advised refit."""
    shift: Shift | None = None
    """What that does to the exposure's estimate."""
    remains: bool = False
    """Whether some of the pattern is left on the log scale."""
    shape: Shape | None = None
    """Of an outcome that a linear model may not suit."""
    deferred: bool = False
    """Whether the formula has a relation among its terms, which the refit would bring back."""


@dataclass(frozen=True)
class Curvature(Pattern):
    term: int | None
    """None stands for the whole linear predictor."""
    share: float
    """The partial R² of the square or, if that does not show it, of the advised curve."""
    by_square: bool = True


class SpikeAtZero(Curvature):
    """The curve is only that of some zeros, which may be a code for missing."""


@dataclass(frozen=True)
class WrongScale(Pattern):
    """Skewed predictors whose logarithms fit far better."""


@dataclass(frozen=True)
class Interaction(Pattern):
    pair: Pair
    """The exposure or the curved term, and then the term that modifies its effect."""
    share: float
    rival: int | None = None
    """A term whose curve would explain the same."""
    curved: int | None = None
    """A term whose curve its figures allow for."""


@dataclass(frozen=True)
class UnequalVariance(Pattern):
    ratio: float
    """At high fitted values against low ones. It is NaN if only the exposure's test shows it."""
    errors: Shift | None
    """From ordinary errors to robust ones, for the coefficient where that matters most."""


@dataclass(frozen=True)
class Skewness(Pattern):
    skewness: float


def mean_mended(case: Case, found: Pattern) -> Model | None:
    """A fit of the same outcome that allows for a curve or an interaction."""
    if found.form:
        return None if found.form.logs_outcome else found.form.model
    return with_square(case.model, found.term) if isinstance(found, Curvature) else None


def without(model: Model, rows: list[int]) -> Model | None:
    rest = leaving_out(model, rows) if rows else None
    return rest if rest and (rest.unpenalized or rest).converged and rest.df_residual > 2 else None


def most_influential(model: Model) -> list[int]:
    if not (model.has(Need.LEVERAGE) or model.parameters):
        return []
    kept = extremes(equations(model)[0])
    sizes = kept.cooks_distance if model.has(Need.LEVERAGE) else kept.leverage
    return kept.rows[np.argsort(-sizes)[: few_of(model)]].tolist()


def few_of(model: Model) -> int:
    return min(max(model.n // 20, 1), 3)


def least_share(case: Case) -> float:
    """The deviance of events, and of categories, falls less."""
    outcome = case.design.outcome
    discrete = case.model.checks(Check.CALIBRATION) or (outcome and outcome.categories)
    return case.limits.curvature / (2 if discrete else 1)


def explained_by(model: Model, term: int) -> float:
    """About how far the deviance would rise without a term."""
    span = model.design.spans[term]
    if not model.has(Need.ONE_EQUATION):
        return float(infer(model).quick_test([term]).statistic)
    factor, estimates = model.fit.cov_factor[span], model.fit.estimates[span]
    return float(estimates @ np.linalg.pinv(factor @ factor.T) @ estimates)


def with_robust_errors(model: Model) -> Model:
    if model.spec.robust:
        return model
    spec = replace(model.spec, errors=robust_errors(model), firth=False, profile=False)
    return with_spec(model, spec)
