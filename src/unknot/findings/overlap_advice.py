"""What to do about an overlap, which depends on the goal and on the roles of its members."""

from typing import NamedTuple

import numpy as np

from unknot.findings.actions import command, question
from unknot.findings.case import Case
from unknot.findings.groups import Group
from unknot.findings.roles import compared
from unknot.output.words import effects, factor, number

_NOTICEABLE = 1.05
"""A smaller ratio would be printed as 1.0, or less."""


class Advice(NamedTuple):
    suggestion: str
    command: str
    exposure_without: dict[str, object] | None = None


def advise(case: Case, group: Group) -> Advice:
    model = case.model
    as_it_is = command(model, "fit" if case.design.outcome else "vif")
    if case.goal == "predict":
        harmless = "Overlap does no harm to predictions, so long as new data keep the same pattern."
        if case.design.outcome and model.source.has_rows:
            compare = "To see if a pruned or shrunk one predicts better:"
            return Advice(f"{harmless} The model can stay as it is. {compare}", _remedies(case))
        return Advice(f"{harmless} The model can stay as it is:", as_it_is)
    asked = [term for term in group.terms if term in case.exposure]
    if case.exposure and not asked:
        exposure = sorted(case.exposure)
        vif = number(np.fmax.reduce(case.inflation.worst[exposure]))
        return Advice(
            f"This leaves {case.names(exposure)} alone (VIF {vif}); only the separate effects "
            "within the group are blurred. The model can stay as it is:",
            as_it_is,
        )
    members = compared(case, group.terms)
    if not case.exposure.isdisjoint(members):
        return Advice(
            "The exposures overlap each other, so report them jointly. The estimate of one without "
            "the others includes their share. The model can stay as it is:",
            as_it_is,
        )
    anchors = asked or [term for term in group.terms if term in case.keep]
    partners = case.explainers(anchors[0]) if anchors else []
    spare = [term for term in partners if term in members] or members[:1]
    if not spare:
        if factors := [term for term in group.terms if term not in case.exposure | case.keep]:
            return Advice(
                f"Adjusting for {case.names(factors)} leaves less variation to estimate the rest "
                "from, and the intervals allow for that. The model can stay as it is:",
                as_it_is,
            )
        return Advice("All are protected, so keep the model and report them jointly:", as_it_is)
    if asked:
        return _about_exposure(case, asked[0], spare)
    return Advice(
        "The data cannot say which to keep. You can keep them all and report them jointly. If "
        "some measure the same thing, choose one; but dropping a confounder biases the rest. "
        f"To compare the model without {case.names(spare)} and the other remedies:",
        _remedies(case),
    )


def price(case: Case, term: int, ratio: float) -> str:
    """What keeping some covariates costs an exposure, from the ratio of two fits' intervals."""
    name = case.design.labels[term]
    if np.isnan(ratio):
        return ""
    if ratio < _NOTICEABLE:
        return f": the interval for {name} is {factor(ratio)} as wide as without, so little is lost"
    at_most = "" if case.is_slope(term) else "up to "
    return f": the price is an interval for {name} that is {at_most}{factor(ratio)} wider"


def _remedies(case: Case) -> str:
    """The comparison of remedies, asked the same question."""
    if case.model.origin and not case.model.source.has_rows:
        return ""
    return command(case.model, "remedies", options=question(case, case.design.formula))


def _about_exposure(case: Case, term: int, spare: list[int]) -> Advice:
    design = case.design
    name, cost, moved, evidence = design.labels[term], "", "", None
    refittable = design.outcome and case.has_estimates and case.has_contrasts(term)
    if refittable:
        cost = price(case, term, case.widening(term, spare))
    if refittable and case.is_slope(term):
        now, after = case.estimate(term), case.estimate(term, dropping=spare)
        evidence = {"dropped": design.variables_of(spare), "estimate": after}
        evidence["ci_ratio"] = case.widening(term, spare)
        if np.isfinite([now, after]).all():
            moved = ", and moves from {} to {}".format(*effects(case.effect([now, after])))
    return Advice(
        f"If {case.names(spare, 'or')} is a confounder, keep it{cost}. If it measures the same "
        f"thing as {name}, drop it; the effect of {name} then includes its share{moved}. "
        "To compare the choices:",
        _remedies(case),
        evidence,
    )
