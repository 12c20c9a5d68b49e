"""Dependent rows: what shows it, what it does to one interval, and the errors that allow for it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unknot.data.names import quoted
from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.rules.dependent_rows import (
    PERSISTENT,
    Autocorrelation,
    Dependence,
    Duplicates,
    FewClusters,
    RepeatedUnits,
    SerialWithinUnits,
    SharedTrend,
)
from unknot.findings.wording.advice import Advice, finding
from unknot.inference.description import unit_count
from unknot.inference.kinds import infer
from unknot.output.action import Action
from unknot.output.finding import Finding
from unknot.output.tables import Column, Interval, Table
from unknot.output.words import counted, factor, fixed, listed, number, p_is, percent, share

Fits = Mapping[str, Mapping[str, float] | None]
"""One coefficient in other fits, each under a few words on what that is."""


def word_dependent_rows(case: Case, found: Dependence) -> Finding:
    match found:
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


def _repeated_units(case: Case, found: RepeatedUnits) -> Finding:
    model, name = case.model, listed(found.variables)
    headline = f"Rows with the same {name} are not independent."
    shown = (
        f"The {found.advised.n:,} rows come from {found.units:,} values of {name}, within which "
        f"residuals agree (intraclass correlation {share(found.icc)}, {p_is(found.p_value)})."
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
    figures = {"kind": "repeated_units", "units": found.units, "icc": found.icc}
    figures["p_value"] = found.p_value
    return _finding(case, found, headline, [shown], "clustered", advice, figures)


def _serial_within(case: Case, found: SerialWithinUnits) -> Finding:
    name = found.variables[0]
    headline = f"Residuals are autocorrelated within {name}."
    shown = (
        f"From one {found.time} to the next they correlate at {share(found.autocorrelation)} "
        f"({p_is(found.p_value)}), which the fixed effects of {name} do not allow for."
    )
    suggestion = f"Keep the fixed effects, and cluster the errors by {name}{_corrected(found)}."
    figures = {
        "kind": "serial_within_units",
        "time": found.time,
        "autocorrelation": found.autocorrelation,
        "p_value": found.p_value,
    }
    advice = Advice(suggestion, _again(case, found))
    return _finding(case, found, headline, [shown], "clustered", advice, figures)


def _autocorrelation(case: Case, found: Autocorrelation) -> Finding:
    suggestion = "Use Newey-West (HAC) errors."
    if found.autocorrelation > PERSISTENT:
        suggestion = (
            "Residuals that last so long leave even Newey-West (HAC) errors too small, so "
            "consider a model of the changes. For those errors all the same."
        )
    advice = Advice(suggestion, _again(case, found))
    figures = _serial_figures(found) | {"kind": "autocorrelation"}
    are = "are" if found.time else "run like"
    headline = f"The rows {are} a time series, and the residuals are autocorrelated."
    return _finding(case, found, headline, [_serial(found)], "Newey-West", advice, figures)


def _serial(found: Autocorrelation) -> str:
    return (
        f"In the order of {found.time or 'the rows'}, each residual correlates at "
        f"{share(found.autocorrelation)} with the last (Durbin-Watson {fixed(found.statistic)}, "
        f"{p_is(found.p_value)})."
    )


def _serial_figures(found: Autocorrelation) -> dict[str, Any]:
    return {
        "time": found.time,
        "autocorrelation": found.autocorrelation,
        "durbin_watson": found.statistic,
        "p_value": found.p_value,
        "lags": infer(found.advised).covariance.lags,
    }


def _shared_trend(case: Case, found: SharedTrend) -> Finding:
    label, outcome = _label(case, found), case.outcome
    step = _again(case, found)
    if found.trend_explains:
        headline = f"The link between {label} and {outcome} may be only a common trend."
        shown = "Both drift over time, and beside a linear trend the effect does not hold."
        if changes := found.in_differences:
            agrees = changes["estimate"] * found.cost.before["estimate"] > 0
            holds = agrees and changes["p_value"] < case.limits.alpha
            shown += f" In first differences it {'does hold' if holds else 'does not either'}."
        suggestion = "Add the trend, and use Newey-West (HAC) errors."
        if found.can_add_time:
            assert found.time
            step = _again(case, found, case.design.formula.followed_by(f" + {quoted(found.time)}"))
        advice = Advice(suggestion, step)
        if not found.can_add_time:
            suggestion = "Add a column that numbers the periods to the data and to the formula."
            advice = Advice(suggestion, step, "Keep Newey-West (HAC) errors with it:")
    else:
        headline = f"The link between {label} and {outcome} may be spurious."
        shown = (
            "Series that wander look related by chance, and here their changes from one row to "
            "the next (first differences) do not bear the effect out."
        )
        suggestion = "Model the changes, unless the series are known to be cointegrated."
        advice = Advice(suggestion, action(case.model, "residuals"), "To look at the residuals:")
    details = [shown]
    if found.p_value < case.limits.alpha:
        details.append(_serial(found))
    others = {"with a trend": found.with_trend, "in differences": found.in_differences}
    figures = _serial_figures(found) | {
        "kind": "common_trend" if found.trend_explains else "spurious_regression",
        "with_trend": _reported(case, found.with_trend),
        "in_differences": _reported(case, found.in_differences),
    }
    return _finding(case, found, headline, details, "Newey-West", advice, figures, others)


def _duplicates(case: Case, found: Duplicates) -> Finding:
    headline = (
        f"{counted(found.copies, 'row')} ({percent(found.copies / case.model.n)}) repeat an "
        "earlier row in every column."
    )
    shown = "That is far more than would match by chance, and the model counts each as new."
    advice = Advice(
        "If they are copies, as a merge or a second import makes, remove them. If they are "
        "separate cases, the model stands."
    )
    figures = {"kind": "duplicates", "copies": found.copies}
    return _finding(case, found, headline, [shown], "without the copies", advice, figures)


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
    return _finding(case, found, headline, [shown], "corrected", advice, figures)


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
    cost, label = found.cost, _label(case, found)
    fits = {"as fitted": cost.before, errors: cost.after, **(others or {})}
    if case.model.spec == found.advised.spec and others:
        del fits[errors]
    if not others:
        details = [*details, _price(case, found)]
    figures = {
        **figures,
        "coefficient": label,
        "as_fitted": _reported(case, cost.before),
        "advised": _reported(case, cost.after),
        "widening": cost.widening,
        "options": {key: value for key, value in found.options.items() if value},
    }
    table = _table(case, label, fits)
    return finding("dependent_rows", found, headline, [*details, table], advice, figures)


def _price(case: Case, found: Dependence) -> str:
    cost, label = found.cost, _label(case, found)
    if not case.exposure and len(case.design.columns) > 2:
        label += ", the most affected,"
    if np.isnan(cost.widening):
        return f"No interval for {label} can be had, as one cluster decides it."
    if cost.widening < 1.05 and cost.widening > 1 / 1.05:
        return f"The interval for {label} hardly changes."
    way = "wider" if cost.widening > 1 else "narrower"
    times = factor(max(cost.widening, 1 / cost.widening))
    said = f"The interval for {label} should be {times} {way}"
    lost = cost.is_lost(case.limits.alpha)
    return said + (", and the effect is then not significant." if lost else ".")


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
    return case.design.columns[found.cost.column].label


def _corrected(found: Dependence) -> str:
    return ", with the correction for few clusters" if found.options["errors"] else ""


def _again(case: Case, found: Dependence, formula: str | None = None) -> Action | None:
    options = {**found.options, **question(case, case.design.formula)}
    return action(case.model, "check", formula, options)
