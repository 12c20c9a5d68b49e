"""Which pattern in the residuals is the cause of the others, and what removes it.

The advice is a logarithm, a square or a spline, or logarithms of the outcome too if they fit
better.
"""

from dataclasses import replace

import numpy as np

from unknot.data.column_names import names_time
from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.interactions import interaction_tests
from unknot.diagnostics.outcome_shape import has_single_events, outcome_shape
from unknot.diagnostics.row_order import columns_of, find_series
from unknot.diagnostics.serial_tests import serial_test, stretch_of
from unknot.diagnostics.specification import (
    MOST_SQUARES,
    specification_tests,
    with_square,
)
from unknot.findings import pairs
from unknot.findings.case import Case
from unknot.findings.evidence import (
    NO_CLAIM,
    Earlier,
    Inconclusive,
    NotChecked,
    Remark,
)
from unknot.findings.forms import (
    Form,
    aic_gain,
    on_log_scale,
    shift_under,
)
from unknot.findings.rule import Condition, why_not
from unknot.findings.rules.assumption import weak_patterns
from unknot.findings.rules.assumption.curvature import (
    curves,
    find_curvature,
    find_logarithms,
    is_bent,
    logarithms_help,
)
from unknot.findings.rules.assumption.distribution import (
    find_skewness,
    find_unequal_variance,
    is_unequal,
    spread_behind,
)
from unknot.findings.rules.assumption.interaction import (
    added_term,
    are_amounts,
    beside_curve,
    find_interaction,
)
from unknot.findings.rules.assumption.patterns import (
    Curvature,
    Interaction,
    Pattern,
    Skewness,
    UnequalVariance,
    WrongScale,
    with_robust_errors,
    without,
)
from unknot.findings.rules.bounds import Bound
from unknot.findings.rules.coded_predictors import CodedPredictors
from unknot.findings.rules.dependent_rows.series import Autocorrelation, SharedTrend
from unknot.findings.rules.failed_fit import UnloggedOffset
from unknot.findings.rules.too_few_rows import is_short
from unknot.findings.shifts import Shift, changes_significance, touches_exposure
from unknot.inference.kinds import infer
from unknot.models.excerpts import MOST_ROWS
from unknot.models.model import Model, Need
from unknot.models.options import HAC
from unknot.models.rows import can_gather
from unknot.output.finding import SEVERITIES

_NO_ONE_SLOPE = 0.7
"""The partial R² of a square, from which a line misdescribes a trend whatever its cause."""
_DECISIVE_ROW = 4
"""A Cook's distance."""
_CLOSE_FIT = 0.999
"""The R² from which what is left is worth no finding, unless it costs the exposure."""


def find(case: Case, earlier: Earlier) -> list[Pattern | Remark]:
    """Rows that have a finding of their own must not be all that makes a pattern."""
    if any(isinstance(each, UnloggedOffset) for each in earlier):
        return []
    model, patterns = case.model, _patterns(case)
    coded = {n for each in earlier if isinstance(each, CodedPredictors) for n in each.variables}
    # An interaction with a code taken for a number would misstate each category's effect.
    patterns = [e for e in patterns if not (isinstance(e, Interaction) and coded & {*e.variables})]
    if any(isinstance(each, Bound) for each in earlier):
        patterns = [replace(each, shape=None) for each in patterns]
    for serial in (each for each in earlier if isinstance(each, Autocorrelation)):
        patterns = [each for each in patterns if not _is_due_to(case, each, serial)]
    if model.spec.errors == HAC:  # Such errors fall short where the residuals wander.
        patterns = [each for each in patterns if not _only_follows_series(case, each)]
    blamed = [row for each in earlier if not each.refit for row in each.rows]
    rest = without(model, blamed) if patterns or model.n <= MOST_ROWS else None
    if rest:
        patterns = [each for each in patterns if _is_in(case, each, rest)]
        patterns = [each for each in patterns if not _only_meets_rows(each)]
    if patterns and is_short(case):  # The model cannot afford another term on less evidence.
        sure = case.limits.alarm ** (3 if case.model.parameters else 2)
        patterns = [e for e in patterns if not (isinstance(e, Curvature) and e.p_value >= sure)]
        if has_single_events(model):  # One more term can all but separate so few events.
            patterns = [replace(each, severity="note") for each in patterns]
    deferred = any(each.explains and each.severity != "note" and not each.refit for each in earlier)
    if deferred:  # Its refit is of terms that cannot be read one by one.
        patterns = [
            replace(each, shift=None, severity=max(each.severity, "caution", key=SEVERITIES.index))
            for each in patterns
        ]
    close = model.family.normal and model.deviance_explained >= _CLOSE_FIT
    found: list[Pattern | Remark] = [
        Inconclusive(detail="there is one, but it is slight beside the fit")
        if close and not _costs_exposure(case, each)
        else replace(each, deferred=deferred)
        for each in patterns
    ]
    if not close and (rest or not blamed):
        found += weak_patterns.signs_beyond(case, patterns, rest)
    if all(each is None for each in specification_tests(model.unpenalized or model).terms):
        found.append(NO_CLAIM)
    if np.count_nonzero(case.design.df == 1) > MOST_SQUARES:
        found.append(NotChecked(f"curvature past the first {MOST_SQUARES} terms", "to save time"))
    if not any(isinstance(each, Interaction) for each in found):
        found += pairs.untested(case)
    return found


def _is_due_to(case: Case, found: Pattern, serial: Autocorrelation) -> bool:
    """Residuals that wander look like a curve in any series."""
    if isinstance(found, UnequalVariance):  # Newey-West errors allow for it.
        return not found.form
    if found.form and found.form.is_rescaling:
        return False
    if isinstance(serial, SharedTrend) and not {*serial.variables}.isdisjoint(found.variables):
        return True  # The shape of an effect that may not be there.
    is_trend = serial.series.time in found.variables or any(map(names_time, found.variables))
    if (
        is_trend
        and isinstance(found, Curvature)
        and found.term in case.exposure
        and found.share >= _NO_ONE_SLOPE
    ):
        return False
    is_doubtful = serial.series.assumed and not isinstance(serial, SharedTrend)
    if serial.wanders or not found.form or is_doubtful:
        return serial.wanders
    return not _holds_in_series(case, found.form, is_trend)


def _only_follows_series(case: Case, found: Pattern) -> bool:
    if not (isinstance(found, Curvature) and found.form and found.form.is_curve):
        return False
    return not _holds_in_series(case, found.form, any(map(names_time, found.variables)))


def _holds_in_series(case: Case, form: Form, is_trend: bool) -> bool:
    model, larger = case.model, form.model.design
    if not (can_gather(form.model) and (series := find_series(columns_of(model)))):
        return True
    both = stretch_of(model, series, larger)
    own, added = np.hsplit(both.design, [len(case.design.columns)])
    test = serial_test(both._replace(design=own), added, may_wander=not is_trend)
    return test.p_value < case.limits.alarm / 10


def _only_meets_rows(found: Pattern) -> bool:
    """Whether a curve's own fit is decided by a few rows, as the straight one is."""
    if not (found.form and found.form.is_curve and found.form.model.has(Need.LEVERAGE)):
        return False
    return bool(np.sum(extremes(found.form.model).cooks_distance >= _DECISIVE_ROW) > 2)


def _costs_exposure(case: Case, found: Pattern) -> bool:
    return bool(case.exposure) and found.severity != "note"


def advised_form(case: Case) -> Form | None:
    found = [] if why_not(case, Condition.RESIDUALS) else _patterns(case)
    return found[0].form if found else None


def persists(case: Case, rest: Model) -> bool:
    """Whether the model's first pattern, and not just any, is there in some of its rows."""
    return any(_is_in(case, each, rest) for each in _patterns(case)[:1])


def _is_in(case: Case, found: Pattern, other: Model) -> bool:
    """`other` has the model's terms in the same places."""
    if isinstance(found, WrongScale):
        return logarithms_help(found, other)
    if isinstance(found, Interaction):
        tests = interaction_tests(other.unpenalized or other, [found.pair])
        return any(each.p_value < case.limits.alpha for each in tests)
    if isinstance(found, UnequalVariance):
        level = case.limits.alpha if np.isnan(found.ratio) else case.limits.alarm
        if spread_behind(case, found, other) < level:
            return True
    measured = specification_tests(other.unpenalized or other)
    if isinstance(found, Curvature):
        squares = (measured.terms[at] for at, _ in curves(case, other, measured))
        return found.term in squares or is_bent(case, other, found.term)
    return measured.skewness >= 1 if isinstance(found, Skewness) else is_unequal(case, measured)


def _patterns(case: Case) -> list[Pattern]:
    key = "patterns", case.exposure, case.goal, case.limits
    return case.model.remember(key, lambda: _search(case))


def _search(case: Case) -> list[Pattern]:
    """A wrong mean makes the variance look unequal too, and a wrong scale can cause them all."""
    model = case.model
    if model.deviance < 1e-10 * model.null_deviance:
        return []
    measured = specification_tests(model.unpenalized or model)
    curve = find_curvature(case, measured)
    found = _told_apart(case, curve, find_interaction(case, curve))
    found = found or find_unequal_variance(case, measured)
    if not found:
        return find_logarithms(case) or find_skewness(case, measured)
    if model.family.normal and not isinstance(found[0], Interaction):
        found[0] = replace(found[0], shape=outcome_shape(model))
    logged = on_log_scale(case)
    # Another scale answers another question, so it must do better than mending this one.
    if not logged or aic_gain(case, logged) <= max(aic_gain(case, each.form) for each in found):
        return [e for e in found if not (isinstance(e, UnequalVariance) and e.severity == "note")]
    first = found[0]
    term = first.term if isinstance(first, Curvature) else None
    is_untouched = term is not None and case.design.names[term] in logged.model.design.names
    if is_untouched and first.form and not logged.logs_outcome:
        return found
    remains = _is_in(case, first, logged.model)
    is_detour = logged.kind == "log outcome" and bool(first.form)
    if isinstance(first, Interaction):
        is_detour = touches_exposure(case, [*first.pair])
    if remains and (is_detour or not logged.logs_outcome):
        return found
    if case.exposure or case.goal == "predict":
        shift = shift_under(case, logged, case.exposure)
    else:
        shift = shift_under(case, logged, range(len(case.design.spans)))
        shift = shift if shift and shift.changes_conclusion else None
    if shift and shift.changes_conclusion and not _holds_under_robust_errors(case, logged, shift):
        shift = None
    severity = "caution" if shift and shift.changes_conclusion else first.severity
    return [replace(first, form=logged, shift=shift, remains=remains, severity=severity)]


def _holds_under_robust_errors(case: Case, logged: Form, shift: Shift) -> bool:
    """Logarithms can leave the variance unequal, or turn the pattern round."""
    if not case.model.family.normal:
        return True
    table = infer(with_robust_errors(logged.model)).coefficients
    places = [column.label for column in logged.model.design.columns]
    robust = table["p_value"][places.index(shift.contrast.label)]
    return not changes_significance(shift.after["p_value"], robust, case.limits.alpha)


def _told_apart(case: Case, curve: Curvature | None, product: Interaction | None) -> list[Pattern]:
    """Each can pass for the other, so each is tested in the fit that has both."""
    if not (curve and product and product.form):
        return [each for each in (curve, product) if each]
    if curve.term is None:  # The interaction is then the more useful thing to be told.
        return [product]
    if curve.form and not curve.by_square:
        return [
            each for each in (curve, beside_curve(case, product, curve.term, curve.form)) if each
        ]
    fit = product.form.model
    both = infer(with_square(fit, curve.term))
    tests: dict[int, Curvature | Interaction] = {added_term(case, fit): product}
    tests[len(fit.design.spans)] = curve
    real = [each for at, each in tests.items() if both.test([at]).p_value < case.limits.alpha]
    real.sort(key=lambda each: (SEVERITIES.index(each.severity), -each.share))
    if not real[1:]:
        return [*real] or [replace(product, rival=curve.term)]
    # A product of numbers bends as a square does, and one bend gets one cure.
    if curve.term in product.pair and are_amounts(case, product.pair):
        return [real[0]]
    left = beside_curve(case, product, curve.term, curve.form) if curve.form else product
    return [each for each in (left if each is product else each for each in real) if each]
