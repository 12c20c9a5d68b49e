"""What a family of outcomes declares: its likelihood, how its effects read, and its checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.design.outcome import OutcomeKind
from unknot.errors import InputError
from unknot.models.families.joint import JointLikelihood, Sample


class Check(Flag):
    """Diagnostics that have a meaning in only some families."""

    NONE = 0
    CALIBRATION = auto()
    """Fitted values are probabilities, to be set against events."""
    EVENTS = auto()
    """The outcome counts events, whose number limits the coefficients."""
    SEPARATION = auto()
    OVERDISPERSION = auto()
    EQUAL_VARIANCE = auto()
    NORMALITY = auto()
    MONOTONE_LIKELIHOOD = auto()
    """Estimates can run to infinity, which is found as the fit goes and not row by row."""
    PROPORTIONAL_HAZARDS = auto()
    PROPORTIONAL_ODDS = auto()
    SPARSE_CELLS = auto()
    EXCESS_ZEROS = auto()


@dataclass(frozen=True)
class EffectScale:
    """How a coefficient is reported: as it is or, exponentiated, as a ratio of some quantity."""

    quantity: str = ""

    @property
    def is_ratio(self) -> bool:
        return bool(self.quantity)

    @property
    def name(self) -> str:
        return f"{self.quantity} ratio" if self.is_ratio else "estimate"

    @property
    def link_name(self) -> str:
        return f"log {self.quantity}" if self.is_ratio else "estimate"

    @property
    def keys(self) -> tuple[str, str, str]:
        """The columns that hold an effect and the ends of its interval."""
        if self.is_ratio:
            return f"{self.quantity}_ratio", "ratio_low", "ratio_high"
        return "estimate", "ci_low", "ci_high"

    @property
    def null(self) -> int:
        return int(self.is_ratio)

    def __call__(self, coefficients: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(coefficients) if self.is_ratio else coefficients

    def columns(self, table: Mapping[str, Any]) -> dict[str, Any]:
        """The effects for whichever of the estimate and its interval a table has."""
        pairs = zip(self.keys, EffectScale().keys, strict=True)
        return {key: self(table[source]) for key, source in pairs if source in table}


class FitMeasure(NamedTuple):
    """What the deviance is called, as a share explained and as an error of prediction."""

    key: str
    name: str
    variation: str
    error_name: str
    error: Callable[[Any], Any]
    """From the mean deviance."""


R_SQUARED = FitMeasure("r2", "R²", "variance", "root mean squared error", np.sqrt)
DEVIANCE = FitMeasure(
    "deviance_explained", "deviance explained", "deviance", "mean deviance", np.positive
)


class Link(NamedTuple):
    function: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    """Of the mean, against the linear predictor."""


LOG = Link(np.log, np.exp, np.exp)


class Derivatives(NamedTuple):
    """Of each row's log-likelihood against its linear predictor, at a dispersion of 1."""

    score: Array
    information: Array
    """The expected one. A score over its root is a Pearson residual."""


class Totals(NamedTuple):
    """Weighted sums over the rows, which no coefficient changes."""

    weight: float = np.nan
    outcome: float = np.nan
    saturated: float = 0.0
    constant: float = 0.0
    zeros: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """Functions of the outcome and, second, the linear predictor."""

    derivatives: Callable[[Any, Any], Derivatives]
    kernel: Callable[[Any, Any], Array]
    """Each row's log-likelihood, less the part that no coefficient changes."""
    saturated: Callable[[Array], Array]
    """Each row's kernel under a perfect fit."""
    constant: Callable[[Array, Array], float]
    """The part that the kernels leave out, given the outcomes and their weights."""
    start: Callable[[Array], Array]
    """A first linear predictor."""
    escape: Callable[[Array], Array] = np.zeros_like
    """The way in which a row's predictor can run to infinity and fit it perfectly: 1, -1 or 0."""
    observed: Callable[[Array, Array], Array] | None = None
    """The observed information, where the link is not canonical."""
    firth: Callable[[Array, Array, Array, Array], tuple[Array, Array]] | None = None
    """Scores and weights once each row gains a share of Firth's pseudo-row."""


class Support(NamedTuple):
    excludes: Callable[[Array, bool], Array]
    """Which outcomes are impossible, given whether the rows have weights."""
    wanted: str
    for_fractions: str = ""
    """What to do with an outcome that is positive, and excluded as it is not whole."""


class Theta(NamedTuple):
    """A count's variance is its mean plus the square of that over theta."""

    estimate: float = np.inf
    std_error: float = np.inf
    held: bool = False
    """Whether refits keep it, and do not estimate their own."""


@dataclass(frozen=True, kw_only=True)
class Family:
    """Its functions have names, and are never lambdas, so that a fitted model can be pickled."""

    name: str
    title: str
    mean_name: str
    """What a fitted value is, as in "expected count of visits"."""
    link: Link
    glm: Distribution | None = None
    """If it is a generalized linear model."""
    joint: Callable[[Sample], JointLikelihood] | None = None
    """If it is not, its likelihood."""
    outcome: OutcomeKind = OutcomeKind.NUMBER
    log_likelihood: Callable[[float, int, Totals], float] | None
    """From the deviance and the number of rows. A quasi-likelihood has none."""
    scale: EffectScale
    checks: Check
    support: Support | None = None
    measure: FitMeasure = DEVIANCE
    two_valued: bool = False
    """Whether any two numbers are read as an event and its absence."""
    fixed_dispersion: bool = False
    normal: bool = False
    """Whether errors are normal about the linear predictor, so that t and F are exact."""
    quasi_of: "Family | None" = None
    theta: Theta | None = None
    """If it has one. A fitted model's family holds the estimate, and its deviance rests on that."""
    for_events: "Family | None" = None
    """What it becomes for an outcome of 0 and 1 with no offset."""
    for_groups: "Family | None" = None
    """What it becomes where rows hold several trials."""
    working_likelihood: bool = False
    """Whether its variance is known to be wrong, so that errors are robust by default."""

    @property
    def extra_parameters(self) -> int:
        """What AIC counts besides the coefficients: an estimated dispersion, or theta."""
        return (not self.fixed_dispersion) + (self.theta is not None)

    @property
    def distribution(self) -> Distribution:
        if self.glm is None:
            raise InputError(f"This needs a generalized linear model, and not a {self.title} one.")
        return self.glm


def plain_log_likelihood(deviance: float, n: int, totals: Totals) -> float:
    """For a family with no dispersion to estimate."""
    return totals.saturated - deviance / 2 + totals.constant


def bounded(predictor: Any) -> Array:
    """So that its exponential can still be squared."""
    return np.clip(predictor, -300, 300)


def log_factorial(values: Any) -> Any:
    from scipy.special import gammaln  # Slow to import.

    return gammaln(values + 1)
