"""What is left to decide about a group, which depends on the goal and on its members' roles."""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from unknot.findings.case import Case
from unknot.findings.rules.overlap.groups import Group
from unknot.findings.rules.overlap.roles import compared


class Situation(Enum):
    PREDICTION = auto()
    EXPOSURE_UNAFFECTED = auto()
    SEVERAL_EXPOSURES = auto()
    FIXED_EFFECTS = auto()
    ALL_PROTECTED = auto()
    EXPOSURE_AFFECTED = auto()
    ROLES_UNKNOWN = auto()


@dataclass(frozen=True)
class Decision:
    situation: Situation
    terms: list[int] = field(default_factory=list)
    """Those that could be left out or, where none can, those that the advice is about."""
    vif: float = np.nan
    """The largest among exposures that are not affected."""
    exposure: int | None = None
    ci_ratio: float = np.nan
    """The width of the exposure's interval, over its width without the terms."""
    estimates: tuple[float, float] | None = None
    """The exposure's slope, with the terms and without."""


def decision(case: Case, group: Group) -> Decision:
    if case.goal == "predict":
        return Decision(Situation.PREDICTION)
    asked = [term for term in group.terms if term in case.exposure]
    if case.exposure and not asked:
        exposure = sorted(case.exposure)
        vif = np.fmax.reduce(case.inflation.worst[exposure])
        return Decision(Situation.EXPOSURE_UNAFFECTED, exposure, vif)
    members = compared(case, group.terms)
    if not case.exposure.isdisjoint(members):
        return Decision(Situation.SEVERAL_EXPOSURES)
    anchors = asked or [term for term in group.terms if term in case.keep]
    partners = case.explainers(anchors[0]) if anchors else []
    spare = [term for term in partners if term in members] or members[:1]
    if not spare:
        factors = [term for term in group.terms if term not in case.exposure | case.keep]
        return Decision(Situation.FIXED_EFFECTS if factors else Situation.ALL_PROTECTED, factors)
    if asked:
        return _about_exposure(case, asked[0], spare)
    return Decision(Situation.ROLES_UNKNOWN, spare)


def _about_exposure(case: Case, term: int, spare: list[int]) -> Decision:
    ratio, estimates = np.nan, None
    if case.design.outcome and case.has_estimates and case.has_contrasts(term):
        ratio = case.widening(term, spare)
        if case.is_slope(term):
            estimates = case.estimate(term), case.estimate(term, dropping=spare)
    affected = Situation.EXPOSURE_AFFECTED
    return Decision(affected, spare, exposure=term, ci_ratio=ratio, estimates=estimates)
