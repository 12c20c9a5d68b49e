"""The classic signs of collinearity in one group."""

from typing import NamedTuple

import numpy as np

from unknot.findings.case import Case
from unknot.findings.rules.overlap.groups import Group
from unknot.inference.distributions import Test, chi_squared_test

_STRONG = 0.8
"""The rule of thumb for a pairwise correlation."""


class Changes(NamedTuple):
    """The slopes whose significance changes between the crude and the adjusted effect."""

    turned_positive: list[int]
    turned_negative: list[int]
    faded: list[int]
    """These lose their significance, as those that turned do, but keep their sign."""
    emerged: list[int]


class NoStrongPair(NamedTuple):
    strongest: float


class AssociatedFactors(NamedTuple):
    terms: list[int]
    cramers_v: float
    test: Test | None
    """Pearson's test needs independent rows, so with clusters there is none."""


class OppositeSigns(NamedTuple):
    terms: list[int]
    r: float


Pattern = NoStrongPair | AssociatedFactors | OppositeSigns


def crude_against_adjusted(case: Case, group: Group) -> Changes:
    alpha = case.limits.alpha
    changes = Changes([], [], [], [])
    if not case.model.base.constant:  # Crude effects have an intercept, so they differ anyway.
        return changes
    for term in (each for each in group.terms if case.is_slope(each) and each in case.crude):
        crude, adjusted = case.crude[term].coefficients, case.estimate(term)
        if crude["p_value"][0] < alpha <= case.p_values[term]:
            turned = changes.turned_positive if adjusted > 0 else changes.turned_negative
            (turned if adjusted * crude["estimate"][0] < 0 else changes.faded).append(term)
        elif case.p_values[term] < alpha <= crude["p_value"][0]:
            changes.emerged.append(term)
    return changes


def pattern(case: Case, group: Group) -> Pattern | None:
    """What the group looks like in pairs."""
    model, design, lead = case.model, case.design, group.core[0]
    if not model.base.constant:
        return None
    others = [term for term in group.terms if term != lead]
    columns = design.columns_of(group.terms)
    strongest = np.abs(np.triu(case.attribution.cosines[np.ix_(columns, columns)], 1)).max()
    if len(others) > 1 and strongest < _STRONG and (design.df[group.terms] == 1).all():
        return NoStrongPair(strongest)
    pair = [lead, max(others, key=lambda term: abs(case.attribution.closeness(lead, term)))]
    r = case.attribution.closeness(*pair)
    parts = [design.formula.terms[term].parts for term in pair]
    if all(len(each) == 1 and each[0] in design.factors for each in parts):
        test = chi_squared_test(model.n * r**2 * design.df[pair].min(), design.df[pair].prod())
        return AssociatedFactors(pair, abs(r), test if model.spec.independent_rows else None)
    slopes = case.has_effects and r > _STRONG and all(map(case.is_slope, pair))
    if slopes and case.estimate(pair[0]) * case.estimate(pair[1]) < 0:
        return OppositeSigns(pair, r)
    return None
