"""Curvature and unequal variance in the residuals, where they are large."""

from dataclasses import dataclass

import numpy as np

from unknot.diagnostics.specification import Specification, specification_tests, square_p_value
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.formula.syntax import Name
from unknot.inference.kinds import infer
from unknot.models.families.family import Check
from unknot.models.model import Model
from unknot.models.rows import leaving_out, ranges


@dataclass(frozen=True)
class Curvature(Evidence):
    term: int | None
    """None stands for the whole linear predictor."""
    share: float
    """Of what is unexplained, how much the square would explain."""
    p_value: float
    can_take_log: bool


@dataclass(frozen=True)
class UnequalVariance(Evidence):
    ratio: float
    """At high fitted values against low ones."""
    p_value: float
    can_take_log: bool


def find(case: Case, earlier: Earlier) -> list[Curvature | UnequalVariance]:
    model = case.model
    if model.deviance < 1e-10 * model.null_deviance:
        return []
    # One wrong row can look like a curve, and it has its own finding.
    if blamed := [row for each in earlier for row in each.rows]:
        rest = leaving_out(model, blamed)
        if rest and (rest.unpenalized or rest).converged and rest.df_residual > 2:
            model = rest
    measured = specification_tests(model.unpenalized or model)
    # A missed curve makes the variance look unequal too.
    found = _curvature(case, model, measured) or _unequal_variance(case, measured)
    return [found] if found else []


def _curvature(case: Case, model: Model, measured: Specification) -> Curvature | None:
    least = case.limits.curvature
    if model.checks(Check.CALIBRATION):  # The deviance of events falls less.
        least /= 2
    large = np.flatnonzero(measured.curvature >= least)
    for at in sorted(large, key=lambda at: (measured.terms[at] is None, -measured.curvature[at])):
        term, p_value = measured.terms[at], measured.p_values[at]
        if not infer(case.model).uses_deviance:
            p_value = square_p_value(model, term)
        if p_value < case.limits.alarm / len(measured.terms):
            return Curvature(
                term,
                measured.curvature[at],
                p_value,
                can_take_log=term is None and _can_take_log(case.model),
                severity="caution",
                variables=[] if term is None else case.design.variables_of([term]),
            )
    return None


def _unequal_variance(case: Case, measured: Specification) -> UnequalVariance | None:
    model, limits = case.model, case.limits
    ratio, p_value = measured.variance_ratio, measured.variance_p_value
    if model.spec.robust or not model.checks(Check.EQUAL_VARIANCE):
        return None
    if p_value < limits.alarm and ratio > 0 and max(ratio, 1 / ratio) >= limits.variance_ratio:
        return UnequalVariance(ratio, p_value, _can_take_log(model), severity="caution")
    return None


def _can_take_log(model: Model) -> bool:
    outcome = model.design.outcome
    assert outcome
    simple = isinstance(outcome.node, Name) and model.family.normal and not outcome.factor
    return bool(simple and ranges(model, [outcome.node])[0, 0] > 0)
