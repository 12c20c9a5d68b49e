"""Too few rows to predict well without shrinkage."""

from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.rules.overfitting import NoSignal, Overfitting
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding
from unknot.output.words import counted, number, p_is, percent
from unknot.remedy.overfitting import excess_partial_deviance, slope_count, why_no_shrinkage

FEWER_TERMS = "Fewer terms, chosen from what is known of the subject, may predict better."


def word_overfitting(case: Case, found: Overfitting | NoSignal) -> Finding:
    model = case.model
    if isinstance(found, NoSignal):
        headline = f"The predictors together are not significant ({p_is(found.p_value)})."
        advice = Advice("The model may predict new rows no better than one with no predictor.")
        evidence = {"kind": "no_signal", "p_value": found.p_value}
        return finding("too_few_rows", found, headline, [], advice, evidence)
    remedies = action(model, "remedies", options=question(case, case.design.formula))
    advice = Advice("Shrinkage can win some of that back.", remedies, "To compare the methods:")
    if why_no_shrinkage(model):
        advice = Advice(FEWER_TERMS)
    figures = {"count": model.n, "unit": "rows", "coefficients": slope_count(model)}
    figures |= {"kind": "overfitting", "excess_error": found.excess_error}
    return finding(
        "too_few_rows", found, overfitting_cost(case, found.excess_error), [], advice, figures
    )


def overfitting_cost(case: Case, excess: float) -> str:
    model = case.model
    if not (model.converged or case.saturated):
        return "The unpenalized fit has no finite solution."
    columns = len(case.design.fitted) - case.design.formula.intercept
    slopes = counted(columns if case.saturated else slope_count(model), "coefficient")
    harm = "is unreliable"
    if excess < float("inf"):
        harm = f"is likely to add {percent(excess)} or more to the prediction error"
        if model.censored:  # A partial deviance is mostly a constant, of which a share says little.
            added = number(excess_partial_deviance(model), 1)
            harm = f"adds about {added} to the {model.family.measure.error_name} in new rows"
    sample = counted(round(model.sample_size), "event" if model.censored else "row")
    return f"Estimating {slopes} from {sample} {harm}."
