"""Every set of terms that is collinear, by a formula among them or only approximately."""

from dataclasses import dataclass

from unknot.findings.case import Case
from unknot.findings.catalogue import CODING, DEPENDENCY, IDENTITY, OVERLAP
from unknot.findings.ranking import findings_of
from unknot.models.samples import numeric_predictors
from unknot.output.finding import Finding

MOST_SEARCHED = 100
"""Numeric predictors among which products are looked for. The search is cubic in their number."""


@dataclass(frozen=True, eq=False)
class CollinearSet:
    terms: list[int]
    formula: Finding | None = None
    """The sum, product or ratio that ties them, if there is one."""


def find_collinear_sets(case: Case) -> list[CollinearSet]:
    """Those that hold an exposure come first. With too few rows, none can be told."""
    if case.saturated:
        return []
    rules = [DEPENDENCY] if too_wide_to_search(case) else [DEPENDENCY, IDENTITY]
    places = {name: at for at, name in enumerate(case.design.names)}
    sets = []
    for each in findings_of(case, *rules, CODING, OVERLAP):
        if each.code == "overlap":
            groups = [each.evidence["terms"], *each.evidence.get("other_groups", ())]
            sets += [CollinearSet([places[name] for name in group]) for group in groups]
        elif each.code != "coding":
            sets.append(CollinearSet(_members(case, each), each))
    return sorted(sets, key=lambda each: case.exposure.isdisjoint(each.terms))


def too_wide_to_search(case: Case) -> bool:
    return len(numeric_predictors(case.model)) > MOST_SEARCHED


def _members(case: Case, formula: Finding) -> list[int]:
    """Powers and interactions follow their variables, unless they are what is tied."""
    terms = case.design.terms_with(formula.variables)
    plain = [term for term in terms if term not in case.design.hierarchy.lower]
    return plain if len(plain) > 1 else terms
