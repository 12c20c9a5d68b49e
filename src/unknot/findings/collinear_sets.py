"""Every set of terms that is collinear, by a formula among them or only approximately."""

from dataclasses import dataclass

from unknot.findings.case import Case
from unknot.findings.catalogue import DEPENDENCY, IDENTITY
from unknot.findings.ranking import findings_of
from unknot.findings.rules.overlap.groups import find_groups
from unknot.models.samples import numeric_predictors
from unknot.output.finding import Finding

MOST_SEARCHED = 100
"""Numeric predictors among which products are looked for. The search is cubic in their number."""


@dataclass(frozen=True, eq=False)
class CollinearSet:
    terms: list[int]
    formula: Finding | None = None
    """The sum, product or ratio that ties them, if it is more than overlap."""


def find_collinear_sets(case: Case) -> list[CollinearSet]:
    """Those that hold an exposure come first. With too few rows, none can be told."""
    if case.saturated:
        return []
    rules = [DEPENDENCY] if too_wide_to_search(case) else [DEPENDENCY, IDENTITY]
    sets = [CollinearSet(_members(case, each), each) for each in findings_of(case, *rules)]
    explained = [each.formula.variables for each in sets if each.formula]
    sets += [CollinearSet(group.terms) for group in find_groups(case.as_judged(), explained)]
    return sorted(sets, key=lambda each: case.exposure.isdisjoint(each.terms))


def too_wide_to_search(case: Case) -> bool:
    return len(numeric_predictors(case.model)) > MOST_SEARCHED


def _members(case: Case, formula: Finding) -> list[int]:
    """Powers and interactions follow their variables, unless they are what is tied."""
    terms = case.design.terms_with(formula.variables)
    plain = [term for term in terms if term not in case.design.hierarchy.lower]
    return plain if len(plain) > 1 else terms
