"""Residuals of unequal variance, or with a long tail.

Unequal variance is a note unless a robust error differs by 25%.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.specification import (
    Specification,
    specification_tests,
)
from unknot.diagnostics.spread import spread_p_value
from unknot.findings.case import Case
from unknot.findings.forms import (
    aic_gain,
    columns_asked,
    on_log_scale,
    shift_under,
)
from unknot.findings.rules.assumption.patterns import (
    DECISIVE_GAIN,
    Pattern,
    Skewness,
    UnequalVariance,
    most_influential,
    with_robust_errors,
    without,
)
from unknot.findings.shifts import MOST_LEVELS, Shift, shifts, touches_exposure
from unknot.models.excerpts import MOST_ROWS
from unknot.models.families.family import Check
from unknot.models.model import Model

SKEWED = 1.5
_ERROR_CHANGE = 1.25
_P_CHANGE = 1.5


def is_unequal(case: Case, measured: Specification) -> bool:
    model, limits, ratio = case.model, case.limits, measured.variance_ratio
    is_allowed_for = model.spec.robust and case.goal != "predict"
    if is_allowed_for or not model.checks(Check.EQUAL_VARIANCE) or not ratio > 0:
        return False
    large = max(ratio, 1 / ratio) >= limits.variance_ratio
    return bool(large and measured.variance_p_value < limits.alarm)


def exposure_spread(case: Case, model: Model) -> float:
    """The p-value for unequal variance that bears on the exposure's error, in a fit like it."""
    return _spread(case, model, case.exposure)


def spread_behind(case: Case, found: UnequalVariance, model: Model) -> float:
    """The same, or with no exposure that for the effect which a finding quotes."""
    quoted = [found.errors.contrast.term] if found.errors and np.isnan(found.ratio) else []
    return _spread(case, model, case.exposure or quoted)


def _spread(case: Case, model: Model, terms: Iterable[int]) -> float:
    columns = columns_asked(case, terms)
    applies = model.family.normal and not model.spec.robust and case.goal != "predict"
    if not (applies and 0 < len(columns) < MOST_LEVELS and model.estimated[columns].all()):
        return 1
    return model.remember(("spread", *columns), lambda: spread_p_value(model, columns))


def _spread_by_term(case: Case) -> Shift | None:
    """With no exposure, the error that misleads most, if the spread depends on its term."""
    model, terms = case.model, range(len(case.design.spans))
    if case.exposure or model.n > MOST_ROWS or _spread(case, model, terms) >= case.limits.alarm:
        return None
    if not (worst := _worst_error(case)):
        return None
    fits = model, without(model, most_influential(model)) or model
    p_values = (_spread(case, each, [worst.contrast.term]) for each in fits)
    return worst if max(p_values) < case.limits.alarm else None


def find_unequal_variance(case: Case, measured: Specification) -> list[Pattern]:
    """Its cost is how far the ordinary errors fall short of robust ones."""
    if is_unequal(case, measured) or _calls_for_logs(case, measured):
        worst = _worst_error(case)
        costly = not worst or _is_costly(case, worst) or case.goal == "predict"
        ratio, p_value = measured.variance_ratio, measured.variance_p_value
    elif (p_value := exposure_spread(case, case.model)) < case.limits.alarm / 2:
        if not ((worst := _worst_error(case)) and _is_costly(case, worst)):
            return []
        costly, ratio = _flips(case, worst) or p_value < case.limits.alarm**2, np.nan
    elif (worst := _spread_by_term(case)) and _is_costly(case, worst):
        p_value = _spread(case, case.model, [worst.contrast.term])
        costly, ratio = _flips(case, worst) and p_value < case.limits.alarm**2, np.nan
    else:
        return []
    severity = "caution" if costly else "note"
    return [UnequalVariance(ratio, worst, p_value=p_value, severity=severity)]


def _calls_for_logs(case: Case, measured: Specification) -> bool:
    """Weaker evidence of a growing variance will do, if the log scale fits decisively better."""
    if measured.skewness >= SKEWED:  # That is then the plainer thing to be told.
        return False
    lenient = replace(case, limits=replace(case.limits, alarm=case.limits.alpha))
    logged = on_log_scale(case) if is_unequal(lenient, measured) else None
    return bool(logged and logged.logs_outcome) and aic_gain(case, logged) >= DECISIVE_GAIN


def _worst_error(case: Case) -> Shift | None:
    """Of the effects asked about, the one whose ordinary error misleads most."""
    shown = [
        each
        for each in shifts(case, with_robust_errors(case.model))
        if touches_exposure(case, [each.contrast.term]) and each.contrast.weights.sum()
    ]
    return min(shown, key=lambda each: (not _flips(case, each), each.widening), default=None)


def _flips(case: Case, errors: Shift) -> bool:
    """An exposure's significance need not be lost by far."""
    before, after = errors.before["p_value"], errors.after["p_value"]
    is_lost = before < case.limits.alpha <= after and after >= _P_CHANGE * before
    return errors.changes_conclusion or (is_lost and bool(case.exposure))


def _is_costly(case: Case, errors: Shift) -> bool:
    return _flips(case, errors) or errors.widening <= 1 / _ERROR_CHANGE


def find_skewness(case: Case, measured: Specification) -> list[Pattern]:
    """A long tail can hide every other pattern. It matters if logs change a conclusion."""
    skewed = case.model.family.normal and measured.skewness >= SKEWED
    logged = on_log_scale(case) if skewed else None
    if not (logged and logged.logs_outcome):
        return []
    shift = shift_under(case, logged, case.exposure or range(len(case.design.spans)))
    if not (shift and shift.changes_conclusion):
        return []
    kept = extremes(case.model)
    highest = kept.rows[np.argsort(-kept.pearson)[: np.clip(case.model.n // 40, 1, 3)]].tolist()
    rest = without(case.model, highest)
    if rest and specification_tests(rest).skewness < SKEWED / 2:  # A few rows are not a tail.
        return []
    return [Skewness(measured.skewness, form=logged, shift=shift, severity="caution")]
