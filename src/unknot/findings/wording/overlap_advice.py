"""What to do about a group of collinear terms. No figure can say what role a variable has."""

import numpy as np

from unknot.collinearity.trends import is_trend
from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.places import Effect
from unknot.findings.reversals import looks_reversed
from unknot.findings.rules.overlap.choices import ExposureCost
from unknot.findings.rules.overlap.cost import Cost, is_partly_separated
from unknot.findings.rules.overlap.groups import PARTNER_VIF
from unknot.findings.rules.overlap.pairwise import Correlations
from unknot.findings.rules.overlap.roles import several_exposures
from unknot.findings.rules.overlap.rule import Overlap
from unknot.findings.wording.advice import Advice
from unknot.findings.wording.overfitting import FEWER_TERMS, overfitting_cost
from unknot.models.model import Need
from unknot.output.words import effects, exact_percent, factor, listed, number
from unknot.remedy.overfitting import (
    NEGLIGIBLE,
    calls_for_shrinkage,
    excess_error,
    why_no_shrinkage,
)

_NOTICEABLE = 1.05
"""A smaller ratio would be printed as 1.0, or less."""
_ONE_TWICE = 0.9995
_ALMOST_ONE = 0.98
"""Our choice: a correlation at which two predictors are as good as the same."""
_THE_SAME = 0.99
_ROLES = "Collinearity alone cannot tell these roles apart."
_STAYS = "It needs no remedy."


def advise(case: Case, found: Overlap) -> Advice:
    terms = list(found.vifs)
    if len(found.variables) == 1:
        return Advice(f"They describe one curve in {found.variables[0]}, so read them together.")
    if case.goal == "predict":
        return _to_predict(case)
    if case.exposure and found.lead not in case.exposure:
        return Advice(_exposure_unaffected(case))
    if case.design.outcome and not case.has_estimates:
        return Advice("What this costs cannot be judged until the model has sound estimates.")
    if found.lag:
        return Advice("Keep the lags, and report their cumulative effect rather than each one.")
    times = [at for at in terms if at not in case.exposure and is_trend(case.model, at)]
    keep = f"Keep {case.names(times)}, or the trend is credited to the rest. " if times else ""
    if found.exposure:
        return _compare(case, keep + _about_exposure(case, found.exposure))
    if several_exposures(case, terms):
        return Advice(
            "Report the exposures jointly. An estimate without the others includes their effects."
        )
    if twins := _twins(case, found):
        return _compare(case, twins)
    if found.cost <= Cost.POWER and (
        found.reversals or (case.has_estimates and any(looks_reversed(case, at) for at in terms))
    ):
        return Advice(f"{keep}Report each effect as adjusted, and say what it holds fixed.")
    if found.cost is Cost.NONE:
        return Advice(f"It widens their intervals, but adds no bias. {keep.strip() or _STAYS}")
    if found.cost is Cost.POWER:
        return Advice(f"The collinearity is mild, and costs some power. {_STAYS}")
    if len(found.members) < 2 and not (found.members and case.keep & {*terms}):
        return Advice(
            f"Little variation in {case.names([found.lead])} is left once the others are held "
            "fixed, so its interval is wide. Keep the model, and say so."
        )
    one_thing = "" if times else "Only if they measure one thing, choose one or combine them. "
    return _compare(
        case,
        "Keep them and report them jointly: collinearity widens intervals, but adds no bias. "
        f"{one_thing}"
        "Dropping one changes what the others mean.",
    )


def _twins(case: Case, found: Overlap) -> str | None:
    if found.trend or not isinstance(found.pairwise, Correlations):
        return None
    pair, r = next(iter(found.pairwise.closest.items()))
    if abs(r) < _THE_SAME or not all(case.can_drop([term]) for term in pair):
        return None
    return (
        f"{case.names(pair)} are almost one variable. If they are one quantity twice, keep one. If "
        "not, keep both and report them jointly."
    )


def _compare(case: Case, suggestion: str, lead_in: str = "To compare the choices:") -> Advice:
    needs = [Need.SUBMODELS, Need.OBSERVED] if case.goal == "predict" else [Need.SUBMODELS]
    if not case.model.has(*needs):
        return Advice(suggestion)
    remedies = action(case.model, "remedies", options=question(case, case.design.formula))
    return Advice(suggestion, remedies, lead_in)


def _to_predict(case: Case) -> Advice:
    model, pattern = case.model, "while new data keep the same correlations"
    excess = excess_error(model) if model.has(Need.OUTCOME) else np.nan
    if is_partly_separated(case):
        return Advice("What this costs predictions cannot be judged until the separation is ended.")
    if model.has(Need.OUTCOME) and why_no_shrinkage(model):
        if calls_for_shrinkage(model):
            return Advice(f"{overfitting_cost(case, excess)} {FEWER_TERMS}")
        return Advice(f"Collinearity in itself does not harm predictions, {pattern}. {_STAYS}")
    if calls_for_shrinkage(model):
        return _compare(
            case,
            f"{overfitting_cost(case, excess)} With collinear predictors, "
            "shrinkage (ridge, the lasso or components) usually predicts better.",
            "To compare them by cross-validation:",
        )
    if excess <= NEGLIGIBLE:
        suggestion = f"With so many rows this costs predictions little, {pattern}. {_STAYS}"
        return _compare(case, suggestion, "To confirm that:")
    if calls_for_shrinkage(model, NEGLIGIBLE):
        return _compare(case, overfitting_cost(case, excess), "To see whether shrinkage helps:")
    return _compare(case, f"Collinearity in itself does not harm predictions, {pattern}. {_STAYS}")


def _exposure_unaffected(case: Case) -> str:
    exposure = sorted(case.exposure)
    main = [term for term in exposure if term not in case.design.hierarchy.lower]
    name = case.names(main or exposure)
    said = f"Their collinearity with each other does not affect the estimate for {name}"
    vif = np.fmax.reduce(case.inflation.worst[exposure])
    if vif < PARTNER_VIF:
        return f"{said} (VIF {number(vif)})."
    return f"{said}, though adjusting for them may."


def _about_exposure(case: Case, cost: ExposureCost) -> str:
    """The choice under each role that the covariates may have."""
    name = case.design.labels[cost.term]
    names = listed((case.design.labels[at] for at in cost.covariates), most=5)
    copy = "choose one or combine them"
    wider = ""
    if cost.ci_ratio >= _NOTICEABLE:
        wider = f"{'' if cost.choice else 'up to '}{factor(cost.ci_ratio)} wider"
    width = wider and f"the interval for {name} is {wider}"
    if len(cost.covariates) > 1:
        price = f"With {names}, {width}." if width else f"The choice is about {names}."
        return (
            f"{price} Keep any that is a confounder. Leave one out only if it is a mediator and "
            f"the total effect is wanted, or if it is computed from {name} or measures the same "
            f"thing. {_ROLES}"
        )
    kept, dropped = width and f": {width}", ""
    if cost.choice:
        kept = f": the {case.effect_name} is {with_interval(case, cost.choice.adjusted)}"
        kept += wider and f", its interval {wider} than without"
        dropped = f": {with_interval(case, cost.choice.without)}"
    closeness = abs(case.attribution.closeness(cost.term, cost.covariates[0]))
    if closeness >= _ONE_TWICE and cost.choice:
        return (
            f"If {names} is {name} again, perhaps in other units, leave it out{dropped}. If not, "
            "these data cannot tell their effects apart."
        )
    if closeness >= _ALMOST_ONE and cost.choice:
        return (
            f"In these data {names} and {name} are almost one variable. If {names} is a "
            f"confounder, keep it{kept}. If not, leave it out{dropped}."
        )
    return (
        f"If {names} is a confounder, keep it{kept}. If {name} acts through it, drop it for the "
        f"total effect{dropped}. If it is a second measure of {name}, {copy}. {_ROLES}"
    )


def with_interval(case: Case, slope: Effect) -> str:
    estimate, low, high = effects([case.effect(each) for each in slope[:3]])
    return f"{estimate} ({exact_percent(case.model.spec.level)} CI {low} to {high})"
