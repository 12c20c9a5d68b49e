"""Autocorrelated residuals, and series that only share a trend.

With no time column, the order of the file is tested unless the file is sorted or grouped. An effect
is a common trend if it goes beside a linear trend, and spurious if the residuals persist and it
goes in first differences.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics import trends
from unknot.diagnostics.durbin_watson import durbin_watson
from unknot.diagnostics.row_order import MOSTLY, Columns, Series, lag_correlation
from unknot.findings.case import Case
from unknot.findings.places import row_of
from unknot.findings.rules.dependent_rows.costs import (
    WIDER,
    Dependence,
    IntervalChange,
    asked_about,
    by_variance,
    costs_of,
    is_of_curve,
    severity_of,
    supported,
    under,
)
from unknot.formula.syntax import names_in
from unknot.inference.distributions import Test
from unknot.inference.kinds import infer
from unknot.inference.wald import Estimates
from unknot.models.options import HAC

_TRENDING, _TIME_ITSELF = 0.5, 0.9999
"""Correlations with time."""
_CLEAR = 1.5
"""Standard errors from 0. Durbin-Watson alone can be moved by an odd first or last row."""
_FAINT, _BY_PLACE = 0.2, 0.4
"""Autocorrelations: the least worth a word, and what a file can have from an order of place."""
_NOTABLE = 0.5
"""One from which first differences are shown too."""
_LASTING = 0.6
"""One that is strong, if no curve accounts for it."""
_STRONG = 1.2
"""The Durbin-Watson statistic below which the model misses dynamics, whatever its errors."""
_FEWEST_CHANGES = 15
_LONG = 200
"""Rows, in which residuals that wander are seldom taken for ones that do not."""
_SELDOM = 0.1
"""The share of rows in which a predictor must change, for differences to say much of it."""
_PERSISTENT = 0.8
"""The autocorrelation from which residuals may never return, and HAC errors fall short."""


@dataclass(frozen=True, eq=False)
class Autocorrelation(Dependence):
    series: Series
    autocorrelation: float
    test: Test
    in_differences: Mapping[str, float] | None
    wanders: bool = field(default=False, kw_only=True)
    """Whether the residuals persist even beyond any curve."""
    by_variance: float | None = field(default=None, kw_only=True)
    alternates: bool = field(default=False, kw_only=True)
    """Whether the predictor that is quoted hardly persists, so that its own error may hold."""
    ends_soon: bool = field(default=False, kw_only=True)
    """Whether a long series shows that it is gone within a few rows."""

    @property
    def persists(self) -> bool:
        return self.autocorrelation > _PERSISTENT and not self.ends_soon


@dataclass(frozen=True, eq=False)
class SharedTrend(Autocorrelation):
    with_trend: Mapping[str, float] | None
    trend_explains: bool
    """If not, it is the differences that lose the effect."""
    can_add_time: bool


def in_series(case: Case, columns: Columns, series: Series, alarm: float) -> Autocorrelation | None:
    """An order that is only assumed to be that of time gives a caution, or nothing."""
    model = case.model
    r = lag_correlation(columns.residuals[series.order])
    left = min(r, lag_correlation(columns.beyond_curve[series.order]))
    clear = left * np.sqrt(model.n) > _CLEAR
    if series.assumed and not (clear and left > _BY_PLACE and _is_widespread(columns.residuals)):
        return None
    trending = np.abs(trends.correlations_with(columns, trends.times_of(columns, series)))
    if not (clear or min(trending[-1], trending[1:-1].max(initial=0)) > _TRENDING):
        return None
    test = durbin_watson(columns, series)
    clear = clear and test.p_value < alarm
    if series.assumed and not clear:
        return None
    options = newey_west(series)
    advised = under(model, options)
    costs = costs_of(case, advised)
    costs = [each for each in costs if each.widening > 1] or costs
    if series.assumed and costs[0].widening < WIDER and left <= _LASTING:
        return None
    # Newey-West errors tend to be too small, so no significance is to rest on them alone.
    gains = costs[0].is_gained(case.limits.alpha)
    severity = "note" if gains else severity_of(case, costs[0])
    if series.assumed or (severity in (None, "note") and test.statistic < _STRONG):
        severity = "caution"
    is_adopted = costs[0].widening > 1 and not gains and severity not in (None, "note")
    # Overdispersion is certain, so errors that rest on an assumption are not to hide it.
    is_adopted &= not (series.assumed and case.overdispersed)
    own = _values_of(case, columns, series, costs[0].place)
    found = Autocorrelation(
        costs,
        advised,
        options,
        series,
        r,
        test,
        in_differences=None,
        wanders=r > _PERSISTENT and left > _LASTING,
        by_variance=by_variance(case, costs[0]) if costs[0].widening >= WIDER else None,
        alternates=any(lag_correlation(each) < _FAINT for each in own),
        ends_soon=model.n >= _LONG and not _lasts(columns.residuals[series.order]),
        severity=severity or "note",
        variables=[series.time] if series.time else [],
        robust=advised if is_adopted else None,
    )
    can_trend = case.goal != "predict" and not series.sorted_by
    if can_trend and (shared := _shared_trend(case, columns, found, trending)):
        return shared
    drifts = min(trending[-1], trending[costs[0].place]) > _TRENDING
    is_stepwise = any(np.mean(np.diff(each) != 0) < _SELDOM for each in own)
    if (
        ((r > _NOTABLE and not found.ends_soon) or drifts)
        and not is_stepwise
        and (changes := trends.in_differences(advised, series))
    ):
        found = replace(found, in_differences=_if_tested(supported(changes), costs[0].place))
    return found if clear and severity and model.spec.errors != HAC else None


def _values_of(case: Case, columns: Columns, series: Series, place: int) -> list[Array]:
    """Of a coefficient's variables, in the order of time."""
    names = case.design.term_variables[case.design.columns[place].term or 0]
    return [columns.values(name)[series.order] for name in names if name in columns.variables]


def newey_west(series: Series) -> dict[str, Any]:
    return {"errors": HAC, "time": series.time, "firth": None, "profile": None}


def is_sorted_by_outcome(columns: Columns, series: Series) -> bool:
    """Overall, or within the groups of the file."""
    outcome = columns.model.design.outcome
    if not (outcome and series.sorted_by):
        return False
    name, *others = names_in(outcome.node)
    steps = np.sign(np.diff(columns.values(name))) if name in columns.variables else np.zeros(1)
    is_monotone = abs(np.nansum(steps)) > MOSTLY * np.count_nonzero(steps)
    return series.sorted_by in (name, *others) or bool(is_monotone)


def looks_serial(columns: Columns, series: Series) -> bool:
    """Whatever the cause, which may be a missed curve or a run of outliers."""
    if series.sorted_by and is_sorted_by_outcome(columns, series):
        values = columns.values(series.sorted_by)
        if np.count_nonzero(np.diff(values)) < len(np.unique(values)) < len(values):
            return False  # As when cases come before controls.
    r = lag_correlation(columns.residuals[series.order])
    return bool(r > max(_FAINT, _CLEAR / np.sqrt(len(series.order))))


def _is_widespread(residuals: Array) -> bool:
    """By ranks, since a few outliers that are side by side make no series."""
    return lag_correlation(residuals.argsort().argsort()) > _FAINT


def _shared_trend(
    case: Case, columns: Columns, serial: Autocorrelation, trending: Array
) -> SharedTrend | None:
    """An effect that goes beside a trend or, if the residuals persist, in differences."""
    model, series, design = serial.advised, serial.series, case.design
    p_values, is_time = case.coefficients["p_value"], trending[:-1] > _TIME_ITSELF
    asked = asked_about(case)
    asked = asked[(p_values[asked] < case.limits.alpha) & ~is_time[asked]]
    asked = asked[[not is_of_curve(case, at) for at in asked]]
    detrended = changes = None
    lost = np.zeros(0, int)
    drifting = asked[trending[asked] > _TRENDING]
    if len(drifting) and trending[-1] > _TRENDING and not is_time.any():
        beside = trends.with_trend(case.model, columns, trends.times_of(columns, series))
        detrended = supported(under(beside, serial.options))
        if infer(beside).coefficients["p_value"][-1] < case.limits.alarm:
            lost = _undone(case, drifting, detrended)
    by_trend = bool(len(lost))
    if by_trend or (serial.persists and len(asked) and _lasts(columns.residuals[series.order])):
        differenced = trends.in_differences(model, series)
        changes = supported(differenced) if differenced else None
    if changes and not by_trend:
        lost = _undone(case, asked, changes)
        lost = lost[~_holds_in_longer_changes(case, serial, lost)]
    if not len(lost):
        return None
    at = int(lost[np.argmin(p_values[lost])])
    cost = IntervalChange(at, row_of(case.coefficients, at), row_of(supported(model), at))
    return SharedTrend(
        [cost],
        model,
        serial.options,
        series,
        serial.autocorrelation,
        serial.test,
        _if_tested(changes, at),
        _if_tested(detrended, at),
        by_trend,
        bool(series.time and not columns.is_text(series.time)),
        severity="caution" if series.assumed else "serious",
        variables=design.variables_of(sorted({design.columns[each].term for each in lost})),
        robust=model if cost.widening > 1 else None,
    )


def _lasts(residuals: Array) -> bool:
    """Periods that overlap make neighbours much alike too, but that ends within a few rows."""
    lag = round(len(residuals) ** (1 / 3))
    return bool(np.corrcoef(residuals[lag:], residuals[:-lag])[0, 1] > _FAINT)


def _holds_in_longer_changes(case: Case, serial: Autocorrelation, columns: Array) -> Array:
    """Noise in a predictor, or a delay, can hide an effect from one row to the next."""
    series, step = serial.series, int(np.sqrt(case.model.n / 2))
    fit = trends.in_differences(serial.advised, series._replace(order=series.order[::step]))
    if not (fit and len(columns)) or fit.df_residual < _FEWEST_CHANGES:
        return np.zeros(len(columns), bool)
    longer = infer(under(fit, {"errors": "HC3"})).coefficients
    agrees = longer["estimate"][columns] * case.coefficients["estimate"][columns] > 0
    return agrees & (longer["p_value"][columns] < case.limits.alarm / 10)


def _if_tested(table: Estimates | None, at: int) -> dict[str, float] | None:
    return row_of(table, at) if table and np.isfinite(table["p_value"][at]) else None


def _undone(case: Case, columns: Array, other: Estimates) -> Array:
    """Those that change sign in another fit, or halve there and are not significant."""
    columns = columns[np.isfinite(other["p_value"][columns])]
    share = other["estimate"][columns] / case.coefficients["estimate"][columns]
    unsure = other["p_value"][columns] >= case.limits.alpha
    return columns[(share < 0) | ((share < 0.5) & unsure)]
