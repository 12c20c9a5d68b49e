"""Rows that the errors take to be independent and are not, and series that only share a trend."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unknot.data.variables import Array, gaps
from unknot.diagnostics import trends
from unknot.diagnostics.durbin_watson import durbin_watson
from unknot.diagnostics.repeated_units import (
    Unit,
    cells_of,
    find_unit,
    panels,
    repeated_rows,
)
from unknot.diagnostics.row_order import Columns, Series, find_series, lag_correlation
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, NotChecked
from unknot.inference.description import unit_count
from unknot.inference.few_clusters import FEW_CLUSTERS, thin_columns, why_uncorrectable
from unknot.inference.kinds import infer
from unknot.inference.wald import Estimates
from unknot.models.building import with_spec
from unknot.models.groupings import find_periods, find_ways
from unknot.models.model import Model
from unknot.models.residuals import has_residuals
from unknot.models.rows import leaving_out
from unknot.models.spec import FREQUENCY, HAC, Uncertainty
from unknot.models.ways import way_of
from unknot.output.finding import SEVERITIES

SUBJECT = "dependent rows that the errors ignore"
_WIDER, _MUCH_WIDER, _TWICE = 1.15, 1.5, 2
"""A 95% interval that should be so many times wider covers 91%, 81% and 67%."""
_SHARE_OF_ALARM = 0.2
"""What each of its tests may spend."""
_TRENDING = 0.5
"""The correlation with time from which a series is said to trend."""
_AGREEING = 0.2
"""An intraclass correlation that is worth a word even where no interval shows it."""
_CLEAR = 1.5
"""Standard errors from 0. Durbin-Watson alone can be moved by an odd first or last row."""
_STRONG = 0.5
"""The autocorrelation from which the model misses dynamics, whatever its errors."""
PERSISTENT = 0.8
"""The autocorrelation from which residuals may never return, and HAC errors fall short."""
_MOST_LEVELS = 8
"""A factor with more is taken for fixed effects, whose own intervals are not the question."""


class Cost(NamedTuple):
    """One coefficient as it is, and in a fit that allows for the dependence."""

    column: int
    before: Mapping[str, float]
    after: Mapping[str, float]

    @property
    def widening(self) -> float:
        before, after = (each["ci_high"] - each["ci_low"] for each in self[1:])
        return after / before

    def is_lost(self, alpha: float) -> bool:
        return self.before["p_value"] < alpha and not self.after["p_value"] < alpha


@dataclass(frozen=True, eq=False)
class Dependence(Evidence):
    cost: Cost
    advised: Model
    options: Mapping[str, Any]
    """Those that give the advised errors."""


@dataclass(frozen=True, eq=False)
class RepeatedUnits(Dependence):
    units: int
    icc: float
    p_value: float


@dataclass(frozen=True, eq=False)
class SerialWithinUnits(Dependence):
    time: str
    autocorrelation: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Autocorrelation(Dependence):
    time: str | None
    autocorrelation: float
    statistic: float
    p_value: float


@dataclass(frozen=True, eq=False)
class SharedTrend(Autocorrelation):
    with_trend: Mapping[str, float] | None
    in_differences: Mapping[str, float] | None
    trend_explains: bool
    """If not, it is the differences that lose the effect."""
    can_add_time: bool


@dataclass(frozen=True, eq=False)
class Duplicates(Dependence):
    copies: int


@dataclass(frozen=True, eq=False)
class FewClusters(Dependence):
    effective: float | None
    """How many clusters the coefficient rests on, if that is far fewer than there are."""


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    model = case.model
    if not has_residuals(model) or not len(_asked_about(case)):
        return []
    if reason := _why_blind(model):
        return [NotChecked(SUBJECT, reason), *filter(None, [_few_clusters(case)])]
    try:
        found = _dependence(case, Columns(model)) or _few_clusters(case)
    except InputError:
        return [NotChecked(SUBJECT, "as the model cannot be refitted with other errors")]
    if not found and model.origin and {*model.source.names} <= {*model.design.formula.variables}:
        return [NotChecked(SUBJECT, "as the fitted model comes without the data's other columns")]
    return [found] if found else []


def _why_blind(model: Model) -> str:
    if model.source.stream:
        return "as the data are streamed"
    if model.spec.weight_type == FREQUENCY:
        return "as each row counts several cases"
    return "as the fit has errors of its own kind" if model.given else ""


def _dependence(case: Case, columns: Columns) -> Dependence | None:
    model, alarm = case.model, case.limits.alarm * _SHARE_OF_ALARM
    series = None if model.clusters or model.survey else find_series(columns)
    if series and model.spec.errors == HAC:
        return _series(case, columns, series, alarm)
    if not model.clusters and (found := _duplicates(case, columns)):
        return found
    if series and series.time and (serial := _series(case, columns, series, alarm)):
        return serial
    unit = find_unit(columns, alarm)
    if unit and not (series and unit.names[-1] in columns.time_names()):
        return _repeated_units(case, columns, unit)
    if not model.clusters and (within := _serial_within(case, columns, alarm)):
        return within
    return _series(case, columns, series, alarm) if series and not series.time else None


def _duplicates(case: Case, columns: Columns) -> Duplicates | None:
    model = case.model
    if not len(copies := repeated_rows(columns)):
        return None
    if (rest := leaving_out(model, model.source.whole.rows[columns.positions[copies]])) is None:
        return None
    cost = _cost(case, rest)
    # A few copies widen every interval a little, and some one of many by more.
    matters = case.exposure or model.n / rest.n >= _WIDER**2
    severity = _severity(case, cost) if matters else "note"
    return Duplicates(cost, rest, {}, len(copies), severity=severity)


def _repeated_units(case: Case, columns: Columns, unit: Unit) -> RepeatedUnits | None:
    model, ways = case.model, [way_of(unit.names)]
    if model.clusters:
        own = model.clusters.of(model.source.whole)[columns.positions]
        nests = cells_of(own, unit.groups).max() + 1 == len(np.unique(own))
        if model.survey or model.clusters.ways or not (unit.named or not nests):
            return None
        ways = ways if nests else [*model.spec.ways, *ways]
    advised, options = _clustered(model, ways)
    cost = _cost(case, advised)
    # In an interaction, the exposure's effects are no one coefficient's.
    moderated = not all(map(case.has_contrasts, case.exposure))
    severity = _severity(case, cost, at_least=moderated and unit.agreement.icc >= _AGREEING)
    count = int(unit.groups.max()) + 1 if ways[1:] else unit_count(advised)
    if (model.clusters or model.spec.errors == HAC) and (
        severity == "note" or count < FEW_CLUSTERS / 2
    ):
        return None
    if severity == "note" and not unit.named and unit.agreement.icc < _AGREEING:
        return None
    return RepeatedUnits(
        cost,
        advised,
        options,
        count,
        unit.agreement.icc,
        unit.agreement.p_value,
        severity=severity,
        variables=list(unit.names),
        robust=None if severity == "note" else advised,
    )


def _serial_within(case: Case, columns: Columns, alarm: float) -> SerialWithinUnits | None:
    design = case.design
    factors = [term for term in range(len(design.spans)) if case.factors_of(term)]
    names = design.variables_of(factors)
    names += [each.name for each in design.absorbed.factors] if design.absorbed else []
    for panel in panels(columns, [name for name in names if name in columns.variables]):
        if panel.p_value < alarm:
            advised, options = _clustered(case.model, [way_of([panel.name])])
            cost = _cost(case, advised)
            severity = _severity(case, cost)
            return SerialWithinUnits(
                cost,
                advised,
                options,
                panel.time,
                panel.autocorrelation,
                panel.p_value,
                severity=severity,
                variables=[panel.name],
                robust=None if severity == "note" else advised,
            )
    return None


def _series(case: Case, columns: Columns, series: Series, alarm: float) -> Autocorrelation | None:
    model = case.model
    if model.design.absorbed:
        return None
    r = lag_correlation(columns.residuals[series.order])
    times = trends.times_of(columns, series)
    trending = np.abs(trends.correlations_with(columns, times))
    suspect = trending[-1] > _TRENDING and np.nanmax(trending[1:-1]) > _TRENDING
    if not (suspect or r * np.sqrt(model.n) > _CLEAR):
        return None
    test = durbin_watson(columns, series)
    options: dict[str, Any] = {"errors": HAC, "time": series.time, "firth": None, "profile": None}
    advised = _under(model, options)
    cost = _cost(case, advised)
    severity = _severity(case, cost, at_least=r >= _STRONG)
    found = Autocorrelation(
        cost,
        advised,
        options,
        series.time,
        r,
        test.statistic,
        test.p_value,
        severity=severity,
        variables=[series.time] if series.time else [],
        robust=None if severity == "note" else advised,
    )
    if case.goal != "predict" and (shared := _shared_trend(case, columns, series, found, trending)):
        return shared
    clear = test.p_value < alarm and r * np.sqrt(model.n) > _CLEAR
    return found if clear and model.spec.errors != HAC else None


def _shared_trend(
    case: Case, columns: Columns, series: Series, serial: Autocorrelation, trending: Array
) -> SharedTrend | None:
    """An effect that goes beside a trend or, if the residuals persist, in differences."""
    model, limits, design = serial.advised, case.limits, case.design
    is_time = trending[:-1] > 0.9999
    asked = _asked_about(case)
    asked = asked[(case.coefficients["p_value"][asked] < limits.alpha) & ~is_time[asked]]
    detrended = changes = None
    lost = np.zeros(0, int)
    drifting = asked[trending[asked] > _TRENDING]
    if len(drifting) and trending[-1] > _TRENDING and not is_time.any():
        times = trends.times_of(columns, series)
        beside = trends.with_trend(case.model, columns, times)
        detrended = infer(_under(beside, serial.options)).coefficients
        if infer(beside).coefficients["p_value"][-1] < limits.alarm:
            lost = _undone(case, drifting, detrended)
    by_trend = bool(len(lost))
    if by_trend or (serial.autocorrelation > PERSISTENT and len(asked)):
        changes = trends.in_differences(model, series)
    if changes is not None and not by_trend:
        lost = _undone(case, asked, changes)
    if not len(lost):
        return None
    column = int(lost[np.argmin(case.coefficients["p_value"][lost])])
    rising = [term for term, at in enumerate(design.firsts) if trending[at] > _TRENDING]
    return SharedTrend(
        Cost(column, _row(case.coefficients, column), _row(infer(model).coefficients, column)),
        model,
        serial.options,
        serial.time,
        serial.autocorrelation,
        serial.statistic,
        serial.p_value,
        _row(detrended, column) if detrended else None,
        _row(changes, column) if changes else None,
        by_trend,
        bool(series.time and not columns.is_text(series.time)),
        severity="serious",
        variables=design.variables_of(sorted({design.columns[at].term for at in lost})),
        explains=design.variables_of(rising),
        robust=model,
    )


def _undone(case: Case, columns: Array, other: Estimates) -> Array:
    """Those that change sign in another fit, or halve there and are not significant."""
    share = other["estimate"][columns] / case.coefficients["estimate"][columns]
    unsure = other["p_value"][columns] >= case.limits.alpha
    return columns[(share < 0) | ((share < 0.5) & unsure)]


def _few_clusters(case: Case) -> FewClusters | None:
    """Clustered errors that rest on too few clusters to go without a correction."""
    model = case.model
    if model.spec.uncertainty is not Uncertainty.CLUSTERS or why_uncorrectable(model):
        return None
    thin = thin_columns(model)
    asked = _asked_about(case)
    if unit_count(model) >= FEW_CLUSTERS:
        asked = asked[np.isin(asked, [*thin])]
    if not len(asked):
        return None
    options = {"errors": "HC2"}
    advised = _under(model, options)
    cost = _cost(case, advised, asked)
    if (severity := _severity(case, cost)) == "note":
        return None
    if not cost.is_lost(case.limits.alpha):
        severity = "caution" if cost.column in thin else "note"
    variables = case.design.variables_of([case.design.columns[cost.column].term])
    effective = thin.get(cost.column)
    return FewClusters(cost, advised, options, effective, severity=severity, variables=variables)


def _clustered(model: Model, ways: list[str]) -> tuple[Model, dict[str, Any]]:
    """The model with clustered errors, corrected if the clusters are few, and their options."""
    cluster = ways[0] if len(ways) == 1 else ways
    options: dict[str, Any] = dict.fromkeys(["errors", "lags", "firth", "profile"])
    options["cluster"] = cluster
    advised = _under(model, options)
    few = unit_count(advised) < FEW_CLUSTERS
    if few and not (model.survey or why_uncorrectable(advised)):
        options["errors"] = "HC2"
        advised = _under(advised, options)
    return advised, options


def _under(model: Model, options: Mapping[str, Any]) -> Model:
    """The same estimates with other errors. It is refitted only if rows lack an id or a time."""
    model = model.unpenalized or model
    given: Any = options
    lags = model.spec.lags if options["errors"] == HAC else None
    spec = replace(model.spec, errors=None, lags=None, profile=False).updated(
        given | {"lags": lags}
    )
    if spec.is_survey or any(_has_gaps(model, name) for name in spec.roles):
        return with_spec(model, spec)
    source = model.source
    clusters, periods = find_ways(spec, source), find_periods(spec, source)
    return replace(model, spec=spec, clusters=clusters, periods=periods)


def _has_gaps(model: Model, name: str) -> bool:
    return name not in model.spec.roles and bool(gaps(model.source.whole[name]).any())


def _asked_about(case: Case) -> Array:
    """The exposure's columns or, without one, those of every term that is no set of effects."""
    design = case.design
    terms = case.exposure or [at for at, df in enumerate(design.df) if df <= _MOST_LEVELS]
    columns = design.columns_of(sorted(terms or range(len(design.spans))))
    return columns[np.isfinite(case.coefficients["ci_low"][columns])]


def _cost(case: Case, advised: Model, among: Array | None = None) -> Cost:
    """Of the coefficient that loses most: its significance, or else its precision."""
    before, after = case.coefficients, infer(advised).coefficients
    columns = _asked_about(case) if among is None else among
    costs = [Cost(at, _row(before, at), _row(after, at)) for at in columns.tolist()]

    def size(cost: Cost) -> tuple[int, float]:
        return -SEVERITIES.index(_severity(case, cost)), np.nan_to_num(cost.widening)

    return max(costs, key=size)


def _severity(case: Case, cost: Cost, at_least: bool = False) -> str:
    """With `at_least`, it is no mere note."""
    widening, alpha = cost.widening, case.limits.alpha
    lost = cost.is_lost(alpha)
    if np.isnan(widening):
        return "serious" if lost and case.exposure else "caution"
    # Among many coefficients, some p-value crosses the line by a hair.
    decisive = lost and widening >= (_WIDER if case.exposure else _MUCH_WIDER)
    if case.goal != "predict" and (decisive or widening >= _TWICE):
        return "serious"
    gained = cost.after["p_value"] < alpha <= cost.before["p_value"]
    costly = widening >= _WIDER or (gained and widening <= 1 / _WIDER)
    return "caution" if costly or at_least else "note"


def _row(table: Estimates, at: int) -> dict[str, float]:
    return {key: float(values[at]) for key, values in table.items()}
