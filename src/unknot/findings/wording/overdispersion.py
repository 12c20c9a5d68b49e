"""Overdispersion, and what the other findings do about it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unknot.findings.actions import action, robust_fit
from unknot.findings.case import Case
from unknot.findings.forms import Form, shift_under
from unknot.findings.rules.excess_zeros import hides_zeros
from unknot.findings.rules.overdispersion import Overdispersion
from unknot.findings.tables import is_table
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.excess_zeros import fit_of
from unknot.inference.statistics import fit_measures, theta_facts
from unknot.models.model import Model, Need
from unknot.output.finding import Finding
from unknot.output.words import effects, factor, fixed, listed, number, p_is, percent

_MANY_ZEROS = 0.03
"""A share of the rows."""


def word_overdispersion(case: Case, found: Overdispersion) -> Finding:
    model, quasi, size = case.model, case.judged.family, found.dispersion
    distribution = "binomial" if model.family.two_valued else model.family.title
    headline = (
        f"{case.outcome} is overdispersed: its variance is {number(size, 2)} times that of a "
        f"{distribution} count."
    )
    unpenalized = ", without Firth's penalty" if model.unpenalized else ""
    lost = listed((case.design.columns[at].label for at in found.lost), most=4)
    cost = f"So intervals should be {factor(size**0.5)} wider, and p-values are too small."
    if found.sandwich:
        cost = (
            f"Some rows vary more than others, so widening the intervals {factor(size**0.5)} "
            f"({quasi.title}) is not enough: robust errors make them {factor(found.sandwich)} "
            "wider."
        )
    elif lost:
        cost += f" With that, {lost} {'are' if found.lost[1:] else 'is'} no longer significant."
    details = [cost]
    if is_table(case):
        details.append(
            "There is one row for each combination of the factors, so this cannot be told from "
            "interactions that the model lacks. In a contingency table those are the result, so "
            "add them. The remedy below is only for those that are noise, as with blocks."
        )
    elif found.source:
        row, left = found.source
        details.append(f"Check row {row:,} first: without it, the dispersion is {number(left, 2)}.")
    if not found.is_first:
        details.append(f"The other findings are judged with {quasi.title} errors{unpenalized}.")
    if found.trial and found.trial.whole:
        details += _under_theta(case, found, found.trial.model)
    figures = {"kind": "overdispersion", "dispersion": size, "p_value": found.p_value}
    figures |= {"widening": size**0.5, "lost": [case.design.columns[at].name for at in found.lost]}
    return finding("assumption", found, headline, details, _advice(case, found), figures)


def _under_theta(case: Case, found: Overdispersion, fit: Model) -> Iterator[str]:
    said = f"A negative binomial model has theta {number(theta_facts(fit)['theta'])}"
    ours, theirs = (fit_measures(each)["aic"] for each in (case.model, fit))
    if np.isfinite(ours - theirs) and not case.model.unpenalized:
        said += f" and AIC {fixed(theirs, 1)}, against {fixed(ours, 1)}"
    if not found.suits:
        said += f", but still leaves a dispersion of {number(fit.pearson_dispersion, 2)}"
    yield f"{said}."
    if shift := shift_under(case, Form("negative binomial", fit), case.exposure):
        (ratio,) = effects([case.effect(shift.after["estimate"])])
        tested = p_is(shift.after["p_value"])
        yield f"In it, the {case.effect_name} for {shift.contrast.label} is {ratio} ({tested})."
    if found.zeros and found.zeros.observed - found.zeros.expected >= _MANY_ZEROS:
        yield (
            f"Even it expects {percent(found.zeros.expected)} of the counts to be 0, where "
            f"{percent(found.zeros.observed)} are, so a hurdle or zero-inflated model may suit "
            "them better."
        )
    elif hides_zeros(fit):
        zeros = percent(fit.totals.zeros / fit.totals.weight)
        yield (
            f"{zeros} of the counts are 0. If those have a cause of their own, which so small a "
            "theta would hide, a hurdle model is better."
        )


def _advice(case: Case, found: Overdispersion) -> Advice:
    model, quasi = case.model, case.judged.family
    widen = f"Widen the intervals by that factor ({quasi.title})."
    if not model.has(Need.FORMULA):  # Another library's model keeps its family.
        lead_in = "To keep the model, with robust errors that allow for it:"
        return Advice(widen, robust_fit(model), lead_in)
    unpenalized = ", without Firth's penalty" if model.unpenalized else ""
    if found.sandwich:
        step = action(model, "fit", options={"errors": "HC1", "firth": None, "profile": None})
        return Advice("", step, f"To keep the model, with robust errors{unpenalized}:")
    if found.trial:
        suggestion = (
            f"Fit a negative binomial model, or set family to {quasi.name} to keep the estimates "
            "and widen their intervals by that factor."
        )
        trial, robust = found.trial, ""
        if not found.suits:
            trial = trial._replace(spec=replace(trial.spec, errors="HC1"))
            robust = ", with robust errors for the dispersion that it leaves"
        lead_in = f"For the negative binomial model{unpenalized}{robust}:"
        return Advice(suggestion, fit_of(model, trial), lead_in)
    refit = action(model, "fit", options={"family": quasi.name, "firth": None})
    return Advice(widen, refit, f"To do so{unpenalized}:")
