"""A large VIF that only the coding of powers, products or levels has made."""

from dataclasses import dataclass

import numpy as np

from unknot.collinearity.dummies import dummy_sets, set_vif
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.formula.syntax import Node


@dataclass(frozen=True)
class Coding(Evidence):
    terms: list[int]
    vif: Array
    essential_vif: Array
    stored: dict[int, Node]
    """What each stored power or product holds, if any of them is to blame."""


@dataclass(frozen=True)
class DummySet(Evidence):
    """Hand-made dummies that are collinear only with each other."""

    terms: list[int]
    vif: Array
    essential_vif: float
    """Of the worst contrast of the factor that they code."""


def find(case: Case, earlier: Earlier) -> list[Coding | DummySet]:
    if not (case.design.centring.constant and (case.inflation.vif >= case.limits.vif).any()):
        return []
    return [*_powers(case), *_dummy_sets(case)]


def _powers(case: Case) -> list[Coding]:
    design, vif, essential = case.design, case.inflation.vif, case.inflation.essential
    large = np.isfinite(vif) & (vif >= case.limits.vif) & (essential < case.limits.vif)
    terms = np.flatnonzero(large & (vif >= case.limits.vif_change * essential)).tolist()
    # A family that is caught in an exact dependency has that finding.
    aliased = np.flatnonzero(np.isinf(vif)).tolist()
    lower = [each for term in aliased for each in design.hierarchy.lower.get(term, ())]
    caught = design.hierarchy.with_higher([*aliased, *lower])
    terms = [at for at in terms if {*design.hierarchy.with_higher([at])}.isdisjoint(caught)]
    if not terms:
        return []
    holds = dict(design.formula.stored)
    firsts = (term.parts[0] for term in design.formula.terms)
    stored = {
        at: holds[part]
        for at, part in enumerate(firsts)
        if part in holds and len(design.formula.terms[at].parts) == 1
    }
    if stored.keys().isdisjoint(design.hierarchy.with_higher(terms)):
        stored = {}
    variables = design.variables_of(sorted({*terms, *stored}))
    return [
        Coding(terms, vif[terms], essential[terms], stored, severity="note", variables=variables)
    ]


def _dummy_sets(case: Case) -> list[DummySet]:
    found = []
    for terms in dummy_sets(case.model.base):
        vif = case.inflation.vif[terms]
        plain = case.design.hierarchy.related.isdisjoint(terms)
        if plain and case.limits.vif <= vif.max() < np.inf:
            together = set_vif(case.model.geometry, terms)
            if together < min(case.limits.vif, vif.max() / case.limits.vif_change):
                names = case.design.variables_of(terms)
                found.append(
                    DummySet(terms, vif, together, severity="note", variables=names, explains=names)
                )
    return found
