"""Dependent rows: what shows it, what it does to one interval, and the errors that allow for it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.data.names import quoted
from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.evidence import Evidence
from unknot.findings.places import equation_at, label_at
from unknot.findings.rules.dependent_rows.costs import WIDER, Dependence
from unknot.findings.rules.dependent_rows.series import Autocorrelation, SharedTrend
from unknot.findings.rules.dependent_rows.spatial import SpatialCorrelation
from unknot.findings.rules.dependent_rows.units import (
    Duplicates,
    FewClusters,
    RepeatedUnits,
    SerialWithinUnits,
    UnnamedUnits,
)
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.spatial import word_spatial
from unknot.inference.description import unit_count
from unknot.inference.kinds import infer
from unknot.models.model import Need
from unknot.output.action import Action
from unknot.output.finding import Finding
from unknot.output.tables import Column, Interval, Table
from unknot.output.words import (
    capital,
    counted,
    factor,
    fixed,
    listed,
    number,
    p_is,
    percent,
    share,
)

Fits = Mapping[str, Mapping[str, float] | None]
"""One coefficient in other fits, each under a few words on what that is."""
_MOST_LISTED = 20
_FEW_DF = 5
_FEW_UNITS = 15


def word_dependent_rows(case: Case, found: Evidence) -> Finding:
    match found:
        case SpatialCorrelation():
            return word_spatial(case, found)
        case UnnamedUnits():
            return _unnamed_units(case, found)
        case RepeatedUnits(is_beyond_errors=True):
            return _few_outcomes(case, found)
        case RepeatedUnits():
            return _repeated_units(case, found)
        case SerialWithinUnits():
            return _serial_within(case, found)
        case SharedTrend():
            return _shared_trend(case, found)
        case Autocorrelation():
            return _autocorrelation(case, found)
        case Duplicates():
            return _duplicates(case, found)
    assert isinstance(found, FewClusters)
    return _few_clusters(case, found)


def _few_outcomes(case: Case, found: RepeatedUnits) -> Finding:
    name = listed(found.variables)
    headline = f"The outcome, {case.outcome}, is constant within each {name}."
    shown = (
        f"So the {case.model.n:,} rows hold only {found.units} independent outcomes, which are "
        "too few for clustered errors."
    )
    advice = Advice(
        f"To explain the outcome, use one row for each {name}. To classify rows, the fit may "
        f"serve, but test it on a {name} that it has not seen."
    )
    figures = {"kind": "constant_outcome", "units": found.units}
    return finding("dependent_rows", found, headline, [shown], advice, figures)


def _repeated_units(case: Case, found: RepeatedUnits) -> Finding:
    model, name = case.model, listed(found.variables)
    icc, p_value, _ = found.unit.agreement
    headline = (
        f"Rows with the same {name} {'are not' if found.unit.sure else 'may not be'} independent."
    )
    residuals = "martingale residuals" if model.censored else "residuals"
    if found.category:
        residuals = f"the residuals for {found.category}"
    shared = f"{residuals} have an intraclass correlation of {share(icc)} ({p_is(p_value)})"
    if found.unit.beyond_curve:
        shared += ", beyond any curve in a predictor"
    if found.one_outcome:
        shared = f"the outcome, {case.outcome}, is constant"
    elif found.recurrences:  # An event ends an interval, which makes a correlation misleading.
        shared = f"the event can recur, as it does in {found.recurrences:,} of them"
    elif not found.unit.sure:
        shared = f"{case.names(sorted(case.exposure))} is fixed"
    shown = (
        f"The {found.advised.n:,} rows come from {found.units:,} values of {name}, within "
        f"which {shared}."
    )
    if found.variables[1:]:
        outer, inner = found.variables
        shown = shown.replace("values of", "combinations of", 1)
        shown += f" The values of {inner} are used again in each {outer}."
    if model.clusters:
        shown += f" Clustering by {model.spec.clustered_by} does not allow for that."
    suggestion = f"Cluster the errors by {found.advised.spec.clustered_by}"
    if case.goal == "predict":
        suggestion += ", which also keeps each in one fold of cross-validation"
    advice = Advice(f"{suggestion}{_corrected(found)}.", _again(case, found))
    narrows = found.costs[0].widening < 1
    if found.units < _FEW_UNITS and (narrows or not found.options["errors"]):
        safer = (
            f"With only {found.units} clusters such errors can be too small. Safer are a mixed "
            f"model (Unknot fits none) or, for effects that vary within {name}, fixed effects."
        )
        advice = Advice(safer) if narrows else Advice(safer, advice.action, "For clustered errors:")
    figures = {"kind": "repeated_units", "units": found.units, "icc": icc, "p_value": p_value}
    details, others = [shown, _price(case, found)], {}
    if within := found.within:
        details.append(
            f"Clustering leaves the estimates as they are. To compare rows only within each "
            f"{name}, add fixed effects too: {within.formula}."
        )
        pooled, estimate = found.costs[0].after, within.estimates["estimate"]
        if not pooled["ci_low"] <= estimate <= pooled["ci_high"]:
            details[-1] += (
                f" That gives another answer, so lasting differences by {name} may confound this "
                "one."
            )
        others["with fixed effects"] = within.estimates
        figures["with_fixed_effects"] = _reported(case, within.estimates)
    return _finding(case, found, headline, details, "clustered", advice, figures, others)


def _unnamed_units(case: Case, found: UnnamedUnits) -> Finding:
    (time,), (icc, p_value, _) = found.variables, found.agreement
    headline = "The rows look like a panel with no id, and are not independent."
    shown = (
        f"{time} runs through its values {found.units:,} times, as it would once for each unit. "
        f"Within those runs, residuals have an intraclass correlation of {share(icc)} "
        f"({p_is(p_value)}), so intervals can be too narrow."
    )
    advice = Advice("Add a column that numbers the units, and cluster the errors by it.")
    figures = {"kind": "unnamed_units", "units": found.units, "icc": icc, "p_value": p_value}
    return finding("dependent_rows", found, headline, [shown], advice, figures)


def _serial_within(case: Case, found: SerialWithinUnits) -> Finding:
    name, time, r, p_value = found.panel
    headline = f"Residuals are autocorrelated within {name}."
    shown = (
        f"From one {time} to the next they correlate at {share(r)} ({p_is(p_value)}), which the "
        f"fixed effects of {name} do not allow for."
    )
    suggestion = f"Keep the fixed effects, and cluster the errors by {name}{_corrected(found)}."
    figures = {
        "kind": "serial_within_units",
        "time": time,
        "autocorrelation": r,
        "p_value": p_value,
    }
    advice = Advice(suggestion, _again(case, found))
    details = [shown, _price(case, found)]
    return _finding(case, found, headline, details, "clustered", advice, figures)


def _autocorrelation(case: Case, found: Autocorrelation) -> Finding:
    suggestion, lead_in = "use Newey-West (HAC) errors.", ""
    if found.persists:
        suggestion = (
            "use Newey-West (HAC) errors at the least. Residuals that last so long leave even "
            "those too small, so consider a model of the changes too."
        )
        lead_in = "For the errors:"
    elif found.costs[0].widening < WIDER:
        suggestion = "the model may lack a term, such as a lag, which other errors do not mend."
        lead_in = "For Newey-West errors:"
    advice = _in_time(found, suggestion, _again(case, found), lead_in)
    figures = _serial_figures(found) | {"kind": "autocorrelation"}
    headline = _if_in_order(found, "the residuals are autocorrelated.")
    if found.costs[0].widening < 1 and not found.robust:
        cure = "a model of the changes" if found.persists else "AR(1) errors"
        suggestion = f"treat the p-values with care, and consider {cure} or a lagged outcome."
        advice = _in_time(found, suggestion, None, "")
        unwidened = (
            f"Newey-West errors do not widen the interval for {_label(case, found)}, but they tend "
            "to be too small in a short series, or for a brief event."
        )
        details = [_serial(found), unwidened]
        return finding("dependent_rows", found, headline, details, advice, figures)
    details = [_serial(found), _price(case, found)]
    others = {"in differences": found.in_differences} if found.in_differences else None
    return _finding(case, found, headline, details, "Newey-West", advice, figures, others)


def _if_in_order(found: Autocorrelation, clause: str) -> str:
    return f"If the rows are in time order, {clause}" if found.series.assumed else capital(clause)


def _in_time(found: Autocorrelation, clause: str, step: Action | None, lead_in: str) -> Advice:
    if not found.series.assumed:
        return Advice(capital(clause), step, lead_in)
    suggestion = (
        "If the order is not that of time, neighbouring rows share something that the model "
        f"lacks, such as a place or a batch. If it is, {clause}"
    )
    return Advice(suggestion, step, lead_in)


def _serial(found: Autocorrelation) -> str:
    return (
        f"In the order of {found.series.time or 'the rows'}, the lag-1 autocorrelation is "
        f"{share(found.autocorrelation)} (Durbin-Watson "
        f"{fixed(found.test.statistic)}, {p_is(found.test.p_value)})."
    )


def _serial_figures(found: Autocorrelation) -> dict[str, Any]:
    return {
        "time": found.series.time,
        "autocorrelation": found.autocorrelation,
        "durbin_watson": found.test.statistic,
        "p_value": found.test.p_value,
        "lags": infer(found.advised).covariance.lags,
    }


def _shared_trend(case: Case, found: SharedTrend) -> Finding:
    link, time = f"the link between {_label(case, found)} and {case.outcome}", found.series.time
    if found.trend_explains:
        headline = _if_in_order(found, f"{link} may be only a common trend.")
        details = [_beside_trend(case, found)]
        suggestion = "add a column that numbers the periods to the data and to the formula."
        advice = _in_time(found, suggestion, _again(case, found), "Keep these errors with it:")
        if time and found.can_add_time:
            step = _again(case, found, case.design.formula.followed_by(f" + {quoted(time)}"))
            advice = Advice("Add the trend, and use Newey-West (HAC) errors.", step)
    else:
        headline = _if_in_order(found, f"{link} may be spurious.")
        details = [
            "Series that wander look related by chance, and here their changes from one row to "
            "the next (first differences) do not bear the effect out."
        ]
        suggestion = "model the changes, unless the series are known to be cointegrated."
        step = action(case.model, "residuals", options={"time": time})
        advice = _in_time(found, suggestion, step, "To look at the residuals:")
    if found.test.p_value < case.limits.alpha:
        details.append(_serial(found))
    others = {"with a trend": found.with_trend, "in differences": found.in_differences}
    figures = _serial_figures(found) | {
        "kind": "common_trend" if found.trend_explains else "spurious_regression",
        "with_trend": _reported(case, found.with_trend),
        "in_differences": _reported(case, found.in_differences),
    }
    return _finding(case, found, headline, details, "Newey-West", advice, figures, others)


def _beside_trend(case: Case, found: SharedTrend) -> str:
    said = "Both go with time, and beside a linear trend the effect does not hold."
    if not (changes := found.in_differences):
        return said
    agrees = changes["estimate"] * found.costs[0].before["estimate"] > 0
    if agrees and changes["p_value"] < case.limits.alpha:
        return (
            f"{said} Their changes from one row to the next are related, so there may be a "
            "short-run effect, but the fit as it stands is no evidence of one."
        )
    return f"{said} Nor does it in first differences."


def _duplicates(case: Case, found: Duplicates) -> Finding:
    copies = found.copies
    headline = (
        f"{counted(len(copies), 'row')} ({percent(len(copies) / case.model.n)}) repeat an "
        "earlier row in every column."
    )
    shown = "That is far more than would match by chance, and the model counts each as new."
    advice = Advice(
        "If they are copies, as a merge or a second import makes, remove them. If they are "
        "separate cases, keep them."
    )
    others = None
    if len(copies) <= _MOST_LISTED:
        others = f"!(row_number() %in% c({', '.join(map(str, copies))}))"
    if copies[-1] - copies[0] + 1 == len(copies):
        others = f"(row_number() < {copies[0]} | row_number() > {copies[-1]})"
    if others and case.model.has(Need.FORMULA):
        subset = f"({own}) & {others}" if (own := case.model.spec.subset) else others
        step = action(case.model, "fit", options={"subset": subset})
        advice = Advice(advice.suggestion, step, "To see the fit without them:")
    figures = {"kind": "duplicates", "copies": len(copies)}
    details = [shown, _price(case, found)]
    return _finding(case, found, headline, details, "without the copies", advice, figures)


def _few_clusters(case: Case, found: FewClusters) -> Finding:
    model, label = case.model, _label(case, found)
    clusters = f"{unit_count(model):,} clusters of {model.spec.clustered_by}"
    headline = f"With {clusters}, the clustered error for {label} is too small."
    shown = "Such errors need many clusters."
    if found.effective is not None:
        headline = f"The clustered error for {label} rests on too few clusters."
        shown = (
            f"Its information is worth {number(found.effective, 2)} of the {clusters}, as happens "
            "to a level that is found in only a few of them."
        )
    suggestion = "Use the correction for few clusters (CR2, with Satterthwaite's df)."
    figures = {"kind": "few_clusters", "effective_clusters": found.effective}
    advice = Advice(suggestion, _again(case, found))
    details = [shown, _price(case, found)]
    return _finding(case, found, headline, details, "corrected", advice, figures)


def _finding(
    case: Case,
    found: Dependence,
    headline: str,
    details: list[str],
    errors: str,
    advice: Advice,
    figures: Mapping[str, Any],
    others: Fits | None = None,
) -> Finding:
    cost, label = found.costs[0], _label(case, found)
    fits = {"as fitted": cost.before, errors: cost.after, **(others or {})}
    if case.model.spec == found.advised.spec and others:
        del fits[errors]
    figures = {
        **figures,
        "coefficient": label,
        "as_fitted": _reported(case, cost.before),
        "advised": _reported(case, cost.after),
        "widening": cost.widening,
        "options": {key: value for key, value in found.options.items() if value},
    }
    if cost.is_lost(case.limits.alpha):
        named = [*found.variables, *case.design.variables_of(sorted(case.exposure))]
        found = replace(found, variables=list(dict.fromkeys(named)))
    table = _table(case, label, fits)
    return finding("dependent_rows", found, headline, [*details, table], advice, figures)


def _price(case: Case, found: Dependence) -> str:
    cost, label, alpha = found.costs[0], _label(case, found), case.limits.alpha
    if np.isnan(cost.widening):
        unit = "cluster" if found.advised.clusters else "row"
        return f"No interval for {label} can be had, as one {unit} decides it."
    times = max(cost.widening, 1 / cost.widening)
    change = f"is {factor(times)} {'wider' if cost.widening > 1 else 'narrower'}"
    change = change if times > 1.05 else "hardly changes"
    said = f"Allowing for that, the interval for {label} {change}"
    if cost.is_lost(alpha) or (cost.is_gained(alpha) and not isinstance(found, Duplicates)):
        said += f", and the effect is then {'not ' if cost.is_lost(alpha) else ''}significant"
    advised = equation_at(found.advised, cost.place)
    whitened = advised.fit.cov_factor[[cost.place % len(case.design.columns)]]
    if (df := float(np.min(infer(advised).df_of(whitened)))) < _FEW_DF:
        said += f". It has only {number(df, 2)} degrees of freedom"
    widest = max(found.costs, key=lambda each: np.nan_to_num(each.widening))
    if cost.widening < 1 and widest.widening >= WIDER:
        other = label_at(case.model, widest.place)
        said += f". That for {other} is {factor(widest.widening)} wider"
    return f"{said}."


def _table(case: Case, label: str, fits: Fits) -> Table:
    rows = {name: _reported(case, row) or {} for name, row in fits.items() if row}
    data: dict[str, list[Any]] = {"fit": list(rows)}
    for key in ("estimate", "ci_low", "ci_high", "p_value"):
        data[key] = [row[key] for row in rows.values()]
    estimate = Column("estimate", case.effect_name, "effect")
    interval = Interval(case.model.spec.level, format="effect")
    return Table(data, [Column("fit", label, "text"), estimate, interval, "p_value"])


def _reported(case: Case, row: Mapping[str, float] | None) -> dict[str, float] | None:
    """Effects as people report them. The error stays on the link scale."""
    if row is None:
        return None
    effects = {key: float(case.effect(row[key])) for key in ("estimate", "ci_low", "ci_high")}
    return effects | {key: row[key] for key in ("std_error", "p_value")}


def _label(case: Case, found: Dependence) -> str:
    return label_at(case.model, found.costs[0].place)


def _corrected(found: Dependence) -> str:
    return ", with the correction for few clusters" if found.options["errors"] else ""


def _again(case: Case, found: Dependence, formula: str | None = None) -> Action | None:
    options = {**found.options, **question(case, case.design.formula)}
    return action(case.model, "check", formula, options)
