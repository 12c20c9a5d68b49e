"""Autocorrelation, a common trend and spurious regression."""

from collections.abc import Iterator
from typing import Any

from unknot.data.names import quoted
from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.findings.rules.dependent_rows.costs import WIDER, is_of_curve
from unknot.findings.rules.dependent_rows.series import Autocorrelation, SharedTrend
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.dependence import (
    costliest,
    mostly_variance,
    price,
    reported,
    with_advised_errors,
    with_costs,
)
from unknot.inference.kinds import infer
from unknot.output.action import Action
from unknot.output.finding import Finding
from unknot.output.words import (
    capital,
    fixed,
    number,
    p_is,
    share,
)


def word_autocorrelation(case: Case, found: Autocorrelation) -> Finding:
    suggestion, lead_in = "use Newey-West (HAC) errors.", ""
    if found.persists:
        suggestion = (
            "use Newey-West (HAC) errors at the least. Even those are too small when residuals "
            "persist so long, so consider a model of the changes too."
        )
        lead_in = "For the errors:"
    elif found.costs[0].widening < WIDER:
        suggestion = "the model may lack a term, such as a lag, which other errors do not mend."
        lead_in = "For Newey-West errors:"
    advice = _in_time(found, suggestion, with_advised_errors(case, found), lead_in)
    figures = _serial_figures(found) | {"kind": "autocorrelation"}
    headline = _if_in_order(found, "the residuals are autocorrelated.")
    if found.costs[0].widening < 1 and not found.robust:
        cure = "a model of the changes" if found.persists else "a trend, a season or a lag"
        advice = _in_time(found, f"try {cure} before trusting the p-values.", None, "")
        label = costliest(case, found)
        why = "they can be too small in a short series, or for a brief event."
        if found.alternates:
            why = "that is to be expected of a predictor that changes so quickly."
        unwidened = f"Newey-West errors do not widen the interval for {label}, but {why}"
        details = [_serial(found), unwidened, *_in_changes(case, found)]
        return finding("dependent_rows", found, headline, details, advice, figures)
    details = [_serial(found), price(case, found)]
    if found.by_variance:
        details.append(mostly_variance(found.by_variance, "lags"))
    details += _in_changes(case, found)
    others = {"in differences": found.in_differences} if found.in_differences else None
    return with_costs(case, found, headline, details, "Newey-West", advice, figures, others)


def _in_changes(case: Case, found: Autocorrelation) -> Iterator[str]:
    changes, level = found.in_differences, found.costs[0].after
    if not changes or case.goal == "predict" or is_of_curve(case, found.costs[0].place):
        return
    pairs = (changes, level), (level, changes)
    if not any(one["ci_low"] <= other["estimate"] <= one["ci_high"] for one, other in pairs):
        yield (
            f"Changes from one row to the next give another estimate, {number(changes['estimate'])}"
            ". That is a short-run effect, free of any slow drift that the series share."
        )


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


def word_shared_trend(case: Case, found: SharedTrend) -> Finding:
    link, time = f"the link between {costliest(case, found)} and {case.outcome}", found.series.time
    if found.trend_explains:
        headline = _if_in_order(found, f"{link} may be only a common trend.")
        details = [_beside_trend(case, found)]
        suggestion = "add a column that numbers the periods to the data and to the formula."
        advice = _in_time(
            found, suggestion, with_advised_errors(case, found), "Keep these errors with it:"
        )
        if time and found.can_add_time:
            step = with_advised_errors(
                case, found, case.design.formula.followed_by(f" + {quoted(time)}")
            )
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
        "with_trend": reported(case, found.with_trend),
        "in_differences": reported(case, found.in_differences),
    }
    return with_costs(case, found, headline, details, "Newey-West", advice, figures, others)


def _beside_trend(case: Case, found: SharedTrend) -> str:
    said = "Both go with time, and the effect does not hold once a linear trend is added."
    if not (changes := found.in_differences):
        return said
    agrees = changes["estimate"] * found.costs[0].before["estimate"] > 0
    if agrees and changes["p_value"] < case.limits.alpha:
        return (
            f"{said} Their changes from one row to the next are related, so there may be a "
            "short-run effect, but the fit as it stands is no evidence of one."
        )
    return f"{said} Nor does it in first differences."
