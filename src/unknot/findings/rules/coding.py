"""Large VIFs that only the coding of powers, products or levels has made. They make one note."""

from dataclasses import dataclass

import numpy as np

from unknot.collinearity.dummies import contrast_vifs, dummy_sets
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.shifts import touches_exposure
from unknot.formula.syntax import Node


@dataclass(frozen=True)
class Coding(Evidence):
    essential_vifs: dict[int, float]
    """By term. A hand-made dummy has that of the factor that it helps to code."""
    stored: dict[int, Node]
    """What each stored power or product holds, if any of them is to blame."""
    dummy_sets: list[list[int]]
    """Hand-made dummies that are collinear only with each other."""


def find(case: Case, earlier: Earlier) -> list[Coding]:
    design, vif = case.design, case.inflation.vif
    if not (design.centring.constant and (vif >= case.limits.vif).any()):
        return []
    terms, stored = _inflated_by_relatives(case), _stored(case)
    if stored.keys().isdisjoint(design.hierarchy.with_higher(terms)):
        stored = {}
    if not stored and vif[terms].max(initial=0) < case.limits.serious_vif:
        terms = []
    if not (stored or touches_exposure(case, terms)):  # The table shows their VIFs after centring.
        terms = []
    essential = {term: float(case.inflation.essential[term]) for term in terms}
    sets = []
    for members in dummy_sets(case.model.base):
        if (together := _as_one_factor(case, members)) is not None:
            essential |= dict.fromkeys(members, together)
            sets.append(members)
    if not essential:
        return []
    variables = design.variables_of(sorted({*essential, *stored}))
    dummies = design.variables_of(term for members in sets for term in members)
    return [Coding(essential, stored, sets, severity="note", variables=variables, explains=dummies)]


def _inflated_by_relatives(case: Case) -> list[int]:
    hierarchy, vif, essential = case.design.hierarchy, case.inflation.vif, case.inflation.essential
    large = np.isfinite(vif) & (vif >= case.limits.vif) & (essential < case.limits.vif)
    terms = np.flatnonzero(large & (vif >= case.limits.vif_change * essential)).tolist()
    # A family that is caught in an exact dependency has that finding.
    aliased = np.flatnonzero(np.isinf(vif)).tolist()
    lower = [each for term in aliased for each in hierarchy.lower.get(term, ())]
    caught = hierarchy.with_higher([*aliased, *lower])
    return [at for at in terms if {*hierarchy.with_higher([at])}.isdisjoint(caught)]


def _stored(case: Case) -> dict[int, Node]:
    formula = case.design.formula
    holds = {(column,): product for column, product in formula.stored}
    return {at: holds[term.parts] for at, term in enumerate(formula.terms) if term.parts in holds}


def _as_one_factor(case: Case, dummies: list[int]) -> float | None:
    """Their VIF as a factor, if only the choice of reference group makes their own VIFs large."""
    vif, limits = case.inflation.vif[dummies].max(), case.limits
    if not (case.design.hierarchy.related.isdisjoint(dummies) and limits.vif <= vif < np.inf):
        return None
    vifs = contrast_vifs(case.model.geometry, dummies)
    harmless = vifs.max() < min(limits.vif, vif / limits.vif_change)
    return float(np.exp(np.log(vifs).mean())) if harmless else None
