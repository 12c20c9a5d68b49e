"""What a finding of influential rows holds, and what every search for them shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.deletion import Extremes, extremes
from unknot.diagnostics.marks import Mark
from unknot.diagnostics.odd_values import OddValue
from unknot.findings.case import Case
from unknot.findings.evidence import (
    Earlier,
    Evidence,
    Inconclusive,
)
from unknot.findings.forms import Form
from unknot.findings.rules.identity import BrokenIdentity
from unknot.findings.rules.suspect_values import SuspectValues
from unknot.findings.shifts import Shift, touches_exposure
from unknot.models.model import Model
from unknot.models.rows import leaving_out
from unknot.output.words import rows_listed

MOST_REMOTE = 5
GROSS = 5
"""Standard errors from the fit of the other rows, at which a row is taken not to belong."""
REMOTE = 0.9
"""A leverage that skewed predictors seldom give to a row by chance."""


@dataclass(frozen=True, kw_only=True)
class InfluentialRows(Evidence):
    effect: str
    """`move` or `dominate` an estimate, `widen` its interval, `create` or `hide` collinearity.

    An `outlier` does none of these."""
    terms: list[int]
    leverage: Array
    moved: Sequence[Shift] = ()
    vifs: tuple[Array, Array] | None = None
    """Of the terms, with the rows and without."""
    errors: Array | None = None
    """Of the other rows' predictions, in standard errors, if these rows are outliers."""
    cooks_distance: float | None = None
    odd: Sequence[OddValue] = ()
    """Those of a single row."""
    is_error: bool = False
    """Whether the row is so plainly wrong that the rest is judged without it."""
    form: Form | None = None
    """A fit on the log scale, which the other rows call for too, or a curve that suits these."""
    ordinary: bool = False
    """Whether these rows are in line with the others on the log scale."""
    under_form: Shift | None = None
    """What the logarithms do to the exposure's estimate."""
    mark: Mark | None = None
    main_row: int | None = None
    """Of a few, one that alone makes most of the first shift."""
    rival: tuple[int, float] | None = None
    """Another row, with its Cook's distance, if that is large and the largest."""
    successor: tuple[int, float] | None = None
    """The same, in the fit without these rows."""


def at_fault(earlier: Earlier) -> list[int]:
    """The rows that have a finding of their own."""
    faults = (each for each in earlier if isinstance(each, BrokenIdentity | SuspectValues))
    return [row for each in faults for row in each.rows]


def doubt_about(rows: Sequence[int], why: str) -> Inconclusive:
    return Inconclusive(detail=f"{rows_listed(rows, MOST_REMOTE)}: {why}")


def is_asked(case: Case, term: int) -> bool:
    """Not a control, nor a collinear slope of a prediction, whose moves the others make up for."""
    if case.goal == "predict":
        return bool(case.inflation.worst[term] < case.limits.vif)
    return touches_exposure(case, [term])


def leverage_of(case: Case, rows: list[int]) -> Array:
    """Among the predictors alone. It is NaN for a row that is not among the extreme ones."""
    kept = extremes(case.equations[0].model)
    known = dict(zip(kept.rows.tolist(), kept.leverage.tolist(), strict=True))
    return np.array([known.get(row, np.nan) for row in rows])


def refit_without(case: Case, kept: Extremes, chosen: Array) -> tuple[list[int], Model | None]:
    rows = np.unique(kept.rows[chosen]).tolist()
    rest = leaving_out(case.model, rows)
    return rows, rest if rest and rest.converged == case.model.converged else None


def are_many(case: Case, count: int) -> bool:
    return count > max(MOST_REMOTE, case.model.n / 10)
