"""Every set of terms that is tangled, whether by a formula among them or by overlap."""

from dataclasses import dataclass

from unknot.findings.case import Case
from unknot.findings.groups import find_groups
from unknot.findings.rules.dependency import dependency
from unknot.findings.rules.identity import identity
from unknot.findings.rules.too_few_rows import no_room
from unknot.models.samples import numeric_predictors
from unknot.output.finding import Finding

MOST_SEARCHED = 100
"""Numeric predictors among which products are looked for. The search is cubic in their number."""


@dataclass(frozen=True, eq=False)
class CollinearSet:
    terms: list[int]
    formula: Finding | None = None
    """The sum, product or ratio that ties them, if it is more than overlap."""


def find_knots(case: Case) -> list[CollinearSet]:
    """Those that hold an exposure come first. With too few rows, none can be told."""
    if no_room(case):
        return []
    formulas = dependency(case)
    if case.model.source.has_rows and not too_wide_to_search(case):
        formulas += identity(case, formulas)
    knots = [CollinearSet(_members(case, each), each) for each in formulas]
    knots += [
        CollinearSet(group.terms)
        for group in find_groups(case)
        if not any({*knot.terms}.issuperset(group.core) for knot in knots)
    ]
    return sorted(knots, key=lambda knot: case.exposure.isdisjoint(knot.terms))


def too_wide_to_search(case: Case) -> bool:
    return len(numeric_predictors(case.model)) > MOST_SEARCHED


def _members(case: Case, formula: Finding) -> list[int]:
    """Powers and interactions follow their variables, unless they are what is tied."""
    terms = case.terms_with(formula.variables)
    plain = [term for term in terms if term not in case.design.hierarchy.lower]
    return plain if len(plain) > 1 else terms
