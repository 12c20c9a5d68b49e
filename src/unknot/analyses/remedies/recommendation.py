"""Which remedy to use: what `check` advises or, to predict, what should err least in new rows."""

from typing import NamedTuple

import numpy as np

from unknot.analyses.remedies.consequences import Consequence
from unknot.findings.case import Case
from unknot.findings.wording.overfitting import overfitting_cost
from unknot.output.finding import Finding
from unknot.output.words import apart
from unknot.remedy.overfitting import calls_for_shrinkage, excess_error

_CAUSES = (
    "suspect_values",
    "influential_rows",
    "broken_identity",
    "outcome_type",
    "dependent_rows",
    "separation",
    "coupling",
)
"""Findings that can make collinearity or its symptoms, and that no remedy here cures."""
_COLLINEARITY = ("broken_identity", "dependency", "overlap")

_CLEAR = 3
"""Standard errors of the paired difference by which a model must predict better than the default.
Two would not do, since the best of a dozen is picked."""
_WORTHWHILE = 0.05
"""Simulated: the share of the default's error that it must also save."""
_LASSO_MARGIN = 0.01
"""Simulated: the share by which the lasso must beat ridge."""
_COMPONENT_MARGIN = 0.05
"""Simulated: the same for each principal component after the first, as their number is unsteady."""
_UNSTEADY = 0.25
"""Our choice: a nested error this far above another method's shows erratic tuning."""


class Recommendation(NamedTuple):
    choice: Consequence
    reason: str
    source: Finding | None = None
    """The finding of `check` whose advice it is."""


def root_causes(findings: list[Finding]) -> list[Finding]:
    """Those that `check` ranks above all approximate collinearity."""
    codes = [each.code for each in findings]
    leading = findings[: codes.index("overlap")] if "overlap" in codes else findings
    return [each for each in leading if each.code in _CAUSES and each.severity != "note"]


def recommend(case: Case, findings: list[Finding], tried: list[Consequence]) -> Recommendation:
    advice = _as_check_advises(case, findings, tried)
    # Cross-validation would reward a fault such as target leakage, so its cure comes first.
    cures_cause = advice.choice.remedy.advised and advice.source in root_causes(findings)
    if case.goal == "predict" and not cures_cause:
        advice = _to_predict(case, tried, advice)
    if causes := [each for each in root_causes(findings) if each is not advice.source]:
        first = f"{causes[0].headline} Deal with that first, as it may change what follows."
        return advice._replace(reason=f"{first} {advice.reason}")
    return advice


def _as_check_advises(
    case: Case, findings: list[Finding], tried: list[Consequence]
) -> Recommendation:
    codes = ("too_few_rows",) if case.saturated else _COLLINEARITY
    exposed = {*case.design.variables_of(case.exposure)}
    found = (each for each in findings if each.code in codes)
    lead = min(found, key=lambda each: exposed.isdisjoint(each.variables), default=None)
    if advised := next((each for each in tried if each.remedy.advised), None):
        source = next(each for each in findings if each.recommended)
        reason = f"{source.headline} {source.suggestion}"
        if lead and lead is not source and case.goal == "explain":
            reason += f" In the model as it is: {lead.headline} {lead.suggestion}"
        return Recommendation(advised, reason, source)
    if lead:
        return Recommendation(tried[0], lead.suggestion, lead)
    return Recommendation(tried[0], "There is no sign of collinearity, so nothing to remedy.")


def _to_predict(case: Case, tried: list[Consequence], plain: Recommendation) -> Recommendation:
    """With few rows, the least of many errors is mostly luck. So a default must be beaten."""
    model, protected = case.model, case.exposure | case.keep
    allowed = [each for each in tried if protected.isdisjoint(each.remedy.dropped)]
    scored = [each for each in allowed if np.isfinite(each.cv_error)]
    shrunk = [each for each in allowed if each.remedy.tuned]
    default, reason = plain.choice, plain.reason
    if calls_for_shrinkage(model):
        reason = f"{overfitting_cost(case, excess_error(model))} Shrinkage is then the default."
        if shrunk:
            default = min(_steady(shrunk), key=_handicapped)
            reason += _why_this_method(default, shrunk)
        elif ridge := next((each for each in tried if each.remedy.kind == "ridge"), None):
            default = ridge if ridge.remedy.deferred else default
            reason += f" Ridge is the usual choice. {ridge.remedy.note}"
        else:
            reason += " But no shrunk fit is tried here, as that takes cross-validation."
    elif scored and default is tried[0]:
        reason = f"No remedy predicts clearly better. {_why_keep(case)}"
    if clear := [each for each in scored if _clearly_better(each, default)]:
        best = min(clear, key=lambda each: each.cv_error)
        least, rival = apart([best.cv_error, default.cv_error], 4)
        reason = (
            f"Its CV error is {least}, against {rival} for '{default.remedy.name}', and the gain "
            "is steady across the folds."
        )
        default = best
    if scored:
        reason += " That holds while new data keep the same pattern of correlation."
    return Recommendation(default, reason, plain.source if default is plain.choice else None)


def _steady(shrunk: list[Consequence]) -> list[Consequence]:
    limit = (1 + _UNSTEADY) * np.fmin.reduce([np.nan, *(each.cv_error for each in shrunk)])
    return [each for each in shrunk if each.cv_error <= limit] or shrunk


def _why_keep(case: Case) -> str:
    if case.model.spec.firth:
        return "Firth's method shrinks the estimates already."
    return "With this many rows for the coefficients, shrinkage has little to gain."


def _why_this_method(choice: Consequence, shrunk: list[Consequence]) -> str:
    if choice is min(shrunk, key=lambda each: each.tuning_error):
        return " Of the shrunk fits, this has the least error as tuned."
    return " No other shrunk fit does better by enough to rely on."


def _handicapped(shrunk: Consequence) -> float:
    """By the error as tuned, which is of the very fit on offer, and steadier than the nested."""
    assert shrunk.remedy.tuned
    later_components = max(shrunk.remedy.tuned.setting - 1, 0)
    margins = {"lasso": _LASSO_MARGIN, "pcr": _COMPONENT_MARGIN * later_components}
    return shrunk.tuning_error * (1 + margins.get(shrunk.remedy.kind, 0))


def _clearly_better(one: Consequence, default: Consequence) -> bool:
    """Shrunk fits have been compared with each other already."""
    ours, theirs = one.remedy.deviances, default.remedy.deviances
    if ours is None or theirs is None or (one.remedy.tuned and default.remedy.tuned):
        return False
    gains = theirs - ours
    if len(gains) < 3:  # Two clusters cannot show that a gain is steady.
        return False
    steady = gains.mean() > _CLEAR * gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(steady and one.cv_error < (1 - _WORTHWHILE) * default.cv_error)
