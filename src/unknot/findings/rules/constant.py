"""Predictors that do not vary in the rows used."""

from dataclasses import dataclass

from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence


@dataclass(frozen=True)
class Constant(Evidence):
    values: dict[int, float | str]
    """For each term, its one number or level."""


def find(case: Case, earlier: Earlier) -> list[Constant]:
    if not (terms := constant_terms(case)):
        return []
    values = {term: _value(case, term) for term in terms}
    severity = "serious" if case.exposure.intersection(terms) else "caution"
    return [Constant(values, severity=severity, variables=case.design.variables_of(terms))]


def constant_terms(case: Case) -> list[int]:
    """Terms that never vary, short of those that owe it to a lower-order relative."""
    regression, design = case.model.base, case.design
    if not len(regression.repeated) or case.model.n < 2:
        return []
    flat = set(regression.repeated[regression.flat].tolist())
    terms = {term for term, span in enumerate(design.spans) if flat.issuperset(span)}
    return sorted(
        term
        for term in terms
        if len(design.formula.terms[term].parts) == 1
        and terms.isdisjoint(design.hierarchy.lower.get(term, ()))
    )


def _value(case: Case, term: int) -> float | str:
    first, root = case.design.firsts[term], case.model.base.root
    for factor, level in case.design.columns[first].cell:
        return factor.names[level]
    return float(root[0, first] / root[0, 0])
