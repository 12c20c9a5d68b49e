"""Which members of a collinear group are compared, and which stay in every model to adjust for."""

from collections.abc import Sequence

from unknot.collinearity.trends import is_trend
from unknot.findings.case import Case

_FIXED_EFFECTS = 8
"""Our choice: the columns from which a factor is taken for a set of fixed effects."""


def compared(case: Case, terms: Sequence[int]) -> list[int]:
    """The members that a figure may test jointly, raise together or leave out.

    Of a group with several exposures, those are the exposures, and its other members are their
    covariates. Otherwise they are the members that are neither protected nor fixed effects.
    Beside a number, any factor of several columns may be a set of fixed effects. Time stays
    beside an exposure, which would otherwise be credited with the trend.
    """
    design = case.design
    if several_exposures(case, terms):
        held = {*case.keep, *case.model.base.intercept_terms}
        held |= {term for term in terms if term not in case.exposure}
    else:
        held = {*case.protected, *(term for term in terms if is_fixed_effects(case, term))}
        if not case.dummies[list(terms)].all():
            held |= {term for term in terms if case.dummies[term] > 1}
        if not case.exposure.isdisjoint(terms):
            held |= {term for term in terms if is_trend(case.model, term)}
    return [term for term in terms if held.isdisjoint(design.hierarchy.with_higher([term]))]


def several_exposures(case: Case, terms: Sequence[int]) -> bool:
    """An exposure's own powers and interactions do not count."""
    lower = case.design.hierarchy.lower
    return sum(term in case.exposure and term not in lower for term in terms) > 1


def is_fixed_effects(case: Case, term: int) -> bool:
    return bool(case.dummies[term] >= _FIXED_EFFECTS)
