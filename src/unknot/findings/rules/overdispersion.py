"""Counts that vary more than the model allows, so that its errors are too small.

It is serious if the exposure's conclusion is lost, or rests on a dispersion of 9. With no exposure,
it is serious from a dispersion of 4, or from 2 if any conclusion is lost.
"""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.deletion import extremes
from unknot.findings.case import Case
from unknot.findings.evidence import (
    Earlier,
    Evidence,
    Remark,
)
from unknot.findings.other_kinds import Trial
from unknot.findings.rules.dependent_rows.costs import MOST_REFITTED, supported, under
from unknot.findings.rules.excess_zeros import Excess, excess_in, with_theta
from unknot.findings.rules.failed_fit import UnloggedOffset
from unknot.findings.thresholds import CLEAR_DISPERSION
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.models.rows import leaving_out

_SERIOUS = 4
"""Errors are then half of what they should be."""
_GROSS = 9
"""And then a third."""
_SHORT = 1.5
_FEWEST_ROBUST = 50
_FIXED_EFFECTS = 10
"""Columns of one term."""
_MOST_SEARCHED = 5_000
"""Rows. Among more, one that gives most of the dispersion is found as an outlier."""


@dataclass(frozen=True)
class Overdispersion(Evidence):
    dispersion: float
    p_value: float
    lost: list[int]
    """The columns that are no longer significant once the errors allow for it."""
    trial: Trial | None
    """The negative binomial model, if it has a fit."""
    suits: bool
    """Whether that leaves no overdispersion."""
    zeros: Excess | None
    """If even that expects too few."""
    is_first: bool
    """Whether nothing else has been found."""
    source: tuple[int, float] | None
    """A row that gives most of it, and the dispersion without that row."""
    sandwich: float | None
    """How much robust errors widen the intervals, if one dispersion for all rows falls short."""


def find(case: Case, earlier: Earlier) -> list[Overdispersion]:
    if not case.overdispersed or any(isinstance(each, UnloggedOffset) for each in earlier):
        return []
    dispersion = case.model.pearson_dispersion
    alpha = case.limits.alpha
    after = infer(case.judged).coefficients["p_value"]
    columns = np.flatnonzero((case.coefficients["p_value"] < alpha) & (after >= alpha))
    lost = [int(at) for at in np.intersect1d(columns, _of_interest(case))]
    terms = [case.design.columns[at].term for at in lost]
    p_value = case.dispersion_p_value
    severity = "note"
    if dispersion >= CLEAR_DISPERSION or (lost and p_value < case.limits.alarm**2):
        large = dispersion >= (CLEAR_DISPERSION if lost else _SERIOUS)
        is_clear = any(case.p_values[at] < alpha for at in case.exposure)
        costly = case.exposure & {*terms} if case.exposure else large
        costly = costly or (is_clear and dispersion >= _GROSS)
        severity = "serious" if costly else "caution"
    trial = with_theta(case.model)
    suits = bool(trial and trial.model.pearson_dispersion < case.limits.dispersion)
    zeros = excess_in(trial.model, case.limits.alarm) if trial and trial.whole else None
    is_first = all(isinstance(each, Remark) for each in earlier)
    source = case.model.remember("source of dispersion", lambda: _source(case.model))
    robust = None if source else _by_sandwich(case)
    found = Overdispersion(
        dispersion,
        p_value,
        lost,
        trial,
        suits,
        zeros,
        is_first,
        source,
        sandwich=_widening(case, robust) if robust else None,
        severity=severity,
        robust=robust,
    )
    return [found]


def _by_sandwich(case: Case) -> Model | None:
    """The model under robust errors, if one dispersion for all rows falls well short of them.

    That is so where large groups vary more than small ones, for their size.
    """
    model = case.model
    is_sized = model.df_residual >= _FEWEST_ROBUST and model.n <= MOST_REFITTED
    if not (is_sized and model.has(Need.ROWS, Need.FORMULA)):
        return None
    robust = model.remember("under robust errors", lambda: under(model, {"errors": "HC1"}))
    return robust if _widening(case, robust) >= _SHORT * model.pearson_dispersion**0.5 else None


def _widening(case: Case, robust: Model) -> float:
    columns = case.design.columns_of(sorted(case.exposure)) if case.exposure else _of_interest(case)
    ratios = (supported(robust)["std_error"] / case.coefficients["std_error"])[columns]
    return float(np.median(ratios)) if len(columns) else np.nan


def _of_interest(case: Case) -> Array:
    """The columns, but for the intercept and any fixed effects."""
    design = case.design
    terms = [at for at, df in enumerate(design.df) if df < _FIXED_EFFECTS or at in case.exposure]
    return design.columns_of(terms)


def _source(model: Model) -> tuple[int, float] | None:
    if model.n > _MOST_SEARCHED or not model.has(Need.ROWS, Need.LEVERAGE, Need.SUBMODELS):
        return None
    kept = extremes(model)
    row = int(kept.rows[np.abs(kept.pearson).argmax()])
    if not ((rest := leaving_out(model, [row])) and rest.converged and rest.df_residual > 2):
        return None
    left = rest.pearson_dispersion
    return (row, left) if left - 1 < (model.pearson_dispersion - 1) / 2 else None
