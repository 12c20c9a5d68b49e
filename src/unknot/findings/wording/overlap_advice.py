"""What to do about a group of collinear terms."""

import numpy as np

from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.rules.overlap.decision import Decision, Situation
from unknot.findings.wording.advice import Advice
from unknot.models.model import Need
from unknot.output.words import effects, factor, number

_NOTICEABLE = 1.05
"""A smaller ratio would be printed as 1.0, or less."""


def advise(case: Case, decision: Decision) -> Advice:
    model, names = case.model, case.names(decision.terms)
    as_it_is = action(model, "fit" if model.has(Need.OUTCOME) else "vif")
    remedies = action(model, "remedies", options=question(case, case.design.formula))
    stays = "The model can stay as it is."
    match decision.situation:
        case Situation.PREDICTION:
            suggestion = (
                "Overlap does no harm to predictions, so long as new data keep the same pattern. "
                + stays
            )
            if model.has(Need.OUTCOME, Need.ROWS):
                lead_in = "To see if a pruned or shrunk one predicts better:"
                return Advice(suggestion, remedies, lead_in)
        case Situation.EXPOSURE_UNAFFECTED if decision.vif >= case.limits.vif:
            suggestion = (
                f"The VIF of {names} has another cause; this group blurs only the separate effects "
                "within it."
            )
        case Situation.EXPOSURE_UNAFFECTED:
            suggestion = (
                f"This leaves {names} alone (VIF {number(decision.vif)}); only the separate "
                f"effects within the group are blurred. {stays}"
            )
        case Situation.SEVERAL_EXPOSURES:
            suggestion = (
                "The exposures overlap each other, so report them jointly. The estimate of one "
                f"without the others includes their share. {stays}"
            )
        case Situation.FIXED_EFFECTS:
            suggestion = (
                f"Adjusting for {names} leaves less variation to estimate the rest from, and the "
                f"intervals allow for that. {stays}"
            )
        case Situation.ALL_PROTECTED:
            suggestion = "All are protected, so keep the model and report them jointly."
        case Situation.EXPOSURE_AFFECTED:
            return Advice(_about_exposure(case, decision), remedies, "To compare the choices:")
        case Situation.ROLES_UNKNOWN:
            return Advice(
                "The data cannot say which to keep. You can keep them all and report them jointly. "
                "If some measure the same thing, choose one; but dropping a confounder biases the "
                "rest.",
                remedies,
                f"To compare the model without {names} and the other remedies:",
            )
    return Advice(suggestion, as_it_is)


def price(case: Case, term: int, ratio: float) -> str:
    """What keeping some covariates costs an exposure, from the ratio of two fits' intervals."""
    name = case.design.labels[term]
    if np.isnan(ratio):
        return ""
    if ratio < _NOTICEABLE:
        return f": the interval for {name} is {factor(ratio)} as wide as without, so little is lost"
    at_most = "" if case.is_slope(term) else "up to "
    return f": the price is an interval for {name} that is {at_most}{factor(ratio)} wider"


def _about_exposure(case: Case, decision: Decision) -> str:
    assert decision.exposure is not None
    name = case.design.labels[decision.exposure]
    cost = price(case, decision.exposure, decision.ci_ratio)
    moved = ""
    if decision.estimates and np.isfinite(decision.estimates).all():
        moved = ", and moves from {} to {}".format(*effects(case.effect(decision.estimates)))
    together = ""
    if len(decision.terms) > 1 and (cost or moved):
        together = f" These figures are for dropping {case.names(decision.terms)} together."
    return (
        f"If {case.names(decision.terms, 'or')} is a confounder, keep it{cost}. If it measures the "
        f"same thing as {name}, drop it; the effect of {name} then includes its share{moved}."
        + together
    )
