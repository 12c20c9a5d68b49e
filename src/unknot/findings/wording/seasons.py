"""Seasons that the model of a series lacks."""

from unknot.findings.case import Case
from unknot.findings.forms import Form
from unknot.findings.rules.seasons import Seasonality
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.refits import change_in_words, refit_figures, try_form
from unknot.output.finding import Finding
from unknot.output.words import p_is, percent


def word_seasonality(case: Case, found: Seasonality) -> Finding:
    cycle, seasonal = found.cycle, found.seasonal
    headline = f"The residuals repeat every {cycle.period} rows (seasonality)."
    details = [
        f"In the order of {found.series.time or 'the rows'}, that cycle has a partial R² of "
        f"{percent(cycle.share)} ({p_is(cycle.p_value)})."
    ]
    if found.shift:
        details.append(f"With the seasons, {change_in_words(case, found.shift)}.")
    suggestion = (
        "Add the seasons, as they confound any predictor that shares them. Leave them out only if "
        "they are themselves an effect of the predictors."
    )
    if case.goal == "predict":
        suggestion = "Add the seasons, or predictions will miss that cycle."
    advice = Advice(suggestion, try_form(case, Form("seasons", seasonal)), "To check that model:")
    figures = refit_figures(case, found.shift) | {
        "kind": "seasonality",
        "formula": seasonal.design.formula.text,
        "period": cycle.period,
        "share": cycle.share,
        "p_value": cycle.p_value,
    }
    return finding("dependent_rows", found, headline, details, advice, figures)
