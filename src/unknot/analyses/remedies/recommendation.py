"""Which remedy to use: what `check` advises or, to predict, what should err least in new rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from unknot.analyses.remedies.consequences import Consequence
from unknot.findings.case import Case
from unknot.findings.rules.overlap.groups import PARTNER_VIF
from unknot.findings.wording.overfitting import overfitting_cost
from unknot.models.model import Model
from unknot.output.finding import Finding
from unknot.output.words import apart, listed
from unknot.remedy.overfitting import (
    NEGLIGIBLE,
    calls_for_shrinkage,
    error_unit,
    excess_error,
    why_no_shrinkage,
)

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
_SLIGHT = 0.01
"""Our choice: the share that shrinkage must be seen to save, where little is expected of it."""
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
    first: Finding | None = None
    """A serious finding that the choice does not cure."""
    corrected: bool = False
    """Whether every fit has the errors that `check` advises, in place of those asked for."""


def root_causes(findings: list[Finding]) -> list[Finding]:
    """Overdispersion, and the faults that `check` ranks above all approximate collinearity."""
    codes = [each.code for each in findings]
    leading = findings[: codes.index("overlap")] if "overlap" in codes else findings
    causes = [each for each in leading if each.code in _CAUSES]
    causes += [each for each in findings if each.evidence.get("kind") == "overdispersion"]
    return [each for each in causes if each.severity != "note"]


def may_be_leakage(cause: Finding) -> bool:
    """Many predictors can separate a few rows by chance, but one or two seldom do."""
    by_few = cause.code == "separation" and len(cause.variables) <= 2
    return cause.severity == "serious" and (by_few or cause.code == "coupling")


def recommend(
    case: Case, findings: list[Finding], tried: list[Consequence], corrected: bool
) -> Recommendation:
    advice, causes = _as_check_advises(case, findings, tried), root_causes(findings)
    # Cross-validation would reward a fault such as target leakage, so its cure comes first.
    cures_cause = advice.choice.remedy.advised and advice.source in causes
    if case.goal == "predict" and not (cures_cause or any(map(may_be_leakage, causes))):
        advice = _to_predict(case, tried, advice)
    if advice.choice.remedy.tuned:  # Its estimates are finite.
        causes = [each for each in causes if each.code != "separation"]
    causes = [each for each in causes if not (cures_cause and each is advice.source)]
    first = next((each for each in causes if each.severity == "serious"), None)
    said = [advice.reason]
    if cause := first or next(iter(causes), None):
        said = [cause.headline, cause.suggestion]
        if may_be_leakage(cause) and case.goal == "predict":
            said.append("No shrunk fit is tried, as it would keep any leak.")
        elif cause is not advice.source:
            said.append(advice.reason)
    return advice._replace(reason=" ".join(said), first=first, corrected=corrected)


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
            where = "" if "judged" in lead.evidence else " In the model as it is:"
            reason += f"{where} {lead.headline} {lead.suggestion}"
        return Recommendation(advised, reason, source)
    if lead:
        about = f"As for {listed(lead.variables, most=4)}: " if lead.variables else ""
        return Recommendation(tried[0], about + lead.suggestion, lead)
    if tried[0].max_vif >= min(case.limits.vif, PARTNER_VIF) or any(
        each.remedy.kind == "prune" for each in tried
    ):
        return Recommendation(tried[0], "No collinearity here calls for a remedy.")
    return Recommendation(tried[0], "There is no sign of collinearity, so nothing to remedy.")


def _to_predict(case: Case, tried: list[Consequence], plain: Recommendation) -> Recommendation:
    """With few rows, the least of many errors is mostly luck. So a default must be beaten."""
    model, protected = case.model, case.exposure | case.keep
    allowed = [each for each in tried if protected.isdisjoint(each.remedy.dropped)]
    scored = [each for each in allowed if np.isfinite(each.cv_error)]
    shrunk = [each for each in allowed if each.remedy.tuned]
    default, reason = plain.choice, plain.reason
    best = min(_steady(model, shrunk), key=partial(_handicapped, model), default=None)
    ridge = next((each for each in tried if each.remedy.kind == "ridge"), None)
    if calls_for_shrinkage(model):
        reason = overfitting_cost(case, excess_error(model))
        if best:
            default = best
            reason += f" Shrinkage is then the default. {_why_this_method(best, shrunk)}"
        elif ridge and ridge.remedy.deferred:
            default = ridge
            reason += " Shrinkage is then the default, and ridge is the usual choice."
        elif why := why_no_shrinkage(model):
            reason += f" Shrinkage might win some back, but {why}."
        else:
            reason += " Shrinkage might win some back, but no shrunk fit can be tuned here."
    elif best and calls_for_shrinkage(model, NEGLIGIBLE) and _saves(model, best, default, _SLIGHT):
        default, reason = best, f"{_beside(best, tried[0])} The gain is small."
    elif scored and default is tried[0]:
        reason = f"No remedy predicts clearly better. {_why_keep(case)}"
    if clear := [each for each in scored if _clearly_better(model, each, default)]:
        default = min(clear, key=lambda each: each.cv_error)
        reason = f"{_beside(default, tried[0])} The gain is steady across the folds."
    if scored:
        reason += " That holds while new data keep the same pattern of correlation."
    return Recommendation(default, reason, plain.source if default is plain.choice else None)


def _beside(choice: Consequence, plain: Consequence) -> str:
    if choice is plain or np.isnan(plain.cv_error):
        return "It has the least CV error."
    ours, theirs = apart([choice.cv_error, plain.cv_error], 4)
    return f"Its CV error is {ours}, against {theirs} for the model as it is."


def _saves(model: Model, one: Consequence, other: Consequence, share: float) -> bool:
    return bool(other.cv_error - one.cv_error > share * error_unit(model, other.cv_error))


def _steady(model: Model, shrunk: list[Consequence]) -> list[Consequence]:
    least = np.fmin.reduce([np.nan, *(each.cv_error for each in shrunk)])
    limit = least + _UNSTEADY * error_unit(model, least)
    return [each for each in shrunk if each.cv_error <= limit] or shrunk


def _why_keep(case: Case) -> str:
    if case.model.spec.firth:
        return "Firth's method shrinks the estimates already."
    if why_no_shrinkage(case.model) and calls_for_shrinkage(case.model, NEGLIGIBLE):
        return overfitting_cost(case, excess_error(case.model))
    return "With this many rows for the coefficients, shrinkage has little to gain."


def _why_this_method(choice: Consequence, shrunk: list[Consequence]) -> str:
    if choice is min(shrunk, key=lambda each: each.tuning_error):
        return "Of the shrunk fits, this has the least error as tuned."
    return "As tuned, no other shrunk fit does better by enough to rely on."


def _handicapped(model: Model, shrunk: Consequence) -> float:
    """By the error as tuned, which is of the very fit on offer, and steadier than the nested."""
    assert shrunk.remedy.tuned
    later_components = max(shrunk.remedy.tuned.setting - 1, 0)
    margins = {"lasso": _LASSO_MARGIN, "pcr": _COMPONENT_MARGIN * later_components}
    error = shrunk.tuning_error
    return error + margins.get(shrunk.remedy.kind, 0) * error_unit(model, error)


def _clearly_better(model: Model, one: Consequence, default: Consequence) -> bool:
    """Shrunk fits have been compared with each other already."""
    ours, theirs = one.remedy.deviances, default.remedy.deviances
    if ours is None or theirs is None or (one.remedy.tuned and default.remedy.tuned):
        return False
    gains = theirs - ours
    if len(gains) < 3:  # Two clusters cannot show that a gain is steady.
        return False
    steady = gains.mean() > _CLEAR * gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(steady) and _saves(model, one, default, _WORTHWHILE)
